//! What doctor has found, and how it is printed.

use std::fmt::Write;

use console::{StyledObject, style};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::base::problem::{Place, Problem};
use crate::base::text::{counted, printable};

/// A problem, and the area of the set-up that it is in.
type Item = (&'static str, Problem);

#[derive(Default)]
pub struct Report {
    /// What is in order, or just so.
    pub facts: Vec<(&'static str, String)>,
    /// What works, but could be safer. It does not change the exit status.
    pub warnings: Vec<Item>,
    /// What is wrong, by its text, since two checks may come upon the same fault.
    pub findings: IndexMap<String, Item>,
}

impl Report {
    pub fn find(&mut self, area: &'static str, problem: Problem) {
        let problem = if problem.advice().is_empty() {
            problem.help("correct that line, and run `mcpsel doctor` again")
        } else {
            problem
        };
        self.findings.entry(problem.to_string()).or_insert((area, problem));
    }

    pub fn json(&self) -> Value {
        let item = |(area, problem): &Item| {
            let place = problem.place();
            json!({
                "area": area,
                "message": problem.message(),
                "file": place.map(|place| place.source.path.to_string_lossy()),
                "line": place.map(Place::line),
                "fix": problem.advice(),
            })
        };
        json!({
            "ok": self.findings.is_empty(),
            "facts": self.facts.iter().map(|(area, text)| json!({ "area": area, "message": text })).collect::<Vec<_>>(),
            "warnings": self.warnings.iter().map(item).collect::<Vec<_>>(),
            "findings": self.findings.values().map(item).collect::<Vec<_>>(),
        })
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        for (area, fact) in &self.facts {
            let _ = writeln!(out, "{} {area:<7} {}", style("✓").green(), printable(fact));
        }
        write_items(&mut out, &style("!").yellow(), self.warnings.iter());
        write_items(&mut out, &style("✗").red(), self.findings.values());
        let warnings =
            (!self.warnings.is_empty()).then(|| format!(", {}", counted(self.warnings.len(), "warning")));
        format!("{out}\n{}{}\n", counted(self.findings.len(), "finding"), warnings.unwrap_or_default())
    }
}

/// Neighbours that have the same fix show it once.
fn write_items<'a>(out: &mut String, mark: &StyledObject<&str>, items: impl Iterator<Item = &'a Item>) {
    let mut items = items.peekable();
    while let Some((area, problem)) = items.next() {
        let _ = writeln!(out, "{mark} {area:<7} {problem}");
        if items.peek().is_none_or(|(_, next)| next.advice() != problem.advice()) {
            for (at, line) in problem.advice().lines().enumerate() {
                let _ =
                    writeln!(out, "          {} {line}", style(if at == 0 { "fix:" } else { "    " }).dim());
            }
        }
    }
}
