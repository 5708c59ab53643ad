//! A relay's way to the host of its shared server, which it starts if there is none.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::key::host_name;
use super::locks::{self, Locks};
pub use super::terms::{IN_USE, Orders, RESTART, START, STOP, Welcome};
use crate::base::os::processes::open_files;
use crate::base::paths::{Context, own_program};
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::engine::sockets;
use crate::wire::json;
use crate::wire::revision::{Hello, own_info};
use crate::wire::transport::{self, Reader, Writer};

/// A host that is on its way out hangs up on us, and the next try starts another.
const TRIES: usize = 5;
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
const UNSHARE: &str = "try again; to give each session its own copy, remove `share` from the entry";

/// A relay's place at a host.
pub struct Joined {
    pub welcome: Welcome,
    /// While any relay holds this, the host is known to be in use.
    _lock: File,
}

/// The socket of the host that runs these orders for this client, whether or not there is one yet.
pub fn socket_of(context: &Context, orders: &Orders, hello: &Hello) -> Result<PathBuf> {
    let (folder, (process, client)) = (sockets::folder()?, host_name(orders, hello, &locks::salt(context)?));
    let process = format!("{}{process}-", sockets::prefix(context));
    // The console is there to look at the process that the agents use, whichever client that was opened for.
    let files = (hello.client == own_info()).then(|| folder.read_dir().ok()).flatten().into_iter().flatten();
    let files = files.flatten().filter(|file| file.file_name().to_string_lossy().starts_with(&process));
    let running = files.map(|file| file.path()).filter(|path| patience::is_listening(path));
    Ok(running.min().unwrap_or_else(|| folder.join(format!("{process}{client}"))))
}

pub async fn join(context: &Context, orders: &Orders) -> Result<(Reader, Writer, Joined)> {
    let joining = async {
        let lock = Locks::of(context, &orders.socket).as_user().await?;
        for _ in 0..TRIES {
            let Some(stream) = connect_or_start(context, orders).await? else { continue };
            let (mut reader, writer) = transport::socket(stream);
            if let Some(welcome) = reader.record().await {
                return Ok((reader, writer, Joined { welcome, _lock: lock }));
            }
        }
        Err(Problem::new("the mcpsel process that shares it keeps closing the connection").help(UNSHARE))
    };
    timeout(PATIENCE, joining)
        .await
        .map_err(|_| Problem::new("the mcpsel process that shares it does not answer").help(UNSHARE))?
}

/// Sessions that come together may each start a host. All but one of those end at once.
async fn connect_or_start(context: &Context, orders: &Orders) -> Result<Option<UnixStream>> {
    if let Ok(stream) = UnixStream::connect(&orders.socket).await {
        return Ok(Some(stream));
    }
    start_host(context, orders).await.map_err(|error| {
        Problem::new(format!("the mcpsel process that shares it could not be started: {error}")).help(UNSHARE)
    })?;
    Ok(UnixStream::connect(&orders.socket).await.ok())
}

/// Returns when a host listens.
async fn start_host(context: &Context, orders: &Orders) -> std::io::Result<()> {
    // The shell leaves the host an orphan, so an agent that ends its own process tree does not end the host.
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell
        .args(["-c", r#"exec 3<&0; "$0" host <&3 3<&- &"#])
        .arg(own_program().map_err(std::io::Error::other)?);
    shell.env_clear().envs(orders.start.inherited.iter().cloned()).current_dir(&context.home);
    open_files::keep_original_limit(shell.as_std_mut());
    let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    if let (Some(mut input), Some(output)) = (shell.stdin.take(), shell.stdout.take()) {
        input.write_all(&[&json::of(orders)[..], b"\n"].concat()).await?;
        let report = BufReader::new(output).lines().next_line().await?;
        let report = report.ok_or_else(|| std::io::Error::other("it ended at once"))?;
        serde_json::from_str::<Result<(), String>>(&report)?.map_err(std::io::Error::other)?;
    }
    shell.wait().await.map(drop)
}
