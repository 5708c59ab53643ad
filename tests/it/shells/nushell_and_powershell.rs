//! The two shells whose wrappers are links, and not functions.

use serde_json::json;

use super::Session;
use crate::harness::terminal::Terminal;
use crate::harness::{FIXTURE, Home, real};

/// The shell line, as it is pasted from `--help`.
fn pasted_line(home: &Home, shell: &str) -> String {
    let help = home.run("init --help").succeeds().stdout;
    let lines = help.lines().skip_while(|line| !line.starts_with(&format!("For {shell}, "))).skip(1);
    lines.take_while(|line| line.starts_with("  ")).collect::<Vec<_>>().join("\n")
}

/// `rc` is the rc file, with INIT where the shell line goes.
fn open<'a>(shell: &str, home: &'a Home, rc: &str) -> Option<Session<'a>> {
    let mut command = home.command(real::shell(shell)?);
    let (file, settings, line) = if shell == "nu" {
        let settings = "$env.config.show_banner = false; $env.config.use_ansi_coloring = false
            $env.config.show_hints = false; $env.config.keybindings ++= [{modifier: control, keycode: char_u, mode: emacs, event: {edit: Clear}}]
            $env.PROMPT_COMMAND = ''; $env.PROMPT_COMMAND_RIGHT = ''; $env.PROMPT_INDICATOR = '> '";
        (".config/nushell/config.nu", settings, pasted_line(home, "nushell"))
    } else {
        command.arg("-NoLogo").arg("-NoProfileLoadTime");
        let settings = "Set-StrictMode -Version Latest; function prompt { '> ' }; Set-PSReadLineOption -PredictionSource None";
        (".config/powershell/Microsoft.PowerShell_profile.ps1", settings, pasted_line(home, "powershell"))
    };
    home.write(file, format!("{settings}\n{}\n", rc.replace("INIT", &line)));
    command.env("XDG_CONFIG_HOME", home.path(".config"));
    command.envs([
        ("POWERSHELL_UPDATECHECK", "Off"),
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    ]);
    let mut terminal = Terminal::open(command, 100);
    assert_eq!(terminal.line_is(">").screen().trim(), ">", "the rc file must be silent");
    Some(Session { terminal, home })
}

fn for_shell<'a>(shell: &str, nushell: &'a str, powershell: &'a str) -> &'a str {
    if shell == "nu" { nushell } else { powershell }
}

fn wraps(shell: &str) {
    let home = Home::usual();
    home.link("opt/claude", &*FIXTURE);
    let earlier = for_shell(shell, "def review [] { claude +miro }", "function review { claude +miro }");
    let Some(mut session) = open(shell, &home, &format!("{earlier}\nINIT\nINIT")) else { return };
    let call = session.launches("claude +jira +slack -p '+1 this $PR' '' a,b -- +x");
    assert_eq!(call.servers(), "jira slack");
    assert_eq!(call.user_args(), ["-p", "+1 this $PR", "", "a,b", "--", "+x"]);
    assert!(!call.0["env"]["PATH"].to_string().contains("links"));
    assert_eq!(session.launches("'hi' | claude +jira -p").0["stdin"].as_str().unwrap().trim(), "hi");
    assert_eq!(session.launches("claude doctor").args(), ["doctor"]);
    assert_eq!(session.launches("review").servers(), "miro");
    let new_path = for_shell(
        shell,
        "$env.PATH = [('~/opt' | path expand)] ++ $env.PATH",
        r#"$env:PATH = "$HOME/opt:$env:PATH""#,
    );
    session.launches(&format!("claude; {new_path}"));
    let call = session.launches("claude +jira");
    assert_eq!(call.servers(), "jira");
    session.terminal.press("claude +\r").shows("Servers:");
    assert_eq!(session.launches("slack").servers(), "jira slack");
    session.terminal.press("mcpsel doctor\r").shows("has the shell line").shows("claude is ~/opt/claude");
}

