//! Kilo, which takes a selection as `OpenCode` does.

use super::{DIALECT, FILES, forbidden_in_project};
use crate::clients::agent::{Agent, Grammar};
use crate::clients::opencode::adapter::{OPENCODE, read};
use crate::clients::opencode::addons;
use crate::clients::opencode::conversations::Log;
use crate::clients::opencode::variant::Variant;
use crate::config::references::variables::is_among;

pub static AGENT: Agent = Agent {
    name: "kilo",
    package: "@kilocode/cli",
    opening: include_str!("opening.json"),
    conversations: Some(&Log { folder: "kilo" }),
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "agent auth cloud completion config console daemon db debug export github help import mcp \
            models plug plugin pr profile providers remote roll-call session stats uninstall upgrade worktree",
        one_value: "--agent --attach --command --cwd --dir --format --hostname --log-level -m --model --mdns-domain -p \
            --password --port --prompt --replay-limit -s --session --title -u --username --variant --worktree",
        ..OPENCODE.grammar
    },
    read: |launch| read(&KILO, launch),
    addons: |context, line| addons::read(&KILO, context, line),
    ..OPENCODE
};

static KILO: Variant = Variant {
    dialect: &DIALECT,
    variable_prefix: "KILO",
    schema: "https://app.kilo.ai/config.json",
    config_folders: &[".kilocode", ".kilo"],
    managed_files: &FILES,
    borrowed_files: &["opencode.json", "opencode.jsonc"],
    reads_main_checkout: true,
    loads_project_file: |root| forbidden_in_project(root).is_none(),
    withholds: |name| is_among("KILO_SERVER_* KILO_BROWSER_BROKER_* KILO_CONFIG*", name),
    // A running daemon would hold the conversation, with the servers that it was started with.
    switches: &["KILO_NO_DAEMON"],
};
