//! The command line. The launch and the hidden verbs are matched by hand: their arguments must arrive
//! untouched, and building clap's tables would cost more than the rest of a launch.

mod help;
mod man;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::paths::{Context, split_config};
use crate::base::problem::Result;
use crate::cmd;
use crate::engine::control::overseer;
use crate::engine::process::cli_tools;
use crate::engine::shared::host;
use crate::launch::host_input;
use crate::net::bridge;
use crate::shell::call::linked_agent;
use crate::shell::host_program;
use crate::state::machines;
use crate::state::pins::store::START_VERB;
use crate::watch::control;

/// Start an AI agent with just the MCP servers and skills you name
#[derive(Parser)]
#[command(
    version,
    arg_required_else_help = true,
    override_usage = "mcpsel [--config FILE] <COMMAND>\n       mcpsel [--config FILE] +NAME... [AGENT'S ARGS]..."
)]
struct Cli {
    /// The master file, or any client's config
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    config: Option<PathBuf>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Launch an agent with a selection, as a script must
    Run(cmd::run::Args),
    /// List servers, skills, plugins and groups, or show one in full
    #[command(visible_alias = "ls")]
    List(cmd::list::Args),
    /// Print the shell code that makes `claude +NAME` and TAB work
    Init(cmd::init::Args),
    /// Show or save what a plain launch loads in this project
    Use(cmd::use_::Args),
    /// Add a server for every agent; --sandbox keeps it from your files
    Add(cmd::add::Args),
    /// Find servers in the MCP registry
    Search(cmd::search::Args),
    /// Open the master file, your own list of servers and settings
    Edit,
    /// Rename a server or group; groups, defaults and logins follow
    Rename(cmd::rename::Args),
    /// Remove servers or groups from the master file
    #[command(visible_alias = "rm")]
    Remove(cmd::remove::Args),
    /// Give several servers, skills or plugins one name
    Group(cmd::group::Args),
    /// Copy other clients' servers into the master file
    Import(cmd::import::Args),
    /// Print servers in another client's config format
    Export(cmd::export::Args),
    /// Review and approve this project's servers
    Trust(cmd::trust::Args),
    /// Make launches faster and sessions smaller, in one step
    Optimize(cmd::optimize::Args),
    /// Install npx and uvx servers once, to start sooner and offline
    Pin(cmd::pin::Args),
    /// Let editors, SDKs and Gemini CLI take a selection
    Setup(cmd::setup::Args),
    /// Check the config and the shell set-up; starts no server
    Doctor(cmd::doctor::Args),
    /// Start servers, and report what each offers and costs
    Test(cmd::test::Args),
    /// List a server's tools, with their cost
    Tools(cmd::tools::Args),
    /// Call one tool
    Call(cmd::call::Args),
    /// Log in to a remote server with OAuth
    Login(cmd::login::Args),
    /// Serve many servers as one, started on demand
    Serve(cmd::serve::Args),
    /// Use servers on machines that accept no connection
    Hub(cmd::hub::Args),
    /// List the running sessions and their servers
    Ps(cmd::ps::Args),
    /// Watch and control the running servers, live
    Top,
    /// Start a session's server now, and load it if it is on demand
    Start(cmd::control::Args),
    /// Stop a session's server until its next call
    Stop(cmd::control::Args),
    /// Restart a session's server, with its config as it is now
    Restart(cmd::control::Args),
    /// Show the calls and stderr of servers that mcpsel runs
    Log(cmd::log::Args),
    /// Open a web page to watch servers and try their tools
    Console(cmd::console::Args),
}

pub fn command() -> clap::Command {
    help::everyday(Cli::command())
}

