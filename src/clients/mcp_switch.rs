//! mcp-switch.

use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, is_env_or_header};
use crate::config::document::Format;
use crate::config::references::syntax::Syntax;
use crate::config::server::Kind;

const KEYS: Keys = &[
    ("type", Key::Type),
    ("command", Key::CommandLine),
    ("description", Key::Description),
    ("idle_ttl", Key::IdleTtl),
    ("pinned", Key::Pinned),
    ("tools", Key::CliTools),
];

pub static DIALECT: Dialect = Dialect {
    name: "mcp-switch",
    has_groups: true,
    format: Format::Yaml,
    servers_at: &[&["namespaces"]],
    keys: &[KEYS, USUAL],
    transports: &[(Kind::Stdio, Some("mcp")), (Kind::Http, Some("http")), (Kind::Cli, Some("cli"))],
    syntax: Syntax::PLAIN,
    expands: is_env_or_header,
    user_files: |context| {
        [".config/mcp-switch/config.yaml", ".mcp-switch.yaml"].map(|f| context.home.join(f)).into()
    },
    project_files: &["mcp-switch.yaml", "mcp-switch.yml"],
    recognises: |root| root.get("namespaces").is_some(),
    ..Dialect::BASE
};
