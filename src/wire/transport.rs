//! Lines and frames over a pipe or a socket, in bounded memory.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio_util::either::Either;

use super::frame::Frame;
use crate::base::os::system::widen_pipe;
use crate::base::os::{Os, input};
use crate::base::problem::{Problem, Result};

pub const LINE_LIMIT: usize = 128 << 20;
pub const OVER_THE_LIMIT: &str = "a message is over mcpsel's limit of 128 MiB";
/// How much is read at a time, unless a large message is on its way.
const USUAL_READ: usize = 64 << 10;

/// A pipe is kept apart from other streams, since it can be widened for a large message.
type Input = Either<pipe::Receiver, Box<dyn AsyncRead + Send + Unpin>>;
type Output = Either<pipe::Sender, Box<dyn AsyncWrite + Send + Unpin>>;

/// A line was longer than [`LINE_LIMIT`], and is skipped.
pub struct TooLong;

pub struct Reader {
    input: Input,
    /// The unread bytes.
    buffer: BytesMut,
    /// How far they are known to hold no newline.
    scanned: usize,
    is_skipping: bool,
    /// The size of the last large line. The next may be alike, and growing to it step by step would copy it.
    last_large: usize,
}

impl Reader {
    pub fn new(input: impl AsyncRead + Send + Unpin + 'static) -> Self {
        Self::of(Either::Right(Box::new(input)))
    }

    pub fn of_pipe(pipe: pipe::Receiver) -> Self {
        Self::of(Either::Left(pipe))
    }

    fn of(input: Input) -> Self {
        Self { input, buffer: BytesMut::new(), scanned: 0, is_skipping: false, last_large: 0 }
    }

    /// The next line with its newline, or `None` at the end of the stream. It is safe to cancel.
    pub async fn line(&mut self) -> Option<Result<Bytes, TooLong>> {
        loop {
            if let Some(line) = self.buffered_line() {
                return Some(line);
            }
            if (USUAL_READ..=2 * USUAL_READ).contains(&self.buffer.len()) {
                self.buffer.reserve(self.last_large);
                if let Either::Left(pipe) = &self.input {
                    widen_pipe(pipe.as_fd());
                }
            }
            self.buffer.reserve(USUAL_READ);
            self.input.read_buf(&mut self.buffer).await.ok().filter(|count| *count > 0)?;
        }
    }

    /// Whether more has been read than the lines that were returned.
    pub fn has_more(&self) -> bool {
        !self.buffer.is_empty()
    }

    /// At the end of the stream, what came after the last newline.
    pub fn unfinished_line(&self) -> &[u8] {
        &self.buffer
    }

    fn buffered_line(&mut self) -> Option<Result<Bytes, TooLong>> {
        while let Some(at) = memchr::memchr(b'\n', &self.buffer[self.scanned..]) {
            let line = self.take_line(self.scanned + at + 1);
            if !std::mem::take(&mut self.is_skipping) {
                return Some(if line.len() > LINE_LIMIT { Err(TooLong) } else { Ok(line) });
            }
        }
        let is_too_long = self.buffer.len() > LINE_LIMIT;
        self.is_skipping |= is_too_long;
        if self.is_skipping {
            self.buffer = BytesMut::new();
        }
        self.scanned = self.buffer.len();
        is_too_long.then_some(Err(TooLong))
    }

    fn take_line(&mut self, end: usize) -> Bytes {
        self.scanned = 0;
        if end < USUAL_READ {
            let line = Bytes::copy_from_slice(&self.buffer[..end]);
            self.buffer.advance(end);
            return line;
        }
        // A large line takes the buffer with it, so it is not copied and does not stay in an idle process.
        let rest = BytesMut::from(&self.buffer[end..]);
        self.last_large = end;
        super::heap::trim_soon();
        std::mem::replace(&mut self.buffer, rest).freeze().slice(..end)
    }

    /// The next line as a record of mcpsel's own, such as a helper process's instructions.
    pub async fn record<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_slice(&self.line().await?.ok()?).ok()
    }
}

pub struct Writer(Output);

impl Writer {
    pub fn new(output: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        Self(Either::Right(Box::new(output)))
    }

    pub fn of_pipe(pipe: pipe::Sender) -> Self {
        Self(Either::Left(pipe))
    }

    pub async fn frame(&mut self, frame: Frame) -> io::Result<()> {
        match &self.0 {
            Either::Left(pipe) if frame.size() > USUAL_READ => widen_pipe(pipe.as_fd()),
            _ => {}
        }
        self.0.write_all_buf(&mut frame.into_buf()).await?;
        self.0.flush().await
    }

    /// A line as it was read, with its newline.
    pub async fn line(&mut self, line: &[u8]) -> io::Result<()> {
        self.0.write_all(line).await?;
        self.0.flush().await
    }

    pub async fn record(&mut self, record: &impl serde::Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        self.line(&line).await
    }
}

pub fn socket(stream: tokio::net::UnixStream) -> (Reader, Writer) {
    let (input, output) = stream.into_split();
    (Reader::new(input), Writer::new(output))
}

/// Agents give this process pipes or sockets, which need no thread to wait on them.
pub fn stdin() -> Reader {
    let pipe =
        non_blocking(io::stdin().as_fd()).and_then(|fd| pipe::Receiver::from_owned_fd_unchecked(fd).ok());
    pipe.map_or_else(|| Reader::new(tokio::io::stdin()), Reader::of_pipe)
}

pub fn stdout() -> Writer {
    let pipe =
        non_blocking(io::stdout().as_fd()).and_then(|fd| pipe::Sender::from_owned_fd_unchecked(fd).ok());
    pipe.map_or_else(|| Writer::new(tokio::io::stdout()), Writer::of_pipe)
}

/// A terminal is shared with the shell, so its mode is left alone.
fn non_blocking(fd: BorrowedFd) -> Option<OwnedFd> {
    input::can_be_watched(Os::CURRENT, &rustix::fs::fstat(fd).ok()?).then_some(())?;
    rustix::io::ioctl_fionbio(fd, true).ok()?;
    fd.try_clone_to_owned().ok()
}

/// The first line of stdin, in which a helper process gets its instructions. No other process can see
/// them there.
pub async fn instructions<T: serde::de::DeserializeOwned>(input: &mut Reader) -> Result<T> {
    input.record().await.ok_or_else(|| {
        Problem::new("this command is only for mcpsel's own use").help("`mcpsel --help` lists those for you")
    })
}

/// Runs async work to its end. The launch never calls this.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Problem::new)?;
    let outcome = runtime.block_on(work);
    // A thread that waits for a hung command must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
