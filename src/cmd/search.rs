//! `search`: servers in the MCP registry.

use console::Style;
use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::spinner;
use crate::net::registry::api::Registry;
use crate::net::registry::listing::{Listing, Status, Via};
use crate::net::registry::search::{PAGE_LIMIT, search};
use crate::ui;
use crate::ui::table::{Column, Table};
use crate::wire::transport;

#[derive(clap::Args)]
pub struct Args {
    /// Words that must all be in a server's name or description, and at least one in its name
    #[arg(required = true)]
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let registry = Registry::open(context)?;
        let query = self.words.join(" ");
        let found =
            spinner::during("Searching the registry", || transport::block_on(search(&registry, &query)))?;
        if self.json {
            ui::print_json(&json!({ "servers": Vec::from_iter(found.listings.iter().map(as_json)) }))?;
        } else if found.listings.is_empty() {
            ui::note(format_args!(
                "no server matches `{query}`; the registry searches names, so try one word"
            ));
        } else {
            ui::print(table(&found.listings).render())?;
            ui::note("add one with `mcpsel add NAME --from REGISTRY_NAME`");
        }
        for word in found.too_common {
            ui::note(format_args!("only the first {PAGE_LIMIT} pages of names with `{word}` were searched"));
        }
        Ok(())
    }
}

fn ways(listing: &Listing) -> Vec<&'static str> {
    listing.ways().into_iter().map(Via::name).collect()
}

fn as_json(listing: &Listing) -> serde_json::Value {
    let Listing { name, version, description, status, .. } = listing;
    json!({ "name": name, "version": version, "via": ways(listing), "status": status, "description": description })
}

fn table(listings: &[Listing]) -> Table {
    // The name is what the user has to type, so it is never cut.
    let mut table = Table::new(vec![
        Column::new("REGISTRY NAME").styled(Style::new().bold()),
        Column::new("VERSION").yielding(3, 8),
        Column::new("VIA").yielding(2, 6),
        Column::new("DESCRIPTION").yielding(1, 20),
    ]);
    for listing in listings {
        let is_deprecated = listing.status == Status::Deprecated;
        let about = format!("{}{}", if is_deprecated { "(deprecated) " } else { "" }, listing.description);
        table.row([&listing.name, &listing.version, &ways(listing).join(","), &about], is_deprecated);
    }
    table
}
