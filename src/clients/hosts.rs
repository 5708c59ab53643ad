//! The editors, SDKs and CI jobs that start an agent themselves, and the setting with which each takes another
//! program for it.

use std::fmt::Write;

use crate::base::text::shell_word;

pub struct Host {
    /// Its name, and where the settings go.
    heading: &'static str,
    /// An agent's name, and a line for it. `{json}` stands for the program's path as a JSON string, which
    /// JavaScript, Python and YAML read too, and `{word}` for the path as a word of the shell.
    lines: &'static [(&'static str, &'static str)],
    /// The line for an agent that speaks ACP itself, with `{name}` and `{argument}` besides.
    acp_line: Option<&'static str>,
}

/// The agents that speak the Agent Client Protocol themselves, each with the argument that makes it do so.
const SPEAK_ACP: [(&str, &str); 5] =
    [("copilot", "--acp"), ("opencode", "acp"), ("gemini", "--acp"), ("qwen", "--acp"), ("kilo", "acp")];

pub const HOSTS: [Host; 5] = [
    Host {
        heading: "VS Code, in your user settings.json",
        lines: &[
            ("claude", r#""claudeCode.claudeProcessWrapper": {json},"#),
            ("codex", r#""chatgpt.cliExecutable": {json},"#),
        ],
        acp_line: None,
    },
    Host {
        heading: r#"Zed, under "agent_servers" in its settings.json"#,
        lines: &[
            (
                "claude",
                r#""claude-acp": { "type": "registry", "env": { "CLAUDE_CODE_EXECUTABLE": {json} } },"#,
            ),
            ("codex", r#""codex-acp": { "type": "registry", "env": { "CODEX_PATH": {json} } },"#),
        ],
        acp_line: Some(r#""{name}": { "type": "custom", "command": {json}, "args": ["{argument}"] },"#),
    },
    Host {
        heading: r#"JetBrains, under "agent_servers" in ~/.jetbrains/acp.json"#,
        lines: &[
            (
                "claude",
                r#""claude": { "command": "npx", "args": ["-y", "@agentclientprotocol/claude-agent-acp"], "env": { "CLAUDE_CODE_EXECUTABLE": {json} } },"#,
            ),
            (
                "codex",
                r#""codex": { "command": "npx", "args": ["-y", "@agentclientprotocol/codex-acp"], "env": { "CODEX_PATH": {json} } },"#,
            ),
        ],
        acp_line: Some(r#""{name}": { "command": {json}, "args": ["{argument}"] },"#),
    },
    Host {
        heading: "An agent SDK",
        lines: &[
            ("claude", "query({ prompt, options: { pathToClaudeCodeExecutable: {json} } })"),
            ("claude", "ClaudeAgentOptions(cli_path={json})"),
            ("codex", "new Codex({ codexPathOverride: {json} })"),
        ],
        acp_line: None,
    },
    Host {
        heading: "A CI job, after a step that runs `mcpsel setup editors`",
        lines: &[
            ("claude", r#"MCPSEL_SELECT=+NAME {word} -p "…""#),
            ("claude", "path_to_claude_code_executable: {json}  # for Claude's GitHub Action"),
            ("codex", r#"MCPSEL_SELECT=+NAME {word} exec "…""#),
        ],
        acp_line: None,
    },
];

impl Host {
    /// What to paste, given each agent's name and its program's path. It is empty if the host has none of them.
    pub fn settings(&self, programs: &[(&str, String)]) -> String {
        let mut lines = Vec::new();
        for (agent, path) in programs {
            let own = self.lines.iter().filter(|(name, _)| name == agent).map(|(_, line)| (*line).to_owned());
            let argument = SPEAK_ACP.iter().find(|(name, _)| name == agent).map(|(_, argument)| argument);
            let acp = self.acp_line.zip(argument);
            let acp =
                acp.map(|(line, argument)| line.replace("{name}", agent).replace("{argument}", argument));
            lines.extend(own.chain(acp).map(|line| {
                if line.contains("{word}") {
                    line.replace("{word}", &shell_word(path))
                } else {
                    line.replace("{json}", &serde_json::json!(path).to_string())
                }
            }));
        }
        let Some(last) = lines.last_mut() else { return String::new() };
        // Not every one of these files allows a comma after its last member.
        last.truncate(last.trim_end_matches(',').len());
        lines.iter().fold(format!("{}:\n", self.heading), |mut text, line| {
            let _ = writeln!(text, "  {line}");
            text
        })
    }
}
