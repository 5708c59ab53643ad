use std::process::Stdio;

use serde_json::{Value, json};

use super::launch_starts;
use crate::harness::{FIXTURE, Home, MCPSEL, eventually};
use crate::pin::packages::{is_pinned, npx, one_run, runs, with_npm};

fn pinned(home: &Home) -> Vec<Value> {
    let servers = home.listed("").into_iter().filter(|server| !server["pinned"].is_null());
    servers.map(|mut server| server["name"].take()).collect()
}

#[test]
fn it_pins_and_takes_back_only_its_own_pins() {
    with_npm(|home, _| {
        let entry = |name| npx(&["-y", "tool@latest", name]);
        home.servers(json!({ "a": entry("a"), "before": entry("before"), "after": entry("after") }));
        home.run("pin before").succeeds();
        home.run("optimize --yes").succeeds().says(&["starts at first use; pinned", "pinned at 1.0.0"]);
        assert!(runs(&home).last().is_some_and(is_pinned));
        home.server("unused", &[]);
        launch_starts(&home, "a");
        assert_eq!(runs(&home).len(), 0);
        home.run("pin after").succeeds();
        home.run("optimize --undo").succeeds();
        assert_eq!(pinned(&home), ["before", "after"]);
    });
}

/// Has each pinned start run this script in the place of Node. `$1` is the package's program.
fn with_node_that(home: &Home, script: &str) {
    let node = home.path("bin/node").canonicalize().unwrap();
    std::fs::remove_file(home.path("bin/node")).unwrap();
    let wrapper =
        format!("#!/bin/sh\ncase $1 in */mcpsel/pins/*) {script};; esac\nexec '{}' \"$@\"\n", node.display());
    home.write("bin/node", wrapper);
    home.set_mode("bin/node", 0o755);
}

#[test]
fn a_server_that_fails_once_it_is_pinned_is_left_as_it_was() {
    with_npm(|home, _| {
        with_node_that(&home, "exit 7");
        let before = home.read(".mcp-master.json");
        home.run("optimize --yes").fails(1, &["a is left as it was: once it was pinned"]);
        assert_eq!((home.read(".mcp-master.json"), pinned(&home).len()), (before, 0));
    });
}

#[test]
fn a_run_that_is_killed_halfway_can_be_taken_back() {
    with_npm(|home, _| {
        with_node_that(&home, &format!(": > \"$HOME/halfway\"; exec '{}' --hang", *FIXTURE));
        let before = home.read(".mcp-master.json");
        let mut run = home.command(MCPSEL).args(["optimize", "--yes"]).stdout(Stdio::null()).spawn().unwrap();
        eventually(|| home.path("halfway").metadata().map_err(|error| error.to_string()));
        run.kill().and_then(|()| run.wait()).unwrap();
        assert_eq!((home.read(".mcp-master.json"), pinned(&home)), (before, vec![json!("a")]));
        home.run("optimize --undo").succeeds();
        assert_eq!(pinned(&home).len(), 0);
    });
}

#[test]
fn a_pinned_node_server_has_a_compile_cache_unless_the_user_names_one() {
    with_npm(|mut home, _| {
        home.run("pin").succeeds();
        home.run("test").succeeds();
        let run = one_run(&home);
        let copy = run["compileCache"].as_str().unwrap().strip_suffix(".compile-cache").unwrap();
        assert!(is_pinned(&run) && run["file"].as_str().unwrap().starts_with(copy), "{run}");
        home.set("NODE_COMPILE_CACHE", home.path("mine"));
        home.run("test").succeeds();
        assert_eq!(one_run(&home)["compileCache"], json!(home.path("mine")));
    });
}
