//! Plugins that the real Claude Code has installed, as a source of servers.

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::real::offline;
use crate::harness::{Home, Ran, with};

const SETTINGS: &str = ".claude/settings.json";

/// Installs `kit@market` with these servers. `flags` are for `claude plugin install`.
fn install(home: &Home, servers: &Value, manifest: Value, flags: &str) {
    let listing = json!({ "name": "market", "owner": { "name": "x" }, "plugins": [{ "name": "kit", "source": "./kit" }] });
    home.write("market/.claude-plugin/marketplace.json", listing);
    home.write("market/kit/.claude-plugin/plugin.json", with(json!({ "name": "kit" }), manifest));
    home.write("market/kit/.mcp.json", servers);
    for words in ["marketplace add ../market".to_owned(), format!("install kit@market {flags}")] {
        Ran::of(home.command("claude").arg("plugin").args(words.split_whitespace()), "").succeeds();
    }
}

fn add_settings(home: &Home, more: Value) {
    home.write(SETTINGS, with(serde_json::from_str(&home.read(SETTINGS)).unwrap(), more));
}

fn with_claude(body: fn(&mut Agent)) {
    offline(&["claude"], || body(&mut Agent::new("claude")));
}

#[test]
fn a_server_is_listed_completed_and_selected_by_its_short_name() {
    with_claude(|claude| {
        let home = &claude.home;
        let servers = json!({ "browser": home.tagged("browser"), "other": home.tagged("replaced") });
        install(home, &servers, json!({ "mcpServers": { "other": home.tagged("other") } }), "");
        home.servers(json!({ "jira": home.tagged("jira") }));
        home.run("list").succeeds().says(&["browser", "plugin/kit"]);
        home.run("complete claude +bro").succeeds().says(&["+browser"]);
        let first = claude.prompt("+browser").remove(0).to_string();
        assert!(first.contains(r#""mcp__plugin_kit_browser__tag_browser_end""#));
        assert_eq!(home.started(), ["browser"]);
        assert_eq!(claude.offered("+other +jira ++lazy"), "jira other");
        home.started();
        assert_eq!(claude.offered("++own +browser"), "browser other");
        assert_eq!(home.started(), ["browser", "other"]);
    });
}

#[test]
fn the_server_gets_what_it_gets_from_claude_alone_under_any_agent() {
    offline(&["claude", "codex"], || {
        let mut claude = Agent::new("claude");
        claude.home.set("STAGE", "shell");
        let (home, option) =
            (&claude.home, |more| with(json!({ "type": "string", "title": "t", "description": "d" }), more));
        let args = [
            "${CLAUDE_PLUGIN_ROOT}/x",
            "${CLAUDE_PLUGIN_DATA}",
            "${user_config.plain}|${user_config.usual}|${user_config.blank}",
        ];
        let mut options = json!({ "plain": option(json!({})), "usual": option(json!({ "default": "5" })), "blank": option(json!({})) });
        // On macOS a sensitive option would go into the real Keychain.
        options["token"] = option(json!({ "sensitive": cfg!(target_os = "linux") }));
        let server = with(
            home.server("db", &args),
            json!({ "env": { "T": "${user_config.token}" }, "cwd": "${CLAUDE_PLUGIN_ROOT}" }),
        );
        install(
            home,
            &json!({ "db": server }),
            json!({ "userConfig": options }),
            "--config plain=${STAGE} --config token=s3cr$t${X}",
        );
        let seen = |ran: Ran| {
            ran.succeeds();
            let start = home.logged("db", "start").remove(0);
            home.started();
            let env = &start["env"];
            json!([
                start["args"],
                start["cwd"],
                env["T"],
                env["CLAUDE_PLUGIN_ROOT"],
                env["CLAUDE_PLUGIN_DATA"]
            ])
        };
        let alone = seen(claude.launch_alone(""));
        assert!(alone.to_string().contains("shell|5|") && alone[2] == "s3cr$t${X}", "{alone}");
        // A lazy server starts only while the cache is empty.
        assert_eq!(seen(claude.launch("+db ++lazy")), alone);
        assert_eq!(seen(claude.launch("+db")), alone);
        let mut codex = Agent::new("codex");
        codex.home.set("STAGE", "shell");
        codex.home.set("CLAUDE_CONFIG_DIR", home.path(".claude").to_str().unwrap());
        let mut under_codex = seen(codex.launch("+db"));
        under_codex[1] = alone[1].clone();
        assert_eq!(under_codex, alone);
        assert!(!home.run("export claude +db").stdout.contains("s3cr"));
    });
}

#[test]
fn claudes_rules_for_the_server_hold() {
    with_claude(|claude| {
        let home = &claude.home;
        install(home, &json!({ "browser": home.server("browser", &[]) }), json!({}), "");
        let calls = |words: &str| {
            claude.will_call("plugin_kit_browser", "echo", json!({ "text": "hi" }));
            claude.prompt(&format!("{words} --allowedTools=mcp__plugin_kit_browser"));
            let count = home.logged("browser", "tools/call").len();
            home.started();
            count
        };
        assert_eq!(
            [calls("+browser"), calls("+browser ++lazy"), calls("+browser +-browser:echo")],
            [1, 1, 0]
        );
        add_settings(home, json!({ "permissions": { "deny": ["mcp__plugin_kit_browser__echo"] } }));
        assert_eq!([calls("+browser"), calls("+browser ++lazy")], [0, 0]);

        add_settings(home, json!({ "deniedMcpServers": [{ "serverName": "browser" }] }));
        claude.launch("+browser").succeeds();
        assert_eq!(home.started(), ["browser"]);
        add_settings(home, json!({ "deniedMcpServers": [{ "serverName": "plugin:kit:browser" }] }));
        claude.launch_alone("").succeeds();
        claude.launch("+browser").fails(2, &["policy"]);
        claude.launch("+browser ++lazy").fails(2, &["policy"]);
        assert_eq!(home.started(), [""; 0]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_administrators_rules_on_plugins_hold() {
    with_claude(|claude| {
        let home = &claude.home;
        install(home, &json!({ "browser": home.tagged("browser") }), json!({}), "");
        let ours = json!({ "source": "directory", "path": home.path("market") });
        let another = json!({ "source": "github", "repo": "a/b" });
        for (rules, loads) in [
            (json!({ "strictPluginOnlyCustomization": true }), true),
            (json!({ "strictKnownMarketplaces": [ours], "blockedMarketplaces": [another] }), true),
            (json!({ "strictKnownMarketplaces": [another] }), false),
            (json!({ "blockedMarketplaces": [ours] }), false),
            (json!({ "enabledPlugins": { "kit@market": false } }), false),
        ] {
            crate::harness::real::write_in_private_etc(
                home,
                "claude-code/managed-settings.json",
                &rules.to_string(),
            );
            claude.launch_alone("").succeeds();
            assert_eq!(!home.started().is_empty(), loads, "alone: {rules}");
            let code = claude.launch("+browser").code;
            assert_eq!(
                (code, !home.started().is_empty()),
                (Some(if loads { 0 } else { 2 }), loads),
                "{rules}"
            );
        }
    });
}

#[test]
fn a_projects_plugin_needs_approval() {
    with_claude(|claude| {
        let home = &claude.home;
        install(home, &json!({ "browser": home.tagged("browser") }), json!({}), "--scope project");
        home.write(
            "project/.claude/skills/own/.claude-plugin/plugin.json",
            json!({ "name": "own", "mcpServers": { "notes": home.tagged("notes") } }),
        );
        for words in ["run claude +browser -p hi", "test browser", "test notes"] {
            home.run(words).fails(2, &["is not approved"]);
        }
        assert_eq!(home.started(), [""; 0]);
        home.run("trust --yes").succeeds();
        assert_eq!(claude.offered("+browser +notes"), "browser notes");
        home.write("market/kit/.mcp.json", json!({ "browser": home.tagged("changed") }));
        claude.launch("+browser").fails(2, &["is not approved"]);
    });
}

#[test]
fn a_plugins_helper_runs_in_its_folder_and_sees_no_credential() {
    with_claude(|claude| {
        let (home, web) = (&claude.home, Http::tagged("web"));
        let helper = r#"printf '{"seen":"%s %s,%s"}' "$PWD" '${CLAUDE_PLUGIN_ROOT}' "$ANTHROPIC_API_KEY""#;
        install(
            home,
            &json!({ "web": { "type": "http", "url": web.url, "headersHelper": helper } }),
            json!({}),
            "",
        );
        let root = home.path("market/kit").display().to_string();
        for launch in [Agent::launch_alone as fn(&Agent, &str) -> Ran, |claude, _| claude.launch("+web")] {
            launch(claude, "").succeeds();
            assert_eq!(web.requests()[0].headers["seen"], format!("{root} {root},"));
        }
    });
}

/// A plugin as Claude keeps one from a remote marketplace.
fn write_cached_plugin(home: &Home, servers: &Value) {
    let installs = json!([{ "scope": "user", "installPath": home.path("cache/1.0") }]);
    home.write(
        ".claude/plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": { "kit@remote": installs } }),
    );
    home.write(SETTINGS, json!({ "enabledPlugins": { "kit@remote": true } }));
    home.write("cache/1.0/.mcp.json", json!({ "mcpServers": servers }));
}

#[test]
fn installing_a_plugin_changes_no_other_name() {
    let home = Home::new();
    write_cached_plugin(&home, &json!({ "github": home.tagged("plugins") }));
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "github": home.tagged("cursors") } }));
    for (words, source) in [
        ("+github", "cursor"),
        ("++all", "cursor"),
        ("+github@plugin", "plugin/kit"),
        ("+github@plugin/kit", "plugin/kit"),
    ] {
        home.run(&format!("run claude {words} ++dry")).succeeds().says(&[source]);
    }
}

