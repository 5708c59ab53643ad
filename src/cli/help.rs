//! The two pages of help, `--help` and `help --all`, and help for a verb that does not exist.

use std::fmt::Write;

use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::Agent;

/// Every verb is in one group of `help --all`.
pub const GROUPS: &[(&str, &[&str])] = &[
    ("Launch", &["run", "list", "use", "optimize", "init"]),
    (
        "Configure",
        &["add", "search", "edit", "rename", "remove", "group", "import", "export", "trust", "pin", "setup"],
    ),
    ("Check", &["doctor", "test", "tools", "call", "login"]),
    ("Watch", &["ps", "top", "start", "stop", "restart", "log"]),
    ("Advanced", &["console", "serve", "hub"]),
];

const SELECTORS: &[(&str, &str)] = &[
    ("+jira", "a server or a group"),
    ("+-slack", "leave one out"),
    ("+github:a,b", "only these tools"),
    ("+skill/pdf", "a skill, and none of your others"),
    ("+plugin/kit", "a plugin, and none of your others"),
    ("+-skill/", "no skill; +-plugin/ is no plugin"),
    ("+db@cursor", "the `db` from Cursor's config"),
    ("+", "pick from a list"),
    ("++", "list what you can select"),
];

/// With these, `--help` has to fit in 35 lines.
const EVERYDAY_VERBS: &[&str] =
    &["list", "optimize", "use", "add", "group", "edit", "setup", "ps", "doctor", "test"];
const EVERYDAY_SELECTORS: &[&str] =
    &["+jira", "+-slack", "+github:a,b", "+skill/pdf", "+plugin/kit", "+", "++all", "++dry"];

const EXAMPLES: &[(&str, &str)] = &[
    (r#"eval "$(mcpsel init zsh)""#, "last in ~/.zshrc; see `mcpsel init --help`"),
    ("claude +jira +slack", "start Claude with just these servers"),
    ("codex +jira +skill/pdf", "start Codex with one server and one skill"),
    ("claude -c", "resume, with the selection that it had"),
    (r#"mcpsel run claude +jira -p "…""#, "launch from a script"),
    ("command claude", "launch without mcpsel"),
];

const MASTER_FILE: &str = "The master file is your own list of servers: ~/.config/mcpsel/config.json.";

const WIDTH: usize = 80;

/// Gives the command its first page, which has what is needed every day.
pub fn everyday(command: clap::Command) -> clap::Command {
    let examples = EXAMPLES.iter().map(|(line, about)| ((*line).to_owned(), (*about).to_owned()));
    let is_everyday = |(word, _): &(String, String)| EVERYDAY_SELECTORS.contains(&word.as_str());
    let sections = [
        section(&command, "Examples", 31, examples),
        section(&command, "Selectors", 12, selectors().into_iter().filter(is_everyday)),
        verbs(&command, "Commands", EVERYDAY_VERBS),
    ];
    let more = "`mcpsel help --all` has the rest, and `mcpsel COMMAND --help` tells more.";
    command.help_template(format!("{{about}}\n\n{}{more}\n", sections.concat())).max_term_width(WIDTH)
}

/// Prints the page that has every verb, selector and option.
pub fn print_all(command: clap::Command) -> Result<()> {
    let verbs: String = GROUPS.iter().map(|(title, names)| verbs(&command, title, names)).collect();
    let selectors = section(&command, "Selectors", 12, selectors());
    let header = *command.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{verbs}{selectors}{header}Options:{header:#}\n{{options}}\n\n{MASTER_FILE}\n"
    );
    let page = command.help_template(template).render_help();
    crate::ui::print(if console::colors_enabled() { page.ansi().to_string() } else { page.to_string() })
}

fn verbs(command: &clap::Command, title: &str, names: &[&str]) -> String {
    let row = |name: &&str| {
        let verb = command.find_subcommand(name)?;
        Some((verb.get_name_and_visible_aliases().join(", "), verb.get_about()?.to_string()))
    };
    section(command, title, 12, names.iter().filter_map(row))
}

fn section(
    command: &clap::Command,
    title: &str,
    width: usize,
    rows: impl IntoIterator<Item = (String, String)>,
) -> String {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    rows.into_iter().fold(format!("{header}{title}:{header:#}\n"), |mut text, (word, about)| {
        let _ = writeln!(text, "  {literal}{word:<width$}{literal:#} {about}");
        text
    }) + "\n"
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
