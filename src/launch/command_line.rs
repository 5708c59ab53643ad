//! Reading a launch's words: which agent, which selectors, and what is left for the agent.

use std::ffi::OsString;

use super::invocation::Invocation;
use super::resuming::OwnConversation;
use crate::base::paths::{Context, LaunchingAgent};
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::grammar::{Grammar, Line};
use crate::clients::agent::plan::Plan;
use crate::config::references::syntax::is_variable_name;
use crate::select::words::{self, Keyword};

/// A launch as it was typed.
pub struct Request<'a> {
    /// A known agent, a path to one, or a name under `agents`.
    pub agent: OsString,
    /// The program and words that start the agent, as in `npx -y pkg`. Empty if the agent is run itself.
    pub through: &'a [OsString],
    /// Selectors, mixed with the agent's own arguments.
    pub args: &'a [OsString],
    /// False if the arguments are a host's, in which no word is a selector.
    pub has_selectors: bool,
}

/// The master file, read at most once. A plain launch never needs it, so a broken one cannot stop that.
#[derive(Default)]
pub struct MasterFile(Option<Catalog>);

impl MasterFile {
    pub fn read(&mut self, context: &Context) -> Result<&Catalog> {
        let catalog = self.take(context)?;
        Ok(self.0.insert(catalog))
    }

    pub fn read_with_sources(&mut self, context: &Context) -> Result<&Catalog> {
        let mut catalog = self.take(context)?;
        catalog.read_sources(context);
        Ok(self.0.insert(catalog))
    }

    pub fn take(&mut self, context: &Context) -> Result<Catalog> {
        self.0.take().map_or_else(|| Catalog::of_master(context), Ok)
    }
}

/// A request, taken apart as the agent itself would read it.
pub struct CommandLine {
    /// The agent's name as it was typed.
    pub name: OsString,
    /// `None` for a program that just takes a config file.
    pub agent: Option<&'static Agent>,
    /// The selectors, less `++dry`.
    pub selectors: Vec<String>,
    /// The selectors that apply with none typed. A launch fills them in if the typed ones leave room for them.
    pub implied: Option<Vec<String>>,
    /// Whether those were saved for all agents alike, so that what this one cannot do is left out.
    pub is_implied_for_any_agent: bool,
    pub is_dry: bool,
    /// Every argument that the agent will get, but for mcpsel's own.
    pub line: Line,
    /// A subcommand or flag that starts no conversation here, so that no selection can apply.
    pub unsupported_word: Option<String>,
    /// Whether the user only asks the agent for its help or version.
    pub asks_for_help: bool,
    /// `None` if the line leads to no conversation, or to one that mcpsel cannot follow.
    pub conversation: Option<OwnConversation>,
    /// The surroundings in which the program is looked up.
    pub started_in: Context,
    /// The surroundings as the agent will see them, after flags such as `--cd`.
    pub context: Context,
}

impl CommandLine {
    /// Also returns the plan of a plain launch, to which a selection can be added.
    pub fn read(mut context: Context, request: Request, master: &mut MasterFile) -> Result<(Self, Plan)> {
        let split = |agent: Option<&Agent>| {
            let takes_plus_value = |flag: &_| agent.is_some_and(|agent| agent.grammar.takes_plus_value(flag));
            let (mut selectors, trailing) = if request.has_selectors {
                words::split_around(request.args.iter().cloned(), takes_plus_value)
            } else {
                (Vec::new(), request.args.to_vec())
            };
            let is_dry = Keyword::Dry.is_in(&selectors);
            selectors.retain(|word| !Keyword::Dry.is_in(std::slice::from_ref(word)));
            (selectors, is_dry, trailing)
        };
        let Invocation { agent, program, args, env } = match Invocation::known(&request.agent) {
            Some(known) if split(known.agent).0.is_empty() => known,
            _ => Invocation::configured(&request.agent, &master.read(&context)?.settings, &context)?,
        };
        let (selectors, is_dry, trailing) = split(agent);
        let (program, mut leading) = match request.through.split_first() {
            Some((program, words)) => (program.clone(), words.to_vec()),
            None => (program, args),
        };
        let grammar = agent.map_or(&Grammar::NONE, |agent| &agent.grammar);
        let wrapper_words = agent.map_or(0, |agent| grammar.words_of_wrapper(agent.name, &program, &leading));

        context.added_env.clone_from(&env);
        if agent.is_some() {
            // In `env A=1 cli.js`, nothing marks where the wrapper's words end, so all of them count.
            let is_unmarked = wrapper_words == 0 && !request.through.is_empty();
            context.added_env.extend(assignments(if is_unmarked {
                &leading
            } else {
                &leading[..wrapper_words]
            }));
        }

        let typed = grammar.parse(trailing.clone());
        let unsupported_word = grammar.unsupported_word(&typed);
        if request.through.is_empty() && unsupported_word.as_ref().is_some_and(|word| grammar.must_lead(word))
        {
            // After a profile's flags, the agent would take this subcommand for a prompt.
            leading.truncate(wrapper_words);
        }
        let line = grammar.parse_after(&leading, wrapper_words, &trailing);

        context.agent = agent.map(|agent| launching(agent, &line));

        let started_in = context.clone();
        if let Some(agent) = agent.filter(|_| unsupported_word.is_none()) {
            let moved = (agent.relocate)(context.clone(), &line);
            // If the folder does not exist, a plain launch leaves it to the agent to say so.
            context = if selectors.is_empty() { moved.unwrap_or(context) } else { moved? };
        }
        let asks_for_help = agent.is_some() && typed.asks_for_help();
        let conversation = agent
            .filter(|_| unsupported_word.is_none() && !asks_for_help)
            .and_then(|agent| OwnConversation::of(agent, &context, &line, !selectors.is_empty()));
        let name = request.agent;
        Ok((
            Self {
                name,
                agent,
                selectors,
                implied: None,
                is_implied_for_any_agent: false,
                is_dry,
                line,
                unsupported_word,
                asks_for_help,
                conversation,
                started_in,
                context,
            },
            Plan { program, leading, trailing, env, ..Plan::default() },
        ))
    }

    /// For options that reach the agent in another way, and count as if they were on its line.
    pub fn change_line(&mut self, change: impl FnOnce(&mut Line)) {
        change(&mut self.line);
        self.context.agent = self.agent.map(|agent| launching(agent, &self.line));
    }
}

fn launching(agent: &Agent, line: &Line) -> LaunchingAgent {
    let flags = line.flags.iter().map(|flag| (flag.name.clone(), flag.values.clone())).collect();
    LaunchingAgent { client: agent.dialect.name, flags }
}

/// The variables that a wrapper's words set for the agent, as in `env A=1 nice claude`.
fn assignments(words: &[OsString]) -> impl Iterator<Item = (String, OsString)> {
    let pairs = words.iter().filter_map(|word| word.to_str()?.split_once('='));
    pairs.filter(|(name, _)| is_variable_name(name)).map(|(name, value)| (name.to_owned(), value.into()))
}
