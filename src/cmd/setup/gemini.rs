//! `setup gemini`: the one-time change that lets Gemini CLI take a selection, and its undoing.

use std::path::PathBuf;

use crate::base::files;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::catalog::edit::{self, follow_links};
use crate::clients::gemini::files::users_settings;
use crate::clients::gemini::setup::installation::Installation;
use crate::clients::gemini::setup::{EMPTY, find_gemini, run_gemini, to_install, to_undo};
use crate::config::document::{SIZE_LIMIT, read_text};
use crate::ui;
use crate::ui::prompt::Prompt;

pub fn run(context: &Context, undo: bool, yes: bool) -> Result<()> {
    let mut installation = Installation::found_or_new(context)?;
    let path = users_settings(context);
    let before = read_text(&path, SIZE_LIMIT)?;
    let changes = if undo {
        to_undo(context, &installation, before.as_deref())?
    } else {
        to_install(context, &mut installation, before.as_deref())?
    };
    if changes.commands.is_empty() && changes.settings.is_none() {
        ui::note(if undo { "Gemini has no set-up to undo" } else { "Gemini is set up already" });
        return if undo { installation.delete() } else { installation.save() };
    }
    let gemini = if changes.commands.is_empty() { PathBuf::new() } else { find_gemini(context)? };
    ui::print(changes.describe())?;
    if !yes && !Prompt::open().ok_or_else(Prompt::needs_yes)?.confirm("Make these changes?")? {
        return Err(Problem::cancelled());
    }

    let _lock = files::lock_folder_of(&path)?;
    if read_text(&path, SIZE_LIMIT)? != before {
        return Err(
            Problem::io("edit", &path, "it has changed in the meantime").help("run this command again")
        );
    }
    if !undo {
        installation.save()?;
    }
    match &changes.settings {
        Some((text, _)) if undo && installation.made_settings && text == EMPTY => files::remove(&path)?,
        Some((text, _)) => edit::write(&follow_links(&path), text, false)?,
        None => {}
    }
    changes.commands.iter().try_for_each(|words| run_gemini(&gemini, words, &installation.folder))?;
    if undo {
        installation.delete()?;
    }
    ui::note(if undo {
        "Gemini is as it was before"
    } else {
        "Gemini can now take a selection: `gemini +NAME`"
    });
    Ok(())
}
