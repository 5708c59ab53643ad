//! mcpsel starts an AI agent with just the MCP servers that were named.

mod agent;
mod cli;
mod client;
mod cmd;
mod config;
mod mask;
mod paths;
mod problem;
mod protocol;
mod relay;
mod select;
mod server;
mod shell;
mod store;
mod switchboard;
mod text;
mod ui;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::run(std::env::args_os().skip(1).collect()).unwrap_or_else(|problem| {
        problem.print();
        ExitCode::from(problem.exit_code())
    })
}
