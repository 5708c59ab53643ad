//! A program under a pseudo-terminal, seen as a person would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::{Home, eventually};

pub struct Terminal {
    child: Child,
    keyboard: File,
    device: File,
    parser: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    /// Runs a line of `sh` on a screen of that width.
    pub fn sh(home: &Home, line: &str, width: u16) -> Self {
        let mut command = home.command("/bin/sh");
        command.args(["-c", line]);
        Self::open(command, width)
    }

    #[expect(unsafe_code, reason = "std has no other way to give a child its controlling terminal")]
    pub fn open(mut command: Command, width: u16) -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        rustix::io::fcntl_setfd(&keyboard, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let device = File::from(
            rustix::fs::open(ptsname(&keyboard, []).unwrap(), flags, rustix::fs::Mode::empty()).unwrap(),
        );
        tcsetwinsize(&device, Winsize { ws_row: 40, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let end = || device.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end());
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        let parser = Arc::new(Mutex::new(vt100::Parser::new(40, width, 0)));
        let (mut output, shared) = (keyboard.try_clone().unwrap(), parser.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..count]);
                // Nushell and PowerShell wait for it to say where the cursor is.
                for _ in bytes[..count].windows(4).filter(|bytes| bytes == b"\x1b[6n") {
                    let (row, column) = shared.lock().unwrap().screen().cursor_position();
                    let _ = output.write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes());
                }
                // fish 4 waits for the terminal to say what it is.
                if bytes[..count].windows(4).any(|bytes| bytes == b"\x1b[0c") {
                    let _ = output.write_all(b"\x1b[?62c");
                }
            }
        });
        Self { child: command.spawn().unwrap(), keyboard, device, parser }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        self.parser.lock().unwrap().screen().contents()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        eventually(|| {
            Some(self.screen())
                .filter(|screen| screen.contains(text))
                .ok_or_else(|| format!("for `{text}` in:\n{}", self.screen()))
        });
        self
    }

    /// Waits until the cursor's line, up to the cursor, is this.
    #[track_caller]
    pub fn line_is(&mut self, text: &str) -> &mut Self {
        eventually(|| {
            let screen = self.parser.lock().unwrap().screen().clone();
            let (row, column) = screen.cursor_position();
            let line = screen.contents_between(row, 0, row, column);
            (line.trim_end() == text)
                .then_some(())
                .ok_or_else(|| format!("for the line `{text}` in:\n{}", screen.contents()))
        });
        self
    }

    pub fn has_colour(&self) -> bool {
        let screen = self.parser.lock().unwrap().screen().clone();
        let mut cells = (0..40).flat_map(|row| (0..40).map(move |column| (row, column)));
        cells.any(|(row, column)| {
            screen.cell(row, column).is_some_and(|cell| cell.fgcolor() != vt100::Color::Default)
        })
    }

    /// Waits until typing is not echoed. A prompt for a secret is printed just before that.
    #[track_caller]
    pub fn hides_typing(&mut self) -> &mut Self {
        eventually(|| {
            let modes = tcgetattr(&self.device).unwrap().local_modes;
            (!modes.contains(LocalModes::ECHO)).then_some(()).ok_or_else(|| format!("{modes:?}"))
        });
        self
    }

    /// Waits until the cursor shows, and typing is echoed and edited by the line.
    #[track_caller]
    pub fn is_left_clean(&mut self) {
        eventually(|| {
            let modes = tcgetattr(&self.device).unwrap().local_modes;
            let is_hidden = self.parser.lock().unwrap().screen().hide_cursor();
            let is_clean =
                !is_hidden && modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG);
            is_clean.then_some(()).ok_or_else(|| format!("{modes:?}, cursor hidden: {is_hidden}"))
        });
    }

    /// Waits until typing is no longer echoed, as at a password prompt.
    pub fn is_silent(&mut self) -> &mut Self {
        eventually(|| {
            (!tcgetattr(&self.device).unwrap().local_modes.contains(LocalModes::ECHO))
                .then_some(())
                .ok_or_else(|| self.screen())
        });
        self
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap().ok_or_else(|| self.screen())).code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
