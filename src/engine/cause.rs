//! Why a server has ended, or could not answer.

use std::fmt::{self, Display};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use thiserror::Error;

use crate::base::problem::Problem;
use crate::wire::frame::{Frame, INTERNAL_ERROR};
use crate::wire::transport::OVER_THE_LIMIT;

/// Any text in a cause is masked already, since a model may read it.
#[derive(Clone, Debug, Error)]
pub enum Cause {
    /// A reference could not be filled in, or the program could not be run.
    #[error("{0}")]
    CannotStart(String),
    #[error("mcpsel could not connect to it: {0}")]
    RefusedToOpen(String),
    #[error("it did not start within {}; if it is just slow, raise its `startTimeout`", format_duration(*.0))]
    DidNotOpen(Duration),
    #[error(
        "its answer cannot be read. An MCP server must print each message as one line of JSON, \
         with no header before it and a newline after it"
    )]
    UnreadableOutput,
    #[error("it did not list its tools within {}", format_duration(*.0))]
    DidNotList(Duration),
    /// The server answered with this JSON-RPC error.
    #[error("{0}")]
    Answered(String),
    #[error("its list of tools does not end")]
    EndlessList,
    #[error("it keeps asking for more input")]
    EndlessQuestions,
    #[error("it ended ({0})")]
    Exited(ExitStatus),
    #[error("it closed its output")]
    ClosedOutput,
    #[error("the mcpsel process that shared it has ended")]
    HostEnded,
    #[error(
        "the mcpsel process that shares it is suspended; resume it with `kill -CONT {0}`. \
         What was asked may be done then"
    )]
    HostSuspended(u32),
    #[error("{}", OVER_THE_LIMIT)]
    MessageTooLong,
    #[error("its answer has neither one `result` nor one `error`, which is a bug in the server")]
    MalformedAnswer,
    #[error("{0}")]
    Stopped(StopReason),
    /// It crashed between two calls, and the client has not been told yet.
    #[error(
        "this call was not sent, because the server has gone since the last one and its state was lost. \
         The next call tries to start it again. What happened: {0}"
    )]
    StateLost(Failure),
    #[error("it keeps failing, so it is not started again for {}. The last time: {last}", format_duration(*pause))]
    KeepsFailing { pause: Duration, last: Failure },
    #[error("it is still starting")]
    StillStarting,
    #[error("it is being tried again. The last time: {0}")]
    TryingAgain(Failure),
    #[error("another client has a call in flight, so it was left running; try again when that is over")]
    InUse,
    #[error("the machine `{machine}` {fault}")]
    Tunnel { machine: String, fault: TunnelFault },
    #[error("the link to the machine `{0}` was lost. The call may have run there, and is not sent again")]
    LinkLost(String),
    #[error("mcpsel met a bug of its own while it ran the server; please report it")]
    Panicked,
}

/// Why a hub could not use a machine's server.
#[derive(Clone, Copy, Debug, Error)]
pub enum TunnelFault {
    #[error("is offline")]
    Offline,
    #[error("was restarted or was away too long, so the server's state is lost")]
    SessionLost,
    #[error("does not offer it now")]
    NotOffered,
    #[error("has reached its limit of sessions; close one, and try again")]
    TooManySessions,
}

/// Why mcpsel stopped a server that was working.
#[derive(Clone, Copy, Debug, Error)]
pub enum StopReason {
    #[error("it was stopped, as it was idle")]
    Idle,
    #[error("it was stopped, as it had only been started to list its tools")]
    OnlyListed,
    #[error("it was stopped on request")]
    Asked,
    #[error("it was stopped for a restart")]
    Restarted,
    #[error("it was stopped, as its clients have gone")]
    Unused,
}

/// A cause, with the last lines that the server wrote to stderr. If it never opened, its stray stdout follows.
#[derive(Clone, Debug)]
pub struct Failure(Arc<(Cause, Vec<String>)>);

impl Failure {
    pub fn new(cause: Cause, last_output: Vec<String>) -> Self {
        Self(Arc::new((cause, last_output)))
    }

    pub fn cause(&self) -> &Cause {
        &self.0.0
    }

    /// Whether something went wrong, as opposed to the server being stopped on purpose.
    pub fn is_fault(&self) -> bool {
        !matches!(self.cause(), Cause::Stopped(_))
    }

    /// The answer that a client gets in place of the server's.
    pub fn as_answer(&self, server: &str) -> Frame {
        Frame::error(INTERNAL_ERROR, &format!("server `{server}`: {self}"))
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self::new(cause, Vec::new())
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Cause::CannotStart(problem.message().to_owned()).into()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &*self.0 {
            (cause, lines) if lines.is_empty() => cause.fmt(f),
            (cause, lines) => write!(f, "{cause}; its last output:\n{}", lines.join("\n")),
        }
    }
}
