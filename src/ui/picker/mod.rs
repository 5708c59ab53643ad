//! The picker: type to filter, space to toggle.

mod items;
mod model;
mod screen;

use model::Model;
pub use model::{AddonTicks, Opening, Tick, Ticks};
use screen::Screen;

use super::inventory::Inventory;
use super::terminal::Terminal;
use crate::base::problem::{Problem, Result};
use crate::config::entry::Entry;

/// `check` finds what would keep a server from starting.
pub fn pick(
    inventory: &Inventory,
    opening: Opening,
    check: &dyn Fn(&Entry) -> Result<()>,
) -> Result<(Ticks, AddonTicks)> {
    let terminal = Terminal::get().ok_or_else(|| {
        Problem::new("`+` opens a picker, and there is no terminal")
            .help("name the servers; `mcpsel ++` lists them")
    })?;
    let mut model = Model::new(inventory, opening);
    let mut screen = Screen::new(console::colors_enabled_stderr() || console::colors_enabled(), check);
    terminal.make_raw();
    let outcome = loop {
        let (height, width) = terminal.term.size();
        // Writing to the last column would make some terminals wrap.
        let _ = terminal.term.write_str(&screen.draw(
            &model,
            height.into(),
            usize::from(width).saturating_sub(1),
        ));
        let key = terminal.term.read_key_raw().unwrap_or(console::Key::Escape);
        if let Some(outcome) = model.press(&key, screen.page) {
            break outcome;
        }
    };
    let _ = terminal.term.write_str("\r\x1b[J");
    terminal.restore();
    outcome.map(|()| (model.ticked, model.ticked_addons))
}
