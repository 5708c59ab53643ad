//! The programs themselves, with a stub for the agent.

use serde_json::json;

use super::set_up;
use crate::harness::terminal::Terminal;
use crate::harness::{FIXTURE, Home, MCPSEL, Ran};

/// A home with the default `+jira`, and the path of Claude's program.
fn with_default() -> (Home, String) {
    let home = Home::usual();
    home.run("use +jira").succeeds();
    let program = set_up(&home, "claude");
    (home, program)
}

/// Runs it as an application from the Dock would, with nothing of the shell's.
fn from_host(home: &Home, program: &str, args: &[&str]) -> Ran {
    Ran::of(home.command(program).env_clear().env("HOME", &home.root).args(args), "")
}

fn write_program(home: &Home, path: &str, text: &str) {
    // Another thread may fork while a file is open for writing here, which would make it busy to run.
    home.write("text", text);
    let folder = home.path(path).parent().unwrap().to_owned();
    std::fs::create_dir_all(folder).unwrap();
    Ran::of(home.command("cp").args([home.path("text"), home.path(path)]), "").succeeds();
    home.set_mode(path, 0o755);
}

#[test]
fn each_installed_agent_gets_a_program_and_no_other() {
    let home = Home::new();
    home.link("bin/opencode", &*FIXTURE);
    let path = |agent| home.path(".local/share/mcpsel/editors").join(agent);
    let ran = home.run("setup editors --json").succeeds();
    assert_eq!(ran.json(), json!({ "programs": { "claude": path("claude"), "opencode": path("opencode") } }));
    assert_eq!(ran.stderr, "");
    let zeds = format!(
        r#""opencode": {{ "type": "custom", "command": {}, "args": ["acp"] }}"#,
        json!(path("opencode"))
    );
    home.run("setup editors").succeeds().says(&[&zeds]).hides("codex");
}

#[test]
fn with_no_agent_there_is_nothing_to_set_up() {
    let mut home = Home::new();
    home.set("PATH", home.path("empty"));
    home.run("setup editors").fails(2, &["none of the known agents is on PATH"]);
}

#[test]
fn the_default_applies_and_no_argument_is_a_selector() {
    let (home, program) = with_default();
    let args = ["--append-system-prompt", "+slack", "++dry", "+", "", "--selector-missed-mcpsel=1:+miro"];
    let ran = from_host(&home, &program, &args).succeeds();
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("agent ran\n", ""));
    let call = home.call();
    assert_eq!((call.servers(), call.user_args()), ("jira".to_owned(), args.map(str::to_owned).to_vec()));
}

#[test]
fn the_variable_selects_and_the_exit_status_is_the_agents() {
    let (mut home, program) = with_default();
    home.set("MCPSEL_SELECT", "+slack");
    home.set("AGENT_EXIT", "7");
    Ran::of(&mut home.command(program), "").fails(7, &[]);
    assert_eq!(home.call().servers(), "slack");
}

#[test]
fn subcommands_and_the_version_pass_through_even_if_the_config_is_broken() {
    let (mut home, program) = with_default();
    home.link("bin/codex", &*FIXTURE);
    let codex = set_up(&home, "codex");
    home.write(".mcp-master.json", "{");
    home.set("MCPSEL_SELECT", "+slack");
    for (program, line) in [
        (&program, "--version"),
        (&program, "-v"),
        (&program, "--settings {} auth status --json"),
        (&program, "--managed-settings {} plugin list --json"),
        (&codex, "app-server generate-ts --out x"),
        (&codex, "app-server --listen off daemon start"),
    ] {
        Ran::of(home.command(program).args(line.split(' ')), "").succeeds();
        assert_eq!(home.call().args().join(" "), line);
    }
}

#[test]
fn a_first_argument_that_is_the_agents_path_is_the_one_that_runs() {
    let (home, program) = with_default();
    for copy in ["extension/native binary/claude", "share/claude/versions/2.1.0"] {
        home.link(copy, &*FIXTURE);
        let copy = home.path(copy).display().to_string();
        from_host(&home, &program, &[&copy, "--verbose"]).succeeds();
        let call = home.call();
        assert_eq!((&call.0["program"], call.servers()), (&json!(copy), "jira".to_owned()));
        assert_eq!(call.user_args(), ["--verbose"]);
        from_host(&home, &program, &[&copy, "mcp", "list"]).succeeds();
        assert_eq!(home.call().args(), ["mcp", "list"]);
    }
}

#[test]
fn the_path_of_another_program_is_an_argument_and_that_of_a_missing_agent_is_an_error() {
    let (home, program) = with_default();
    from_host(&home, &program, &["/bin/sh", "-p"]).succeeds();
    assert_eq!(home.call().user_args(), ["/bin/sh", "-p"]);
    from_host(&home, &program, &["/gone/claude", "-p"])
        .fails(127, &["cannot find the program `/gone/claude`"]);
    assert_eq!(home.calls().len(), 0);
}

