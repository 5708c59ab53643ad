//! Setting the default in the team's file.

use super::group::finish_teams;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::catalog::edit::Editor;
use crate::launch::selecting::approval::for_any_agent;
use crate::select::{Saved, select, team_default};
use crate::ui;

/// Writes it, and approves it for the user who has just typed it.
pub fn set(context: &Context, selectors: &[String]) -> Result<()> {
    let editor = Editor::open_teams(context)?;
    let as_member = |word: &String| if word.starts_with("++") { word.clone() } else { word[1..].to_owned() };
    editor.set_team_default(Some(&Vec::from_iter(selectors.iter().map(as_member))))?;
    let edited = editor.edited(context)?;
    let default =
        edited.team_default.as_ref().ok_or_else(|| Problem::new("the default cannot be written"))?;
    let selectors = team_default::selectors(&edited, None, default).map_err(Problem::without_places)?;
    let selection = select(&selectors, &edited, None, &Saved::default())?;
    editor.save()?;
    ui::note(format_args!("the team's default in .mcpsel.json is now {}", shell_line(&selectors)));
    finish_teams(context, for_any_agent(&edited, default), None, &selection.picks)
}

pub fn clear(context: &Context) -> Result<()> {
    let editor = Editor::open_teams(context)?;
    if editor.catalog.team_default.is_some() {
        editor.set_team_default(None)?;
        editor.save()?;
    }
    ui::note("the team has no default now");
    Ok(())
}
