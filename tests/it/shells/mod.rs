//! Wrappers and completion, typed into real shells.

mod nushell_and_powershell;

use serde_json::json;

use crate::harness::agents::Agent;
use crate::harness::model::marks;
use crate::harness::terminal::Terminal;
use crate::harness::{Call, FIXTURE, Home, eventually, real};

struct Session<'a> {
    terminal: Terminal,
    home: &'a Home,
}

impl<'a> Session<'a> {
    /// `rc` is the rc file, with INIT where the shell line goes.
    fn open(shell: &str, home: &'a Home, rc: &str) -> Option<Self> {
        let mut command = home.command(real::shell(shell)?);
        let (file, prompt, init, flags): (_, _, _, &[&str]) = match shell {
            "bash" => (
                ".bashrc",
                "PS1='> '; bind 'set show-all-if-ambiguous on'",
                r#"eval "$(mcpsel init bash)""#,
                &[],
            ),
            "zsh" => (".zshrc", "PS1='> '", r#"eval "$(mcpsel init zsh)""#, &["-d"]),
            _ => (
                ".config/fish/config.fish",
                "function fish_prompt; echo '> '; end; set fish_greeting; set fish_autosuggestion_enabled 0",
                "mcpsel init fish | source",
                &[],
            ),
        };
        // With this folder present, fish does not go through every man page in the background.
        home.write(".local/share/fish/generated_completions/none", "");
        home.write(".cache/fish/generated_completions/none", "");
        let compinit =
            if shell == "zsh" && !rc.contains("compinit") { "autoload compinit; compinit -u -D" } else { "" };
        home.write(file, format!("{prompt}\n{compinit}\n{}\n", rc.replace("INIT", init)));
        command.args(flags).env("BASH_SILENCE_DEPRECATION_WARNING", "1");
        let mut terminal = Terminal::open(command, 100);
        assert_eq!(terminal.line_is(">").screen().trim(), ">", "the rc file must be silent");
        Some(Self { terminal, home })
    }

    #[track_caller]
    fn launches(&mut self, line: &str) -> Call {
        let runs = |terminal: &Terminal| terminal.screen().matches("agent ran").count();
        let before = runs(&self.terminal);
        self.terminal.press(&format!("{line}\r"));
        // Until the agent's output shows, a prompt on the screen may be the old one.
        eventually(|| (runs(&self.terminal) > before).then_some(()).ok_or_else(|| self.terminal.screen()));
        self.terminal.line_is(">");
        self.home.call()
    }

    #[track_caller]
    fn completes(&mut self, typed: &str, line: &str) {
        self.terminal.press(&format!("{typed}\t")).line_is(&format!("> {line}")).press("\x15").line_is(">");
    }
}

fn wraps(shell: &str) {
    let home = Home::usual();
    let strict = if shell == "fish" { "" } else { "set -u" };
    let Some(mut session) = Session::open(shell, &home, &format!("{strict}\nINIT\nINIT")) else { return };
    let call = session.launches("claude +jira +slack -p '+1 this $PR' ''");
    assert_eq!(
        (call.servers().as_str(), call.user_args()),
        ("jira slack", vec!["-p".into(), "+1 this $PR".into(), String::new()])
    );
    let set = if shell == "fish" { "set S '+jira +miro'" } else { "S='+jira +miro'" };
    assert_eq!(session.launches(&format!("{set}; claude $S")).servers(), "jira miro");
    assert_eq!(session.launches("echo hi | claude +jira -p").0["stdin"], "hi\n");
    assert_eq!(session.launches("claude doctor").args(), ["doctor"]);
    session.terminal.press("claude +\r").shows("Servers:");
    assert_eq!(session.launches("slack").servers(), "jira slack miro");
    session.terminal.press("mcpsel doctor\r").shows("`claude` goes through mcpsel").line_is(">");
    session.terminal.press("alias claude=/bin/echo; mcpsel doctor\r").shows("has taken the place");
}

fn keeps_what_was_there(shell: &str) {
    let function = match shell {
        "fish" => "function claude\n set -lx MARK 1\n command claude --verbose $argv\nend",
        _ => "claude() {\n MARK=1 command claude --verbose \"$@\"\n}",
    };
    for (before, program, flag) in [
        ("alias claude=$HOME/opt/claude", "opt/claude", None),
        ("alias claude='claude --verbose'", "claude", Some("--verbose")),
        ("alias claude='env -u X ~/opt/cli.js --verbose'", "opt/cli.js", Some("--verbose")),
        (function, "claude", Some("--verbose")),
    ] {
        let home = Home::usual();
        home.link("opt/claude", &*FIXTURE);
        home.link("opt/cli.js", &*FIXTURE);
        if program != "claude" {
            std::fs::remove_file(home.path("bin/claude")).unwrap();
        }
        let Some(mut session) = Session::open(shell, &home, &format!("{before}\nINIT\nINIT")) else { return };
        let call = session.launches("claude +jira -c");
        let mut others = call.args();
        others.retain(|arg| !arg.contains("mcp-config"));
        assert!(call.0["program"].as_str().unwrap().ends_with(program), "{before}");
        assert_eq!(
            (call.servers().as_str(), others),
            ("jira", flag.into_iter().chain(["-c"]).map(String::from).collect()),
            "{before}"
        );
        assert_eq!(call.0["env"]["MARK"].is_string(), before == function);
    }
}

fn follows_functions_as_people_write_them(shell: &str) {
    let functions: &[_] = match shell {
        "fish" => &[
            "function claude\n functions -e claude\n claude --verbose $argv\nend",
            "function claude\n # don't\n contains -- --claude-safe $argv; and return\n command claude $argv\nend",
        ],
        _ => &[
            "load() { unset -f claude; }; claude() { load && claude \"$@\"; }",
            "claude() {\ncat <<EOF\nclaude is starting, don't wait\nEOF\ncommand claude \"$@\"\n}",
            "claude() { case $1 in x | claude) echo no ;; *) command claude \"$@\" ;; esac; }",
        ],
    };
    for function in functions {
        let home = Home::usual();
        let Some(mut session) = Session::open(shell, &home, &format!("{function}\nINIT")) else { return };
        for name in ["jira", "slack"] {
            assert_eq!(session.launches(&format!("claude +{name}")).servers(), name, "{function}");
        }
        assert!(!session.terminal.screen().contains("mcpsel"), "{}", session.terminal.screen());
    }
}

/// The same function in the syntax of bash and zsh, and in that of fish.
fn for_shell<'a>(shell: &str, posix: &'a str, fish: &'a str) -> &'a str {
    if shell == "fish" { fish } else { posix }
}

fn an_alias_may_span_lines(shell: &str) {
    // The bash of macOS misreads such an alias, with or without mcpsel.
    let is_bash_3 =
        |bash| Home::new().command(bash).args(["-c", "((BASH_VERSINFO < 4))"]).status().unwrap().success();
    if shell == "bash" && real::shell(shell).is_some_and(is_bash_3) {
        return;
    }
    for alias in ["claude --verbose \\\n  --model opus", "\\\n ~/bin/claude\\\n --verbose --model opus"] {
        let home = Home::usual();
        // fish takes the first word of an alias for the program.
        let alias = for_shell(shell, alias, "claude --verbose \\\n  --model opus");
        let Some(mut session) = Session::open(shell, &home, &format!("alias claude='{alias}'\nINIT")) else {
            return;
        };
        assert_eq!(session.launches("claude").args(), ["--verbose", "--model", "opus"]);
        assert_eq!(session.launches("claude +jira").servers(), "jira");
    }
}

fn the_selection_arrives_in_every_branch(shell: &str) {
    let rc = for_shell(
        shell,
        r#"claude() { if [ -e at-work ]; then at_work "$@"; else command claude "$@"; fi; }
           INIT
           at_work() { MARK=work in-script "$@"; }"#,
        "function claude; if test -e at-work; at_work $argv; else; command claude $argv; end; end
         INIT
         function at_work; MARK=work in-script $argv; end",
    );
    let home = Home::usual();
    home.write("bin/in-script", "#!/bin/sh\nexec claude \"$@\"\n");
    home.set_mode("bin/in-script", 0o755);
    let Some(mut session) = Session::open(shell, &home, rc) else { return };
    let path = session.launches("command claude").0["env"]["PATH"].clone();
    for mark in [json!(null), json!("work")] {
        let call = session.launches(r#"echo in | claude +jira '' '+1 $x' "it's" 'a\b*' -- +b"#);
        assert_eq!(call.user_args(), ["", "+1 $x", "it's", r"a\b*", "--", "+b"]);
        assert_eq!((call.servers().as_str(), &call.0["env"]["MARK"]), ("jira", &mark));
        assert_eq!((&call.0["env"]["PATH"], &call.0["stdin"]), (&path, &json!("in\n")));
        assert_eq!(session.launches("claude").args(), [""; 0]);
        home.write("project/at-work", "");
    }
    assert_eq!(session.launches("command claude").0["env"]["PATH"], path);
    session.terminal.press(for_shell(
        shell,
        "AGENT_EXIT=7 claude +jira; echo got $?\r",
        "AGENT_EXIT=7 claude +jira; echo got $status\r",
    ));
    session.terminal.shows("got 7");
}

fn an_alias_may_run_a_function_that_calls_the_agent(shell: &str) {
    let helper = for_shell(
        shell,
        r#"at_work() { claude --verbose "$@"; }"#,
        "function at_work; command claude --verbose $argv; end",
    );
    let home = Home::usual();
    let rc = format!("{helper}\nalias claude=at_work\nINIT\nINIT");
    let Some(mut session) = Session::open(shell, &home, &rc) else { return };
    for _ in 0..2 {
        let call = session.launches("claude +jira");
        assert_eq!((call.servers().as_str(), call.user_args()), ("jira", vec!["--verbose".into()]));
    }
}

fn a_variable_may_name_a_program_or_a_function(shell: &str) {
    let rc = for_shell(
        shell,
        r#"helper() { command claude "$@"; }; claude() { "$RUNNER" --verbose "$@"; }"#,
        "function helper; command claude $argv; end; function claude; $RUNNER --verbose $argv; end",
    );
    for runner in ["helper", "../opt/cli.js"] {
        let mut home = Home::usual();
        home.link("opt/cli.js", &*FIXTURE);
        home.set("RUNNER", runner);
        let Some(mut session) = Session::open(shell, &home, &format!("{rc}\nINIT")) else { return };
        assert_eq!(session.launches("claude '' x").args(), ["--verbose", "", "x"]);
        assert_eq!(session.launches("claude +jira").servers(), "jira");
    }
}

fn a_lazy_loader_works_every_time_whichever_name_loads_it(shell: &str) {
    let loader = match shell {
        "bash" => {
            r#"for n in node claude; do eval "$n"'() { unset -f node claude; PATH=~/nvm:$PATH; "$FUNCNAME" "$@"; }'; done"#
        }
        "zsh" => r#"function node claude { unfunction node claude; PATH=~/nvm:$PATH; "$0" "$@"; }"#,
        _ => {
            "for n in node claude; eval \"function $n; functions -e node claude; set PATH ~/nvm \\$PATH; $n \\$argv; end\"; end"
        }
    };
    for first in ["claude +miro", "node"] {
        let home = Home::usual();
        std::fs::remove_file(home.path("bin/claude")).unwrap();
        home.link("nvm/claude", &*FIXTURE);
        home.link("nvm/node", &*FIXTURE);
        let Some(mut session) = Session::open(shell, &home, &format!("{loader}\nINIT")) else { return };
        assert_eq!(session.launches(first).0["config"].is_null(), first == "node");
        for name in ["jira", "slack"] {
            assert_eq!(session.launches(&format!("claude +{name}")).servers(), name);
        }
    }
}

fn the_agent_may_be_given_a_path_without_mcpsel(shell: &str) {
    let definitions: &[_] = match shell {
        "fish" => &[
            "function claude; set -lx PATH ~/opt /usr/bin; command claude $argv; end",
            "function claude; set PATH ~/opt /usr/bin; command claude $argv; end",
        ],
        _ => &[
            r#"claude() { PATH=~/opt:/usr/bin command claude "$@"; }"#,
            r#"claude() { PATH=~/opt:/usr/bin; command claude "$@"; }"#,
            "alias claude='PATH=~/opt:/usr/bin claude'",
            "alias claude='env PATH=$HOME/opt:/usr/bin claude'",
        ],
    };
    for definition in definitions {
        let home = Home::with_servers(json!({ "jira": { "command": "/bin/cat" } }));
        home.link("opt/claude", &*FIXTURE);
        let Some(mut session) = Session::open(shell, &home, &format!("{definition}\nINIT")) else { return };
        assert_eq!(session.launches("claude hi").args(), ["hi"], "{definition}");
        assert_eq!(session.launches("claude +jira").servers(), "jira", "{definition}");
    }
}

fn a_selector_that_a_function_would_make_a_prompt_stops_the_launch(shell: &str) {
    let function = for_shell(
        shell,
        r#"claude() { command claude -p "$*"; }"#,
        r#"function claude; command claude -p "$argv"; end"#,
    );
    let home = Home::usual();
    let Some(mut session) = Session::open(shell, &home, &format!("{function}\nINIT")) else { return };
    assert_eq!(session.launches("claude say hi").args(), ["-p", "say hi"]);
    session.terminal.press("claude +jira say hi\r").shows("would turn a selector into a prompt").line_is(">");
    assert_eq!(home.calls().len(), 0);
}

fn a_function_keeps_its_own_plus_words(shell: &str) {
    let function = for_shell(
        shell,
        r#"claude() { case $1 in +fast) command claude --model haiku ;; *) command claude "$@" ;; esac; }"#,
        "function claude; switch $argv[1]; case +fast; command claude --model haiku; case '*'; command claude $argv; end; end",
    );
    let home = Home::usual();
    let Some(mut session) = Session::open(shell, &home, &format!("{function}\nINIT")) else { return };
    assert_eq!(session.launches("claude +fast").args(), ["--model", "haiku"]);
    assert_eq!(session.launches("claude +jira").servers(), "jira");
}

fn only_the_agent_gets_the_flags(shell: &str) {
    let function = for_shell(
        shell,
        r#"claude() { note claude-started "$@"; command claude "$@"; note claude "$@"; }"#,
        "function claude; note claude-started $argv; command claude $argv; note claude $argv; end",
    );
    let home = Home::usual();
    home.write("bin/note", "#!/bin/sh\nprintf '[%s]' \"$@\" >>~/notes\n");
    home.set_mode("bin/note", 0o755);
    let Some(mut session) = Session::open(shell, &home, &format!("{function}\nINIT\nINIT")) else { return };
    let call = session.launches("claude +jira:a '' 'b: c'");
    assert_eq!((call.servers().as_str(), call.user_args()), ("jira", vec![String::new(), "b: c".into()]));
    assert_eq!(home.read("notes"), "[claude-started][+jira:a][][b: c][claude][+jira:a][][b: c]");
}

fn a_function_that_selected_with_jq_keeps_all_else_that_it_does(shell: &str) {
    let function = for_shell(
        shell,
        r#"claude() {
            export MARK=kept
            local names= config=all.json
            while [[ ${1-} == +* ]]; do names="$names $1"; shift; done
            [ -z "$names" ] || config=$(jq . all.json)
            command claude --mcp-config "$config" --strict-mcp-config --verbose "$@"
        }"#,
        "function claude
            set -lx MARK kept
            set -l config all.json
            if string match -q -- '+*' $argv[1]; set config (jq . all.json); set -e argv[1]; end
            command claude --mcp-config $config --strict-mcp-config --verbose $argv
        end",
    );
    let home = Home::usual();
    let Some(mut session) = Session::open(shell, &home, &format!("{function}\nINIT\nINIT")) else { return };
    let call = session.launches("claude +jira -c");
    assert_eq!((call.servers().as_str(), &call.0["env"]["MARK"]), ("jira", &json!("kept")));
    assert_eq!(call.user_args(), ["--verbose", "-c"]);
    assert_eq!(session.launches("claude").args(), ["--verbose"]);
}

fn the_real_claude_gets_exactly_the_selection(shell: &str) {
    real::offline(&["claude"], || {
        let claude = Agent::new("claude");
        let home = &claude.home;
        home.servers(json!({ "a": home.tagged("a"), "b": home.tagged("b"), "c": home.tagged("c") }));
        claude.configure(json!({ "own": home.tagged("own") }), json!({}));
        let Some(mut session) = Session::open(shell, home, "INIT") else { return };
        session.terminal.press("claude +a +b -p hello && echo succe''eded\r").shows("succeeded");
        assert_eq!(marks(&claude.model.requests()[0], "tag"), "a b");
        assert_eq!(home.started(), ["a", "b"]);
    });
}

fn the_real_claude_stops_at_a_selector_that_cannot_reach_mcpsel(shell: &str) {
    real::offline(&["claude"], || {
        let claude = Agent::new("claude");
        claude.home.link("opt/claude", real::tool("claude").unwrap());
        let rc = for_shell(
            shell,
            r#"hidden() { ~/opt/claude "$@"; }; claude() { hidden "$@"; }"#,
            "function hidden; ~/opt/claude $argv; end; function claude; hidden $argv; end",
        );
        let Some(mut session) = Session::open(shell, &claude.home, &format!("{rc}\nINIT")) else { return };
        session.terminal.press("claude +a -p hello || echo fai''led\r").shows("failed");
        session.terminal.shows("the selection did not get through your own `claude`");
        assert_eq!(claude.model.requests().len(), 0);
    });
}

fn completes(shell: &str) {
    let home = Home::usual();
    home.write("project/notes.txt", "");
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "jira": { "command": "true" } } }));
    home.write("other.json", json!({ "mcpServers": { "zebra": { "command": "true" } } }));
    let Some(mut session) = Session::open(shell, &home, "INIT") else { return };
    for (typed, line) in [
        ("claude +j", "claude +jira"),
        ("claude +jira +rev", "claude +jira +review"),
        ("claude +-sl", "claude +-slack"),
        ("claude ++pro", "claude ++project"),
        ("claude +jira@cu", "claude +jira@cursor"),
        ("claude +jira no", "claude +jira notes.txt"),
        ("mcpsel doc", "mcpsel doctor"),
        ("mcpsel use +sl", "mcpsel use +slack"),
        ("mcpsel remove jira sl", "mcpsel remove jira slack"),
        ("mcpsel run cla", "mcpsel run claude"),
        ("mcpsel export curs", "mcpsel export cursor"),
        ("mcpsel import no", "mcpsel import notes.txt"),
        ("mcpsel --config ~/other.json +z", "mcpsel --config ~/other.json +zebra"),
    ] {
        session.completes(typed, line);
    }
    session.terminal.press("claude +\t").shows(if shell == "bash" { "+work" } else { "Tickets" });
}

