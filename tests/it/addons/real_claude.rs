//! What is particular to the real Claude Code. `real_skills` has what holds for every agent.

use serde_json::json;

use crate::harness::Ran;
use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::real::offline;

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn skills_are_found_wherever_claude_finds_them() {
    offline(&["claude"], || {
        let mut claude = Agent::new("claude");
        claude.home.enter("project/inner");
        let home = &claude.home;
        home.install_skill("claude", "chosen");
        home.install_project_skill("claude", "root");
        home.write_skill("project/inner/.claude/skills", "near");
        home.write_skill("added/.claude/skills", "added");
        home.link(".claude/skills/linked", home.write_skill("store", "linked").parent().unwrap());
        home.write(".claude/commands/git/sync.md", "---\ndescription: mark_sync_end\n---\nSync.");
        home.write(".claude/skills/folder/SKILL.md", "---\nname: other\ndescription: mark_other_end\n---\n");
        let all = "added chosen linked near other root sync";
        assert_eq!(claude.loaded("++own --add-dir=../../added").skills, all);
        assert_eq!(claude.loaded("+skill/chosen --add-dir=../../added").skills, "chosen");
    });
}

#[test]
fn a_subfolders_skill_stays_off_when_claude_works_there() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        home.install_skill("claude", "chosen");
        for (folder, skill) in [("app", "added"), ("lib/deep", "intended")] {
            home.write_skill(&format!("project/{folder}/.claude/skills"), skill);
        }
        // An entry that is only intended has another layout in the index.
        for args in [&["add", "app"][..], &["add", "--intent-to-add", "lib"]] {
            Ran::of(home.command("git").args(args), "").succeeds();
        }
        for (words, expected) in
            [("", "added chosen intended"), ("+skill/chosen", "chosen"), ("+skill/added", "added")]
        {
            // Claude looks for them in the background, and may list them some turns later.
            for file in ["project/app/note", "project/lib/deep/note"].repeat(5) {
                claude.model.will_call("Read", json!({ "file_path": home.write(file, "text") }));
            }
            assert_eq!(marks(claude.prompt(words).last().unwrap(), "mark"), expected, "{words}");
        }
    });
}

#[test]
fn a_deny_rule_holds_for_a_named_skill_and_the_users_flag_is_kept() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        ["allowed", "denied", "flagged", "spare"]
            .iter()
            .for_each(|name| drop(home.install_skill("claude", name)));
        ["borrowed", "barred"].iter().for_each(|name| drop(home.install_skill("codex", name)));
        let rules = json!({ "allow": ["Skill"], "deny": ["Skill(denied)", "Skill(barred)"] });
        home.add_settings(SETTINGS, json!({ "permissions": rules }));
        for skill in ["allowed", "denied", "flagged", "spare", "borrowed", "barred"] {
            claude.model.will_call("Skill", json!({ "skill": skill }));
        }
        let words = "+skill/allowed +skill/denied +skill/flagged +skill/borrowed +skill/barred";
        let given = json!({ "permissions": { "deny": ["Skill(flagged)"] } });
        let requests = claude.prompt(&format!("{words} --settings '{given}'"));
        assert_eq!(
            (requests.len(), marks(requests.last().unwrap(), "body").as_str()),
            (7, "allowed borrowed")
        );
    });
}

#[test]
fn a_blocking_hook_holds_and_a_named_plugin_comes_whole_with_what_it_needs() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        home.servers(json!({ "jira": home.tagged("jira") }));
        let [kit, guard, ..] =
            ["kit", "guard", "base", "spare"].map(|name| home.install_plugin("claude", name));
        home.add_settings(&format!("{kit}/.claude-plugin/plugin.json"), json!({ "dependencies": ["base"] }));
        let block =
            json!([{ "hooks": [{ "type": "command", "command": "echo verdict_blocked_end >&2; exit 2" }] }]);
        home.add_settings(&format!("{guard}/hooks/hooks.json"), json!({ "hooks": { "PreToolUse": block } }));
        home.add_settings(
            SETTINGS,
            json!({ "enabledPlugins": { "kit@market": false, "base@market": false } }),
        );

        let loaded = claude.loaded("+jira +plugin/kit");
        assert_eq!(
            [loaded.skills, loaded.servers, loaded.hooks],
            ["basesk guardsk kitsk", "base jira kit", "base guard kit"]
        );
        for (words, verdict) in [("+-plugin/", "blocked"), ("+-plugin/guard", "")] {
            claude.model.will_call("Read", json!({ "file_path": home.write("project/note", "text") }));
            assert_eq!(marks(&claude.prompt(words)[1], "verdict"), verdict);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_administrators_settings_hold() {
    offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        ["pdf", "spare", "rules"].iter().for_each(|name| drop(home.install_skill("claude", name)));
        ["forced", "banned", "misc"].iter().for_each(|name| drop(home.install_plugin("claude", name)));
        let managed = json!({
            "enabledPlugins": { "forced@market": true, "banned@market": false }, "skillOverrides": { "rules": "on" },
        });
        crate::harness::real::write_in_private_etc(
            home,
            "claude-code/managed-settings.json",
            &managed.to_string(),
        );
        // Claude notes in its records that the plugin is now an administrator's.
        assert_eq!(claude.offered(""), "forced misc");
        home.hooks_ran();
        let loaded = claude.loaded("+skill/pdf +-plugin/");
        assert_eq!([loaded.skills, loaded.hooks], ["forcedsk pdf rules", "forced"]);
        claude.launch("+plugin/banned").fails(2, &["an administrator's settings exclude it"]);
        claude.launch("+-plugin/forced").fails(2, &["an administrator keeps `plugin/forced` switched on"]);
    });
}
