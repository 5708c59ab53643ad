//! What the user, a project or an administrator has set keeps holding, and the user's own flags are merged with ours.

use serde_json::json;

use super::unattended;
use crate::harness::Ran;
use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::real::{offline, tool, write_in_private_etc};
use crate::harness::skills::settings_file;

/// An agent with these skills and plugins, the plugin `guard`, the server `jira`, and Claude's skill `lent`.
fn with_agent(name: &'static str, skills: &str, plugins: &str, body: impl FnOnce(&mut Agent)) {
    offline(&[name], || {
        let mut agent = Agent::as_installed(name);
        let home = &agent.home;
        skills.split_whitespace().for_each(|skill| _ = home.install_skill(name, skill));
        plugins.split_whitespace().for_each(|plugin| _ = home.install_plugin(name, plugin));
        home.install_guard(name, "guard");
        home.install_skill(if ["opencode", "kilo"].contains(&name) { "qwen" } else { "claude" }, "lent");
        home.servers(json!({ "jira": home.tagged("jira") }));
        body(&mut agent);
    });
}

/// The skills, the servers and the hooks of one run. If `guard` stays on unasked, the user must be told.
#[track_caller]
fn had(agent: &Agent, words: &str) -> [String; 3] {
    let loaded = agent.loaded(&format!("{words} {}", unattended(agent)));
    let is_unasked = loaded.hooks.contains("guard") && words.contains("+plugin/");
    assert_eq!(loaded.stderr.contains("`plugin/guard` stays on"), is_unasked, "{}", loaded.stderr);
    [loaded.skills, loaded.servers, loaded.hooks]
}

fn set(agent: &Agent, settings: serde_json::Value) {
    agent.home.add_settings(&settings_file(agent.name), settings);
}

#[test]
fn codex() {
    with_agent("codex", "pdf off quiet flagged other", "kit idle spare", |agent| {
        let rules = ["off", "quiet"].map(|name| json!({ "name": name, "enabled": false }));
        set(
            agent,
            json!({ "skills": { "config": rules }, "plugins": { "idle@market": { "enabled": false } } }),
        );
        let mine = r#"-c 'skills.config=[{name="flagged",enabled=false}]' -c 'plugins={"spare@market"={enabled=false}}'"#;
        assert_eq!(
            had(agent, &format!("+-skill/other +-plugin/kit {mine}")),
            ["guardsk pdf", "guard", "guard"]
        );
        assert_eq!(
            had(agent, "+jira +skill/off +plugin/idle"),
            ["guardsk idlesk off", "idle jira", "guard idle"]
        );
        agent.launch("+skill/lent").fails(2, &["no exact way", "link or copy"]);

        if cfg!(target_os = "linux") {
            let managed = "[plugins]\n'kit@market'.enabled = true\n'spare@market'.enabled = false\n";
            write_in_private_etc(&agent.home, "codex/managed_config.toml", managed);
            agent.launch("+-plugin/kit").fails(2, &["an administrator keeps `plugin/kit` switched on"]);
            agent.launch("+plugin/spare").fails(2, &["an administrator's settings exclude it"]);
            assert_eq!(had(agent, "+-skill/ +-plugin/ +-plugin/guard"), ["kitsk", "kit", "kit"]);
        }
    });
}

#[test]
fn copilot() {
    with_agent("copilot", "off", "kit idle spare", |agent| {
        set(agent, json!({ "disabledSkills": ["off"], "enabledPlugins": { "idle@market": false } }));
        agent.home.write_skill("more", "mine");
        let folder = agent.home.path("more");
        agent.home.set("COPILOT_SKILLS_DIRS", folder);
        agent.launch("+skill/off").fails(2, &["your settings for this agent exclude it"]);
        agent
            .launch("+skill/lent")
            .fails(2, &["no exact way to switch off `skill/mine`", "copilot skill disable mine"]);
        assert_eq!(
            had(agent, "+jira +skill/mine +skill/lent +plugin/idle"),
            ["guardsk idlesk lent mine", "idle jira", "guard idle"]
        );

        if cfg!(target_os = "linux") {
            let managed = json!({ "enabledPlugins": { "kit@market": true, "spare@market": false } });
            write_in_private_etc(&agent.home, "github-copilot/managed-settings.json", &managed.to_string());
            agent.launch("+-plugin/kit").fails(2, &["an administrator keeps `plugin/kit` switched on"]);
            agent.launch("+plugin/spare").fails(2, &["an administrator's settings exclude it"]);
            assert_eq!(had(agent, "+-plugin/guard +-plugin/"), ["kitsk mine", "kit", "kit"]);
        }
    });
}

