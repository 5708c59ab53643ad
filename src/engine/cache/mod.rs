//! The private cache of what servers list, which lets a lazy server wait for its first call.
//!
//! A file is named `DEFINITION/CLIENT-REPOSITORY`, each part a digest. `CLIENT` covers how the client
//! introduces itself and the values that the definition refers to, except those that only a command can
//! give. Lists that came out the same in two repositories are also kept under the repository `any`.

pub mod known_lists;
pub mod lists;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::ResolvedProcess;
use crate::base::files::{self, DAY, digest, names_in};
use crate::base::mask::ordinary::marks_a_credential;
use crate::base::mask::{Configured, Mask};
use crate::base::paths::Context;
use crate::config::credential::is_marked_as_secret;
use crate::config::prepared::PreparedServer;
use crate::config::references::resolve::Resolver;
use crate::config::references::template::Part;
use crate::config::snapshot::Snapshot;
use crate::wire::frame::{Frame, Id};
use crate::wire::json;
use crate::wire::list::List;
use crate::wire::revision::OpeningRequest;
use lists::{Lists, Tools};

/// A file is written only from a live server's answers, so its age is the time since they were confirmed.
const TRUSTED_FOR: Duration = DAY.saturating_mul(7);
const ANY_REPOSITORY: &str = "any";
/// Stands for the work tree's path, so that a repository's worktrees share their lists. No JSON has it.
const WORK_TREE: &str = "\u{3}";

#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(rename = "hello")]
    opening: OpeningRequest,
    /// The agent whose entry was the client, if any was.
    agent: Option<String>,
    /// A digest of the values that the server was started with.
    values: String,
    answers: StoredAnswers,
}

/// Each is a whole message, with the secrets that a server may repeat taken out.
#[derive(PartialEq, Serialize, Deserialize)]
struct StoredAnswers {
    #[serde(rename = "opening")]
    introduction: String,
    tools: Option<Vec<(Value, String)>>,
    others: BTreeMap<List, String>,
}

/// A client that the cache had lists for.
pub struct CachedClient {
    pub opening: OpeningRequest,
    pub agent: Option<String>,
    pub other_lists: Vec<List>,
}

/// One server's part of the cache, as seen from one work tree.
#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    agent: Option<String>,
    repository: String,
    /// This work tree and the main one, or nothing outside a repository.
    work_trees: Vec<String>,
    /// The values that are known without running anything, and their digest.
    known_values: HashSet<String>,
    values: String,
    /// Hides the known secrets in a way that a reader who has them too can undo.
    known_mask: Mask,
    /// Finds what only a command gives. That could not be put back, so an answer that has it is not stored.
    command_mask: Mask,
}

/// Whether a lazy server will wait for its first call, as far as the launch can tell.
pub fn has_lists(context: &Context, snapshot: &Snapshot) -> bool {
    let Some(cache) = Cache::of(context, snapshot) else { return false };
    let is_for_this_launch = |stored: &Stored| stored.values == cache.values && stored.agent == cache.agent;
    cache.for_every_client().any(|(_, stored)| is_for_this_launch(&stored) && stored.answers.tools.is_some())
}

impl Cache {
    /// This reads the entry's files, and runs nothing. It is `None` if a reference cannot be filled in.
    pub fn of(context: &Context, snapshot: &Snapshot) -> Option<Self> {
        let main = Context { project: snapshot.project.clone(), ..context.clone() }.main_work_tree();
        let is_repository = snapshot.project.join(".git").exists();
        let work_trees = [&snapshot.project, &main].map(|path| path.to_string_lossy().into_owned());
        let work_trees = Vec::from_iter(work_trees.into_iter().filter(|_| is_repository));
        let known_values = known_values(context, &snapshot.server)?;
        let portable: Vec<_> = known_values
            .iter()
            .map(|value| Configured { text: portable(&value.text, &work_trees), ..*value })
            .collect();
        let mut definition = serde_json::to_string(&snapshot.server.transport).ok()?;
        // A server may offer less when it can reach less.
        definition.extend(snapshot.server.options.sandbox.iter().flat_map(serde_json::to_string));
        let definition = self::portable(&definition, &work_trees);
        Some(Self {
            folder: context.cache_dir().join("answers").join(digest(definition)),
            agent: snapshot.agent.clone(),
            repository: digest(main.as_os_str().as_encoded_bytes()),
            values: digest(json::of(&portable)),
            known_values: known_values.into_iter().map(|value| value.text).collect(),
            known_mask: Mask::of(portable),
            command_mask: Mask::default(),
            work_trees,
        })
    }

