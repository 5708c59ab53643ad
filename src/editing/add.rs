//! Adding servers to the master file, or to the team's.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{pasteable, shell_word, similar};
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::edit::{Editor, check_name, teams_source};
use crate::catalog::{Catalog, lint, master};
use crate::clients::agent::client_env::prepare_server;
use crate::clients::known;
use crate::config::credential;
use crate::config::dialect::master::is_entry;
use crate::config::document::{self, Format, SIZE_LIMIT};
use crate::config::entry::Entry;
use crate::config::server::Kind;
use crate::config::server_settings::ServerSettings;
use crate::state::secrets::file::NewSecretFiles;
use crate::ui;

// The flags of `add` that apply wherever the definition comes from. The first four go into each entry.
#[derive(clap::Args)]
pub struct Addition {
    /// What the server is for
    #[arg(short, long, value_name = "TEXT")]
    description: Option<String>,
    /// Start the server at its first use
    #[arg(long)]
    lazy: bool,
    /// Run one process for all sessions in a work tree, or with `--share user` for all of yours
    #[arg(long, value_name = "WHO", value_parser = ["project", "user"])]
    #[arg(num_args = 0..=1, default_missing_value = "project")]
    share: Option<String>,
    /// Keep the server from your files, variables and processes
    #[arg(long)]
    pub sandbox: bool,
    /// Write it to the project's .mcpsel.json, for the whole team
    #[arg(long)]
    pub project: bool,
    /// Replace a server of the same name
    #[arg(short, long)]
    pub force: bool,
}

impl Addition {
    /// `secret_files` are those that the entries refer to. They are deleted unless the file is saved.
    /// `has_typed_values` says that variables or headers were typed in a shell, which may have emptied them.
    pub fn add(
        &self,
        context: &Context,
        entries: Vec<(String, Value)>,
        secret_files: NewSecretFiles,
        has_typed_values: bool,
    ) -> Result<()> {
        entries.iter().try_for_each(|(name, _)| check_name(name))?;
        let mut editor = if self.project { Editor::open_teams(context)? } else { Editor::open(context)? };
        let completed = |(name, entry): (String, Value)| {
            let entry = self.completed(entry, editor.catalog.server_settings.get(&name));
            (name, entry)
        };
        let entries: Map<_, _> = entries.into_iter().map(completed).collect();
        let text = json!({ "mcpServers": entries }).to_string();
        let alone = Catalog::of_source(if self.project {
            teams_source(context, text)?
        } else {
            master::from_text(context, &context.master_path(), text)?
        });
        if let Some(name) = alone.server_settings.keys().next() {
            return Err(nothing_to_add(name));
        }
        let existing: HashMap<_, _> =
            editor.catalog.entries.iter().rev().map(|old| (old.word(), old.clone())).collect();
        let mut added = Vec::new();
        let mut appended = Vec::new();
        for new in &alone.entries {
            let server = prepare_server(new, context).map_err(Problem::without_places)?;
            self.check_lazy(new)?;
            if self.project {
                check_shareable(new)?;
            }
            // A program or a variable may still be on its way, but an address will not get better.
            if let Err(problem) = server.check(context, true) {
                let problem = problem.without_places().about_server(new.name());
                if server.remote().is_some()
                    && server.values().iter().all(|(_, value)| value.as_text().is_some())
                {
                    return Err(problem);
                }
                ui::note(format_args!("it cannot start yet: {problem}; {}", problem.advice()));
            }
            match (existing.get(&new.word()), editor.catalog.group(new.name())) {
                (None, None) if editor.catalog.server_settings.contains_key(new.name()) => {
                    editor.set_server(new.name(), &entries[new.name()])?;
                    ui::note(format_args!("`{}` keeps the settings that it had", new.name()));
                    added.push(new.clone());
                }
                (None, None) => {
                    appended.push((new.name(), entries[new.name()].clone()));
                    added.push(new.clone());
                }
                (Some(old), None) if self.force => {
                    if old.name() != new.name() {
                        editor.remove(&HashSet::from([old.name()]));
                    }
                    editor.set_server(new.name(), &entries[new.name()])?;
                    ui::note(format_args!("replacing the earlier `{}`", old.name()));
                    added.push(new.clone());
                }
                (Some(old), _) if old.is_same_as(new) && self.is_started_as(old, new) => {
                    ui::note(format_args!("`{}` is there already", new.name()));
                }
                (old, group) => {
                    let file = if self.project { "the team's file" } else { "the master file" };
                    let fix = match (group, self.project) {
                        (None, _) => "replace it with --force".to_owned(),
                        (Some(_), true) => "edit .mcpsel.json".to_owned(),
                        (Some(_), false) => format!("first run `mcpsel remove {}`", pasteable(new.name())),
                    };
                    return Err(Problem::new(format!("{file} has another `{}`", new.name()))
                        .at(old.map(|old| old.place()).or(group.map(|group| group.member.place())))
                        .help(format!("choose a new name, or {fix}")));
                }
            }
        }
        if added.is_empty() {
            return Ok(());
        }
        match appended.as_slice() {
            [] => {}
            [(name, entry)] => editor.set_server(name, entry)?,
            several => editor = editor.with_new_servers(several)?,
        }
        let file = abbreviated(&editor.catalog.master_path);
        let left_behind = editor.save()?;
        secret_files.keep();
        let words: Vec<_> = added.iter().map(|entry| pasteable(format!("+{}", entry.name()))).collect();
        ui::note(format_args!("added {} to {file}", words.join(" ")));
        left_behind.iter().for_each(ui::note);
        added.iter().for_each(|entry| note_mistakes(context, entry, has_typed_values));
        if self.project {
            note_hidden(context, &added);
            // The user has just written it, which is as good as having seen it.
            return Approvals::read(context)?.grant(&Vec::from_iter(added.into_iter().map(Proposal::Server)));
        }
        Ok(())
    }