fn leaves_other_words_to_the_agents_completer(shell: &str) {
    let own = match shell {
        "bash" => "_own() { COMPREPLY=(--from-agent); }; complete -F _own claude",
        "zsh" => "_own() { compadd -- --from-agent }; compdef _own claude",
        _ => "complete -c claude -l from-agent",
    };
    let home = Home::usual();
    let Some(mut session) = Session::open(shell, &home, &format!("{own}\nINIT\nINIT")) else { return };
    session.completes("claude +jira --fr", "claude +jira --from-agent");
    session.completes("claude +sl", "claude +slack");
}

fn completion_runs_nothing_and_is_silent(shell: &str) {
    let name = "x$(touch${IFS}m)`touch${IFS}m`;(touch)'\"*:y";
    let home =
        Home::with_servers(json!({ name: { "command": "cat", "description": "$(touch m) `touch m`" } }));
    let Some(mut session) = Session::open(shell, &home, "INIT") else { return };
    assert_eq!(session.launches("claude +x\t").servers(), name);
    assert!(!home.path("project/m").exists());
    home.write(".mcp-master.json", "{ broken");
    session.terminal.press("claude +x\t z").line_is("> claude +x z");
    assert!(!session.terminal.screen().contains("JSON"));
}

macro_rules! in_each_shell {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            fn bash() {
                super::$scenario("bash");
            }

            #[test]
            fn zsh() {
                super::$scenario("zsh");
            }

            #[test]
            fn fish() {
                super::$scenario("fish");
            }
        }
    )*};
}

