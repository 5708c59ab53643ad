//! Defining or extending a group, in the master file or in the team's.

use std::rc::Rc;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::addons::check_known;
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::edit::{Editor, check_name};
use crate::catalog::{Catalog, Group};
use crate::launch::selecting::approval::for_any_agent;
use crate::select::{Picks, group_members, words};
use crate::ui;
use crate::ui::inventory::members_line;

pub fn define(context: &Context, name: &str, selectors: &[String], is_for_team: bool) -> Result<()> {
    let name = name.strip_prefix('+').unwrap_or(name);
    check_name(name)?;
    let words = words::of_verb(selectors);
    let is_member = |word: &&String| {
        ["++all", "++project"].contains(&word.as_str()) || (word.len() > 1 && !word.starts_with("++"))
    };
    if let Some(word) = words.iter().find(|word| !is_member(word)) {
        return Err(Problem::new(format!("`{word}` cannot be in a group"))
            .help("leave it out of the group, and type it at launch or save it with `mcpsel use`"));
    }
    let editor = if is_for_team { Editor::open_teams(context) } else { Editor::open(context) }?;
    if let Some(server) = editor.catalog.named(name).first() {
        return Err(Problem::new(format!("`{name}` is a server"))
            .at(server.place())
            .help("give the group another name"));
    }
    let mut members: Vec<_> = words.iter().map(|word| word[1..].to_owned()).collect();
    let old = editor.catalog.group(name).cloned();
    let extended = old.as_ref().filter(|_| members.first().is_some_and(|first| first == name));
    if let Some(old) = extended {
        members.splice(..1, old.members()?.into_iter().map(|(member, _)| member.to_owned()));
    }
    let to_add = format!("`mcpsel group {} {} …`", pasteable(name), pasteable(format!("+{name}")));
    if old.is_some() && members.iter().any(|member| member == name) {
        return Err(Problem::new(format!("the group `{name}` cannot hold itself"))
            .help(format!("to add to it, name it first and once: {to_add}")));
    }
    let mut unedited = old.as_ref().and_then(|_| editor.edited(context).ok());
    let before = unedited.as_mut().and_then(|catalog| members_of(catalog, context, name).ok());
    editor.set_group(name, &members)?;
    let mut edited = editor.edited(context)?;
    let (group, picks) = members_of(&mut edited, context, name).map_err(Problem::without_places)?;
    if is_for_team && !group.is_teams() {
        return Err(Problem::new(format!(
            "your master file has a group `{name}`, which would hide the team's"
        ))
        .help("choose another name"));
    }
    check_known(&picks.addons.required_names(), context, false)?;
    editor.save()?;
    ui::note(format_args!("+{name} is now {}", members_line(&picks)));
    let before = before.iter().flat_map(|(_, before)| before.iter()).filter(|_| extended.is_none());
    let gone: Vec<_> =
        before.filter(|pick| !picks.contains(pick.entry.name())).map(|pick| pick.entry.word()).collect();
    if !gone.is_empty() {
        let gone = gone.join(" ");
        ui::note(format_args!("it no longer has {gone}; to add to a group, name it first: {to_add}"));
    }
    if !is_for_team {
        return Ok(());
    }
    let kept = unedited.filter(|_| extended.is_some());
    let kept = kept.and_then(|catalog| Some(for_any_agent(&catalog, catalog.group(name)?)));
    finish_teams(context, for_any_agent(&edited, &group), kept, &picks)
}

/// The group of this name, and the servers that it stands for.
fn members_of(catalog: &mut Catalog, context: &Context, name: &str) -> Result<(Group, Rc<Picks>)> {
    catalog.read_sources(context);
    let group = catalog
        .group(name)
        .ok_or_else(|| Problem::new("that cannot be a group's name").help("choose another name"))?;
    Ok((group.clone(), group_members(catalog, None, std::slice::from_ref(group)).remove(0)?))
}

/// Says what teammates will lack, and approves the group unless it holds words that the user has not seen.
pub(super) fn finish_teams(
    context: &Context,
    group: Proposal,
    extended: Option<Proposal>,
    picks: &Picks,
) -> Result<()> {
    for pick in picks.iter().filter(|pick| !pick.entry.is_projects()) {
        let name = pick.entry.name();
        ui::note(format_args!(
            "`{name}` is not in this project's files, so each teammate needs a server of that name"
        ));
    }
    let approvals = Approvals::read(context)?;
    if extended.is_some_and(|old| approvals.awaits(&old)) {
        return Ok(());
    }
    approvals.grant(&[group])
}
