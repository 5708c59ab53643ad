//! Searching the tools of every server that has run, with the ranking of `find_tools`. It starts no server.

use serde::Serialize;
use serde_json::{Value, json};

use super::config::{Config, obstacle};
use crate::base::paths::Context;
use crate::clients::agent::chosen::{Chosen, Need};
use crate::clients::agent::client_env::prepare_server;
use crate::engine::cache::Cache;
use crate::engine::session::view::search::{document, ranked};
use crate::state::pins::store::Pins;
use crate::state::seen::SeenStore;
use crate::ui::inventory::{Inventory, Row};

/// Only names reach the page, since a cached description may have a secret in it.
#[derive(Clone, Serialize)]
pub struct Match {
    server: String,
    tool: String,
}

#[derive(Default)]
pub struct Index {
    tools: Vec<Match>,
    documents: Vec<String>,
}

impl Index {
    pub fn of(context: &Context, config: &Config) -> Self {
        let mut index = Self::default();
        for row in Inventory::of(&config.catalog, None, context).rows {
            for tool in cached_tools(context, &row).or_else(|| seen_tools(context, &row)).unwrap_or_default()
            {
                let name = tool["name"].as_str().unwrap_or_default();
                if row.entry.options().filter.allows(name) {
                    index.tools.push(Match { server: row.word(), tool: name.to_owned() });
                    index.documents.push(document(row.entry.name(), Some(row.description()), &tool));
                }
            }
        }
        index
    }

    /// The best first. The ranking knows only whole words, so names that have a part of one follow.
    pub fn search(&self, query: &str) -> Vec<Match> {
        let mut found = ranked(&self.documents, query);
        let lower_case = query.to_lowercase();
        for (position, Match { server, tool }) in self.tools.iter().enumerate() {
            let names = format!("{server} {tool}").to_lowercase();
            if lower_case.split_whitespace().all(|word| names.contains(word)) && !found.contains(&position) {
                found.push(position);
            }
        }
        found.into_iter().map(|position| self.tools[position].clone()).collect()
    }
}

/// Opening the cache reads the files that an entry names, which one that lacks approval must not cause.
fn cached_tools(context: &Context, row: &Row) -> Option<Vec<Value>> {
    let entry = obstacle(row).is_none().then(|| row.entry.clone())?;
    let server = prepare_server(&entry, context).ok()?;
    let pin = Pins::of(context).find(&entry);
    let snapshot =
        Chosen { entry, server, is_named: false, need: Need::Implied, pin }.snapshot(context).ok()?;
    let tools = Cache::of(context, &snapshot)?.tools_for_any_client()?;
    Some(tools.all().iter().map(|tool| tool.definition().clone()).collect())
}

/// The names outlast the cache.
fn seen_tools(context: &Context, row: &Row) -> Option<Vec<Value>> {
    let seen = SeenStore::of(context).get(&row.entry.cache_key().ok()?)?;
    Some(seen.tools.iter().map(|tool| json!({ "name": tool.name })).collect())
}
