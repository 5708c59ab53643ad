//! Defaults, approvals and `++last` across folders and worktrees, and a home with no master file.

use serde_json::{Value, json};

use crate::harness::terminal::Terminal;
use crate::harness::{FIXTURE, Home, Ran, real};

/// Makes `project` a real repository, with all its files committed.
fn commit_project(home: &Home) {
    std::fs::remove_dir_all(home.path("project/.git")).unwrap();
    git(home, "init -q");
    git(home, "add -A");
    git(home, "-c user.name=a -c user.email=a@a.invalid commit -q --allow-empty -m first");
}

fn git(home: &Home, line: &str) {
    Ran::of(home.command("git").args(line.split(' ')), "").succeeds();
}

fn file_with(name: &str) -> Value {
    json!({ "mcpServers": { name: { "command": "cat" } } })
}

/// The usual home, with the server `repo` committed in the project, and a linked worktree at `feature`.
fn with_worktree() -> Home {
    let home = Home::usual();
    home.write("project/.mcp.json", file_with("repo"));
    commit_project(&home);
    git(&home, "worktree add -q ../feature");
    home
}

fn at_terminal(home: &Home, line: &str) -> String {
    assert_eq!(Terminal::sh(home, &format!("exec mcpsel {line}"), 200).exit_code(), Some(0));
    home.call().servers()
}

/// The name of the folder in which mcpsel 0.1 kept a project's records, and of an approval in it.
fn digest(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
}

fn store_as_0_1(home: &Home, file: &str, record: &Value) {
    home.write(
        &format!(".local/state/mcpsel/projects/{}/{file}", digest(home.cwd.to_str().unwrap())),
        record,
    );
}

#[test]
fn a_worktree_has_the_main_checkouts_default_and_approvals() {
    let mut home = with_worktree();
    home.run("use +repo +jira").succeeds();
    home.run("trust --yes").succeeds();
    home.enter("feature");
    assert_eq!(home.claude("").servers(), "repo jira");
    let shown = home.run("use").succeeds();
    assert_eq!(shown.stdout, "+repo +jira\n");
    assert_eq!(shown.stderr, "mcpsel: this is the default for the main checkout ~/project\n");
}

