//! A line for the user that is no error.

use std::fmt::Display;
use std::io::{self, Write};

use super::text::printable;

/// Says one line on stderr.
pub fn note(text: impl Display) {
    let line = format!("{} {}\n", console::style("mcpsel:").for_stderr().dim(), printable(&text.to_string()));
    let _ = io::stderr().write_all(line.as_bytes());
}
