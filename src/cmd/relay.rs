//! The hidden verbs that an agent starts in a server's place: `relay` for one server, and `finder` for the
//! `mcpsel` entry of `++more`.

use std::path::Path;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::snapshot::{Groups, Lineup, Snapshot};
use crate::engine::definition::Definition;
use crate::engine::instance::Engine;
use crate::engine::mode::RunMode;
use crate::engine::pool::Setup;
use crate::engine::session::View;
use crate::engine::session::start_report::StartReport;
use crate::state::{run_file, sessions};
use crate::wire::control::Role;
use crate::wire::transport;

pub fn relay(context: &Context, file: &Path) -> Result<()> {
    let snapshot: Snapshot = run_file::read(file)?;
    let view = match (snapshot.folded, snapshot.server.options.share) {
        (true, _) => View::Folded,
        // The server has been opened for another client, so this one cannot negotiate with it.
        (false, Some(_)) => View::Flat,
        (false, None) => View::Passthrough,
    };
    let is_lazy = snapshot.server.options.lazy.is_some();
    serve(context, Role::Relay, Lineup { servers: vec![snapshot], groups: Groups::new() }, view, is_lazy)
}

pub fn finder(context: &Context, file: &Path) -> Result<()> {
    serve(context, Role::Finder, run_file::read(file)?, View::Finder, true)
}

fn serve(
    context: &Context,
    role: Role,
    Lineup { mut servers, groups }: Lineup,
    view: View,
    is_lazy: bool,
) -> Result<()> {
    let launch = sessions::enclosing(context);
    // The watch is taken out, since it is not for the host of a shared server.
    let start_report = servers.first_mut().and_then(|snapshot| {
        let watch = snapshot.watch.take()?;
        Some(StartReport::new(launch.as_ref()?.process.pid, snapshot, watch))
    });
    // An agent that has moved to the background has left its record behind, but still starts all its entries.
    let session =
        launch.map_or_else(|| std::os::unix::process::parent_id().to_string(), |session| session.id());
    let servers = servers.into_iter().map(|snapshot| Definition::inheriting(snapshot, context)).collect();
    let mode = match view {
        View::Passthrough => RunMode::Passthrough { is_lazy },
        _ => RunMode::OneClient { is_lazy },
    };
    let engine = Engine::new(context, role, Setup { session, servers, groups, mode });
    transport::block_on(engine.run(engine.serve_stdio(view, false, start_report)))
}
