//! `console`: the web page.

use std::net::{Ipv4Addr, SocketAddr};

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::snapshot::{Groups, Lineup};
use crate::engine::mode::RunMode;
use crate::launch::serving;
use crate::net::listen;
use crate::ui;
use crate::ui::record_flags::RecordFlags;
use crate::web::access::Access;
use crate::web::api;
use crate::web::workbench::Workbench;
use crate::wire::transport;

/// A browser remembers the theme for each port.
const USUAL_PORT: u16 = 8807;

#[derive(clap::Args)]
pub struct Args {
    /// A port, or a loopback HOST:PORT [default: 8807, or a free port if that is taken]
    #[arg(long, value_name = "ADDR", value_parser = listen::address)]
    listen: Option<SocketAddr>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    recording: RecordFlags,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        if let Some(address) = self.listen.filter(|address| !address.ip().is_loopback()) {
            let port = address.port();
            return Err(Problem::new(format!("the console listens only on loopback, and {} is not", address.ip()))
                .help(format!("to use it from another machine, give `--listen {port}`, and there run `ssh -L {port}:127.0.0.1:{port} HOST`")));
        }
        let nothing_yet = Lineup { servers: Vec::new(), groups: Groups::new() };
        let engine = serving::engine(context, nothing_yet, RunMode::OneClient { is_lazy: true });
        self.recording.apply_to(&engine)?;
        transport::block_on(engine.run(async {
            let on_loopback = |port| listen::bind((Ipv4Addr::LOCALHOST, port).into());
            let (listener, address) = match self.listen {
                Some(address) => listen::bind(address).await?,
                None => match on_loopback(USUAL_PORT).await {
                    Ok(bound) => bound,
                    Err(_) => on_loopback(0).await?,
                },
            };
            let access = Access::new()?;
            ui::print(format!("http://{address}/#token={}\n", access.token))?;
            ui::note("the console is running; Ctrl-C ends it and the servers that it has started");
            if !self.no_open {
                ui::browser::open(context, &format!("http://{address}/#ticket={}", access.issue_ticket()?));
            }
            listen::serve_connections(listener, api::router(access, Workbench::new(engine.clone())), || ())
                .await
        }))
    }
}
