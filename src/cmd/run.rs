//! The launch.

use std::ffi::{OsStr, OsString};

use super::list;
use crate::agent::grammar::{Grammar, Line};
use crate::agent::invocation::Invocation;
use crate::agent::plan::Plan;
use crate::agent::{self, AGENTS, Agent, Launch};
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::store::project::ProjectStore;
use crate::base::store::run_file;
use crate::base::text::shell_line;
use crate::config::catalog::Catalog;
use crate::config::entry::Entry;
use crate::config::source::{Scope, find_project_files};
use crate::config::syntax::is_variable_name;
use crate::launch::choose::Chooser;
use crate::launch::prepare::Preparation;
use crate::launch::{approval, dry};
use crate::select::words::{self, Keyword};
use crate::select::{Selection, groups_within, unambiguous_name};
use crate::shell::rewrap::END_OF_PROGRAM;
use crate::ui::{self, prompt::Prompt};

#[derive(clap::Args)]
pub struct Args {
    /// A known agent, a path to one, or a name under `agents` in the master file
    #[arg(value_parser = AgentName)]
    pub agent: OsString,
    /// Selectors, and the agent's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::AnyPath)]
    pub words: Vec<OsString>,
}

/// Takes any word, and offers the known agents in help and completion.
#[derive(Clone)]
struct AgentName;

impl clap::builder::TypedValueParser for AgentName {
    type Value = OsString;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        word: &OsStr,
    ) -> Result<OsString, clap::Error> {
        Ok(word.to_owned())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        Some(Box::new(AGENTS.iter().map(|agent| agent.name.into())))
    }
}

pub fn named(context: Context, agent: &OsStr, args: &[OsString]) -> Result<()> {
    Run { context, catalog: None, agent: agent.to_owned(), through: &[] }.launch(args)
}

pub fn default_agent(context: Context, args: &[OsString]) -> Result<()> {
    let catalog = Catalog::of_master(&context)?;
    let agent = catalog.settings.default_agent()?.unwrap_or(AGENTS[0].name);
    let agent = crate::base::paths::expand_tilde(agent.as_ref(), &context.home).into();
    Run { context, catalog: Some(catalog), agent, through: &[] }.launch(args)
}

/// For an alias that starts the agent through another program: `via AGENT PROGRAM… --mcpsel-args WORD…`.
pub fn via(context: Context, agent: &OsStr, args: &[OsString]) -> Result<()> {
    let end = args.iter().position(|arg| arg == END_OF_PROGRAM).unwrap_or(args.len());
    Run { context, catalog: None, agent: agent.to_owned(), through: &args[..end] }
        .launch(args.get(end + 1..).unwrap_or_default())
}

struct Run<'a> {
    context: Context,
    /// The master file, once something has needed it.
    catalog: Option<Catalog>,
    agent: OsString,
    /// The program and words that start the agent, if that is not the agent itself.
    through: &'a [OsString],
}

