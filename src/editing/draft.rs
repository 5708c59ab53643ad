//! The master file in the user's editor. The editor gets a private draft, so that launches in other terminals
//! never see a half-done file, and the draft stays until its text is safely saved.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::files;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::catalog::edit::{self, follow_links};
use crate::catalog::{Catalog, master};
use crate::config::document::{SIZE_LIMIT, read_text};
use crate::select::group_members;
use crate::state::secrets::old_copies;
use crate::ui;
use crate::ui::prompt::Prompt;

const NEW_FILE: &str = r#"{
  "mcpServers": {
    // "memory": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"] },
    // "notes": { "sandbox": true }    // only a setting, for a server in an agent's own config
  },
  "groups": {},
  "includeClients": true
}
"#;

const UNCHANGED: &str =
    "nothing has changed; if your editor opens a window, set EDITOR so that it waits, as `code --wait` does";

pub fn edit(context: &Context) -> Result<()> {
    let path = context.master_path();
    let target = follow_links(&path);
    let original = read_bytes(&target)?;
    let text = String::from_utf8_lossy(&original).into_owned();
    let source = master::from_text(context, &path, text).ok();
    edit::check_is_ours(&path, source.as_ref())?;
    edit::check_is_writable(&target)?;
    let old_faults = source.map(|source| faults(context, Catalog::of_source(source))).unwrap_or_default();
    let old_faults: HashSet<_> = old_faults.iter().map(Problem::message).collect();

    let start = if original.is_empty() { NEW_FILE.as_bytes() } else { &original };
    let draft = open_draft(context, &target, start)?;
    let kept = |problem: Problem| {
        problem.help(format!(
            "{} is unchanged, and your text is kept in {}",
            abbreviated(&path),
            abbreviated(&draft)
        ))
    };
    let text = loop {
        let edited = run_editor(context, &draft);
        if read_bytes(&draft)? == start {
            files::remove(&draft)?;
            return edited.map(|()| ui::note(UNCHANGED));
        }
        edited.map_err(kept)?;
        let problem = match checked_text(context, &draft, &old_faults) {
            Ok(text) => break text,
            Err(problem) => problem,
        };
        let Some(prompt) = Prompt::open() else {
            return Err(kept(problem).help("run `mcpsel edit` to go on editing it"));
        };
        problem.print();
        if !prompt.confirm_by_default("Edit it again?").unwrap_or(false) {
            return Err(kept(Problem::new("nothing was saved")).help("run `mcpsel edit` to go on editing it"));
        }
    };

    let _lock = files::lock_folder_of(&target)?;
    if read_bytes(&target)? != original {
        return Err(Problem::new(format!("{} was changed by something else meanwhile", abbreviated(&path)))
            .help(format!(
                "your text is kept in {}; run `mcpsel edit` again, and copy your changes over",
                abbreviated(&draft)
            )));
    }
    edit::write(&target, &text, false).map_err(kept)?;
    files::remove(&draft)?;
    ui::note(format_args!("saved {}", abbreviated(&path)));
    old_copies::remove_after_edit(context, &String::from_utf8_lossy(&original), &text)
        .iter()
        .for_each(ui::note);
    Ok(())
}

/// A file that is not there counts as empty.
fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    match path.metadata() {
        Err(error) if files::is_absent(&error) => Ok(Vec::new()),
        Ok(metadata) if !metadata.is_file() => Err(Problem::io("edit", path, "it is not a plain file")),
        _ => std::fs::read(path).map_err(|error| Problem::io("read", path, error)),
    }
}

/// A draft is named after the text that it began with, so it is taken up again only while that is current.
fn open_draft(context: &Context, target: &Path, start: &[u8]) -> Result<PathBuf> {
    let name = files::digest([target.as_os_str().as_bytes(), start].concat());
    let draft = context.state_dir().join("drafts").join(format!("{}.jsonc", &name[..12]));
    let earlier = read_bytes(&draft)?;
    if earlier.trim_ascii().is_empty() || earlier == start {
        files::write_private(&draft, start)?;
    } else {
        ui::note(format_args!(
            "opening your unsaved draft; to start from the saved file instead, delete {}",
            abbreviated(&draft)
        ));
    }
    Ok(draft)
}

fn run_editor(context: &Context, draft: &Path) -> Result<()> {
    let named =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| context.var(name).filter(|value| !value.is_empty()));
    let advice = "name your editor in VISUAL or EDITOR, as in: EDITOR=nano mcpsel edit";
    let usual =
        || Prompt::open().and(["editor", "vi", "nano"].into_iter().find(|name| which::which(name).is_ok()));
    let mut script = named
        .or_else(|| usual().map(OsString::from))
        .ok_or_else(|| Problem::new("no editor is set").help(advice))?;
    // As for git, the variable may hold flags too, such as `code --wait`.
    script.push(r#" "$@""#);
    let fault = match Command::new("/bin/sh").arg("-c").arg(script).arg("editor").arg(draft).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) if status.code() == Some(127) => "was not found".to_owned(),
        Ok(status) => format!("failed ({status})"),
        Err(error) => format!("could not be run: {error}"),
    };
    Err(Problem::new(format!("the editor {fault}")).help(advice))
}

/// The draft's text, unless it has a fault that the file did not have before.
fn checked_text(context: &Context, draft: &Path, old_faults: &HashSet<&str>) -> Result<String> {
    let text = read_text(draft, SIZE_LIMIT)?.filter(|text| !text.trim().is_empty());
    let text = text.ok_or_else(|| Problem::new("the text is empty").help("to have no server, write {}"))?;
    let source = master::from_text(context, &context.master_path(), text.clone())?;
    let mut new_faults = faults(context, Catalog::of_source(source));
    new_faults.retain(|fault| !old_faults.contains(fault.message()));
    match new_faults.as_slice() {
        [] => Ok(text),
        [fault] => Err(fault.clone()),
        several => Err(Problem::new(format!("the text has {} faults", several.len())).caused_by(new_faults)),
    }
}

/// What is wrong in the text itself. A program that is not installed yet is no reason to refuse it.
fn faults(context: &Context, mut catalog: Catalog) -> Vec<Problem> {
    let mut faults: Vec<_> = catalog.entries.iter().filter_map(|entry| entry.server().err()).collect();
    faults.extend(catalog.server_settings.values().filter_map(|settings| settings.options().err()));
    let settings = &catalog.settings;
    faults.extend(
        [settings.lazy().err(), settings.include_clients().err(), settings.default_agent().err()]
            .into_iter()
            .flatten(),
    );
    faults.extend(settings.profile_names().into_iter().filter_map(|name| settings.profile(name).err()));
    let own_groups = catalog.groups.clone();
    catalog.read_sources(context);
    faults.extend(group_members(&catalog, None, &own_groups).into_iter().filter_map(Result::err));
    faults
}
