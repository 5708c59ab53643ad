//! `++` and `list`.

use serde_json::{Map, Value, json};

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::catalog::Catalog;
use crate::ui::inventory::{Inventory, Row, Standing};
use crate::ui::{self, listing};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        if !self.json {
            return listing::print(context, Catalog::of_master(context)?, None);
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
            "problems": listing::problems(&catalog, &inventory),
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