in_each_shell!(
    wraps,
    keeps_what_was_there,
    follows_functions_as_people_write_them,
    an_alias_may_span_lines,
    the_selection_arrives_in_every_branch,
    an_alias_may_run_a_function_that_calls_the_agent,
    a_variable_may_name_a_program_or_a_function,
    a_lazy_loader_works_every_time_whichever_name_loads_it,
    a_selector_that_a_function_would_make_a_prompt_stops_the_launch,
    a_function_keeps_its_own_plus_words,
    only_the_agent_gets_the_flags,
    a_function_that_selected_with_jq_keeps_all_else_that_it_does,
    the_agent_may_be_given_a_path_without_mcpsel,
    the_real_claude_gets_exactly_the_selection,
    the_real_claude_stops_at_a_selector_that_cannot_reach_mcpsel,
    completes,
    leaves_other_words_to_the_agents_completer,
    completion_runs_nothing_and_is_silent
);

#[test]
fn zsh_works_before_compinit_and_completes_after_it() {
    let home = Home::usual();
    let Some(mut session) = Session::open("zsh", &home, "INIT # no compinit yet") else { return };
    assert_eq!(session.launches("claude +jira").servers(), "jira");
    session.launches("autoload compinit; compinit -u -D; claude");
    session.completes("claude +sl", "claude +slack");
}