#[test]
fn in_each_shell_a_new_worktree_has_the_same_servers_with_no_question() {
    for shell in ["bash", "zsh", "fish"] {
        let Some(program) = real::shell(shell) else { continue };
        let home = with_worktree();
        let init = if shell == "fish" {
            "mcpsel init fish | source".to_owned()
        } else {
            format!(r#"eval "$(mcpsel init {shell})""#)
        };
        let script =
            format!("{init}\nmcpsel use +repo +jira\nclaude\ngit worktree add -q ../new\ncd ../new\nclaude");
        let mut command = home.command(program);
        command.args(["-c", &script]);
        let mut terminal = Terminal::open(command, 200);
        assert_eq!(terminal.shows("[y/N]").is_silent().press("y").exit_code(), Some(0), "{shell}");
        let calls = home.calls().into_iter().map(|call| (call.servers(), call.0["cwd"].clone()));
        let expected = ["project", "new"].map(|folder| ("repo jira".to_owned(), json!(home.path(folder))));
        assert_eq!(Vec::from_iter(calls), expected, "{shell}");
    }
}

#[test]
fn an_approval_in_a_worktree_holds_in_the_main_checkout_until_it_is_revoked() {
    let mut home = with_worktree();
    home.enter("feature");
    home.run("trust --yes").succeeds();
    home.enter("project");
    assert_eq!(home.claude("+repo").servers(), "repo");
    home.run("trust --revoke").succeeds();
    home.enter("feature");
    home.refuses("+repo", &["not approved"]);
}

#[test]
fn an_approval_covers_neither_another_entry_nor_another_file_in_a_worktree() {
    let mut home = with_worktree();
    home.run("trust --yes").succeeds();
    home.write("feature/.mcp.json", json!({ "mcpServers": { "repo": { "command": "true" } } }));
    home.write("feature/sub/.mcp.json", file_with("repo"));
    for folder in ["feature", "feature/sub"] {
        home.enter(folder);
        home.refuses("+repo", &["not approved"]);
    }
}

#[test]
fn a_folder_that_only_points_at_the_repository_gets_nothing_of_it() {
    let mut home = with_worktree();
    home.run("use +jira").succeeds();
    home.run("trust --yes").succeeds();
    home.write("archive/.git", home.read("feature/.git"));
    home.write("archive/.mcp.json", file_with("repo"));
    home.enter("archive");
    assert_eq!(home.claude("").args(), [""; 0]);
    home.refuses("+repo", &["not approved"]);
}

#[test]
fn the_nearest_default_wins() {
    let mut home = with_worktree();
    let steps = [
        ("elsewhere", "use --global +old", "old"),
        ("project", "use +jira", "jira"),
        ("project/web", "use --here +miro", "miro"),
        ("feature", "use +slack", "slack"),
        ("feature/web", "use --here +jira +slack", "jira slack"),
    ];
    for (folder, line, servers) in steps {
        home.enter(folder);
        home.run(line).succeeds();
        home.enter("feature/web/src");
        assert_eq!(home.claude("").servers(), servers, "{line}");
    }
    home.enter("feature/web");
    home.run("use")
        .succeeds()
        .says(&["for the folder ~/feature/web", "nearer than +old, the default for all projects"]);
    home.run("use --here --clear")
        .succeeds()
        .says(&["here it loads +slack, the default for the project ~/feature"]);
    home.enter("project");
    assert_eq!(home.claude("").servers(), "jira");
}

#[test]
fn a_default_that_only_a_subfolder_can_load_is_refused() {
    let mut home = Home::usual();
    home.write("project/web/.mcp.json", file_with("storybook"));
    home.enter("project/web");
    home.run("use +storybook").fails(2, &["mcpsel use --here +storybook"]);
    home.run("use --here +storybook").succeeds();
    home.run("trust --yes").succeeds();
    assert_eq!(home.claude("").servers(), "storybook");
    home.enter("project");
    assert_eq!(home.claude("").args(), [""; 0]);
}

#[test]
fn a_global_default_cannot_name_a_projects_server() {
    let home = with_worktree();
    for words in ["+repo", "++project"] {
        home.run(&format!("use --global {words}"))
            .fails(2, &[&format!("`mcpsel use {words}` saves it for this project")]);
    }
    assert_eq!(home.run("use").succeeds().stdout, "");
}

#[test]
fn only_a_terminal_is_told_that_a_default_was_applied() {
    let home = Home::usual();
    home.run("use +jira").succeeds();
    assert_eq!(home.run("run claude").succeeds().stderr, "");
    Terminal::sh(&home, "mcpsel run claude", 100)
        .shows("mcpsel: using +jira, the default for the project ~/project\nagent ran");
}

#[test]
fn what_0_1_stored_in_a_checkout_or_a_worktree_still_holds() {
    for folder in ["feature", "project"] {
        let mut home = with_worktree();
        home.enter(folder);
        let approval = digest(&json!([home.cwd.join(".mcp.json"), "repo", { "command": "cat" }]).to_string());
        store_as_0_1(
            &home,
            "approved.json",
            &json!({ "project": home.cwd, "approved": { approval: "repo" } }),
        );
        store_as_0_1(&home, "default.json", &json!({ "project": home.cwd, "selectors": ["+repo"] }));
        store_as_0_1(&home, "last.json", &json!({ "project": home.cwd, "selectors": ["+slack"] }));
        assert_eq!(home.claude("++last").servers(), "slack");
        assert_eq!(home.claude("").servers(), "repo");
        home.enter("project");
        home.run("trust --revoke").succeeds();
        home.enter(folder);
        home.refuses("+repo", &["not approved"]);
    }
}

#[test]
fn a_script_does_not_replace_the_terminals_last_selection() {
    let home = Home::usual();
    at_terminal(&home, "+jira");
    home.claude("+slack");
    assert_eq!(at_terminal(&home, "++last -c"), "jira");
    assert_eq!(home.claude("++last").servers(), "slack");
}

#[test]
fn each_agent_has_its_own_last_selection_and_borrows_with_a_word() {
    let home = Home::usual();
    home.link("bin/codex", &*FIXTURE);
    home.run("run codex +slack").succeeds();
    home.calls();
    let borrowed = home.run("run claude ++last").succeeds();
    assert_eq!(borrowed.stderr, "mcpsel: `++last` is +slack, which was codex's in a script\n");
    assert_eq!(home.call().servers(), "slack");
    home.run("run codex +jira").succeeds();
    home.calls();
    assert_eq!(home.run("run claude ++last").succeeds().stderr, "");
    assert_eq!(home.call().servers(), "slack");
}

#[test]
fn a_new_worktree_borrows_the_main_checkouts_last_selection() {
    let mut home = with_worktree();
    home.claude("+slack");
    home.enter("feature");
    home.run("run claude ++last").succeeds().says(&["from the main checkout ~/project"]);
    assert_eq!(home.call().servers(), "slack");
}

/// Only Claude's and Cursor's files. They differ about `github`.
fn on_day_one() -> Home {
    let home = Home::new();
    let servers = |names: [&str; 3], mark| -> Value {
        names.into_iter().map(|name| (name, home.server(name, &[mark]))).collect()
    };
    home.write(".claude.json", json!({ "mcpServers": servers(["jira", "github", "playwright"], "claudes") }));
    home.write(".cursor/mcp.json", json!({ "mcpServers": servers(["slack", "github", "miro"], "cursors") }));
    home
}

#[test]
fn with_no_master_file_all_means_the_clients_user_level_servers() {
    let home = on_day_one();
    home.write("project/.mcp.json", file_with("repo"));
    let call = home.claude("++all");
    assert_eq!(call.servers(), "jira github playwright slack miro");
    assert_eq!(call.entry("github")["args"][2], "claudes");
    assert_eq!(home.claude("++last").servers(), call.servers());
    home.run("test").succeeds().says(&["5 of 5 servers working"]);
}

#[test]
fn the_first_server_of_a_master_file_takes_none_out_of_all() {
    let home = on_day_one();
    home.run("group work +jira +slack").succeeds();
    assert_eq!(home.claude("++all").servers(), "jira github playwright slack miro");
    home.run("add mine -- cat").succeeds();
    assert_eq!(home.claude("++all").servers(), "mine jira github playwright slack miro");
}

#[test]
fn a_master_file_with_no_server_leaves_all_to_the_clients() {
    let home = on_day_one();
    for text in ["", r#"{"defaultAgent": "claude"}"#, r#"{"mcpServers": {}, "groups": {"g": ["jira"]}}"#] {
        home.write(".config/mcpsel/config.json", text);
        assert_eq!(home.claude("++all").servers(), "jira github playwright slack miro", "{text}");
    }
    home.write(".config/mcpsel/config.json", r#"{"mcpServers": {"mine": {"command": "cat"}}}"#);
    home.run("remove mine").succeeds().says(&["those of your clients again"]);
    home.write("project/empty.json", r#"{"mcpServers": {}}"#);
    home.run("--config empty.json run claude ++all").succeeds();
    assert_eq!(home.call().servers(), "");
}

#[test]
fn with_no_master_file_lazy_and_more_use_the_clients_servers() {
    let home = on_day_one();
    let sorted = |words| {
        let mut names: Vec<_> = home.claude(words).servers().split(' ').map(str::to_owned).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(sorted("++all ++lazy"), "github jira miro playwright slack");
    assert_eq!(sorted("++more"), "github jira mcpsel miro playwright slack");
}

#[test]
fn all_does_not_pass_over_a_clients_broken_file() {
    let home = on_day_one();
    home.write(".cursor/mcp.json", "{");
    home.refuses("++all", &[".cursor/mcp.json", "invalid JSON"]);
}

#[test]
fn every_line_of_the_readmes_table_works_on_day_one() {
    let mut home = on_day_one();
    home.install_skill("claude", "pdf");
    home.install_plugin("claude", "review");
    home.link("bin/codex", &*FIXTURE);
    let Some(bash) = real::shell("bash") else { return };
    home.set("SHELL", &bash);
    // A bare `+github` has to mean one definition.
    home.write(
        ".cursor/mcp.json",
        json!({ "mcpServers": { "slack": home.tagged("slack"), "miro": home.tagged("miro") } }),
    );
    let github = home.server("github", &["--extra", home.write("tool", "get_issue").to_str().unwrap()]);
    let claudes = json!({ "jira": home.tagged("jira"), "github": github, "notes": { "command": *FIXTURE } });
    home.write(".claude.json", json!({ "mcpServers": claudes }));
    let readme = include_str!("../../../README.md");
    let cells = readme.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let commands = cells.flat_map(|cell| cell.split('`').step_by(2));
    let commands: Vec<_> =
        commands.filter(|line| line.starts_with("claude ") || line.starts_with("mcpsel ")).collect();
    assert!(commands.len() >= 10, "{commands:?}");
    // The picker and the registry have tests of their own.
    let is_interactive =
        |line: &&str| line.ends_with(" +") || line.contains("search") || line.contains("--from");
    for line in commands.into_iter().filter(|line| !is_interactive(line)) {
        let line = line.replace("uvx mcp-server-fetch", &format!("'{}'", *FIXTURE));
        let ran =
            Ran::of(home.command(&bash).args(["-c", &format!("eval \"$(mcpsel init bash)\"\n{line}")]), "");
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
    }
}

#[test]
fn a_file_of_too_many_values_is_refused() {
    let home = Home::new();
    home.write(".mcp-master.json", format!(r#"{{"mcpServers": {{}}, "x": [{}0]}}"#, "1,".repeat(1_000_000)));
    home.refuses("++all", &["over the limit of a million values"]);
}

#[test]
fn asking_an_agent_for_its_version_does_not_change_the_last_selection() {
    let home = Home::usual();
    home.claude("+jira");
    home.claude("+miro --version");
    assert_eq!(home.claude("++last").servers(), "jira");
}
