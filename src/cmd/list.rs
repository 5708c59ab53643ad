//! `++` and `list`.

use serde_json::{Map, json};

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::launch::planning::routes;
use crate::select::{Saved, name_in, select, unambiguous_name};
use crate::ui;
use crate::ui::inventory::{Inventory, Row};
use crate::ui::listing::row_json;
use crate::ui::{details, listing};

#[derive(clap::Args)]
pub struct Args {
    /// One server or group to show in full, with its values masked
    name: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        if let Some(name) = &self.name {
            return self.show_one(context, name);
        }
        if !self.json {
            return listing::print(context, Catalog::of_master(context)?, None);
        }
        let catalog = Catalog::of_everything(context)?;
        let inventory = Inventory::of(&catalog, None, context);
        let groups = inventory.groups.iter().map(|(group, picks)| {
            let names: Vec<_> =
                picks.iter().flat_map(|picks| picks.iter()).map(|pick| pick.entry.name()).collect();
            (group.name().to_owned(), names.into())
        });
        ui::print_json(&json!({
            "servers": inventory.rows.iter().map(row_json).collect::<Vec<_>>(),
            "groups": groups.collect::<Map<_, _>>(),
            "problems": listing::problems(&catalog, &inventory),
        }))
    }

    fn show_one(&self, context: &Context, name: &str) -> Result<()> {
        let catalog = Catalog::of_everything(context)?;
        let selector = format!("+{}", name.strip_prefix('+').unwrap_or(name));
        let selection = select(std::slice::from_ref(&selector), &catalog, None, &Saved::default())?;
        let inventory = Inventory::of(&catalog, None, context);
        let picks = &selection.picks;
        let named = name_in(&catalog, &selector).and_then(|name| picks.get(name));
        let Some(entry) = named.map(|pick| &pick.entry) else {
            let is_picked =
                |row: &&Row| picks.get(row.entry.name()).is_some_and(|pick| row.stands_for(&pick.entry));
            let rows: Vec<_> = inventory.rows.iter().filter(is_picked).collect();
            if self.json {
                return ui::print_json(
                    &json!({ "servers": rows.into_iter().map(row_json).collect::<Vec<_>>() }),
                );
            }
            return ui::print(details::of_group(&selector, picks, &rows));
        };
        let unlisted = Row::alone(entry.clone());
        let row = inventory.rows.iter().find(|row| row.stands_for(entry)).unwrap_or(&unlisted);
        let definition = details::masked_definition(entry, entry.server()?);
        let ways = routes::of(context, &format!("+{}", unambiguous_name(&catalog, entry)));
        if !self.json {
            let ways = Vec::from_iter(ways.into_iter().map(|way| (way.agent, way.in_words)));
            return ui::print(details::of_server(row, &definition, &ways));
        }
        let mut json = row_json(row);
        json["definition"] = definition.into();
        json["routes"] = ways.into_iter().map(|way| (way.agent, way.route)).collect();
        ui::print_json(&json)
    }
}
