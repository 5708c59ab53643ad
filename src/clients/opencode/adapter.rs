//! `OpenCode`.

use super::variant::Variant;
use super::{DIALECT, family};
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::grammar::Grammar;

pub static AGENT: Agent = Agent {
    name: "opencode",
    package: "opencode-ai",
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "agent auth completion console db debug export generate github import mcp models plug plugin \
            providers session stats uninstall upgrade",
        one_value: "--agent --attach --command --cwd --dir --format --hostname --log-level -m --model --mdns-domain -p \
            --password --port --prompt --replay-limit -s --session --title -u --username --variant",
        many_values: "--cors -f --file",
        elsewhere: "attach --attach",
        ..Grammar::NONE
    },
    read: |launch| family::read(&OPENCODE, launch),
    ..family::BASE
};

static OPENCODE: Variant = Variant {
    dialect: &DIALECT,
    variable_prefix: "OPENCODE",
    schema: "https://opencode.ai/config.json",
    config_folders: &[".opencode"],
    managed_files: &["opencode.json", "opencode.jsonc"],
    ..Variant::BASE
};
