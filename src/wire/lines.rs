//! Splitting a stream into lines, in bounded memory.

use std::io;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

pub const LINE_LIMIT: usize = 128 << 20;
pub const OVER_THE_LIMIT: &str = "a message is over mcpsel's limit of 128 MiB";

const USUAL: usize = 64 << 10;

/// Lets a large message through in fewer turns. It is done only when one comes, since the kernel rations
/// pipe memory among all of a user's programs.
pub fn widen_for(size: usize, pipe: impl AsFd) {
    #[cfg(target_os = "linux")]
    if size > 2 * USUAL {
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 1 << 20);
    }
    let _ = (size, pipe);
}

pub struct TooLong;

#[derive(Default)]
pub struct Lines {
    buffer: Vec<u8>,
    /// Where the unread bytes start, and how far they are known to hold no newline.
    start: usize,
    scanned: usize,
    is_skipping: bool,
}

impl Lines {
    /// The buffer, with room to append to.
    pub fn space(&mut self) -> &mut Vec<u8> {
        self.buffer.reserve(USUAL);
        &mut self.buffer
    }

    /// How much of the next line has come.
    pub fn pending(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Reads once. It returns false at the end of the stream.
    pub fn fill(&mut self, from: impl AsFd) -> bool {
        widen_for(self.pending(), &from);
        loop {
            match rustix::io::read(&from, rustix::buffer::spare_capacity(self.space())) {
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => wait_for(&from, PollFlags::IN),
                read => return read.is_ok_and(|count| count > 0),
            }
        }
    }

    /// The next whole line, with its newline. One that is too long is reported once, and skipped.
    pub fn next(&mut self) -> Option<Result<&[u8], TooLong>> {
        while let Some(at) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
            let line = self.start..self.scanned + at + 1;
            (self.start, self.scanned) = (line.end, line.end);
            if !std::mem::take(&mut self.is_skipping) {
                return Some(if line.len() > LINE_LIMIT { Err(TooLong) } else { Ok(&self.buffer[line]) });
            }
        }
        let is_too_long = self.pending() > LINE_LIMIT;
        self.is_skipping |= is_too_long;
        self.buffer.drain(..if self.is_skipping { self.buffer.len() } else { self.start });
        (self.start, self.scanned) = (0, self.buffer.len());
        if self.buffer.is_empty() {
            // One large result must not stay in an idle process's memory.
            self.buffer.shrink_to(2 * USUAL);
        }
        is_too_long.then_some(Err(TooLong))
    }
}

fn wait_for(fd: impl AsFd, flags: PollFlags) {
    let _ = poll(&mut [PollFd::new(&fd, flags)], None);
}

/// Writes everything to stdout, unbuffered, even if the client has made it non-blocking.
pub fn write_out(mut bytes: &[u8]) -> io::Result<()> {
    let stdout = rustix::stdio::stdout();
    widen_for(bytes.len(), stdout);
    while !bytes.is_empty() {
        match rustix::io::write(stdout, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => wait_for(stdout, PollFlags::OUT),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// A message as a line.
pub fn line_of(message: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

/// Calls `each` with every line of stdin, until it ends or `each` returns false.
pub fn for_each_input(mut lines: Lines, mut each: impl FnMut(Result<&[u8], TooLong>) -> bool) {
    loop {
        while let Some(line) = lines.next() {
            if !each(line) {
                return;
            }
        }
        if !lines.fill(rustix::stdio::stdin()) {
            return;
        }
    }
}

/// The first line of stdin, in which a helper process gets its instructions, and the reader for the rest.
pub fn instructions<T: serde::de::DeserializeOwned>() -> crate::base::problem::Result<(T, Lines)> {
    let mut lines = Lines::default();
    while lines.fill(rustix::stdio::stdin()) {
        if let Some(Ok(Ok(instructions))) = lines.next().map(|line| line.map(serde_json::from_slice)) {
            return Ok((instructions, lines));
        }
    }
    Err(crate::base::problem::Problem::new("this verb is for mcpsel's own use"))
}
