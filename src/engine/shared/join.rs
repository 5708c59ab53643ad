//! A relay's way to the host of its shared server, which it starts if there is none.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::timeout;

pub use super::terms::{Orders, RESTART, START, STOP, Welcome};
use crate::base::paths::{Context, own_program};
use crate::base::problem::{Problem, Result};
use crate::base::store;
use crate::engine::sockets;
use crate::wire::json;
use crate::wire::transport::{self, Reader, Writer};

/// A host that is on its way out hangs up on us, and the next try starts another.
const TRIES: usize = 3;
const PATIENCE: Duration = Duration::from_secs(20);
const UNSHARE: &str = "try again; to give each session its own copy, remove `share` from the entry";

pub async fn join(context: &Context, mut orders: Orders) -> Result<(Reader, Writer, Welcome)> {
    let folder = sockets::folder()?;
    let joining = async {
        for _ in 0..TRIES {
            let (mut reader, writer) =
                transport::socket(connect_or_start(context, &folder, &mut orders).await?);
            if let Some(welcome) = reader.record().await {
                return Ok((reader, writer, welcome));
            }
        }
        Err(Problem::new("the mcpsel process that shares it keeps closing the connection").help(UNSHARE))
    };
    timeout(PATIENCE, joining)
        .await
        .map_err(|_| Problem::new("the mcpsel process that shares it does not answer").help(UNSHARE))?
}

/// The lock makes sure that sessions which start together start one host.
async fn connect_or_start(context: &Context, folder: &Path, orders: &mut Orders) -> Result<UnixStream> {
    let salt = folder.join("salt");
    let locking = move || Ok::<_, Problem>((store::lock_folder_of(&salt)?, store::random_secret(&salt)?));
    let (_lock, salt) = tokio::task::spawn_blocking(locking).await.map_err(Problem::new).flatten()?;
    orders.socket = folder.join(format!("{}{}", sockets::prefix(context), orders.key(&salt)));
    if let Ok(stream) = UnixStream::connect(&orders.socket).await {
        return Ok(stream);
    }
    let failed = |error| {
        Problem::new(format!("the mcpsel process that shares it could not be started: {error}")).help(UNSHARE)
    };
    start_host(context, orders).await.map_err(failed)?;
    UnixStream::connect(&orders.socket).await.map_err(failed)
}

/// Returns when the host listens, or has ended.
async fn start_host(context: &Context, orders: &Orders) -> std::io::Result<()> {
    // The shell leaves the host an orphan, so an agent that ends its own process tree does not end the host.
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell
        .args(["-c", r#"exec 3<&0; "$0" host <&3 3<&- &"#])
        .arg(own_program().map_err(std::io::Error::other)?);
    shell.env_clear().envs(orders.start.inherited.iter().cloned()).current_dir(&context.home);
    let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    if let (Some(mut input), Some(mut output)) = (shell.stdin.take(), shell.stdout.take()) {
        input.write_all(&[&json::of(orders)[..], b"\n"].concat()).await?;
        output.read_u8().await?;
    }
    shell.wait().await.map(drop)
}
