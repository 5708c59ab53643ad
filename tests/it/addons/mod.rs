//! `+skill/NAME` and `+plugin/NAME`, with a stub for Claude.

mod choosing;
mod real_claude;
mod saved;
mod showing;

use serde_json::{Value, json};

use crate::harness::{Call, Home};

/// The usual servers, the skills `pdf`, `deploy` and the project's `lint`, and the plugins `kit` and `misc`.
fn home() -> Home {
    let home = Home::usual();
    ["pdf", "deploy"].iter().for_each(|name| drop(home.install_skill("claude", name)));
    home.install_project_skill("claude", "lint");
    ["kit", "misc"].iter().for_each(|name| drop(home.install_plugin("claude", name)));
    home
}

fn settings(call: &Call) -> Value {
    let read = |path| serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    call.flag("--settings").map_or(json!({}), read)
}

/// The servers, or `own` if Claude keeps its own, and then each switch, as in `jira | -deploy +kit`.
fn summary(call: &Call) -> String {
    let is_strict = call.args().contains(&"--strict-mcp-config".to_owned());
    let settings = settings(call);
    let switches =
        ["skillOverrides", "enabledPlugins"].into_iter().filter_map(|key| settings[key].as_object());
    let switches = switches.flatten().map(|(name, value)| {
        format!(
            " {}{}",
            if value == "on" || value == true { '+' } else { '-' },
            name.trim_end_matches("@market")
        )
    });
    format!("{} |{}", if is_strict { call.servers() } else { "own".into() }, String::from_iter(switches))
}

#[track_caller]
fn assert_launches(home: &Home, cases: &[(&str, &str)]) {
    for (words, expected) in cases {
        assert_eq!(summary(&home.claude(words)), *expected, "{words}");
    }
}
