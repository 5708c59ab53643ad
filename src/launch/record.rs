//! Recording a session, so that `ps` finds it and its run files are kept.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use super::command_line::CommandLine;
use crate::base::paths::Context;
use crate::base::text::names_a_secret;
use crate::clients::agent::chosen::{Chosen, Need};
use crate::clients::agent::grammar::Flag;
use crate::clients::agent::plan::{Plan, Route};
use crate::clients::{generic, known};
use crate::config::entry::Entry;
use crate::config::prepared::PreparedServer;
use crate::config::references::template::Template;
use crate::config::server::Transport;
use crate::config::source::Scope;
use crate::select::addons::keeps_own_servers;
use crate::state::sessions::{self, Identity, Origin, Session, SessionServer};

/// A few words tell one server's process from another's.
const MOST_MARKS: usize = 12;

/// A launch with no selection leaves no trace.
pub(super) fn launch(command: &CommandLine, plan: &Plan, selectors: Option<&[String]>) {
    let Some(selectors) = selectors else { return };
    let Some(process) = Identity::own() else { return };
    let selected = plan.servers.iter().map(|planned| server(&planned.chosen, route(planned.route)));
    let own = kept_own(command, plan, selectors);
    let session = Session {
        process,
        started: SystemTime::now(),
        agent: std::path::Path::new(&command.name)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        project: command.context.project.clone(),
        selectors: selectors.to_vec(),
        servers: selected.chain(own.iter().map(|own| server(own, sessions::Route::Direct))).collect(),
        run_files: plan.files.iter().map(|file| file.path.clone()).collect(),
        origin: Origin {
            known_agent: command.agent.map(|agent| agent.name.to_owned()),
            flags: settings_flags(command),
            ..origin(&command.started_in)
        },
    };
    sessions::record(&command.context, &session);
}

/// The servers that the agent loads from its own files under `++own`, beside the selected ones.
fn kept_own(command: &CommandLine, plan: &Plan, selectors: &[String]) -> Vec<Chosen> {
    let Some(agent) = command.agent.filter(|_| keeps_own_servers(selectors, !plan.servers.is_empty())) else {
        return Vec::new();
    };
    let mut entries = Vec::new();
    for source in known::find(agent.dialect, &command.context).into_iter().flatten().map(Arc::new) {
        entries.extend(source.entries.iter().map(|member| Arc::new(Entry::new(&source, member))));
    }
    // Of several definitions, agents take the one that is nearest to the project.
    entries.sort_by_key(|entry| (entry.source.plugin.is_some(), entry.source.scope == Scope::User));
    let mut taken: HashSet<_> = plan.servers.iter().map(|planned| planned.chosen.name().to_owned()).collect();
    entries.retain(|entry| {
        taken.insert(entry.name().to_owned())
            && !entry.is_disabled()
            && !selectors.contains(&format!("+-{}", entry.name()))
    });
    let as_written = |entry: Arc<Entry>| {
        Some(Chosen {
            server: PreparedServer::without_variables(entry.server().ok()?.clone()),
            entry,
            is_named: false,
            need: Need::Implied,
            pin: None,
        })
    };
    entries.into_iter().filter_map(as_written).collect()
}

/// For a process that runs servers itself, such as `serve`. A later call replaces the list of servers.
pub fn serving(context: &Context, verb: &str, selectors: &[String], chosen: &[Chosen]) {
    static FIRST_CALL: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
    let Some(process) = Identity::own() else { return };
    let session = Session {
        process,
        started: *FIRST_CALL,
        agent: verb.to_owned(),
        project: context.project.clone(),
        selectors: selectors.to_vec(),
        servers: chosen.iter().map(|chosen| server(chosen, sessions::Route::Serve)).collect(),
        run_files: Vec::new(),
        origin: origin(context),
    };
    sessions::record(context, &session);
}

fn origin(context: &Context) -> Origin {
    Origin {
        folder: context.cwd.clone(),
        config: context.config.clone(),
        known_agent: None,
        flags: Vec::new(),
    }
}

fn route(route: Route) -> sessions::Route {
    match route {
        Route::Own | Route::Direct | Route::Helper => sessions::Route::Direct,
        Route::Shim => sessions::Route::Shim,
        Route::Relay => sessions::Route::Relay,
        Route::OnDemand => sessions::Route::OnDemand,
    }
}

fn server(chosen: &Chosen, route: sessions::Route) -> SessionServer {
    let marks = match &chosen.server.transport {
        Transport::Stdio { command, args, .. } => {
            let (program, args) = match &chosen.pin {
                Some(pin) => (pin.program().to_string_lossy().into_owned(), pin.servers_own(args)),
                None => (command.outline(), args.as_slice()),
            };
            // npm and others rewrite their command line, and drop flags when they do.
            let args = args.iter().filter_map(Template::as_text).flat_map(str::split_whitespace);
            let words = args.filter(|word| !word.starts_with('-')).take(MOST_MARKS).map(sessions::mark);
            [sessions::mark(&program)].into_iter().chain(words).collect()
        }
        _ => Vec::new(),
    };
    SessionServer {
        name: chosen.name().to_owned(),
        selector: format!("+{}", chosen.entry.qualified()),
        route,
        tools: serde_json::json!(chosen.server.options.filter),
        marks,
        sandboxed: chosen.server.options.sandbox.is_some(),
    }
}

/// Any flag might bear on the agent's policy, so only those that are known to hold something private are dropped.
fn settings_flags(command: &CommandLine) -> Vec<String> {
    let short = command.agent.unwrap_or(&generic::AGENT).short_prompt_flags;
    let is_private = |flag: &Flag| {
        let is_prompt = flag.name.contains("prompt")
            || flag.name == "--interactive"
            || short.contains(&flag.name.as_str());
        !flag.values.is_empty() && (is_prompt || names_a_secret(&flag.name))
    };
    let flags = &command.line.flags;
    // Flags such as `-yp` share their words.
    let together =
        flags.chunk_by(|a, b| a.span.start == b.span.start).filter(|flags| !flags.iter().any(is_private));
    let words = together.filter_map(<[Flag]>::last).flat_map(|flag| &command.line.args[flag.span.clone()]);
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}
