//! `++` and `list`.

use serde_json::{Map, json};

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::catalog::Catalog;
use crate::catalog::addons::check_known;
use crate::clients::agent::addons::Kind;
use crate::launch::planning::routes;
use crate::select::addons::Wish;
use crate::select::{Saved, name_in, select, unambiguous_name, wish_in};
use crate::ui;
use crate::ui::inventory::{Inventory, Row};
use crate::ui::listing::{addons, row_json};
use crate::ui::{details, listing};

#[derive(clap::Args)]
pub struct Args {
    /// One server, group, skill or plugin to show in full, with secrets masked; `skill/` shows all skills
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
            let servers =
                picks.iter().flat_map(|picks| picks.iter()).map(|pick| pick.entry.name().to_owned());
            let named =
                picks.iter().flat_map(|picks| picks.addons.named()).map(|wish| wish.kind.word(&wish.name));
            (group.name().to_owned(), servers.chain(named).collect())
        });
        let rows = addons::rows(context, &catalog, None);
        ui::print_json(&json!({
            "servers": inventory.rows.iter().map(row_json).collect::<Vec<_>>(),
            "skills": addons::json_of(&rows, Kind::Skill),
            "plugins": addons::json_of(&rows, Kind::Plugin),
            "groups": groups.collect::<Map<_, _>>(),
            "problems": listing::problems(&catalog, &inventory),
        }))
    }

    /// For `skill/pdf`, and for `skill/`, which means all of them.
    fn show_addons(&self, context: &Context, catalog: &Catalog, wish: &Wish) -> Result<()> {
        if !wish.name.is_empty() {
            check_known(&[(wish.kind, &wish.name)], context, false)?;
        }
        let rows = addons::named_rows(addons::rows(context, catalog, None), &[wish]);
        match rows.first() {
            Some(row) if self.json && !wish.name.is_empty() => ui::print_json(&row.json()),
            _ if self.json => ui::print_json(&addons::json_of(&rows, wish.kind)),
            Some(_) => ui::print(addons::sections(&rows, false).concat()),
            None => Err(Problem::new(format!("no agent has a {} here", wish.kind.name()))),
        }
    }

    fn show_one(&self, context: &Context, name: &str) -> Result<()> {
        let catalog = Catalog::of_everything(context)?;
        let selector = format!("+{}", name.strip_prefix('+').unwrap_or(name));
        if let Some(wish) = wish_in(&catalog, &selector).filter(|wish| !wish.removes) {
            return self.show_addons(context, &catalog, &wish);
        }
        let selection = select(std::slice::from_ref(&selector), &catalog, None, &Saved::default())?;
        let inventory = Inventory::of(&catalog, None, context);
        let picks = &selection.picks;
        let named = name_in(&catalog, &selector).and_then(|name| picks.get(name));
        let Some(entry) = named.map(|pick| &pick.entry) else {
            let is_picked =
                |row: &&Row| picks.get(row.entry.name()).is_some_and(|pick| row.stands_for(&pick.entry));
            let rows: Vec<_> = inventory.rows.iter().filter(is_picked).collect();
            let wishes = Vec::from_iter(picks.addons.named());
            let all = if wishes.is_empty() { Vec::new() } else { addons::rows(context, &catalog, None) };
            let named = addons::named_rows(all, &wishes);
            if self.json {
                return ui::print_json(&json!({
                    "servers": rows.into_iter().map(row_json).collect::<Vec<_>>(),
                    "skills": addons::json_of(&named, Kind::Skill),
                    "plugins": addons::json_of(&named, Kind::Plugin),
                }));
            }
            let parts = [vec![details::of_group(&selector, picks, &rows)], addons::sections(&named, false)];
            return ui::print(parts.concat().join("\n"));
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