#[test]
fn a_disabled_plugin_is_no_source() {
    let home = Home::new();
    home.servers(json!({}));
    write_cached_plugin(&home, &json!({ "browser": home.tagged("browser") }));
    home.run("run claude +browser ++dry").succeeds();
    home.write("project/.claude/settings.local.json", json!({ "enabledPlugins": { "kit@remote": false } }));
    home.run("run claude +browser").fails(2, &["no server or group is named `browser`"]);
}

#[test]
fn a_missing_option_names_the_command_that_sets_it() {
    let home = Home::new();
    write_cached_plugin(&home, &json!({ "db": home.server("db", &["${user_config.url}"]) }));
    home.write(
        "cache/1.0/.claude-plugin/plugin.json",
        json!({ "name": "kit", "userConfig": { "url": { "required": true } } }),
    );
    home.run("run claude +db").fails(2, &["option `url` is not set", "/plugin configure kit@remote"]);
}

#[test]
fn import_leaves_a_plugins_server_where_it_is() {
    let home = Home::new();
    write_cached_plugin(&home, &json!({ "browser": home.tagged("browser") }));
    home.run("import").succeeds().says(&["found no server to import"]);
    home.run("import browser@plugin").fails(2, &["it belongs to a plugin", "`+browser` selects it"]);
}

