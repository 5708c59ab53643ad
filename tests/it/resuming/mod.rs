//! A resumed conversation gets the selection that it had. Claude's files are written here as Claude would.

mod real_agents;

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::harness::Home;
use crate::harness::terminal::Terminal;

const FOREIGN: &str = "00000000-0000-4000-8000-000000000000";

/// Writes the conversation's file, which is then the newest.
fn write_to(home: &Home, id: &str, text: &str) {
    let folder = home.cwd.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path = home.write(&format!(".claude/projects/{folder}/{id}.jsonl"), format!("{text}\n"));
    // A file's own clock is too coarse to order writes that follow each other at once.
    std::thread::sleep(Duration::from_millis(2));
    File::open(path).unwrap().set_modified(SystemTime::now()).unwrap();
}

/// Launches Claude, and returns the id of the conversation that this began.
fn begin(home: &Home, words: &str) -> String {
    let id = home.claude(words).flag("--session-id").unwrap();
    write_to(home, &id, "{}");
    id
}

#[test]
fn each_conversation_gets_its_own_selection_back() {
    let home = Home::usual();
    let (first, second) = (begin(&home, "+jira +slack"), begin(&home, "+miro"));
    home.run("use +slack").succeeds();
    assert_eq!(home.claude("-c").servers(), "miro");
    assert_eq!(home.claude(&format!("--resume={first}")).servers(), "jira slack");
    assert_eq!(home.claude(&format!("-r {second} hi")).servers(), "miro");
    write_to(&home, &first, "{}");
    assert_eq!(home.run("run claude --continue").succeeds().stderr, "");
    assert_eq!(home.call().servers(), "jira slack");
}

#[test]
fn launches_at_the_same_moment_keep_their_selections_apart() {
    let home = Home::usual();
    let selections = ["jira", "slack", "miro", "jira slack", "slack miro", "jira miro"];
    std::thread::scope(|scope| {
        for (number, names) in selections.iter().enumerate() {
            let line =
                format!("run claude +{} --session-id={}{number}", names.replace(' ', " +"), &FOREIGN[..35]);
            let home = &home;
            scope.spawn(move || home.run(&line).succeeds());
        }
    });
    home.calls();
    for (number, names) in selections.iter().enumerate() {
        assert_eq!(home.claude(&format!("--resume={}{number}", &FOREIGN[..35])).servers(), *names);
    }
}

#[test]
fn a_conversation_with_no_selection_gets_the_default_and_not_anothers() {
    let home = Home::usual();
    begin(&home, "+jira");
    write_to(&home, FOREIGN, "{}");
    assert_eq!(home.claude("-c").args(), ["-c"]);
    assert_eq!(home.claude(&format!("-r {FOREIGN}")).args(), ["-r", FOREIGN]);
    home.run("use +slack").succeeds();
    assert_eq!(home.claude("-c").servers(), "slack");
}

#[test]
fn typed_selectors_replace_or_adjust_the_conversations_for_good() {
    let mut home = Home::usual();
    home.set("MCPSEL_SELECT", "+miro");
    begin(&home, "+jira +slack");
    for (words, servers) in
        [("", "jira slack"), ("+-jira", "slack"), ("", "slack"), ("++default", "miro"), ("+jira", "jira")]
    {
        assert_eq!(home.claude(&format!("-c {words}")).servers(), servers, "{words}");
    }
}

#[test]
fn a_fork_starts_with_the_selection_and_then_has_its_own() {
    let home = Home::usual();
    let original = begin(&home, "+jira +slack");
    let fork = begin(&home, "-c --fork-session +-slack");
    assert_eq!(home.claude(&format!("-r {fork}")).servers(), "jira");
    assert_eq!(home.claude(&format!("-r {original}")).servers(), "jira slack");
}

#[test]
fn the_agents_picker_gets_its_last_selection_here_with_one_line() {
    let home = Home::usual();
    home.link("bin/codex", &*crate::harness::FIXTURE);
    home.run("run codex +slack").succeeds();
    home.calls();
    assert_eq!(home.claude("--resume").args(), ["--resume"]);
    begin(&home, "+jira");
    assert_eq!(
        home.run("run claude --resume").succeeds().stderr,
        "mcpsel: cannot tell what this conversation had; using +jira, the agent's last selection here\n"
    );
    assert_eq!(home.call().servers(), "jira");
}

