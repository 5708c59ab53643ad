//! `serve`: many servers as one, over stdio or HTTP.

use std::net::SocketAddr;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::engine::mode::RunMode;
use crate::engine::session::View;
use crate::launch::serving;
use crate::net::listen;
use crate::ui::record_flags::RecordFlags;
use crate::wire::transport;

#[derive(clap::Args)]
pub struct Args {
    /// The servers to offer [default: ++all]
    selectors: Vec<String>,
    /// Offer every server's own tools from the start, instead of one tool for each server
    #[arg(long)]
    flat: bool,
    /// Also serve clients of MCP 2026-07-28, which send no `initialize`
    #[arg(long)]
    stateless: bool,
    /// Serve over HTTP at /mcp and /mcp/NAME, instead of stdio: a port, for this machine only, or HOST:PORT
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
        let view = if self.flat { View::Flat } else { View::Suite };
        let mode =
            if self.listen.is_some() { RunMode::ManyClients } else { RunMode::OneClient { is_lazy: true } };
        let engine = serving::engine(context, serving::lineup(context, "serve", &self.selectors)?, mode);
        self.recording.apply_to(&engine)?;
        let ready = |address| serving::announce(context, address);
        transport::block_on(engine.run(async {
            match self.listen {
                Some(address) => {
                    listen::serve(engine.clone(), view, address, self.allow_host.clone(), ready).await
                }
                None => engine.serve_stdio(view, self.flat || self.stateless, None).await,
            }
        }))
    }
}