    /// Takes note of the values that a real start has fetched, so that none of them is written.
    pub fn hiding_values_of(mut self, start: &ResolvedProcess) -> Self {
        let fetched: Vec<_> =
            start.values.iter().filter(|value| !self.known_values.contains(&value.text)).collect();
        let is_composed =
            |text: &str| fetched.iter().any(|part| part.text != text && text.contains(&part.text));
        self.command_mask =
            Mask::of(fetched.iter().copied().filter(|value| !is_composed(&value.text)).cloned());
        self
    }

    fn client_prefix(&self, opening: &OpeningRequest) -> String {
        format!("{}-", digest(format!("{}{}", self.values, opening.identity())))
    }

    /// The files whose names pass.
    fn files(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        names_in(&self.folder).filter(|name| is_wanted(name)).map(|name| self.folder.join(name)).collect()
    }

    /// What is stored for each client, as far as it counts in this repository.
    fn for_every_client(&self) -> impl Iterator<Item = (PathBuf, Stored)> {
        let counts = |repository: &str| repository == self.repository || repository == ANY_REPOSITORY;
        let files = self.files(|name| name.rsplit('-').next().is_some_and(counts));
        files.into_iter().filter_map(|path| load(&path).map(|stored| (path, stored)))
    }

    pub fn read(&self, opening: &OpeningRequest) -> Option<Lists> {
        let stored = |repository: &str| load(&self.folder.join(self.client_prefix(opening) + repository));
        self.revealed(&stored(&self.repository).or_else(|| stored(ANY_REPOSITORY))?.answers)
    }

    /// Tools differ little between clients, so any client's list will do for a search.
    pub fn tools_for_any_client(&self) -> Option<Arc<Tools>> {
        let mut stored = self.for_every_client().filter(|(_, stored)| stored.values == self.values);
        stored.find_map(|(_, stored)| self.revealed(&stored.answers)?.tools)
    }

    /// It is only a cache, so a failure to write is not an error.
    pub fn write(&self, opening: &OpeningRequest, lists: &Lists) {
        let prefix = self.client_prefix(opening);
        let [own, any] = [&self.repository, ANY_REPOSITORY]
            .map(|repository| self.folder.join(format!("{prefix}{repository}")));
        let is_intact = |answers: &StoredAnswers| {
            self.revealed(answers).is_some_and(|read| tool_names(&read) == tool_names(lists))
        };
        let is_complete = lists.tools.is_some() || lists.introduction.is_error();
        let Some(answers) = self.concealed(lists).filter(|answers| is_complete && is_intact(answers)) else {
            return drop([own, any].map(|path| files::remove(&path)));
        };
        if !own.exists() {
            self.folder.parent().into_iter().for_each(sweep_once);
        }
        let others = self
            .files(|name| name.starts_with(&prefix))
            .into_iter()
            .filter(|path| *path != own && *path != any);
        let agreements: Vec<_> =
            others.filter_map(|path| load(&path)).map(|other| other.answers == answers).collect();
        let body = json::of(&Stored {
            opening: opening.clone(),
            agent: self.agent.clone(),
            values: self.values.clone(),
            answers,
        });
        let bytes = [digest(&body).as_bytes(), b"\n", &body].concat();
        let _ = files::write_private(&own, &bytes);
        let is_same_everywhere = !agreements.is_empty() && !agreements.contains(&false);
        let _ = if is_same_everywhere { files::write_private(&any, &bytes) } else { files::remove(&any) };
    }

    /// Makes this repository's lists for the client count in all, for a caller that has seen the server give the same
    /// tools somewhere else. That place gets a file too, for later lists to be compared with.
    pub fn extend_to_all_repositories(&self, opening: &OpeningRequest) {
        let path = |repository: &str| self.folder.join(self.client_prefix(opening) + repository);
        if let Ok(bytes) = std::fs::read(path(&self.repository)) {
            let _ = ["elsewhere", ANY_REPOSITORY]
                .map(|repository| files::write_private(&path(repository), &bytes));
        }
    }

    /// Removes every client's lists, since the server no longer opens as they say.
    pub fn forget(&self) {
        self.for_every_client().for_each(|(path, _)| _ = files::remove(&path));
    }

    /// Removes the lists whose tools are not the live ones, and returns the clients to ask for again.
    pub fn remove_differing(&self, live: &Tools) -> Vec<CachedClient> {
        let mut clients = BTreeMap::new();
        for (path, stored) in self.for_every_client().filter(|(_, stored)| stored.answers.tools.is_some()) {
            let has_same_values = stored.values == self.values;
            let tools = self.revealed(&stored.answers).and_then(|lists| lists.tools);
            if !tools.is_some_and(|tools| tools.is_same_as(live)) {
                let _ = files::remove(&path);
                let Stored { opening, agent, answers, .. } = stored;
                let client =
                    CachedClient { opening, agent, other_lists: answers.others.into_keys().collect() };
                clients.extend(has_same_values.then(|| (client.opening.identity(), client)));
            }
        }
        clients.into_values().collect()
    }

