//! `doctor`.

use serde_json::json;

use crate::harness::Home;

const LINE: &str = "eval \"$(mcpsel init bash)\"\n";

#[test]
fn a_sound_set_up_has_no_finding() {
    let home = Home::usual();
    home.set_mode(".mcp-master.json", 0o600);
    home.write(".bashrc", format!("alias claude=/opt/claude\n{LINE}alias claude='claude -c'\n"));
    home.run("doctor").succeeds().says(&["4 servers", "claude is ~/bin/claude", "0 findings"]);
}

#[test]
fn each_finding_has_its_fix() {
    let home = Home::new();
    home.write(".mcp-master.json", json!({
        "mcpServers": {
            "broken": { "command": 1 },
            "absent": { "command": "absent" },
            "unset": { "command": "cat", "args": ["${UNSET}"] },
            "typo": { "command": "cat", "idleTTL": 1, "env": { "API_TOKEN": "SECRET", "B": "${cmd:touch m}" } },
        },
        "groups": { "g": ["nope"] },
        "defaultagent": "claude",
        "agents": { "mine": { "command": "cat" } },
    }));
    home.set_mode(".mcp-master.json", 0o644);
    home.write(".bashrc", format!("{LINE}alias claude=/opt/claude\n"));
    let report = home.run("doctor --json").fails(1, &[]).hides("SECRET").json();
    let findings = report["findings"].as_array().unwrap();
    let expected = [
        ("must be a string", "write"),
        ("not on PATH", "install"),
        ("UNSET is not set", "export UNSET"),
        ("group `g`", "mcpsel ++"),
        ("`defaultagent`", "`defaultAgent`"),
        ("`idleTTL`", "`idleTtl`"),
        ("agent `mine`", "like"),
        ("others can read", "chmod 600"),
        ("later alias", "move"),
    ];
    assert_eq!(findings.len(), expected.len(), "{report:#}");
    for (finding, (message, fix)) in findings.iter().zip(expected) {
        assert!(
            finding["message"].as_str().unwrap().contains(message)
                && finding["fix"].as_str().unwrap().contains(fix),
            "{finding}"
        );
    }
    assert!(!home.path("project/m").exists());
}

#[test]
fn a_missing_shell_line_is_given_for_the_users_shell() {
    let mut home = Home::usual();
    home.set("SHELL", "/usr/bin/fish");
    home.run("doctor").fails(1, &["mcpsel init fish | source"]);
}

#[test]
fn plain_text_credentials_are_named_and_never_shown() {
    let home = Home::usual();
    home.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "c": { "command": "cat", "args": ["--api-key", "SECRET"] } } }),
    );
    let report = home.run("doctor --json").hides("SECRET").json();
    let messages: Vec<_> =
        report["warnings"].as_array().unwrap().iter().map(|warning| &warning["message"]).collect();
    assert_eq!(
        messages,
        [
            "server `jira`: a plain-text credential is in `env.TOKEN`",
            "server `miro`: a plain-text credential is in `url`, `headers.X-Key`",
            "server `c`: a plain-text credential is in `args[1]`",
        ]
    );
}
