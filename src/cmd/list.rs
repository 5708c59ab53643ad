//! `++` and `list`.

use console::Style;
use serde_json::{Map, Value, json};

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::catalog::Catalog;
use crate::config::dialect::Dialect;
use crate::config::master::no_config;
use crate::config::source::Scope;
use crate::ui;
use crate::ui::cost::Cost;
use crate::ui::inventory::{Inventory, Row, Standing, members_line};
use crate::ui::table::{Column, Table};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        if !self.json {
            return print_table(context, Catalog::of_master(context)?, None);
        }
        let catalog = Catalog::of_everything(context)?;
        let inventory = Inventory::of(&catalog, None, context);
        let groups = inventory.groups.iter().map(|(group, picks)| {
            let names: Vec<_> =
                picks.iter().flat_map(|picks| picks.iter()).map(|pick| pick.entry.name).collect();
            (group.name.to_owned(), names.into())
        });
        ui::print_json(&json!({
            "servers": inventory.rows.iter().map(row_json).collect::<Vec<_>>(),
            "groups": groups.collect::<Map<_, _>>(),
            "problems": problems(&catalog, &inventory),
        }))
    }
}

fn row_json(row: &Row) -> Value {
    let entry = row.entry;
    json!({
        "name": entry.name,
        "transport": entry.kind(),
        "source": entry.source.client(),
        "disabled": entry.is_disabled(),
        "description": Some(row.description()).filter(|text| !text.is_empty()),
        "selector": format!("+{}", row.word()),
        "scope": entry.source.scope.name(),
        "file": entry.source.path().to_string_lossy(),
        "alsoIn": row.also.iter().map(|other| other.source.label()).collect::<Vec<_>>(),
        "groups": row.groups,
        "shadowed": row.standing == Standing::Shadowed,
        "ambiguous": row.standing == Standing::Contested,
        "needsApproval": row.awaits_approval,
        "error": entry.server().err().map(|problem| problem.to_string()),
        "cost": row.cost.map(|cost| json!({ "tools": cost.tools, "startMs": cost.start_ms, "estimatedTokens": cost.tokens })),
    })
}

/// What is wrong outside any one server.
fn problems(catalog: &Catalog, inventory: &Inventory) -> Vec<String> {
    let files = catalog
        .broken
        .iter()
        .map(|broken| format!("a file of {} was skipped: {}", broken.dialect.name, broken.problem));
    let groups =
        inventory.groups.iter().filter_map(|(_, picks)| picks.as_ref().err()).map(ToString::to_string);
    files.chain(groups).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

pub fn print_table(context: &Context, mut catalog: Catalog, viewer: Option<&Dialect>) -> Result<()> {
    catalog.read_sources(context);
    let inventory = Inventory::of(&catalog, viewer, context);
    let mut problems = problems(&catalog, &inventory);
    if inventory.rows.is_empty() {
        problems.iter().for_each(ui::note);
        if catalog.master.is_none() {
            return Err(no_config(&catalog.master_path));
        }
        ui::note("the config has no server; `mcpsel add` adds one");
        return Ok(());
    }
    ui::print(servers(&inventory) + &groups(&inventory))?;
    problems.extend(
        inventory.rows.iter().filter_map(|row| row.entry.server().err()).map(|problem| problem.to_string()),
    );
    if inventory.rows.iter().any(|row| row.awaits_approval) {
        problems.push("`mcpsel trust` reviews this project's servers".to_owned());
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
    ];
    let after =
        [Column::new("DESCRIPTION").yielding(1, 16), Column::new("GROUPS").styled(dim).yielding(6, 11)];
    let mut table = Table::new(before.into_iter().chain(Cost::columns()).chain(after).collect());
    let has_sources =
        inventory.rows.iter().any(|row| row.entry.source.scope != Scope::Master || !row.also.is_empty());
    let most = inventory.most_tokens();
    for row in &inventory.rows {
        let sources = if has_sources { row.sources() } else { String::new() };
        let before = [format!("+{}", row.word()), row.entry.kind().name().to_owned(), sources];
        let cells = before.into_iter().chain(Cost::cells(row.cost, most));
        let is_dim = row.entry.is_disabled() || row.standing == Standing::Shadowed;
        table.row(cells.chain([row.about(), row.groups.join(" ")]), is_dim);
    }
    table.render()
}

fn groups(inventory: &Inventory) -> String {
    if inventory.groups.is_empty() {
        return String::new();
    }
    let name = Column::new("GROUP").styled(Style::new().bold().magenta()).yielding(0, 24);
    let mut table = Table::new(vec![name, Column::new("SERVERS").yielding(0, 8)]);
    for (group, picks) in &inventory.groups {
        let members = picks.as_ref().map_or_else(|_| "(broken)".to_owned(), |picks| members_line(picks));
        table.row([format!("+{}", group.name.replace(char::is_whitespace, "-")), members], false);
    }
    format!("\n{}", table.render())
}
