//! Goose.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, Unit};
use crate::config::document::{self, Format, Member, Node};
use crate::config::references::syntax::Syntax;
use crate::config::references::template::{Part, Template};
use crate::config::references::variables::{Level, Variables, VariablesRequest, in_map};
use crate::config::server::{Field, Kind, Server};

const KEYS: Keys = &[
    ("type", Key::Type),
    ("cmd", Key::Command),
    ("args", Key::Args),
    ("envs", Key::Env),
    ("env_keys", Key::NeedEnv),
    ("uri", Key::Url),
    ("headers", Key::Headers),
    ("description", Key::Description),
    ("enabled", Key::Enabled),
    ("available_tools", Key::Include),
    ("timeout", Key::CallTimeout(Unit::Seconds)),
    ("name", Key::Dropped),
    ("bundled", Key::Dropped),
];

pub static DIALECT: Dialect = Dialect {
    name: "goose",
    format: Format::Yaml,
    servers_at: &[&["extensions"]],
    keys: &[KEYS],
    transports: &[(Kind::Stdio, Some("stdio")), (Kind::Http, Some("streamable_http"))],
    syntax: Syntax { bare: true, ..Syntax::PLAIN },
    expands: |field| matches!(field, Field::Url | Field::Header(_)),
    user_files: |context| vec![folder(context).join("config.yaml")],
    variables,
    recognises: |root| {
        root.get("extensions").is_some_and(Node::is_object) && root.get("mcpServers").is_none()
    },
    entries: |_, mut entries| {
        let built_in = ["builtin", "platform", "frontend", "inline_python"];
        entries.retain(|entry| {
            !built_in.contains(&entry.value.get("type").and_then(Node::as_str).unwrap_or(""))
        });
        entries
    },
    adjust,
    complete: |name, entry| {
        entry.insert("name".to_owned(), name.into());
        entry.entry("enabled").or_insert(true.into());
    },
    ..Dialect::BASE
};

fn folder(context: &Context) -> PathBuf {
    let moved = context.var_path("GOOSE_PATH_ROOT").map(|root| root.join("config"));
    moved.unwrap_or_else(|| context.config_home().join("goose"))
}

/// What `env_keys` names comes from the shell, else from the file that Goose uses where there is no keyring.
fn variables(VariablesRequest { context, .. }: VariablesRequest) -> Variables {
    let secrets = document::read_found(&folder(context).join("secrets.yaml"), Format::Yaml).ok().flatten();
    let mut variables = Variables { is_inherited: |_| false, ..Variables::default() };
    variables.fill(context, Level::User, in_map(secrets.as_ref()));
    variables
}

fn adjust(_: &Node, entry: &Member, server: &mut Server) {
    // To Goose an empty list means every tool.
    server.options.filter.include.take_if(|include| include.is_empty());
    // A remote entry's references are filled from its own `envs` first.
    let mut from_envs = |part: &Part| match part {
        Part::Var { name, .. } | Part::ScriptVar { name, .. } => {
            entry.value.at(&["envs", name]).and_then(Node::as_text).map(Template::text)
        }
        _ => None,
    };
    if server.remote().is_some() {
        server.values_mut().into_iter().for_each(|(_, value)| value.replace(&mut from_envs));
    }
}
