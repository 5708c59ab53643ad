//! `doctor`.

use serde_json::json;

use crate::harness::{Home, with};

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

#[test]
fn fix_moves_credentials_into_private_files_and_servers_get_the_same_values() {
    let home = Home::new();
    let args =
        ["--token", "SECRET \"1\" $${x}", "postgres://SECRET2:SECRET2@${HOST:-db}/app", "--api-key=SECRET3"];
    let env = json!({ "PIN_PASSWORD": 1_234_567, "AUTH": "Bearer SECRET4", "KEY": "${UNSET:-SECRET5}", "LEVEL": "debug" });
    let servers = json!({ "mcpServers": { "../a": with(home.server("a", &args), json!({ "env": env })) } });
    home.write(".mcp-master.json", format!("// mine\n{servers:#}"));
    home.write(".bashrc", LINE);
    let received = || {
        home.start(home.claude("+../a").entry("../a")).succeeds();
        let start = home.logged("a", "start").pop().unwrap();
        (
            start["args"].clone(),
            ["PIN_PASSWORD", "AUTH", "KEY", "LEVEL"].map(|name| start["env"][name].clone()),
        )
    };

    home.run("doctor --fix").succeeds().says(&["moved `env.AUTH` of `../a`", "0 findings\n"]).hides("SECRET");
    let text = home.read(".mcp-master.json");
    // The one that is left is the user's name.
    assert_eq!(text.matches("SECRET").count(), 1, "{text}");
    assert!(text.starts_with("// mine") && text.contains(r#""LEVEL": "debug""#));
    assert!(text.contains(r#""Bearer ${file:~/.local/state/mcpsel/secrets/..-a.env.AUTH}""#), "{text}");
    assert_eq!(home.mode(".local/state/mcpsel/secrets/..-a.env.AUTH"), 0o600);
    let (args, env) = received();
    assert_eq!(
        args.as_array().unwrap()[2..],
        ["--token", "SECRET \"1\" ${x}", "postgres://SECRET2:SECRET2@db/app", "--api-key=SECRET3"]
    );
    assert_eq!(env, ["1234567", "Bearer SECRET4", "SECRET5", "debug"]);

    home.run("doctor --fix").succeeds().hides("moved");
    assert_eq!(home.read(".mcp-master.json"), text);
}

#[test]
fn fix_keeps_a_secrets_own_line_ending() {
    for token in ["hush\r", "hush\n", "hush\r\n"] {
        let home = Home::with_servers(
            json!({ "a": { "command": "printenv", "args": ["TOKEN"], "env": { "TOKEN": token } } }),
        );
        home.run("doctor --fix").says(&["moved `env.TOKEN`"]);
        assert_eq!(home.start(home.claude("+a").entry("a")).stdout, format!("{token}\n"));
    }
}

#[test]
fn fix_never_writes_over_an_earlier_secret() {
    let home = Home::new();
    for token in ["first", "second"] {
        home.servers(json!({ "a": { "command": "cat", "env": { "TOKEN": token } } }));
        home.run("doctor --fix");
    }
    let read = |file| home.read(&format!(".local/state/mcpsel/secrets/{file}"));
    assert_eq!([read("a.env.TOKEN"), read("a.env.TOKEN.2")], ["first\n", "second\n"]);
}

#[test]
fn import_and_export_name_the_fields_that_hold_credentials() {
    let home = Home::new();
    home.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "a": { "command": "cat", "env": { "API_KEY": "SECRET" } } } }),
    );
    home.run("import")
        .succeeds()
        .says(&["`a` has a plain-text credential in `env.API_KEY`", "doctor --fix"])
        .hides("SECRET");
    let exported = home.run("export claude").succeeds();
    assert_eq!(exported.stderr, "mcpsel: `a` is printed with a plain-text credential in `env.API_KEY`\n");
}
