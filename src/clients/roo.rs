//! Roo Code.

use super::cline;
use super::vscode::extension_settings;
use crate::config::dialect::spec::{Dialect, Key, USUAL};
use crate::config::references::syntax::Syntax;
use crate::config::server::Kind;

pub static DIALECT: Dialect = Dialect {
    name: "roo",
    keys: &[USUAL, cline::KEYS, &[("disabledTools", Key::Exclude)]],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("streamable-http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { workspace: true, ..Syntax::PREFIXED },
    user_files: |context| {
        vec![extension_settings(context, "rooveterinaryinc.roo-cline").join("mcp_settings.json")]
    },
    project_files: &[".roo/mcp.json"],
    ..Dialect::BASE
};
