//! What the dashboard knows, and what each key does to it.

use std::collections::HashSet;

use console::Key;

use crate::base::problem::Result;
use crate::base::text::pasteable;
use crate::state::log::Record;
use crate::ui::log_line::describe;
use crate::watch::control::Verb;
use crate::watch::overview::{Overview, ServerView, SessionView};
use crate::wire::control::session_of_host;

const MOST_RECORDS: usize = 20_000;

pub enum Update {
    Overview(Overview),
    Log(Vec<Record>),
    Acted(Result<String>),
}

pub enum Intent {
    Quit,
    Act(Box<(SessionView, ServerView)>, Verb),
}

/// A line of the table.
#[derive(Clone, Copy)]
pub enum Row<'a> {
    InSession(&'a SessionView, &'a ServerView),
    /// A configured server that no session has.
    Unused(&'a str),
}

impl<'a> Row<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::InSession(_, server) => &server.name,
            Self::Unused(name) => name,
        }
    }

    pub fn session(self) -> Option<&'a str> {
        if let Self::InSession(session, _) = self { Some(&session.id) } else { None }
    }
}

#[derive(Default)]
pub struct Model {
    pub overview: Overview,
    pub has_surveyed: bool,
    configured: Vec<String>,
    /// The oldest first.
    records: Vec<Record>,
    /// A position among the rows.
    pub cursor: usize,
    pub search: String,
    pub is_typing: bool,
    /// Whether the log's pane has every server's records, or only those of the row under the cursor.
    pub shows_all: bool,
    /// How many of the newest lines are below the pane. At zero it follows the log.
    pub scrolled_back: usize,
    /// How many lines the pane has room for.
    pub page: usize,
    /// What the last action came to, and whether it failed.
    pub message: Option<(String, bool)>,
}

impl Model {
    pub fn new(configured: Vec<String>) -> Self {
        Self { configured, ..Self::default() }
    }

    pub fn rows(&self) -> Vec<Row<'_>> {
        let in_use: HashSet<_> = self.overview.servers().map(|(_, server)| &server.name).collect();
        let unused = self.configured.iter().filter(|name| self.has_surveyed && !in_use.contains(name));
        let in_sessions = self.overview.servers().map(|(session, server)| Row::InSession(session, server));
        in_sessions.chain(unused.map(|name| Row::Unused(name))).collect()
    }

    pub fn selected(&self) -> Option<Row<'_>> {
        self.rows().get(self.cursor).copied()
    }

    /// Those of the records that belong in the pane.
    pub fn shown<'a>(&'a self, records: &'a [Record]) -> impl DoubleEndedIterator<Item = &'a Record> {
        let row = self.selected().filter(|_| !self.shows_all);
        let search = self.search.to_lowercase();
        let host =
            if let Some(Row::InSession(_, server)) = row { server.host.map(session_of_host) } else { None };
        records.iter().filter(move |record| {
            let is_hosts = host.is_some() && record.session == host;
            let is_its = |row: Row| {
                record.server == row.name()
                    && row.session().is_none_or(|id| record.session.as_deref() == Some(id))
            };
            (is_hosts || row.is_none_or(is_its))
                && (search.is_empty() || describe(&record.event).to_lowercase().contains(&search))
        })
    }

    pub fn log(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.shown(&self.records)
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Overview(overview) => {
                // The cursor stays on its server when other rows come and go, so that a key hits the one meant.
                let identity = |row: Row| (row.session().map(str::to_owned), row.name().to_owned());
                let before = self.selected().map(identity);
                self.overview = overview;
                self.has_surveyed = true;
                if self.selected().map(identity) != before {
                    let rows = self.rows();
                    let same = rows.iter().position(|row| Some(identity(*row)) == before);
                    self.cursor = same.unwrap_or(self.cursor.min(rows.len().saturating_sub(1)));
                }
            }
            Update::Log(mut records) => {
                if self.scrolled_back > 0 {
                    self.scrolled_back += self.shown(&records).count();
                }
                records.sort_by(|a, b| a.time.cmp(&b.time));
                self.records.extend(records);
                self.records.drain(..self.records.len().saturating_sub(MOST_RECORDS));
            }
            Update::Acted(Ok(done)) => self.message = Some((done, false)),
            Update::Acted(Err(problem)) => {
                self.message = Some((format!("{problem}\n{}", problem.advice()), true))
            }
        }
    }

    pub fn press(&mut self, key: &Key) -> Option<Intent> {
        self.message = None;
        match key {
            Key::CtrlC => return Some(Intent::Quit),
            Key::Char(c) if c.is_control() => return None,
            Key::PageUp => {
                self.scrolled_back =
                    (self.scrolled_back + self.page).min(self.log().count().saturating_sub(self.page));
                return None;
            }
            Key::PageDown => {
                self.scrolled_back = self.scrolled_back.saturating_sub(self.page);
                return None;
            }
            _ => self.scrolled_back = 0,
        }
        match (key, self.is_typing) {
            (Key::Escape, _) => self.clear_search(false),
            (Key::Enter, true) => self.is_typing = false,
            (Key::Backspace, true) => _ = self.search.pop(),
            (Key::Char(c), true) => self.search.push(*c),
            (Key::ArrowDown | Key::Char('j'), _) => {
                self.cursor = (self.cursor + 1).min(self.rows().len().saturating_sub(1))
            }
            (Key::ArrowUp | Key::Char('k'), _) => self.cursor = self.cursor.saturating_sub(1),
            (Key::Char('/'), _) => self.clear_search(true),
            (Key::Char('a'), _) => self.shows_all = !self.shows_all,
            (Key::Char('q'), _) => return Some(Intent::Quit),
            (Key::Char('s'), _) => return self.act(Verb::Start, "starting"),
            (Key::Char('x'), _) => return self.act(Verb::Stop, "stopping"),
            (Key::Char('r'), _) => return self.act(Verb::Restart, "restarting"),
            _ => {}
        }
        None
    }

    fn clear_search(&mut self, is_typing: bool) {
        self.search.clear();
        self.is_typing = is_typing;
    }

    fn act(&mut self, verb: Verb, doing: &str) -> Option<Intent> {
        let (message, intent) = match self.selected()? {
            Row::InSession(session, server) => (
                format!("{doing} `{}`…", server.name),
                Some(Intent::Act(Box::new((session.clone(), server.clone())), verb)),
            ),
            Row::Unused(name) => (
                format!("no session has `{name}`; launch an agent with `{}`", pasteable(format!("+{name}"))),
                None,
            ),
        };
        self.message = Some((message, intent.is_none()));
        intent
    }
}