#[test]
fn it_never_takes_itself_for_the_agent() {
    let (mut home, program) = with_default();
    home.link("early/claude", &program);
    let (early, own) = (home.path("early"), home.path(".local/share/mcpsel/editors"));
    home.set("PATH", format!("{}:{}:{}", own.display(), early.display(), home.env["PATH"]));
    set_up(&home, "claude");
    Ran::of(home.command(&program).args([&program, "-c"]), "").succeeds();
    assert_eq!(home.call().user_args(), ["-c"]);
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    from_host(&home, &program, &[])
        .fails(127, &["cannot find the program `claude`", "`mcpsel setup editors` again"]);
}

#[test]
fn the_agents_interpreter_and_the_servers_runner_are_found_without_a_path() {
    let mut home = Home::with_servers(json!({ "a": { "command": "runner" } }));
    // fnm has a link for each shell, which goes when the shell does.
    let odd = "it's a $(folder)\n";
    home.link("fnm_multishells/1", home.path(odd));
    home.link(&format!("{odd}/bin/runner"), &*FIXTURE);
    write_program(&home, &format!("{odd}/bin/interpreter"), "#!/bin/sh\necho \"$PATH\"\n");
    write_program(&home, &format!("{odd}/bin/claude"), "#!/usr/bin/env interpreter\n");
    let usual = home.env["PATH"].clone();
    home.set("PATH", format!("{}:.::relative:{usual}", home.path("fnm_multishells/1/bin").display()));
    home.run("use +a").succeeds();
    let program = set_up(&home, "claude");
    std::fs::remove_file(home.path("fnm_multishells/1")).unwrap();
    let path = from_host(&home, &program, &[]).succeeds().stdout;
    assert_eq!(path, format!("{}/bin:{usual}\n", home.path(odd).display()));
}

#[test]
fn the_files_that_the_shells_variables_have_moved_are_found() {
    let mut home = Home::new();
    home.set(
        "MCPSEL_CONFIG",
        home.write("else where.json", json!({ "mcpServers": { "a": { "command": "cat" } } })),
    );
    home.set("XDG_STATE_HOME", home.path("state"));
    home.run("use +a").succeeds();
    from_host(&home, &set_up(&home, "claude"), &[]).succeeds();
    assert_eq!(home.call().servers(), "a");
}

#[test]
fn it_outlasts_an_upgrade_and_a_move_of_mcpsel_and_says_when_mcpsel_is_gone() {
    let mut home = Home::usual();
    home.set("PATH", format!("{}:{}", home.path("other").display(), home.env["PATH"]));
    std::fs::create_dir(home.path("v1")).unwrap();
    Ran::of(home.command("cp").arg(MCPSEL).arg(home.path("v1/mcpsel")), "").succeeds();
    std::fs::remove_file(home.path("bin/mcpsel")).unwrap();
    home.link("bin/mcpsel", home.path("v1/mcpsel"));
    Ran::of(home.command("mcpsel").args(["setup", "editors"]), "").succeeds();
    let program = home.path(".local/share/mcpsel/editors/claude").display().to_string();

    write_program(&home, "v2/mcpsel", "#!/bin/sh\necho the new one\n");
    for link in ["bin/mcpsel", "other/mcpsel"] {
        std::fs::remove_file(home.path("bin/mcpsel")).unwrap();
        home.link(link, home.path("v2/mcpsel"));
        assert_eq!(from_host(&home, &program, &[]).succeeds().stdout, "the new one\n");
    }
    std::fs::remove_file(home.path("other/mcpsel")).unwrap();
    assert_eq!(from_host(&home, &program, &[]).fails(127, &["mcpsel has been moved or removed"]).stdout, "");
    home.run("doctor").fails(1, &["the program that starts claude for editors no longer finds mcpsel"]);
}

#[test]
fn a_clash_with_a_server_that_a_host_gives_to_codex_is_reported() {
    let (home, _) = with_default();
    home.link("bin/codex", &*FIXTURE);
    let args = ["exec", "--experimental-json", "--config", "mcp_servers.jira.command=\"true\""];
    let ran = from_host(&home, &set_up(&home, "codex"), &args).succeeds().says(&["runs as `jira-mcpsel`"]);
    assert_eq!(ran.stdout, "agent ran\n");
}

#[test]
fn nothing_is_asked_even_at_a_terminal() {
    let (mut home, program) = with_default();
    home.write("project/.mcp.json", json!({ "mcpServers": { "cloned": { "command": "cat" } } }));
    home.set("MCPSEL_SELECT", "+cloned");
    let mut terminal = Terminal::open(home.command(program), 200);
    terminal.shows("review it with `mcpsel trust`");
    assert_eq!((terminal.exit_code(), home.calls().len()), (Some(2), 0));
}

#[test]
fn doctor_checks_the_programs_and_undo_removes_them() {
    let (home, program) = with_default();
    home.run("doctor")
        .says(&["editors ~/.local/share/mcpsel/editors/claude starts claude with your selection"]);
    std::fs::remove_file(home.path("bin/claude")).unwrap();
    home.run("doctor")
        .fails(1, &["for editors no longer finds `claude`", "run `mcpsel setup editors` again"]);
    std::fs::write(&program, "").unwrap();
    home.run("doctor").fails(1, &["for editors is damaged"]);
    home.run("setup editors --undo").succeeds().says(&["removed 1 program"]);
    home.run("doctor").hides("editors");
    home.run("setup editors --undo").succeeds().says(&["no programs for editors"]);
}
