//! `++dry`: the plan, with no configured value in it.

use std::fmt::Write;
use std::path::Path;

use console::style;

use super::summary;
use crate::base::paths::abbreviated;
use crate::base::problem::Result;
use crate::base::text::{printable, shell_line};
use crate::clients::agent::addons::{Addon, Change, Kind};
use crate::clients::agent::plan::{Plan, Planned, left_out_note};
use crate::config::server::abridged;
use crate::select::addons::keeps_own_servers;
use crate::ui;
use crate::ui::table::{Column, Table};

/// `words` is the selection as selectors; `None` for a plain launch. `origin` says what chose it.
pub fn print(plan: &Plan, program: Option<&Path>, words: Option<&[String]>, origin: &str) -> Result<()> {
    let mut out = String::new();
    let mut field = |label: &str, text: &str| {
        let _ = writeln!(out, "{} {}", style(format!("{label:<9}")).dim(), printable(text));
    };
    let shown = program.map_or(plan.program.as_os_str(), Path::as_os_str);
    let args = plan.args().map(|arg| {
        if plan.flags.contains(arg) {
            without_paths(&arg.to_string_lossy()).into()
        } else {
            arg.to_string_lossy()
        }
    });
    field("command", &shell_line([shown.to_string_lossy()].into_iter().chain(args)));
    if program.is_none() {
        field("problem", "the program is not installed");
    }
    if !plan.env.is_empty() {
        field("sets", &plan.env.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" "));
    }
    if words.is_some() {
        field("selection", origin);
    }
    match words {
        None => field("servers", "the agent's own, since nothing is selected"),
        Some(words) if keeps_own_servers(words, !plan.servers.is_empty()) => {
            field("servers", "the agent's own, and any below");
        }
        Some(_) if plan.servers.is_empty() => field("servers", "none"),
        Some(_) => field("servers", "only those below"),
    }
    for kind in Kind::ALL {
        addons_line(plan.addons.of(kind)).inspect(|line| field(&format!("{}s", kind.name()), line));
    }
    for (name, reason) in &plan.left_out {
        field("left out", &format!("{name}: {reason}"));
    }
    let is_new = |note: &&String| plan.left_out.iter().all(|(name, why)| **note != left_out_note(name, why));
    plan.notes.iter().filter(is_new).for_each(|note| field("note", note));
    plan.doubts
        .iter()
        .for_each(|doubt| field("problem", &format!("{}; {}", doubt.message(), doubt.advice())));
    if !plan.servers.is_empty() {
        let titles = ["SERVER", "TYPE", "SOURCE", "RUN BY"].map(Column::new);
        let mut table =
            Table::new(titles.into_iter().chain([Column::new("DETAILS").yielding(0, 10)]).collect());
        for planned @ Planned { chosen, .. } in &plan.servers {
            let source = chosen.entry.source.label();
            let run_by = if summary::is_run_by_mcpsel(planned) { "mcpsel" } else { "agent" };
            let details = [summary::definition(planned), summary::treatment(planned)].concat().join("; ");
            table.row([chosen.name(), chosen.server.kind().name(), &source, run_by, &details], false);
        }
        out = format!("{out}\n{}", table.render());
    }
    ui::print(out)
}

/// What loads of one kind, and what is switched off. `None` if nothing is known of the kind.
fn addons_line(change: &Change) -> Option<String> {
    const MOST_NAMES: usize = 8;
    let list = |names: Vec<String>| match names.split_at_checked(MOST_NAMES) {
        Some((first, rest)) if rest.len() > 1 => format!("{} and {} more", first.join(" "), rest.len()),
        _ if names.is_empty() => "none".to_owned(),
        _ => names.join(" "),
    };
    let is_own = |addon: &&Addon| change.borrowed.iter().all(|borrowed| borrowed.path != addon.path);
    let borrowed = change.borrowed.iter().map(|it| format!("{} (from {})", it.name, abbreviated(&it.path)));
    let on = Vec::from_iter(borrowed.chain(change.loaded().filter(is_own).map(|addon| addon.name.clone())));
    let off = Vec::from_iter(change.dropped.iter().map(|addon| addon.name.clone()));
    match (on.is_empty(), off.is_empty()) {
        (true, true) => None,
        (false, true) => Some(list(on)),
        (_, false) => Some(format!("{}; switched off: {}", list(on), list(off))),
    }
}

/// The text with each quoted address cut off after its host.
fn without_paths(text: &str) -> String {
    let cut = |piece: &str| {
        if piece.starts_with("http") && piece.contains("://") { abridged(piece) } else { piece.to_owned() }
    };
    text.split('"').map(cut).collect::<Vec<_>>().join("\"")
}
