//! The changes that let Gemini CLI take a selection, and those that undo them.

pub mod installation;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::paths::{Context, abbreviated, utf8};
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::base::text::{printable, shell_line};
use crate::clients::agent::plan::Plan;
use crate::clients::gemini::adapter::AGENT;
use crate::clients::gemini::addons::skills;
use crate::clients::gemini::files::users_settings;
use crate::clients::gemini::placeholders::{self, SERVERS, SKILLS};
use crate::config::document::read_or_skip;
use installation::{Installation, link_path};

/// Placeholders beyond one for each server or skill that Gemini has now, for other projects and later additions.
const SPARE_PLACEHOLDERS: usize = 16;

/// What is left to do. It is worked out anew at each run, so a run repairs whatever an earlier one left undone.
#[derive(Default)]
pub struct Changes {
    /// Arguments for `gemini extensions`.
    pub commands: Vec<Vec<String>>,
    /// The settings file's new text, and how to describe the change.
    pub settings: Option<(String, String)>,
}

impl Changes {
    fn run(&mut self, words: &[&str]) {
        self.commands.push(words.iter().map(|word| (*word).to_owned()).collect());
    }

    pub fn describe(&self) -> String {
        let mut text = String::new();
        for words in &self.commands {
            let _ = writeln!(text, "run: gemini extensions {}", printable(&shell_line(words)));
        }
        text + self.settings.as_ref().map_or("", |(_, description)| description)
    }
}

/// The text of a settings file that did not exist.
pub const EMPTY: &str = "{}\n";

pub fn to_install(
    context: &Context,
    installation: &mut Installation,
    settings: Option<&str>,
) -> Result<Changes> {
    let mut changes = Changes::default();
    let is_linked = Installation::linked(context).is_some();
    if !is_linked {
        if link_path(context).exists() {
            changes.run(&["uninstall", "mcpsel"]);
        }
        changes.run(&["link", "--consent", utf8(&installation.folder)?]);
    }
    if !is_linked || Installation::is_enabled_here(context) {
        changes.run(&["disable", "--scope", "workspace", "mcpsel"]);
    }
    changes.settings = with_placeholders(context, installation, settings)?;
    Ok(changes)
}

/// The settings with enough placeholders, and how to describe that change, unless they have enough.
fn with_placeholders(
    context: &Context,
    installation: &mut Installation,
    settings: Option<&str>,
) -> Result<Option<(String, String)>> {
    let path = users_settings(context);
    let servers = AGENT.own_names(context, &AGENT.grammar.parse(Vec::new())).len();
    let skills = skills(context).len();
    let has = [SERVERS, SKILLS].map(|list| installation.placeholders(context, &list).len());
    let counts = [
        if has[0] < servers.max(1) { servers + SPARE_PLACEHOLDERS } else { has[0] },
        if has[1].saturating_sub(2) < skills { skills + 2 + SPARE_PLACEHOLDERS } else { has[1] },
    ];
    let has_spent = read_or_skip(&path).as_ref().is_some_and(placeholders::has_spent);
    if counts == has && !has_spent {
        return Ok(None);
    }
    installation.made_settings |= settings.is_none();
    let text = settings.filter(|text| !text.trim().is_empty()).unwrap_or(EMPTY);
    let Installation { prefix, inserted, inserted_for_skills, .. } = installation;
    let mut text = placeholders::removed(&path, text, [inserted, inserted_for_skills])?;
    let mut description = heading(&path);
    if has_spent {
        description += "- what Gemini has saved in the place of mcpsel's placeholders in `skills.disabled`\n";
    }
    for (at, (list, inserted)) in [(SERVERS, inserted), (SKILLS, inserted_for_skills)].into_iter().enumerate()
    {
        inserted.clear();
        if counts[at] > 0 {
            let insertion = placeholders::insertion(&path, &text, &list, prefix, counts[at])?;
            text.insert_str(insertion.offset, &insertion.text);
            *inserted = insertion.text;
        }
        if counts[at] != has[at] {
            description += &signed('+', inserted);
        }
    }
    Ok(Some((text, description)))
}

pub fn to_undo(context: &Context, installation: &Installation, settings: Option<&str>) -> Result<Changes> {
    let mut changes = Changes::default();
    if link_path(context).exists() {
        changes.run(&["uninstall", "mcpsel"]);
    }
    if let Some(before) = settings {
        let path = users_settings(context);
        let inserted = [&installation.inserted, &installation.inserted_for_skills].map(String::as_str);
        let after = placeholders::removed(&path, before, inserted)?;
        let lines = if after.len() + inserted.concat().len() == before.len() {
            signed('-', &inserted.concat())
        } else {
            "- mcpsel's placeholders in `mcp.excluded` and `skills.disabled`\n".to_owned()
        };
        let description = heading(&path) + &lines;
        changes.settings = (after != before).then_some((after, description));
    }
    Ok(changes)
}

fn heading(path: &Path) -> String {
    format!("edit: {}\n", abbreviated(path))
}

fn signed(sign: char, text: &str) -> String {
    let lines = text.lines().filter(|line| !line.is_empty());
    lines.fold(String::new(), |shown, line| format!("{shown}{sign} {line}\n"))
}

pub fn find_gemini(context: &Context) -> Result<PathBuf> {
    let found = Plan { program: AGENT.name.into(), ..Plan::default() }.locate(context);
    found.map(|program| context.path(program)).ok_or_else(|| {
        Problem::new("cannot find the program `gemini`")
            .help(format!("put it on PATH, or install it: npm install -g {}", AGENT.package))
            .exit_with(127)
    })
}

pub fn run_gemini(program: &Path, words: &[String], extension: &Path) -> Result<()> {
    let mut command = Command::new(program);
    if words[0] == "link" {
        // In a folder that is not trusted, `link --consent` would trust that folder for good.
        command.current_dir(extension).env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    } else {
        // With `/` as the workspace, `disable` covers every folder. Its usual scope is only the home folder.
        command.current_dir("/");
    }
    let output = patience::output(command.arg("extensions").args(words));
    let output = output.map_err(|error| Problem::io("run", program, error))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    Err(Problem::new(format!("`gemini extensions {}` failed: {}", words[0], printable(last)))
        .help("fix that and run this command again, or undo the set-up with `mcpsel setup gemini --undo`"))
}