    /// Writes the flags' keys for a server that is defined already, in the master file or anywhere else.
    pub fn change_settings(&self, context: &Context, name: &str) -> Result<()> {
        let settings = self.settings();
        if settings.is_empty() || self.project {
            return Err(nothing_to_add(name));
        }
        let editor = Editor::open(context)?;
        let before = Catalog::of_everything(context)?;
        let Some(&old) = before.named(name).first() else {
            return Err(nothing_to_add(name).suggest_names(similar(name, before.names())));
        };
        self.check_lazy(old)?;
        for (key, value) in &settings {
            editor.set_in_server(name, key, value)?;
        }
        let mut after = editor.edited(context)?;
        after.read_sources(context);
        let check = |entry: &Entry| prepare_server(entry, context)?.check(context, true);
        let new = after.named(name).first().copied().unwrap_or(old);
        if let Err(problem) = check(new)
            && !check(old).is_err_and(|earlier| earlier.message() == problem.message())
        {
            return Err(problem.without_places().about_server(name));
        }
        let keys = Vec::from_iter(settings.iter().map(|(key, _)| format!("`{key}`"))).join(", ");
        let (file, word) = (abbreviated(&editor.catalog.master_path), pasteable(format!("+{name}")));
        editor.save()?;
        ui::note(format_args!("set {keys} in {file}, for every launch that selects {word}"));
        lint::paths_outside_sandbox(context, new).iter().for_each(note_mistake);
        Ok(())
    }

    fn check_lazy(&self, entry: &Entry) -> Result<()> {
        if self.lazy && entry.server()?.kind() != Kind::Stdio {
            return Err(Problem::new("--lazy is for a server that a command starts")
                .about_server(entry.name())
                .help("leave out --lazy"));
        }
        Ok(())
    }

    /// Whether the old entry already does what `--lazy` and `--share` ask for.
    fn is_started_as(&self, old: &Entry, new: &Entry) -> bool {
        (!self.lazy || old.options().lazy == Some(true))
            && (self.share.is_none() || old.options().share == new.options().share)
    }

    /// The entry with the flags' keys, and with those of the settings whose place it takes.
    fn completed(&self, mut entry: Value, settings: Option<&ServerSettings>) -> Value {
        for key in settings.into_iter().flat_map(|settings| settings.member.value.members()) {
            if entry.get(key.name()).is_none() {
                entry[key.name()] = key.value.to_json();
            }
        }
        for (key, value) in self.settings() {
            // A sandbox that names paths stays as it is.
            if !entry[key].is_object() {
                entry[key] = value;
            }
        }
        entry
    }

