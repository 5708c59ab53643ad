//! What a person sees: reports, tables, the picker and prompts.

pub mod browser;
pub mod cost;
pub mod details;
pub mod export;
pub mod from_registry;
pub mod inventory;
pub mod listing;
pub mod log_line;
pub mod picker;
pub mod prompt;
pub mod record_flags;
pub mod table;
pub mod terminal;
pub mod test_report;

use std::fmt::Display;
use std::io::{self, Write};

pub use crate::base::note::note;
use crate::base::problem::{Problem, Result};
use crate::base::text::printable;

/// Writes a result to stdout. A reader that has gone away, such as `head`, is not a failure.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write: {error}")))
        }
        _ => Ok(()),
    }
}

/// JSON escapes the ASCII controls by itself, but not the others that a terminal acts on.
pub fn terminal_safe_json(json: &str) -> String {
    let escaped = |c: char| match c {
        '\n' => c.into(),
        c if crate::base::text::is_unprintable(c) => format!("\\u{:04x}", u32::from(c)),
        c => String::from(c),
    };
    json.chars().map(escaped).collect()
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(terminal_safe_json(&format!("{value:#}\n")))
}

/// Says one line on stderr that is there to be glanced at.
pub fn dim_note(text: impl Display) {
    let line = console::style(format!("mcpsel: {}", printable(&text.to_string()))).for_stderr().dim();
    let _ = writeln!(io::stderr(), "{line}");
}
