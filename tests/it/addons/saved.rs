//! Skills and plugins in groups, defaults, `++last` and the team's file.

use serde_json::json;

use super::{assert_launches, home};
use crate::harness::FIXTURE;

#[test]
fn a_group_takes_all_three_kinds() {
    let home = home();
    let groups = json!({
        "docs": ["skill/pdf", "skill/gone?"], "safe": ["-skill/deploy"], "every": ["jira", "docs", "plugin/kit"], "stale": ["skill/gone"],
    });
    home.add_settings(".mcp-master.json", json!({ "groups": groups }));
    assert_launches(
        &home,
        &[
            ("+docs", "own | -deploy -lint"),
            ("+safe", "own | -deploy"),
            ("+-docs", "own | -pdf"),
            ("+every", "jira plugin:kit:kitsrv | -deploy -lint -misc"),
            ("+stale +-skill/gone", "own | -deploy -pdf -lint"),
        ],
    );
    home.refuses("+stale", &["no skill is named `gone`", "add: +-skill/gone"]);
    let ran = home.run("run claude +docs").succeeds();
    assert_eq!(ran.stderr, "mcpsel: `skill/gone` is left out: no skill is named `gone`\n");
}

#[test]
fn a_kind_that_is_not_typed_comes_from_the_default() {
    let home = home();
    home.run("use +slack +skill/pdf +skill/lint").succeeds();
    assert_launches(
        &home,
        &[
            ("", "slack | -deploy"),
            ("+jira", "jira | -deploy"),
            ("+skill/deploy", "slack | -pdf -lint"),
            ("+-skill/lint", "slack | -deploy -lint"),
            ("+-plugin/misc", "slack | -deploy -misc"),
        ],
    );
    home.run("use +skill/pdf").succeeds().says(&["now loads +skill/pdf\n"]);
    assert_launches(&home, &[("", "own | -deploy -lint"), ("+jira", "jira | -deploy -lint")]);
    home.run("use +skill/pfd").fails(2, &["did you mean `+skill/pdf`?"]);
    home.run("use --global +skill/lint").fails(2, &["only this project has `skill/lint`"]);
}

#[test]
fn the_variable_counts_too_and_its_servers_need_not_exist() {
    let mut home = home();
    home.set("MCPSEL_SELECT", "+gone +-skill/pdf");
    assert_launches(&home, &[("+jira", "jira | -pdf")]);
}

#[test]
fn last_repeats_each_kind() {
    let home = home();
    home.add_settings(".claude/settings.json", json!({ "enabledPlugins": { "kit@market": false } }));
    for (words, expected) in [
        ("+skill/pdf", "own | -deploy -lint"),
        ("+-skill/ +-plugin/misc", "own | -deploy -pdf -lint -misc"),
        ("++none +plugin/kit", "plugin:kit:kitsrv | +kit -misc"),
        ("+jira +-skill/pdf", "jira | -pdf"),
    ] {
        assert_launches(&home, &[(words, expected), ("++last", expected), ("++last", expected)]);
    }
}

#[test]
fn a_resumed_conversation_keeps_the_kinds_that_are_not_typed() {
    let home = home();
    let id = home.claude("+slack +skill/pdf").flag("--session-id").unwrap();
    home.claude("+jira +-plugin/");
    let [plain, typed] = ["", "+jira"].map(|words| format!("{words} --resume {id}"));
    assert_launches(&home, &[(&plain, "slack | -deploy -lint"), (&typed, "jira | -deploy -lint")]);
}

#[test]
fn a_default_does_not_stop_an_agent_that_cannot_follow_it() {
    let home = home();
    home.link("bin/copilot", &*FIXTURE);
    home.install_skill("copilot", "notes");
    home.run("use +slack +skill/pdf +plugin/kit").succeeds();
    let needles = ["your default's skills are not applied", "`plugin/kit` is left out", "slack   stdio"];
    home.run("run copilot ++dry").succeeds().says(&needles);
    home.run("run copilot +skill/pdf").fails(2, &["no exact way"]);
    home.run("run copilot +plugin/kit").fails(2, &["the plugin `kit` is claude's"]);
}

#[test]
fn doctor_finds_a_skill_that_is_gone() {
    let home = home();
    home.run("group docs +skill/pdf").succeeds();
    home.run("use +skill/deploy").succeeds();
    std::fs::remove_dir_all(home.path(".claude/skills")).unwrap();
    home.run("doctor")
        .fails(1, &["group `docs`: no skill is named `pdf`", "default: no skill is named `deploy`"]);
}

#[test]
fn a_teams_words_switch_nothing_until_they_are_approved() {
    let home = home();
    home.install_guard("claude", "guard");
    home.write(
        "project/.mcpsel.json",
        json!({ "default": ["skill/pdf"], "groups": { "fast": ["-plugin/guard"] } }),
    );
    home.refuses("+fast", &["group `fast`", "is not approved"]);
    assert_launches(&home, &[("", "own |"), ("+jira", "jira |")]);
    home.run("trust --yes").succeeds();
    assert_launches(&home, &[("+fast", "own | -deploy -lint -guard"), ("+jira", "jira | -deploy -lint")]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_launch_that_names_none_opens_no_skill_no_plugin_and_no_default() {
    use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};

    let home = home();
    home.run("use --global +slack").succeeds();
    let watcher = init(CreateFlags::NONBLOCK).unwrap();
    for path in
        [".claude/skills", "project/.claude/skills", ".claude/plugins", ".local/state/mcpsel/default.json"]
    {
        add_watch(&watcher, home.path(path), WatchFlags::OPEN).unwrap();
    }
    let opens_any = |words| {
        home.claude(words);
        rustix::io::read(&watcher, &mut [0; 4096]).is_ok()
    };
    assert_eq!(["+jira", "+work", "+jira +skill/pdf"].map(opens_any), [false, false, true]);
}
