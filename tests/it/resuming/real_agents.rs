//! Each real agent has two conversations in one folder, and resumes them by every means that it has.

use serde_json::json;
use walkdir::WalkDir;

use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::real::offline;
use crate::harness::terminal::Terminal;
use crate::harness::{Ran, eventually};

/// An agent with the server `own` of its own, and `a` and `b` in the master file.
fn agent(name: &'static str) -> Agent {
    let agent = Agent::new(name);
    let home = &agent.home;
    home.servers(json!({ "a": home.tagged("a"), "b": home.tagged("b") }));
    agent.configure(json!({ "own": home.tagged("own") }), json!({}));
    agent
}

/// Sends a prompt with this mark, if any, and returns the marks that the model then saw, and the servers.
#[track_caller]
fn says(agent: &Agent, words: &str, mark: &str) -> String {
    let prompt = if mark.is_empty() { "hi".to_owned() } else { format!("said_{mark}_end") };
    let line = match agent.name {
        "codex" => format!("exec {words} {prompt}"),
        "opencode" | "kilo" => format!("run {prompt} {words}"),
        "qwen" => format!("{prompt} {words}"),
        // Without it, a headless Gemini hides the tools that would need approval.
        "gemini" => format!("--yolo -p {prompt} {words}"),
        _ => format!("-p {prompt} {words}"),
    };
    agent.home.run(&format!("run {} {line}", agent.name)).succeeds().hides("cannot tell");
    seen(agent)
}

fn seen(agent: &Agent) -> String {
    let requests = agent.model.requests();
    let request =
        requests.iter().find(|request| request.get("tools").is_some_and(|tools| *tools != json!([])));
    let request = request.expect("the model was not asked");
    format!("{}: {}", marks(request, "said"), marks(request, "tag"))
}

/// The file of the conversation with this mark.
fn file_of(agent: &Agent, mark: &str) -> std::path::PathBuf {
    let files = WalkDir::new(&agent.home.root).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let mut transcripts = files.filter(|path| {
        let text = path.to_string_lossy();
        path.extension().is_some_and(|extension| extension == "jsonl")
            && ["/projects/", "/sessions/", "/session-state/", "/chats/"]
                .iter()
                .any(|part| text.contains(part))
    });
    transcripts
        .find(|path| std::fs::read_to_string(path).unwrap().contains(&format!("said_{mark}_end")))
        .unwrap()
}

fn id_of(agent: &Agent, mark: &str) -> String {
    let text = std::fs::read_to_string(file_of(agent, mark)).unwrap();
    let first: serde_json::Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    let id =
        ["/sessionId", "/payload/id", "/data/sessionId", "/id"].iter().find_map(|key| first.pointer(key));
    id.unwrap().as_str().unwrap().to_owned()
}

/// Begins a conversation with `+a` and one with `+b`. Then it takes each step: the agent's words, where `ONE` and
/// `TWO` are those conversations' ids, and which of the two the model should see, with which servers.
fn resumes(agent: &Agent, id_of: impl Fn(&str) -> String, steps: &[(&str, &str)]) {
    assert_eq!([says(agent, "+a", "one"), says(agent, "+b", "two")], ["one: a", "two: b"]);
    let (one, two) = (id_of("one"), id_of("two"));
    for (words, expected) in steps {
        let line = words.replace("ONE", &one).replace("TWO", &two).replace("START", &one[..23]);
        assert_eq!(says(agent, &line, ""), *expected, "{words}");
    }
}

fn resumes_from_files(name: &'static str, steps: &[(&str, &str)]) {
    offline(&[name], || {
        let agent = agent(name);
        resumes(&agent, |mark| id_of(&agent, mark), steps);
    });
}

