//! Giving a server the values that its own client would give it.
//!
//! An entry from a client's file gets that client's variables, whichever agent is launched. An entry from the
//! master file gets the launching agent's.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::claude::credentials::is_credential;
use crate::config::dialect::Dialect;
use crate::config::entry::Entry;
use crate::config::prepared::PreparedServer;
use crate::config::references::server_variables::{ServerVariables, over_shell, reaches_a_sandbox};
use crate::config::references::syntax::is_variable_name;
use crate::config::references::template::{Part, Template};
use crate::config::references::variables::VariablesRequest;
use crate::config::sandbox::Placement;
use crate::config::server::{Field, Server, Transport};
use crate::config::source::{Scope, Source, SourceVariables};
use crate::state::pins::store::Pins;
use crate::state::{machines, sandbox};

/// The entry's definition as it is to run from here.
pub fn prepare_server(entry: &Entry, context: &Context) -> Result<PreparedServer> {
    entry.server()?;
    machines::check_online(&entry.source).map_err(|problem| problem.about_server(entry.name()))?;
    let mut definition = entry.for_this_folder(context)?;
    let mut variables = supply(&entry.source, context, &mut definition);
    if let Some(sandbox) = &mut definition.options.sandbox {
        let slot = Pins::of(context).slot(entry);
        sandbox.placement = Some(Placement { folder: sandbox::folder_of(context, entry), slot, copy: None });
        let asked_for = definition.process().map(|process| process.pass_env.as_slice()).unwrap_or_default();
        variables.environment.retain(|name, _| reaches_a_sandbox(name) || asked_for.contains(name));
    }
    Ok(PreparedServer { definition, variables })
}

/// Returns the server's variables, and settles those of its references that its client treats in its own way.
fn supply(source: &Source, context: &Context, server: &mut Server) -> ServerVariables {
    let mut supplied = work_out(read(source, context, false), context, server);
    // If the agent has every referenced variable anyway, the files that were passed over cannot matter.
    let is_left_to_agent = |(name, value): (&String, &Option<String>)| {
        value.is_some() && supplied.agents_var(context, name) == value.clone().map(Into::into)
    };
    if !supplied.references.iter().all(is_left_to_agent) {
        supplied = work_out(read(source, context, true), context, server);
    }
    let value_of = |name: &str| supplied.var(context, name);
    (source.dialect.settle)(server, &value_of);
    leave_own_variables(server, &value_of);
    if source.plugin.is_some() {
        leave_unset_variables(server, &value_of);
    }

    if source.scope == Scope::Project || source.plugin.is_some() {
        hide_credentials_from_helper(context, server, &supplied);
    }
    supplied
}

/// Reads the clients' files once for all the entries of a source.
fn read<'a>(source: &'a Source, context: &Context, is_thorough: bool) -> &'a SourceVariables {
    source.variables[usize::from(is_thorough)].get_or_init(|| {
        let agent = context.agent.as_ref().and_then(|launch| Some((Dialect::named(launch.client)?, launch)));
        // `--config` may name a client's file, whose entries then are still that client's.
        let is_agents =
            agent.is_some_and(|(agent, _)| source.dialect.syntax.master || agent.is(source.dialect));
        let read = |dialect: &Dialect, launch| {
            Arc::new((dialect.variables)(VariablesRequest {
                context,
                launch,
                is_thorough: is_thorough || !is_agents,
            }))
        };
        let agents = agent.map(|(dialect, launch)| read(dialect, Some(launch)));
        SourceVariables {
            own: agents.clone().filter(|_| is_agents).unwrap_or_else(|| read(source.dialect, None)),
            agents,
        }
    })
}

