//! The pi coding agent: its dialect, and which tools an entry leaves within the model's reach.

pub mod adapter;
pub mod addons;
mod conversations;
pub mod resources;

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::spec::{
    Dialect, Key, Keys, USUAL, Unit, ValueOf, defined_only, is_env_or_header,
};
use crate::config::document::Node;
use crate::config::filter::ToolFilter;
use crate::config::references::syntax::Syntax;
use crate::config::server::{Field, Kind, Server};

const OAUTH: Keys = &[
    ("clientId", Key::ClientId),
    ("clientSecret", Key::ClientSecret),
    ("scope", Key::ScopeLine),
    ("callbackPort", Key::CallbackPort),
];

const KEYS: Keys = &[
    ("type", Key::Type),
    ("cwd", Key::Cwd),
    ("description", Key::Description),
    ("enabled", Key::Enabled),
    ("timeout", Key::CallTimeout(Unit::Seconds)),
    ("oauth", Key::Nested(OAUTH)),
];

/// The exposure of a tool that the model can in no way reach.
pub const HIDDEN: &str = "hidden";

pub static DIALECT: Dialect = Dialect {
    name: "pi",
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, None)],
    bare_url: Some(Kind::Http),
    syntax: Syntax { bang: true, ..Syntax::PLAIN },
    expands: |field| is_env_or_header(field) || field == Field::OAuth,
    user_files: |context| vec![agent_folder(context).join("mcp.json")],
    project_files: &[".pi/mcp.json"],
    project_folders: |context| vec![&context.cwd],
    settle: expand_tildes_in_args,
    recognises: |root| {
        root.get("$schema").and_then(Node::as_str).is_some_and(|schema| schema.contains("//pi.dev/"))
    },
    entries: defined_only,
    adjust: |_, entry, server| server.options.filter.narrow(&reachable_tools(&entry.value)),
    ..Dialect::BASE
};

pub fn agent_folder(context: &Context) -> PathBuf {
    let given = context.flag_values(DIALECT.name, &["--agent-dir"]).next_back();
    given.map_or_else(
        || context.var_or_home("PI_CODING_AGENT_DIR", ".pi/agent"),
        |folder| context.path(folder),
    )
}

/// The tools that the entry's `exposure` and `toolExposure` do not hide. Where a tool fits both a hidden pattern
/// and an exception to it, it counts as hidden, unless the pattern is `*`.
pub fn reachable_tools(entry: &Node) -> ToolFilter {
    let rules = || entry.members_at(&["toolExposure"]);
    let is_hidden = |exposure: &Node| exposure.as_str() == Some(HIDDEN);
    let usual = entry.at(&["toolExposure", "*"]).or(entry.get("exposure"));
    let named = |hidden| {
        let tools = rules().filter(|rule| rule.name() != "*" && is_hidden(&rule.value) == hidden);
        tools.map(|rule| rule.name().to_owned()).collect()
    };
    ToolFilter { include: usual.is_some_and(is_hidden).then(|| named(false)), exclude: named(true) }
}

fn expand_tildes_in_args(server: &mut Server, value_of: ValueOf) {
    let Some(home) = value_of("HOME") else { return };
    for (_, value) in server.values_mut().into_iter().filter(|(field, _)| matches!(field, Field::Arg(_))) {
        value.expand_tilde(&home.to_string_lossy());
    }
}
