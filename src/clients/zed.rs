//! Zed. A server that an extension provides has no command in the file, so it is not listed.

use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit, defined_only};
use crate::config::server::Kind;

const KEYS: Keys = &[
    ("enabled", Key::Enabled),
    ("timeout", Key::CallTimeout(Unit::Seconds)),
    ("command", Key::Nested(&[("path", Key::Command), ("args", Key::Args), ("env", Key::Env)])),
];

pub static DIALECT: Dialect = Dialect {
    name: "zed",
    servers_at: &[&["context_servers"]],
    keys: &[USUAL, KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, None)],
    user_files: |context| {
        // On macOS, Zed does not follow XDG_CONFIG_HOME.
        let folder =
            if context.os.apps_follow_xdg { context.config_home() } else { context.home.join(".config") };
        vec![folder.join("zed/settings.json")]
    },
    project_files: &[".zed/settings.json"],
    recognises: |root| root.get("context_servers").is_some(),
    entries: defined_only,
    ..Dialect::BASE
};
