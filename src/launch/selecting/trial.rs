//! The checks that run a server's own code before the agent starts. They come after the plan, so that nothing
//! runs which the agent's policy forbids.

use std::sync::Mutex;

use super::{prepare, remotes, secrets, tool_names};
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::secret_command::SecretCommands;
use crate::base::sync::lock;
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::plan::{Plan, Planned, Route};
use crate::config::references::resolve::Resolver;
use crate::config::server::Remote;
use crate::config::snapshot::Snapshot;
use crate::engine::definition;
use crate::select::{BrokenServers, Pick, Selection};
use crate::ui::terminal::SavedModes;

#[derive(Default)]
pub struct Findings {
    /// What the user should know.
    pub notes: Vec<String>,
    /// The optional servers that failed, each with the cause.
    pub failed: Vec<(String, String)>,
}

/// Fails if a `headersHelper` fails, a tool's name is wrong, or a remote server of a one-shot run cannot be used.
/// `runs_here` says that the agent runs the servers on this machine.
pub fn run(
    context: &Context,
    selection: &Selection,
    plan: &Plan,
    runs_here: bool,
    commands: &SecretCommands,
) -> Result<Findings> {
    let mut broken = BrokenServers::among(&Vec::from_iter(selection.picks.iter()));
    let mut notes = if runs_here { try_helpers(context, plan, commands, &mut broken) } else { Vec::new() };
    remotes::ask(context, plan, commands, &mut broken)?;
    let failed = broken.clone().check_all_but_optional()?;
    let has_not_failed = |(pick, _): &(&Pick, _)| !failed.iter().any(|(name, _)| name == pick.entry.name());
    let servers =
        filtered(selection, plan).filter(has_not_failed).map(|(pick, Planned { chosen, withheld, .. })| {
            let mut snapshot = Snapshot { withheld: withheld.clone(), ..chosen.snapshot(context)? };
            snapshot.server.variables.drop_project_values();
            Ok((pick, tool_names::definition(context, snapshot)))
        });
    notes.extend(tool_names::check(context, &servers.collect::<Result<Vec<_>>>()?, &mut broken)?);
    Ok(Findings { notes, failed: broken.check_all_but_optional()? })
}

/// The same for `++dry`, which runs nothing.
pub fn foresee(context: &Context, selection: &Selection, plan: &Plan) -> Result<Findings> {
    let mut notes = Vec::new();
    for (pick, _) in filtered(selection, plan) {
        prepare::check_tool_names(context, pick)?;
        if prepare::known_tools(context, &pick.entry)?.is_none() {
            notes.push(format!(
                "a launch would list `{}` once, to check the tool names that you gave",
                pick.entry.word()
            ));
        }
    }
    Ok(Findings { notes, ..Findings::default() })
}

/// The planned servers for which a selector names tools.
fn filtered<'a>(selection: &'a Selection, plan: &'a Plan) -> impl Iterator<Item = (&'a Pick, &'a Planned)> {
    let picks = selection.picks.iter().chain(selection.more.iter().flatten());
    picks.filter(|pick| !pick.tools.is_open()).filter_map(|pick| {
        Some((pick, plan.servers.iter().find(|planned| planned.chosen.entry.is(&pick.entry))?))
    })
}

/// An agent whose helper fails connects without the headers, and does not say why it then has no tools.
fn try_helpers(
    context: &Context,
    plan: &Plan,
    commands: &SecretCommands,
    broken: &mut BrokenServers,
) -> Vec<String> {
    let selected = plan.servers.iter().filter(|it| it.route != Route::OnDemand).map(|it| &it.chosen);
    let due: Vec<_> = selected
        .filter_map(|chosen| Some((chosen, chosen.server.remote().filter(|it| it.headers_helper.is_some())?)))
        .filter(|(chosen, _)| !secrets::waits_for_a_call(context, chosen))
        .collect();
    if due.is_empty() {
        return Vec::new();
    }
    // A helper that is killed at its password prompt would leave the terminal without echo.
    let _modes = SavedModes::of_terminal();
    let failed = Mutex::new(Vec::new());
    secrets::side_by_side(&due, |&(chosen, remote)| {
        if let Err(problem) = try_helper(context, chosen, remote, commands.clone()) {
            lock(&failed).push((chosen, problem.about_server(chosen.name())));
        }
    });
    let mut failed = std::mem::take(&mut *lock(&failed));
    let mut notes = Vec::new();
    failed.sort_by_key(|(chosen, _)| chosen.name());
    for (chosen, problem) in failed {
        if chosen.server.variables.has_project_values() {
            let cause = problem.message();
            notes.push(format!("{cause}; the agent will try it with this project's variables"));
        } else {
            broken.unless::<()>(&chosen.entry, Err(problem.at(chosen.entry.place())));
        }
    }
    notes
}

fn try_helper(context: &Context, chosen: &Chosen, remote: &Remote, commands: SecretCommands) -> Result<()> {
    // The entry's own headers have been checked, and their commands must not ask for a password again.
    let mut helper_only = remote.clone();
    helper_only.headers.clear();
    let resolver = Resolver::running_commands(context, &chosen.server, commands);
    definition::headers(&chosen.full_name(), &helper_only, &resolver).map(drop)
}
