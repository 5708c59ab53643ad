//! What `list NAME` shows of one server or group. No secret is in it.

use console::style;
use serde_json::{Map, Value};

use super::cost::Cost;
use super::inventory::{Row, members_line};
use super::terminal_safe_json;
use crate::base::mask::HIDDEN;
use crate::base::mask::ordinary::{marks_a_credential, secret_spans};
use crate::base::text::{one_line, pasteable, printable, without_secret};
use crate::config::credential::is_marked_as_secret;
use crate::config::dialect::master;
use crate::config::dialect::write::write;
use crate::config::entry::Entry;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Field, Server, Transport};
use crate::select::Picks;

/// `ways` has each agent with what a launch of it would do with the server.
pub fn of_server(row: &Row, definition: &Map<String, Value>, ways: &[(&str, String)]) -> String {
    let mut facts = vec![("from", format!("{} ({})", row.entry.place(), row.sources()))];
    let settings = row.entry.settings.as_ref().map(|settings| &settings.member);
    facts.extend(settings.map(|it| ("set", format!("{} at {}", it.value.to_json(), it.place()))));
    facts.extend((!row.groups.is_empty()).then(|| ("groups", row.groups.join(" "))));
    facts.extend(row.pin_summary().map(|summary| ("pinned", summary.to_owned())));
    facts.extend(row.entry.options().sandbox.as_ref().map(|sandbox| ("sandbox", sandbox.summary())));
    let unmeasured = || format!("not measured yet; run `mcpsel test {}`", pasteable(row.word()));
    facts.push(("cost", row.cost.map_or_else(unmeasured, Cost::summary)));
    facts.extend(ways.iter().map(|(agent, way)| ("under", format!("{agent}: {way}"))));
    let mut definition = definition.clone();
    definition.shift_remove("description");
    let json = terminal_safe_json(&format!("{:#}", Value::from(definition)));
    format!("{}\n{json}\n", heading(&format!("+{}", row.word()), &row.about(), &facts))
}

pub fn of_group(selector: &str, picks: &Picks, rows: &[&Row]) -> String {
    let cost: Option<Cost> = rows.iter().map(|row| row.cost).sum();
    let unmeasured = || format!("not all measured yet; run `mcpsel test {}`", pasteable(selector));
    let mut facts = vec![(if picks.addons.is_empty() { "servers" } else { "members" }, members_line(picks))];
    // Skills and plugins have their costs in a table of their own.
    facts.extend((!picks.has_only_addons()).then(|| ("cost", cost.map_or_else(unmeasured, Cost::summary))));
    heading(selector, "a group", &facts)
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
    let args = server.args();
    let mut server = server.clone();
    for (field, value) in server.values_mut() {
        *value = masked(field, value, is_marked_as_secret(field, args));
    }
    server.options.foreign.values_mut().for_each(|value| *value = HIDDEN.into());
    if let Transport::Remote(remote) = &mut server.transport {
        remote.headers_helper = remote.headers_helper.as_ref().map(|_| HIDDEN.to_owned());
    }
    let mut definition = write(&master::DIALECT, entry.name(), &server, entry.source.dialect).entry;
    if let Transport::Cli { tools, .. } = &server.transport {
        // A command's words are its arguments.
        definition.insert("tools".to_owned(), tools.keys().cloned().collect());
    }
    definition
}

fn masked(field: Field, value: &Template, is_credential: bool) -> Template {
    // The text is judged as a whole, with a dot for each reference, since that fits a path, a host and a number.
    let outlines = value.parts().iter().map(|part| if let Part::Text(text) = part { text } else { "." });
    let secrets = secret_spans(&outlines.clone().collect::<String>(), is_credential);
    let mut end = 0;
    let parts = value.parts().iter().zip(outlines).map(|(part, outline)| {
        let start = end;
        end += outline.len();
        let mut within = secrets.iter().filter(|secret| secret.start < end && start < secret.end);
        match part {
            // Further words in a command are arguments that were put in the wrong place.
            Part::Text(text) if field.is_path() => Part::Text(match text.split_once(char::is_whitespace) {
                Some((program, _)) if field == Field::Command => {
                    format!("{} {HIDDEN}", without_secret(program))
                }
                _ => without_secret(text).into_owned(),
            }),
            Part::Text(text) => Part::Text(within.rfold(text.clone(), |mut text, secret| {
                text.replace_range(secret.start.max(start) - start..secret.end.min(end) - start, HIDDEN);
                text
            })),
            Part::Var { name, default } => {
                let is_credential = within.next().is_some() || marks_a_credential(name);
                Part::Var {
                    name: name.clone(),
                    default: default.as_ref().map(|it| masked(field, it, is_credential)),
                }
            }
            Part::ScriptVar { name, .. } => Part::Var { name: name.clone(), default: None },
            Part::File(path) => Part::File(masked(Field::EnvFile, path, false)),
            Part::Cmd(_) => Part::Cmd(HIDDEN.to_owned()),
            other => other.clone(),
        }
    });
    parts.collect()
}
