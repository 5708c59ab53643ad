//! The hub's private socket, for mcpsel's other processes on the hub's machine: launches, `invite` and `revoke`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;

use super::machines::Machines;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::engine::instance::Engine;
use crate::engine::session::View;
use crate::engine::sockets::{self, Listener};
use crate::wire::control;
use crate::wire::transport::{self, Reader, Writer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    /// The roster has changed.
    Reload,
    /// After the answer, the socket carries MCP for the server of this name.
    Connect(String),
}

type Answer = std::result::Result<(), String>;

pub fn socket_path(context: &Context) -> Result<PathBuf> {
    Ok(sockets::folder()?.join(format!("{}hub", sockets::prefix(context))))
}

/// It never returns.
pub(super) async fn serve(listener: &Listener, engine: &Arc<Engine>, machines: &Arc<Machines>) {
    loop {
        tokio::spawn(answer(listener.accept().await, engine.clone(), machines.clone()));
    }
}

async fn answer((mut reader, mut writer): (Reader, Writer), engine: Arc<Engine>, machines: Arc<Machines>) {
    let (answer, reach): (Answer, _) = match reader.record().await {
        Some(Request::Reload) => (machines.reload().map_err(|problem| problem.to_string()), None),
        Some(Request::Connect(name)) => match engine.pool.reach(Some(&name)) {
            None => (Err(format!("the hub has no server `{name}` now; see `mcpsel hub list`")), None),
            reach => (Ok(()), reach),
        },
        None => return,
    };
    if let (Ok(()), Some(reach)) = (writer.record(&answer).await, reach) {
        engine.serve(reach, (reader, writer), View::Flat, true).await;
    }
}

/// The socket after the hub's answer, or `None` if no hub is running.
async fn ask(socket: &Path, request: &Request) -> Result<Option<(Reader, Writer)>> {
    let Ok(stream) = UnixStream::connect(socket).await else { return Ok(None) };
    let (mut reader, mut writer) = transport::socket(stream);
    let asking = async { writer.record(request).await.ok().and(reader.record::<Answer>().await) };
    let answer = tokio::time::timeout(Duration::from_secs(10), asking).await.ok().flatten();
    answer
        .ok_or_else(|| {
            Problem::new("the hub is running, but does not answer")
                .help("end its `mcpsel hub start`, and run that again")
        })?
        .map_err(Problem::new)?;
    Ok(Some((reader, writer)))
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

/// The hidden verb that makes a machine's server a stdio one.
pub fn carry_stdio(socket: &Path, name: &str) -> Result<()> {
    async fn copy(mut from: Reader, mut to: Writer) {
        while let Some(Ok(line)) = from.line().await
            && to.line(&line).await.is_ok()
        {}
    }
    transport::block_on(async {
        let not_running = || {
            Problem::new("the hub is not running")
                .help("start it with `mcpsel hub start --listen PORT --tunnel HOST:PORT`")
        };
        let (from_hub, to_hub) =
            ask(socket, &Request::Connect(name.to_owned())).await?.ok_or_else(not_running)?;
        let (stdin, stdout) = (transport::stdin(), transport::stdout());
        tokio::select! {
            () = copy(stdin, to_hub) => Ok(()),
            () = copy(from_hub, stdout) => Err(Problem::new("the hub was stopped or restarted")),
        }
    })
}