#[test]
fn zsh_completes_selectors_verbs_and_files_without_compinit() {
    let home = Home::usual();
    home.write("project/notes.txt", "");
    let Some(mut session) = Session::open("zsh", &home, "set -u\nINIT # no compinit") else { return };
    session.completes("claude +jira +sl", "claude +jira +slack");
    session.completes("mcpsel doc", "mcpsel doctor");
    session.completes("mcpsel test +sl", "mcpsel test +slack");
    session.completes("claude no", "claude notes.txt");
}

#[test]
fn zsh_describes_each_server_on_a_line_of_its_own() {
    let home = Home::new();
    let cat = json!({ "command": "/bin/cat", "args": ["SECRET"] });
    home.servers(json!({ "a": cat, "another": cat, "seen": home.server("seen", &[]), "web": { "url": "https://a.invalid/SECRET" } }));
    home.run("test seen").succeeds();
    let Some(mut session) = Session::open("zsh", &home, "INIT") else { return };
    session.terminal.press("claude +\t").shows("+web      -- https://a.invalid");
    session.terminal.shows("+a        -- runs cat").shows("+another  -- runs cat").shows(" tools: ");
    assert!(!session.terminal.screen().contains("SECRET"));
}

#[test]
fn init_is_safe_in_strict_scripts_and_refuses_odd_names() {
    let home = Home::usual();
    for shell in ["bash", "zsh"].into_iter().filter_map(real::shell) {
        let name = shell.file_name().unwrap().to_str().unwrap();
        let script = format!("set -eu; eval \"$(mcpsel init {name})\"; claude +jira");
        let ran = crate::harness::Ran::of(home.command(&shell).args(["-f", "-c", &script]), "").succeeds();
        assert_eq!((ran.stderr.as_str(), home.call().servers().as_str()), ("", "jira"));
    }
    home.run("init bash 'x;touch m'").fails(2, &["cannot be the name"]);
}

