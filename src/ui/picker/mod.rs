//! The picker: type to filter, space to toggle.

mod items;
mod screen;
mod state;

use screen::Screen;
pub use state::{Opening, Tick, Ticks};
use state::{Outcome, State};

use super::inventory::Inventory;
use super::terminal::Terminal;
use crate::base::problem::{Problem, Result};
use crate::config::entry::Entry;

/// `check` finds what would keep a server from starting.
pub fn pick(inventory: &Inventory, opening: Opening, check: &dyn Fn(&Entry) -> Result<()>) -> Result<Ticks> {
    let terminal = Terminal::get().ok_or_else(|| {
        Problem::new("`+` opens a picker, and there is no terminal")
            .help("name the servers; `mcpsel ++` lists them")
    })?;
    let mut state = State::new(inventory, opening);
    let mut screen = Screen::new(console::colors_enabled_stderr() || console::colors_enabled(), check);
    terminal.make_raw();
    let outcome = loop {
        let (height, width) = terminal.term.size();
        // Writing to the last column would make some terminals wrap.
        let _ = terminal.term.write_str(&screen.draw(
            &state,
            height.into(),
            usize::from(width).saturating_sub(1),
        ));
        let key = terminal.term.read_key_raw();
        if let Some(outcome) = key.map_or(Some(Outcome::Cancelled), |key| state.press(&key, screen.page)) {
            break outcome;
        }
    };
    let _ = terminal.term.write_str("\r\x1b[J");
    terminal.restore();
    match outcome {
        Outcome::Chosen => Ok(state.ticked),
        Outcome::Cancelled => Err(Problem::cancelled()),
    }
}
