//! A pin runs on the Node and with the settings that npx would use, or gives way to npx.

use serde_json::{Value, json};

use super::packages::{is_pinned, one_run, with_npm};
use crate::harness::Home;

fn start(home: &Home) -> Value {
    home.start(home.claude("+a").entry("a")).succeeds();
    one_run(home)
}

fn script(home: &Home, file: &str, body: &str) {
    home.write(file, format!("#!/bin/sh\n{body}\n"));
    home.set_mode(file, 0o755);
}

/// A stand-in for another Node, in a folder of this name. It is the real one, but says that name.
fn add_node(home: &Home, name: &str) {
    let real = home.path("bin/node").canonicalize().unwrap();
    let run = format!("WHICH_NODE={name} exec '{}' \"$@\"", real.display());
    script(home, &format!("{name}/node"), &format!("[ \"$1\" = -p ] && echo {name} || {run}"));
}

/// Makes the entry run `shims/npx`. Each of these shims first runs `prelude`.
fn add_shims(home: &Home, programs: &[&str], prelude: &str) {
    for program in programs {
        script(home, &format!("shims/{program}"), &format!("{prelude}\nexec {program} \"$@\""));
    }
    home.servers(json!({ "a": { "command": home.path("shims/npx"), "args": ["-y", "tool"] } }));
}

const CHOOSES_NEW: &str = "PATH=$HOME/new:$HOME/bin:$PATH";

fn put_first(home: &mut Home, folder: &str) {
    home.set("PATH", format!("{}:{}", home.path(folder).display(), home.env["PATH"]));
}

/// Leaves the record with only the keys that earlier releases wrote.
fn make_record_old(home: &Home) {
    let folder = std::fs::read_dir(home.path(".local/share/mcpsel/pins")).unwrap().next().unwrap().unwrap();
    let file = folder.path().join("pin.json");
    let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    record.as_object_mut().unwrap().shift_remove("npx");
    let keys = ["runner", "copy", "version", "program", "needs", "runnerArgs", "takesInstalled", "entries"];
    assert_eq!(Vec::from_iter(record.as_object().unwrap().keys()), keys);
    std::fs::write(file, record.to_string()).unwrap();
}

#[test]
fn a_pin_runs_on_the_node_of_a_version_managers_shim_also_with_an_old_record() {
    with_npm(|mut home, _| {
        ["old", "new"].iter().for_each(|name| add_node(&home, name));
        add_shims(&home, &["npx", "npm", "node"], CHOOSES_NEW);
        put_first(&mut home, "old");
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: pinned at 1.0.0\n");
        let run = start(&home);
        assert_eq!((is_pinned(&run), &run["node"]), (true, &json!("new")));
        make_record_old(&home);
        assert_eq!(start(&home), run);
    });
}

#[test]
fn a_wrapper_that_may_choose_another_node_is_not_passed_over() {
    with_npm(|mut home, _| {
        ["old", "new"].iter().for_each(|name| add_node(&home, name));
        add_shims(&home, &["npx"], CHOOSES_NEW);
        put_first(&mut home, "new");
        home.run("pin a").succeeds();
        assert!(is_pinned(&start(&home)));

        put_first(&mut home, "old");
        let run = start(&home);
        assert_eq!((is_pinned(&run), &run["node"]), (false, &json!("new")));
        home.run("pin a").fails(1, &["left alone: its `npx` is a wrapper that may choose another Node"]);
    });
}

#[test]
fn a_pin_of_an_earlier_release_is_kept_and_used() {
    with_npm(|home, registry| {
        home.run("pin").succeeds();
        make_record_old(&home);
        registry.empty();
        assert!(is_pinned(&start(&home)));
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: already pinned at 1.0.0\n");
    });
}

#[test]
fn node_options_from_any_of_npms_settings_reach_the_server() {
    const OPTIONS: &str = "--max-old-space-size=300";
    with_npm(|mut home, _| {
        home.write("project/package.json", "{}");
        home.run("pin").succeeds();
        for file in ["project/.npmrc", "global/etc/npmrc", ".npmrc"] {
            let before = std::fs::read_to_string(home.path(file)).unwrap_or_default();
            home.write(file, format!("{before}node-options = {OPTIONS}\r\n"));
            assert_eq!(start(&home)["options"], OPTIONS, "{file}");
            home.write(file, format!("{before}; node-options={OPTIONS}\n"));
        }
        assert!(is_pinned(&start(&home)));
        home.set("npm_config_node_options", OPTIONS);
        assert_eq!(start(&home)["options"], OPTIONS);
    });
}

#[test]
fn with_node_options_a_server_is_left_alone() {
    with_npm(|home, _| {
        home.write(".npmrc", home.read(".npmrc") + "node-options=--no-warnings\n");
        home.run("pin a").fails(1, &["left alone: `node-options` in an .npmrc"]);
        assert_eq!(home.claude("+a").entry("a")["command"], "npx");
    });
}

#[test]
fn npms_proxy_reaches_a_pinned_server() {
    with_npm(|home, registry| {
        home.run("pin").succeeds();
        home.write(".npmrc", format!("https-proxy={}\n", registry.http.url));
        let run = start(&home);
        assert_eq!((is_pinned(&run), &run["proxy"]), (true, &json!(registry.http.url)));
    });
}

#[test]
fn settings_that_only_npm_install_minds_do_not_stop_a_pin() {
    with_npm(|mut home, registry| {
        registry.publish(&home, "tool", "1.1.0", json!({ "scripts": { "postinstall": "touch built" } }));
        home.write(".npmrc", home.read(".npmrc") + "strict-allow-scripts=true\npackage-lock-only=true\n");
        // npm makes this of `allow-scripts` in an .npmrc, for all that it starts.
        home.set("npm_config_allow_scripts", "other, tool");
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: pinned at 1.1.0\n");
        let run = start(&home);
        assert!(is_pinned(&run));
        assert!(std::path::Path::new(run["file"].as_str().unwrap()).with_file_name("built").exists());
    });
}

#[test]
fn two_clients_entries_that_differ_in_npxs_yes_are_one_server() {
    let home = Home::new();
    script(&home, "bin/npx", "");
    let write = |file, args: &[&str]| {
        home.write(file, json!({ "mcpServers": { "a": { "command": "npx", "args": args } } }))
    };
    write(".cursor/mcp.json", &["-y", "tool"]);
    write(".gemini/settings.json", &["tool"]);
    assert_eq!(home.claude("+a").servers(), "a");
    write(".gemini/settings.json", &["tool", "-y"]);
    home.refuses("+a", &["cursor", "gemini"]);
}
