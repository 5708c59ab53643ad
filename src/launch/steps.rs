//! The launch, step by step.

use std::ffi::OsStr;
use std::io::IsTerminal;

use super::command_line::CommandLine;
pub use super::command_line::{MasterFile, Request};
use super::host_input::HostInput;
use super::planning::{self, Launchable, dry};
use super::record;
use super::selecting::implied::{self, Implied, Rule};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::one_shot::StartCheck;
use crate::clients::agent::plan::Plan;
use crate::engine::control::overseer;
use crate::select::words::{self, Keyword};
use crate::state::last::Launcher;
use crate::state::project::ProjectStore;
use crate::state::run_file;
use crate::state::secrets::old_copies;
use crate::ui;
use crate::ui::listing;
use crate::ui::prompt::Prompt;

/// Becomes the agent. It returns only for `++` and `++dry`, or with the reason why nothing started.
pub fn launch(context: Context, request: Request, mut master: MasterFile) -> Result<()> {
    let (mut command, mut plain) = CommandLine::read(context, request, &mut master)?;
    if Keyword::List.is_in(&command.selectors) {
        let context = &command.context;
        return listing::print(context, master.take(context)?, command.agent.map(|agent| agent.dialect));
    }
    let implied = implied_selection(&command, &mut master, &mut plain.notes)?;
    command.implied = implied.as_ref().map(|implied| implied.selectors.clone());
    command.is_implied_for_any_agent =
        implied.as_ref().is_some_and(|implied| implied.rule.is_for_any_agent());
    let has_selection = implied.is_some() || !command.selectors.is_empty();
    let host_input = if has_selection { HostInput::read(&mut command)? } else { None };
    let context = &command.context;
    let Launchable { mut plan, selectors } = make_plan(&command, implied.as_ref(), plain, master)?;
    let program = plan.locate(&command.started_in);
    if command.is_dry {
        return dry::print(
            &plan,
            program.as_deref(),
            selectors.as_deref(),
            &origin(&command, implied.as_ref()),
        );
    }
    let program = program.ok_or_else(|| not_found(&plan, command.agent))?;
    confirm_doubts(&plan)?;
    host_input.map(|input| input.hand_over(&command.line, &mut plan)).transpose()?;
    // The record comes first, so that no other launch sweeps the files in between.
    record::launch(&command, &plan, selectors.as_deref());
    if run_file::write_all(context, &plan.files)? {
        old_copies::remove_if_older_than_master(context);
    }
    remember(&command, selectors.as_deref(), &mut plan);
    start_overseer(&plan);
    Err(plan.exec(&program))
}

/// A run that cannot be overseen still runs.
fn start_overseer(plan: &Plan) {
    let watched = plan.servers.iter().filter(|it| it.start_check == Some(StartCheck::Relay)).count();
    if watched > 0
        && let Err(problem) = overseer::start(watched)
    {
        ui::note(format_args!("this run will not notice a server that fails to start: {problem}"));
    }
}

/// The selection that applies with no selector, if the typed ones leave room for it.
fn implied_selection(
    command: &CommandLine,
    master: &mut MasterFile,
    notes: &mut Vec<String>,
) -> Result<Option<Implied>> {
    let is_plain = command.selectors.is_empty();
    match &command.unsupported_word {
        Some(word) if !is_plain => Err(does_not_apply(&command.name, word)),
        Some(_) => Ok(None),
        None if is_plain && command.asks_for_help => Ok(None),
        None if words::may_only_adjust(&command.selectors) => implied::for_launch(command, master, notes),
        None => implied::for_other_kinds(command, master, notes),
    }
}

