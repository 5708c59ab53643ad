//! Where engines' control sockets are, and asking them. There is no central daemon, so whoever wants to know
//! what is running asks them all.
//!
//! A socket's path may have about a hundred bytes, which a long home directory would use up. So they are in
//! `/tmp/mcpsel-UID`, a folder that only their user can enter, as tmux's are.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::unix::UCred;
use tokio::net::{UnixListener, UnixStream};

use super::suspension::stays_suspended;
use crate::base::files::{digest, names_in};
use crate::base::paths::{Context, sockets_dir};
use crate::base::patience;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::wire::control::{Action, Request, Response, ServedPath, Status};
use crate::wire::transport::{self, Reader, Writer};

/// An engine that does not give its status within this time, as when it is suspended, is passed over.
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a listener looks whether its socket's file is still there.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The user's folder of sockets, which is made if need be.
pub fn folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = sockets_dir();
    let made = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata();
    let found = found.map_err(|error| Problem::io("create", &folder, made.err().unwrap_or(error)))?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(Problem::io("use", &folder, "it is not a folder that only you can enter")
            .help("remove it, and mcpsel makes a private one in its place"));
    }
    Ok(folder)
}

/// What the names of one home's sockets start with.
pub fn prefix(context: &Context) -> String {
    format!("{}.", &digest(context.state_dir().as_os_str().as_encoded_bytes())[..12])
}

/// Fails if no socket can be made, as when `/tmp` is full.
pub fn check_room() -> Result<()> {
    // It is named as a control socket of no home, so that a sweep removes it if this process is killed.
    let path = folder()?.join(format!("probe.probe.{}", std::process::id()));
    let _ = std::fs::remove_file(&path);
    let bound = std::os::unix::net::UnixListener::bind(&path);
    let _ = std::fs::remove_file(&path);
    bound.map(drop).map_err(|error| Problem::io("make a socket in", path.parent().unwrap_or(&path), error))
}

/// A socket that this process listens on. Dropping it removes its file.
pub struct Listener {
    listener: Mutex<Arc<UnixListener>>,
    path: PathBuf,
}

impl Listener {
    pub fn bind(path: PathBuf) -> Result<Self> {
        let _ = std::fs::remove_file(&path);
        folder()?;
        let listener = UnixListener::bind(&path).map_err(|error| Problem::io("listen on", &path, error))?;
        Ok(Self { listener: Mutex::new(Arc::new(listener)), path })
    }

    /// The socket, which is bound again if a cleaner of `/tmp` has removed its file.
    fn reachable(&self) -> Arc<UnixListener> {
        let mut listener = lock(&self.listener);
        if !self.path.exists()
            && folder().is_ok()
            && let Ok(again) = UnixListener::bind(&self.path)
        {
            *listener = Arc::new(again);
        }
        listener.clone()
    }

    /// The control socket of this process.
    pub fn for_control(context: &Context, session: &str) -> Result<Self> {
        let folder = folder()?;
        sweep(&folder);
        Self::bind(folder.join(format!("{}{session}.{}", prefix(context), std::process::id())))
    }

    /// The next connection from a process of the same user.
    pub async fn accept(&self) -> (Reader, Writer) {
        loop {
            let listener = self.reachable();
            let Ok(accepted) = tokio::time::timeout(CHECK_INTERVAL, listener.accept()).await else {
                continue;
            };
            let is_own = |peer: UCred| peer.uid() == rustix::process::geteuid().as_raw();
            match accepted {
                Ok((stream, _)) if stream.peer_cred().is_ok_and(is_own) => return transport::socket(stream),
                Ok(_) => {}
                // The process is out of descriptors, most likely, and some will be freed.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Each control socket's path, with the home's prefix, the session and the process id from its name.
fn control_sockets(folder: &Path) -> impl Iterator<Item = (PathBuf, [String; 2], i32)> {
    names_in(folder).filter_map(move |name| {
        let [home, session, pid] = name.split('.').collect::<Vec<_>>()[..] else { return None };
        Some((folder.join(&name), [format!("{home}."), session.to_owned()], pid.parse().ok()?))
    })
}

/// Removes the sockets of engines that were killed.
fn sweep(folder: &Path) {
    let is_gone = |pid| {
        rustix::process::Pid::from_raw(pid).is_none_or(|pid| rustix::process::test_kill_process(pid).is_err())
    };
    for (path, ..) in control_sockets(folder).filter(|(.., pid)| is_gone(*pid)) {
        // The process may be alive in a container that shares the folder.
        if !patience::is_listening(&path) {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// A connection to another mcpsel process.
pub struct Connected {
    pub reader: Reader,
    pub writer: Writer,
    pub pid: Option<u32>,
}

impl Connected {
    pub async fn to(socket: &Path) -> Option<Self> {
        UnixStream::connect(socket).await.ok().map(Self::of)
    }

    pub fn of(stream: UnixStream) -> Self {
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid()?.try_into().ok());
        let (reader, writer) = transport::socket(stream);
        Self { reader, writer, pid }
    }

    /// Sends one record, and reads the one that answers it.
    pub async fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Option<T> {
        self.writer.record(request).await.ok()?;
        self.reader.record().await
    }
}

/// Another engine's control socket.
#[derive(Clone)]
pub struct Socket(PathBuf);

impl Socket {
    async fn ask(&self, request: &Request) -> Option<Response> {
        let mut engine = Connected::to(&self.0).await?;
        let pid = engine.pid;
        tokio::select! {
            response = engine.ask(request) => response,
            () = stays_suspended(pid, || true) => {
                Some(Response::Failed("its session is suspended; resume it with `fg`".to_owned()))
            }
        }
    }

    /// An engine with no listener has none.
    pub async fn paths(&self) -> Vec<ServedPath> {
        match tokio::time::timeout(STATUS_TIMEOUT, self.ask(&Request::Paths)).await {
            Ok(Some(Response::Paths(paths))) => paths,
            _ => Vec::new(),
        }
    }

    pub async fn status(&self) -> Option<Status> {
        match tokio::time::timeout(STATUS_TIMEOUT, self.ask(&Request::Status)).await {
            Ok(Some(Response::Status(status))) => Some(status),
            _ => None,
        }
    }

    /// A sentence that says what was done, or why it was not.
    pub async fn act(&self, server: &str, action: Action) -> Result<String, String> {
        match self.ask(&Request::Act { server: server.to_owned(), action }).await {
            Some(Response::Done(said)) => Ok(said),
            Some(Response::Failed(why)) => Err(why),
            _ => Err("its session has ended, or runs another version of mcpsel".to_owned()),
        }
    }
}

/// What each of this home's engines is running, or only those of one session.
pub async fn statuses(context: &Context, session: Option<&str>) -> Vec<(Socket, Status)> {
    let Ok(folder) = folder() else { return Vec::new() };
    let own_home = prefix(context);
    let sockets = control_sockets(&folder)
        .filter(|(_, [home, of], _)| *home == own_home && session.is_none_or(|id| id == of));
    let ask = async |socket: Socket| socket.status().await.map(|status| (socket, status));
    let sockets = sockets.map(|(path, ..)| Socket(path)).collect::<Vec<_>>();
    let mut found = Vec::new();
    // Each question takes a descriptor, and a process may have as few as 256.
    for some in sockets.chunks(64) {
        found.extend(join_all(some.iter().cloned().map(ask)).await.into_iter().flatten());
    }
    found
}
