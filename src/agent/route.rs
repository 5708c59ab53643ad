//! How a server reaches the agent: natively where that is exact, else through mcpsel.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value};

use super::plan::{Plan, Planned};
use super::{Launch, SWITCHBOARD};
use crate::base::paths::own_program;
use crate::base::problem::Result;
use crate::base::store::run_file::RunFile;
use crate::base::text::shell_line;
use crate::config::dialect::{Dialect, master};
use crate::config::filter::ToolFilter;
use crate::config::server::{Field, Kind, Options, Process, Server, Transport};
use crate::config::snapshot::{Lineup, Snapshot};
use crate::config::supplied::Supplied;
use crate::config::template::{Part, Template};
use crate::config::write::{Gap, Speller, Written, write_with};
use crate::select::Chosen;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// The agent's own entry is the same, so that one is used.
    Own,
    Native,
    /// Native, but the agent asks mcpsel for the headers.
    Helper,
    Shim,
    Relay,
    Switchboard,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::Own => "the agent's own entry",
            Self::Native => "direct",
            Self::Helper => "direct, with a headers helper",
            Self::Shim => "through the shim",
            Self::Relay => "through the relay",
            Self::Switchboard => "behind the switchboard",
        }
    }
}

/// What a server's process gets of the agent's environment.
#[derive(Clone, Copy)]
pub enum Inheritance<'a> {
    Everything,
    /// Everything but the variables for which this is true.
    AllBut(&'a dyn Fn(&str) -> bool),
    /// These variables, and those that an entry names.
    Only(&'a [&'a str]),
}

pub struct Router<'a> {
    pub launch: &'a Launch<'a>,
    pub dialect: &'static Dialect,
    /// Spells a value in which only plain variables are left, if the agent would get it exactly.
    pub spell: Speller<'a>,
    pub inheritance: Inheritance<'a>,
    /// Whether the agent can run mcpsel for a remote server's headers.
    pub has_helper: bool,
}

pub struct Routed {
    pub route: Route,
    /// The definition that the agent sees.
    pub server: Server,
    pub entry: Map<String, Value>,
    file: Option<RunFile>,
}

/// What mcpsel's own processes read from the environment.
const OWN_VARIABLES: &str = "XDG_CACHE_HOME XDG_STATE_HOME SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy";