fn make_plan(
    command: &CommandLine,
    implied: Option<&Implied>,
    plain: Plan,
    mut master: MasterFile,
) -> Result<Launchable> {
    let mut select = |words: &[String], plan| {
        planning::with_selection(command, master.take(&command.context)?, words, plan)
    };
    let is_plain = command.selectors.is_empty();
    let Some(implied) = implied else {
        return match command.agent {
            _ if !is_plain => select(&command.selectors, plain),
            Some(_) => Ok(Launchable { plan: plain, selectors: None }),
            // Nothing is selected, but this program needs a config file all the same.
            None => Ok(Launchable { selectors: None, ..select(&[Keyword::None.word()], plain)? }),
        };
    };
    let mut alone = plain.copy_of_plain();
    match select(&command.selectors, plain) {
        Ok(launchable) => {
            if implied.rule == Rule::LastHere && !command.is_dry {
                ui::note(format_args!("cannot tell what this conversation had; using {implied}"));
            } else if is_plain && !command.is_dry && std::io::stderr().is_terminal() {
                ui::dim_note(format_args!("using {implied}"));
            }
            Ok(launchable)
        }
        Err(limit) if is_plain && limit.is_agents_limit() && implied.rule.is_for_any_agent() => {
            let (selectors, cause, advice) =
                (shell_line(&implied.selectors), limit.message(), limit.advice());
            let fix = advice.lines().next().unwrap_or_default();
            alone.notes.push(format!("your default {selectors} is not applied: {cause}; {fix}"));
            Ok(Launchable { plan: alone, selectors: None })
        }
        Err(problem) => Err(problem.help(implied.rule.way_out())),
    }
}

/// For `++dry`, the selectors and what chose them.
fn origin(command: &CommandLine, implied: Option<&Implied>) -> String {
    let typed = shell_line(&command.selectors);
    match implied {
        None => format!("{typed}, as typed"),
        Some(implied) if typed.is_empty() => implied.to_string(),
        Some(implied) if words::may_only_adjust(&command.selectors) => {
            format!("{implied}; then {typed}, as typed")
        }
        Some(implied) => format!("{typed}, as typed; the kinds that this leaves open are from {implied}"),
    }
}

/// Shows the plan's notes. If the agent would not get all that was selected, asks whether to go on.
fn confirm_doubts(plan: &Plan) -> Result<()> {
    plan.notes.iter().for_each(ui::note);
    let Some((last, others)) = plan.doubts.split_last() else { return Ok(()) };
    others.iter().for_each(Problem::print);
    let prompt = Prompt::open().ok_or_else(|| last.clone())?;
    last.print();
    if prompt.confirm("Start anyway?")? { Ok(()) } else { Err(Problem::cancelled()) }
}

/// Keeps the selection for `++last` and for a resume. A launch that cannot be remembered still runs.
fn remember(command: &CommandLine, selectors: Option<&[String]>, plan: &mut Plan) {
    let store = ProjectStore::of(&command.context);
    let launcher = Launcher::current(command.name.as_ref());
    let selectors = selectors.filter(|_| !command.asks_for_help);
    if let Some(Err(problem)) = selectors.map(|words| store.set_last(&launcher, words)) {
        ui::note(format_args!("`++last` will not know this selection: {problem}"));
    }
    if let Some(conversation) = &command.conversation
        && let Err(problem) = conversation.record(&command.context, launcher.is_terminal, selectors, plan)
        && selectors.is_some()
    {
        ui::note(format_args!("a resume will not know this selection: {problem}"));
    }
}

fn does_not_apply(agent: &OsStr, word: &str) -> Problem {
    let what = if word.starts_with('-') { "flag" } else { "subcommand" };
    Problem::new(format!("a selection does not apply to this {what}: `{} {word}`", agent.display()))
        .help("run it without selectors; a word of its own that starts with `+` goes after `--`")
}

fn not_found(plan: &Plan, agent: Option<&Agent>) -> Problem {
    let problem =
        Problem::new(format!("cannot find the program `{}`", plan.program.display())).exit_with(127);
    match agent.filter(|agent| plan.program == agent.name) {
        Some(agent) => {
            problem.help(format!("put it on PATH, or install it: npm install -g {}", agent.package))
        }
        None => problem.help("check that it is on PATH, or that its path is right and it is executable"),
    }
}