    /// The keys that the flags stand for.
    fn settings(&self) -> Vec<(&'static str, Value)> {
        let all = [
            ("lazy", self.lazy.then_some(Value::Bool(true))),
            ("sandbox", self.sandbox.then_some(Value::Bool(true))),
            ("share", self.share.clone().map(Value::String)),
            ("description", self.description.clone().map(Value::String)),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

pub const PASTED: &str = "the pasted JSON";

fn note_mistakes(context: &Context, entry: &Entry, has_typed_values: bool) {
    let empty = if has_typed_values { lint::empty_values(entry) } else { Vec::new() };
    let kept_away = lint::paths_outside_sandbox(context, entry);
    [lint::ignored_keys(entry), lint::shell_syntax(entry), empty, kept_away]
        .concat()
        .iter()
        .for_each(note_mistake);
}

fn note_mistake(mistake: &Problem) {
    ui::note(format_args!("{}; {}", mistake.message(), mistake.advice()));
}

/// Says which of the team's new servers the master file hides.
fn note_hidden(context: &Context, added: &[Arc<Entry>]) {
    let master = Catalog::of_master(context).unwrap_or_default();
    for entry in
        added.iter().filter(|it| !master.named(it.name()).is_empty() || master.group(it.name()).is_some())
    {
        let [yours, teams] = ["", "@team"].map(|source| pasteable(format!("+{}{source}", entry.name())));
        ui::note(format_args!("for you, `{yours}` is still the master file's; the team's is `{teams}`"));
    }
}

/// Everybody who can read the repository would see a credential in the team's file.
fn check_shareable(entry: &Entry) -> Result<()> {
    let Some(fields) = credential::fields_with_literals(entry.server()?) else { return Ok(()) };
    Err(Problem::new(format!("{fields} would put a credential into a file that is meant to be committed"))
        .about_server(entry.name())
        .help("write a variable in its place, such as '${TOKEN}', for each teammate to set"))
}

pub fn read_stdin() -> Result<String> {
    document::read_limited(std::io::stdin(), 0, Path::new("stdin"), SIZE_LIMIT)
}

/// READMEs show a whole file, a map of servers, one `"name": {…}` or one bare entry, often in a code fence.
pub fn read_snippet(context: &Context, name: Option<&str>, text: &str) -> Result<Catalog> {
    if text == "-" && std::io::stdin().is_terminal() {
        ui::note("paste the JSON, then press Ctrl-D");
    }
    let text = match text {
        "-" => read_stdin()?,
        _ => text.to_owned(),
    };
    if let Some(name) = name.filter(|_| text.trim().is_empty()) {
        return Err(nothing_to_add(name));
    }
    let unfenced: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("```")).collect();
    let mut text = unfenced.join("\n").trim_start_matches('\u{feff}').trim().trim_end_matches(',').to_owned();
    if text.starts_with('"') {
        text = format!("{{{text}\n}}");
    }
    let root = document::parse(Path::new(PASTED), text.clone(), Format::Jsonc)?;
    if is_entry(&root) {
        let name =
            name.ok_or_else(|| usage("the JSON is one entry with no name, so put a NAME before it"))?;
        let key = known::key_above(&root);
        text = format!("{{\"{key}\": {{{}: {text}\n}}}}", json!(name));
    }
    Ok(Catalog::of_source(master::from_text(context, Path::new(PASTED), text)?))
}

pub fn nothing_to_add(name: &str) -> Problem {
    usage(&format!("`{name}` is only a name; a command, a URL or JSON has to come with it"))
        .help(format!("to find it in the MCP registry, run `mcpsel search {}`", shell_word(name)))
}

pub fn usage(fault: &str) -> Problem {
    Problem::new(fault).help_lines([
        "mcpsel add NAME [-e KEY=VALUE]… -- COMMAND…",
        "mcpsel add NAME URL [-H 'KEY: VALUE']…",
        "mcpsel add NAME --from REGISTRY_NAME",
        r#"mcpsel add [NAME] '{"mcpServers": …}'"#,
        "mcpsel add NAME --sandbox|--lazy|--share, for a server that you have",
    ])
}