#[test]
fn selectors_typed_beside_the_picker_stay_with_the_conversation_that_went_on() {
    let home = Home::usual();
    let (picked, other) = (begin(&home, "+jira"), begin(&home, "+slack"));
    home.claude("--resume +miro");
    write_to(&home, &picked, "{}");
    assert_eq!(home.claude(&format!("-r {other}")).servers(), "slack");
    home.run(&format!("run claude -r {picked}")).succeeds().says(&["cannot tell", "using +miro"]);
    assert_eq!(home.call().servers(), "miro");
    assert_eq!(home.run("run claude -c").succeeds().stderr, "");
    assert_eq!(home.call().servers(), "miro");
}

#[test]
fn a_guess_for_the_picker_does_not_replace_a_conversations_selection() {
    let home = Home::usual();
    let picked = begin(&home, "+jira");
    begin(&home, "+slack");
    assert_eq!(home.claude("--resume").servers(), "slack");
    write_to(&home, &picked, "{}");
    assert_eq!(home.claude("-c").servers(), "jira");
}

#[test]
fn the_latest_in_the_agents_own_worktree_is_not_the_latest_here() {
    let home = Home::usual();
    begin(&home, "+jira");
    home.claude("--worktree fix +slack");
    home.run("run claude --worktree fix -c").succeeds().says(&["cannot tell"]);
    assert_eq!(home.call().servers(), "slack");
    assert_eq!(home.claude("-c").servers(), "jira");
}

#[test]
fn after_clear_a_conversation_has_what_its_session_had_then() {
    let home = Home::usual();
    let before = begin(&home, "+jira");
    begin(&home, "+slack");
    // A file's time of birth may lag by a tick of the system's clock.
    std::thread::sleep(Duration::from_millis(20));
    write_to(&home, FOREIGN, &json!({ "session_id": before }).to_string());
    std::thread::sleep(Duration::from_millis(20));
    home.claude(&format!("-r {before} +miro"));
    assert_eq!(home.claude(&format!("-r {FOREIGN}")).servers(), "jira");
}

#[test]
fn a_conversation_from_an_editor_does_not_get_a_terminals_selection() {
    let home = Home::usual();
    home.link("bin/codex", &*crate::harness::FIXTURE);
    assert_eq!(Terminal::sh(&home, "exec mcpsel run codex +jira", 100).exit_code(), Some(0));
    let now = SystemTime::now();
    let day = humantime::format_rfc3339(now).to_string()[..10].replace('-', "/");
    let start = now.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis();
    // The first is the launch's own, and the second began with `/new`.
    for (later, source, has_jira) in [(1, "cli", true), (2, "cli", true), (3, "vscode", false)] {
        let time = format!("{:012x}", start + later);
        let id = format!("{}-{}-7000-8000-000000000000", &time[..8], &time[8..]);
        home.write(
            &format!(".codex/sessions/{day}/rollout-{id}.jsonl"),
            json!({ "cwd": home.cwd, "source": source }).to_string(),
        );
        let shown = home.run(&format!("run codex resume {id} ++dry")).succeeds().stdout;
        assert_eq!(shown.contains("selection +jira"), has_jira, "{later}: {shown}");
    }
}

#[test]
fn a_crowded_folder_gives_the_same_answers() {
    let home = Home::usual();
    let old = begin(&home, "+slack");
    let transcripts = home.path(".claude/projects").read_dir().unwrap().next().unwrap().unwrap().path();
    for number in 0..2000 {
        std::fs::write(transcripts.join(format!("{}{number:04}.jsonl", &FOREIGN[..32])), "{}").unwrap();
    }
    for _ in 0..9 {
        begin(&home, "+jira");
    }
    assert_eq!(home.claude("-c").servers(), "jira");
    // The user reaches the old one with `/resume`.
    home.write(".claude/history.jsonl", format!("{}\n", json!({ "project": home.cwd, "sessionId": old })));
    write_to(&home, &old, "{}");
    assert_eq!(home.claude("-c").servers(), "slack");
    std::thread::sleep(Duration::from_millis(20));
    write_to(&home, &FOREIGN.replace("8000", "9000"), "{}");
    assert_eq!(home.claude("-c").args(), ["-c"]);
}

