//! What a hub has beyond `serve --listen`: the tunnel's listener, its machines, and its private socket.

pub mod accept;
pub mod local;
pub mod machine;
pub mod machines;
pub mod roster;
mod server;

use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;

use super::tls::Identity;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::engine::control::sockets::Listener;
use crate::engine::instance::Engine;
use crate::wire::control;
use accept::TunnelListener;
use machines::Machines;

pub struct Hub {
    engine: Arc<Engine>,
    machines: Arc<Machines>,
    pub tunnel: TunnelListener,
    socket: Listener,
    _lock: File,
}

impl Hub {
    pub async fn open(engine: &Arc<Engine>, tunnel: SocketAddr) -> Result<Self> {
        let identity = Identity::of(&engine.context)?;
        let lock = only_hub(&engine.context)?;
        let tunnel = TunnelListener::bind(tunnel, identity).await?;
        let path = local::socket_path(&engine.context)?;
        let machines = Machines::new(engine.clone(), path.clone())?;
        let address = tunnel.address;
        let reported = machines.clone();
        engine.report_hub(move |status| {
            let hub = || control::Hub { tunnel: address, machines: reported.statuses() };
            status.listener.iter_mut().for_each(|listener| listener.hub = Some(hub()));
        });
        Ok(Self { engine: engine.clone(), machines, tunnel, socket: Listener::bind(path)?, _lock: lock })
    }

    /// It never returns.
    pub async fn serve(self) {
        let local = local::serve(&self.socket, &self.engine, &self.machines);
        tokio::join!(self.tunnel.serve(self.machines.clone()), local, self.machines.follow_roster());
    }
}

/// Invites and `@machine` name no hub, so a user has only one.
fn only_hub(context: &Context) -> Result<File> {
    let path = context.state_dir().join("hub").join("lock");
    let file = File::create(&path).map_err(|error| Problem::io("create", &path, error))?;
    let taken = |_| Problem::new("a hub is running already").help("`mcpsel hub list` shows it");
    file.try_lock().map_err(taken).map(|()| file)
}
