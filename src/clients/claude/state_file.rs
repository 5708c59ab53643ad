//! `.claude.json`, in which Claude Code keeps the user's servers among much else.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use crate::base::paths::Context;
use crate::base::problem::{Place, Problem, Result};
use crate::config::document::{self, Format, Node};

/// `.claude.json` also holds history, and grows far past the limit for configs.
const STATE_LIMIT: u64 = 1 << 30;

pub fn state_path(context: &Context) -> PathBuf {
    context.var_or_home("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

/// A folder's path as Claude writes it in its files. Where the system allows, it composes the accents.
pub fn spelling(context: &Context, folder: &Path) -> String {
    let text = folder.to_string_lossy();
    if context.os.ignores_unicode_form { text.nfc().collect() } else { text.into_owned() }
}

/// The parts of `.claude.json` that concern servers. The rest is skipped over, never built into a tree.
pub struct StateFile {
    /// The map of the user's servers for every project.
    pub user_servers: Option<Result<Node>>,
    /// The map of the user's servers for this one project.
    pub local_servers: Option<Result<Node>>,
    /// The map of variables.
    pub env: Option<Node>,
    /// The servers of `.mcp.json` that the user turned down in this project.
    pub rejected: Vec<String>,
    /// The servers that `/mcp disable` has switched off in this project.
    pub switched_off: Vec<String>,
    /// Whether the user has accepted Claude's question about trusting this project.
    pub is_trusted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline<'a> {
    #[serde(borrow)]
    mcp_servers: Option<&'a RawValue>,
    #[serde(borrow)]
    env: Option<&'a RawValue>,
    projects: Option<HashMap<String, Option<Project<'a>>>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Project<'a> {
    #[serde(borrow)]
    mcp_servers: Option<&'a RawValue>,
    disabled_mcp_servers: Option<&'a RawValue>,
    disabled_mcpjson_servers: Option<&'a RawValue>,
    has_trust_dialog_accepted: Option<&'a RawValue>,
}

impl StateFile {
    pub fn read(context: &Context) -> Result<Option<Self>> {
        let path = state_path(context);
        let Some(text) = document::read_text(&path, STATE_LIMIT)? else { return Ok(None) };
        let source = document::keep_text(&path, text, Format::Jsonc);
        let json = source.text.trim_start_matches('\u{feff}');
        let outline: Outline = serde_json::from_str(json).map_err(|error| {
            let line: usize =
                source.text.split_inclusive('\n').take(error.line().max(1) - 1).map(str::len).sum();
            let start = line + error.column().saturating_sub(1);
            Problem::new("invalid JSON")
                .at(Place { source: source.clone(), span: start..start + 1 })
                .help("run `claude doctor`")
        })?;
        let key = context.main_work_tree();
        let mut projects = outline.projects.unwrap_or_default();
        // Trust in a folder does not reach into a repository below it.
        let mut folders = context.project_folders().chain([key.as_path()]);
        let is_trusted = folders.any(|folder| {
            let project = projects.get(&spelling(context, folder)).and_then(Option::as_ref);
            project
                .and_then(|project| project.has_trust_dialog_accepted)
                .is_some_and(|flag| flag.get() == "true")
        });
        let project = projects.remove(&spelling(context, &key)).flatten().unwrap_or_default();
        let tree = |map: &RawValue| document::parse_json(&source, map.get(), Format::Jsonc);
        Ok(Some(Self {
            user_servers: outline.mcp_servers.map(tree),
            local_servers: project.mcp_servers.map(tree),
            env: outline.env.and_then(|map| tree(map).ok()),
            rejected: names(project.disabled_mcpjson_servers),
            switched_off: names(project.disabled_mcp_servers),
            is_trusted,
        }))
    }
}

/// [`StateFile::switched_off`], for the launch. Holding the whole file would cost more than all the rest of a
/// launch, so this looks for the project's key through a small window, and parses only what follows it.
pub fn switched_off(context: &Context) -> Vec<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Switches {
        disabled_mcp_servers: Vec<String>,
    }
    const WINDOW: usize = 16 << 10;
    let key = serde_json::Value::from(spelling(context, &context.main_work_tree())).to_string();
    if !key.is_ascii() || key.len() > WINDOW / 2 {
        // JSON has more than one spelling for such a key.
        return StateFile::read(context).ok().flatten().map(|state| state.switched_off).unwrap_or_default();
    }
    let Ok(file) = File::open(state_path(context)) else { return Vec::new() };
    let finder = Finder::new(&key);
    let mut window = vec![0; WINDOW];
    let mut start = 0;
    let mut off = Vec::new();
    while let Some(count) = file.read_at(&mut window, start).ok().filter(|count| *count > key.len()) {
        for at in finder.find_iter(&window[..count]) {
            let mut rest = BufReader::with_capacity(4 << 10, &file);
            let after_key = rest.seek(SeekFrom::Start(start + (at + key.len()) as u64));
            let next = rest.by_ref().bytes().flatten().find(|byte| !byte.is_ascii_whitespace());
            if after_key.is_ok() && next == Some(b':') {
                let switches = Switches::deserialize(&mut serde_json::Deserializer::from_reader(rest));
                off.extend(switches.into_iter().flat_map(|switches| switches.disabled_mcp_servers));
            }
        }
        // Windows overlap, so that no key is cut in two.
        start += (count - key.len() + 1) as u64;
    }
    off
}

fn names(list: Option<&RawValue>) -> Vec<String> {
    list.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::write_record;
    use crate::base::os::Os;

    #[test]
    fn on_macos_a_project_is_listed_with_its_accents_composed() {
        let project = serde_json::json!({
            "mcpServers": {}, "disabledMcpServers": ["jira"], "hasTrustDialogAccepted": true
        });
        for (os, is_found) in [(Os::MACOS, true), (Os::LINUX, false)] {
            let (_folder, scratch) = Context::scratch(os);
            let mut context =
                Context { cwd: "/cafe\u{301}".into(), project: "/cafe\u{301}".into(), ..scratch };
            context.added_env.push(("CLAUDE_CONFIG_DIR".into(), "~".into()));
            let file = serde_json::json!({ "projects": { "/caf\u{e9}": project } });
            write_record(&state_path(&context), &file).unwrap();
            let state = StateFile::read(&context).unwrap().unwrap();
            let found = [state.local_servers.is_some(), state.is_trusted, switched_off(&context) == ["jira"]];
            assert_eq!(found, [is_found; 3]);
        }
    }
}
