//! The process that ends a one-shot run when a required server fails to start.
//!
//! A relay cannot do that well: the agent keeps its stderr from the user. So the launch leaves this child behind,
//! which has the user's stderr and knows the agent as its parent. It ends as soon as every relay has reported.

use std::collections::HashSet;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::net::UnixListener;

use super::sockets::{self, Connected};
use crate::base::note::note;
use crate::base::os::processes::{self, Process};
use crate::base::paths::own_program;
use crate::base::problem::{Problem, Result};
use crate::base::text::{name_as_word, pasteable};
use crate::wire::transport;

pub const VERB: &str = "oversee";

/// How often it looks whether the agent is still there.
const CHECK_INTERVAL: Duration = Duration::from_millis(10);
/// How long an agent gets to end by itself, once it is told to.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub server: String,
    /// Whether a failure ends the run. Otherwise it costs one line.
    pub is_required: bool,
    /// Why it did not start, masked. The server's last output follows on more lines.
    pub failure: Option<String>,
}

/// It is named as a control socket of no home, so that a sweep removes it if the overseer is killed.
fn socket_of(agent: u32) -> Result<PathBuf> {
    Ok(sockets::folder()?.join(format!("{VERB}.{VERB}.{agent}")))
}

/// Starts the overseer of the agent that this process is about to become, which has this many servers to report.
pub fn start(servers: usize) -> Result<()> {
    let agent = std::process::id();
    let path = socket_of(agent)?;
    let _ = std::fs::remove_file(&path);
    let listener = std::os::unix::net::UnixListener::bind(&path);
    let listener = listener.map_err(|error| Problem::io("listen on", &path, error))?;
    let program = own_program()?;
    let mut command = Command::new(&program);
    command.args([VERB, &agent.to_string(), &servers.to_string()]);
    let started = command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).spawn();
    started.map(drop).map_err(|error| Problem::io("run", program.as_ref(), error))
}

/// Tells this agent's overseer, if it still has one. If the run is to end, this returns only when it has.
pub async fn tell(agent: u32, report: &Report) -> Option<()> {
    Connected::to(&socket_of(agent).ok()?).await?.ask(report).await
}

/// The hidden verb. Its stdin is the socket.
pub fn run(agent: &str, servers: &str) -> Result<()> {
    let (agent, servers) = (agent.parse().map_err(Problem::new)?, servers.parse().map_err(Problem::new)?);
    transport::block_on(async {
        let listener = listener_on_stdin().map_err(Problem::new)?;
        let _socket = scopeguard::guard(socket_of(agent)?, |path| drop(std::fs::remove_file(path)));
        let agent_ends = async {
            while parent_id() == agent {
                tokio::time::sleep(CHECK_INTERVAL).await;
            }
        };
        tokio::select! { () = take_reports(&listener, agent, servers) => {}, () = agent_ends => {} }
        Ok(())
    })
}

fn listener_on_stdin() -> std::io::Result<UnixListener> {
    let listener = std::os::unix::net::UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    // This fails for anything but a socket.
    listener.local_addr()?;
    listener.set_nonblocking(true)?;
    UnixListener::from_std(listener)
}

async fn take_reports(listener: &UnixListener, agent: u32, servers: usize) {
    let mut reported = HashSet::new();
    while reported.len() < servers {
        let Ok((stream, _)) = listener.accept().await else { return };
        // The relay waits until this connection is closed.
        let mut relay = Connected::of(stream);
        let Some(Report { server, is_required, failure }) = relay.reader.record().await else { continue };
        let Some(processes) = relay.pid.and_then(|relay| processes_of(agent, relay)) else { continue };
        let is_first = reported.insert(server.clone());
        match failure.filter(|_| is_first) {
            Some(failure) if is_required => {
                run_ends(Problem::of_lines(&failure).about_server(&server), &server).print();
                return end(&processes);
            }
            Some(failure) => note(format_args!("`{server}` is left out: {}", in_one_line(&failure))),
            None => {}
        }
    }
}

/// Adds why this failure stops a run, and how to go on all the same.
pub fn run_ends(problem: Problem, server: &str) -> Problem {
    let optional = pasteable(format!("+{}?", name_as_word(server)));
    problem
        .help(format!("a one-shot run needs each server that you name; {optional} makes this one optional"))
}

/// The cause, and the last thing that the server said.
fn in_one_line(failure: &str) -> String {
    let mut lines = failure.lines();
    Vec::from_iter(lines.next().into_iter().chain(lines.next_back())).join(" ")
}

/// The agent, and then the processes between it and the relay. Many an agent is a launcher that starts the real
/// program, which would go on without it. It is `None` if the relay is not this agent's.
fn processes_of(agent: u32, relay: u32) -> Option<Vec<Process>> {
    let mut line = Vec::from_iter(processes::ancestors_of(relay).skip(1));
    line.truncate(line.iter().position(|process| process.pid == agent)? + 1);
    line.reverse();
    (parent_id() == agent).then_some(line)
}

/// Returns when they have all gone, or have been killed.
fn end(processes: &[Process]) {
    let living = || {
        processes.iter().filter(|then| Process::with_pid(then.pid).is_some_and(|now| now.start == then.start))
    };
    let send = |signal| {
        for pid in living().filter_map(|process| Pid::from_raw(process.pid.cast_signed())) {
            let _ = kill_process(pid, signal);
        }
    };
    send(Signal::TERM);
    let told = Instant::now();
    while living().next().is_some() && told.elapsed() < GRACE {
        std::thread::sleep(CHECK_INTERVAL);
    }
    send(Signal::KILL);
}
