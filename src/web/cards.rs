//! The Servers page's data: each configured server, joined with what `top` shows of the sessions that have it.

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::config::{Config, in_words, obstacle};
use crate::base::files::digest;
use crate::base::paths::{Context, abbreviated};
use crate::config::entry::Entry;
use crate::config::source::Scope;
use crate::state::sessions::SessionServer;
use crate::ui::inventory::{Inventory, Row};
use crate::ui::listing;
use crate::watch::overview::{Overview, ServerView, SessionView};
use crate::wire::control::ProcessState;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Card<'a> {
    /// It tells apart two cards of one name, and stays the same while the card is there.
    id: String,
    name: &'a str,
    /// A server that has been removed, or that only another project's session has, cannot be selected here.
    selector: Option<String>,
    /// As in `git@laptop`, which is what a hub calls a machine's server.
    qualified: Option<String>,
    /// A digest that changes when its entry does.
    definition: Option<String>,
    description: &'a str,
    transport: Value,
    source: Option<String>,
    groups: &'a [String],
    is_disabled: bool,
    /// It runs at a URL or on a hub's machine, so mcpsel sees only its connection and not its process.
    is_far: bool,
    obstacle: Option<Value>,
    cost: Option<Value>,
    state: ProcessState,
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
    /// The selector by which the session got it.
    selector: Option<&'a str>,
    /// Its entry has changed since the session read it.
    is_outdated: bool,
    #[serde(flatten)]
    server: &'a ServerView,
}

impl<'a> Card<'a> {
    fn of(row: &'a Row) -> Self {
        Self {
            id: row.entry.qualified(),
            name: row.entry.name(),
            selector: Some(row.word()),
            qualified: Some(row.entry.qualified()),
            definition: row
                .entry
                .server()
                .ok()
                .map(|server| digest(json!([server.transport, row.entry.options()]).to_string())),
            description: row.description(),
            transport: json!(row.entry.kind()),
            source: Some(row.sources()),
            groups: &row.groups,
            is_disabled: row.entry.is_disabled(),
            is_far: row.entry.source.scope == Scope::Machine
                || row.entry.server().is_ok_and(|server| server.remote().is_some()),
            obstacle: obstacle(row)
                .map(|(label, problem)| json!({ "label": label, "advice": in_words(&problem) })),
            cost: row
                .cost
                .map(|cost| json!({ "tools": cost.tools, "startMs": cost.start_ms, "tokens": cost.tokens })),
            ..Self::default()
        }
    }

    /// A failure in one place must not hide behind another place that runs.
    fn settle_state(&mut self) {
        use ProcessState::{Failed, Off, Running, Starting, Unknown};
        let is_anywhere = |state: &ProcessState| self.places.iter().any(|place| place.server.state == *state);
        self.state = [Failed, Running, Starting, Unknown].into_iter().find(is_anywhere).unwrap_or(Off);
    }
}

/// What the session's record says of one of its servers. A hub's record does not have its machines' servers.
fn recorded<'a>(session: &'a SessionView, server: &ServerView) -> Option<&'a SessionServer> {
    session.record.as_ref()?.servers.iter().find(|known| known.name == server.name)
}

/// Whether the entry runs what the session's engine does.
fn runs_the_same(entry: &Entry, server: &ServerView) -> bool {
    entry.cache_key().is_ok_and(|key| key == server.key)
}

/// Whether the session got its server from this very entry, which may have been edited since. Another project
/// has other files under the same labels.
fn is_source_of(entry: &Entry, context: &Context, session: &SessionView, server: &ServerView) -> bool {
    let (Some(record), Some(recorded)) = (&session.record, recorded(session, server)) else {
        return entry.source.scope == Scope::Machine && entry.qualified() == server.name;
    };
    let is_same_file = match entry.source.scope {
        Scope::Project | Scope::Local => record.project == context.project,
        Scope::Master => record.origin.config == context.config,
        Scope::User | Scope::Machine => true,
    };
    is_same_file && recorded.selector.strip_prefix('+') == Some(&entry.qualified())
}

/// The row for a session's server: the one that it came from, else one with the same name and definition.
fn row_of(rows: &[Row], context: &Context, session: &SessionView, server: &ServerView) -> Option<usize> {
    let find = |fits: &dyn Fn(&Entry) -> bool| {
        rows.iter().position(|row| {
            server.name.starts_with(row.entry.name())
                && (fits(&row.entry) || row.also.iter().any(|it| fits(it)))
        })
    };
    find(&|entry| is_source_of(entry, context, session, server))
        .or_else(|| find(&|entry| entry.name() == server.name && runs_the_same(entry, server)))
}

pub fn overview(context: &Context, config: &Config, running: &Overview) -> Value {
    let inventory = Inventory::of(&config.catalog, None, context);
    let (mut cards, mut others): (Vec<_>, _) =
        (inventory.rows.iter().map(Card::of).collect(), IndexMap::new());
    for (session, server) in running.servers() {
        let is_console = session.pid == std::process::id();
        let (card, is_outdated) = match row_of(&inventory.rows, context, session, server) {
            Some(at) => {
                let has_definition = server.socket.is_some() && recorded(session, server).is_some();
                let row = &inventory.rows[at];
                let is_current =
                    [&row.entry].into_iter().chain(&row.also).any(|it| runs_the_same(it, server));
                (&mut cards[at], has_definition && !is_current)
            }
            // The console cannot start it again, so nothing is left to show.
            None if is_console && matches!(server.state, ProcessState::Off | ProcessState::Failed) => {
                continue;
            }
            None => {
                let id =
                    format!("{}:{}", server.name, &digest(server.key.clone() + &server.marks.concat())[..8]);
                (
                    others.entry(id.clone()).or_insert(Card { id, name: &server.name, ..Card::default() }),
                    false,
                )
            }
        };
        card.places.push(Place {
            session: &session.id,
            agent: &session.agent,
            project: session.project.as_ref().map(|project| abbreviated(Path::new(project))),
            is_console,
            can_control: server.socket.is_some(),
            selector: recorded(session, server).and_then(|recorded| recorded.selector.strip_prefix('+')),
            is_outdated,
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
