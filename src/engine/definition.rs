//! From a server's definition to the exact description of a process.
//!
//! Every server is a process that speaks MCP on stdio. A remote one is reached through the hidden verb
//! `bridge`, and a `cli` entry is served by `cli-tools`, so supervision, caching and filtering exist once.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::server::link::{Input, Link};
use super::session::client::NamedSession;
use crate::base::mask::ordinary::marks_a_credential;
use crate::base::mask::{Configured, Mask};
use crate::base::paths::{Context, own_program};
use crate::base::problem::{Problem, Result};
use crate::config::references::resolve::Resolver;
use crate::config::sandbox::ResolvedSandbox;
use crate::config::server::{Field, Kind, Options, Remote, Transport};
use crate::config::snapshot::Snapshot;
use crate::state::machines;

pub type Environment = Vec<(OsString, OsString)>;

/// All that it takes to describe a server's process. The verb that makes one says what the server inherits,
/// so the engine never reads its own environment or folder.
#[derive(Clone)]
pub struct Definition {
    pub snapshot: Snapshot,
    pub context: Context,
    pub inherited: Environment,
    /// For a hub, the machine that runs the server. The snapshot then has only its name and description.
    pub on_machine: Option<Arc<dyn ServerOnMachine>>,
}

/// A server on another machine, which a hub reaches through its tunnel. A session there stands in for a process.
pub trait ServerOnMachine: Send + Sync {
    fn machine(&self) -> &str;

    /// What the machine calls it.
    fn name(&self) -> &str;

    /// Opens a session, and carries the link's frames both ways until that session is lost.
    fn carry(
        self: Arc<Self>,
        named: Option<NamedSession>,
        link: Arc<Link>,
        input: Input,
    ) -> BoxFuture<'static, Cause>;
}

impl Definition {
    /// For a server that runs as if this process's caller had started it.
    pub fn inheriting(snapshot: Snapshot, context: &Context) -> Self {
        let inherited = std::env::vars_os().collect();
        Self { snapshot, context: context.clone(), inherited, on_machine: None }
    }

    pub fn options(&self) -> &Options {
        &self.snapshot.server.options
    }

    /// Does work that fills in references off the runtime's thread, since their commands may take long.
    pub async fn off_thread<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::spawn_blocking(move || work(&self)).await.map_err(Problem::new).flatten()
    }
}

/// A process, with every reference filled in. It holds secrets, and is never written to a file.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResolvedProcess {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub inherited: Environment,
    /// What the entry itself sets or asks for. It is laid over `inherited`.
    pub own_variables: Environment,
    pub folder: PathBuf,
    /// The line that a helper process reads before any message.
    pub instructions: Option<serde_json::Value>,
    #[serde(default)]
    pub sandbox: Option<ResolvedSandbox>,
    /// Every value that was filled in, and each part of one.
    pub values: Vec<Configured>,
    /// A lock that is to be held for as long as the process's group lives.
    #[serde(skip)]
    pub lock: Option<Arc<File>>,
}