#[test]
fn claude() {
    resumes_from_files(
        "claude",
        &[
            ("-c", "two: b"),
            ("--resume=ONE --name first", "one: a"),
            ("--continue", "one: a"),
            ("-r TWO", "two: b"),
            ("-r first", "one: a"),
            ("-r TWO --fork-session", "two: b"),
            ("-c --fork-session +a", "two: a"),
            ("-c", "two: a"),
            ("-r TWO", "two: b"),
            ("", ": own"),
            ("-c", ": own"),
        ],
    );
}

#[test]
fn codex() {
    resumes_from_files(
        "codex",
        &[
            ("resume --last", "two: b"),
            ("--experimental-json resume ONE", "one: a"),
            ("resume --last", "one: a"),
            ("fork TWO", "two: b"),
            ("resume --last --all", "two: b"),
            ("", ": own"),
            ("resume --last", ": own"),
        ],
    );
}

/// Types a line into an agent's prompt.
fn type_in(terminal: &mut Terminal, text: &str) {
    terminal.press(text).shows(text).press("\r");
}

/// Waits until the agent has cleared the model's last answer away.
fn is_cleared(terminal: &Terminal) {
    eventually(|| if terminal.screen().contains("done") { Err(terminal.screen()) } else { Ok(()) });
}

#[test]
fn codex_on_a_terminal_after_new_and_by_name() {
    offline(&["codex"], || {
        let agent = agent("codex");
        let mut terminal = Terminal::sh(&agent.home, "exec mcpsel run codex +a said_one_end", 120);
        terminal.shows("done").shows("Worked for");
        // Codex takes keys that come at once for a paste, in which Enter is a line break.
        let paste = |terminal: &mut Terminal, text: &str| {
            terminal.press(&format!("\x1b[200~{text}\x1b[201~")).shows(text).press("\r");
        };
        paste(&mut terminal, "/new");
        terminal.shows("Use current Git worktree").press("\r");
        is_cleared(&terminal);
        paste(&mut terminal, "said_two_end");
        // It ignores Enter until the new conversation has started.
        eventually(|| {
            Some(terminal.press("\r").screen())
                .filter(|it| it.contains("Worked for"))
                .ok_or(terminal.screen())
        });
        paste(&mut terminal, "/rename second");
        terminal.shows("· second");
        paste(&mut terminal, "/quit");
        assert_eq!(terminal.exit_code(), Some(0));
        agent.model.requests();

        assert_eq!(says(&agent, "+b", "script"), "script: b");
        // Like Codex itself, mcpsel passes over the script's newer conversation.
        agent.home.run("run codex resume --last ++dry").succeeds().says(&["selection +a,"]);
        assert_eq!(says(&agent, &format!("resume {}", id_of(&agent, "one")), ""), "one: a");
        agent.home.run("run codex exec resume second hi").succeeds().says(&["cannot tell"]);
        assert_eq!(seen(&agent), "two: a");
    });
}

#[test]
fn codex_in_a_worktree_of_its_own() {
    offline(&["codex"], || {
        let agent = agent("codex");
        let commit = "-c user.name=me -c user.email=me@example.com commit -q --allow-empty -m first";
        Ran::of(agent.home.command("git").args(commit.split(' ')), "").succeeds();
        assert_eq!([says(&agent, "+a --worktree", "one"), says(&agent, "+b", "two")], ["one: a", "two: b"]);
        assert_eq!(says(&agent, &format!("resume {}", id_of(&agent, "one")), ""), "one: a");
        assert_eq!(says(&agent, &format!("resume {}", id_of(&agent, "two")), ""), "two: b");
    });
}

#[test]
fn copilot() {
    resumes_from_files(
        "copilot",
        &[
            ("--continue", "two: b"),
            ("--resume=ONE", "one: a"),
            ("--continue", "one: a"),
            ("--session-id TWO", "two: b"),
            ("-r START", "one: a"),
            ("+b --name third", ": b"),
            ("--resume=Third", ": b"),
        ],
    );
}

