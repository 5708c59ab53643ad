//! From selectors to an engine that serves them, for `serve` and for both ends of a hub.

use std::net::SocketAddr;
use std::sync::Arc;

use super::record;
use super::selecting::choose::Chooser;
use super::selecting::prepare::{self, Preparation};
use super::selecting::tool_names;
use crate::base::os::processes::open_files;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::chosen::Chosen;
use crate::config::snapshot::Lineup;
use crate::engine::definition::Definition;
use crate::engine::instance::Engine;
use crate::engine::mode::RunMode;
use crate::engine::pool::Setup;
use crate::net::listen;
use crate::select::{self, BrokenServers, Selection};
use crate::ui;
use crate::wire::control::Role;

/// Set for the servers that a switchboard starts, so that none of them can be that switchboard again.
const INSIDE: &str = "MCPSEL_INSIDE_SWITCHBOARD";

/// The selected servers, approved and checked. `verb` is what `ps` calls this process.
pub fn lineup(context: &Context, verb: &str, selectors: &[String]) -> Result<Lineup> {
    if context.var(INSIDE).is_some() {
        return Err(Problem::new("it runs `mcpsel serve`, which cannot serve itself")
            .help(r#"leave it out with `+-NAME`, or mark it "disabled": true"#));
    }
    let mut chooser = Chooser::open(context)?;
    let selection = chooser.approved_for_verb(selectors)?;
    let preparation = Preparation::for_own_start(context);
    let mut chosen = Vec::new();
    let mut left_out = Vec::new();
    for pick in selection.picks.iter().filter(|pick| !pick.entry.is_switchboard()) {
        let ready = if pick.is_named {
            preparation.all([pick])?
        } else {
            prepare::on_demand(context, [pick], &mut left_out)
        };
        chosen.extend(ready);
    }
    left_out.iter().for_each(|(name, reason)| ui::note(format_args!("`{name}` is left out: {reason}")));
    check_tool_names(context, &selection, &chosen)?;
    record::serving(context, verb, &selection.words, &chosen);
    let servers = chosen.iter().map(|chosen| chosen.snapshot(context)).collect::<Result<_>>()?;
    Ok(Lineup { servers, groups: select::groups_within(&chooser.catalog, &chosen) })
}

fn check_tool_names(context: &Context, selection: &Selection, chosen: &[Chosen]) -> Result<()> {
    let mut filtered = Vec::new();
    for chosen in chosen {
        if let Some(pick) = selection.picks.get(chosen.name()).filter(|pick| !pick.tools.is_open()) {
            filtered.push((pick, marked_inside(tool_names::definition(context, chosen.snapshot(context)?))));
        }
    }
    let mut broken = BrokenServers::among(&Vec::from_iter(selection.picks.iter()));
    tool_names::check(context, &filtered, &mut broken)?.iter().for_each(ui::note);
    broken.check()
}

fn marked_inside(mut definition: Definition) -> Definition {
    definition.inherited.push((INSIDE.into(), "1".into()));
    definition
}

pub fn engine(context: &Context, Lineup { servers, groups }: Lineup, mode: RunMode) -> Arc<Engine> {
    open_files::raise_limit();
    let definitions =
        servers.into_iter().map(|snapshot| marked_inside(Definition::inheriting(snapshot, context)));
    let session = std::process::id().to_string();
    let servers = definitions.collect();
    Engine::new(context, Role::Serve, Setup { session, servers, groups, mode })
}

/// Tells the user how a client connects to the listener.
pub fn announce(context: &Context, address: SocketAddr) {
    let token = abbreviated(&listen::token_path(context));
    ui::note(format_args!(
        "serving http://{address}/mcp; clients send `Authorization: Bearer TOKEN`, with the token in {token}"
    ));
}
