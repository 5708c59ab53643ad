//! What `test` has found, as a table or as JSON.

use std::fmt::Write;

use console::{Style, style};
use serde_json::{Value, json};

use crate::base::problem::Result;
use crate::base::text::{counted, printable};
use crate::ui::cost::{Cost, Payer};
use crate::ui::table::{Column, Table};

pub struct Found {
    pub cost: Cost,
    pub resources: usize,
    pub prompts: usize,
}

pub type Tested<'a> = (&'a str, Result<Found, String>);

pub fn row_json((name, result): &Tested) -> Value {
    match result {
        Ok(Found { cost, resources, prompts }) => json!({
            "name": name, "ok": true, "startMs": cost.start_ms, "tools": cost.tools, "resources": resources,
            "prompts": prompts, "startTokens": cost.start_tokens, "estimatedTokens": cost.tokens,
        }),
        Err(cause) => json!({ "name": name, "ok": false, "error": cause }),
    }
}

/// The cost of the servers that work.
pub fn total(results: &[Tested]) -> Cost {
    results.iter().filter_map(|(_, result)| Some(result.as_ref().ok()?.cost)).sum()
}

pub fn report(results: &[Tested], payer: Payer) -> String {
    let passed = || results.iter().filter_map(|(name, result)| Some((*name, result.as_ref().ok()?)));
    let most = passed().map(|(_, found)| found.cost.start_tokens).max().unwrap_or(0);
    let [tools, start, tokens, bar, loaded] = Cost::columns();
    let mark = Column::new("").styled(Style::new().green());
    let name = Column::new("SERVER").styled(Style::new().bold());
    let others = ["RESOURCES", "PROMPTS"].map(|title| Column::number(title).yielding(6, usize::MAX));
    let mut table = Table::new(
        [mark, name, start, tools].into_iter().chain(others).chain([tokens, bar, loaded]).collect(),
    );
    for (name, Found { cost, resources, prompts }) in passed() {
        let [tools, start, tokens, bar, loaded] = Cost::cells(Some(*cost), most);
        table.row(
            ["✓", name, &start, &tools, &resources.to_string(), &prompts.to_string(), &tokens, &bar, &loaded],
            false,
        );
    }
    let mut out = if passed().next().is_some() { table.render() } else { String::new() };
    for (name, cause) in results.iter().filter_map(|(name, result)| Some((name, result.as_ref().err()?))) {
        let lines: Vec<_> = cause.lines().map(printable).collect();
        let _ = writeln!(
            out,
            "{}  {}: {}",
            style("✗").red(),
            style(printable(name)).bold(),
            lines.join("\n     ")
        );
    }
    let count = counted(results.len(), "server");
    format!("{out}\n{} of {count} working: {}\n", passed().count(), total(results).estimate(payer))
}
