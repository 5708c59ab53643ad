//! Skills and plugins in each real agent, judged by what the model receives and by which hooks run. Every run also
//! checks that the agent's own settings stay as they were.

mod refusals;
mod rules;

use crate::harness::agents::Agent;
use crate::harness::real::offline;
use crate::harness::skills::skill_folders;

/// Flags with which a headless run loads the project's files and runs the plugins' hooks.
fn unattended(agent: &Agent) -> &'static str {
    match agent.name {
        "codex" => "--dangerously-bypass-hook-trust",
        "gemini" => "--yolo",
        "pi" => "--approve",
        _ => "",
    }
}

/// `aa`, `ab` and so on, after a word.
fn names(word: &str, count: usize) -> impl Iterator<Item = String> {
    let pairs = ('a'..='z').flat_map(|first| ('a'..='z').map(move |second| (first, second)));
    pairs.take(count).map(move |(first, second)| format!("{word}{first}{second}"))
}

/// Of 40 skills and five plugins, two of each are chosen. An agent that cannot choose a kind has just two of it.
fn the_request_is_as_with_only_the_chosen_installed(agent: &Agent) {
    let (name, home) = (agent.name, &agent.home);
    let has_scripts = ["opencode", "kilo"].contains(&name);
    // Gemini also sends the names of the files in the project.
    home.write("project/.gitignore", ".gemini/\n");
    home.install_skill(name, "pdf");
    home.install_project_skill(name, "deploy");
    home.install_plugin(name, "kit");
    home.install_plugin(name, "review");
    let alone = agent.loaded(unattended(agent));
    assert_eq!(alone.skills, if has_scripts { "deploy pdf" } else { "deploy kitsk pdf reviewsk" });
    assert_eq!(alone.servers, if has_scripts || name == "pi" { "" } else { "kit review" });
    assert_eq!(alone.hooks, "kit review");

    if name != "copilot" {
        let shared = if name == "claude" { ".claude/skills" } else { ".agents/skills" };
        names("user", 20).for_each(|skill| _ = home.install_skill(name, &skill));
        names("shared", 9).for_each(|skill| _ = home.write_skill(shared, &skill));
        names("project", 9).for_each(|skill| _ = home.install_project_skill(name, &skill));
    }
    if !has_scripts {
        names("other", 3).for_each(|plugin| _ = home.install_plugin(name, &plugin));
    }
    if name == "gemini" {
        home.run("setup gemini --yes").succeeds();
    }
    let chosen =
        agent.loaded(&format!("+skill/pdf +skill/deploy +plugin/kit +plugin/review {}", unattended(agent)));
    assert_eq!([chosen.skills, chosen.servers, chosen.hooks], [alone.skills, alone.servers, alone.hooks]);
    assert!(chosen.bytes.abs_diff(alone.bytes) * 100 <= alone.bytes, "{} and {}", chosen.bytes, alone.bytes);
}

/// Each agent passes over other files in silence, and mcpsel must know which.
fn odd_files_are_judged_as_the_agent_does(agent: &Agent) {
    let (name, home) = (agent.name, &agent.home);
    let folder = &skill_folders(name)[0];
    let usual = "---\nname: NAME\ndescription: MARK\n---\nBody.\n";
    let with_line = |line: &str| usual.replace("description", &format!("{line}\ndescription"));
    let files = [
        ("bom", format!("\u{feff}{usual}")),
        ("crlf", usual.replace('\n', "\r\n")),
        ("bare", "MARK\n".to_owned()),
        ("nameless", usual.replace("name: NAME\n", "")),
        ("undescribed", "---\nname: NAME\n---\nMARK\n".to_owned()),
        ("colon", usual.replace("MARK", "Use when: MARK")),
        ("hint", with_line("argument-hint: [a]")),
        ("hints", with_line("argument-hint: [a] [b]")),
        ("long", usual.replace("MARK", &format!("MARK{}", " word".repeat(210)))),
        ("slashed", usual.replace("NAME", "a/b")),
    ];
    for (skill, text) in &files {
        let text = text.replace("NAME", skill).replace("MARK", &format!("mark_{skill}_end"));
        home.write(&format!("{folder}/{skill}/SKILL.md"), text);
    }
    home.link(&format!("{folder}/linked/SKILL.md"), home.write_skill("store", "linked"));
    let loaded = agent.loaded("").skills;
    for skill in files.iter().map(|(skill, _)| *skill).chain(["linked"]) {
        let stderr = agent.launch(&format!("+skill/{skill} ++dry")).stderr;
        let is_loaded = loaded.split(' ').any(|loaded| loaded == skill);
        assert_eq!(stderr.contains("would pass over"), !is_loaded, "{skill} among {loaded}: {stderr}");
    }
    if name == "copilot" {
        return;
    }

    // The agent takes `alias` and `pdf` for one skill, and may find skills inside others.
    home.link(&format!("{folder}/alias"), home.install_skill(name, "pdf").parent().unwrap());
    home.write_skill(&format!("{folder}/crlf"), "inside");
    home.write_skill(&format!("{folder}/crlf/node_modules"), "packed");
    if name == "gemini" {
        home.run("setup gemini --yes").succeeds();
    }
    assert_eq!(agent.loaded("+skill/pdf").skills, if name == "codex" { "alias" } else { "pdf" });
}

macro_rules! for_each_agent {
    ($($agent:ident),*) => {$(
        mod $agent {
            #[test]
            fn the_request_is_as_with_only_the_chosen_installed() {
                let name = stringify!($agent);
                super::offline(&[name], || {
                    super::the_request_is_as_with_only_the_chosen_installed(&super::Agent::as_installed(name));
                });
            }

            #[test]
            fn odd_files_are_judged_as_the_agent_does() {
                let name = stringify!($agent);
                super::offline(&[name], || {
                    super::odd_files_are_judged_as_the_agent_does(&super::Agent::as_installed(name));
                });
            }
        }
    )*};
}

for_each_agent!(claude, codex, copilot, opencode, kilo, gemini, qwen, pi);