fn opencode_or_kilo(name: &'static str) {
    with_agent(name, "pdf denied other banned", "kit", |agent| {
        // Each of these rules would beat one of ours in the usual place.
        let more = agent.home.path("more");
        set(
            agent,
            json!({
                "permission": { "skill": { "other": "allow", "*": "allow", "denied": "deny" } },
                "agent": { "build": { "permission": { "skill": { "oth*": "allow" } } } },
                "skills": { "paths": [more] },
            }),
        );
        agent.home.write_skill("more", "mine");
        agent.home.write_skill("more", "unwanted");
        let helper = "---\nmode: primary\npermission:\n  skill:\n    unwanted: allow\n---\nHelp.\n";
        agent.home.write(&format!(".config/{name}/agents/helper.md"), helper);
        let prefix = name.to_uppercase();
        agent.home.set(&format!("{prefix}_PERMISSION"), r#"{"skill": {"banned": "deny"}}"#);
        agent.launch("+skill/denied").fails(2, &["your settings for this agent exclude it"]);
        agent.launch("+-plugin/").fails(2, &["but keep `plugin/guard`", "+-plugin/kit +-plugin/guard"]);
        assert_eq!(
            had(agent, "--agent helper +jira +skill/pdf +skill/mine +skill/lent +-plugin/kit +-plugin/guard"),
            ["lent mine pdf", "jira", ""]
        );
        if cfg!(target_os = "linux") {
            let managed = json!({ "permission": { "skill": { "pdf": "deny" } } });
            write_in_private_etc(&agent.home, &format!("{name}/{name}.json"), &managed.to_string());
            agent.launch("+skill/pdf").fails(2, &["an administrator's settings exclude it"]);
        }
        assert_eq!(had(agent, "+-skill/other +-skill/pdf"), ["mine unwanted", "", "guard kit"]);
    });
}

#[test]
fn opencode() {
    opencode_or_kilo("opencode");
}

#[test]
fn kilo() {
    opencode_or_kilo("kilo");
}

/// Switches the extension off as `extensions disable` does.
fn disable_extension(agent: &Agent, name: &str) {
    let file = format!(".{}/extensions/extension-enablement.json", agent.name);
    agent
        .home
        .add_settings(&file, json!({ name: { "overrides": [format!("!{}/*", agent.home.root.display())] } }));
}

#[test]
fn gemini() {
    with_agent("gemini", "pdf off banned other later", "kit idle", |agent| {
        let home = &agent.home;
        set(agent, json!({ "skills": { "disabled": ["Off"] } }));
        home.add_settings("project/.gemini/settings.json", json!({ "skills": { "disabled": ["banned"] } }));
        disable_extension(agent, "idle");
        agent.launch("+skill/pdf").fails(2, &["mcpsel setup gemini"]);
        home.run("setup gemini --yes").succeeds();
        agent.launch("+skill/off").fails(2, &["your settings for this agent exclude it"]);
        agent.launch("+skill/lent").fails(2, &["no exact way", "link or copy"]);
        assert_eq!(
            had(agent, "+jira +skill/pdf +plugin/idle"),
            ["guardsk idlesk pdf", "idle jira", "guard idle"]
        );

        // Gemini saves the list with its variables filled in, as `/skills disable` would during such a run.
        let text = home.read(".gemini/settings.json");
        let variable = text.split(['{', ':']).find(|word| word.ends_with("_SKILL_1")).unwrap();
        let mut disable = home.command("gemini");
        Ran::of(disable.args(["skills", "disable", "later", "--scope", "user"]).env(variable, "other"), "")
            .succeeds();
        assert!(home.read(".gemini/settings.json").contains("\"other\""));
        agent.launch("+skill/other").fails(2, &["overwritten its placeholders", "mcpsel setup gemini"]);
        home.run("setup gemini --yes").succeeds();

        let expected = if cfg!(target_os = "linux") {
            let managed = json!({ "skills": { "disabled": ["pdf"] } });
            write_in_private_etc(home, "gemini-cli/settings.json", &managed.to_string());
            agent.launch("+skill/pdf").fails(2, &["an administrator's settings exclude it"]);
            "kitsk other"
        } else {
            "kitsk other pdf"
        };
        assert_eq!(had(agent, "+-skill/off +-plugin/ -e kit"), [expected, "kit", "kit"]);
    });
}

#[test]
fn qwen() {
    with_agent("qwen", "pdf off shy banned other", "kit idle", |agent| {
        set(agent, json!({ "skills": { "disabled": ["Off"], "defaultDisabled": ["shy"] } }));
        disable_extension(agent, "idle");
        let defaults =
            agent.home.write("defaults.json", json!({ "$version": 4, "skills": { "disabled": ["banned"] } }));
        agent.home.set("QWEN_CODE_SYSTEM_DEFAULTS_PATH", defaults);
        agent.launch("+skill/off").fails(2, &["your settings for this agent exclude it"]);
        agent.launch("+skill/banned").fails(2, &["an administrator's settings exclude it"]);
        assert_eq!(
            had(agent, "+jira +skill/shy +skill/lent +plugin/idle"),
            ["guardsk idlesk lent shy", "idle jira", "guard idle"]
        );
        assert_eq!(had(agent, "+-skill/other +-plugin/ -e kit"), ["kitsk pdf", "kit", "kit"]);
    });
}

#[test]
fn pi() {
    with_agent("pi", "pdf off quiet other", "kit spare", |agent| {
        let home = &agent.home;
        set(agent, json!({ "skills": ["-skills/off", "!qui*"] }));
        home.write(".pi/agent/skills/single.md", "---\nname: single\ndescription: mark_single_end\n---\n");
        home.write_skill(".pi/agent/skills/pdf", "inside");
        home.write_skill(".pi/agent/skills", "ignored");
        home.write(".pi/agent/skills/.gitignore", "ignored/\n");
        home.write_skill("more", "mine");
        home.install_project_skill("pi", "deploy");
        let mine = format!("--skill {}", home.path("more").display());
        assert_eq!(
            had(agent, &format!("+-skill/other {mine}")),
            ["deploy guardsk kitsk mine pdf single sparesk", "", "guard kit spare"]
        );
        assert_eq!(
            had(agent, "+jira +skill/off +skill/lent +plugin/kit"),
            ["guardsk kitsk lent off", "jira", "guard kit"]
        );

        agent.launch("+-skill/other").fails(2, &["whether to trust this project", "--approve"]);
        home.write(".pi/agent/trust.json", json!({ home.cwd.to_str().unwrap(): false }));
        home.write(".pi/agent/prompts/hi.md", "mark_template_end");
        home.write(".pi/agent/mcp.json", agent.file_with(json!({ "own": home.tagged("own") }), json!({})));
        home.run("run pi +-plugin/kit +-plugin/guard -p /hi").succeeds();
        let request = agent.model.requests().remove(0);
        assert_eq!(
            [marks(&request, "mark"), marks(&request, "tag"), home.hooks_ran()],
            ["other pdf single sparesk template", "own", "spare"]
        );
    });
}

/// To switch a plugin off, mcpsel has to switch off all extensions and name the built-in ones again.
#[test]
fn pi_keeps_each_of_its_built_in_extensions() {
    with_agent("pi", "", "", |agent| {
        let program = std::fs::canonicalize(tool("pi").unwrap()).unwrap();
        let index = std::fs::read_to_string(program.with_file_name("../extensions/index.js")).unwrap();
        let names = index.split("{ name: \"").skip(1).filter_map(|rest| rest.split('"').next());
        let names = Vec::from_iter(names.map(|name| format!("--extension builtin:{name} ")));
        assert!(names.len() > 3, "{index}");
        agent
            .launch("+-plugin/guard ++dry")
            .succeeds()
            .says(&Vec::from_iter(names.iter().map(String::as_str)));
    });
}