#[test]
fn an_unset_variable_arrives_as_it_does_from_claude_alone() {
    with_claude(|claude| {
        let (home, web) = (&claude.home, Http::tagged("web"));
        let local =
            with(home.server("db", &["key=${OPTIONAL_KEY}"]), json!({ "env": { "K": "${OPTIONAL_KEY}" } }));
        let remote = json!({ "type": "http", "url": web.url, "headers": { "key": "Key ${OPTIONAL_KEY}" } });
        install(home, &json!({ "db": local, "web": remote }), json!({}), "");
        for words in [None, Some("+db +web ++lazy"), Some("+db +web")] {
            words.map_or_else(|| claude.launch_alone(""), |words| claude.launch(words)).succeeds();
            let start = home.logged("db", "start").remove(0);
            home.started();
            assert_eq!(
                json!([start["args"][2], start["env"]["K"], web.requests()[0].headers["key"]]),
                json!(["key=${OPTIONAL_KEY}", "${OPTIONAL_KEY}", "Key ${OPTIONAL_KEY}"]),
                "{words:?}"
            );
        }
    });
}

#[test]
fn an_unset_variable_in_the_program_or_the_host_still_stops_the_launch() {
    let home = Home::new();
    let web = json!({ "type": "http", "url": "https://${UNSET}/mcp" });
    write_cached_plugin(&home, &json!({ "db": { "command": "${UNSET}/db" }, "web": web }));
    for words in ["+db", "+web"] {
        home.refuses(words, &["the variable UNSET is not set"]);
    }
}
