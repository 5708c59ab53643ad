//! The Switchboard tool, which keeps each server in a file of its own.

use crate::config::dialect::spec::{Dialect, Key, Keys};
use crate::config::document::Member;
use crate::config::references::template::Template;

const KEYS: Keys = &[
    ("command", Key::Nested(&[("cmd", Key::Command), ("args", Key::Args), ("env", Key::Env)])),
    ("name", Key::Dropped),
    ("switchboardDescription", Key::Dropped),
];

pub static DIALECT: Dialect = Dialect {
    name: "switchboard",
    servers_at: &[],
    keys: &[KEYS],
    transports: &[],
    project_files: &[".switchboard/mcps/*/.mcp.json"],
    recognises: |root| root.get("name").and(root.at(&["command", "cmd"])).is_some(),
    entries: |root, _| root.get("name").and_then(|name| Member::named_by(name, root)).into_iter().collect(),
    adjust: |root, _, server| {
        if let Some(process) = server.process_mut() {
            process.cwd = Some(Template::text(root.folder().to_string_lossy()));
        }
    },
    ..Dialect::BASE
};
