//! The hidden verb behind TAB. It gets the line's words, the one being typed last.

use std::ffi::OsString;

use crate::shell::complete;
use crate::ui;

/// An error in the middle of a command line helps nobody, so there is none.
pub fn run(line: &[OsString]) {
    let _ = complete::candidates(line).and_then(|found| ui::print(complete::lines(found)));
}
