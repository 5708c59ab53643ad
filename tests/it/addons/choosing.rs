//! What typed selectors switch, and what they refuse.

use serde_json::json;

use super::{assert_launches, home, settings, summary};
use crate::harness::Home;

const SETTINGS: &str = ".claude/settings.json";

fn set_manifest(home: &Home, plugin: &str, manifest: impl ToString) {
    home.write(&format!(".claude/plugins/cache/market/{plugin}/1.0.0/.claude-plugin/plugin.json"), manifest);
}

#[test]
fn each_kind_is_chosen_by_itself() {
    assert_launches(
        &home(),
        &[
            ("+jira", "jira |"),
            ("+skill/pdf", "own | -deploy -lint"),
            ("+Skill/PDF +skill/lint", "own | -deploy"),
            ("+-skill/pdf", "own | -pdf"),
            ("+-skill/", "own | -deploy -pdf -lint"),
            ("+skill/pdf +-skill/ +skill/lint", "own | -deploy -pdf"),
            ("+skill/pdf ++none", " | -deploy -lint"),
            ("+plugin/kit", "own | -misc"),
            ("+plugin/kit@market +-plugin/kit", "own | -kit -misc"),
            ("+jira +-plugin/", "jira | -kit -misc"),
            ("+jira +skill/pdf +plugin/kit", "jira plugin:kit:kitsrv | -deploy -lint -misc"),
            ("+kitsrv +plugin/kit", "plugin:kit:kitsrv | -misc"),
            ("+jira +plugin/kit +-kitsrv", "jira | -misc"),
        ],
    );
}

#[test]
fn a_name_without_its_kind_gets_the_whole_selector() {
    home().refuses("+jira +pdf", &["no server or group is named `pdf`", "type `+skill/pdf`"]);
}

#[test]
fn a_launch_that_changes_nothing_adds_nothing() {
    let home = home();
    assert_eq!(home.claude("+plugin/kit +plugin/misc -c -p hi").args(), ["-c", "-p", "hi"]);
}

#[test]
fn a_command_counts_as_a_skill_and_a_skill_answers_to_its_own_name() {
    let home = home();
    home.write(".claude/commands/git/sync.md", "Sync.");
    home.write(".claude/skills/pdf/SKILL.md", "\u{feff}---\r\nname: forms\r\n---\r\n");
    assert_launches(
        &home,
        &[("+skill/forms", "own | -deploy -lint -git:sync"), ("+-skill/git:sync", "own | -git:sync")],
    );
}

#[test]
fn a_skill_with_a_manifest_is_a_plugin() {
    let home = home();
    home.write(".claude/skills/pdf/.claude-plugin/plugin.json", json!({ "name": "pdf" }));
    assert_launches(&home, &[("+plugin/pdf +-skill/", "own | -deploy -lint -kit -misc")]);
    home.refuses("+skill/pdf", &["`+plugin/pdf`"]);
}

#[test]
fn a_worktree_has_the_main_checkouts_skills_or_commands_where_it_has_none() {
    let mut home = home();
    home.write("project/.claude/commands/sync.md", "Sync.");
    home.write("project/.git/worktrees/tree/gitdir", home.path("tree/.git").display());
    home.write("tree/.git", "gitdir: ../project/.git/worktrees/tree");
    home.enter("tree");
    assert_launches(&home, &[("+skill/pdf", "own | -deploy -lint -sync")]);
    home.write_skill("tree/.claude/skills", "near");
    assert_launches(&home, &[("+skill/pdf", "own | -deploy -near -sync")]);
}

#[test]
fn naming_lifts_the_users_own_switch_and_no_other() {
    let home = home();
    home.add_settings(SETTINGS, json!({ "skillOverrides": { "pdf": "off", "deploy": "name-only" } }));
    home.write("project/.claude/settings.local.json", json!({ "enabledPlugins": { "kit@market": false } }));
    home.write("project/.claude/settings.json", json!({ "skillOverrides": { "lint": "off" } }));
    assert_launches(
        &home,
        &[
            ("+skill/pdf +skill/deploy", "own | +pdf"),
            ("+-skill/deploy +-plugin/misc", "own | -deploy -misc"),
            ("++none +plugin/kit", "plugin:kit:kitsrv | +kit -misc"),
        ],
    );
    home.refuses("+skill/lint", &["`skill/lint`: this project's settings, or this command, exclude it"]);
}

#[test]
fn what_an_administrator_forces_stays_so() {
    let home = home();
    let forced = json!({ "enabledPlugins": { "kit@market": true, "misc@market": false }, "skillOverrides": { "pdf": "off" } });
    home.write(".claude/remote-settings.json", forced);
    let ran = home.run("run claude +-plugin/").succeeds();
    assert_eq!(ran.stderr, "mcpsel: `plugin/kit` stays on, since an administrator keeps it so\n");
    assert_eq!(summary(&home.call()), "own |");
    home.refuses("+-plugin/kit", &["an administrator keeps `plugin/kit` switched on"]);
    for word in ["+plugin/misc", "+skill/pdf"] {
        home.refuses(word, &["an administrator's settings exclude it"]);
    }
    home.write(".claude/remote-settings.json", json!({ "strictPluginOnlyCustomization": ["skills"] }));
    home.install_skill("codex", "notes");
    home.refuses("+skill/notes", &["an administrator's settings exclude it"]);
}

