//! What is particular to the real Kilo and the real pi.

use serde_json::json;

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::{Home, Ran, with};

/// Kilo's daemon, for as long as this lives.
struct Daemon<'a>(&'a Home);

impl<'a> Daemon<'a> {
    fn start(home: &'a Home) -> Self {
        let daemon = Self(home);
        // Kilo gives its daemon ten seconds to start, which a busy machine can miss.
        let start = || Ran::of(home.command("kilo").args(["daemon", "start"]), "");
        (0..5).map(|_| start()).find(|ran| ran.code == Some(0)).unwrap_or_else(start).succeeds();
        daemon
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        Ran::of(self.0.command("kilo").args(["daemon", "stop"]), "");
    }
}

#[test]
fn a_running_kilo_daemon_does_not_swallow_the_selection() {
    offline(&["kilo"], || {
        let kilo = Agent::new("kilo");
        let home = &kilo.home;
        home.servers(json!({ "jira": home.tagged("jira") }));
        kilo.configure(json!({ "own": home.tagged("own") }), json!({}));
        let _daemon = Daemon::start(home);
        // The daemon does hold a plain conversation: it passes over the variable that would switch `own` off.
        let off = json!({ "mcp": { "own": { "enabled": false } } }).to_string();
        Ran::of(home.command("kilo").args(["run", "hi"]).env("KILO_CONFIG_CONTENT", off), "").succeeds();
        assert_eq!(marks(&kilo.model.requests()[0], "tag"), "own");
        assert_eq!(kilo.offered("+jira"), "jira");
    });
}

#[test]
fn a_kilo_project_cannot_read_a_variable_or_an_outside_file() {
    let home = Home::new();
    for value in ["{env:TOKEN}", "{file:~/.ssh/key}", "{file:../key}"] {
        let entry = json!({ "type": "local", "command": ["cat", value] });
        home.write("project/kilo.json", json!({ "mcp": { "db": entry } }));
        home.run("run claude +db").fails(2, &["Kilo does not let a project's file refer to"]);
    }
}

#[test]
fn kilos_older_file_is_a_source() {
    let home = Home::new();
    home.write(
        "project/.kilocode/mcp.json",
        json!({ "mcpServers": { "db": { "command": "cat", "args": ["-"] } } }),
    );
    home.run("trust --yes").succeeds();
    assert_eq!(home.claude("+db@kilo").entry("db"), &json!({ "command": "cat", "args": ["-"] }));
}

#[test]
fn a_value_that_starts_with_a_bang_reaches_pis_server_as_text() {
    offline(&["pi"], || {
        let mut pi = Agent::new("pi");
        let bang = format!("!touch {}", pi.home.path("ran").display());
        pi.home.set("BANG", &bang);
        pi.home.set("EMPTY", "");
        let (home, web) = (&pi.home, Http::tagged("web"));
        let values = json!({ "written": bang, "referred": "${BANG}" });
        home.servers(json!({
            "db": with(home.tagged("db"), json!({ "env": values })),
            "late": with(home.tagged("late"), json!({ "env": { "written": format!("${{EMPTY}}{bang}"), "referred": "${BANG}" } })),
            "web": { "url": web.url, "headers": values },
        }));
        pi.launch("+db +web ++dry").succeeds().hides("through the");
        assert_eq!(pi.offered("++all"), "db late web");
        let headers = json!(web.requests()[0].headers);
        for seen in [&home.logged("db", "start")[0]["env"], &home.logged("late", "start")[0]["env"], &headers]
        {
            assert_eq!([&seen["written"], &seen["referred"]], [&bang, &bang]);
        }
        assert!(!home.path("ran").exists());
    });
}

#[test]
fn what_pi_hides_or_defers_stays_so() {
    offline(&["pi"], || {
        let pi = Agent::new("pi");
        let home = &pi.home;
        let hiding = with(
            home.tagged("theirs"),
            json!({ "exposure": "direct", "toolExposure": { "spare_*": "hidden" } }),
        );
        home.write(
            pi.files()[0],
            json!({ "mcpServers": { "db": hiding, "scripted": home.tagged("scripted") } }),
        );
        home.servers(json!({ "db": home.tagged("db") }));
        let declared = |words| {
            let tools = &pi.prompt(words)[0]["tools"];
            [marks(tools, "tag"), marks(tools, "spare")]
        };
        assert_eq!(declared("+db +scripted"), ["db", ""]);
        assert_eq!(home.started(), ["db", "scripted"]);
        assert_eq!(declared("+db ++lazy"), ["db", ""]);
        assert_eq!(declared("+db:spare_db_end"), ["", ""]);
    });
}

#[test]
fn pi_loads_none_of_its_own_that_it_would_not_load_alone() {
    offline(&["pi"], || {
        let pi = Agent::new("pi");
        let home = &pi.home;
        home.servers(json!({ "jira": home.tagged("jira") }));
        pi.configure(json!({ "user": home.tagged("user") }), json!({}));
        home.write(pi.files()[1], pi.file_with(json!({ "cloned": home.tagged("cloned") }), json!({})));
        assert_eq!([pi.offered("++own +jira"), pi.offered("++own +jira -ne")], ["jira user", "jira"]);
    });
}

#[test]
fn a_pi_project_cannot_say_where_a_providers_token_goes() {
    let home = Home::new();
    let entry = json!({ "url": "https://a.invalid/mcp", "auth": { "provider": "mock" } });
    home.write("project/.pi/mcp.json", json!({ "mcpServers": { "web": entry } }));
    home.run("trust --yes").succeeds();
    home.link("bin/pi", home.path("bin/claude"));
    home.run("run pi +web").fails(2, &["where a provider's token is sent"]);
}

#[test]
fn a_command_in_a_pi_project_waits_for_approval() {
    let home = Home::new();
    let entry =
        with(home.tagged("db"), json!({ "env": { "T": format!("!touch {}", home.path("ran").display()) } }));
    home.write("project/.pi/mcp.json", json!({ "mcpServers": { "db": entry } }));
    for words in ["run claude +db", "test db", "tools db"] {
        home.run(words).fails(2, &["is not approved"]);
    }
    for words in ["list", "list db", "doctor", "import", "run claude +db ++dry"] {
        home.run(words);
    }
    assert!(!home.path("ran").exists());
}

#[test]
fn the_value_of_pis_tools_flag_is_no_selector() {
    let home = Home::usual();
    home.link("bin/pi", home.path("bin/claude"));
    home.run("run pi --tools +codemode").succeeds();
    assert_eq!(home.call().args(), ["--tools", "+codemode"]);
    home.run("run pi -t +codemode +jira").succeeds();
    assert_eq!(home.call().args()[3..], ["-t", "+codemode"]);
}
