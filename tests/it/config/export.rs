//! `export`.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::sources::user_file;
use crate::harness::{Home, MCPSEL, Ran, properties, with};

const CLIENTS: [&str; 22] = [
    "claude",
    "codex",
    "copilot",
    "opencode",
    "gemini",
    "qwen",
    "kilo",
    "pi",
    "claude-desktop",
    "cursor",
    "vscode",
    "windsurf",
    "cline",
    "roo",
    "zed",
    "kiro",
    "amazonq",
    "amp",
    "goose",
    "hermes",
    "openclaw",
    "mcp-switch",
];

#[test]
fn references_are_translated_and_never_resolved() {
    let web = json!({ "url": "https://a.invalid", "headers": { "Authorization": "Bearer ${T}" } });
    let mut home =
        Home::with_servers(json!({ "a": { "command": "cat", "env": { "T": "${T}" } }, "web": web }));
    home.set("T", "SECRET");
    for (client, needles) in [
        ("cursor", [r#""T": "${env:T}""#, r#""url": "https://a.invalid""#]),
        ("vscode", [r#""servers""#, r#""type": "http""#]),
        ("opencode", [r#""T": "{env:T}""#, r#""type": "remote""#]),
        ("codex", [r#"env_vars = ["T"]"#, r#"bearer_token_env_var = "T""#]),
        ("hermes", ["mcp_servers:", "Bearer ${T}"]),
    ] {
        assert_eq!(
            home.run(&format!("export {client}")).succeeds().says(&needles).hides("SECRET").stderr,
            ""
        );
    }
}

#[test]
fn it_says_what_a_dialect_cannot_express_and_never_drops_a_filter() {
    let servers = json!({ "a": { "command": "cat", "cwd": "/" }, "v": { "command": "cat", "args": ["${V}"] }, "b": { "command": "cat" }, "web": { "url": "https://a.invalid" } });
    let ran = Home::with_servers(servers).run("export claude-desktop +a +v +b:read +web").succeeds();
    assert_eq!(ran.json(), json!({ "mcpServers": { "a": { "command": "cat", "args": [] } } }));
    ran.says(&[
        "`cwd`",
        "`v` is left out: claude-desktop cannot express the value of `args[0]`",
        "`b` is left out",
        "tool filter",
        "`web` is left out",
        "http transport",
    ]);
}

#[test]
fn a_secret_that_the_client_could_not_read_is_refused() {
    let web = json!({ "url": "https://a.invalid", "headers": { "Authorization": "Bearer SECRET-1" } });
    let home = Home::with_servers(json!({
        "web": web,
        "asks": { "command": "cat", "args": ["${cmd:x}"] },
        "dotenv": { "command": "cat", "envFile": "/a.env" },
        "plain": { "command": "cat" },
    }));
    home.run("doctor --fix").says(&["moved"]);
    for name in ["web", "asks", "dotenv"] {
        let refused = home.run(&format!("export claude +plain +{name}"));
        assert_eq!(
            refused.fails(2, &["would not get its secret", "--serve", &format!("+-{name}")]).stdout,
            ""
        );
    }
    home.run("export claude +-web +-asks +-dotenv").succeeds().says(&["plain"]);
    home.run("export claude +web --serve").succeeds().hides("SECRET");
}

#[test]
fn goose_is_told_the_variables_of_a_remote_server() {
    let web =
        json!({ "url": "https://a.invalid/${TEAM}", "headers": { "Authorization": "Bearer ${TOKEN}" } });
    let ran = Home::with_servers(json!({ "web": web })).run("export goose").succeeds();
    let file: Value = serde_saphyr::from_str(&ran.stdout).unwrap();
    assert_eq!(file["extensions"]["web"]["env_keys"], json!(["TOKEN", "TEAM"]));
}

#[test]
fn goose_gets_a_local_servers_variables_through_a_shell() {
    let script = r#"printf '%s|' "$KEY" "$@""#;
    let entry = json!({ "command": "sh", "args": ["-c", script, "sh", "it's `${TOKEN}`", ""], "env": { "KEY": "k ${TOKEN}" } });
    let mut home = Home::with_servers(json!({ "a": entry }));
    let file: Value = serde_saphyr::from_str(&home.run("export goose").succeeds().stdout).unwrap();
    let exported = &file["extensions"]["a"];
    assert_eq!(exported["env_keys"], json!(["TOKEN"]));
    home.set("TOKEN", "a $b");
    let ran = home.start(&json!({ "command": exported["cmd"], "args": exported["args"] }));
    assert_eq!(ran.stdout, "k a $b|it's `a $b`||");
}

#[test]
fn codex_gets_the_whole_oauth_client() {
    let oauth = json!({ "clientId": "id", "clientSecret": "secret", "callbackPort": 8123 });
    let home = Home::with_servers(json!({ "web": { "url": "https://a.invalid", "oauth": oauth } }));
    let file: Value = toml::from_str(&home.run("export codex").succeeds().stdout).unwrap();
    let expected = json!({ "client_id": "id", "client_secret": "secret", "callback_port": 8123 });
    assert_eq!(file["mcp_servers"]["web"]["oauth"], expected);
}

fn entry() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![4 => "[a-z0-9 é'\"\\\\:#,*-]{0,8}|true|null|1\\.0|~", 1 => "x?\\$\\{V\\}|\\$\\$\\{V\\}|\\$V|\\{env:V\\}|\\$\\{V:-d\\}"];
    let map = || prop::collection::btree_map("[A-C]", text(), 1..3);
    let local = (prop::collection::vec(text(), 1..3), map())
        .prop_map(|(args, env)| json!({ "command": "/my bin/x", "args": args, "env": env }));
    let remote = ("http|sse", map()).prop_map(|(kind, headers)| json!({ "type": kind, "url": format!("https://a.invalid/{kind}"), "headers": headers }));
    let more = [
        json!({}),
        json!({ "timeout": 90000 }),
        json!({ "excludeTools": ["a"] }),
        json!({ "includeTools": ["a", "b"] }),
        json!({ "includeTools": ["a*"] }),
    ];
    (prop_oneof![local, remote], prop::sample::select(more.to_vec()))
        .prop_map(|(entry, more)| with(entry, more))
}

proptest! {
    #![proptest_config(properties(6))]

    #[test]
    fn export_then_read_gives_the_same_servers(entries in prop::collection::vec(entry(), 12)) {
        let mut servers: Value = entries.into_iter().enumerate().map(|(n, entry)| (format!("s {n}.é"), entry)).collect();
        servers["plain"] = json!({ "command": "x", "args": ["y"] });
        let home = Home::with_servers(servers.clone());
        for client in CLIENTS {
            let exported = home.run(&format!("export {client}")).succeeds();
            let reader = Home::new();
            reader.write(&user_file(client), &exported.stdout);
            reader.run("import").succeeds();
            let read = reader.run("export master").succeeds().json()["mcpServers"].clone();
            prop_assert_eq!(&read["plain"], &servers["plain"]);
            for (name, entry) in servers.as_object().unwrap().iter().filter(|(name, _)| !exported.stderr.contains(&format!("`{name}`"))) {
                // A dialect with no word for the protocol leaves it to the address.
                let typed = entry.get("type").map_or(json!({}), |kind| json!({ "type": read[name].get("type").unwrap_or(kind) }));
                prop_assert_eq!(&with(read[name].clone(), typed), entry, "{}:\n{}", client, exported.stdout);
            }
        }
    }
}

#[test]
fn an_editor_is_given_no_path_that_an_upgrade_or_a_cleaning_removes() {
    let home = Home::usual();
    let copy = |path: &str| {
        std::fs::remove_file(home.write(path, "")).unwrap();
        // Another thread may fork while a file is open for writing here, which would make it busy to run.
        Ran::of(home.command("cp").arg(MCPSEL).arg(home.path(path)), "").succeeds();
        home.path(path)
    };
    let export = |program| Ran::of(home.command(program).args(["export", "cursor", "--serve"]), "");
    let versioned = copy("brew/Cellar/mcpsel/1.0/bin/mcpsel");
    std::fs::remove_file(home.path("bin/mcpsel")).unwrap();
    home.link("bin/mcpsel", &versioned);
    let saved = export(versioned).succeeds().json()["mcpServers"]["mcpsel"]["command"].clone();
    assert_eq!(saved, home.path("bin/mcpsel").to_str().unwrap());

    std::fs::remove_file(home.path("bin/mcpsel")).unwrap();
    let refused = export(copy(".cache/runner/mcpsel")).fails(2, &["runs from a cache"]);
    assert_eq!(refused.stdout, "");
}

#[test]
fn a_tool_that_the_server_is_known_to_lack_is_not_written_into_a_filter() {
    let home = Home::new();
    home.servers(json!({ "db": home.server("db", &[]) }));
    home.run("tools db").succeeds();
    assert_eq!(home.run("export codex +db +-db:crahs").fails(2, &["did you mean `crash`?"]).stdout, "");
}
