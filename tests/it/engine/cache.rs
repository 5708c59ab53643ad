//! Which lists are cached, and for whom they count.

use serde_json::{Value, json};

use super::{enter_new_repository, enter_new_worktree, lazy, listing_session, relay};
use crate::harness::mcp::{Mcp, ends};
use crate::harness::{Home, MCPSEL, eventually, with};

fn starts(home: &Home) -> bool {
    listing_session(home, "tools").1
}

#[test]
fn a_new_worktree_starts_nothing() {
    let mut home = lazy(&[], json!({}));
    assert!(starts(&home));
    enter_new_worktree(&mut home, "feature");
    assert!(!starts(&home));
}

#[test]
fn an_entry_that_names_the_work_tree_is_cached_for_every_worktree() {
    let mut home =
        lazy(&["--blab", "${workspaceFolder}"], json!({ "env": { "TOKEN": "${workspaceFolder}/db" } }));
    assert!(starts(&home));
    enter_new_worktree(&mut home, "feature");
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": { "roots": {}, "elicitation": {}, "sampling": {} }, "clientInfo": { "name": "test" } });
    let instructions = relay(&home).request("initialize", hello)["result"]["instructions"].take();
    assert_eq!(instructions, format!("connected to {}/db", home.cwd.display()));
    assert_eq!(home.started().len(), 0);
}

#[test]
fn lists_that_are_the_same_in_two_repositories_count_for_a_third() {
    let mut home = lazy(&[], json!({}));
    let started = ["one", "two", "three"].map(|name| {
        enter_new_repository(&mut home, name);
        starts(&home)
    });
    assert_eq!(started, [true, true, false]);
}

#[test]
fn lists_that_differ_between_repositories_count_for_no_other() {
    let mut home = lazy(&["--extra", "extra"], json!({}));
    for name in ["one", "two", "three"] {
        enter_new_repository(&mut home, name);
        home.write(&format!("{name}/extra"), name);
        let (tools, started) = listing_session(&home, "tools");
        assert_eq!((tools.last().unwrap().as_str(), started), (name, true));
    }
}

#[test]
fn an_empty_list_of_tools_is_not_cached() {
    let home = lazy(&["--down", "../down"], json!({}));
    let down = home.write("down", "");
    assert_eq!(listing_session(&home, "tools"), (vec![], true));
    std::fs::remove_file(down).unwrap();
    assert_eq!(listing_session(&home, "tools").0.len(), 12);
}

#[test]
fn test_and_tools_correct_another_clients_cached_tools() {
    let home = lazy(&["--extra", "../extra"], json!({}));
    listing_session(&home, "prompts");
    for verb in ["test", "tools"] {
        home.write("extra", verb);
        home.run(&format!("{verb} a")).succeeds();
        let (tools, started) = listing_session(&home, "tools");
        assert_eq!((tools.last().unwrap().as_str(), started), (verb, false));
        assert_eq!(listing_session(&home, "prompts"), (vec!["greet".to_owned()], false));
    }
}

#[test]
fn what_a_call_has_changed_does_not_reach_the_next_session() {
    let home = lazy(&["--resources", "1"], json!({}));
    listing_session(&home, "resources");
    let mut mcp = relay(&home).opened();
    mcp.call("grow", json!({}));
    mcp.call("echo", json!({ "create": true }));
    assert_eq!((mcp.names("tools").len(), mcp.names("resources").len()), (13, 2));
    mcp.close();
    assert_eq!(listing_session(&home, "tools").0.len(), 12);
    assert_eq!(listing_session(&home, "resources"), (vec!["r0".to_owned()], false));
}

#[test]
fn a_long_list_is_fetched_only_as_the_client_asks() {
    let home = lazy(&["--resources", "12000"], json!({}));
    for mcp in super::passthrough_and_flat(&home) {
        let mut mcp = mcp.opened();
        mcp.call("pid", json!({}));
        assert_eq!(home.logged("a", "resources/list").len(), 0);
        assert_eq!(mcp.names("resources").len(), 12000);
        mcp.close();
        home.started();
    }
}

#[test]
fn a_merged_list_goes_on_through_each_servers_pages() {
    let home = Home::new();
    home.servers(json!({ "a": home.server("a", &["--resources", "35"]), "b": home.server("b", &["--resources", "12"]) }));
    assert_eq!(Mcp::serve(&home, "--flat").opened().names("resources").len(), 47);
}

