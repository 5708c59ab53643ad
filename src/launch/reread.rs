//! Reading one of a session's servers anew, with the approval and policy checks of a launch. This runs with the
//! session's variables and in its folder.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::command_line::{CommandLine, MasterFile, Request};
use super::selecting::choose::Chooser;
use super::selecting::prepare::Preparation;
use crate::base::files::read_record;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::Catalog;
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::launch::Launch;

use crate::config::dialect::Dialect;
use crate::config::server::Kind;
use crate::config::snapshot::Snapshot;
use crate::select::BrokenServers;
use crate::state::sessions::{Session, SessionServer};

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub session: Session,
    pub server: String,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Ready(Box<Snapshot>),
    Cancelled,
    Refused { message: String, advice: String },
}

impl Question {
    pub fn answer(&self) -> Answer {
        match snapshot(&self.session, &self.server) {
            Ok(snapshot) => Answer::Ready(Box::new(snapshot)),
            Err(problem) if problem.is_cancelled() => Answer::Cancelled,
            Err(problem) => Answer::Refused { message: problem.to_string(), advice: problem.advice() },
        }
    }
}

fn snapshot(session: &Session, name: &str) -> Result<Snapshot> {
    let server = session.servers.iter().find(|server| server.name == name);
    let server = server.ok_or_else(|| {
        Problem::new(format!("the session was not launched with `{name}`"))
            .help(format!("launch the agent again with `{}`", pasteable(format!("+{name}"))))
    })?;
    let context = Context::new(session.origin.config.clone())?;
    let (chosen, context) = match &session.origin.known_agent {
        Some(agent) => for_agent(context, agent, &session.origin.flags, server)?,
        None => (prepared(&context, Catalog::of_master(&context)?, None, server)?, context),
    };
    let mut snapshot = chosen.snapshot(&context)?;
    // An agent may have given the relay only the variables that the old definition named.
    let supplied = &mut snapshot.server.variables;
    for name in chosen.server.values().iter().flat_map(|(_, value)| value.variables()) {
        let value = supplied.var(&context, name).map(|value| value.to_string_lossy().into_owned());
        supplied.references.insert(name.to_owned(), value);
    }
    // How the server is offered was settled with the agent at launch.
    let mut launched =
        session.run_files.iter().filter_map(|file| read_record::<Snapshot>(Path::new(file)).ok()?);
    if let Some(launched) = launched.find(|launched| launched.name == name) {
        snapshot.server.options.lazy = launched.server.options.lazy;
        snapshot.server.options.share = launched.server.options.share;
        snapshot.withheld = launched.withheld;
        snapshot.folded = launched.folded;
    }
    Ok(snapshot)
}

/// The server, approved and checked, with no tool that the session did not have.
fn prepared(
    context: &Context,
    catalog: Catalog,
    viewer: Option<&'static Dialect>,
    server: &SessionServer,
) -> Result<Chosen> {
    let selection = Chooser::new(context, catalog, viewer).choose(std::slice::from_ref(&server.selector))?;
    let preparation = Preparation::for_own_start(context);
    let chosen = preparation.all(selection.picks.get(&server.name))?.pop();
    let mut chosen = chosen.ok_or_else(|| {
        Problem::new(format!("`{}` is no longer a server", server.name))
            .help("put its entry back in the config; `mcpsel ++` lists what is there")
    })?;
    chosen.server.options.filter.narrow(&serde_json::from_value(server.tools.clone()).map_err(Problem::new)?);
    Ok(chosen)
}

/// The same, if the agent's policy lets it run behind a relay. Also returns the surroundings as the agent sees them.
fn for_agent(
    context: Context,
    agent: &str,
    flags: &[String],
    server: &SessionServer,
) -> Result<(Chosen, Context)> {
    let args: Vec<OsString> = [&server.selector].into_iter().chain(flags).map(Into::into).collect();
    let request = Request { agent: agent.into(), through: &[], args: &args, has_selectors: true };
    let mut master = MasterFile::default();
    let (CommandLine { agent, context, line, .. }, mut plan) =
        CommandLine::read(context, request, &mut master)?;
    let mut chosen = [prepared(&context, master.take(&context)?, agent.map(|agent| agent.dialect), server)?];

    // The agent will not see the new definition, so it has to be judged as one that is hidden from it. A local
    // server is when it is lazy, and a remote one when it is on demand.
    chosen[0].server.options.lazy = Some(true);
    let is_local = matches!(chosen[0].server.kind(), Kind::Stdio | Kind::Cli);
    let (chosen, more) = if is_local { (&chosen[..], None) } else { (&[][..], Some(&chosen[..])) };
    let launch = Launch { chosen, more, ..Launch::without_servers(&context, &line) };
    super::planning::driver::plan(agent, &launch, BrokenServers::among_one(), &mut plan)?;
    let reason = plan.left_out.first().map_or("the agent would not load it", |(_, reason)| reason);
    let refusal = Problem::new(reason)
        .about_server(&server.name)
        .help("launch the agent again to use the changed entry");
    match (plan.doubts.pop(), plan.servers.pop()) {
        (None, Some(planned)) => Ok((planned.chosen, context)),
        (doubt, _) => Err(doubt.unwrap_or(refusal)),
    }
}
