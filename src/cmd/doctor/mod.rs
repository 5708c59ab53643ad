//! `doctor`: everything that can be checked without starting a server.

mod config;
mod shell;

use std::fmt::Write;
use std::process::ExitCode;

use console::style;
use serde_json::json;

use crate::agent::{AGENTS, managed_servers_file};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, printable};
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Report {
    /// What is in order, or just so.
    facts: Vec<(&'static str, String)>,
    findings: Vec<(&'static str, Problem)>,
}

impl Report {
    fn find(&mut self, area: &'static str, problem: Problem) {
        let problem =
            if problem.advice().is_empty() { problem.help("correct it at that place") } else { problem };
        if !self.findings.iter().any(|(_, known)| known.to_string() == problem.to_string()) {
            self.findings.push((area, problem));
        }
    }

    fn json(&self) -> serde_json::Value {
        let finding = |(area, problem): &(&str, Problem)| {
            let place = problem.place();
            json!({
                "area": area,
                "message": problem.message(),
                "file": place.map(|place| place.source.path.to_string_lossy()),
                "line": place.map(crate::base::problem::Place::line),
                "fix": problem.advice(),
            })
        };
        json!({
            "ok": self.findings.is_empty(),
            "facts": self.facts.iter().map(|(area, text)| json!({ "area": area, "message": text })).collect::<Vec<_>>(),
            "findings": self.findings.iter().map(finding).collect::<Vec<_>>(),
        })
    }

    fn text(&self) -> String {
        let mut out = String::new();
        for (area, fact) in &self.facts {
            let _ = writeln!(out, "{} {area:<7} {}", style("✓").green(), printable(fact));
        }
        for (area, problem) in &self.findings {
            let _ = writeln!(out, "{} {area:<7} {problem}", style("✗").red());
            for (at, line) in problem.advice().lines().enumerate() {
                let _ =
                    writeln!(out, "          {} {line}", style(if at == 0 { "fix:" } else { "    " }).dim());
            }
        }
        format!("{out}\n{}\n", counted(self.findings.len(), "finding"))
    }
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        let mut report = Report::default();
        config::check(context, &mut report);
        let on_path = AGENTS.iter().filter_map(|agent| Some((agent.name, which::which(agent.name).ok()?)));
        let on_path: Vec<_> = on_path.collect();
        for (name, path) in &on_path {
            report.facts.push(("agent", format!("{name} is {}", crate::base::paths::abbreviated(path))));
        }
        if let Some(problem) =
            managed_servers_file().filter(|_| on_path.iter().any(|(name, _)| *name == "claude"))
        {
            report.find("agent", problem);
        }
        if on_path.is_empty() {
            report.facts.push(("agent", "none of the known agents is on PATH".to_owned()));
        }
        shell::check(context, &on_path.iter().map(|(name, _)| *name).collect::<Vec<_>>(), &mut report);
        if self.json {
            ui::print_json(&report.json())?;
        } else {
            ui::print(report.text())?;
        }
        Ok(ExitCode::from(u8::from(!report.findings.is_empty())))
    }
}
