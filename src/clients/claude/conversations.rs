//! Claude Code keeps a conversation in `projects/FOLDER/ID.jsonl`, and takes the id of a new one from a flag.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::files::config_folder;
use super::state_file::spelling;
use crate::base::files::{lines_from_end, paths_in};
use crate::base::paths::{Context, real_path};
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::{
    self, HEADER, Recent, Text, Transcript, dashed, jsonl_files, newest_first,
};
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted, is_uuid,
};
use crate::state::launches::moment;

/// A longer name of a folder is cut off here, and gets a hash.
const LONGEST_NAME: usize = 200;

/// The size of a folder with some 500 entries. Asking for the time of each would take as long as the launch.
const CROWDED: u64 = 32 * 1024;

pub struct Transcripts;

impl Conversations for Transcripts {
    fn opening(&self, line: &Line) -> Opening {
        // With these flags, the id comes from Claude itself, from the cloud or from the host.
        let has_own_id = line.has("--bg --background --teleport --sdk-url --initialize-fields");
        Opening {
            resumes: Wanted::latest_if(line, "-c --continue")
                .or_else(|| Wanted::named_or_picked(line, "-r --resume"))
                .or_else(|| line.has("--from-pr").then_some(Wanted::Picked)),
            is_fork: line.has("--fork-session"),
            id: line.last_text("--session-id"),
            id_flag: (!has_own_id).then_some("--session-id"),
            is_unsaved: line.has("--no-session-persistence"),
        }
    }

    fn latest(&self, search: &Search) -> Option<Conversation> {
        let context = search.context;
        let folder = folder_of(context, &context.cwd);
        // On a terminal, `--continue` passes over the conversations of `-p` and of the SDKs.
        let takes_any = search.line.has("-p --print") || !std::io::stdout().is_terminal();
        let read = |file: &Transcript| read(context, file).filter(|_| takes_any || !is_scripted(file));
        let newest = |paths: Vec<_>| newest_first(paths).find_map(|file| Some((file.written, read(&file)?)));
        // In a crowded folder, those in recent use are tried first. Their newest stands if the folder has got
        // no entry since. That overlooks only an old conversation which a script continued without mcpsel.
        let quickly = || {
            let metadata = folder.metadata().ok().filter(|metadata| metadata.len() > CROWDED)?;
            let Recent { ids, newest_at } = Recent::of(search)?;
            let ids = BTreeSet::from_iter(ids.into_iter().chain(last_prompted(context)));
            let found = newest(ids.iter().map(|id| folder.join(format!("{id}.jsonl"))).collect())?;
            (found.0.max(newest_at) >= moment(metadata.modified().ok()?)).then_some(found)
        };
        Some(quickly().or_else(|| newest(jsonl_files(&folder).collect()))?.1)
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let context = search.context;
        if is_uuid(name) {
            return Found::or_nothing(with_id(context, name).and_then(|file| read(context, &file)));
        }
        let given = Transcript::at(context.path(name)).filter(|_| name.strip_suffix(".jsonl").is_some());
        let titled =
            || newest_first(jsonl_files(&folder_of(context, &context.cwd))).find(|it| it.has_title(name));
        // Any other text is a search in the picker.
        Found::or_cannot_tell(given.or_else(titled).and_then(|file| read(context, &file)))
    }

    /// After `/clear`, messages still carry the id that their session started with.
    fn predecessor(&self, search: &Search, conversation: &Conversation) -> Option<String> {
        let start = with_id(search.context, &conversation.id)?.start(256 * 1024);
        start.strings("session_id").find(|id| *id != conversation.id && is_uuid(id))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        let files = jsonl_files(&folder_of(search.context, &beside.folder));
        transcripts::beginnings(files, |file| read(search.context, file), beside, &period)
    }
}

fn folder_of(context: &Context, project: &Path) -> PathBuf {
    let projects = config_folder(context).join("projects");
    let name = dashed(spelling(context, project).as_ref());
    if name.len() <= LONGEST_NAME {
        return projects.join(name);
    }
    let shortened = projects.join(&name[..LONGEST_NAME]);
    let is_it = |path: &PathBuf| {
        path.as_os_str().as_encoded_bytes().starts_with(shortened.as_os_str().as_encoded_bytes())
    };
    paths_in(&projects).find(is_it).unwrap_or(shortened)
}

/// An id is found from any folder.
fn with_id(context: &Context, id: &str) -> Option<Transcript> {
    let inside = |folder: PathBuf| Transcript::at(folder.join(format!("{id}.jsonl")));
    inside(folder_of(context, &context.cwd))
        .or_else(|| paths_in(&config_folder(context).join("projects")).find_map(inside))
}

fn read(context: &Context, file: &Transcript) -> Option<Conversation> {
    let id = file.stem().filter(|id| is_uuid(id) && file.size > 0)?;
    let start = file.start(HEADER);
    let elsewhere = start.string("cwd").filter(|folder| *folder != spelling(context, &context.cwd));
    Some(Conversation {
        id,
        folder: elsewhere.map_or_else(|| context.cwd.clone(), |folder| real_path(folder.as_ref())),
        began: file.made,
        written: file.written,
        may_follow_another: start.has("<command-name>/clear<") || start.has(r#""forkedFrom":"#),
    })
}

/// A long first prompt comes before the first line that says so.
fn is_scripted(file: &Transcript) -> bool {
    let entry_point = |length| file.start(length).string("entrypoint");
    entry_point(HEADER).or_else(|| entry_point(1 << 20)).is_some_and(|name| name.starts_with("sdk-"))
}

/// The conversations in which the user has last typed here, which includes those reached with `/resume`.
fn last_prompted(context: &Context) -> Vec<String> {
    let here = format!(r#""project":{}"#, serde_json::Value::from(spelling(context, &context.cwd)));
    let prompts = lines_from_end(&config_folder(context).join("history.jsonl"), &here, 64 * 1024);
    prompts.take(8).filter_map(|line| Text(line).string("sessionId")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::write_private;
    use crate::base::os::Os;
    use crate::state::launches::Journal;

    #[test]
    fn on_macos_a_conversation_is_filed_under_its_folder_with_the_accents_composed() {
        const ID: &str = "01234567-0123-4123-8123-0123456789ab";
        let (_folder, mut context) = Context::scratch(Os::MACOS);
        context.cwd = "/cafe\u{301}".into();
        context.added_env.push(("CLAUDE_CONFIG_DIR".into(), "~".into()));
        let file = context.home.join(format!("projects/-caf-/{ID}.jsonl"));
        write_private(&file, "{\"cwd\":\"/caf\u{e9}\"}\n".as_bytes()).unwrap();
        let journal = &Journal::of(&context, "claude");
        let found =
            Transcripts.latest(&Search { context: &context, line: &Line::default(), journal }).unwrap();
        assert_eq!((found.id.as_str(), found.folder), (ID, context.cwd));
    }
}
