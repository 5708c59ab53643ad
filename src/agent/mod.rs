//! Selection → [`Plan`]. Each agent first reads what it needs from its own files, into a [`Recipe`];
//! planning from there on touches nothing.

mod claude;
mod codex;
mod copilot;
mod extras;
mod gemini;
mod generic;
pub mod grammar;
mod guard;
pub mod invocation;
mod names;
mod opencode;
mod own;
pub mod plan;
mod policy;
mod qwen;
pub mod route;

use std::ffi::OsString;

pub use claude::managed_servers_file;
use grammar::{Grammar, Line};
use plan::Plan;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::dialect::Dialect;
use crate::config::filter::ToolFilter;
use crate::config::snapshot::Groups;
use crate::select::Chosen;

pub static AGENTS: [&Agent; 6] =
    [&claude::AGENT, &codex::AGENT, &copilot::AGENT, &opencode::AGENT, &gemini::AGENT, &qwen::AGENT];

/// The name under which the agent knows the switchboard.
pub const SWITCHBOARD: &str = "mcpsel";

pub struct Agent {
    pub name: &'static str,
    /// The npm package, for saying how to install it.
    pub package: &'static str,
    pub dialect: &'static Dialect,
    pub grammar: Grammar,
    /// Whether it would load a server of this name.
    takes_name: fn(&str) -> bool,
    /// Follows the flags that move the agent's directory or its settings.
    pub relocate: fn(Context, &Line) -> Result<Context>,
    inspect: fn(&Launch) -> Result<Box<dyn Recipe>>,
}

impl Agent {
    /// The names of the servers that it would load by itself, as far as its files tell.
    pub fn own_names(&self, context: &Context, line: &Line) -> Vec<&'static str> {
        let launch =
            Launch { context, line, chosen: &[], own_less: Some(&[]), more: None, groups: &Groups::new() };
        (self.inspect)(&launch).map(|recipe| recipe.own_names()).unwrap_or_default()
    }

    /// The server's own name if the agent takes it, and else a stable one that it does take.
    pub fn name_for(&self, name: &str) -> String {
        if (self.takes_name)(name) && !name.is_empty() { name.to_owned() } else { names::other_than(name) }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        AGENTS.into_iter().find(|agent| agent.name == name)
    }
}

/// Everything that a plan is made from.
pub struct Launch<'a> {
    pub context: &'a Context,
    /// The agent's arguments, less the selectors.
    pub line: &'a Line,
    pub chosen: &'a [Chosen],
    /// `++own`: the agent keeps its own servers, less these.
    pub own_less: Option<&'a [&'a str]>,
    /// `++more`: the servers for the switchboard.
    pub more: Option<&'a [Chosen]>,
    /// The groups that the switchboard is to know.
    pub groups: &'a Groups,
}

impl Launch<'_> {
    /// Whether one of the agent's own servers is to stay off.
    fn drops_own(&self, name: &str) -> bool {
        self.own_less.is_none_or(|less| less.contains(&name))
    }

    /// The same, or a selected server has its name and runs under another.
    fn displaces_own(&self, name: &str) -> bool {
        self.drops_own(name) || self.chosen.iter().any(|chosen| chosen.name() == name)
    }

    /// Whether a variable that works as a switch is on.
    fn is_on(&self, variable: &str) -> bool {
        self.context.var(variable).is_some_and(|value| is_truthy(&value.to_string_lossy()))
    }

    fn is_set(&self, variable: &str) -> bool {
        self.context.var(variable).is_some_and(|value: OsString| !value.is_empty())
    }
}

fn is_truthy(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
}

trait Recipe {
    /// The agent's own servers, at least those that are in no source.
    fn own_names(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// What the agent's own rules leave of a server, or `None` if they bar it. They cannot see through
    /// the switchboard, so it has to apply them.
    fn allowance(&self, chosen: &Chosen) -> Option<ToolFilter>;

    /// `more` is what goes behind the switchboard.
    fn plan(&self, launch: &Launch, more: Option<&[Chosen]>, plan: &mut Plan) -> Result<()>;
}

/// Adds the selection to the plan of a plain launch. With no `agent`, the program takes a config file.
pub fn plan(agent: Option<&Agent>, launch: &Launch, plan: &mut Plan) -> Result<()> {
    let recipe = agent.map_or(generic::inspect as fn(&Launch) -> _, |agent| agent.inspect)(launch)?;
    let everything = launch.chosen.iter().chain(launch.more.into_iter().flatten());
    everything.filter(|chosen| chosen.entry.is_projects()).try_for_each(guard::check)?;
    let allowed = |chosen: &Chosen| {
        let Some(allowance) = recipe.allowance(chosen) else {
            plan.left_out.push((chosen.name(), "the agent's settings deny it or switch it off".to_owned()));
            return None;
        };
        let mut chosen = chosen.clone();
        chosen.server.options.filter.narrow(&allowance);
        Some(chosen)
    };
    let more: Option<Vec<_>> = launch.more.map(|more| more.iter().filter_map(allowed).collect());
    recipe.plan(launch, more.as_deref(), plan)
}
