//! Renaming a server or group of the master file, everywhere that mcpsel has its name.

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, name_as_word, pasteable};
use crate::catalog::Catalog;
use crate::catalog::edit::{Editor, check_name};
use crate::clients::agent::client_env::prepare_server;
use crate::clients::agent::name_rules::Renaming;
use crate::clients::known::AGENTS;
use crate::config::entry::Entry;
use crate::config::references::resolve::Resolver;
use crate::config::server::Field;
use crate::net::oauth::stored::LoginFiles;
use crate::select;
use crate::state::defaults::{Reach, SavedDefaults};
use crate::state::project::ProjectStore;
use crate::state::sandbox;
use crate::ui;

/// With `force`, it goes on even if an agent's rule or hook would no longer apply.
pub fn rename(context: &Context, old: &str, new: &str, force: bool) -> Result<()> {
    let new = new.strip_prefix('+').unwrap_or(new);
    check_name(new)?;
    let editor = Editor::open(context)?;
    let old = &editor.find(old, context)?.to_owned();
    let everything = Catalog::of_everything(context)?;
    if editor.catalog.server_settings.contains_key(old) && editor.catalog.group(old).is_none() {
        return Err(only_settings(&everything, old));
    }
    check_is_free(&editor.catalog, &everything, new)?;
    check_captures_no_default(context, &everything, new)?;
    let server = editor.catalog.named(old).first().copied().cloned();
    let server = server.as_deref();
    if let Some(entry) = server.filter(|_| !force) {
        check_loses_no_rule(context, entry, new)?;
    }
    let logins = server.map(|entry| logins(context, entry, new)).transpose()?.flatten();

    let mut done =
        vec![format!("renamed `{old}` to `{new}` in {}", abbreviated(&editor.catalog.master_path))];
    let json = |text: &str| serde_json::Value::from(text).to_string();
    let keys = server
        .map(Entry::place)
        .into_iter()
        .chain(editor.catalog.group(old).map(|group| group.member.place()));
    let mut replacements: Vec<_> = keys.take(1).map(|key| (key.span, json(new))).collect();
    for group in &editor.catalog.groups {
        let before = replacements.len();
        for (member, place) in group.members().unwrap_or_default() {
            replacements.extend(
                respelt_member(&everything, member, old, new).map(|member| (place.span, json(&member))),
            );
        }
        done.extend((replacements.len() > before).then(|| format!("and in the group `{}`", group.name())));
    }
    let editor = editor.with_replacements(replacements)?;
    if !editor.edited(context).is_ok_and(|edited| edited.names().any(|name| name == new)) {
        return Err(Problem::new(format!("`{new}` is the name of a setting in the master file"))
            .help("choose another name"));
    }
    editor.save()?;

    let saved =
        ProjectStore::of(context).respell_saved_selectors(|word| respelt(&everything, word, old, new))?;
    done.extend((saved > 0).then(|| format!("and in {}", counted(saved, "saved selection"))));
    if let Some((from, to)) = logins
        && from.move_to(&to)?
    {
        done.push("and its login".to_owned());
    }
    let [from, to] = [old, new].map(|name| sandbox::folder_of_own(context, name));
    if server.is_some() && from.exists() && !to.exists() {
        std::fs::rename(&from, to).map_err(|error| Problem::io("move", &from, error))?;
        done.push("and its sandbox's home".to_owned());
    }
    let whose = if force { "an agent's" } else { "other projects'" };
    done.extend(server.map(|_| format!("{whose} rules and hooks for `{old}` need the new name too")));
    done.iter().for_each(ui::note);
    Ok(())
}

fn only_settings(everything: &Catalog, name: &str) -> Problem {
    let places =
        everything.named(name).into_iter().map(|entry| format!("the server is defined at {}", entry.place()));
    Problem::new(format!("the master file has only settings for `{name}`, and they go by the server's name"))
        .help_lines(places)
        .help("rename the server where it is defined, and then its settings with `mcpsel edit`")
}

