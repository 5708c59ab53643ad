//! A server's definition as it is written, whichever dialect it was written in.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cli_tool::CliTool;
use super::filter::ToolFilter;
use super::references::template::Template;
use super::runner_grammar::Grammar;
use super::sandbox::Sandbox;

#[derive(Clone, Serialize)]
pub struct Server {
    pub transport: Transport,
    pub options: Options,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Options {
    pub description: Option<String>,
    pub disabled: bool,
    pub filter: ToolFilter,
    pub lazy: Option<bool>,
    pub share: Option<Share>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    pub idle_ttl_ms: Option<u64>,
    pub start_timeout_ms: Option<u64>,
    pub call_timeout_ms: Option<u64>,
    /// Keys that mcpsel does not interpret. They reach only the client they were written for.
    #[serde(skip)]
    pub foreign: Map<String, Value>,
}

/// Which sessions use one process of a server.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    /// Those in one work tree.
    Project,
    User,
}

impl Options {
    /// How long mcpsel waits for a server that it has started to open.
    pub fn start_limit(&self) -> Duration {
        Duration::from_millis(self.start_timeout_ms.unwrap_or(60_000))
    }

    pub fn idle_limit(&self) -> Option<Duration> {
        self.idle_ttl_ms.map(Duration::from_millis)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Transport {
    Stdio { command: Template, args: Vec<Template>, process: Process },
    Remote(Remote),
    Cli { tools: IndexMap<String, CliTool>, process: Process },
}

impl Transport {
    /// `npx -y pkg` in one file and `npx pkg` in another are the same.
    fn is_same_as(&self, other: &Self) -> bool {
        let (Self::Stdio { command, args, process }, Self::Stdio { command: c, args: a, process: p }) =
            (self, other)
        else {
            return self == other;
        };
        let grammar = || Grammar::of(command, args).filter(|it| Some(*it) == Grammar::of(c, a));
        (command, process) == (c, p)
            && (args == a || grammar().is_some_and(|(it, verb)| it.runs_the_same(&args[verb..], &a[verb..])))
    }
}

/// The surroundings that a local program runs in.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Process {
    pub env: IndexMap<String, Template>,
    /// Variables to pass on where the agent would hold them back.
    pub pass_env: Vec<String>,
    pub cwd: Option<Template>,
    pub env_file: Option<Template>,
}

impl Process {
    /// The variables that are only handed on, whether by name or as `"X": "${X}"`, and those that are set.
    pub fn passed_and_set(&self) -> (BTreeSet<&str>, IndexMap<&str, &Template>) {
        let all = self.env.iter().map(|(name, value)| (name.as_str(), value));
        let (passed, set): (IndexMap<_, _>, _) = all.partition(|(name, value)| value.as_var() == Some(name));
        (passed.into_keys().chain(self.pass_env.iter().map(String::as_str)).collect(), set)
    }
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.passed_and_set(), &self.cwd, &self.env_file)
            == (other.passed_and_set(), &other.cwd, &other.env_file)
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    /// `None` when the entry does not say.
    pub protocol: Option<Kind>,
    pub url: Template,
    pub headers: IndexMap<String, Template>,
    pub headers_helper: Option<String>,
    pub oauth: OAuth,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct OAuth {
    pub client_id: Option<Template>,
    pub client_secret: Option<Template>,
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Stdio,
    Http,
    Sse,
    Ws,
    Cli,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
            Self::Ws => "ws",
            Self::Cli => "cli",
        }
    }

    /// The best guess for a URL whose entry names no protocol.
    pub fn of_url(url: &str) -> Self {
        let path = url.split(['?', '#']).next().unwrap_or(url).trim_end_matches('/');
        if url.starts_with("ws") {
            Self::Ws
        } else if path.ends_with("/sse") {
            Self::Sse
        } else {
            Self::Http
        }
    }
}

impl Remote {
    pub fn kind(&self) -> Kind {
        self.protocol.unwrap_or_else(|| Kind::of_url(&self.url.outline()))
    }
}

impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), &self.url, &self.headers, &self.headers_helper, &self.oauth)
            == (other.kind(), &other.url, &other.headers, &other.headers_helper, &other.oauth)
    }
}

/// Where in an entry a value stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Field<'a> {
    Command,
    Arg(usize),
    Env(&'a str),
    Cwd,
    EnvFile,
    Url,
    Header(&'a str),
    OAuth,
    /// A path in the sandbox's list of this name.
    Sandbox(&'static str),
}

impl Field<'_> {
    pub fn is_path(self) -> bool {
        matches!(self, Self::Command | Self::Cwd | Self::EnvFile | Self::Sandbox(_))
    }
}

impl Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command => f.write_str("command"),
            Self::Arg(index) => write!(f, "args[{index}]"),
            Self::Env(name) => write!(f, "env.{name}"),
            Self::Cwd => f.write_str("cwd"),
            Self::EnvFile => f.write_str("envFile"),
            Self::Url => f.write_str("url"),
            Self::Header(name) => write!(f, "headers.{name}"),
            Self::OAuth => f.write_str("oauth"),
            Self::Sandbox(list) => write!(f, "sandbox.{list}"),
        }
    }
}

