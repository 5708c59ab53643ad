//! The programs that mcpsel knows: the clients whose files it reads, and the agents that it can launch.

use std::path::Path;

use super::agent::adapter::Agent;
use super::{
    amazonq, amp, claude, claude_desktop, cline, codex, copilot, cursor, gemini, goose, hermes, kilo, kiro,
    mcp_switch, openclaw, opencode, pi, qwen, roo, switchboard, vscode, windsurf, zed,
};
use crate::base::paths::Context;
use crate::config::dialect::{Dialect, master};
use crate::config::document::Node;
use crate::config::source::{SourceOrBroken, find_files};

/// The first is the default agent.
pub static AGENTS: [&Agent; 8] = [
    &claude::adapter::AGENT,
    &codex::adapter::AGENT,
    &copilot::adapter::AGENT,
    &opencode::adapter::AGENT,
    &gemini::adapter::AGENT,
    &qwen::adapter::AGENT,
    &kilo::adapter::AGENT,
    &pi::adapter::AGENT,
];

impl Agent {
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENTS.into_iter().find(|agent| agent.name == name)
    }
}

/// The clients whose files are read, in the order of a listing.
pub static CLIENTS: [&Dialect; 23] = [
    &claude::DIALECT,
    &codex::DIALECT,
    &copilot::DIALECT,
    &opencode::DIALECT,
    &gemini::DIALECT,
    &qwen::DIALECT,
    &kilo::DIALECT,
    &pi::DIALECT,
    &claude_desktop::DIALECT,
    &cursor::DIALECT,
    &vscode::DIALECT,
    &windsurf::DIALECT,
    &cline::DIALECT,
    &roo::DIALECT,
    &zed::DIALECT,
    &kiro::DIALECT,
    &amazonq::DIALECT,
    &amp::DIALECT,
    &goose::DIALECT,
    &hermes::DIALECT,
    &openclaw::DIALECT,
    &mcp_switch::DIALECT,
    &switchboard::DIALECT,
];

impl Dialect {
    pub fn named(name: &str) -> Option<&'static Self> {
        CLIENTS.into_iter().chain([&master::DIALECT]).find(|dialect| dialect.name.eq_ignore_ascii_case(name))
    }
}

/// Whether this is a client's file whose contents do not tell it from a master file.
pub fn could_pass_for_master(path: &Path) -> bool {
    claude::FILE_NAMES.iter().any(|name| path.ends_with(name))
}

/// The key under which a file would have this entry. It decides how the entry's references are read.
pub fn key_above(entry: &Node) -> &'static str {
    if opencode::is_its_entry(entry) { "mcp" } else { "mcpServers" }
}

/// Every source of one client.
pub fn find(dialect: &'static Dialect, context: &Context) -> Vec<SourceOrBroken> {
    if dialect.is(&claude::DIALECT) {
        return super::claude::sources::find_all(context);
    }
    let found = find_files(dialect, context);
    if dialect.is(&kilo::DIALECT) {
        found.into_iter().map(|found| kilo::allowed(found?)).collect()
    } else {
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::os::Os;
    use crate::clients::{claude, claude_desktop, zed};

    #[test]
    fn every_agent_has_its_own_name_package_and_opening() {
        for agent in AGENTS {
            assert_eq!(agent.name, agent.dialect.name);
            assert_ne!(agent.package, Agent::BASE.package, "{}", agent.name);
            assert_ne!(agent.opening, Agent::BASE.opening, "{}", agent.name);
        }
    }

    #[test]
    fn each_system_has_the_clients_files_in_its_own_places() {
        for (os, expected) in [
            (Os::LINUX, ["/xdg/Claude", "/xdg/zed", "/etc/claude-code"]),
            (
                Os::MACOS,
                [
                    "/me/Library/Application Support/Claude",
                    "/me/.config/zed",
                    "/Library/Application Support/ClaudeCode",
                ],
            ),
        ] {
            let added_env = vec![("XDG_CONFIG_HOME".into(), "/xdg".into())];
            let context = Context { home: "/me".into(), added_env, ..Context::scratch(os).1 };
            let folder = |dialect: &Dialect| (dialect.user_files)(&context)[0].parent().unwrap().to_owned();
            assert_eq!(
                [
                    folder(&claude_desktop::DIALECT),
                    folder(&zed::DIALECT),
                    claude::files::managed_folder(&context)
                ],
                expected.map(std::path::PathBuf::from)
            );
        }
    }
}