impl Router<'_> {
    fn write(&self, name: &str, server: &Server, from: &Dialect) -> Written {
        let (context, supplied) = (self.launch.context, &server.options.supplied);
        let spell = |field: Field, value: &Template, in_script| {
            let settled =
                value.settled(&|name| supplied.var(context, name).is_some_and(|value| !value.is_empty()));
            // An agent may expand a header twice, and its own speller cannot see values from its files.
            let has_dollar = |name| {
                supplied
                    .references
                    .get(name)
                    .is_some_and(|value| value.as_ref().is_some_and(|value| value.contains('$')))
            };
            let is_altered =
                |name| self.strips(name) || (matches!(field, Field::Header(_)) && has_dollar(name));
            if settled.variables().any(is_altered) { None } else { (self.spell)(field, &settled, in_script) }
        };
        let mut written = write_with(self.dialect, name, server, from, &spell);
        written.gaps.retain(|gap| !matches!(gap, Gap::Tuning(_)));
        // Some dialects take a variable by its name, which is never spelt.
        for (field, value) in server.values() {
            let gap = Gap::Value(field.to_string());
            let is_unknown_to_agent =
                |name| supplied.var(context, name).is_some() && !supplied.agent_can_fill_in(context, name);
            if value.variables().any(is_unknown_to_agent) && !written.gaps.contains(&gap) {
                written.gaps.push(gap);
            }
        }
        let is_asked_for = |name| server.process().is_some_and(|process| process.pass_env.contains(name));
        if !supplied.environment.keys().all(|name| supplied.agent_supplies(context, name, is_asked_for(name)))
        {
            written.gaps.push(Gap::Key("env"));
        }
        written
    }

    /// Whether the agent takes this variable out of a server's environment.
    fn strips(&self, name: &str) -> bool {
        matches!(self.inheritance, Inheritance::AllBut(strips) if strips(name))
    }

    pub fn route(&self, chosen: &Chosen) -> Result<Routed> {
        let (server, options) = (&chosen.server, &chosen.server.options);
        let Written { entry, mut gaps } = self.write(chosen.name(), server, chosen.entry.source.dialect);
        // Such an agent gives a helper no variables, and takes its command where others can see it.
        let is_confined = matches!(self.inheritance, Inheritance::Only(_));
        if is_confined && server.remote().is_some_and(|remote| remote.headers_helper.is_some()) {
            gaps.push(Gap::Key("headersHelper"));
        }
        if is_confined && server.remote().is_some_and(|remote| remote.oauth.client_secret.is_some()) {
            gaps.push(Gap::Key("oauth.clientSecret"));
        }
        let needs_variables = || {
            server
                .values()
                .iter()
                .any(|(_, value)| value.runs_command() || value.variables().next().is_some())
        };
        let is_header = |gap: &Gap| matches!(gap, Gap::Value(field) if field.starts_with("headers."));
        let route = match server.kind() {
            Kind::Cli => Route::Relay,
            Kind::Stdio if options.lazy.is_some() || options.idle_ttl_ms.is_some() => Route::Relay,
            _ if gaps.is_empty() => {
                return Ok(Routed { route: Route::Native, server: server.clone(), entry, file: None });
            }
            Kind::Stdio if !gaps.contains(&Gap::Filter) => Route::Shim,
            _ if self.has_helper && gaps.iter().all(is_header) && !(is_confined && needs_variables()) => {
                Route::Helper
            }
            Kind::Ws => {
                return Err(chosen
                    .entry
                    .problem(format!(
                        "this agent cannot take {}, and mcpsel does not relay WebSocket",
                        gaps[0]
                    ))
                    .help("use the server's HTTP address, if it has one"));
            }
            _ => Route::Relay,
        };
        self.through(chosen, route, &gaps)
    }

    /// The agent's own equal entry, with what the selection adds to it. `None` if the agent could not run it so.
    pub fn onto_own(&self, chosen: &Chosen) -> Option<Routed> {
        let options =
            Options { foreign: Map::new(), supplied: Supplied::default(), ..chosen.server.options.clone() };
        let blank =
            Transport::Stdio { command: Template::default(), args: Vec::new(), process: Process::default() };
        let needs_relay =
            options.lazy.is_some() || (options.idle_ttl_ms.is_some() && chosen.server.kind() == Kind::Stdio);
        let Written { mut entry, gaps } =
            self.write(chosen.name(), &Server { transport: blank, options }, self.dialect);
        entry.retain(|key, _| !["type", "command", "args"].contains(&key.as_str()));
        (gaps.is_empty() && !needs_relay).then(|| Routed {
            route: Route::Own,
            server: chosen.server.clone(),
            entry,
            file: None,
        })
    }

    /// `gaps` are the headers that a helper is to supply.
    fn through(&self, chosen: &Chosen, route: Route, gaps: &[Gap]) -> Result<Routed> {
        let (name, server, from) = (chosen.name(), &chosen.server, chosen.entry.source.dialect);
        let (snapshot, forwarded) = self.snapshot(chosen)?;
        let file = RunFile::new(self.launch.context, &snapshot)?;
        let mut seen = server.clone();
        if route != Route::Helper {
            seen.options.supplied = Supplied::default();
        }
        match (&mut seen.transport, route) {
            (Transport::Remote(remote), Route::Helper) => {
                remote.headers_helper = Some(shell_line([own_program()?.as_str(), "headers", &file.path]));
                remote
                    .headers
                    .retain(|header, _| !gaps.contains(&Gap::Value(Field::Header(header).to_string())));
            }
            (transport, Route::Shim) => *transport = hidden_verb("shim", &file, forwarded)?,
            (transport, _) => {
                *transport = hidden_verb("relay", &file, forwarded)?;
                seen.options.filter = ToolFilter::default();
            }
        }
        Ok(self.routed(name, route, seen, from, file))
    }

    fn routed(&self, name: &str, route: Route, server: Server, from: &Dialect, file: RunFile) -> Routed {
        // A value that the agent cannot spell is written as it is, which is right for mcpsel's own paths.
        Routed { route, entry: self.write(name, &server, from).entry, server, file: Some(file) }
    }

    /// The snapshot, and the variables that the agent has to be told to pass on for it.
    fn snapshot(&self, chosen: &Chosen) -> Result<(Snapshot, Vec<String>)> {
        let context = self.launch.context;
        let mut snapshot = chosen.snapshot(context)?;
        snapshot.server.options.supplied = self.beyond_agent(&chosen.server);
        let Inheritance::Only(inherited) = self.inheritance else { return Ok((snapshot, Vec::new())) };
        let supplied = &chosen.server.options.supplied;
        let values = chosen.server.values();
        let referred = values.iter().flat_map(|(_, value)| value.variables());
        let mut needed: BTreeSet<_> = referred.chain(OWN_VARIABLES.split(' ')).map(str::to_owned).collect();
        if chosen.server.runs_commands() {
            // There is no telling what a password manager needs.
            let all = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            needed.extend(all.chain(context.added_env.iter().map(|(name, _)| name.clone())));
            needed.extend(supplied.commands.keys().cloned());
        }
        needed.retain(|name| {
            supplied.agents_var(context, name).is_some()
                && !inherited.contains(&name.as_str())
                && !supplied.agent_hands_down(name)
        });
        let passed = chosen.server.process().map(|process| process.pass_env.clone()).unwrap_or_default();
        snapshot.withheld = needed.iter().filter(|name| !passed.contains(name)).cloned().collect();
        needed.extend(passed);
        Ok((snapshot, needed.into_iter().collect()))
    }

    /// What mcpsel's own process has to be told of the server's variables. A value that it inherits from the
    /// agent is left out, which keeps it off the disk.
    fn beyond_agent(&self, server: &Server) -> Supplied {
        let (context, whole) = (self.launch.context, &server.options.supplied);
        let can_forward = matches!(self.inheritance, Inheritance::Only(_));
        let arrives = |name: &str| can_forward || (whole.agent_hands_down(name) && !self.strips(name));
        let mut rest = whole.clone();
        for name in server.values().iter().flat_map(|(_, value)| value.variables()) {
            let Some(value) = whole.var(context, name) else { continue };
            if arrives(name) && whole.agents_var(context, name).as_ref() == Some(&value) {
                rest.references.remove(name);
            } else {
                // Under another name it would reach every server, so the value goes into the private file.
                rest.references.insert(name.to_owned(), Some(value.to_string_lossy().into_owned()));
            }
        }
        let is_asked_for =
            |name| can_forward && server.process().is_some_and(|process| process.pass_env.contains(name));
        for name in
            whole.environment.keys().filter(|name| whole.agent_supplies(context, name, is_asked_for(name)))
        {
            rest.environment.remove(name);
            rest.inherited.insert(name.clone());
        }
        let is_agents = |name: &String, value: &String| {
            whole.agents.is_some_and(|agents| agents.users.get(name) == Some(value))
        };
        rest.commands.retain(|name, value| !(arrives(name) && is_agents(name, value)));
        rest
    }

    /// The one server that stands in front of `more`.
    pub fn switchboard(&self, more: &[Chosen], plan: &mut Plan) -> Result<Routed> {
        if let Some(chosen) = self.launch.chosen.iter().find(|chosen| chosen.name() == SWITCHBOARD) {
            return Err(chosen
                .entry
                .problem("`++more` needs this name for the switchboard")
                .help("rename the server"));
        }
        let (mut snapshots, forwarded): (Vec<_>, Vec<_>) =
            more.iter().map(|chosen| self.snapshot(chosen)).collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let forwarded: BTreeSet<_> = forwarded.into_iter().flatten().collect();
        for snapshot in &mut snapshots {
            let passed =
                snapshot.server.process().map(|process| process.pass_env.as_slice()).unwrap_or_default();
            snapshot.withheld = forwarded.iter().filter(|name| !passed.contains(name)).cloned().collect();
        }
        let file = RunFile::new(
            self.launch.context,
            &Lineup { servers: snapshots, groups: self.launch.groups.clone() },
        )?;
        let transport = hidden_verb("switchboard", &file, forwarded.into_iter().collect())?;
        plan.servers
            .extend(more.iter().map(|chosen| Planned { chosen: chosen.clone(), route: Route::Switchboard }));
        let server = Server { transport, options: Options::default() };
        let mut routed = self.routed(SWITCHBOARD, Route::Switchboard, server, &master::DIALECT, file);
        plan.files.extend(routed.file.take());
        Ok(routed)
    }
}