#[test]
fn a_plugin_that_can_block_a_call_goes_only_by_name() {
    let home = home();
    home.install_guard("claude", "guard");
    set_manifest(&home, "misc", json!({ "name": "misc", "hooks": { "PermissionRequest": [] } }));
    let ran = home.run("run claude +-plugin/ +-plugin/misc").succeeds();
    assert_eq!(
        ran.stderr,
        "mcpsel: `plugin/guard` stays on, since it can block a tool call; `+-plugin/guard` takes it out\n"
    );
    assert_eq!(summary(&home.call()), "own | -kit -misc");
    assert_launches(&home, &[("+plugin/kit", "own |"), ("+plugin/kit +-plugin/guard", "own | -guard")]);
}

#[test]
fn dependencies_stay_on() {
    let home = home();
    home.install_plugin("claude", "base");
    home.install_plugin("claude", "spare");
    set_manifest(&home, "kit", json!({ "name": "kit", "dependencies": ["misc"] }));
    set_manifest(
        &home,
        "misc",
        json!({ "name": "misc", "dependencies": [{ "name": "base" }, "kit@market"] }),
    );
    assert_launches(&home, &[("+plugin/kit", "own | -spare"), ("+plugin/base", "own | -kit -misc -spare")]);
    for words in ["+plugin/kit +-plugin/base", "+-plugin/base"] {
        home.refuses(words, &["`plugin/kit` needs what `+-plugin/base` takes out"]);
    }
    set_manifest(&home, "base", json!({ "name": "base", "dependencies": ["gone"] }));
    home.refuses("+plugin/kit", &["`plugin/base` needs `gone`, which is not installed"]);
    set_manifest(&home, "spare", json!({ "dependencies": ["base"], "hooks": { "PreToolUse": [] } }));
    assert_launches(&home, &[("+-plugin/", "own | -kit -misc")]);
}

#[test]
fn a_skill_is_borrowed_from_another_agent_and_the_users_comes_before_the_projects() {
    let home = home();
    home.write_skill("project/.agents/skills", "notes");
    let file = home.write_skill(".agents/skills", "notes");
    let call = home.claude("+skill/notes +skill/pdf");
    let link = format!("{}/.claude/skills/notes", call.flag("--add-dir").unwrap());
    assert_eq!(std::fs::read_link(&link).unwrap(), file.parent().unwrap());
    assert_eq!(summary(&call), "own | -deploy -lint");
    std::fs::remove_file(&link).unwrap();
    home.claude("+skill/notes");
    assert_eq!(std::fs::read_link(&link).unwrap(), file.parent().unwrap());
    home.refuses("+skill/notes --setting-sources user", &["leaves out `project`"]);
    assert_launches(&home, &[("+-skill/notes", "own |")]);
}

#[test]
fn a_typo_stops_the_launch() {
    let home = home();
    for (word, needles) in [
        ("+skill/pfd", ["no skill is named `pfd`", "did you mean `+skill/pdf`?"]),
        ("+-skill/dploy", ["no skill is named `dploy`", "did you mean `+-skill/deploy`?"]),
        ("+plugin/kti", ["no plugin is named `kti`", "did you mean `+plugin/kit`?"]),
        ("+skill/kit", ["no skill is named `kit`", "did you mean `+plugin/kit`?"]),
        ("+skill/kit:kitsk", ["is part of a plugin", "did you mean `+plugin/kit`?"]),
        ("+skill/../skills/pdf", ["no skill is named", "`mcpsel ++` lists them"]),
        ("+skill/", ["no name follows `skill/`", "`+-skill/` starts with none"]),
        ("+skills/pdf", ["no server or group is named `skills/pdf`", "did you mean `+skill/pdf`?"]),
    ] {
        home.refuses(word, &needles);
    }
    home.run("test +skill/pdf").fails(2, &["`+skill/pdf` applies only to a launch"]);
}

#[test]
fn a_broken_file_stops_only_a_launch_that_names_it() {
    let home = home();
    home.write(".claude/skills/deploy/SKILL.md", "---\nname: [deploy\n---\n");
    set_manifest(&home, "misc", "{");
    assert_launches(
        &home,
        &[("+skill/pdf +plugin/kit", "own | -deploy -lint -misc"), ("+-skill/deploy", "own | -deploy")],
    );
    home.refuses("+skill/deploy", &["`skill/deploy`", "SKILL.md"]);
    home.refuses("+plugin/misc", &["`plugin/misc`", "plugin.json"]);
}

#[test]
fn a_server_that_really_has_such_a_name_is_meant() {
    let home = home();
    home.servers(json!({ "skill/pdf": { "command": "cat" } }));
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "plugin/kit": { "command": "cat" } } }));
    assert_launches(
        &home,
        &[("+skill/pdf +plugin/kit", "skill/pdf plugin/kit |"), ("+skill/lint", "own | -deploy -pdf")],
    );
}

#[test]
fn the_users_settings_flag_is_merged() {
    let home = home();
    let given = json!({ "model": "m", "skillOverrides": { "init": "off" }, "permissions": { "deny": ["Skill(pdf)"] } });
    let call = home.claude(&format!("--settings '{given}' +-skill/lint -p hi"));
    let mut merged = given;
    merged["skillOverrides"]["lint"] = "off".into();
    assert_eq!(settings(&call), merged);
    assert_eq!(call.args().iter().filter(|arg| arg.starts_with("--settings")).count(), 1);
    home.refuses(
        r#"+-skill/lint --settings '{"skillOverrides": {"init": false}}'"#,
        &["skillOverrides.init"],
    );
    home.refuses(r#"+-skill/lint --settings '{"skillOverrides": 1}'"#, &["skillOverrides"]);
}

#[test]
fn a_plugin_on_the_command_line_stays() {
    let home = home();
    home.write("project/draft/.claude-plugin/plugin.json", json!({ "name": "draft" }));
    assert_launches(&home, &[("+plugin/kit --plugin-dir draft", "own | -misc")]);
}
