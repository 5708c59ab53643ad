//! The terminal while the dashboard has it: the alternate screen, with raw input.

use std::fmt::Write;
use std::io::{self, stdin};
use std::os::fd::AsFd;
use std::time::Duration;

use console::{Key, Term};
use rustix::io::Errno;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use crate::base::os::input::first_ready;

/// Switches to the alternate screen, hides the cursor and turns wrapping off. `LEAVE` undoes that.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";

/// Dropping it leaves the terminal as it was found.
pub struct Screen {
    term: Term,
    found: Termios,
    /// The lines that the terminal shows now.
    drawn: Vec<String>,
    pub height: usize,
    pub width: usize,
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        let screen =
            Self { term: Term::stdout(), found: tcgetattr(stdin())?, drawn: Vec::new(), height: 0, width: 0 };
        let mut raw = screen.found.clone();
        raw.make_raw();
        tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        screen.term.write_str(ENTER)?;
        Ok(screen)
    }

    /// Takes the terminal's size, and says whether it has changed.
    pub fn measure(&mut self) -> bool {
        let (height, width) = self.term.size();
        let has_changed = self.height != usize::from(height) || self.width != usize::from(width);
        if has_changed {
            self.height = height.into();
            self.width = width.into();
            self.drawn.clear();
        }
        has_changed
    }

    /// Writes only the lines that have changed, so that the rest neither flickers nor loses the user's selection.
    pub fn draw(&mut self, lines: Vec<String>) -> io::Result<()> {
        let mut changes = String::new();
        for (at, line) in lines.iter().enumerate().filter(|(at, line)| self.drawn.get(*at) != Some(line)) {
            let _ = write!(changes, "\x1b[{};1H\x1b[K{line}", at + 1);
        }
        self.drawn = lines;
        self.term.write_str(&changes)
    }

    /// The next key, if one comes in time. It fails once the terminal has hung up.
    pub fn key_within(&self, limit: Duration) -> io::Result<Option<Key>> {
        match first_ready(&[stdin().as_fd()], Some(limit)) {
            Ok(None) | Err(Errno::INTR) => Ok(None),
            Ok(_) => self.term.read_key_raw().map(Some),
            Err(error) => Err(error.into()),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.term.write_str(LEAVE);
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.found);
    }
}
