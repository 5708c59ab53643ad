//! `setup`: the one-time change that lets Gemini CLI take a selection, and its undoing.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::paths::{Context, abbreviated, utf8};
use crate::base::problem::{Problem, Result};
use crate::base::text::{printable, shell_line};
use crate::base::{files, patience};
use crate::catalog::edit::{self, follow_links};
use crate::clients::agent::plan::Plan;
use crate::clients::gemini::adapter::AGENT;
use crate::clients::gemini::files::users_settings;
use crate::clients::gemini::installation::{Installation, link_path};
use crate::clients::gemini::placeholders;
use crate::config::document::{SIZE_LIMIT, read_text};
use crate::ui;
use crate::ui::prompt::Prompt;

#[derive(clap::Args)]
pub struct Args {
    /// The agent; only Gemini CLI needs a set-up
    #[arg(value_parser = ["gemini"])]
    agent: String,
    /// Go ahead without asking, for scripts
    #[arg(long, short)]
    yes: bool,
    /// Restore what was there before
    #[arg(long)]
    undo: bool,
}

/// Placeholders beyond one for each server that Gemini has now, for other projects and later additions.
const SPARE_PLACEHOLDERS: usize = 16;

/// What is left to do. It is worked out anew at each run, so a run repairs whatever an earlier one left undone.
#[derive(Default)]
struct Changes {
    /// Arguments for `gemini extensions`.
    commands: Vec<Vec<String>>,
    /// The settings file's new text, and how to describe the change.
    settings: Option<(String, String)>,
}

impl Changes {
    fn run(&mut self, words: &[&str]) {
        self.commands.push(words.iter().map(|word| (*word).to_owned()).collect());
    }

    fn describe(&self) -> String {
        let mut text = String::new();
        for words in &self.commands {
            let _ = writeln!(text, "run: gemini extensions {}", printable(&shell_line(words)));
        }
        text + self.settings.as_ref().map_or("", |(_, description)| description)
    }
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let mut installation = Installation::found_or_new(context)?;
        let path = users_settings(context);
        let before = read_text(&path, SIZE_LIMIT)?;
        let changes = if self.undo {
            to_undo(context, &installation, before.as_deref())?
        } else {
            to_install(context, &mut installation, before.as_deref())?
        };
        if changes.commands.is_empty() && changes.settings.is_none() {
            ui::note(if self.undo { "Gemini has no set-up to undo" } else { "Gemini is set up already" });
            return if self.undo { installation.delete() } else { installation.save() };
        }
        let gemini = if changes.commands.is_empty() { PathBuf::new() } else { find_gemini(context)? };
        ui::print(changes.describe())?;
        self.confirm()?;

        let _lock = files::lock_folder_of(&path)?;
        if read_text(&path, SIZE_LIMIT)? != before {
            return Err(
                Problem::io("edit", &path, "it has changed in the meantime").help("run this command again")
            );
        }
        if !self.undo {
            installation.save()?;
        }
        match &changes.settings {
            Some((text, _)) if self.undo && installation.made_settings && text == EMPTY => {
                files::remove(&path)?
            }
            Some((text, _)) => edit::write(&follow_links(&path), text, false)?,
            None => {}
        }
        changes.commands.iter().try_for_each(|words| run_gemini(&gemini, words, &installation.folder))?;
        if self.undo {
            installation.delete()?;
        }
        ui::note(if self.undo {
            "Gemini is as it was before"
        } else {
            "Gemini can now take a selection: `gemini +NAME`"
        });
        Ok(())
    }

    fn confirm(&self) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        let prompt = Prompt::open().ok_or_else(|| {
            Problem::new("there is no terminal to ask on").help("add `--yes` to do what is shown above")
        })?;
        if prompt.confirm("Make these changes?")? { Ok(()) } else { Err(Problem::cancelled()) }
    }
}

/// The text of a settings file that did not exist.
const EMPTY: &str = "{}\n";

fn to_install(context: &Context, installation: &mut Installation, settings: Option<&str>) -> Result<Changes> {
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
    let needed = AGENT.own_names(context, &AGENT.grammar.parse(Vec::new())).len();
    if installation.placeholders(context).len() < needed.max(1) {
        let path = users_settings(context);
        installation.made_settings |= settings.is_none();
        let text = settings.filter(|text| !text.trim().is_empty()).unwrap_or(EMPTY);
        let mut text = placeholders::removed(&path, text, &installation.inserted)?;
        let insertion =
            placeholders::insertion(&path, &text, &installation.prefix, needed + SPARE_PLACEHOLDERS)?;
        text.insert_str(insertion.offset, &insertion.text);
        changes.settings = Some((text, edit_of(&path, '+', &insertion.text)));
        installation.inserted = insertion.text;
    }
    Ok(changes)
}

fn to_undo(context: &Context, installation: &Installation, settings: Option<&str>) -> Result<Changes> {
    let mut changes = Changes::default();
    if link_path(context).exists() {
        changes.run(&["uninstall", "mcpsel"]);
    }
    if let Some(before) = settings {
        let path = users_settings(context);
        let after = placeholders::removed(&path, before, &installation.inserted)?;
        let description = if after.len() + installation.inserted.len() == before.len() {
            edit_of(&path, '-', &installation.inserted)
        } else {
            format!("edit: {}\n- mcpsel's placeholders in `mcp.excluded`\n", abbreviated(&path))
        };
        changes.settings = (after != before).then_some((after, description));
    }
    Ok(changes)
}

fn edit_of(path: &Path, sign: char, text: &str) -> String {
    let lines = text.lines().filter(|line| !line.is_empty());
    lines.fold(format!("edit: {}\n", abbreviated(path)), |shown, line| format!("{shown}{sign} {line}\n"))
}

fn find_gemini(context: &Context) -> Result<PathBuf> {
    let found = Plan { program: AGENT.name.into(), ..Plan::default() }.locate(context);
    found.map(|program| context.path(program)).ok_or_else(|| {
        Problem::new("cannot find the program `gemini`")
            .help(format!("put it on PATH, or install it: npm install -g {}", AGENT.package))
            .exit_with(127)
    })
}

fn run_gemini(program: &Path, words: &[String], extension: &Path) -> Result<()> {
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
