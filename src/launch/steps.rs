//! The launch, step by step.

use std::ffi::OsStr;
use std::io::IsTerminal;

use super::command_line::CommandLine;
pub use super::command_line::{MasterFile, Request};
use super::planning::{self, Launchable, dry};
use super::record;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::plan::Plan;
use crate::select::words::Keyword;
use crate::state::defaults::{Reach, SavedDefault};
use crate::state::last::Launcher;
use crate::state::project::ProjectStore;
use crate::state::{old_copies, run_file};
use crate::ui;
use crate::ui::listing;
use crate::ui::prompt::Prompt;

/// Becomes the agent. It returns only for `++` and `++dry`, or with the reason why nothing started.
pub fn launch(context: Context, request: Request, mut master: MasterFile) -> Result<()> {
    let (command, plain) = CommandLine::read(context, request, &mut master)?;
    let context = &command.context;
    if Keyword::List.is_in(&command.selectors) {
        return listing::print(context, master.take(context)?, command.agent.map(|agent| agent.dialect));
    }
    let Launchable { plan, selectors } = make_plan(&command, plain, master)?;
    let program = plan.locate(&command.started_in);
    if command.is_dry {
        return dry::print(&plan, program.as_deref(), selectors.as_deref());
    }
    let program = program.ok_or_else(|| not_found(&plan, command.agent))?;
    confirm_doubts(&plan)?;
    // The record comes first, so that no other launch sweeps the files in between.
    record::launch(&command, &plan, selectors.as_deref());
    if run_file::write_all(context, &plan.files)? {
        old_copies::remove_if_older_than_master(context);
    }
    remember_as_last(&command, selectors.as_deref());
    Err(plan.exec(&program))
}

/// Where a launch's selection comes from.
enum SelectionOrigin {
    Typed,
    Default(SavedDefault),
    /// Nothing is selected, but the program needs a config file all the same.
    EmptyConfig,
    /// Nothing is selected, so the agent starts as it would without mcpsel.
    Nowhere,
}

fn origin_of_selection(command: &CommandLine) -> Result<SelectionOrigin> {
    if !command.selectors.is_empty() {
        return match &command.unsupported_word {
            Some(word) => Err(does_not_apply(&command.name, word)),
            None => Ok(SelectionOrigin::Typed),
        };
    }
    let starts_conversation = command.unsupported_word.is_none() && !command.asks_for_help;
    if starts_conversation && let Some(default) = ProjectStore::of(&command.context).nearest_default()? {
        return Ok(SelectionOrigin::Default(default));
    }
    Ok(if command.agent.is_none() { SelectionOrigin::EmptyConfig } else { SelectionOrigin::Nowhere })
}

fn make_plan(command: &CommandLine, plain: Plan, mut master: MasterFile) -> Result<Launchable> {
    let mut select = |words: &[String], plan| {
        planning::with_selection(command, master.take(&command.context)?, words, plan)
    };
    match origin_of_selection(command)? {
        SelectionOrigin::Typed => select(&command.selectors, plain),
        SelectionOrigin::Default(SavedDefault { selectors, reach }) => {
            let selectors = shell_line(selectors);
            let mut alone = copy_of(&plain);
            match select(&[], plain) {
                Ok(launchable) => {
                    if std::io::stderr().is_terminal() {
                        ui::dim_note(format_args!("using {selectors}, the default for {reach}"));
                    }
                    Ok(launchable)
                }
                // A default is saved for all agents, and must not keep one that cannot take it from starting.
                Err(limit) if limit.is_agents_limit() => {
                    let advice = limit.advice();
                    let cause = limit.message();
                    let fix = advice.lines().next().unwrap_or_default();
                    alone.notes.push(format!("your default {selectors} is not applied: {cause}; {fix}"));
                    Ok(Launchable { plan: alone, selectors: None })
                }
                Err(problem) => Err(problem.help(format!(
                    "the selection is the saved default for {reach}; {}",
                    how_to_forget(&reach)
                ))),
            }
        }
        SelectionOrigin::EmptyConfig => {
            Ok(Launchable { selectors: None, ..select(&[Keyword::None.word()], plain)? })
        }
        SelectionOrigin::Nowhere => Ok(Launchable { plan: plain, selectors: None }),
    }
}

fn copy_of(plain: &Plan) -> Plan {
    let Plan { program, leading, trailing, env, .. } = plain;
    Plan {
        program: program.clone(),
        leading: leading.clone(),
        trailing: trailing.clone(),
        env: env.clone(),
        ..Plan::default()
    }
}

fn how_to_forget(reach: &Reach) -> &'static str {
    match reach {
        Reach::Folder(_) => "`mcpsel use --here --clear` in that folder forgets it",
        Reach::WorkTree(_) => "`mcpsel use --clear` forgets it",
        Reach::MainCheckout(_) => "`mcpsel use +name …` gives this worktree its own",
        Reach::Everywhere => "`mcpsel use --global --clear` forgets it",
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

fn remember_as_last(command: &CommandLine, selectors: Option<&[String]>) {
    let store = ProjectStore::of(&command.context);
    let launcher = Launcher::current(command.name.as_ref());
    let selectors = selectors.filter(|_| !command.asks_for_help);
    if let Some(Err(problem)) = selectors.map(|words| store.set_last(&launcher, words)) {
        ui::note(format_args!("`++last` will not know this selection: {problem}"));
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
