//! The Servers page's data: each configured server, joined with what `top` shows of the sessions that have it.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::config::{Config, in_words, obstacle};
use crate::base::paths::{Context, abbreviated};
use crate::base::store::seen::SeenStore;
use crate::ui::inventory::{Inventory, Row, Standing};
use crate::ui::listing;
use crate::watch::overview::{Overview, ServerView, SessionView, State};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Card<'a> {
    name: &'a str,
    /// A server that only another project's session has cannot be selected here.
    selector: Option<String>,
    /// As in `git@laptop`, which is what a hub calls a machine's server.
    qualified: Option<String>,
    description: &'a str,
    transport: Value,
    source: Option<String>,
    groups: &'a [&'static str],
    is_disabled: bool,
    obstacle: Option<Value>,
    cost: Option<Value>,
    state: Option<State>,
    places: Vec<Place<'a>>,
}

/// A session that has the server.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Place<'a> {
    session: &'a str,
    agent: &'a str,
    project: Option<String>,
    is_console: bool,
    can_control: bool,
    #[serde(flatten)]
    server: &'a ServerView,
}

impl<'a> Card<'a> {
    fn of(row: &'a Row) -> Self {
        Self {
            name: row.entry.name,
            selector: Some(row.word()),
            qualified: Some(row.entry.qualified()),
            description: row.description(),
            transport: json!(row.entry.kind()),
            source: Some(row.sources()),
            groups: &row.groups,
            is_disabled: row.entry.is_disabled(),
            obstacle: obstacle(row)
                .map(|(label, problem)| json!({ "label": label, "advice": in_words(&problem) })),
            cost: row
                .cost
                .map(|cost| json!({ "tools": cost.tools, "startMs": cost.start_ms, "tokens": cost.tokens })),
            ..Self::default()
        }
    }

    /// The state of its most active place.
    fn settle_state(&mut self) {
        let is_anywhere = |state: &State| self.places.iter().any(|place| place.server.state == *state);
        let found =
            [State::Running, State::Starting, State::Failed, State::Unknown].into_iter().find(is_anywhere);
        self.state = found.or(Some(State::Off));
    }
}

/// The row for a session's server: the one with the definition that it selected, else the one that its name means.
fn row_of(rows: &[Row], session: &SessionView, server: &ServerView) -> Option<usize> {
    let recorded =
        session.record.iter().flat_map(|record| &record.servers).find(|known| known.name == server.name);
    let is_selected = |row: &Row| {
        let mut entries = std::iter::once(&row.entry).chain(&row.also);
        entries.any(|entry| {
            recorded.is_some_and(|recorded| recorded.selector == format!("+{}", entry.qualified()))
        })
    };
    let is_named = |row: &Row| match server.name.strip_prefix(row.entry.name) {
        Some(rest) => rest.is_empty() || row.entry.qualified() == server.name,
        None => false,
    };
    let named = || rows.iter().enumerate().filter(|(_, row)| is_named(row));
    let usual = || named().min_by_key(|(_, row)| row.standing != Standing::Wins);
    named().find(|(_, row)| is_selected(row)).or_else(usual).map(|(at, _)| at)
}

pub fn overview(context: &Context, config: &Config, running: &Overview) -> Value {
    let inventory = Inventory::of(&config.catalog, None, context);
    let (mut cards, mut others): (Vec<_>, _) =
        (inventory.rows.iter().map(Card::of).collect(), IndexMap::new());
    for (session, server) in running.servers() {
        let card = match row_of(&inventory.rows, session, server) {
            Some(at) => &mut cards[at],
            None => {
                others.entry(&server.name).or_insert_with(|| Card { name: &server.name, ..Card::default() })
            }
        };
        card.places.push(Place {
            session: &session.id,
            agent: &session.agent,
            project: session.project.as_ref().map(|project| abbreviated(Path::new(project))),
            is_console: session.pid == std::process::id(),
            can_control: server.socket.is_some(),
            server,
        });
    }
    cards.extend(others.into_values());
    cards.iter_mut().for_each(Card::settle_state);
    let problems =
        config.problem.iter().map(ToString::to_string).chain(listing::problems(&config.catalog, &inventory));
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "project": abbreviated(&context.project),
        "servers": cards,
        "problems": problems.collect::<Vec<_>>(),
    })
}

/// By selector, the tools that each server had when it last ran.
pub fn tool_names(context: &Context, config: &Config) -> Value {
    let (inventory, seen) = (Inventory::of(&config.catalog, None, context), SeenStore::of(context));
    let each = inventory.rows.iter().filter_map(|row| {
        let names = seen.get(&row.entry.cache_key().ok()?)?.tools.into_iter().map(|tool| tool.name);
        Some((row.word(), names.filter(|name| row.entry.options().filter.allows(name)).collect::<Value>()))
    });
    each.collect()
}
