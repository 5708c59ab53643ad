//! Each form of rule that lets a server load or keeps it out.

use serde_json::json;

use super::compare::Expected::{Blocked, Loads, LoadsOnlyDirectly};

const CLAUDE_ADMIN: &str = "claude-code/managed-settings.json";
const CLAUDE_USER: &str = ".claude/settings.json";
const POLICY: &str = "policy does not allow";

rows! {
    claude_with_no_rule: claude, Loads, |s| s;
    codex_with_no_rule: codex, Loads, |s| s;
    qwen_with_no_rule: qwen, Loads, |s| s;
    claude_remote_with_no_rule: claude, Loads, |s| s.remote("@ORIGIN@/mcp");
    codex_remote_with_no_rule: codex, Loads, |s| s.remote("@ORIGIN@/mcp");
    qwen_remote_with_no_rule: qwen, Loads, |s| s.remote("@ORIGIN@/mcp");

    #[cfg(target_os = "linux")]
    claude_denies_a_name: claude, Blocked(POLICY),
        |s| s.etc(CLAUDE_ADMIN, json!({ "deniedMcpServers": [{ "serverName": "db" }] }));
    claude_allows_a_command: claude, LoadsOnlyDirectly(POLICY),
        |s| s.write(CLAUDE_USER, json!({ "allowedMcpServers": [{ "serverCommand": s.command_line() }] }));
}
