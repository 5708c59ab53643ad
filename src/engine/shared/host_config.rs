//! The config that a shared server's host is started with, and the messages between a host and its relays.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::problem::Result;
use crate::config::filter::ToolFilter;
use crate::config::prepared::PreparedServer;
use crate::config::references::server_variables::is_impersonal;
use crate::config::references::template::Template;
use crate::config::server::{Server, Share, Transport};
use crate::config::snapshot::Snapshot;
use crate::engine::definition::{Definition, ResolvedProcess};

/// What the first session tells a new host, on its stdin.
#[derive(Serialize, Deserialize)]
pub struct HostConfig {
    pub snapshot: Snapshot,
    pub start: ResolvedProcess,
    /// The work tree, for a server that is shared within one.
    pub root: Option<PathBuf>,
    pub socket: PathBuf,
}

/// What a host says first to each relay that joins it.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostGreeting {
    pub pid: u32,
    /// Whether the server's process was there before this relay came.
    pub was_running: bool,
    /// Whether it has had a call, which may have changed its lists.
    pub was_used: bool,
    /// By this a relay can tell whether a changed entry leads to the same host.
    pub socket: PathBuf,
}

/// The requests with which a relay has its host start, stop or restart the server. They go in with the calls, so the
/// host knows whose calls may be cut.
pub const START: &str = "mcpsel/start";
pub const STOP: &str = "mcpsel/stop";
pub const RESTART: &str = "mcpsel/restart";
/// The code of the error with which a host refuses to cut another session's call.
pub const IN_USE: i32 = -32050;

impl HostConfig {
    /// This reads the entry's files and runs its commands. The socket is not chosen yet.
    pub fn of(definition: &Definition, share: Share) -> Result<Self> {
        let mut shared = definition.clone();
        shared.inherited.retain(|(name, _)| is_impersonal(&name.to_string_lossy()));
        if let Some(process) =
            shared.snapshot.server.process_mut().filter(|_| definition.options().sandbox.is_none())
        {
            process.pass_env.extend(named_variables(&definition.snapshot));
        }
        shared.snapshot.withheld.clear();
        let PreparedServer { definition: Server { options, .. }, variables } = &mut shared.snapshot.server;
        // What an agent's settings give all its servers is that agent's, and each relay has its own filter.
        variables.environment.clear();
        variables.inherited.clear();
        options.filter = ToolFilter::default();

        let mut start = ResolvedProcess::of(&shared)?;
        let root = (share == Share::Project).then(|| shared.snapshot.project.clone());
        if Path::new(&start.program).components().count() > 1 {
            start.program = start.folder.join(&start.program).into();
        }
        if shared.snapshot.server.process().is_none_or(|process| process.cwd.is_none()) {
            start.folder = root.clone().unwrap_or(shared.context.home);
        }
        // Claude tells its servers their project in this. A shared one's is the work tree, whoever starts it.
        start.inherited.extend(root.iter().map(|root| ("CLAUDE_PROJECT_DIR".into(), root.into())));
        Ok(Self { snapshot: shared.snapshot, start, root, socket: PathBuf::new() })
    }
}

/// The variables that the arguments name, as in `docker run -e TOKEN` or `sh -c 'serve $TOKEN'`.
fn named_variables(snapshot: &Snapshot) -> Vec<String> {
    let lines: Vec<_> = match &snapshot.server.transport {
        Transport::Stdio { args, .. } => args.iter().filter_map(Template::as_text).collect(),
        Transport::Cli { tools, .. } => {
            tools.values().flat_map(|tool| &tool.words).map(String::as_str).collect()
        }
        Transport::Remote(_) => Vec::new(),
    };
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let words = lines.into_iter().flat_map(|line| line.split(move |c| !is_in_name(c) && c != '='));
    // In `-e NAME=value`, the name does not ask for the session's value.
    let names = words.filter_map(|word| word.rsplit('=').next()).map(str::to_owned);
    let is_asked_for = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name != "PWD"
            && !is_impersonal(name)
            && !snapshot.withheld.contains(name)
    };
    names.filter(is_asked_for).collect()
}
