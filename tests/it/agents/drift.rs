//! Each agent's grammar against its real `--help`, in both directions. A subcommand that mcpsel does not know
//! would become a paid prompt, the value of an unknown flag could be taken for a subcommand, and a stale entry
//! would refuse a good prompt.

use std::collections::{BTreeMap, BTreeSet};

use crate::harness::agents::Agent;
use crate::harness::real::offline;
use crate::harness::{Home, Ran};

/// The subcommands that start a conversation. They take a selection, and have flags of their own.
fn conversations(agent: &str) -> &'static [&'static str] {
    match agent {
        "codex" => &["exec", "review", "resume", "fork", "app-server"],
        "opencode" => &["run", "pr", "acp", "serve", "web"],
        "kilo" => &["run", "acp", "serve"],
        _ => &[],
    }
}

/// The words in some of the lists of mcpsel's grammar for the agent.
fn listed(agent: &str, lists: &[&str]) -> BTreeSet<String> {
    let grammar = &Home::new().run("grammars").succeeds().json()[agent];
    lists
        .iter()
        .flat_map(|list| grammar[list].as_str().unwrap().split_whitespace())
        .map(str::to_owned)
        .collect()
}

fn run(agent: &Agent, args: &[&str]) -> Ran {
    Ran::of(agent.home.command(agent.name).args(args), "")
}

fn help(agent: &Agent, subcommand: &[&str]) -> Option<String> {
    let ran = run(agent, &[subcommand, &["--help"]].concat());
    let text = if ran.stdout.is_empty() { &ran.stderr } else { &ran.stdout };
    (ran.code == Some(0)).then(|| console::strip_ansi_codes(text).into_owned())
}

/// The first column under "Commands:".
fn subcommands_in(help: &str, agent: &str) -> BTreeSet<String> {
    let section = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("  ")).filter(|row| !row.starts_with(' '));
    let words = rows.filter_map(|row| row.split_whitespace().find(|word| *word != agent));
    words
        .filter(|word| !word.starts_with(['[', '<']))
        .flat_map(|word| word.split('|'))
        .map(str::to_owned)
        .collect()
}

/// Each flag, with whether it takes a value. Help by yargs gives a type; the others show a placeholder.
fn flags_in(help: &str) -> BTreeMap<String, bool> {
    let starts_row = |line: &str| line.trim_start().starts_with('-') && !line.starts_with("       ");
    let lines: Vec<_> = help.lines().skip_while(|line| !starts_row(line)).collect();
    let rows = lines.chunk_by(|_, next| !starts_row(next)).flat_map(|row| {
        let head = row[0].trim_start().split("  ").next().unwrap();
        let takes_value = if help.contains("[boolean]") {
            !row.concat().contains("[boolean]")
        } else {
            head.contains(['<', '['])
        };
        let names = head.split([' ', ',', '[', '=']).filter(|word| word.starts_with('-') && word.len() > 1);
        names.map(move |name| (name.to_owned(), takes_value))
    });
    rows.collect()
}

/// Whether the agent knows a flag that its help leaves out. It must complain of the made-up flag alone.
fn knows_hidden_flag(agent: &Agent, flag: &str) -> bool {
    let with_value = if flag.starts_with("--") { format!("{flag}=1") } else { flag.to_owned() };
    let complaint = run(agent, &[&with_value, "--made-up"]).stderr;
    // Or of the value, which shows that it knows the flag.
    if complaint.contains(&format!("option '{flag} <")) {
        return true;
    }
    let is_complaint = |line: &&str| line.to_lowercase().contains("unknown") || line.contains("unexpected");
    let Some(line) = complaint.lines().find(is_complaint) else { return false };
    let mut words =
        line.split(|c: char| !c.is_alphanumeric() && c != '-').map(|word| word.trim_start_matches('-'));
    line.contains("unexpected value") || !words.any(|word| word == flag.trim_start_matches('-'))
}

fn subcommands_match_the_help(agent: &Agent) {
    let main_help = help(agent, &[]).unwrap();
    let mut shown = subcommands_in(&main_help, agent.name);
    assert!(shown.len() > 3, "{main_help}");
    assert!(conversations(agent.name).iter().all(|name| shown.remove(*name)), "{main_help}");
    let mut known = listed(agent.name, &["subcommands", "leading_subcommands", "elsewhere"]);
    known.retain(|word| !word.starts_with('-'));
    // yargs has `help` without listing it, and only the macOS build of Codex has `app`.
    let is_exempt = |word: &str| word == "help" || (agent.name, word) == ("codex", "app");
    let is_stale =
        |word: &&String| !is_exempt(word) && help(agent, &[word]).is_none_or(|help| help == main_help);
    let (missing, stale) = (shown.difference(&known), known.difference(&shown).filter(is_stale));
    assert_eq!((Vec::from_iter(missing), Vec::from_iter(stale)), (vec![], vec![]), "(missing, stale)");
}

#[test]
fn the_subcommands_of_codexs_app_server_match_its_help() {
    offline(&["codex"], || {
        let help = help(&Agent::as_installed("codex"), &["app-server"]).unwrap();
        let shown = subcommands_in(&help, "codex").into_iter().map(|inner| format!("app-server/{inner}"));
        assert_eq!(listed("codex", &["inner_subcommands"]), shown.collect());
    });
}

fn flags_match_the_help(agent: &Agent) {
    let subcommands = conversations(agent.name).iter().map(std::slice::from_ref);
    let helps = subcommands.chain([&[][..]]).map(|words| help(agent, words).unwrap());
    let shown: BTreeMap<_, _> = helps.flat_map(|help| flags_in(&help)).collect();
    assert!(shown.len() > 10, "{shown:?}");
    let with_value = listed(agent.name, &["one_value", "optional_value", "many_values"]);
    let wrong = shown.iter().filter(|(flag, takes_value)| with_value.contains(*flag) != **takes_value);
    let known = with_value.iter().cloned().chain(listed(agent.name, &["prompt_flags", "elsewhere"]));
    let stale = known
        .filter(|word| word.starts_with('-') && !shown.contains_key(word) && !knows_hidden_flag(agent, word));
    assert_eq!(
        (Vec::from_iter(wrong), Vec::from_iter(stale)),
        (vec![], vec![]),
        "(wrong about its value, stale)"
    );
}

macro_rules! for_each_agent {
    ($($agent:ident),*) => {$(
        mod $agent {
            const NAME: &str = stringify!($agent);

            #[test]
            fn subcommands_match_the_help() {
                super::offline(&[NAME], || super::subcommands_match_the_help(&super::Agent::as_installed(NAME)));
            }

            #[test]
            fn flags_match_the_help() {
                super::offline(&[NAME], || super::flags_match_the_help(&super::Agent::as_installed(NAME)));
            }
        }
    )*};
}

for_each_agent!(claude, codex, copilot, opencode, gemini, qwen, kilo, pi);

#[test]
fn a_flag_that_the_agent_lacks_counts_as_stale() {
    offline(&["claude", "codex", "gemini"], || {
        for name in ["claude", "codex", "gemini"] {
            assert!(!knows_hidden_flag(&Agent::as_installed(name), "--gone"), "{name}");
        }
    });
}