#[test]
fn qwen() {
    resumes_from_files(
        "qwen",
        &[("-c", "two: b"), ("-r ONE", "one: a"), ("-r TWO --fork-session", "two: b"), ("-c", "two: b")],
    );
}

#[test]
fn gemini() {
    offline(&["gemini"], || {
        let agent = agent("gemini");
        let steps =
            [("--resume", "two: b"), ("-r 1", "one: a"), ("-r latest", "one: a"), ("-r TWO", "two: b")];
        resumes(&agent, |mark| id_of(&agent, mark), &steps);
        assert_eq!(
            says(&agent, &format!("--session-file {}", file_of(&agent, "one").display()), ""),
            "one: a"
        );
    });
}

#[test]
fn pi() {
    offline(&["pi"], || {
        let agent = agent("pi");
        let steps = [
            ("-c", "two: b"),
            ("--session START", "one: a"),
            ("--continue", "one: a"),
            ("--session-id TWO", "two: b"),
            ("--fork ONE", "one: a"),
            ("-c", "one: a"),
        ];
        resumes(&agent, |mark| id_of(&agent, mark), &steps);
        assert_eq!(says(&agent, &format!("--session {}", file_of(&agent, "two").display()), ""), "two: b");
    });
}

#[test]
fn pi_with_a_folder_for_conversations_in_its_settings() {
    offline(&["pi"], || {
        let agent = agent("pi");
        let settings = json!({ "defaultProvider": "mock", "defaultModel": "m", "sessionDir": "~/moved" });
        agent.home.write(".pi/agent/settings.json", settings);
        assert_eq!([says(&agent, "+a", "moved"), says(&agent, "-c", "")], ["moved: a"; 2]);
    });
}

fn resumes_from_log(name: &'static str) {
    offline(&[name], || {
        let agent = agent(name);
        let id_of = |mark: &str| {
            let log = agent.home.read(&format!(".local/share/{name}/log/opencode.log"));
            let created = log.split("message=created id=").nth(if mark == "one" { 1 } else { 2 });
            created.unwrap().split(' ').next().unwrap().to_owned()
        };
        let steps =
            [("-s ONE", "one: a"), ("-c", "one: a"), ("--session TWO --fork", "two: b"), ("-c", "two: b")];
        resumes(&agent, id_of, &steps);
    });
}

#[test]
fn opencode() {
    resumes_from_log("opencode");
}

#[test]
fn kilo() {
    resumes_from_log("kilo");
}

#[test]
fn claude_on_a_terminal_after_clear() {
    offline(&["claude"], || {
        let agent = agent("claude");
        let project = agent.home.path("project").display().to_string();
        agent.configure(
            json!({}),
            json!({
                "hasCompletedOnboarding": true, "theme": "dark", "projects": { project: { "hasTrustDialogAccepted": true } },
                "customApiKeyResponses": { "approved": ["dummy"], "rejected": [] },
            }),
        );
        let mut terminal = Terminal::sh(&agent.home, "exec mcpsel run claude +a", 120);
        terminal.shows("❯");
        // Another conversation begins here while the first session waits.
        assert_eq!(says(&agent, "+b", "script"), "script: b");
        type_in(&mut terminal, "said_one_end");
        terminal.shows("done");
        type_in(&mut terminal, "/clear");
        is_cleared(&terminal);
        type_in(&mut terminal, "said_two_end");
        terminal.shows("done");
        type_in(&mut terminal, "/exit");
        assert_eq!(terminal.exit_code(), Some(0));
        agent.model.requests();

        assert_eq!(says(&agent, "+b", "later"), "later: b");
        // Like Claude itself on a terminal, mcpsel passes over the script's newer conversation.
        Terminal::sh(&agent.home, "mcpsel run claude -c ++dry", 200)
            .shows("+a, this conversation's selection");
        assert_eq!(says(&agent, &format!("-r {}", id_of(&agent, "two")), ""), "two: a");
    });
}