fn keeps_what_was_there(shell: &str) {
    let cases: &[_] = if shell == "nu" {
        &[
            ("alias claude = ^~/opt/claude --verbose\nINIT", "opt/claude"),
            ("INIT\nalias claude = claude --verbose", "claude"),
            ("def --wrapped claude [...args] { ^claude --verbose ...$args }\nINIT", "claude"),
        ]
    } else {
        &[
            ("INIT\nfunction claude { & $HOME/opt/claude --verbose @args }", "opt/claude"),
            (
                "function claude { & (Get-Command claude -CommandType Application) --verbose @args }\nINIT",
                "claude",
            ),
            ("function go { env A=1 claude --verbose @args }; Set-Alias claude go\nINIT", "claude"),
        ]
    };
    for (rc, program) in cases {
        let home = Home::usual();
        home.link("opt/claude", &*FIXTURE);
        let Some(mut session) = open(shell, &home, rc) else { return };
        assert_eq!(session.launches("claude -c").args(), ["--verbose", "-c"], "{rc}");
        let call = session.launches("claude +jira -c");
        let mut others = call.args();
        others.retain(|arg| !arg.contains("mcp-config"));
        assert!(call.0["program"].as_str().unwrap().ends_with(program), "{rc}");
        assert_eq!((call.servers(), others), ("jira".into(), vec!["--verbose".into(), "-c".into()]), "{rc}");
    }
}

fn a_selector_that_misses_mcpsel_is_no_prompt(shell: &str) {
    let home = Home::usual();
    home.link("opt/cli.js", &*FIXTURE);
    let own = for_shell(
        shell,
        "def --wrapped claude [...args] { ^~/opt/cli.js ...$args }",
        "function claude { ~/opt/cli.js @args }",
    );
    let Some(mut session) = open(shell, &home, &format!("{own}\nINIT")) else { return };
    let args = session.launches("claude +jira hi").args();
    assert!(args[0].starts_with("--selector-missed-mcpsel=") && args[1] == "hi", "{args:?}");
}

fn completes(shell: &str) {
    let odd = "x$(touch m);(touch m)'\"*";
    let home = Home::with_servers(
        json!({ "jira": { "command": "cat" }, "slack": { "command": "cat" }, odd.replace(' ', "-"): { "command": "cat" } }),
    );
    home.write("project/notes.txt", "");
    let Some(mut session) = open(shell, &home, "INIT") else { return };
    for (typed, line) in [
        ("claude +j", "claude +jira"),
        ("claude +jira +-sl", "claude +jira +-slack"),
        ("claude ++pro", "claude ++project"),
        ("claude +jira no", for_shell(shell, "claude +jira notes.txt", "claude +jira ./notes.txt")),
        ("mcpsel doc", "mcpsel doctor"),
        ("mcpsel doctor --js", "mcpsel doctor --json"),
        ("mcpsel remove jira sl", "mcpsel remove jira slack"),
        ("mcpsel run cla", "mcpsel run claude"),
    ] {
        session.completes(typed, line);
    }
    session.terminal.press("claude +x\t").shows("touch-m");
    assert_eq!(session.launches("").servers(), odd.replace(' ', "-"));
}

macro_rules! in_both_shells {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            fn nushell() {
                super::$scenario("nu");
            }

            #[test]
            fn powershell() {
                super::$scenario("pwsh");
            }
        }
    )*};
}

in_both_shells!(wraps, keeps_what_was_there, a_selector_that_misses_mcpsel_is_no_prompt, completes);

#[test]
fn doctor_gives_the_line_for_the_login_shell() {
    let mut home = Home::usual();
    for (shell, line) in
        [("/usr/bin/nu", pasted_line(&home, "nushell")), ("/usr/bin/pwsh", pasted_line(&home, "powershell"))]
    {
        home.set("SHELL", shell);
        home.run("doctor").fails(1, &[&line.trim().replace("\n  ", "; ")]);
    }
}

#[test]
fn a_nushell_hook_may_leave_path_as_one_string() {
    let home = Home::usual();
    let hook =
        "$env.config.hooks.pre_prompt = [{ $env.PATH = ['/usr/bin'] | append $env.PATH | str join ':' }]";
    let Some(mut session) = open("nu", &home, &format!("{hook}\nINIT")) else { return };
    for name in ["jira", "slack"] {
        assert_eq!(session.launches(&format!("claude +{name}")).servers(), name);
    }
    assert!(!session.terminal.screen().contains("Error"), "{}", session.terminal.screen());
}

#[test]
fn a_powershell_script_with_the_agents_name_takes_selectors() {
    let mut home = Home::usual();
    home.write("it's/claude.ps1", "env MARK=1 claude --verbose @args");
    home.set("PATH", format!("{}:{}", home.path("it's").display(), home.env["PATH"]));
    let Some(mut session) = open("pwsh", &home, "INIT") else { return };
    let call = session.launches("claude +jira");
    assert_eq!((call.servers().as_str(), &call.0["env"]["MARK"]), ("jira", &json!("1")));
}
