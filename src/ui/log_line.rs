//! A record of the log in words, for `log` and `top`.

use console::style;

use super::cost;
use crate::base::text::printable;
use crate::state::log::{Event, Record};
use crate::state::recordings::Recording;
use crate::ui;

/// The text may have any character that a server wrote.
pub fn describe(event: &Event) -> String {
    match event {
        Event::Call(call) => {
            let time = cost::time(call.duration_ms);
            format!("called {}: {}, {time}, {} bytes", call.tool, call.outcome, call.bytes)
        }
        Event::Start { pid } => pid.map_or_else(|| "started".to_owned(), |pid| format!("started, pid {pid}")),
        Event::Exit { cause, failed: true } => format!("failed: {cause}"),
        Event::Exit { cause, failed: false } => cause.clone(),
        Event::Stderr { line } => format!("| {line}"),
    }
}

pub fn cells(record: &Record) -> [String; 4] {
    let what = describe(&record.event);
    let time = record.time.get(..19).unwrap_or_default().replace('T', " ");
    [time, record.session.clone().unwrap_or_else(|| "-".to_owned()), record.server.clone(), what]
}

pub fn line(entry: &Recording) -> String {
    let parts = [("arguments", &entry.arguments), ("result", &entry.result), ("error", &entry.error)];
    let kept = parts.iter().filter_map(|(part, value)| Some((part, value.as_ref()?)));
    let kept = kept.map(|(part, value)| format!("  {part}: {}\n", ui::terminal_safe_json(value.get())));
    let more: String =
        kept.chain(entry.omitted.iter().map(|part| format!("  {part}: too large to keep\n"))).collect();
    let [time, session, server, what] = cells(&entry.record).map(|cell| printable(&cell).into_owned());
    format!(
        "{}  {}  {}  {what}\n{more}",
        style(time).dim(),
        style(session).dim(),
        style(server).bold().cyan()
    )
}