/// Agents' rules go by the server's name, and mcpsel does not write their files.
fn check_loses_no_rule(context: &Context, entry: &Entry, new: &str) -> Result<()> {
    let old = entry.name();
    let mut files = Vec::new();
    for agent in AGENTS {
        let file =
            agent.rule_lost_by(Renaming { old, new }, entry.server().ok(), context).map_err(|problem| {
                problem.help(format!("it may have a rule for `{old}`; correct it, or rename with `--force`"))
            })?;
        files.extend(file.map(|file| format!("{} has one in {}", agent.name, abbreviated(&file))));
    }
    if files.is_empty() {
        return Ok(());
    }
    Err(Problem::new(format!("an agent's rule or hook for `{old}` would no longer apply to `{new}`"))
        .help_lines(files)
        .help("put the new name there first, or rename with `--force`"))
}

fn check_is_free(master: &Catalog, everything: &Catalog, new: &str) -> Result<()> {
    let mut names = master.names().chain(master.server_settings.keys().map(String::as_str));
    if names.any(|name| name_as_word(name) == name_as_word(new)) {
        return Err(
            Problem::new(format!("the master file has a `{new}` already")).help("choose another name")
        );
    }
    // The master file's name would win, and the group would load another server than it does now.
    for group in &master.groups {
        let mut members = group.members().unwrap_or_default().into_iter();
        if let Some((_, place)) =
            members.find(|(member, _)| respelt_member(everything, member, new, new).is_some())
        {
            return Err(Problem::new(format!(
                "the group `{}` names another program's `{new}`, which the renamed one would replace",
                group.name()
            ))
            .at(place)
            .help(format!("choose another name, or write `{new}@SOURCE` there")));
        }
    }
    Ok(())
}

/// The same goes for a default that names another program's server.
fn check_captures_no_default(context: &Context, everything: &Catalog, new: &str) -> Result<()> {
    let mut saved = SavedDefaults::of(ProjectStore::of(context));
    for reach in Reach::within_project(context).into_iter().chain(Reach::beyond_project(context)) {
        if saved
            .get(&reach)
            .iter()
            .flatten()
            .flatten()
            .any(|word| respelt(everything, word, new, new).is_some())
        {
            return Err(Problem::new(format!(
                "the default for {reach} names another program's `{new}`, which the renamed one would replace"
            ))
            .help(format!(
                "choose another name, or save that default with `{}`",
                pasteable(format!("+{new}@SOURCE"))
            )));
        }
    }
    Ok(())
}

/// A group writes `++all` and `++project` with one `+`.
fn respelt_member(catalog: &Catalog, member: &str, old: &str, new: &str) -> Option<String> {
    respelt(catalog, member, old, new).filter(|_| !["+all", "+project"].contains(&member))
}

/// The selector with the new name, if it means the master file's `old`. Its sign and its tools stay.
fn respelt(catalog: &Catalog, selector: &str, old: &str, new: &str) -> Option<String> {
    let body = selector.strip_prefix('+').unwrap_or(selector);
    if body.starts_with('+') || select::name_in(catalog, body) != Some(old) {
        return None;
    }
    let named = if old.starts_with('-') { body } else { body.strip_prefix('-').unwrap_or(body) };
    // The name may be typed in another letter case, or with `-` for its spaces.
    let rest: String = named.chars().skip(old.chars().count()).collect();
    let source = select::suffixes::Suffixes::of(&rest).source;
    let sign = &selector[..selector.len() - named.len()];
    source.is_none_or(|source| source == "master").then(|| format!("{sign}{}{rest}", name_as_word(new)))
}

/// Where a remote server's login is kept under its old name and under the new one. That depends on its address.
fn logins(context: &Context, entry: &Entry, new: &str) -> Result<Option<(LoginFiles, LoginFiles)>> {
    let Ok(server) = prepare_server(entry, context) else { return Ok(None) };
    let Some(remote) = server.remote().filter(|_| LoginFiles::any_exist(context)) else { return Ok(None) };
    let url = Resolver::live(context, &server).text(Field::Url, &remote.url);
    let url = url.map_err(|problem| {
        problem
            .about_server(entry.name())
            .help("mcpsel needs the server's address to move its login; correct that, and rename it again")
    })?;
    Ok(Some((LoginFiles::of(context, entry.name(), &url), LoginFiles::of(context, new, &url))))
}