impl ResolvedProcess {
    /// This reads the entry's files and runs its commands.
    pub fn of(Definition { snapshot, context, inherited, .. }: &Definition) -> Result<Self> {
        let server = &snapshot.server;
        let resolver = Resolver::live(context, server);
        let helper = |verb: &str, instructions| {
            Ok::<_, Problem>((own_program()?.into(), vec![verb.into()], Some(instructions)))
        };
        let (program, args, instructions) = match &server.transport {
            Transport::Stdio { command, args, .. } => {
                let args = args.iter().enumerate().map(|(at, arg)| resolver.value(Field::Arg(at), arg));
                (resolver.value(Field::Command, command)?, args.collect::<Result<_>>()?, None)
            }
            Transport::Remote(remote) => {
                helper("bridge", serde_json::json!(ResolvedRemote::of(&snapshot.name, remote, &resolver)?))?
            }
            Transport::Cli { tools, .. } => helper("cli-tools", serde_json::json!(tools))?,
        };
        let sandbox = server.options.sandbox.as_ref().map(|sandbox| resolver.sandbox(sandbox)).transpose()?;
        let mut inherited = inherited.clone();
        let mut own_variables = Vec::new();
        let mut folder = context.cwd.clone();
        if let Some(process) = server.process() {
            // A sandbox passes on only a short list, which has the proxies that an agent may withhold.
            let withheld = if sandbox.is_some() { &[][..] } else { &snapshot.withheld };
            inherited.retain(|(name, _)| !withheld.iter().any(|withheld| name == withheld.as_str()));
            for (name, value) in process.pass_env.iter().filter_map(|name| Some((name, context.var(name)?))) {
                resolver.remember(value.as_encoded_bytes(), marks_a_credential(name));
                own_variables.push((name.into(), value));
            }
            folder = resolver.directory(process)?;
            own_variables.extend(process.cwd.as_ref().map(|_| ("PWD".into(), folder.clone().into())));
            own_variables
                .extend(resolver.environment(process)?.into_iter().map(|(name, value)| (name.into(), value)));
        }
        let values = if machines::is_way_to_hub(&program, &args) { Vec::new() } else { resolver.values() };
        Ok(Self {
            program,
            args,
            inherited,
            own_variables,
            folder,
            instructions,
            sandbox,
            values,
            lock: None,
        })
    }

    pub fn mask(&self) -> Mask {
        Mask::of(self.values.iter().cloned())
    }
}

/// Why a command could not be started. A model may read this, so the command is not named.
pub fn cannot_run(error: &std::io::Error) -> Problem {
    Problem::new(format!("its command cannot be run: {error}")).help("`mcpsel doctor` checks each command")
}

/// A remote server with its references filled in.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResolvedRemote {
    pub name: String,
    pub url: String,
    pub protocol: Option<Kind>,
    pub headers: IndexMap<String, String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// What all that was filled in from, for masking.
    #[serde(default)]
    pub values: Vec<Configured>,
}

impl ResolvedRemote {
    pub fn of(name: &str, remote: &Remote, resolver: &Resolver) -> Result<Self> {
        if remote.kind() == Kind::Ws {
            return Err(Problem::new("mcpsel itself does not speak WebSocket")
                .help("Claude Code can load it directly"));
        }
        let oauth = |value: Option<_>| value.map(|value| resolver.text(Field::OAuth, value)).transpose();
        Ok(Self {
            name: name.to_owned(),
            url: resolver.text(Field::Url, &remote.url)?,
            protocol: remote.protocol,
            headers: headers(name, remote, resolver)?,
            client_id: oauth(remote.oauth.client_id.as_ref())?,
            client_secret: oauth(remote.oauth.client_secret.as_ref())?,
            values: resolver.values(),
        })
    }
}

/// A remote server's headers, with those from its own `headersHelper` on top.
pub fn headers(name: &str, remote: &Remote, resolver: &Resolver) -> Result<IndexMap<String, String>> {
    let mut headers = IndexMap::new();
    for (header, value) in &remote.headers {
        headers.insert(header.clone(), resolver.text(Field::Header(header), value)?);
    }
    if let Some(helper) = &remote.headers_helper {
        let url = resolver.text(Field::Url, &remote.url)?;
        let told = [("CLAUDE_CODE_MCP_SERVER_NAME", name), ("CLAUDE_CODE_MCP_SERVER_URL", &url)];
        let output = resolver.command(helper, &told).map_err(|problem| problem.about("`headersHelper`"))?;
        let more: IndexMap<String, String> = serde_json::from_slice(&output).map_err(|_| {
            Problem::new("`headersHelper` did not print a JSON map of strings")
                .help(r#"have it print the headers as in {"Authorization": "Bearer …"}"#)
        })?;
        more.values().for_each(|value| resolver.remember(value.as_bytes(), true));
        headers.extend(more);
    }
    Ok(headers)
}
