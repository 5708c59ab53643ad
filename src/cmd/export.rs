//! `export`: a selection in a client's dialect. References stay references.

use std::io::IsTerminal;

use serde_json::Map;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::Result;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::route::OWN_SERVER;
use crate::clients::known::CLIENTS;
use crate::config::dialect::{Dialect, master};
use crate::launch::selecting::choose::Chooser;
use crate::launch::selecting::prepare;
use crate::ui;
use crate::ui::export::{entry, print, serving_entry};

#[derive(clap::Args)]
pub struct Args {
    /// The program whose config you will paste it into
    #[arg(value_parser = client_names(), ignore_case = true)]
    client: String,
    /// The servers to print [default: ++all]
    selectors: Vec<String>,
    /// Print one entry that runs `mcpsel serve` with these selectors
    #[arg(long)]
    serve: bool,
}

fn client_names() -> Vec<&'static str> {
    let writable =
        CLIENTS.into_iter().chain([&master::DIALECT]).filter(|dialect| !dialect.transports.is_empty());
    writable.map(|dialect| dialect.name).collect()
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let dialect = Dialect::named(&self.client).unwrap_or(&master::DIALECT);
        let selection = Chooser::open(context)?.approved_for_verb(&self.selectors)?;
        if let Some(file) = (dialect.user_files)(context).first().filter(|_| std::io::stdout().is_terminal())
        {
            ui::note(format_args!(
                "{} keeps your servers in {}; add this there",
                dialect.name,
                abbreviated(file)
            ));
        }
        if self.serve {
            for pick in selection.picks.iter().filter(|pick| pick.entry.is_projects()) {
                ui::note(format_args!(
                    "`{}` is this project's, so the entry works only where the client starts it in this project",
                    pick.entry.name()
                ));
            }
            let words = if self.selectors.is_empty() { &[][..] } else { &selection.words };
            return print(
                dialect,
                Map::from_iter([(OWN_SERVER.to_owned(), serving_entry(context, dialect, words)?)]),
                Map::new(),
            );
        }
        let mut entries = Map::new();
        let mut inputs = indexmap::IndexMap::new();
        for pick in selection.picks.iter() {
            prepare::check_tool_names(context, pick)?;
            let Some(entry) = entry(context, dialect, pick, &selection, &mut inputs)? else { continue };
            let own = pick.entry.name();
            let name = Agent::named(dialect.name).map_or_else(|| own.to_owned(), |agent| agent.name_for(own));
            if name != own {
                ui::note(format_args!(
                    "{} does not take the name `{own}`, so it is printed as `{name}`",
                    dialect.name
                ));
            }
            if entries.insert(name.clone(), entry).is_some() {
                return Err(pick
                    .entry
                    .problem(format!("another server is `{name}` there too"))
                    .help("rename one of them"));
            }
        }
        let inputs = (dialect.syntax.inputs && !inputs.is_empty())
            .then(|| ("inputs".to_owned(), inputs.into_values().collect()));
        print(dialect, entries, inputs.into_iter().collect())
    }
}