#[test]
fn a_function_that_has_to_be_replaced_is_reported() {
    let home = Home::usual();
    let Some(bash) = real::shell("bash") else { return };
    let script = r#"claude() { [[ $1 == +* ]] && eval "command claude --mcp-config $(jq . f)"; }
        eval "$(mcpsel init bash)"; claude +jira"#;
    let ran = crate::harness::Ran::of(home.command(bash).args(["-c", script]), "");
    ran.succeeds().says(&["your `claude` function selects servers too, so none of it runs any more"]);
    assert_eq!(home.call().servers(), "jira");
}

/// Only bash 3.2, which macOS has, joins a slice into one word, so the scripts must have none.
#[test]
fn bash_slices_no_arguments() {
    assert!(!Home::usual().run("init bash").succeeds().stdout.contains("${@:"));
}

#[test]
fn zsh_keeps_an_aliass_noglob() {
    for command in ["claude", "~/bin/claude", "helper"] {
        let home = Home::usual();
        let rc =
            format!("helper() {{ command claude \"$@\"; }}\nalias claude='noglob {command}'\nINIT\nINIT");
        let Some(mut session) = Session::open("zsh", &home, &rc) else { return };
        assert_eq!(session.launches("claude why?").args(), ["why?"], "{command}");
        assert_eq!(session.launches("claude +jira why?").servers(), "jira", "{command}");
    }
}

