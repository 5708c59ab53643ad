//! What `list NAME` shows of one server or group. No configured value is in it.

use console::style;
use serde_json::{Map, Value};

use super::cost::Cost;
use super::inventory::{Row, members_line};
use super::terminal_safe_json;
use crate::base::text::{one_line, pasteable, printable, without_secret};
use crate::config::dialect::master;
use crate::config::entry::Entry;
use crate::config::server::{Field, Server, Transport, origin};
use crate::config::template::{Part, Template};
use crate::config::write::write;
use crate::select::Picks;

const HIDDEN: &str = "***";

pub fn of_server(row: &Row, definition: &Map<String, Value>, routes: &[(&str, String)]) -> String {
    let mut facts = vec![("from", format!("{} ({})", row.entry.place(), row.sources()))];
    facts.extend((!row.groups.is_empty()).then(|| ("groups", row.groups.join(" "))));
    facts.extend(row.pin_summary().map(|summary| ("pinned", summary.to_owned())));
    let unmeasured = || format!("not measured yet; run `mcpsel test {}`", pasteable(row.word()));
    facts.push(("cost", row.cost.map_or_else(unmeasured, Cost::summary)));
    facts.extend(routes.iter().map(|(agent, route)| ("route", format!("{agent}: {route}"))));
    let mut definition = definition.clone();
    definition.shift_remove("description");
    let json = terminal_safe_json(&format!("{:#}", Value::from(definition)));
    format!("{}\n{json}\n", heading(&format!("+{}", row.word()), &row.about(), &facts))
}

pub fn of_group(selector: &str, picks: &Picks, rows: &[&Row]) -> String {
    let cost: Option<Cost> = rows.iter().map(|row| row.cost).sum();
    let unmeasured = || format!("not all measured yet; run `mcpsel test {}`", pasteable(selector));
    heading(
        selector,
        "a group",
        &[("servers", members_line(picks)), ("cost", cost.map_or_else(unmeasured, Cost::summary))],
    )
}

fn heading(selector: &str, about: &str, facts: &[(&str, String)]) -> String {
    let title = format!("{}  {}", style(printable(selector)).bold().cyan(), one_line(about));
    let facts = facts
        .iter()
        .map(|(label, text)| format!("{} {}", style(format!("{label:<7}")).dim(), one_line(text)));
    [title.trim_end().to_owned()].into_iter().chain(facts).map(|line| line + "\n").collect()
}

/// The definition in the master file's dialect. References stay, since they say where a value comes from.
pub fn masked_definition(entry: &Entry, server: &Server) -> Map<String, Value> {
    let mut server = server.clone();
    for (field, value) in server.values_mut() {
        *value = masked(field, value);
    }
    server.options.foreign.values_mut().for_each(|value| *value = HIDDEN.into());
    if let Transport::Remote(remote) = &mut server.transport {
        remote.headers_helper = remote.headers_helper.as_ref().map(|_| HIDDEN.to_owned());
    }
    let mut definition = write(&master::DIALECT, entry.name, &server, entry.source.dialect).entry;
    if let Transport::Cli { tools, .. } = &server.transport {
        // A command's words are its arguments.
        definition.insert("tools".to_owned(), tools.keys().cloned().collect());
    }
    definition
}

fn masked(field: Field, value: &Template) -> Template {
    let parts = value.parts().iter().enumerate().map(|(at, part)| match part {
        Part::Text(text) => Part::Text(match field {
            Field::Url if at == 0 => masked_address(text, value.parts().len() == 1),
            // Further words in a command are arguments that were put in the wrong place.
            Field::Command => match text.split_once(char::is_whitespace) {
                Some((program, _)) => format!("{} {HIDDEN}", without_secret(program)),
                None => without_secret(text).into_owned(),
            },
            _ if field.is_path() => without_secret(text).into_owned(),
            _ => HIDDEN.to_owned(),
        }),
        Part::Var { name, default } => {
            Part::Var { name: name.clone(), default: default.as_ref().map(|default| masked(field, default)) }
        }
        Part::ScriptVar { name, .. } => Part::Var { name: name.clone(), default: None },
        Part::File(path) => Part::File(masked(Field::EnvFile, path)),
        Part::Cmd(_) => Part::Cmd(HIDDEN.to_owned()),
        other => other.clone(),
    });
    parts.collect()
}

/// `is_whole` is false if a reference follows, and then what looks like the host may be a user's token.
fn masked_address(text: &str, is_whole: bool) -> String {
    match text.split_once("://") {
        Some((scheme, rest)) if !is_whole && !rest.contains('/') => {
            format!("{scheme}://{}", if rest.is_empty() { "" } else { HIDDEN })
        }
        Some((_, rest)) if rest.trim_end_matches('/').contains(['/', '?', '#']) => {
            format!("{}/{HIDDEN}", origin(text))
        }
        _ => origin(text),
    }
}
