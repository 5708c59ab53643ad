//! The first page of `--help`, with the verbs in groups, and help for a verb that does not exist.

use std::fmt::Write;

use crate::base::problem::Problem;
use crate::clients::agent::adapter::Agent;

/// Every verb is in one group. The first group is all that a new user needs.
pub const GROUPS: &[(&str, &[&str])] = &[
    ("Launch", &["run", "list", "use", "optimize", "init"]),
    (
        "Configure",
        &["add", "search", "edit", "rename", "remove", "group", "import", "export", "trust", "pin", "setup"],
    ),
    ("Check", &["doctor", "test", "tools", "call", "login"]),
    ("Watch", &["ps", "top", "start", "stop", "restart", "log", "console"]),
    ("Serve", &["serve", "hub"]),
];

const SELECTORS: &[(&str, &str)] = &[
    ("+jira", "a server or a group"),
    ("+-slack", "leave one out"),
    ("+github:a,b", "only these tools"),
    ("+db@cursor", "the `db` from Cursor's config"),
    ("+", "pick from a list"),
    ("++", "list servers and groups"),
];

const EXAMPLES: &str = r#"With `eval "$(mcpsel init bash)"` in your rc file:  claude +jira +slack -p "…"
In a script:                             mcpsel run claude +jira +slack -p "…"
To launch without mcpsel:                command claude, or its full path
The master file is your own list of servers: ~/.config/mcpsel/config.json.
`mcpsel COMMAND --help` tells more about a command."#;

const WIDTH: usize = 80;

pub fn in_groups(command: clap::Command) -> clap::Command {
    let styles = command.get_styles();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let section = |title: &str, rows: Vec<(String, String)>| {
        rows.iter().fold(format!("{header}{title}:{header:#}\n"), |mut text, (word, about)| {
            let _ = writeln!(text, "  {literal}{word:<12}{literal:#} {about}");
            text
        }) + "\n"
    };
    let verb = |name: &&str| {
        let verb = command.find_subcommand(name)?;
        let names: Vec<_> = verb.get_name_and_visible_aliases();
        Some((names.join(", "), verb.get_about()?.to_string()))
    };
    let verbs: String =
        GROUPS.iter().map(|(title, names)| section(title, names.iter().filter_map(verb).collect())).collect();
    let selectors = section("Selectors", selectors());
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{verbs}{selectors}{header}Options:{header:#}\n{{options}}\n\n{EXAMPLES}\n"
    );
    command.help_template(template).max_term_width(WIDTH)
}

/// Each selector and keyword, with what it means.
pub fn selectors() -> Vec<(String, String)> {
    let keywords = crate::select::words::KEYWORDS
        .iter()
        .map(|(keyword, _, about)| (keyword.word(), (*about).to_owned()));
    let selectors = SELECTORS.iter().map(|(word, about)| ((*word).to_owned(), (*about).to_owned()));
    selectors.chain(keywords).collect()
}

/// The way on from a word that people try as a verb, where a guess by its spelling would mislead them.
pub fn instead_of(word: &str) -> Option<Problem> {
    let advice = match word {
        _ if Agent::named(word).is_some() => format!("to launch it, type `mcpsel run {word} +NAME`"),
        "man-pages" => {
            return Some(
                Problem::new("`man-pages` takes the folder to write them to")
                    .help("as in: mcpsel man-pages ~/.local/share/man/man1"),
            );
        }
        "approve" | "allow" => "`mcpsel trust` approves this project's servers".to_owned(),
        "status" => "`mcpsel ps` shows what is running, and `mcpsel doctor` checks the set-up".to_owned(),
        "share" => "to share a server, type `mcpsel optimize --share NAME`".to_owned(),
        "uninstall" => {
            "take the `mcpsel init` line out of your rc file; docs/guides/uninstalling.md has the rest"
                .to_owned()
        }
        _ => return None,
    };
    Some(Problem::new(format!("`{word}` is not a command of mcpsel")).help(advice))
}
