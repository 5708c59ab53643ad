//! GitHub Copilot CLI. It also reads a project's `.mcp.json`, which is listed as Claude's.

pub mod adapter;
pub mod addons;
mod conversations;
pub mod files;

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::master;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit, ValueOf, keep_empty_values};
use crate::config::references::syntax::{Syntax, is_variable_name};
use crate::config::references::template::{Part, Template};
use crate::config::server::{Kind, Server, Transport};

const KEYS: Keys = &[
    ("type", Key::Type),
    ("cwd", Key::Cwd),
    ("tools", Key::Include),
    ("excludeTools", Key::Exclude),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("oauthClientId", Key::ClientId),
    ("oauthScopes", Key::ScopeList),
];

pub static DIALECT: Dialect = Dialect {
    name: "copilot",
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, Some("local")), (Kind::Http, Some("http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { bare: true, defaults: true, ..Syntax::PLAIN },
    user_files: |context| vec![home(context).join("mcp-config.json")],
    project_files: &[".github/mcp.json"],
    starts_servers_where_launched: true,
    settle,
    entries: master::or_bare_map,
    complete: |_, entry| {
        entry.entry("tools").or_insert_with(|| vec!["*"].into());
    },
    ..Dialect::BASE
};

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("COPILOT_HOME", ".copilot")
}

/// An `env` value that is just the name of a set variable stands for that variable, and references in `args`
/// are filled from the entry's `env` first.
fn settle(server: &mut Server, value_of: ValueOf) {
    keep_empty_values(server, value_of);
    let Transport::Stdio { args, process, .. } = &mut server.transport else { return };
    for value in process.env.values_mut() {
        if let Some(name) = value.as_text().filter(|text| is_variable_name(text) && value_of(text).is_some())
        {
            *value = Template::var(name);
        }
    }
    for arg in args {
        arg.replace(&mut |part| match part {
            Part::Var { name, .. } | Part::ScriptVar { name, .. } => process.env.get(name).cloned(),
            _ => None,
        });
    }
}