    fn concealed(&self, lists: &Lists) -> Option<StoredAnswers> {
        let conceal = |frame: &Frame| {
            let line = frame.clone().with_id(&Id::from(0)).into_line();
            let text = String::from_utf8_lossy(&line);
            (self.command_mask.apply(&text) == text)
                .then(|| self.known_mask.conceal(portable(&text, &self.work_trees)))
        };
        let pages = |tools: &Tools| -> Option<_> {
            tools.pages.iter().map(|(cursor, page)| Some((cursor.clone(), conceal(page)?))).collect()
        };
        Some(StoredAnswers {
            introduction: conceal(&lists.introduction)?,
            tools: match &lists.tools {
                Some(tools) => Some(pages(tools)?),
                None => None,
            },
            others: lists.others.iter().filter_map(|(list, page)| Some((*list, conceal(page)?))).collect(),
        })
    }

    fn revealed(&self, answers: &StoredAnswers) -> Option<Lists> {
        let work_tree = self.work_trees.first().map_or("", String::as_str);
        let reveal =
            |text: &String| Frame::read(self.known_mask.reveal(text).replace(WORK_TREE, work_tree).into());
        let page = |(cursor, text): &(Value, String)| Some((cursor.clone(), reveal(text)?));
        let tools = match &answers.tools {
            Some(pages) => Some(pages.iter().map(page).collect::<Option<_>>()?),
            None => None,
        };
        let others =
            answers.others.iter().map(|(list, page)| Some((*list, reveal(page)?))).collect::<Option<_>>()?;
        Some(Lists { introduction: reveal(&answers.introduction)?, tools: tools.map(Tools::new), others })
    }
}

/// Removes what is too old to be trusted. It goes through every server's folder, so one process does it once.
fn sweep_once(all: &Path) {
    static SWEPT: Once = Once::new();
    SWEPT.call_once(|| {
        files::sweep(all, TRUSTED_FOR);
        for folder in all.read_dir().into_iter().flatten().flatten() {
            let is_old = folder.metadata().is_ok_and(|metadata| files::age(&metadata) > TRUSTED_FOR);
            files::sweep(&folder.path(), TRUSTED_FOR);
            // A new folder may be empty because another process is just writing its first file.
            let _ = is_old.then(|| std::fs::remove_dir(folder.path()));
        }
    });
}

fn load(path: &Path) -> Option<Stored> {
    path.metadata().ok().filter(|metadata| files::age(metadata) < TRUSTED_FOR)?;
    let text = std::fs::read_to_string(path).ok()?;
    let (checksum, body) = text.split_once('\n')?;
    (checksum == digest(body)).then(|| serde_json::from_str(body).ok())?
}

fn portable(text: &str, work_trees: &[String]) -> String {
    // A worktree may lie inside the main one, so it goes first.
    work_trees.iter().fold(text.to_owned(), |text, path| text.replace(path, WORK_TREE))
}

fn tool_names(lists: &Lists) -> Vec<&str> {
    lists.tools.iter().flat_map(|tools| tools.all()).map(|tool| tool.name.as_str()).collect()
}

/// The definition's values and the variables in them, with a placeholder where a command or a pipe stands.
pub fn known_values(context: &Context, server: &PreparedServer) -> Option<Vec<Configured>> {
    let resolver = Resolver::checking(context, server);
    let mut values = Vec::new();
    let mut add = |value: OsString, is_credential| {
        values.push(Configured { text: value.to_string_lossy().into(), is_credential });
    };
    for (field, template) in server.values() {
        let value = resolver.value(field, template).ok()?;
        let is_marked = is_marked_as_secret(field, server.args());
        // A program's bare name is no secret, and a folder is part of the definition.
        if !field.is_path() {
            add(value, is_marked);
        }
        for name in template.variables() {
            let value = server.variables.var(context, name);
            add(value.unwrap_or_default(), is_marked || marks_a_credential(name));
        }
        for file in template.all_parts().into_iter().filter(|part| matches!(part, Part::File(_))) {
            add(resolver.value(field, &file.clone().into()).unwrap_or_default(), true);
        }
    }
    if let Some(process) = server.process() {
        // By name, since the launch and the relay get the agent's variables in different ways.
        let set = BTreeMap::from_iter(resolver.environment(process).ok()?);
        let passed = process.pass_env.iter().filter_map(|name| Some((name.clone(), context.var(name)?)));
        set.into_iter().chain(passed).for_each(|(name, value)| add(value, marks_a_credential(&name)));
    }
    Some(values)
}
