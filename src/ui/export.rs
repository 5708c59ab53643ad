//! Servers in another client's config format, with a note on whatever that format cannot say.

use std::io::IsTerminal;

use serde_json::{Map, Value};

use crate::base::paths::{Context, lasting_path, lasting_program, utf8};
use crate::base::problem::Result;
use crate::base::text::shell_word;
use crate::clients::agent::route::OWN_SERVER;
use crate::clients::vscode;
use crate::config::credential::fields_with_literals;
use crate::config::dialect::write::{self, Gap, write};
use crate::config::dialect::{Dialect, Key, master, through_shell};
use crate::config::document::{Format, Node};
use crate::config::entry::expand_tildes;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Options, Process, Server, Transport};
use crate::select::{Pick, Selection};
use crate::ui;

/// An editor has neither the shell's PATH nor its variables, so paths are spelt out.
pub fn serving_entry(context: &Context, dialect: &Dialect, selectors: &[String]) -> Result<Value> {
    let mut args = Vec::new();
    if let Some(master) = context.named_master() {
        args.extend(["--config", utf8(&master)?].map(Template::text));
    }
    args.extend(["serve"].into_iter().chain(selectors.iter().map(String::as_str)).map(Template::text));
    let mut process = Process::default();
    if context.os.apps_have_bare_path {
        process.env.insert("PATH".to_owned(), Template::text(lasting_path(context)));
    }
    let transport = Transport::Stdio { command: Template::text(lasting_program(context)?), args, process };
    Ok(write(dialect, OWN_SERVER, &Server { transport, options: Options::default() }, dialect).entry.into())
}

pub fn print(dialect: &Dialect, entries: Map<String, Value>, beside: Map<String, Value>) -> Result<()> {
    let text = write::file(dialect, entries, beside)?;
    // The escape is JSON's, which TOML and YAML share only inside double quotes.
    let is_json = matches!(dialect.format, Format::Jsonc | Format::Json5);
    ui::print(if is_json || std::io::stdout().is_terminal() { ui::terminal_safe_json(&text) } else { text })
}

pub fn entry(
    context: &Context,
    dialect: &Dialect,
    pick: &Pick,
    selection: &Selection,
    inputs: &mut indexmap::IndexMap<String, Value>,
) -> Result<Option<Value>> {
    let name = pick.entry.name();
    let source = &pick.entry.source;
    let mut server = pick.entry.self_contained()?;
    pick.entry.apply_settings(&mut server.options)?;
    server.options.filter.narrow(&pick.tools);
    server.options.disabled = false;
    server.options.lazy = server.options.lazy.or(selection.is_lazy.then_some(true));
    if !dialect.is(&master::DIALECT) {
        expand_tildes(&mut server, context);
    }
    let mut written = write(dialect, name, &server, source.dialect);
    let takes_only_names = dialect.own_keys().any(|(_, key)| *key == Key::NeedEnv);
    let needs_shell = takes_only_names && written.gaps.iter().any(|gap| matches!(gap, Gap::Value(_)));
    let wrapped = needs_shell.then(|| through_shell::wrapped(&server)).flatten();
    if let Some(wrapped) = &wrapped {
        ui::note(format_args!(
            "`{name}` runs through `sh`, since {} does not fill in its variables",
            dialect.name
        ));
        written = write(dialect, name, wrapped, source.dialect);
    }
    let is_only_read_by_mcpsel = |gap: &&Gap| match gap {
        Gap::Value(field) => server.values().iter().any(|(it, value)| it == field && value.is_deferred()),
        gap => matches!(gap, Gap::Key("envFile" | "headersHelper")),
    };
    if let Some(gap) = written.gaps.iter().find(is_only_read_by_mcpsel) {
        return Err(pick
            .entry
            .problem(format!("{} cannot express {gap}, so the server would not get its secret", dialect.name))
            .help(
                "add `--serve`, for one entry through which mcpsel runs the servers and reads their secrets",
            )
            .help(format!(
                "or leave this server out with {}",
                shell_word(&format!("+-{}", pick.entry.word()))
            )));
    }
    // Without its filter the server would offer more than it does now, and an unfilled reference is a wrong value.
    if let Some(gap) = written.gaps.iter().find(|gap| !matches!(gap, Gap::Key(_) | Gap::Tuning(_))) {
        ui::note(format_args!(
            "`{name}` is left out: {} cannot express {gap}; `--serve` can carry it",
            dialect.name
        ));
        return Ok(None);
    }
    if let Some(fields) = fields_with_literals(&server) {
        ui::note(format_args!("`{name}` is printed with a plain-text credential in {fields}"));
    }
    for gap in &written.gaps {
        ui::note(format_args!(
            "`{name}`: {} cannot express {gap}, which is left off; `--serve` can carry it",
            dialect.name
        ));
    }
    for part in server.values().iter().flat_map(|(_, value)| value.all_parts()) {
        if let Part::Input(id) = part {
            let asked = || serde_json::json!({ "id": id, "type": "promptString", "password": true });
            inputs.insert(id.clone(), vscode::input(&source.root, id).map_or_else(asked, Node::to_json));
        }
    }
    Ok(Some(written.entry.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::os::Os;
    use crate::clients::known::CLIENTS;

    #[test]
    fn on_macos_the_switchboards_entry_has_the_shells_path_in_every_dialect() {
        for (os, has_path) in [(Os::MACOS, true), (Os::LINUX, false)] {
            let (_folder, mut context) = Context::scratch(os);
            context.added_env.push(("PATH".into(), "/opt/homebrew/bin:.::/bin:/opt/homebrew/bin".into()));
            for dialect in CLIENTS.into_iter().filter(|dialect| !dialect.transports.is_empty()) {
                let entry = serving_entry(&context, dialect, &[]).unwrap().to_string();
                assert_eq!(entry.contains(r#""PATH":"/opt/homebrew/bin:/bin""#), has_path, "{entry}");
            }
        }
    }
}
