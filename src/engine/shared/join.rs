//! Connects a relay to the host of its shared server, and starts that host if there is none.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::net::UnixStream;
use tokio::time::timeout;

pub use super::host_config::{HostConfig, HostGreeting, IN_USE, RESTART, START, STOP};
use super::key::host_name;
use super::locks::{self, Locks};
use crate::base::files::names_in;
use crate::base::os::processes::open_files;
use crate::base::paths::{Context, own_program};
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::engine::control::sockets;
use crate::wire::revision::{OpeningRequest, own_info};
use crate::wire::transport::{self, Reader, Writer};

/// A host that is on its way out hangs up on us, and the next try starts another.
const TRIES: usize = 5;
pub(super) const JOIN_TIMEOUT: Duration = Duration::from_secs(20);
const UNSHARE: &str = "try again; to give each session its own copy, remove `share` from the entry";

/// A relay's place at a host.
pub struct HostConnection {
    pub greeting: HostGreeting,
    /// While any relay holds this, the host is known to be in use.
    _lock: File,
}

/// The socket of the host that runs this config for this client, whether or not there is one yet.
pub fn socket_of(context: &Context, config: &HostConfig, opening: &OpeningRequest) -> Result<PathBuf> {
    let folder = sockets::folder()?;
    let (process, client) = host_name(config, opening, &locks::salt(context)?);
    let process = format!("{}{process}-", sockets::prefix(context));
    // The console is there to look at the process that the agents use, whichever client that was opened for.
    let names = names_in(&folder).filter(|name| opening.client == own_info() && name.starts_with(&process));
    let running = names.map(|name| folder.join(name)).filter(|path| patience::is_listening(path));
    Ok(running.min().unwrap_or_else(|| folder.join(format!("{process}{client}"))))
}

pub async fn join(context: &Context, config: &HostConfig) -> Result<(Reader, Writer, HostConnection)> {
    let joining = async {
        let lock = Locks::of(context, &config.socket).as_user().await?;
        for _ in 0..TRIES {
            let Some(stream) = connect_or_start(context, config).await? else { continue };
            let (mut reader, writer) = transport::socket(stream);
            if let Some(greeting) = reader.record().await {
                return Ok((reader, writer, HostConnection { greeting, _lock: lock }));
            }
        }
        Err(Problem::new("the mcpsel process that shares it keeps closing the connection").help(UNSHARE))
    };
    timeout(JOIN_TIMEOUT, joining)
        .await
        .map_err(|_| Problem::new("the mcpsel process that shares it does not answer").help(UNSHARE))?
}

/// Sessions that come together may each start a host. All but one of those end at once.
async fn connect_or_start(context: &Context, config: &HostConfig) -> Result<Option<UnixStream>> {
    if let Ok(stream) = UnixStream::connect(&config.socket).await {
        return Ok(Some(stream));
    }
    start_host(context, config).await.map_err(|error| {
        Problem::new(format!("the mcpsel process that shares it could not be started: {error}")).help(UNSHARE)
    })?;
    Ok(UnixStream::connect(&config.socket).await.ok())
}

/// Returns when a host listens.
async fn start_host(context: &Context, config: &HostConfig) -> std::io::Result<()> {
    // The shell leaves the host an orphan, so an agent that ends its own process tree does not end the host.
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell
        .args(["-c", r#"exec 3<&0; "$0" host <&3 3<&- &"#])
        .arg(own_program().map_err(std::io::Error::other)?);
    shell.env_clear().envs(config.start.inherited.iter().cloned()).current_dir(&context.home);
    open_files::keep_original_limit(shell.as_std_mut());
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut shell = open_files::one_spawn_at_a_time(|| shell.spawn())?;
    if let (Some(input), Some(output)) = (shell.stdin.take(), shell.stdout.take()) {
        Writer::new(input).record(config).await?;
        let report: Option<Result<(), String>> = Reader::new(output).record().await;
        report.unwrap_or_else(|| Err("it ended at once".to_owned())).map_err(std::io::Error::other)?;
    }
    shell.wait().await.map(drop)
}
