//! `log`: what has happened to the servers that run through mcpsel.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use console::Style;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::{name_as_word, pasteable};
use crate::state::log::{Event, Follower, Record, Stream};
use crate::state::recordings::{self, Recording};
use crate::ui;
use crate::ui::log_line::{cells, line};
use crate::ui::table::{Column, Table};

/// More than the log's own files can hold, so that a file that has grown by other means costs no more memory.
const MOST_RECORDS: usize = 100_000;
const SHOWN_ON_A_TERMINAL: usize = 50;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    /// Only this server
    name: Option<String>,
    /// Show what servers wrote to stderr, masked, in place of their calls
    #[arg(long)]
    stderr: bool,
    /// Show the calls that --record has kept, with their arguments and results
    #[arg(long, conflicts_with = "stderr")]
    recorded: bool,
    /// Keep printing new records; with --json, one object on each line
    #[arg(short, long)]
    follow: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Only the latest records [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "COUNT")]
    last: Option<usize>,
}

/// Gives the entries that are new since it was last called. Only a recorded call has more than its record.
type Source = Box<dyn FnMut(&mut dyn FnMut(Recording))>;

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        recordings::delete_expired(context);
        let mut sources = self.sources(context);
        let usual =
            ui::table::terminal_width().filter(|_| !self.json).map_or(MOST_RECORDS, |_| SHOWN_ON_A_TERMINAL);
        let mut records = self.read(&mut sources, self.last.unwrap_or(usual).min(MOST_RECORDS));
        if !self.follow {
            return self.print(&records);
        }
        loop {
            let line = |record: &Recording| {
                if self.json {
                    ui::terminal_safe_json(&serde_json::to_string(record).unwrap_or_default()) + "\n"
                } else {
                    line(record)
                }
            };
            if std::io::stdout().write_all(records.iter().map(line).collect::<String>().as_bytes()).is_err() {
                // The reader has gone, as `head` does.
                return Ok(());
            }
            std::thread::sleep(FOLLOW_INTERVAL);
            records = self.read(&mut sources, MOST_RECORDS);
        }
    }

    fn sources(&self, context: &Context) -> Vec<Source> {
        if self.recorded {
            let mut follower = recordings::Follower::new(context);
            return vec![Box::new(move |each| follower.read(each))];
        }
        let source = |stream| -> Source {
            let mut follower = Follower::new(context, stream);
            Box::new(move |each| follower.read(|record| each(record.into())))
        };
        vec![source(if self.stderr { Stream::Stderr } else { Stream::Calls }), source(Stream::Lifecycle)]
    }

    /// The latest of the new records, the oldest first.
    fn read(&self, sources: &mut [Source], count: usize) -> Vec<Recording> {
        let name = self.name.as_deref().map(|name| name.trim_start_matches('+'));
        let is_wanted = |record: &Record| {
            name.is_none_or(|name| record.server == name || name_as_word(&record.server) == name)
        };
        // Each process records in a file of its own, so a source's order is not that of time.
        let keep_latest = |records: &mut Vec<Recording>| {
            records.sort_by(|a, b| a.record.time.cmp(&b.record.time));
            records.drain(..records.len().saturating_sub(count));
        };
        let mut records = Vec::new();
        for source in sources {
            source(&mut |entry| {
                records.extend(is_wanted(&entry.record).then_some(entry));
                if records.len() > 2 * count {
                    keep_latest(&mut records);
                }
            });
        }
        keep_latest(&mut records);
        records
    }

    fn print(&self, records: &[Recording]) -> Result<()> {
        if self.json {
            let (calls, events): (Vec<_>, Vec<_>) =
                records.iter().partition(|entry| matches!(entry.record.event, Event::Call(_)));
            let json = serde_json::to_string_pretty(&BTreeMap::from([("calls", calls), ("events", events)]));
            return ui::print(ui::terminal_safe_json(&json.unwrap_or_default()) + "\n");
        }
        if records.is_empty() {
            let of_server = self.name.as_ref().map(|name| format!(" of `{name}`")).unwrap_or_default();
            ui::note(if self.recorded {
                format!("no call{of_server} is recorded; `mcpsel serve --record` keeps them")
            } else {
                let server = pasteable(self.name.as_deref().unwrap_or("NAME"));
                format!(
                    "the log has nothing{of_server} yet; it covers only servers that mcpsel runs, such as lazy ones. \
                     If a server does not start, `mcpsel test {server}` shows why"
                )
            });
            return Ok(());
        }
        if self.stderr || self.recorded {
            return ui::print(records.iter().map(line).collect::<String>());
        }
        let mut table = Table::new(vec![
            Column::new("TIME (UTC)").styled(Style::new().dim()),
            Column::new("SESSION").styled(Style::new().dim()),
            Column::new("SERVER").styled(Style::new().bold().cyan()).yielding(0, 10),
            Column::new("EVENT").yielding(0, 24),
        ]);
        records.iter().for_each(|entry| table.row(cells(&entry.record), false));
        ui::print(table.render())
    }
}