fn work_out(
    SourceVariables { own, agents }: &SourceVariables,
    context: &Context,
    server: &Server,
) -> ServerVariables {
    let mut supplied = ServerVariables { agents: agents.clone(), ..ServerVariables::default() };
    let text = |value: OsString| value.to_string_lossy().into_owned();
    let agent_changes = |name: &str| agents.as_ref().is_some_and(|agents| agents.process.contains_key(name));

    let for_references = own.for_own_files.as_ref().unwrap_or(&own.process);
    for name in server.values().iter().flat_map(|(_, value)| value.variables()) {
        let value = over_shell(Some(for_references), context, name);
        if value.is_none() || for_references.contains_key(name) || agent_changes(name) {
            supplied.references.insert(name.to_owned(), value.map(text));
        }
    }
    if let Some(process) = server.process() {
        let inherited = own.process.keys().filter(|name| (own.is_inherited)(name));
        let asked_for =
            process.pass_env.iter().filter(|name| own.process.contains_key(*name) || agent_changes(name));
        for name in inherited.chain(asked_for).filter(|name| !process.env.contains_key(*name)) {
            let value = over_shell(Some(&own.process), context, name);
            supplied.environment.extend(value.map(|value| (name.clone(), text(value))));
        }
    }
    if server.runs_commands() {
        // mcpsel runs commands before the agent has had the chance to ask whether the project is trusted.
        let is_launching = agents.as_ref().is_some_and(|agents| Arc::ptr_eq(agents, own));
        supplied.commands.clone_from(if is_launching { &own.users } else { &own.process });
    }
    supplied
}

/// Clients leave an unset `${AUTH}` as it is written. Servers such as `mcp-remote` count on that: they fill it in
/// themselves from the entry's `env`, which keeps the value off their command line.
fn leave_own_variables(server: &mut Server, value_of: &dyn Fn(&str) -> Option<OsString>) {
    let Some(process) = server.process() else { return };
    let defined = process.env.iter().filter(|(name, value)| !value.variables().any(|used| used == *name));
    let defined: BTreeSet<_> = defined.map(|(name, _)| name.clone()).collect();
    let is_passed_on = |(field, _): &(Field, _)| matches!(field, Field::Arg(_) | Field::Env(_));
    for (_, value) in server.values_mut().into_iter().filter(is_passed_on) {
        let place = value.place.clone();
        let written = place.as_ref().and_then(|place| place.source.text.get(place.span.clone()));
        value.replace(&mut |part| match part {
            Part::Var { name, default: None } if defined.contains(name) && value_of(name).is_none() => {
                let mut spellings = [format!("${{{name}}}"), format!("${name}")].into_iter();
                spellings
                    .find(|spelling| written.is_some_and(|text| text.contains(spelling)))
                    .map(Template::text)
            }
            _ => None,
        });
    }
}

/// Claude leaves an unset `${KEY}` as it is written. A plugin's author counts on that for an optional key, and its
/// user cannot edit the entry. No server starts without its program or its host, so those stay errors.
fn leave_unset_variables(server: &mut Server, value_of: &dyn Fn(&str) -> Option<OsString>) {
    let can_do_without = |(field, value): &(Field, &mut Template)| match field {
        Field::Command => false,
        Field::Url => !value.outline().split('/').take(3).any(|start| start.contains('…')),
        _ => true,
    };
    for (_, value) in server.values_mut().into_iter().filter(can_do_without) {
        value.replace(&mut |part| match part {
            Part::Var { name, default: None } if value_of(name).is_none() => {
                Some(Template::text(format!("${{{name}}}")))
            }
            _ => None,
        });
    }
}

/// Claude keeps credentials from the `headersHelper` of a project or a plugin, but cannot tell where an entry
/// that mcpsel hands over is from. The helper's own shell unsets them, which holds on every route.
fn hide_credentials_from_helper(context: &Context, server: &mut Server, supplied: &ServerVariables) {
    let Transport::Remote(remote) = &mut server.transport else { return };
    let Some(helper) = &mut remote.headers_helper else { return };
    let shell = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let from_files =
        supplied.commands.iter().chain(supplied.agents.iter().flat_map(|agents| &agents.process));
    let all = shell
        .chain(context.added_env.iter().cloned())
        .chain(from_files.map(|(name, value)| (name.clone(), value.into())));
    let hidden: BTreeSet<_> = all
        .filter(|(name, value)| is_variable_name(name) && is_credential(name, &value.to_string_lossy()))
        .map(|(name, _)| name)
        .collect();
    if !hidden.is_empty() {
        *helper = format!("unset {}; {helper}", Vec::from_iter(hidden).join(" "));
    }
}