impl Plan {
    /// Takes note of a routed server, and returns its entry.
    pub(super) fn add(&mut self, chosen: &Chosen, routed: Routed) -> Value {
        self.servers.push(Planned { chosen: chosen.clone(), route: routed.route });
        self.files.extend(routed.file);
        routed.entry.into()
    }

    /// Adds a run file, and returns its path.
    pub(super) fn add_file(&mut self, launch: &Launch, contents: &impl Serialize) -> Result<String> {
        let file = RunFile::new(launch.context, contents)?;
        let path = file.path.clone();
        self.files.push(file);
        Ok(path)
    }
}

fn hidden_verb(verb: &str, file: &RunFile, pass_env: Vec<String>) -> Result<Transport> {
    Ok(Transport::Stdio {
        command: Template::text(own_program()?),
        args: vec![Template::text(verb), Template::text(&file.path)],
        process: Process { pass_env, ..Process::default() },
    })
}

/// Spells text and plain variables. `text` says whether the agent leaves a piece of text alone, and
/// `variable` how it is to be told a variable.
pub fn spell_with(
    value: &Template,
    text: impl Fn(&str) -> bool,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let parts = value.parts().iter().map(|part| match part {
        Part::Text(piece) => text(piece).then(|| piece.clone()),
        Part::Var { name, default: None } => variable(name),
        _ => None,
    });
    parts.collect()
}

/// Spells only what may stand where others can see it: a program, a folder, and an address with nothing in
/// it that could be a secret.
pub fn spell_in_public(field: Field, value: &Template) -> Option<String> {
    let text = value.as_text()?;
    let is_opaque = |segment: &str| {
        segment.len() >= 20 || (segment.len() >= 12 && segment.contains(|c: char| c.is_ascii_digit()))
    };
    let is_public = match field {
        Field::Command | Field::Cwd | Field::OAuth => true,
        Field::Url => !text.contains(['?', '@', '#', ';']) && !text.split('/').skip(3).any(is_opaque),
        _ => false,
    };
    is_public.then(|| text.to_owned())
}