#[test]
fn a_lazy_server_with_a_cache_runs_no_command_until_it_is_called() {
    let home = lazy(&[], json!({ "env": { "TOKEN": "${cmd:echo >>~/ran; echo token}" } }));
    assert!(starts(&home));
    home.write("ran", "");
    let mut mcp = relay(&home).opened();
    mcp.names("tools");
    assert_eq!(home.read("ran"), "");
    mcp.call("pid", json!({}));
    assert_eq!(home.read("ran"), "\n");
}

#[test]
fn a_secret_that_has_been_replaced_since_an_earlier_process_is_not_cached() {
    let variables = json!({ "TOKEN": "${cmd:cat ~/token}", "IGNORES": "${cmd:cat ~/ignored}" });
    // The second process does not repeat its secret, so its answers are cached.
    let args = [
        "-c",
        r#"[ "$(printenv IGNORES)" = zilch ] || TOKEN=public; exec "$0" --blab"#,
        &crate::harness::FIXTURE,
    ];
    let home = lazy(&[], json!({ "command": "sh", "args": args, "env": variables }));
    home.write("token", "first-secret");
    home.write("ignored", "zilch");
    let mut mcp = relay(&home).opened();
    mcp.names("prompts");
    mcp.call("crash", json!({}));
    home.write("token", "second-secret");
    home.write("ignored", "prompts/list");
    mcp.call("pid", json!({}));
    let files =
        home.own_files().into_iter().filter(|file| file.starts_with(home.path(".cache/mcpsel/answers")));
    let cached: String = files.map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(cached.contains("connected to") && !cached.contains("first-secret"), "{cached}");
}

#[test]
fn a_lazy_server_with_no_cache_has_its_command_tried_at_the_launch() {
    lazy(&[], json!({ "env": { "TOKEN": "${cmd:echo locked >&2; false}" } })).refuses("+a", &["locked"]);
}

#[test]
fn a_lazy_server_that_was_started_only_to_be_listed_is_stopped_again() {
    let home = lazy(&[], json!({}));
    let mut mcp = relay(&home).opened();
    mcp.names("tools");
    ends(&home.logged("a", "start")[0]["pid"]);
    assert_eq!(mcp.text("echo", json!({ "text": "again" })), "again");
}

#[test]
fn a_search_starts_a_few_servers_at_a_time_and_stops_them_again() {
    let home = Home::new();
    let names: Vec<_> = (0..50).map(|n| format!("s{n}")).collect();
    home.servers(names.iter().map(|name| (name, home.tagged(name))).collect());
    let mut command = home.command("sh");
    command.args(["-c", r#"ulimit -n 128 && exec "$0" serve"#, MCPSEL]);
    let mut mcp = Mcp::spawn(command).opened();
    eventually(|| {
        let found: Value = serde_json::from_str(&mcp.text("find_tools", json!({ "query": "s49" }))).unwrap();
        let is_slow = |cause: &Value| *cause == "it is still starting";
        assert!(
            found["notSearched"].as_object().into_iter().flatten().all(|(_, cause)| is_slow(cause)),
            "{found}"
        );
        if found["notSearched"].is_null() { Ok(()) } else { Err(found.to_string()) }
    });
    names.iter().flat_map(|name| home.logged(name, "start")).for_each(|start| ends(&start["pid"]));
}

#[test]
fn a_search_gives_a_failed_servers_cause_and_tries_it_again() {
    let home = Home::new();
    let script =
        format!("[ -e ~/mended ] || {{ echo no database >&2; exit 1; }}; exec {}", *crate::harness::FIXTURE);
    home.servers(json!({ "a": with(json!({ "command": "sh" }), json!({ "args": ["-c", script] })) }));
    let mut mcp = Mcp::serve(&home, "").opened();
    let mut search =
        || serde_json::from_str::<Value>(&mcp.text("find_tools", json!({ "query": "image" }))).unwrap();
    assert_eq!(search()["notSearched"]["a"], "it ended (exit status: 1); its last output:\nno database");
    home.write("mended", "");
    assert_eq!(search()["found"][0]["tool"], "image");
}

#[test]
fn lists_for_another_client_do_not_spare_the_launch_its_command() {
    let home = lazy(&[], json!({ "env": { "TOKEN": "${cmd:cat ~/token}" } }));
    let token = home.write("token", "token");
    home.run("test").succeeds();
    std::fs::remove_file(token).unwrap();
    home.refuses("+a", &["No such file"]);
}