/// Lists a server's values; written once for shared and for mutable borrows.
macro_rules! values_of {
    ($transport:expr, $sandbox:expr, $iter:ident) => {{
        let mut values = Vec::new();
        let process = match $transport {
            Transport::Stdio { command, args, process } => {
                values.push((Field::Command, command));
                values.extend(args.$iter().enumerate().map(|(index, arg)| (Field::Arg(index), arg)));
                process
            }
            Transport::Cli { process, .. } => process,
            Transport::Remote(Remote { url, headers, oauth, .. }) => {
                values.push((Field::Url, url));
                values.extend(headers.$iter().map(|(name, value)| (Field::Header(name), value)));
                let client = oauth.client_id.$iter().chain(oauth.client_secret.$iter());
                values.extend(client.map(|value| (Field::OAuth, value)));
                return values;
            }
        };
        values.extend(process.env.$iter().map(|(name, value)| (Field::Env(name), value)));
        values.extend(process.cwd.$iter().map(|value| (Field::Cwd, value)));
        values.extend(process.env_file.$iter().map(|value| (Field::EnvFile, value)));
        if let Some(Sandbox { read, write, .. }) = $sandbox {
            values.extend(read.$iter().map(|path| (Field::Sandbox("read"), path)));
            values.extend(write.$iter().map(|path| (Field::Sandbox("write"), path)));
        }
        values
    }};
}

impl Server {
    pub fn kind(&self) -> Kind {
        match &self.transport {
            Transport::Stdio { .. } => Kind::Stdio,
            Transport::Remote(remote) => remote.kind(),
            Transport::Cli { .. } => Kind::Cli,
        }
    }

    /// Whether both reach the same server with the same access. Labels and timing may differ.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.transport.is_same_as(&other.transport)
            && self.options.filter == other.options.filter
            && self.options.sandbox == other.options.sandbox
    }

    /// Why a sandbox would confine nothing, if the server has one.
    pub fn why_sandbox_is_useless(&self) -> Option<&'static str> {
        self.options.sandbox.as_ref()?;
        let starts_container = |program: &str| {
            matches!(
                program.rsplit('/').next(),
                Some("docker" | "podman" | "nerdctl" | "finch" | "docker-compose")
            )
        };
        let has_container = match &self.transport {
            Transport::Remote(_) => return Some("a remote server runs on another machine"),
            Transport::Stdio { command, .. } => starts_container(&command.outline()),
            Transport::Cli { tools, .. } => tools.values().any(|tool| starts_container(&tool.words[0])),
        };
        has_container
            .then_some("a container is started by a service outside it, and is confined by its own options")
    }

    /// Whether starting it runs a `${cmd:}` or a `headersHelper`.
    pub fn runs_commands(&self) -> bool {
        self.remote().is_some_and(|remote| remote.headers_helper.is_some())
            || self.values().iter().any(|(_, value)| value.runs_command())
    }

    pub fn args(&self) -> &[Template] {
        if let Transport::Stdio { args, .. } = &self.transport { args } else { &[] }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Transport::Remote(remote) = &self.transport { Some(remote) } else { None }
    }

    pub fn process(&self) -> Option<&Process> {
        match &self.transport {
            Transport::Stdio { process, .. } | Transport::Cli { process, .. } => Some(process),
            Transport::Remote(_) => None,
        }
    }

    pub fn process_mut(&mut self) -> Option<&mut Process> {
        match &mut self.transport {
            Transport::Stdio { process, .. } | Transport::Cli { process, .. } => Some(process),
            Transport::Remote(_) => None,
        }
    }

    pub fn values(&self) -> Vec<(Field<'_>, &Template)> {
        values_of!(&self.transport, &self.options.sandbox, iter)
    }

    pub fn values_mut(&mut self) -> Vec<(Field<'_>, &mut Template)> {
        values_of!(&mut self.transport, &mut self.options.sandbox, iter_mut)
    }
}

/// The URL's [`origin`], with a mark if anything is left out.
pub fn abridged(url: &str) -> String {
    let origin = origin(url);
    if origin == url.trim_end_matches('/') || origin.ends_with('…') { origin } else { origin + "/…" }
}

/// A URL up to its host and port, which is all of it that may be shown.
pub fn origin(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return "…".to_owned() };
    let authority = rest.split(['/', '?', '#', '\\']).next().unwrap_or_default();
    // An `@` further on may end a password that has a slash in it.
    if rest[authority.len()..].contains('@') && authority.contains(':') {
        return format!("{scheme}://…");
    }
    format!("{scheme}://{}", authority.rsplit('@').next().unwrap_or_default())
}