#[test]
fn approvals_are_checked_again() {
    let home = Home::usual();
    home.write("project/.mcp.json", json!({ "mcpServers": { "repo": { "command": "cat" } } }));
    home.run("trust --yes").succeeds();
    begin(&home, "+repo");
    home.run("trust --revoke").succeeds();
    home.refuses("-c", &["not approved", "this conversation's selection", "`++default`"]);
}

#[test]
fn a_server_that_is_gone_stops_the_resume_until_it_is_taken_out() {
    let home = Home::usual();
    begin(&home, "+jira +slack");
    home.run("remove jira").succeeds();
    home.refuses("-c", &["`jira`", "this conversation's selection", "+-jira"]);
    assert_eq!(home.claude("-c +-jira").servers(), "slack");
    assert_eq!(home.claude("-c").servers(), "slack");
}

#[test]
fn skills_come_back_also_beside_other_servers() {
    let home = Home::usual();
    home.install_skill("claude", "wanted");
    home.install_skill("claude", "other");
    begin(&home, "+jira +skill/wanted");
    home.run("run claude -c ++dry").succeeds().says(&["+jira +skill/wanted, this conversation's selection"]);
    home.run("run claude -c +slack ++dry")
        .succeeds()
        .says(&["selection +slack, as typed; the kinds that this leaves open are from +jira +skill/wanted,"]);
    let call = home.claude("-c +slack");
    let settings = std::fs::read_to_string(call.flag("--settings").unwrap()).unwrap();
    let settings: serde_json::Value = serde_json::from_str(&settings).unwrap();
    assert_eq!((call.servers().as_str(), &settings["skillOverrides"]), ("slack", &json!({ "other": "off" })));
}

#[test]
fn a_renamed_server_is_still_the_conversations() {
    let home = Home::usual();
    begin(&home, "+jira");
    home.run("rename jira tickets").succeeds();
    assert_eq!(home.claude("-c").servers(), "tickets");
}

#[test]
fn a_damaged_journal_loses_only_its_damaged_lines() {
    let home = Home::usual();
    let first = begin(&home, "+jira");
    let journal = ".local/state/mcpsel/launches/claude.jsonl";
    assert_eq!(home.mode(journal), 0o600);
    home.write(
        journal,
        format!("{}\n{}\n{{\"conversation\":\"{first}\",\"sel", home.read(journal), "\0".repeat(50_000)),
    );
    begin(&home, "+slack");
    assert_eq!(home.claude("-c").servers(), "slack");
    assert_eq!(home.claude(&format!("-r {first}")).servers(), "jira");
}

#[test]
fn a_launch_that_was_killed_while_it_set_a_full_journal_aside_loses_nothing() {
    let home = Home::usual();
    begin(&home, "+jira");
    let journal = home.path(".local/state/mcpsel/launches/claude.jsonl");
    std::fs::rename(&journal, journal.with_extension("previous.jsonl")).unwrap();
    assert_eq!(home.claude("-c").servers(), "jira");
}

#[test]
fn claude_gets_an_id_only_where_it_takes_one() {
    let home = Home::usual();
    for words in
        ["", "+jira -c", "+jira -r", "+jira --bg", "+jira --version", "+jira -p --no-session-persistence"]
    {
        assert_eq!(home.claude(words).flag("--session-id"), None, "{words}");
    }
    let given = home.claude(&format!("+jira --session-id {FOREIGN}"));
    assert_eq!(given.flag("--session-id"), None);
}

#[test]
fn dry_and_a_terminal_are_told_which_rule_chose() {
    let home = Home::usual();
    begin(&home, "+jira +slack");
    home.run("run claude -c ++dry")
        .succeeds()
        .says(&["selection +jira +slack, this conversation's selection\n"]);
    Terminal::sh(&home, "mcpsel run claude -c", 100)
        .shows("mcpsel: using +jira +slack, this conversation's selection\nagent ran");
}