/// `program` is the name under which mcpsel was started.
pub fn run(program: &OsStr, args: Vec<OsString>) -> Result<ExitCode> {
    if let Some(agent) = linked_agent(program) {
        return cmd::run::named(Context::new(None)?, agent, &args).map(|()| ExitCode::SUCCESS);
    }
    if args.is_empty() {
        crate::clients::gemini::slot::run_if_started_from_slot()?;
    }
    let (config, words) = split_config(&args);
    let context = || Context::new(config.clone());
    let verb = words.first().map(|word| word.to_string_lossy());
    match (verb.as_deref().unwrap_or_default(), words.get(1..).unwrap_or_default()) {
        (word, _) if word.starts_with('+') => cmd::run::default_agent(context()?, words)?,
        ("run", [agent, rest @ ..]) if !agent.as_bytes().starts_with(b"-") => {
            cmd::run::named(context()?, agent, rest)?;
        }
        ("run", [dashes, agent, rest @ ..]) if dashes == "--" => cmd::run::named(context()?, agent, rest)?,
        ("via", [agent, rest @ ..]) => cmd::run::via(context()?, agent, rest)?,
        (host_program::VERB, [agent, folders, rest @ ..]) => {
            cmd::run::for_host(context()?, agent, folders, rest)?
        }
        (host_input::VERB, [length]) => host_input::carry(length)?,
        ("complete", line) => cmd::complete::run(line),
        ("rewrap", [shell, name, alias, function]) => cmd::wrapper::rewrap([shell, name, alias, function])?,
        ("before-call", [agent, rest @ ..]) => cmd::wrapper::before_call(&context()?, agent, rest)?,
        ("after-call", [agent, number]) => cmd::wrapper::after_call(&context()?, agent, number)?,
        ("mark-call", []) => cmd::wrapper::mark_call(&context()?)?,
        ("links", agents) => cmd::wrapper::links(&context()?, agents)?,
        ("complete-verbs", line) => cmd::wrapper::complete_verbs(&command(), line)?,
        ("grammars", []) => cmd::run::print_grammars()?,
        ("reread", []) => cmd::control::reread()?,
        ("shim", [file]) => cmd::shim::exec(&context()?, Path::new(file))?,
        (START_VERB, [copy, runner, args @ ..]) => {
            crate::state::pins::start::exec(Path::new(copy), runner, args)?
        }
        ("headers", [file]) => cmd::shim::headers(&context()?, Path::new(file))?,
        ("relay", [file]) => cmd::relay::relay(&context()?, Path::new(file))?,
        ("finder", [file]) => cmd::relay::finder(&context()?, Path::new(file))?,
        (overseer::VERB, [agent, servers]) => {
            overseer::run(&agent.to_string_lossy(), &servers.to_string_lossy())?
        }
        ("host", []) => host::run(&context()?)?,
        (machines::CLIENT_VERB, [socket, name]) => {
            crate::hub::client::carry_stdio(Path::new(socket), &name.to_string_lossy())?
        }
        ("bridge", []) => bridge::run(&context()?)?,
        ("man-pages", [folder]) if !folder.as_bytes().starts_with(b"-") => {
            man::write_pages(command(), Path::new(folder))?
        }
        ("help" | "--help" | "-h", [flag]) if flag == "--all" => help::print_all(command())?,
        ("cli-tools", []) => cli_tools::serve()?,
        (word, _) => return help::instead_of(word).map_or_else(|| verb_by_clap(args), Err),
    }
    Ok(ExitCode::SUCCESS)
}

fn verb_by_clap(args: Vec<OsString>) -> Result<ExitCode> {
    let matches = command().get_matches_from([OsString::from("mcpsel")].into_iter().chain(args));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let context = || Context::new(cli.config.clone());
    match &cli.verb {
        Verb::Run(args) => cmd::run::named(context()?, args.agent.as_ref(), &args.words)?,
        Verb::List(args) => args.run(&context()?)?,
        Verb::Init(args) => args.run(command())?,
        Verb::Use(args) => args.run(&context()?)?,
        Verb::Add(args) => args.run(&context()?)?,
        Verb::Search(args) => args.run(&context()?)?,
        Verb::Edit => cmd::edit::run(&context()?)?,
        Verb::Rename(args) => args.run(&context()?)?,
        Verb::Remove(args) => args.run(&context()?)?,
        Verb::Group(args) => args.run(&context()?)?,
        Verb::Import(args) => args.run(&context()?)?,
        Verb::Export(args) => args.run(&context()?)?,
        Verb::Trust(args) => args.run(&context()?)?,
        Verb::Setup(args) => args.run(&context()?)?,
        Verb::Optimize(args) => return args.run(&context()?),
        Verb::Pin(args) => return args.run(&context()?),
        Verb::Doctor(args) => return args.run(&context()?),
        Verb::Test(args) => return args.run(&context()?),
        Verb::Tools(args) => args.run(&context()?)?,
        Verb::Call(args) => return args.run(&context()?),
        Verb::Login(args) => args.run(&context()?)?,
        Verb::Hub(args) => args.run(&context()?)?,
        Verb::Serve(args) => args.run(&context()?)?,
        Verb::Ps(args) => args.run(&context()?)?,
        Verb::Top => cmd::top::run(&context()?)?,
        Verb::Start(args) => args.run(&context()?, control::Verb::Start)?,
        Verb::Stop(args) => args.run(&context()?, control::Verb::Stop)?,
        Verb::Restart(args) => args.run(&context()?, control::Verb::Restart)?,
        Verb::Log(args) => args.run(&context()?)?,
        Verb::Console(args) => args.run(&context()?)?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use crate::shell::{Shell, verbs};

    #[test]
    fn every_verb_is_in_one_group() {
        let command = super::command();
        let mut verbs: Vec<_> = command
            .get_subcommands()
            .filter(|verb| !verb.is_hide_set())
            .map(clap::Command::get_name)
            .collect();
        let mut grouped: Vec<_> = super::help::GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        verbs.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, verbs);
    }

    /// `UPDATE_COMPLETIONS=1 cargo test completions` writes them anew.
    #[test]
    fn the_packaged_completions_are_current() {
        for (shell, file) in [
            (Shell::Bash, "mcpsel.bash"),
            (Shell::Zsh, "_mcpsel"),
            (Shell::Fish, "mcpsel.fish"),
            (Shell::Powershell, "_mcpsel.ps1"),
        ] {
            let path = format!("{}/completions/{file}", env!("CARGO_MANIFEST_DIR"));
            let current = verbs::script(shell, super::command());
            if std::env::var_os("UPDATE_COMPLETIONS").is_some() {
                std::fs::write(&path, &current).unwrap();
            }
            assert!(std::fs::read_to_string(&path).unwrap() == current, "{file} is stale");
        }
    }
}