#[test]
fn bash_works_with_no_space_in_ifs() {
    let home = Home::usual();
    home.link("bin/codex", &*FIXTURE);
    let rc = r#"IFS=$'\n\t'; claude() { true; command claude "$@"; }; INIT"#;
    let Some(mut session) = Session::open("bash", &home, rc) else { return };
    let call = session.launches("claude +jira -p 'a b'");
    assert_eq!((call.servers().as_str(), call.user_args()), ("jira", vec!["-p".into(), "a b".into()]));
    assert!(!session.terminal.screen().contains("syntax error"), "{}", session.terminal.screen());
    session.completes("mcpsel use +sl", "mcpsel use +slack");
    session.terminal.press("mcpsel doctor\r").shows("`codex` goes through mcpsel");
}

#[test]
fn zsh_works_under_options_that_change_its_language() {
    for option in ["ksharrays", "shwordsplit", "nounset", "rcquotes", "globsubst", "warncreateglobal"] {
        let home = Home::usual();
        let rc = format!(
            "setopt {option}\nclaude() {{ at_work \"$@\"; }}\nat_work() {{ command claude \"$@\"; }}\nINIT"
        );
        let Some(mut session) = Session::open("zsh", &home, &rc) else { return };
        let call = session.launches(r#"claude +jira "it's *" ''"#);
        assert_eq!(
            (call.servers().as_str(), call.user_args()),
            ("jira", vec!["it's *".into(), String::new()]),
            "{option}"
        );
        session.completes("claude +sl", "claude +slack");
        assert!(!session.terminal.screen().contains("mcpsel"), "{option}: {}", session.terminal.screen());
    }
}
