//! Why a server has ended, or could not answer.

use std::fmt::{self, Display};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;

use crate::base::problem::Problem;
use crate::wire::frame::{Frame, INTERNAL_ERROR};
use crate::wire::transport::OVER_THE_LIMIT;

/// Any text in a cause is masked already, since a model may read it.
#[derive(Clone)]
pub enum Cause {
    /// A reference could not be filled in, or the program could not be run.
    CannotStart(String),
    RefusedToOpen(String),
    DidNotOpen(Duration),
    /// It did not open, as its answer came in a form that MCP does not have.
    UnreadableOutput,
    DidNotList(Duration),
    /// The server answered with this JSON-RPC error.
    Answered(String),
    EndlessList,
    EndlessQuestions,
    /// With no status, its output ended and it was not a child of ours.
    Exited(Option<ExitStatus>),
    /// The engine that ran a shared server has gone.
    HostEnded,
    /// The same engine, with this pid, has been stopped by a signal.
    HostSuspended(u32),
    MessageTooLong,
    MalformedAnswer,
    Stopped(StopReason),
    /// It crashed between two calls, and the client has not been told yet.
    StateLost(Failure),
    KeepsFailing {
        pause: Duration,
        last: Failure,
    },
    StillStarting {
        last: Option<Failure>,
    },
    /// A restart would cut another client's call.
    InUse,
    Tunnel {
        machine: String,
        fault: TunnelFault,
    },
    Panicked,
}

/// Why a hub could not use a machine's server.
#[derive(Clone, Copy, PartialEq)]
pub enum TunnelFault {
    Offline,
    /// The link broke while the request was in flight.
    LinkLost,
    /// The machine is back, and no longer has the session.
    SessionLost,
    NotOffered,
    TooManySessions,
}

/// Why mcpsel stopped a server that was working.
#[derive(Clone, Copy, PartialEq)]
pub enum StopReason {
    Idle,
    OnlyListed,
    Asked,
    Restarted,
    Unused,
}

/// A cause, with the last lines that the server wrote to stderr. If it never opened, its stray stdout follows.
#[derive(Clone)]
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

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CannotStart(text) | Self::Answered(text) => f.write_str(text),
            Self::RefusedToOpen(text) => write!(f, "mcpsel could not connect to it: {text}"),
            Self::DidNotOpen(limit) => {
                write!(
                    f,
                    "it did not start within {}; if it is just slow, raise its `startTimeout`",
                    format_duration(*limit)
                )
            }
            Self::UnreadableOutput => f.write_str(
                "its answer cannot be read. An MCP server must print each message as one line of JSON, \
                 with no header before it and a newline after it",
            ),
            Self::DidNotList(limit) => {
                write!(f, "it did not list its tools within {}", format_duration(*limit))
            }
            Self::EndlessList => f.write_str("its list of tools does not end"),
            Self::EndlessQuestions => f.write_str("it keeps asking for more input"),
            Self::Exited(Some(status)) => write!(f, "it ended ({status})"),
            Self::Exited(None) => f.write_str("it closed its output"),
            Self::HostEnded => f.write_str("the mcpsel process that shared it has ended"),
            Self::HostSuspended(pid) => write!(
                f,
                "the mcpsel process that shares it is suspended; resume it with `kill -CONT {pid}`. \
                 What was asked may be done then"
            ),
            Self::MessageTooLong => f.write_str(OVER_THE_LIMIT),
            Self::MalformedAnswer => f.write_str(
                "its answer has neither one `result` nor one `error`, which is a bug in the server",
            ),
            Self::Stopped(StopReason::Idle) => f.write_str("it was stopped, as it was idle"),
            Self::Stopped(StopReason::OnlyListed) => {
                f.write_str("it was stopped, as it had only been started to list its tools")
            }
            Self::Stopped(StopReason::Asked) => f.write_str("it was stopped on request"),
            Self::Stopped(StopReason::Restarted) => f.write_str("it was stopped for a restart"),
            Self::Stopped(StopReason::Unused) => f.write_str("it was stopped, as its clients have gone"),
            Self::StateLost(crash) => write!(
                f,
                "this call was not sent, because the server has gone since the last one and its state was lost. \
                 The next call tries to start it again. What happened: {crash}"
            ),
            Self::KeepsFailing { pause, last } => {
                write!(
                    f,
                    "it keeps failing, so it is not started again for {}. The last time: {last}",
                    format_duration(*pause)
                )
            }
            Self::StillStarting { last: None } => f.write_str("it is still starting"),
            Self::StillStarting { last: Some(last) } => {
                write!(f, "it is being tried again. The last time: {last}")
            }
            Self::InUse => f.write_str(
                "another client has a call in flight, so it was left running; try again when that is over",
            ),
            Self::Tunnel { machine, fault } => match fault {
                TunnelFault::Offline => write!(f, "the machine `{machine}` is offline"),
                TunnelFault::LinkLost => write!(
                    f,
                    "the link to the machine `{machine}` was lost. The call may have run there, and is not sent again"
                ),
                TunnelFault::SessionLost => {
                    write!(
                        f,
                        "the machine `{machine}` was restarted or was away too long, so the server's state is lost"
                    )
                }
                TunnelFault::NotOffered => write!(f, "the machine `{machine}` does not offer it now"),
                TunnelFault::TooManySessions => {
                    write!(
                        f,
                        "the machine `{machine}` has reached its limit of sessions; close one, and try again"
                    )
                }
            },
            Self::Panicked => {
                f.write_str("mcpsel met a bug of its own while it ran the server; please report it")
            }
        }
    }
}
