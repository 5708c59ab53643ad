//! `hub start`.

use std::net::SocketAddr;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::config::snapshot::Lineup;
use crate::config::source::Scope;
use crate::engine::mode::RunMode;
use crate::engine::session::View;
use crate::hub::accepting::Hub;
use crate::launch::serving;
use crate::net::listen;
use crate::ui;
use crate::ui::record_flags::RecordFlags;
use crate::wire::transport;

#[derive(clap::Args)]
pub struct Args {
    /// This machine's own servers to serve as well [default: ++all]
    selectors: Vec<String>,
    /// Where clients connect over HTTP: a port, for this machine only, or HOST:PORT
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    listen: SocketAddr,
    /// Where machines join: HOST:PORT, such as 0.0.0.0:8809, or a port, for this machine only
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    tunnel: SocketAddr,
    /// Offer every server's own tools from the start, instead of one tool for each server
    #[arg(long)]
    flat: bool,
    /// A name besides localhost by which clients reach this machine
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    recording: RecordFlags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let engine = serving::engine(context, self.lineup(context)?, RunMode::Hub);
        self.recording.apply_to(&engine)?;
        let view = if self.flat { View::Flat } else { View::Suite };
        transport::block_on(async {
            let hub = Hub::open(&engine, self.tunnel).await?;
            let tunnel = hub.tunnel.address;
            let ready = |address| {
                serving::announce(context, address);
                let only_here =
                    if tunnel.ip().is_loopback() { ", which only this machine can reach" } else { "" };
                ui::note(format_args!("machines join at {tunnel}{only_here}"));
            };
            let listening = listen::serve(engine.clone(), view, self.listen, self.allow_host.clone(), ready);
            engine
                .run(async {
                    tokio::select! { biased; outcome = listening => outcome, () = hub.serve() => Ok(()) }
                })
                .await
        })
    }

    /// A hub need have no server of its own.
    fn lineup(&self, context: &Context) -> Result<Lineup> {
        let catalog = Catalog::of_everything(context)?;
        let has_servers =
            [Scope::Master, Scope::User].into_iter().any(|scope| catalog.in_scope(scope).next().is_some());
        let none = ["++none".to_owned()];
        let selectors = if self.selectors.is_empty() && !has_servers { &none[..] } else { &self.selectors };
        serving::lineup(context, "hub", selectors)
    }
}
