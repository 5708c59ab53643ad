//! mcpsel starts an AI agent with just the MCP servers that were named.

mod cli;
mod client;
mod cmd;
mod protocol;
mod relay;
mod server;
mod switchboard;
mod sync;

use std::process::ExitCode;

use mcpsel::{agent, config, mask, paths, problem, select, shell, store, text, ui};

fn main() -> ExitCode {
    cli::run(std::env::args_os().skip(1).collect()).unwrap_or_else(|problem| {
        problem.print();
        ExitCode::from(problem.exit_code())
    })
}
