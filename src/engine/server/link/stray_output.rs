//! What a server prints on stdout besides messages: banners, logs, a terminal's title, or answers in a form
//! that MCP does not have.

use bytes::Bytes;

use super::Link;
use crate::base::mask::Mask;
use crate::base::sync::lock;
use crate::base::text::printable;
use crate::engine::cause::Cause;
use crate::wire::frame::{Frame, Id};
use crate::wire::json;
use crate::wire::revision::is_opening;

/// How many bytes of it are kept, and how much of them an error quotes.
const KEPT: usize = 64 << 10;
const LINES_SHOWN: usize = 6;
const LINE_SHOWN: usize = 200;
/// How many places in a line are tried as the start of a message.
const STARTS_TRIED: usize = 4;

impl Link {
    /// Takes a line that is no message, and returns the message at its end if the server meant to send one.
    pub(super) fn on_unreadable(&self, line: &Bytes) -> Option<Frame> {
        let is_answer = json::get(line, &["jsonrpc"]).is_some() && json::get(line, &["method"]).is_none();
        // A malformed answer fails its request, which would wait for ever.
        if let Some(id) = json::get(line, &["id"]).filter(|_| is_answer)
            && let Some(pending) = lock(&self.state).requests.remove(&Id::read(id))
        {
            let _ = pending.answer.send(Err(Cause::MalformedAnswer.into()));
        }
        let message = self.message_after_stray_output(line);
        if message.is_none() {
            self.keep_stray_output(line);
        }
        message
    }

    /// A log line may quote a message that was not meant for us. So text may stand only before the opening
    /// answer, as a banner with no newline does. A terminal's control sequences may stand before any message.
    fn message_after_stray_output(&self, line: &Bytes) -> Option<Frame> {
        let mut starts = memchr::memchr_iter(b'{', line).take(STARTS_TRIED);
        let (start, message) = starts.find_map(|start| Some((start, Frame::read(line.slice(start..))?)))?;
        let is_invisible = console::strip_ansi_codes(&String::from_utf8_lossy(&line[..start]))
            .chars()
            .all(|c| c.is_control() || c.is_whitespace());
        let opens = message.is_answer()
            && lock(&self.state).requests.get(message.id()).is_some_and(|asked| is_opening(&asked.method));
        (is_invisible || opens).then_some(message)
    }

    /// A line is kept whole or not at all, since half a secret could not be masked.
    pub(super) fn keep_stray_output(&self, line: &[u8]) {
        let stray_output = &mut lock(&self.state).stray_output;
        if stray_output.len() + line.len() <= KEPT {
            stray_output.extend(line);
        }
    }

    /// Whether it has printed what looks like a message, in a form that cannot be read.
    pub fn has_garbled_a_message(&self) -> bool {
        memchr::memmem::find(&lock(&self.state).stray_output, br#""jsonrpc""#).is_some()
    }

    /// The first lines that were no messages, as an error can quote them.
    pub fn stray_output(&self, mask: &Mask) -> Vec<String> {
        let text =
            mask.apply(&console::strip_ansi_codes(&String::from_utf8_lossy(&lock(&self.state).stray_output)));
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).take(LINES_SHOWN);
        lines.map(|line| printable(line).chars().take(LINE_SHOWN).collect()).collect()
    }
}