impl Run<'_> {
    fn master(&mut self) -> Result<Catalog> {
        self.catalog.take().map_or_else(|| Catalog::of_master(&self.context), Ok)
    }

    /// Makes an alias's program the one to run, and returns how many of the leading words are not the
    /// agent's. In `env A=1 nice claude -c`, the agent gets the variable and what follows its name.
    fn go_through(&mut self, agent: Option<&Agent>, plan: &mut Plan) -> usize {
        if let Some((program, words)) = self.through.split_first() {
            (plan.program, plan.leading) = (program.clone(), words.to_vec());
        }
        let Some(agent) = agent else { return 0 };
        let others = agent.grammar.words_of_wrapper(agent.name, &plan.program, &plan.leading);
        let before_agent =
            if others == 0 && !self.through.is_empty() { &plan.leading } else { &plan.leading[..others] };
        let variables = before_agent.iter().filter_map(|word| word.to_str()?.split_once('='));
        let variables = variables.filter(|(name, _)| is_variable_name(name));
        self.context.added_env.extend(variables.map(|(name, value)| (name.to_owned(), value.into())));
        others
    }

    fn launch(mut self, args: &[OsString]) -> Result<()> {
        let (mut selectors, trailing) = words::split(args.iter().cloned());
        let is_dry = Keyword::Dry.is_in(&selectors);
        selectors.retain(|word| !Keyword::Dry.is_in(std::slice::from_ref(word)));
        let Invocation { agent, program, args: leading, env } = match Invocation::known(&self.agent) {
            Some(known) if selectors.is_empty() => known,
            _ => {
                let catalog = self.master()?;
                Invocation::configured(&self.agent, self.catalog.insert(catalog).settings, &self.context)?
            }
        };
        self.context.added_env.clone_from(&env);
        let mut plan = Plan { program, leading, trailing, env, ..Plan::default() };
        let others = self.go_through(agent, &mut plan);
        let grammar = agent.map_or(&Grammar::NONE, |agent| &agent.grammar);
        let typed = grammar.parse(plan.trailing.clone());
        let outsider = grammar.outsider(&typed);
        if self.through.is_empty() && outsider.as_ref().is_some_and(|word| grammar.must_lead(word)) {
            // After a profile's flags it would be a prompt.
            plan.leading.truncate(others);
        }
        let line = grammar.parse_after(&plan.leading, others, &plan.trailing);
        let started_in = self.context.clone();
        if let Some(agent) = agent.filter(|_| outsider.is_none()) {
            // Where the agent cannot go, a plain launch leaves it to the agent to say so.
            let moved = (agent.relocate)(started_in.clone(), &line);
            self.context = if selectors.is_empty() { moved.unwrap_or(self.context) } else { moved? };
        }
        if Keyword::List.is_in(&selectors) {
            let catalog = self.master()?;
            return list::print_table(&self.context, catalog, agent.map(|agent| agent.dialect));
        }
        if let Some(word) = outsider.as_ref().filter(|_| !selectors.is_empty()) {
            return Err(does_not_apply(&self.agent, word));
        }
        let has_default = || ProjectStore::of(&self.context).default().map(|default| default.is_some());
        let mut last = None;
        let only_asks = agent.is_some() && typed.has("-h --help -v -V --version");
        if !selectors.is_empty() {
            last = Some(self.select(agent, &selectors, &line, is_dry, &mut plan)?);
        } else if outsider.is_none() && !only_asks && has_default()? {
            let by_default = |problem: Problem| {
                problem.help("the selection is this project's saved default; `mcpsel use --clear` forgets it")
            };
            last = Some(self.select(agent, &[], &line, is_dry, &mut plan).map_err(by_default)?);
        } else if agent.is_none() {
            self.select(agent, &[Keyword::None.word()], &line, is_dry, &mut plan)?;
        }
        let located = plan.locate(&started_in);
        if is_dry {
            return dry::print(&plan, located.as_deref(), last.as_deref());
        }
        let program = located.ok_or_else(|| not_found(&plan, agent))?;
        confirm(&plan)?;
        run_file::write_all(&self.context, &plan.files)?;
        if let Some(Err(problem)) = last.map(|words| ProjectStore::of(&self.context).set_last(&words)) {
            ui::note(format_args!("`++last` will not know this selection: {problem}"));
        }
        Err(plan.exec(&program))
    }

    /// Puts the selection into the plan, and returns selectors that would give the same servers again.
    fn select(
        &mut self,
        agent: Option<&Agent>,
        words: &[String],
        line: &Line,
        is_dry: bool,
        plan: &mut Plan,
    ) -> Result<Vec<String>> {
        let mut catalog = self.master()?;
        let context = &self.context;
        // Under a saved default, this is the first look at what `agents` says of this name.
        Invocation::configured(&self.agent, catalog.settings, context)?;
        if let Some(agent) =
            agent.filter(|_| words.iter().any(|word| word.starts_with("+-") || Keyword::Last.word() == *word))
        {
            catalog.agents_others = agent.own_names(context, line);
        }
        let mut chooser = Chooser::new(context, catalog, agent.map(|agent| agent.dialect));
        let selection = chooser.choose(words)?;
        let catalog = chooser.catalog;
        if Keyword::Pick.is_in(words) {
            let typed = [self.agent.to_string_lossy().into_owned()]
                .into_iter()
                .chain(selection.words.iter().cloned());
            ui::note(shell_line(
                typed.chain(plan.trailing.iter().map(|arg| arg.to_string_lossy().into_owned())),
            ));
        }
        let lazy_by_default = selection.is_lazy || catalog.settings.lazy()?;
        let preparation = Preparation { context, lazy_by_default, is_dry, runs_here: agent.is_some() };
        let chosen = preparation.all(selection.picks.iter())?;
        let more = selection
            .more
            .as_ref()
            .map(|more| crate::launch::prepare::on_demand(context, more, &mut plan.left_out));
        if is_dry {
            let pending = approval::pending(context, chosen.iter().map(|chosen| chosen.entry))?;
            plan.doubts.extend(pending.into_iter().map(approval::unapproved));
        }
        plan.left_out.extend(
            selection.picks.disabled.iter().map(|name| (*name, "disabled; name it to load it".to_owned())),
        );
        plan.left_out.extend(selection.picks.removed.iter().map(|name| (*name, "taken out".to_owned())));
        plan.notes
            .extend(agent.into_iter().flat_map(|agent| shadowed_in_project(agent, context, &selection)));
        if selection.is_lazy && selection.keeps_own && chosen.is_empty() {
            plan.notes.push("`++lazy` applies to selected servers, and not to the agent's own".to_owned());
        }
        let less: Vec<_> = selection.picks.removed.iter().copied().collect();
        let own_less = selection.keeps_own.then_some(less.as_slice());
        let groups = &more.as_ref().map(|more| groups_within(&catalog, more)).unwrap_or_default();
        agent::plan(
            agent,
            &Launch { context, line, chosen: &chosen, own_less, more: more.as_deref(), groups },
            plan,
        )?;

        let launched = selection
            .picks
            .iter()
            .filter(|pick| !plan.left_out.iter().any(|(name, _)| *name == pick.entry.name));
        let mut again = selection.modifiers();
        again.extend(launched.flat_map(|pick| pick.words(&unambiguous_name(&catalog, pick.entry))));
        if again.iter().all(|word| *word == Keyword::Lazy.word()) {
            again = vec![Keyword::None.word()];
        }
        // The process is about to be replaced, so freeing thousands of entries would only cost time.
        std::mem::forget(catalog);
        Ok(again)
    }
}

