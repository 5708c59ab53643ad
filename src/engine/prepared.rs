//! Any server as a process that speaks MCP on stdio. A remote server is reached through mcpsel's bridge,
//! and a cli entry is served by mcpsel, so all three are watched, cached and filtered in one way.

use std::process::Command;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::start;
use crate::base::mask::Mask;
use crate::base::paths::{Context, own_program};
use crate::base::problem::{Problem, Result};
use crate::base::store::digest;
use crate::config::resolve::Resolver;
use crate::config::server::{Field, Kind, Remote, Transport, origin};
use crate::config::snapshot::Snapshot;
use crate::wire::answers::Fingerprint;
use crate::wire::lines::line_of;

/// A remote server with its references filled in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub name: String,
    pub url: String,
    pub protocol: Option<Kind>,
    pub headers: IndexMap<String, String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
}

impl Address {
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
            headers: start::headers(name, remote, resolver)?,
            client_id: oauth(remote.oauth.client_id.as_ref())?,
            client_secret: oauth(remote.oauth.client_secret.as_ref())?,
        })
    }
}

pub struct Prepared {
    pub(super) command: Command,
    /// A helper's instructions. They go through its stdin, where no other process can see them.
    pub(super) preamble: Vec<u8>,
    pub fingerprint: Fingerprint,
}

impl Prepared {
    pub fn with_variable(mut self, name: &str) -> Self {
        self.command.env(name, "1");
        self
    }

    /// This reads the entry's files and runs its commands.
    pub fn of(snapshot: &Snapshot, context: &Context) -> Result<Self> {
        let resolver = Resolver::live(context, &snapshot.server);
        let helper = |verb| {
            let mut command = Command::new(own_program()?);
            command.arg(verb);
            Ok::<_, Problem>(command)
        };
        let (command, preamble) = match &snapshot.server.transport {
            Transport::Stdio { .. } => (start::command(snapshot, &resolver)?, Vec::new()),
            Transport::Remote(remote) => {
                (helper("bridge")?, line_of(&Address::of(&snapshot.name, remote, &resolver)?))
            }
            Transport::Cli { tools, process } => {
                let mut command = helper("cli-tools")?;
                start::surround(&mut command, snapshot, process, &resolver)?;
                (command, line_of(tools))
            }
        };
        let mut values = resolver.into_values();
        let passed = snapshot.server.process().into_iter().flat_map(|process| &process.pass_env);
        values.extend(passed.filter_map(|name| context.var(name)?.into_string().ok()));
        let program = command.get_program().to_string_lossy();
        values.extend(program.contains('/').then(|| program.into_owned()));
        let digest = digest(line_of(&(&snapshot.key, &values, snapshot.project.to_string_lossy())));
        let mask = match &snapshot.server.transport {
            Transport::Remote(remote) => Mask::of(values).sparing_host_of(&origin(&remote.url.outline())),
            _ => Mask::of(values),
        };
        Ok(Self { command, preamble, fingerprint: Fingerprint { digest, mask } })
    }
}
