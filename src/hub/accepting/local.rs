//! The hub's private socket, for mcpsel's other processes on the hub's machine: launches, `invite` and `revoke`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::machines::Machines;
use crate::base::paths::Context;
use crate::base::patience::MOMENT;
use crate::base::problem::{Problem, Result};
use crate::engine::cause::{Cause, TunnelFault};
use crate::engine::control::sockets::{self, Connected, Listener};
use crate::engine::instance::Engine;
use crate::engine::session::View;
use crate::engine::session::client::{NamedSession, Output};
use crate::engine::session::connection::Connection;
use crate::wire::control;
use crate::wire::transport::{self, Reader, Writer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    /// The roster has changed.
    Reload,
    /// After the answer, the socket carries MCP for the server of this name.
    Connect { name: String, session: NamedSession },
}

type Answer = std::result::Result<(), String>;

pub fn socket_path(context: &Context) -> Result<PathBuf> {
    Ok(sockets::folder()?.join(format!("{}hub", sockets::prefix(context))))
}

/// It never returns.
pub async fn serve(listener: &Listener, engine: &Arc<Engine>, machines: &Arc<Machines>) {
    loop {
        tokio::spawn(answer(listener.accept().await, engine.clone(), machines.clone()));
    }
}

async fn answer((mut reader, mut writer): (Reader, Writer), engine: Arc<Engine>, machines: Arc<Machines>) {
    let (answer, opened): (Answer, _) = match reader.record().await {
        Some(Request::Reload) => (machines.reload().map_err(|problem| problem.to_string()), None),
        Some(Request::Connect { name, session }) => match open(&engine, &machines, &name, session).await {
            Ok(opened) => (Ok(()), Some(opened)),
            Err(why) => (Err(why), None),
        },
        None => return,
    };
    if let (Ok(()), Some((connection, output))) = (writer.record(&answer).await, opened) {
        connection.carry(output, reader, writer).await;
    }
}

async fn open(
    engine: &Engine,
    machines: &Machines,
    name: &str,
    session: NamedSession,
) -> Result<(Connection, Output), String> {
    if let Some(machine) = engine.pool.find(name).and_then(|server| server.machine.clone())
        && !machines.has_joined(&machine).await
        && session.resumes
    {
        return Err(Cause::Tunnel { machine, fault: TunnelFault::Offline }.to_string());
    }
    let no_server = || format!("the hub has no server `{name}` now; see `mcpsel hub list`");
    let (connection, output) =
        engine.connect(engine.pool.scope(Some(name)).ok_or_else(no_server)?, View::Flat, true);
    connection.name_session(session);
    Ok((connection, output))
}

/// The socket after the hub's answer, or `None` if no hub is running.
async fn ask(socket: &Path, request: &Request) -> Result<Option<Connected>> {
    let Some(mut hub) = Connected::to(socket).await else { return Ok(None) };
    let answer = tokio::time::timeout(MOMENT, hub.ask::<Answer>(request)).await.ok().flatten();
    let silent = || {
        Problem::new("the hub is running, but does not answer")
            .help("end its `mcpsel hub start`, and run that again")
    };
    answer.ok_or_else(silent)?.map(|()| Some(hub)).map_err(Problem::new)
}

/// The hub that is running here, and the address at which it serves clients.
pub fn running_hub(context: &Context) -> Result<Option<(std::net::SocketAddr, control::Hub)>> {
    let statuses = transport::block_on(async { Ok(sockets::statuses(context, None).await) })?;
    let mut listeners = statuses.into_iter().filter_map(|(_, status)| status.listener);
    Ok(listeners.find_map(|listener| Some((listener.address, listener.hub?))))
}

/// Returns when a running hub has taken in the roster.
pub fn reload(context: &Context) -> Result<()> {
    transport::block_on(async { ask(&socket_path(context)?, &Request::Reload).await.map(drop) })
}

/// A socket that carries MCP for the server of this name.
pub async fn connect(socket: &Path, name: &str, session: NamedSession) -> Result<Connected> {
    ask(socket, &Request::Connect { name: name.to_owned(), session }).await?.ok_or_else(|| {
        Problem::new("the hub is not running")
            .help("start it with `mcpsel hub start --listen PORT --tunnel HOST:PORT`")
    })
}