/// A line for each server that the master file supplies while the agent's project file says otherwise.
fn shadowed_in_project(agent: &Agent, context: &Context, selection: &Selection) -> Vec<String> {
    let mut lines = Vec::new();
    let from_master =
        |name| selection.picks.get(name).filter(|pick| pick.entry.source.scope == Scope::Master);
    for source in
        find_project_files(agent.dialect, context, &(agent.dialect.user_files)(context)).into_iter().flatten()
    {
        let source = crate::config::document::leak(source);
        for member in &source.entries {
            if from_master(member.name)
                .is_some_and(|pick| !pick.entry.is_same_as(&Entry::new(source, member)))
            {
                let (name, file) = (member.name, abbreviated(source.path()));
                lines.push(format!(
                    "`{name}` is the master file's; {file} defines it differently (`+{name}@project`)"
                ));
            }
        }
    }
    lines
}

fn confirm(plan: &Plan) -> Result<()> {
    plan.notes.iter().for_each(ui::note);
    let Some((last, others)) = plan.doubts.split_last() else { return Ok(()) };
    others.iter().for_each(Problem::print);
    let prompt = Prompt::open().ok_or_else(|| last.clone())?;
    last.print();
    if prompt.confirm("Start anyway?")? { Ok(()) } else { Err(Problem::cancelled()) }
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
