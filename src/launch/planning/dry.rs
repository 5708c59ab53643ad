//! `++dry`: the plan, with no configured value in it.

use std::fmt::Write;
use std::path::Path;

use console::style;

use crate::base::problem::Result;
use crate::base::text::{printable, shell_line, without_secret};
use crate::clients::agent::plan::{Plan, Planned};
use crate::config::server::{Field, Share, Transport, abridged};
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
        Some(words) if words.iter().any(|word| word == "++own") => {
            field("servers", "the agent's own, and any below");
        }
        Some(_) if plan.servers.is_empty() => field("servers", "none"),
        Some(_) => field("servers", "only those below"),
    }
    for (name, reason) in &plan.left_out {
        field("left out", &format!("{name}: {reason}"));
    }
    plan.notes.iter().for_each(|note| field("note", note));
    plan.doubts
        .iter()
        .for_each(|doubt| field("problem", &format!("{}; {}", doubt.message(), doubt.advice())));
    if !plan.servers.is_empty() {
        let titles = ["SERVER", "TYPE", "SOURCE", "ROUTE"].map(Column::new);
        let mut table = Table::new(titles.into_iter().chain([Column::new("RUNS").yielding(0, 10)]).collect());
        for planned @ Planned { chosen, route, .. } in &plan.servers {
            let source = chosen.entry.source.label();
            table.row(
                [chosen.name(), chosen.server.kind().name(), &source, route.name(), &summary(planned)],
                false,
            );
        }
        out = format!("{out}\n{}", table.render());
    }
    ui::print(out)
}

/// The text with each quoted address cut off after its host.
fn without_paths(text: &str) -> String {
    let cut = |piece: &str| {
        if piece.starts_with("http") && piece.contains("://") { abridged(piece) } else { piece.to_owned() }
    };
    text.split('"').map(cut).collect::<Vec<_>>().join("\"")
}

fn summary(planned: &Planned) -> String {
    let server = &planned.chosen.server;
    let mut parts = vec![match &server.transport {
        Transport::Stdio { command, args, .. } => {
            let outline = command.outline();
            let program = without_secret(outline.split_whitespace().next().unwrap_or_default());
            format!("{program}{}", if args.is_empty() && program == outline { "" } else { " …" })
        }
        Transport::Remote(remote) => abridged(&remote.url.outline()),
        Transport::Cli { tools, .. } => crate::base::text::counted(tools.len(), "command"),
    }];
    let values = server.values();
    let names = values.iter().filter_map(|(field, _)| {
        if let Field::Env(name) | Field::Header(name) = field { Some(*name) } else { None }
    });
    let filter = &server.options.filter;
    let list =
        |label: &str, items: Vec<&str>| (!items.is_empty()).then(|| format!("{label} {}", items.join(",")));
    parts.extend(list("with", names.collect()));
    parts.extend(list("only", filter.include.iter().flatten().map(String::as_str).collect()));
    parts.extend(list("less", filter.exclude.iter().map(String::as_str).collect()));
    parts.extend(match (server.options.share, server.options.lazy) {
        (Some(Share::Project), _) => Some("shared in this work tree".to_owned()),
        (Some(Share::User), _) => Some("shared by all sessions".to_owned()),
        (None, lazy) => lazy.map(|_| "lazy".to_owned()),
    });
    parts.extend(planned.chosen.pin.as_ref().map(|pin| format!("pinned at {}", pin.version())));
    parts.join("; ")
}
