//! mcpsel starts an AI agent with just the MCP servers and skills that were named.

mod base;
mod catalog;
mod cli;
mod clients;
mod cmd;
mod config;
mod doctor;
mod editing;
mod engine;
mod hub;
mod launch;
mod net;
mod optimize;
mod select;
mod shell;
mod state;
mod ui;
mod watch;
mod web;
mod wire;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os();
    cli::run(&args.next().unwrap_or_default(), args.collect()).unwrap_or_else(|problem| {
        problem.print();
        ExitCode::from(problem.exit_code())
    })
}
