//! How a server reaches the agent: natively where that is exact, else through mcpsel.

pub mod inheritance;
pub mod spelling;

use std::collections::BTreeSet;

use inheritance::{Inheritance, asked_for};
use serde_json::{Map, Value};
use spelling::with_defaults;

use super::chosen::Chosen;
use super::launch::Launch;
use super::plan::Route;
use crate::base::paths::own_program;
use crate::base::problem::Result;
use crate::base::text::shell_line;
use crate::config::dialect::write::{Gap, Speller, Written, write_with};
use crate::config::dialect::{Dialect, master};
use crate::config::filter::ToolFilter;
use crate::config::prepared::PreparedServer;
use crate::config::references::server_variables::ServerVariables;
use crate::config::references::template::Template;
use crate::config::server::{Field, Kind, Options, Process, Server, Transport};
use crate::config::snapshot::{Lineup, Snapshot, StartWatch};
use crate::state::run_file::RunFile;

/// The name under which an agent or an editor knows mcpsel's own server.
pub const OWN_SERVER: &str = "mcpsel";

#[derive(Clone, Copy)]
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
    pub seen: PreparedServer,
    /// The same in the agent's dialect.
    pub keys: Map<String, Value>,
    /// What mcpsel's own process reads, if the route has one.
    pub file: Option<RunFile>,
}

