//! Runs one set-up alone and by each route, and compares what the server saw.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::setup::Setup;
use crate::harness::Ran;
use crate::harness::model::marks;
use crate::harness::real::offline;

/// What the agent does alone, and so what mcpsel has to do. A row states it, so that a set-up which tests
/// nothing fails.
#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "each file of rows uses only some")]
pub enum Expected {
    /// `db` loads by every route.
    Loads,
    /// The same, and this text is among its arguments, variables, folder, address or headers.
    Gets(&'static str),
    /// `db` loads, and this text is in none of those.
    Lacks(&'static str),
    /// `db` loads directly. The other routes hide its definition from the agent, so mcpsel refuses them with
    /// this text.
    LoadsOnlyDirectly(&'static str),
    /// The agent blocks `db`, and mcpsel refuses every route with this text.
    Blocked(&'static str),
    /// The agent also loads a server tagged `other`. Through mcpsel, `db` loads without it.
    LoadsWithoutOther,
    /// The agent also loads a server tagged `other`, which cannot be kept out. mcpsel refuses with this text.
    RefusedForOther(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Direct,
    /// The same entry in a run that mcpsel knows to be a one-shot run.
    OneShot,
    Shim,
    Relay,
}

/// What one run showed.
struct Outcome {
    ran: Ran,
    /// The tags of the servers that reached the model.
    offered: String,
    /// What `db` was started or called with, if it was.
    seen: Option<BTreeMap<String, Value>>,
}

/// Variables and headers that differ from run to run, or that only say who started the server.
fn is_incidental(name: &str) -> bool {
    let endings = ["SESSION_ID", "SESSION_IDS", "NOTES_DIR", "_PID", "_SOCKET", "MESSAGING_TOKEN", "_RUN_ID"];
    let headers = ["accept", "content-", "user-agent", "mcp-", "connection", "traceparent", "sec-fetch-"];
    ["_", "SHLVL", "KILO_NO_DAEMON"].contains(&name)
        || name.starts_with("MCPSEL_")
        || endings.iter().any(|ending| name.ends_with(ending))
        || headers.iter().any(|start| name.starts_with(start))
}

fn observe(setup: &Setup, ran: Ran) -> Outcome {
    let offered = setup.model.requests().first().map(|request| marks(request, "tag")).unwrap_or_default();
    let (started, requests) = (setup.home.logged("db", "start"), setup.web.requests());
    setup.home.started();
    let local = started.last().map(|start| (json!([start["args"], start["cwd"]]), start["env"].clone()));
    let remote =
        requests.iter().find(|request| request.json()["method"] == "tools/list").or(requests.first());
    let seen = local.or(remote.map(|request| (json!(request.url), json!(request.headers))));
    let seen = seen.map(|(target, named)| {
        let named = named.as_object().unwrap().clone().into_iter().filter(|(name, _)| !is_incidental(name));
        named.chain([("(arguments and folder, or address)".to_owned(), target)]).collect()
    });
    Outcome { ran, offered, seen }
}

/// An empty `envFile`, which the agents lack, calls for the shim. A filter with a `?` calls for the relay.
fn launch(setup: &Setup, route: Route) -> Outcome {
    let more = match route {
        Route::Shim => json!({ "envFile": setup.home.write("empty.env", "") }),
        Route::Relay => json!({ "includeTools": ["tag_?*"] }),
        Route::Direct | Route::OneShot => json!({}),
    };
    setup.write_definition(more, false);
    let words = format!("+db {}", setup.flags);
    if route == Route::OneShot {
        return observe(setup, setup.launch(&words));
    }
    let run = |more| setup.home.run(&format!("run {} {words} {more}", disguised(setup)));
    let dry = run("++dry");
    if dry.code == Some(0) && route != Route::Direct {
        dry.says(&[if route == Route::Shim { "mcpsel fills in its values" } else { "  mcpsel  " }]);
    }
    observe(setup, run(""))
}

/// The agent's command for a one-shot run that mcpsel takes for an interactive one, whose routes are to be tested.
fn disguised(setup: &Setup) -> String {
    let args = match setup.name {
        // Its required servers keep their routes.
        "codex" => return "codex exec hi".to_owned(),
        "opencode" | "kilo" => r#"run "$@" hi"#,
        _ => r#""$@" -p hi"#,
    };
    let file = format!("disguised/{}", setup.name);
    let path = setup.home.write(&file, format!("#!/bin/sh\nexec {} {args}\n", setup.name));
    setup.home.set_mode(&file, 0o755);
    path.display().to_string()
}

#[track_caller]
fn assert_same(alone: &Outcome, through: &Outcome, route: Route) {
    assert_eq!((through.ran.code, through.offered.as_str()), (Some(0), "db"), "{route:?}: {:?}", through.ran);
    let (alone, through) = (alone.seen.as_ref().unwrap(), through.seen.as_ref().unwrap());
    let differing = alone.keys().chain(through.keys()).filter(|key| alone.get(*key) != through.get(*key));
    let differences: BTreeMap<_, _> =
        differing.map(|key| (key, (alone.get(key), through.get(key)))).collect();
    assert!(differences.is_empty(), "{route:?}, as (alone, through mcpsel): {differences:#?}");
}

#[track_caller]
fn assert_refused(through: Outcome, text: &str, route: Route) {
    assert_eq!(
        (through.offered.as_str(), &through.seen),
        ("", &None),
        "{route:?} got round the agent's rule"
    );
    assert_eq!(through.ran.code, Some(2), "{route:?}: {:?}", through.ran);
    through.ran.says(&[text]);
}

pub fn check(agent: &'static str, expected: Expected, arrange: fn(&mut Setup) -> &mut Setup) {
    offline(&[agent], || {
        let mut setup = Setup::new(agent);
        arrange(&mut setup);
        // A shell sets this, and only some of the runs go through one.
        let folder = setup.home.cwd.display().to_string();
        setup.var("PWD", &folder);
        setup.write_definition(json!({}), true);
        let alone = observe(&setup, setup.launch_alone(&setup.flags));
        let offered = match expected {
            Expected::Blocked(_) => "",
            Expected::LoadsWithoutOther | Expected::RefusedForOther(_) => "db other",
            _ => "db",
        };
        assert_eq!(alone.offered, offered, "the agent alone: {:?}", alone.ran);
        if let Expected::Gets(text) | Expected::Lacks(text) = expected {
            let seen = json!(alone.seen).to_string();
            let has_text = seen.contains(&setup.filled(text));
            assert_eq!(has_text, matches!(expected, Expected::Gets(_)), "the agent alone: {seen}");
        }
        // A remote server has no shim.
        let routes = [Route::Direct, Route::OneShot, Route::Shim, Route::Relay];
        for route in routes.into_iter().filter(|route| !(setup.is_remote && *route == Route::Shim)) {
            let through = launch(&setup, route);
            match expected {
                Expected::Blocked(text) | Expected::RefusedForOther(text) => {
                    assert_refused(through, text, route)
                }
                Expected::LoadsOnlyDirectly(text) if matches!(route, Route::Shim | Route::Relay) => {
                    assert_refused(through, text, route)
                }
                _ => assert_same(&alone, &through, route),
            }
        }
    });
}
