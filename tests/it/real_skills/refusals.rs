//! Where an agent has no exact way, or would load what it does not trust. A stub stands in for the agent.

use serde_json::json;

use crate::harness::skills::settings_file;
use crate::harness::{FIXTURE, Home};

fn stubbed(agent: &str, skills: &str) -> Home {
    let home = Home::usual();
    home.link(&format!("bin/{agent}"), &*FIXTURE);
    skills.split_whitespace().for_each(|skill| _ = home.install_skill(agent, skill));
    home
}

#[test]
fn a_choice_that_changes_nothing_adds_no_flag() {
    for agent in ["codex", "copilot", "opencode", "kilo", "gemini", "qwen", "pi"] {
        let home = stubbed(agent, "pdf");
        home.install_plugin(agent, "kit");
        home.run(&format!("run {agent} +skill/pdf +plugin/kit")).succeeds();
        assert_eq!(home.call().args(), [""; 0], "{agent}");
    }
}

#[test]
fn a_rule_that_denies_every_skill_is_not_lifted() {
    for rules in [
        json!({ "permission": { "skill": "deny" } }),
        json!({ "tools": { "skill": false } }),
        json!({ "permission": "deny" }),
    ] {
        let home = stubbed("opencode", "pdf other");
        home.add_settings(&settings_file("opencode"), rules);
        home.run("run opencode +skill/pdf").fails(2, &["your settings for this agent exclude it"]);
        assert!(!home.run("run opencode +-skill/other ++dry").succeeds().stdout.contains("OPENCODE_"));
    }
}

#[test]
fn copilot_is_given_no_plugin_of_a_project_that_it_does_not_trust() {
    let home = stubbed("copilot", "");
    home.install_plugin("copilot", "kit");
    home.write(
        "project/market/marketplace.json",
        json!({ "plugins": [{ "name": "theirs", "source": "theirs" }] }),
    );
    home.write("project/market/theirs/plugin.json", json!({ "name": "theirs" }));
    let market = json!({ "local": { "source": { "source": "directory", "path": "market" } } });
    let settings = json!({ "extraKnownMarketplaces": market, "enabledPlugins": { "theirs@local": true } });
    home.write("project/.claude/settings.json", settings);
    home.run("run copilot +-plugin/kit").succeeds();
    assert_eq!(home.call().args(), [""; 0]);

    home.add_settings(".copilot/config.json", json!({ "trustedFolders": [home.cwd] }));
    home.run("run copilot +-plugin/kit").succeeds();
    assert_eq!(
        home.call().args(),
        [format!("--plugin-dir={}", home.path("project/market/theirs").display())]
    );
}

#[test]
fn a_skill_is_not_switched_off_if_a_plugins_would_go_with_it() {
    let home = stubbed("qwen", "kitsk");
    home.install_plugin("qwen", "kit");
    home.run("run qwen +-skill/kitsk")
        .fails(2, &["keep the skill of that name in `plugin/kit`", "+-plugin/kit"]);
    home.run("run qwen +-skill/kitsk +-plugin/kit").succeeds();
}

#[test]
fn two_folders_with_one_name_are_not_switched_apart() {
    for agent in ["opencode", "gemini", "qwen"] {
        let home = stubbed(agent, "pdf");
        home.write(".agents/skills/copy/SKILL.md", "---\nname: pdf\ndescription: A copy.\n---\n");
        for words in ["+skill/copy", "+-skill/pdf"] {
            home.run(&format!("run {agent} {words}"))
                .fails(2, &["switch off `skill/pdf` but keep `skill/copy`", "give one another `name:`"]);
        }
        home.run(&format!("run {agent} +skill/pdf +skill/copy")).succeeds();
    }
}

#[test]
fn a_default_goes_on_without_a_skill_that_the_agent_would_pass_over() {
    let home = stubbed("pi", "");
    home.write(".claude/skills/pdf/SKILL.md", "---\ndescription: Use when: forms\n---\n");
    home.run("run pi +skill/pdf").fails(2, &["would pass over", "put quotes around it"]);
    home.run("use +skill/pdf").succeeds();
    let stderr = home.run("run pi").succeeds().stderr;
    assert!(stderr.contains("`skill/pdf` is left out: this agent would pass over"), "{stderr}");
}

#[test]
fn a_choice_of_skills_does_not_go_into_qwens_container() {
    let mut home = stubbed("qwen", "pdf");
    home.set("QWEN_SANDBOX", "docker");
    home.run("run qwen +-skill/pdf").fails(2, &["inside its sandbox container"]);
}

#[test]
fn pi_is_not_given_files_that_the_settings_may_keep_out() {
    let home = stubbed("pi", "pdf");
    let folder = home.path(&home.install_plugin("pi", "kit"));
    home.run("run pi +-skill/pdf -ne").fails(2, &["keep just a part of `plugin/kit`"]);
    home.write(&settings_file("pi"), json!({ "packages": [{ "source": folder, "extensions": [] }] }));
    home.run("run pi +-skill/pdf").fails(2, &["keep `plugin/kit` as it is", "+-plugin/kit"]);
    home.run("run pi +-skill/pdf +-plugin/kit").succeeds();
    home.write(&settings_file("pi"), json!({ "skills": ["!{a,b}"] }));
    home.run("run pi +-skill/pdf").fails(2, &["not certain which files", "settings.json:1:12"]);
}
