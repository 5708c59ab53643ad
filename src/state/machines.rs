//! The machines that have joined a hub here, as sources. The hub keeps a file for each, whose entries reach
//! the machine's servers through the hub's private socket.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::base::paths::{Context, own_program, utf8};
use crate::base::problem::{Problem, Result};
use crate::base::{files, glob, patience};
use crate::config::dialect::Dialect;
use crate::config::document::Node;
use crate::config::source::{self, Scope, Source, SourceOrBroken};

/// It has no references, so nothing that a machine says can become one.
static DIALECT: Dialect = Dialect { name: "machine", ..Dialect::BASE };

/// The hidden verb that a machine's entry runs.
pub const CLIENT_VERB: &str = "hub-client";

/// Whether this is such an entry. mcpsel has written its arguments, and none of them is a secret.
pub fn is_way_to_hub(program: &OsStr, args: &[OsString]) -> bool {
    args.first().is_some_and(|verb| verb == CLIENT_VERB) && own_program().is_ok_and(|own| *own == *program)
}

pub fn folder(context: &Context) -> PathBuf {
    context.state_dir().join("hub").join("machines")
}

pub fn path(context: &Context, machine: &str) -> PathBuf {
    folder(context).join(format!("{machine}.json"))
}

pub fn find(context: &Context) -> Vec<SourceOrBroken> {
    let paths = glob::expand(&folder(context), "*.json");
    paths.iter().filter_map(|path| source::read(&DIALECT, Scope::Machine, path)).collect()
}

/// Fails for a machine that cannot be reached now. Any other source passes.
pub fn check_online(source: &Source) -> Result<()> {
    if source.scope != Scope::Machine {
        return Ok(());
    }
    let machine = source.client();
    let text = |key| source.root.get(key).and_then(Node::as_text);
    // A hub that was killed has left its files as they were.
    if text("socket").is_none_or(|socket| !patience::is_listening(Path::new(socket))) {
        return Err(Problem::new(format!("it is on the machine `{machine}`, and the hub is not running"))
            .help("start it with `mcpsel hub start --listen PORT --tunnel HOST:PORT`"));
    }
    if text("online") != Some("true") {
        return Err(Problem::new(format!("the machine `{machine}` is offline"))
            .help("run `mcpsel hub join +NAME…` on it; `mcpsel hub list` shows each machine"));
    }
    Ok(())
}

pub struct MachineFile {
    pub is_online: bool,
    /// Each offered server's description, by its name.
    pub servers: IndexMap<String, Option<String>>,
}

impl MachineFile {
    pub fn read(context: &Context, machine: &str) -> Option<Self> {
        let file: Value = files::read_record(&path(context, machine)).ok()??;
        let described = |(name, entry): (&String, &Value)| {
            (name.clone(), entry["description"].as_str().map(String::from))
        };
        let servers = file["mcpServers"].as_object()?.iter().map(described).collect();
        Some(Self { is_online: file["online"] == true, servers })
    }

    /// A machine that offers nothing has no file.
    pub fn write(&self, context: &Context, machine: &str, socket: &Path) -> Result<()> {
        if self.servers.is_empty() {
            return files::remove(&path(context, machine));
        }
        let program = own_program()?;
        let socket = utf8(socket)?;
        let mut entries = Map::new();
        for (name, description) in &self.servers {
            // As a lazy entry it goes through a relay, which connects again after the hub's restart.
            let args = [CLIENT_VERB, socket, &format!("{name}@{machine}")];
            let mut entry = json!({ "command": program, "args": args, "lazy": true });
            description.iter().for_each(|text| entry["description"] = text.as_str().into());
            entries.insert(name.clone(), entry);
        }
        let file = json!({ "online": self.is_online, "socket": socket, "mcpServers": entries });
        files::write_private(&path(context, machine), format!("{file:#}\n").as_bytes())
    }
}
