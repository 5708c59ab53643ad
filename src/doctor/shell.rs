//! Doctor's check of the shell line.

use std::collections::BTreeSet;

use clap::ValueEnum;

use super::report::Report;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::Problem;
use crate::clients::known::AGENTS;
use crate::shell::Shell;
use crate::shell::rewrap::{calls_wrapper, is_wrapped};

pub fn check(context: &Context, agents: &[&str], report: &mut Report) {
    match context.var("MCPSEL_SHELL") {
        Some(state) => live(&state.to_string_lossy(), agents, report),
        None => rc_files(context, agents, report),
    }
}

fn shadowed(name: &str) -> Problem {
    Problem::new(format!("a later alias or function `{name}` has taken the place of mcpsel's wrapper"))
        .help(format!("move the `mcpsel init` line below it, or have it call `mcpsel run {name}`"))
}

/// The shell that ran doctor has said what each wrapped name is now.
fn live(state: &str, agents: &[&str], report: &mut Report) {
    let mut records = state.split('\x1e');
    let shell = records.next().unwrap_or_default();
    let mut wrapped = Vec::new();
    for record in records {
        if let [name, alias, function] = record.splitn(3, '\x1f').collect::<Vec<_>>()[..] {
            wrapped.push(name);
            if is_wrapped(name, alias, function) {
                report.facts.push(("shell", format!("`{name}` goes through mcpsel in this {shell}")));
            } else {
                report.find("shell", shadowed(name));
            }
        }
    }
    for name in agents.iter().filter(|name| !wrapped.contains(name)) {
        report.facts.push((
            "shell",
            format!("`{name}` is not wrapped; to wrap it, set PATH before `mcpsel init`, or name it there"),
        ));
    }
}

/// Doctor was run by a script, or by a shell without the line, so the rc files are all there is to go by.
fn rc_files(context: &Context, agents: &[&str], report: &mut Report) {
    let files = [
        context.home.join(".bashrc"),
        context.home.join(".bash_profile"),
        context.var_or_home("ZDOTDIR", "").join(".zshrc"),
        context.config_home().join("fish/config.fish"),
    ];
    let mut is_set_up = false;
    for path in files {
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
        let Some(at) = lines.iter().rposition(|line| line.contains("mcpsel init")) else { continue };
        is_set_up = true;
        let file = abbreviated(&path);
        report.facts.push((
            "shell",
            format!("{file} has the shell line; it is not active here, but will be in a new shell that reads the file"),
        ));
        for name in AGENTS.map(|agent| agent.name) {
            let shadows = |line: &&str| {
                let alias = line
                    .strip_prefix("alias ")
                    .and_then(|rest| rest.strip_prefix(name)?.strip_prefix(['=', ' ']));
                let is_harmless = |body: &str| {
                    !path.ends_with("config.fish") && calls_wrapper(name, body.trim_matches(['\'', '"']))
                };
                let function = line.strip_prefix("function ").unwrap_or(line).strip_prefix(name);
                alias.is_some_and(|body| !is_harmless(body) && !body.contains("mcpsel"))
                    || function.is_some_and(|rest| {
                        rest.trim_start().starts_with(['(', '{']) || (rest.is_empty() && *line != name)
                    })
            };
            if lines[at..].iter().any(shadows) {
                report.find("shell", shadowed(name).about(&file));
            }
        }
    }
    // In these two shells the line holds wherever it stands, so nothing can take a wrapper's place.
    let others = [
        context.config_home().join("nushell/config.nu"),
        context.application_home().join("nushell/config.nu"),
        context.config_home().join("powershell/Microsoft.PowerShell_profile.ps1"),
        context.config_home().join("powershell/profile.ps1"),
    ];
    for path in BTreeSet::from(others) {
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
        if text.lines().any(|line| !line.trim_start().starts_with('#') && line.contains("mcpsel init")) {
            is_set_up = true;
            report.facts.push(("shell", format!("{} has the shell line", abbreviated(&path))));
        }
    }
    if let Some(agent) = agents.first().filter(|_| !is_set_up) {
        let login = context.var("SHELL").unwrap_or_default();
        let shell =
            login.to_string_lossy().rsplit('/').next().and_then(|name| Shell::from_str(name, false).ok());
        let (line, file) = shell.unwrap_or(Shell::Bash).rc_line();
        report.find(
            "shell",
            Problem::new(format!("the shell line is not active, so `{agent} +name` does not reach mcpsel"))
                .help(format!("put this last in {file}, and open a new shell: {}", line.replace('\n', "; "))),
        );
    }
}
