//! `serve`: the switchboard.

use std::net::SocketAddr;
use std::sync::Arc;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::config::snapshot::Lineup;
use crate::engine::core::Terms;
use crate::engine::instance::{Engine, Setup};
use crate::engine::pool::Clients;
use crate::engine::session::View;
use crate::engine::start::Definition;
use crate::launch::choose::Chooser;
use crate::launch::prepare::{self, Preparation};
use crate::launch::{approval, record};
use crate::net::listen;
use crate::select;
use crate::ui::{self, record_flags::RecordFlags};
use crate::wire::control::Role;
use crate::wire::transport;

/// Set for the servers that a switchboard starts, so that none of them can be that switchboard again.
const INSIDE: &str = "MCPSEL_INSIDE_SWITCHBOARD";

#[derive(clap::Args)]
pub struct Args {
    /// The servers to put within reach [default: ++all]
    selectors: Vec<String>,
    /// List every server's own tools from the start, and none of the switchboard's
    #[arg(long)]
    flat: bool,
    /// Also serve clients of the revision that has no `initialize`
    #[arg(long)]
    stateless: bool,
    /// Serve Streamable HTTP at /mcp and /mcp/NAME, on a port or on HOST:PORT
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    listen: Option<SocketAddr>,
    /// A name besides localhost by which clients reach this machine
    #[arg(long, value_name = "NAME", requires = "listen")]
    allow_host: Vec<String>,
    #[command(flatten)]
    recording: RecordFlags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        if context.var(INSIDE).is_some() {
            return Err(
                Problem::new("the switchboard cannot be one of its own servers").help("disable this entry")
            );
        }
        let view = if self.flat { View::Flat } else { View::Suite };
        let clients = if self.listen.is_some() { Clients::Many } else { Clients::One };
        let engine = engine(context, self.lineup(context)?, clients);
        self.recording.apply_to(&engine)?;
        let ready = |address| {
            let token = abbreviated(&listen::token_path(context));
            ui::note(format_args!("serving http://{address}/mcp; the bearer token is in {token}"));
        };
        transport::block_on(engine.run(async {
            match self.listen {
                Some(address) => {
                    listen::serve(engine.clone(), view, address, self.allow_host.clone(), ready).await
                }
                None => engine.serve_stdio(view, self.flat || self.stateless).await,
            }
        }))
    }

    fn lineup(&self, context: &Context) -> Result<Lineup> {
        let mut chooser = Chooser::open(context)?;
        let selection = chooser.for_verb(&self.selectors)?;
        approval::require(context, selection.picks.iter().map(|pick| pick.entry))?;
        let preparation = Preparation { context, lazy_by_default: false, is_dry: false, runs_here: true };
        let (mut chosen, mut left_out) = (Vec::new(), Vec::new());
        for pick in selection.picks.iter().filter(|pick| !pick.entry.is_switchboard()) {
            let ready = if pick.is_named {
                preparation.all([pick])?
            } else {
                prepare::on_demand(context, [pick], &mut left_out)
            };
            chosen.extend(ready);
        }
        left_out.iter().for_each(|(name, reason)| ui::note(format_args!("`{name}` is left out: {reason}")));
        record::serving(context, "serve", &selection.words, &chosen);
        let servers = chosen.iter().map(|chosen| chosen.snapshot(context)).collect::<Result<_>>()?;
        Ok(Lineup { servers, groups: select::groups_within(&chooser.catalog, &chosen) })
    }
}

fn engine(context: &Context, Lineup { servers, groups }: Lineup, clients: Clients) -> Arc<Engine> {
    let definitions = servers.into_iter().map(|snapshot| {
        let mut definition = Definition::inheriting(snapshot, context);
        definition.inherited.push((INSIDE.into(), "1".into()));
        definition
    });
    let (session, servers) = (std::process::id().to_string(), definitions.collect());
    let terms = Terms { translates: true, is_lazy: true, ..Terms::default() };
    Engine::new(context, Setup { role: Role::Serve, session, servers, groups, clients, terms })
}
