//! The part of the driver that decides which skills and plugins to switch, in the same way for every agent.

mod one_kind;

use std::cell::LazyCell;
use std::rc::Rc;
use std::sync::Arc;

use one_kind::{OneKind, is_for_any_agent};

use super::driver;
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::catalog::addons::Installed;
use crate::clients::agent::addons::{Addon, Addons, Change, Kind, Switches};
use crate::clients::agent::{Agent, Launch, Plan};
use crate::clients::generic;
use crate::config::entry::Entry;
use crate::launch::command_line::CommandLine;
use crate::select::{BrokenServers, Pick, Selection};

#[derive(Default)]
pub struct PlannedAddons {
    pub switches: Switches,
    /// The named plugins' servers, where the agent has to be given them like selected ones.
    pub servers: Vec<Pick>,
    /// Selectors that would give the same again.
    pub words: Vec<String>,
}

/// It reads nothing about a kind that no selector names.
pub fn plan(
    command: &CommandLine,
    selection: &Selection,
    catalog: &Catalog,
    plan: &mut Plan,
) -> Result<PlannedAddons> {
    let agent = command.agent.unwrap_or(&generic::AGENT);
    let mut planned = PlannedAddons::default();
    let finder =
        LazyCell::new(|| (agent.addons)(&command.context, &command.line).map(Rc::<dyn Addons>::from));
    for kind in Kind::ALL {
        let wishes = Vec::from_iter(selection.picks.addons.of(kind));
        if wishes.is_empty() {
            continue;
        }
        let is_lenient = wishes.iter().all(|wish| is_for_any_agent(command, wish));
        let outcome = (*finder).clone().and_then(|finder| {
            let items = if kind == Kind::Skill { finder.skills_to_switch() } else { finder.plugins() };
            let own = Installed { agent, finder, items };
            let mut outcome = OneKind::new(command, kind, &own).choose(&wishes)?;
            if is_lenient {
                check_agent_can_switch(agent, command, kind, &mut outcome.change)?;
            }
            Ok((own, outcome))
        });
        let (own, outcome) = match outcome {
            Err(limit) if is_lenient && limit.is_agents_limit() => {
                plan.notes.push(format!(
                    "your default's {}s are not applied: {}",
                    kind.name(),
                    limit.message()
                ));
                continue;
            }
            outcome => outcome?,
        };
        if kind == Kind::Plugin && !selection.keeps_own {
            for plugin in &outcome.named {
                planned.switches.plugin_servers.extend(own.finder.server_names(plugin));
                planned.servers.extend(servers_of(plugin, &own, selection, catalog)?);
            }
        }
        plan.notes.extend(outcome.notes);
        planned.words.extend(outcome.words);
        *planned.switches.of_mut(kind) = outcome.change;
    }
    Ok(planned)
}

/// Tries the change by itself, so that the rest of a default can still apply.
fn check_agent_can_switch(
    agent: &Agent,
    command: &CommandLine,
    kind: Kind,
    change: &mut Change,
) -> Result<()> {
    if change.is_empty() {
        return Ok(());
    }
    let mut addons = Switches::default();
    std::mem::swap(addons.of_mut(kind), change);
    let plain = Launch::without_servers(&command.context, &command.line);
    let launch = Launch { addons: &addons, own_servers_except: Some(&[]), ..plain };
    let tried = driver::plan(Some(agent), &launch, BrokenServers::among_one(), &mut Plan::default());
    std::mem::swap(addons.of_mut(kind), change);
    tried
}

/// The plugin's servers, less those that are switched off, taken out or selected already.
fn servers_of(
    plugin: &Addon,
    own: &Installed,
    selection: &Selection,
    catalog: &Catalog,
) -> Result<Vec<Pick>> {
    let mut picks = Vec::new();
    for source in own.finder.server_sources(plugin) {
        let source =
            Arc::new(source.map_err(|broken| broken.problem.about(format_args!("`{}`", plugin.word())))?);
        for member in &source.entries {
            let mut entry = Entry::new(&source, member);
            entry.settings = catalog.server_settings.get(member.name()).cloned();
            let is_it =
                |pick: &Pick| pick.entry.source.plugin.is_some() && pick.entry.source.path() == source.path();
            if !entry.is_disabled()
                && !selection.picks.removed.contains(entry.name())
                && !selection.picks.get(entry.name()).is_some_and(is_it)
            {
                let mut pick = Pick::of(&Arc::new(entry));
                pick.tools =
                    selection.picks.hidden_elsewhere().shift_remove(member.name()).unwrap_or_default();
                picks.push(pick);
            }
        }
    }
    Ok(picks)
}