impl Router<'_> {
    fn write<'a>(&self, name: &str, server: &'a PreparedServer, from: &Dialect) -> Written<'a> {
        let context = self.launch.context;
        let supplied = &server.variables;
        let spell = |field: Field, value: &Template, in_script| {
            let settled =
                value.settled(&|name| supplied.var(context, name).is_some_and(|value| !value.is_empty()));
            // An agent may expand a header twice, and its own speller cannot see values from its files.
            let has_dollar =
                |name| matches!(supplied.references.get(name), Some(Some(value)) if value.contains('$'));
            let is_altered = |name| {
                self.inheritance.strips(name) || (matches!(field, Field::Header(_)) && has_dollar(name))
            };
            if settled.variables().any(is_altered) {
                return None;
            }
            // Claude passes over a settings file that has any fault, and then needs the default after all.
            let is_from_files =
                |name: &str| self.dialect.syntax.defaults && supplied.references.contains_key(name);
            Some(with_defaults((self.spell)(field, &settled, in_script)?, value, is_from_files))
        };
        let mut written = write_with(self.dialect, name, server, from, &spell);
        written.gaps.retain(|gap| !matches!(gap, Gap::Tuning(_)));
        // An agent may read the master file's dialect, but only mcpsel enforces this key.
        written.gaps.extend(server.options.sandbox.as_ref().map(|_| Gap::Sandbox));
        // Some dialects take a variable by its name, which is never spelt.
        for (field, value) in server.values() {
            let gap = Gap::Value(field);
            let is_unknown_to_agent =
                |name| supplied.var(context, name).is_some() && !supplied.agent_can_fill_in(context, name);
            if value.variables().any(is_unknown_to_agent) && !written.gaps.contains(&gap) {
                written.gaps.push(gap);
            }
        }
        let arrives =
            |name: &String| supplied.agent_supplies(context, name, asked_for(server).contains(name));
        if !supplied.environment.keys().all(arrives) {
            written.gaps.push(Gap::Key("env"));
        }
        written
    }

    pub fn route(&self, chosen: &Chosen) -> Result<Routed> {
        let server = &chosen.server;
        let options = &server.options;
        let Written { entry, mut gaps } = self.write(chosen.name(), server, chosen.entry.source.dialect);
        // Such an agent gives a helper no variables, and takes its command where others can see it.
        let is_confined = matches!(self.inheritance, Inheritance::Only(_));
        if is_confined && server.remote().is_some_and(|remote| remote.headers_helper.is_some()) {
            gaps.push(Gap::Key("headersHelper"));
        }
        if is_confined && server.remote().is_some_and(|remote| remote.oauth.client_secret.is_some()) {
            gaps.push(Gap::Key("oauth.clientSecret"));
        }
        let values = server.values();
        let needs_variables =
            values.iter().any(|(_, value)| value.runs_command() || value.variables().next().is_some());
        let is_header = |gap: &Gap| matches!(gap, Gap::Value(Field::Header(_)));
        let route = match server.kind() {
            Kind::Cli => Route::Relay,
            Kind::Stdio if options.idle_ttl_ms.is_some() => Route::Relay,
            kind if options.lazy.is_some() && kind != Kind::Ws => Route::Relay,
            _ if gaps.is_empty() => {
                return Ok(Routed { route: Route::Direct, seen: server.clone(), keys: entry, file: None });
            }
            Kind::Stdio if !gaps.contains(&Gap::Filter) => Route::Shim,
            _ if self.has_helper && gaps.iter().all(is_header) && !(is_confined && needs_variables) => {
                Route::Helper
            }
            Kind::Ws => {
                let message = format!(
                    "this agent cannot take {}, and mcpsel cannot supply that for a WebSocket server",
                    gaps[0]
                );
                return Err(chosen
                    .entry
                    .problem(message)
                    .help("use the server's HTTP address, if it has one"));
            }
            _ => Route::Relay,
        };
        self.through(chosen, route, &gaps, self.inheritance.snapshot(chosen, self.launch.context)?)
    }

    /// A relay that reports how the server's start went.
    pub fn watched(&self, chosen: &Chosen, watch: StartWatch) -> Result<Routed> {
        let (snapshot, forwarded) = self.inheritance.snapshot(chosen, self.launch.context)?;
        self.through(chosen, Route::Relay, &[], (Snapshot { watch: Some(watch), ..snapshot }, forwarded))
    }

    /// A relay that starts the server when the model wants it. If `is_folded`, it offers only `load_tools` until then.
    pub fn on_demand(&self, chosen: &Chosen, is_folded: bool) -> Result<Routed> {
        if chosen.server.kind() == Kind::Ws {
            return Err(chosen
                .entry
                .problem("a WebSocket server cannot be loaded on demand, so select it by name"));
        }
        self.through(chosen, Route::OnDemand, &[], self.lazy_snapshot(chosen, is_folded)?)
    }

    fn lazy_snapshot(&self, chosen: &Chosen, is_folded: bool) -> Result<(Snapshot, Vec<String>)> {
        let (mut snapshot, forwarded) = self.inheritance.snapshot(chosen, self.launch.context)?;
        snapshot.server.options.lazy = Some(true);
        snapshot.folded = is_folded;
        Ok((snapshot, forwarded))
    }

    /// The agent's own equal entry, with what the selection adds to it. `None` if the agent could not run it so.
    pub fn onto_own(&self, chosen: &Chosen) -> Option<Routed> {
        let options = Options { foreign: Map::new(), ..chosen.server.options.clone() };
        let blank =
            Transport::Stdio { command: Template::default(), args: Vec::new(), process: Process::default() };
        let needs_relay =
            options.lazy.is_some() || (options.idle_ttl_ms.is_some() && chosen.server.kind() == Kind::Stdio);
        let added = PreparedServer::without_variables(Server { transport: blank, options });
        let Written { mut entry, gaps } = self.write(chosen.name(), &added, self.dialect);
        entry.retain(|key, _| !["type", "command", "args"].contains(&key.as_str()));
        (gaps.is_empty() && !needs_relay).then(|| Routed {
            route: Route::Own,
            seen: chosen.server.clone(),
            keys: entry,
            file: None,
        })
    }

    /// `gaps` are the headers that a helper is to supply. `forwarded` are the variables that the snapshot needs.
    fn through(
        &self,
        chosen: &Chosen,
        route: Route,
        gaps: &[Gap],
        (snapshot, forwarded): (Snapshot, Vec<String>),
    ) -> Result<Routed> {
        let file = RunFile::new(self.launch.context, &snapshot)?;
        let mut seen = chosen.server.clone();
        if route != Route::Helper {
            seen.variables = ServerVariables::default();
            seen.options.sandbox = None;
        }
        match (&mut seen.definition.transport, route) {
            (Transport::Remote(remote), Route::Helper) => {
                remote.headers_helper = Some(shell_line([own_program()?.as_str(), "headers", &file.path]));
                remote.headers.retain(|header, _| !gaps.contains(&Gap::Value(Field::Header(header))));
            }
            (transport, Route::Shim) => *transport = hidden_verb("shim", &file, forwarded)?,
            (transport, _) => {
                *transport = hidden_verb("relay", &file, forwarded)?;
                seen.options.filter = ToolFilter::default();
            }
        }
        Ok(self.routed(chosen.name(), route, seen, chosen.entry.source.dialect, file))
    }

    fn routed(
        &self,
        name: &str,
        route: Route,
        seen: PreparedServer,
        from: &Dialect,
        file: RunFile,
    ) -> Routed {
        // A value that the agent cannot spell is written as it is, which is right for mcpsel's own paths.
        Routed { route, keys: self.write(name, &seen, from).entry, seen, file: Some(file) }
    }

    /// mcpsel's own server, which searches the tools of the on-demand servers.
    pub fn finder(&self, on_demand: &[Chosen], are_folded: bool) -> Result<Routed> {
        let snapshots = on_demand.iter().map(|chosen| self.lazy_snapshot(chosen, are_folded));
        let (mut snapshots, forwarded): (Vec<_>, Vec<_>) = snapshots.collect::<Result<_>>()?;
        // Its one process gets every server's variables, and each server must get only its own.
        let forwarded: BTreeSet<_> = forwarded.into_iter().flatten().collect();
        for snapshot in &mut snapshots {
            let passed = asked_for(&snapshot.server);
            snapshot.withheld = forwarded.iter().filter(|name| !passed.contains(name)).cloned().collect();
        }
        let file = RunFile::new(
            self.launch.context,
            &Lineup { servers: snapshots, groups: self.launch.groups.clone() },
        )?;
        let transport = hidden_verb("finder", &file, forwarded.into_iter().collect())?;
        let seen = PreparedServer::without_variables(Server { transport, options: Options::default() });
        Ok(self.routed(OWN_SERVER, Route::Relay, seen, &master::DIALECT, file))
    }
}

fn hidden_verb(verb: &str, file: &RunFile, pass_env: Vec<String>) -> Result<Transport> {
    Ok(Transport::Stdio {
        command: Template::text(own_program()?),
        args: vec![Template::text(verb), Template::text(&file.path)],
        process: Process { pass_env, ..Process::default() },
    })
}
