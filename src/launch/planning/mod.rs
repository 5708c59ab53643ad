//! Adding a selection to the plan of a plain launch.

mod addons;
pub mod driver;
pub mod dry;
pub mod routes;
mod summary;

use std::sync::Arc;

use super::command_line::CommandLine;
use super::invocation::Invocation;
use super::selecting::choose::Chooser;
use super::selecting::implied;
use super::selecting::prepare::{self, Checked, Preparation};
use super::selecting::{approval, trial};
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::Result;
use crate::base::text::{pasteable, shell_line};
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::{Catalog, copies, lint};
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::chosen::{Chosen, Need};
use crate::clients::agent::launch::Launch;
use crate::clients::agent::plan::{Plan, Route};
use crate::config::dialect::team;
use crate::config::entry::Entry;
use crate::config::source::{Scope, find_project_files};
use crate::net::oauth::reminder::login_reminder;
use crate::select::words::Keyword;
use crate::select::{Pick, Selection, groups_within, unambiguous_name};
use crate::state::last::Launcher;
use crate::ui;

pub struct Launchable {
    pub plan: Plan,
    /// Selectors that would give the same again. `None` if nothing was selected.
    pub selectors: Option<Vec<String>>,
}

pub fn with_selection(
    command: &CommandLine,
    master: Catalog,
    words: &[String],
    mut plan: Plan,
) -> Result<Launchable> {
    let CommandLine { agent, context, line, is_dry, .. } = command;
    let (selection, catalog) = choose(command, master, words)?;
    if Keyword::Pick.is_in(words) {
        ui::note(as_typed(command, &selection, &plan));
    }

    let lazy_by_default = selection.is_lazy || catalog.settings.lazy()?;
    let preparation = Preparation { context, lazy_by_default, is_dry: *is_dry, runs_here: agent.is_some() };
    let addons = addons::plan(command, &selection, &catalog, &mut plan)?;
    let Checked { ready: chosen, broken, commands } =
        preparation.for_launch(selection.picks.iter().chain(&addons.servers))?;
    let more = selection.more.as_ref().map(|more| prepare::on_demand(context, more, &mut plan.left_out));
    if *is_dry {
        let approvals = Approvals::read(context)?;
        let groups = selection.team_groups.iter().cloned();
        let all = groups.chain(chosen.iter().map(|chosen| Proposal::Server(chosen.entry.clone())));
        plan.doubts
            .extend(all.filter(|proposal| approvals.awaits(proposal)).map(|it| approval::unapproved(&it)));
    }
    plan.left_out.extend(left_out(&selection));
    selection.picks.missing().for_each(|(name, reason)| plan.leave_out(name, &reason));
    plan.notes.extend(notes(command, &selection, &chosen));
    let ignored_keys = catalog.team.iter().flat_map(|file| lint::ignored_team_keys(file));
    for note in ignored_keys.map(|problem| implied::one_line(&problem)) {
        // The search for a default may have said it already.
        if !plan.notes.contains(&note) {
            plan.notes.push(note);
        }
    }

    let removed: Vec<_> = selection.picks.removed.iter().map(String::as_str).collect();
    let own_servers_except = selection.keeps_own.then_some(removed.as_slice());
    let groups = &more.as_ref().map(|more| groups_within(&catalog, more)).unwrap_or_default();
    let launch = Launch {
        context,
        line,
        chosen: &chosen,
        own_servers_except,
        more: more.as_deref(),
        groups,
        addons: &addons.switches,
    };
    let mut plain = plan.copy_of_plain();
    driver::plan(*agent, &launch, broken.clone(), &mut plan)?;
    let trial::Findings { notes, failed } = if *is_dry {
        trial::foresee(context, &selection, &plan)
    } else {
        trial::run(context, &selection, &plan, agent.is_some(), &commands)
    }?;
    if !failed.is_empty() {
        // The plan is made again without these optional servers.
        failed.iter().for_each(|(name, reason)| plain.leave_out(name, reason));
        let works = chosen.iter().filter(|chosen| !failed.iter().any(|(name, _)| name == chosen.name()));
        let works: Vec<_> = works.cloned().collect();
        driver::plan(*agent, &Launch { chosen: &works, ..launch }, broken, &mut plain)?;
        plan = plain;
    }
    plan.notes.extend(notes);
    plan.notes.extend(login_reminders(context, &plan));
    let selectors = selectors_to_repeat(&selection, &catalog, &plan, addons.words);
    plan.addons = addons.switches;
    Ok(Launchable { selectors: Some(selectors), plan })
}

