//! The servers, groups, skills and plugins as `++` and `list` print them, in a table or as JSON.

pub mod addons;

use std::io::IsTerminal;

use console::Style;
use serde_json::{Value, json};

use super::cost::Cost;
use super::inventory::{Inventory, Row, Standing, members_line};
use super::table::{Column, Table};
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::name_as_word;
use crate::catalog::Catalog;
use crate::catalog::master::no_config;
use crate::config::dialect::Dialect;
use crate::config::sandbox::Sandbox;
use crate::config::source::Scope;
use crate::ui;

/// What is wrong outside any one server.
pub fn problems(catalog: &Catalog, inventory: &Inventory) -> Vec<String> {
    let files = catalog
        .broken
        .iter()
        .map(|broken| format!("a file of {} was skipped: {}", broken.dialect.name, broken.problem));
    let groups =
        inventory.groups.iter().filter_map(|(_, picks)| picks.as_ref().err()).map(ToString::to_string);
    files.chain(groups).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// `viewer` is the dialect of the agent that was asked, whose own files come first.
pub fn print(context: &Context, mut catalog: Catalog, viewer: Option<&Dialect>) -> Result<()> {
    catalog.read_sources(context);
    let inventory = Inventory::of(&catalog, viewer, context);
    let mut problems = problems(&catalog, &inventory);
    let is_short = std::io::stdout().is_terminal();
    let addons = addons::sections(&addons::rows(context, &catalog, viewer), is_short);
    if inventory.rows.is_empty() && addons.is_empty() {
        problems.iter().for_each(ui::note);
        if catalog.master.is_none() {
            return Err(no_config(&catalog.master_path));
        }
        ui::note("the config has no server; `mcpsel add` adds one");
        return Ok(());
    }
    let servers = (!inventory.rows.is_empty()).then(|| servers(&inventory));
    ui::print(Vec::from_iter(servers.into_iter().chain(addons).chain(groups(&inventory))).join("\n"))?;
    problems.extend(
        inventory.rows.iter().filter_map(|row| row.entry.server().err()).map(|problem| problem.to_string()),
    );
    if inventory.rows.iter().any(|row| row.awaits_approval) || !inventory.unapproved_groups.is_empty() {
        problems.push("`mcpsel trust` reviews this project's servers".to_owned());
    }
    if inventory.rows.iter().any(|row| row.pin.is_some() && row.pinned_version().is_none()) {
        problems.push("`mcpsel pin NAME` renews a pin that is broken or has lapsed".to_owned());
    }
    problems.iter().for_each(ui::note);
    Ok(())
}

fn servers(inventory: &Inventory) -> String {
    let dim = Style::new().dim();
    let before = [
        Column::new("SERVER").styled(Style::new().bold().cyan()).yielding(0, 24),
        Column::new("TYPE").styled(dim.clone()).yielding(3, usize::MAX),
        Column::new("SOURCE").styled(dim.clone()).yielding(2, 14),
        Column::new("PINNED").styled(Style::new().green()).yielding(2, 10),
        Column::new("SANDBOX").styled(Style::new().green()).yielding(2, 18),
    ];
    let after =
        [Column::new("DESCRIPTION").yielding(1, 16), Column::new("GROUPS").styled(dim).yielding(6, 11)];
    let mut table = Table::new(before.into_iter().chain(Cost::columns()).chain(after).collect());
    let has_sources =
        inventory.rows.iter().any(|row| row.entry.source.scope != Scope::Master || !row.also.is_empty());
    let most = inventory.most_tokens();
    for row in &inventory.rows {
        let sources = if has_sources { row.sources() } else { String::new() };
        let pin = row.pin_summary().unwrap_or_default().to_owned();
        let sandbox = row.entry.options().sandbox.as_ref().map(Sandbox::summary).unwrap_or_default();
        let before = [format!("+{}", row.word()), row.entry.kind().name().to_owned(), sources, pin, sandbox];
        let cells = before.into_iter().chain(Cost::cells(row.cost, most));
        let is_dim = row.entry.is_disabled() || row.standing == Standing::Shadowed;
        table.row(cells.chain([row.about(), row.groups.join(" ")]), is_dim);
    }
    table.render()
}

fn groups(inventory: &Inventory) -> Option<String> {
    if inventory.groups.is_empty() {
        return None;
    }
    let name = Column::new("GROUP").styled(Style::new().bold().magenta()).yielding(0, 24);
    let has_addons =
        inventory.groups.iter().flat_map(|(_, picks)| picks).any(|picks| !picks.addons.is_empty());
    let mut table =
        Table::new(vec![name, Column::new(if has_addons { "MEMBERS" } else { "SERVERS" }).yielding(0, 8)]);
    for (group, picks) in &inventory.groups {
        let members = picks.as_ref().map_or_else(|_| "(broken)".to_owned(), |picks| members_line(picks));
        let mark = if inventory.unapproved_groups.contains(group.name()) { "(needs approval) " } else { "" };
        let members = format!("{mark}{members}");
        table.row([format!("+{}", name_as_word(group.name())), members], false);
    }
    Some(table.render())
}

pub fn row_json(row: &Row) -> Value {
    let entry = &row.entry;
    json!({
        "name": entry.name(),
        "transport": entry.kind(),
        "source": entry.source.client(),
        "disabled": entry.is_disabled(),
        "description": Some(row.description()).filter(|text| !text.is_empty()),
        "selector": format!("+{}", row.word()),
        "scope": entry.source.scope.name(),
        "file": entry.source.path().to_string_lossy(),
        "alsoIn": row.also.iter().map(|other| other.source.label()).collect::<Vec<_>>(),
        "settings": entry.settings.as_ref().map(|settings| settings.member.value.to_json()),
        "groups": row.groups,
        "shadowed": row.standing == Standing::Shadowed,
        "ambiguous": row.standing == Standing::Contested,
        "needsApproval": row.awaits_approval,
        "pinned": row.pinned_version(),
        "sandbox": entry.options().sandbox.as_ref().map(|sandbox| sandbox.to_json(|_, path| Sandbox::shown(path))),
        "error": entry.server().err().map(|problem| problem.to_string()),
        "cost": row.cost.map(|cost| json!({
            "tools": cost.tools, "startMs": cost.start_ms,
            "startTokens": cost.start_tokens, "estimatedTokens": cost.tokens,
        })),
    })
}
