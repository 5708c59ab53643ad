//! Taking servers or groups out of the master file, and out of the groups that hold them.

use std::collections::{HashMap, HashSet};

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::Catalog;
use crate::catalog::edit::Editor;
use crate::config::source::Scope;
use crate::launch::selecting::implied;
use crate::select::{self, Saved, group_members};
use crate::ui;

pub fn remove(context: &Context, names: &[String]) -> Result<()> {
    let editor = Editor::open(context)?;
    let catalog = &editor.catalog;
    let names = names.iter().map(|typed| editor.find(typed, context)).collect::<Result<Vec<_>>>()?;
    let file = abbreviated(&catalog.master_path);
    let is_settings =
        |name: &str| catalog.server_settings.contains_key(name) && catalog.group(name).is_none();
    let mut done: Vec<_> = names
        .iter()
        .map(|name| {
            let what = if is_settings(name) { "the settings for " } else { "" };
            format!("removed {what}`{name}` from {file}")
        })
        .collect();
    let mut names = HashSet::from_iter(names);
    editor.remove(&names);
    // A server outlasts its settings, and so stays in its groups.
    names.retain(|name| !is_settings(name));
    // In a group, these two are `++all` and `++project`, whatever servers there are.
    let is_gone = |member: &str| {
        !["+all", "+project"].contains(&member)
            && select::name_in(catalog, member).is_some_and(|name| names.contains(name))
    };
    done.extend(editor.remove_members(is_gone).iter().map(|group| format!("and from the group `{group}`")));
    let mut after = editor.edited(context)?;
    after.read_sources(context);
    let before = Catalog::of_everything(context)?;
    check_none_grows(&before, &after)?;
    let has_clients = after.in_scope(Scope::User).next().is_some();
    let includes_clients = |catalog: &Catalog| catalog.includes_clients().unwrap_or_default();
    if has_clients && includes_clients(&after) && !includes_clients(&before) {
        done.push("the file has no server left, so `++all` means those of your clients again".to_owned());
    }
    let uncovered =
        after.in_scope(Scope::User).filter(|entry| includes_clients(&after) && names.contains(entry.name()));
    done.extend(
        uncovered.map(|entry| format!("`++all` still has the `{}` at {}", entry.name(), entry.place())),
    );
    let default = implied::default(context, None).ok().flatten();
    if default.is_some_and(|it| select::select(&it.selectors, &after, None, &Saved::default()).is_err()) {
        done.push(
            "this project's default now names something that is gone; `mcpsel use` replaces it".to_owned(),
        );
    }
    done.extend(editor.save()?);
    done.iter().for_each(ui::note);
    Ok(())
}

/// A group that takes out another would load more without it.
fn check_none_grows(before: &Catalog, after: &Catalog) -> Result<()> {
    let old = before.groups.iter().zip(group_members(before, None, &before.groups));
    let old: HashMap<_, _> =
        old.filter_map(|(group, picks)| Some((group.name(), (group, picks.ok()?)))).collect();
    for (group, picks) in after.groups.iter().zip(group_members(after, None, &after.groups)) {
        if let Some((group, _)) =
            old.get(group.name()).filter(|(_, old)| picks.is_ok_and(|picks| picks.exceeds(old)))
        {
            return Err(Problem::new(format!(
                "the group `{}` takes it out with a `-`, and would load more once it is gone",
                group.name()
            ))
            .at(group.member.place())
            .help(format!("redefine it first, with `mcpsel group {} …`", pasteable(group.name()))));
        }
    }
    Ok(())
}
