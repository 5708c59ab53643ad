//! Starting, stopping and restarting a session's server.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};

use futures::future::join_all;

use super::overview::{Overview, ServerView, SessionView};
use super::text;
use crate::base::os::processes;
use crate::base::paths::own_program;
use crate::base::problem::{Problem, Result};
use crate::base::text::{name_as_word, pasteable, shell_word, similar};
use crate::clients::agent::adapter::Agent;
use crate::config::snapshot::Snapshot;
use crate::engine::control::sockets::Socket;
use crate::launch::reread::{Answer, Question};
use crate::state::sessions::{Route, Session};
use crate::wire::control::{Action, ProcessState, Restart};

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Start,
    Stop,
    Restart,
}

/// Which sessions a command means.
pub enum Sessions {
    All,
    WithId(String),
    /// The only one that has the server.
    TheOnlyOne,
}

/// The servers of that name in those sessions. There is at least one.
pub fn find<'a>(
    overview: &'a Overview,
    name: &str,
    among: &Sessions,
) -> Result<Vec<(&'a SessionView, &'a ServerView)>> {
    let name = name.strip_prefix('+').unwrap_or(name);
    let only = if let Sessions::WithId(id) = among { Some(id) } else { None };
    if let Some(id) = only.filter(|id| !overview.sessions.iter().any(|session| session.id == **id)) {
        return Err(
            Problem::new(format!("no session {id} is running")).help("`mcpsel ps` lists those that are")
        );
    }
    let is_meant = |session: &&SessionView| only.is_none_or(|id| session.id == *id);
    let servers = || overview.servers().filter(|(session, _)| is_meant(session));
    let is_named = |server: &ServerView| server.name == name || name_as_word(&server.name) == name;
    let found: Vec<_> = servers().filter(|(_, server)| is_named(server)).collect();
    let mut sessions: Vec<_> = found.iter().map(|(session, _)| *session).collect();
    sessions.dedup_by_key(|session| &session.id);
    if sessions.is_empty() {
        let subject =
            only.map_or_else(|| "no running session has a".to_owned(), |id| format!("session {id} has no"));
        return Err(Problem::new(format!("{subject} server `{name}`"))
            .suggest_names(similar(name, servers().map(|(_, server)| server.name.as_str())))
            .help("a session has only the servers that it was launched with; `mcpsel ps` lists them")
            .help(how_to_add(name, &Vec::from_iter(overview.sessions.iter().filter(is_meant))))
            .help(
                "in a session that you launch with `++more`, `mcpsel start` can load any of your servers",
            ));
    }
    if sessions.len() > 1 && matches!(among, Sessions::TheOnlyOne) {
        let choice = |session: &&SessionView| {
            format!("--session {}  {} {}", session.id, session.agent, text::project(session))
        };
        return Err(Problem::new(format!("{} sessions have `{name}`", sessions.len()))
            .help("add --all, or one of these:")
            .help_lines(sessions.iter().map(choice)));
    }
    Ok(found)
}

/// The way to get the server into one of these sessions, which all lack it.
fn how_to_add(name: &str, sessions: &[&SessionView]) -> String {
    let selector = pasteable(format!("+{name}"));
    let [session] = sessions else {
        return format!(
            "to add it, quit the agent, and resume with the selectors that it had and {selector}"
        );
    };
    let known =
        session.record.as_ref().and_then(|record| Agent::named(record.origin.known_agent.as_deref()?));
    let Some(agent) = known else { return format!("to add it, start that session again with `{selector}`") };
    let selectors = session.selectors.iter().map(pasteable).chain([selector]);
    let program = shell_word(&session.agent);
    let selectors = Vec::from_iter(selectors).join(" ");
    format!("to add it, quit the agent and resume with it: {program} {selectors} {}", agent.resume)
}

/// Carries out one command, which may be for several sessions.
pub struct Controller {
    verb: Verb,
    /// Whether a changed project server can be approved at the terminal.
    may_ask: bool,
    /// Sessions that share a server need one restart between them.
    restarted_hosts: Vec<u32>,
}

/// The command's part in one session.
struct Step<'a> {
    subject: String,
    server: &'a ServerView,
    socket: &'a Socket,
    /// For a restart, the entry as it is now.
    reread: Option<Box<Snapshot>>,
}

impl Controller {
    pub fn new(verb: Verb, may_ask: bool) -> Self {
        Self { verb, may_ask, restarted_hosts: Vec::new() }
    }

    /// Does it in one session, and returns a sentence that says so.
    pub async fn carry_out(&mut self, session: &SessionView, server: &ServerView) -> Result<String> {
        let step = self.prepare(session, server)?;
        self.take(step).await
    }

    /// Does it in each of these sessions, and gives `report` each outcome. It fails only if the user cancels.
    pub async fn carry_out_in_all(
        &mut self,
        targets: &[(&SessionView, &ServerView)],
        mut report: impl FnMut(Result<String>),
    ) -> Result<()> {
        let mut steps = Vec::new();
        for (session, server) in targets {
            match self.prepare(session, server) {
                Ok(step) => steps.push(step),
                Err(problem) if problem.is_cancelled() => return Err(problem),
                Err(problem) => report(Err(problem)),
            }
        }
        let sharing: Vec<_> = steps.iter().filter(|step| step.server.shared).collect();
        if self.verb == Verb::Restart && sharing.len() > 1 {
            // Whatever keeps a session from pausing is reported by its restart.
            join_all(sharing.iter().map(|step| step.socket.act(&step.server.name, Action::Pause))).await;
        }
        for step in steps {
            report(self.take(step).await);
        }
        Ok(())
    }

