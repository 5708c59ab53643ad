//! What a shared server is started with, and so which sessions may share it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::problem::Result;
use crate::base::store::digest;
use crate::config::filter::{ToolFilter, matches};
use crate::config::server::Share;
use crate::config::snapshot::Snapshot;
use crate::engine::start::{Definition, Start};
use crate::wire::json;

/// All that a shared server inherits. Any other variable could carry one session's account into another.
const INHERITED: &str = "HOME USER LOGNAME PATH XDG_*_HOME LANG LANGUAGE LC_* TZ \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE";

/// What the first session tells a new host, on its stdin.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub snapshot: Snapshot,
    pub start: Start,
    /// The work tree, for a server that is shared within one.
    pub root: Option<PathBuf>,
    pub socket: PathBuf,
}

/// What a host says first to each relay that joins it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Welcome {
    pub pid: u32,
    /// Whether the server's process was there before this relay came.
    pub was_running: bool,
    /// Whether it has had a call, which may have changed its lists.
    pub was_used: bool,
}

/// The requests with which a relay has its host start, stop or restart the server. They go in with the calls, so the
/// host knows whose calls may be cut.
pub const START: &str = "mcpsel/start";
pub const STOP: &str = "mcpsel/stop";
pub const RESTART: &str = "mcpsel/restart";

impl Orders {
    /// This reads the entry's files and runs its commands. The socket is not chosen yet.
    pub fn of(definition: &Definition, share: Share) -> Result<Self> {
        let mut shared = definition.clone();
        let is_inherited =
            |name: &OsString| INHERITED.split(' ').any(|pattern| matches(pattern, &name.to_string_lossy()));
        shared.inherited.retain(|(name, _)| is_inherited(name));
        shared.snapshot.withheld.clear();
        let options = &mut shared.snapshot.server.options;
        // What an agent's settings give all its servers is that agent's, and each relay has its own filter.
        options.supplied.environment.clear();
        options.supplied.inherited.clear();
        options.filter = ToolFilter::default();

        let (mut start, root) =
            (Start::of(&shared)?, (share == Share::Project).then(|| shared.snapshot.project.clone()));
        if Path::new(&start.program).components().count() > 1 {
            start.program = start.folder.join(&start.program).into();
        }
        if shared.snapshot.server.process().is_none_or(|process| process.cwd.is_none()) {
            start.folder = root.clone().unwrap_or(shared.context.home);
        }
        Ok(Self { snapshot: shared.snapshot, start, root, socket: PathBuf::new() })
    }

    /// Equal for two sessions only if they would start the same process with the same values, by the same
    /// version of mcpsel. Any user can see the names of sockets, so `salt` keeps the values from being guessed.
    pub fn key(&self, salt: &str) -> String {
        let Start { program, args, own_variables, folder, instructions, .. } = &self.start;
        // A helper's program is mcpsel itself, wherever that is installed.
        let program = instructions.is_none().then_some(program);
        let variables = Vec::from_iter(own_variables.iter().cloned().collect::<BTreeMap<_, _>>());
        let folders =
            [Some(folder), self.root.as_ref()].map(|folder| folder.map(|folder| folder.as_os_str()));
        digest(json::of(&(salt, env!("CARGO_PKG_VERSION"), program, args, variables, folders, instructions)))
    }
}
