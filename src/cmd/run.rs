//! `run`, and the other ways to ask for a launch.

use std::ffi::{OsStr, OsString};

use crate::base::paths::{Context, expand_tilde};
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::clients::known::AGENTS;
use crate::launch::steps::{MasterFile, Request, launch};
use crate::shell::rewrap::END_OF_PROGRAM;
use crate::shell::{call, host_program};
use crate::ui::listing;
use crate::ui::terminal::Terminal;

// `cli` matches a launch by hand, so this serves only help, completion and errors.
#[derive(clap::Args)]
pub struct Args {
    /// A known agent, a path to one, or a name under `agents` in the master file
    #[arg(value_parser = AGENTS.map(|agent| agent.name))]
    pub agent: String,
    /// Selectors, and the agent's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::AnyPath)]
    pub words: Vec<OsString>,
}

pub fn named(context: Context, agent: &OsStr, args: &[OsString]) -> Result<()> {
    start(context, agent, &[], args, MasterFile::default())
}

pub fn default_agent(context: Context, args: &[OsString]) -> Result<()> {
    // Other verbs have no agent whose own definitions win, and the listed names must work for them too.
    if args == ["++"] {
        return listing::print(&context, Catalog::of_master(&context)?, None);
    }
    let mut master = MasterFile::default();
    let agent = master.read(&context)?.settings.default_agent()?.unwrap_or(AGENTS[0].name);
    let agent = expand_tilde(agent.as_ref(), &context.home);
    start(context, agent.as_os_str(), &[], args, master)
}

/// For an alias that starts the agent through another program: `via AGENT PROGRAM… --mcpsel-args WORD…`.
pub fn via(context: Context, agent: &OsStr, words: &[OsString]) -> Result<()> {
    let end = words.iter().position(|word| word == END_OF_PROGRAM).unwrap_or(words.len());
    let through = &words[..end];
    let args = words.get(end + 1..).unwrap_or_default();
    start(context, agent, through, args, MasterFile::default())
}

/// Undoes what the shell's wrapper did to get the call through a function of the user's, and launches.
fn start(
    context: Context,
    agent: &OsStr,
    through: &[OsString],
    args: &[OsString],
    master: MasterFile,
) -> Result<()> {
    // A function that looks the agent up on PATH finds the link.
    let unlinked = |program: &OsStr| call::linked_agent(program).unwrap_or(program).to_owned();
    let agent = unlinked(agent);
    let through: Vec<_> = through.iter().map(|word| unlinked(word)).collect();
    call::take_links_off_path();
    let args = call::receive(&context, args)?;
    launch(context, Request { agent, through: &through, args: &args, has_selectors: true }, master)
}

/// For a program of `setup editors`. The arguments are the host's, and `folders` is the PATH that was saved.
pub fn for_host(context: Context, agent: &OsStr, folders: &OsStr, args: &[OsString]) -> Result<()> {
    Terminal::forgo();
    call::set_path(&host_program::merged_path(&context.var("PATH").unwrap_or_default(), folders));
    call::take_links_off_path();
    let (program, args) = host_program::agent_and_args(agent, args)?;
    let request = Request { agent: agent.to_owned(), through: &[program.into()], args, has_selectors: false };
    launch(context, request, MasterFile::default())
}

/// The hidden verb with which the tests compare each agent's grammar with its real `--help`.
pub fn print_grammars() -> Result<()> {
    crate::ui::print_json(
        &AGENTS.iter().map(|agent| (agent.name, serde_json::json!(agent.grammar))).collect(),
    )
}