    /// Makes every check that can be made before anything changes.
    fn prepare<'a>(&self, session: &SessionView, server: &'a ServerView) -> Result<Step<'a>> {
        let subject = format!("`{}` in session {}", server.name, session.id);
        let socket = server.socket.as_ref().ok_or_else(|| out_of_reach(server).about(&subject))?;
        // A hub's record does not have its machines' servers.
        let record = session.record.as_ref().filter(|record| {
            self.verb == Verb::Restart && record.servers.iter().any(|it| it.name == server.name)
        });
        let reread = record.map(|record| read_again(record, server, self.may_ask)).transpose();
        let reread = reread.map_err(|problem| problem.help(format!("{subject} was left as it is")))?;
        Ok(Step { subject, server, socket, reread })
    }

    async fn take(&mut self, Step { subject, server, socket, reread }: Step<'_>) -> Result<String> {
        let remark = match (self.verb, &reread) {
            (Verb::Stop, _) => "; the next call starts it again",
            (Verb::Restart, None) => " as it was defined at launch, since mcpsel has no record of its launch",
            _ => "",
        };
        let action = match self.verb {
            Verb::Start => Action::Start,
            Verb::Stop => Action::Stop,
            Verb::Restart => {
                Action::Restart(Restart { definition: reread, restarted_hosts: self.restarted_hosts.clone() })
            }
        };
        let done = socket
            .act(&server.name, action)
            .await
            .map_err(|why| Problem::of_lines(&why).about(&subject).exit_with(1))?;
        if self.verb == Verb::Restart {
            let servers = socket.status().await.into_iter().flat_map(|status| status.servers);
            let processes = servers.filter(|other| other.name == server.name).flat_map(|own| own.processes);
            self.restarted_hosts.extend(processes.filter_map(|process| process.host));
        }
        Ok(format!("{subject}: {done}{remark}"))
    }
}

fn out_of_reach(server: &ServerView) -> Problem {
    if server.state == ProcessState::Failed {
        return Problem::new("it failed to start, and the agent has dropped it")
            .help(format!("`mcpsel log {} --stderr` shows why", pasteable(&server.name)))
            .help("once that is fixed, reconnect it from the agent, as with /mcp in Claude Code");
    }
    if !matches!(server.route, Route::Direct | Route::Shim) {
        return Problem::new("the mcpsel process that runs it does not answer")
            .help("the agent may be starting or suspended; if it has dropped the server, reconnect it there, as with /mcp");
    }
    let problem = Problem::new("the agent holds the connection to it, so mcpsel cannot start or stop it")
        .help("reconnect it from the agent, as with /mcp in Claude Code");
    let is_local = !server.marks.is_empty();
    problem.help_lines(
        is_local
            .then_some(r#"to control it from here next time, launch with `++lazy`, or give it "lazy": true"#),
    )
}

/// The server's entry as it is now, if it passes a launch's checks. Those depend on the session's variables.
fn read_again(session: &Session, server: &ServerView, may_ask: bool) -> Result<Box<Snapshot>> {
    if let Some(variables) = processes::variables(session.process.pid) {
        return read_with(variables, session, &server.name, may_ask);
    }
    // An agent may hide its variables. Those that it gave the engine may be too few to find its policy, so
    // they serve only for an entry that runs what it did before.
    let variables = server.engine.and_then(processes::variables);
    let reread = variables.map(|variables| read_with(variables, session, &server.name, false)).transpose()?;
    reread.filter(|reread| reread.key == server.key).ok_or_else(|| {
        Problem::new("the agent's variables cannot be read, so a changed entry cannot be checked")
            .help("launch the agent again to use the entry as it is now")
    })
}

/// Reads the entry in a process that has these variables and the session's folder.
fn read_with(
    variables: Vec<(OsString, OsString)>,
    session: &Session,
    server: &str,
    may_ask: bool,
) -> Result<Box<Snapshot>> {
    let question = Question { session: session.clone(), server: server.to_owned() };
    let mut command = Command::new(own_program()?);
    command.arg("reread").env_clear().envs(variables).current_dir(&session.origin.folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(if may_ask {
        Stdio::inherit()
    } else {
        Stdio::null()
    });
    let mut ask = || -> std::io::Result<Answer> {
        let mut child = command.spawn()?;
        child.stdin.take().map(|mut stdin| stdin.write_all(&serde_json::to_vec(&question)?)).transpose()?;
        // serde's own message may quote a secret.
        serde_json::from_slice(&child.wait_with_output()?.stdout)
            .map_err(|_| std::io::Error::other("it gave no answer"))
    };
    match ask().map_err(|error| Problem::io("read the entry again in", &session.origin.folder, error))? {
        Answer::Ready(snapshot) => Ok(snapshot),
        Answer::Cancelled => Err(Problem::cancelled()),
        Answer::Refused { message, advice } => Err(Problem::new(message).help_lines(advice.lines())),
    }
}