/// The selection, and the catalog with whichever sources had to be read for it.
fn choose(command: &CommandLine, mut catalog: Catalog, words: &[String]) -> Result<(Selection, Catalog)> {
    // Under a saved default, nothing has checked yet what `agents` says of this name.
    Invocation::configured(&command.name, &catalog.settings, &command.context)?;
    let may_remove = words.iter().any(|word| word.starts_with("+-") || Keyword::Last.word() == *word);
    if let Some(agent) = command.agent.filter(|_| may_remove) {
        catalog.agents_others = agent.own_names(&command.context, &command.line);
    }
    let mut chooser = Chooser::new(&command.context, catalog, command.agent.map(|agent| agent.dialect));
    chooser.agent = command.agent.map(|agent| (agent, &command.line));
    chooser.implied.clone_from(&command.implied);
    chooser.launcher = Launcher::current(command.name.as_ref());
    let selection = if command.is_dry { chooser.choose_unapproved(words) } else { chooser.choose(words) };
    Ok((selection?, chooser.catalog))
}

/// The command that gives what was picked, for the user to type next time.
fn as_typed(command: &CommandLine, selection: &Selection, plan: &Plan) -> String {
    let selectors = selection.words.iter().map(Into::into);
    let args = plan.trailing.iter().map(|arg| arg.to_string_lossy());
    shell_line([command.name.to_string_lossy()].into_iter().chain(selectors).chain(args))
}

fn left_out(selection: &Selection) -> impl Iterator<Item = (String, String)> {
    let disabled =
        selection.picks.disabled.iter().map(|name| (name.clone(), "disabled; name it to load it".into()));
    disabled.chain(selection.picks.removed.iter().map(|name| (name.clone(), "taken out".into())))
}

fn notes(command: &CommandLine, selection: &Selection, chosen: &[Chosen]) -> Vec<String> {
    let shadowed = command.agent.map(|agent| shadowed_in_project(agent, &command.context, selection));
    let mut notes = shadowed.unwrap_or_default();
    let picks = selection.picks.iter().chain(selection.more.iter().flatten());
    notes.extend(copies::notice(&copies::outdated(&command.context, picks.map(|pick| &pick.entry))));
    if selection.is_lazy && selection.keeps_own && chosen.is_empty() {
        notes.push(
            "`++lazy` changes nothing, since your own config of this agent has no local server to start"
                .to_owned(),
        );
    }
    if selection.more.as_ref().is_some_and(Vec::is_empty) && selection.picks.removed.is_empty() {
        notes.push("`++more` adds nothing, since `++all` has no other server".to_owned());
    }
    notes
}

/// The agent's own login does not apply to a remote server that mcpsel connects to.
fn login_reminders(context: &Context, plan: &Plan) -> Vec<String> {
    let relayed = plan.servers.iter().filter(|it| it.route == Route::Relay).map(|it| &it.chosen);
    relayed.filter_map(|chosen| login_reminder(context, chosen.name(), chosen.server.remote()?)).collect()
}

fn selectors_to_repeat(
    selection: &Selection,
    catalog: &Catalog,
    plan: &Plan,
    addons: Vec<String>,
) -> Vec<String> {
    if selection.leaves_servers {
        return if addons.is_empty() { vec![Keyword::Own.word()] } else { addons };
    }
    let is_left_out = |name| plan.left_out.iter().any(|(left_out, _)| *left_out == name);
    let launched =
        selection.picks.iter().filter(|pick| pick.need == Need::Optional || !is_left_out(pick.entry.name()));
    // Spelling out `++all` must not make its servers required.
    let launched = launched.map(|pick| Pick { need: pick.need.max(Need::Optional), ..pick.clone() });
    let mut words = selection.modifiers();
    words.extend(launched.flat_map(|pick| pick.words(&unambiguous_name(catalog, &pick.entry))));
    words.extend(selection.picks.missing_words());
    if words.iter().all(|word| *word == Keyword::Lazy.word()) {
        words = vec![Keyword::None.word()];
    }
    [words, addons].concat()
}

/// A line for each server that the master file supplies while the team's or the agent's project file says otherwise.
fn shadowed_in_project(agent: &Agent, context: &Context, selection: &Selection) -> Vec<String> {
    let mut lines = Vec::new();
    let from_master =
        |name: &str| selection.picks.get(name).filter(|pick| pick.entry.source.scope == Scope::Master);
    let agents = find_project_files(agent.dialect, context, &(agent.dialect.user_files)(context));
    for source in find_project_files(&team::DIALECT, context, &[]).into_iter().chain(agents).flatten() {
        let source = Arc::new(source);
        for member in &source.entries {
            if from_master(member.name())
                .is_some_and(|pick| !pick.entry.is_same_as(&Entry::new(&source, member)))
            {
                let name = member.name();
                let file = abbreviated(source.path());
                let selector = pasteable(format!("+{name}@project"));
                lines.push(format!(
                    "`{name}` is the master file's; {file} defines it differently (`{selector}`)"
                ));
            }
        }
    }
    lines
}
