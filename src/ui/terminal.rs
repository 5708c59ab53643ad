//! The user's terminal, whatever stdin and stdout are, left as it was found however a prompt ends.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::sync::OnceLock;

use console::Term;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub struct Terminal {
    pub term: Term,
    file: File,
    found: Termios,
}

static TERMINAL: OnceLock<Option<Terminal>> = OnceLock::new();

impl Terminal {
    /// From now on nothing is asked, as if there were no terminal.
    pub fn forgo() {
        TERMINAL.get_or_init(|| None);
    }

    pub fn get() -> Option<&'static Self> {
        TERMINAL.get_or_init(Self::open).as_ref()
    }

    /// The terminal, if somebody is there to see a question. A script's stderr goes elsewhere.
    pub fn attended() -> Option<&'static Self> {
        std::io::stderr().is_terminal().then(Self::get).flatten()
    }

    fn open() -> Option<Self> {
        let file = File::options().read(true).write(true).open("/dev/tty").ok()?;
        let term = Term::read_write_pair(file.try_clone().ok()?, file.try_clone().ok()?);
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).ok()?;
        std::thread::spawn(move || {
            if let (Some(signal), Some(terminal)) = (signals.forever().next(), Self::get()) {
                terminal.restore();
                let _ = (&terminal.file).write_all(b"\n");
                std::process::exit(128 + signal);
            }
        });
        Some(Self { term, found: tcgetattr(&file).ok()?, file })
    }

    /// Raw input from now on, so that keys typed between two reads are neither echoed nor acted on.
    pub fn make_raw(&self) {
        let mut raw = self.found.clone();
        raw.make_raw();
        raw.output_modes = self.found.output_modes;
        let _ = tcsetattr(&self.file, OptionalActions::Now, &raw);
    }

    pub fn restore(&self) {
        let _ = tcsetattr(&self.file, OptionalActions::Now, &self.found);
        let _ = self.term.show_cursor();
    }
}

/// The terminal's modes, which are put back when this is dropped.
pub struct SavedModes(File, Termios);

impl SavedModes {
    pub fn of_terminal() -> Option<Self> {
        let file = File::open("/dev/tty").ok()?;
        let modes = tcgetattr(&file).ok()?;
        Some(Self(file, modes))
    }
}

impl Drop for SavedModes {
    fn drop(&mut self) {
        // Setting the modes stops a job in the background, which cannot have changed them anyway.
        if rustix::termios::tcgetpgrp(&self.0) == Ok(rustix::process::getpgrp()) {
            let _ = tcsetattr(&self.0, OptionalActions::Now, &self.1);
        }
    }
}
