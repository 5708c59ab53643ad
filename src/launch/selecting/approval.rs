//! A project's servers and groups take effect only once the user has seen and approved them.

use std::io::Write;
use std::sync::Arc;

use console::style;
use indexmap::IndexSet;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::printable;
use crate::catalog::approvals::{Approvals, Kind, Proposal};
use crate::catalog::{Catalog, Group};
use crate::clients::known::AGENTS;
use crate::config::dialect::master;
use crate::config::dialect::write::write;
use crate::config::entry::Entry;
use crate::select;
use crate::ui::prompt::Prompt;
use crate::ui::terminal_safe_json;

/// A team's group, for an approval that is given ahead of any launch.
pub fn for_any_agent(catalog: &Catalog, group: &Group) -> Proposal {
    select::proposal(catalog, AGENTS.iter().map(|agent| Some(agent.dialect)).chain([None]), group)
}

/// A line for each of a group's names that leads out of the group's own file.
fn names_from_elsewhere(proposal: &Proposal) -> IndexSet<String> {
    let Proposal::Group(group, readings) = proposal else { return IndexSet::new() };
    let meanings = readings.iter().flatten().flatten();
    let lines = meanings.filter(|meaning| !meaning.source.is(&group.source)).map(|meaning| {
        let kind = if meaning.kind == Kind::Group { "group" } else { "server" };
        printable(&format!("`{}` is the {kind} in {}", meaning.name, abbreviated(meaning.source.path())))
            .to_string()
    });
    lines.collect()
}

/// Shows each whole definition on stderr, with its references unresolved.
pub fn show(approvals: &Approvals, proposals: &[Proposal]) -> Result<()> {
    let mut text = String::new();
    for proposal in proposals {
        let member = proposal.member();
        let (kind, definition) = match proposal {
            Proposal::Server(entry) => {
                let server = entry.self_contained()?;
                let mut definition =
                    write(&master::DIALECT, entry.name(), &server, entry.source.dialect).entry;
                definition.extend(server.options.foreign.into_iter().filter(|(key, _)| key != "oauth"));
                ("", definition)
            }
            Proposal::Group(group, _) => {
                let kind = if group.is_default { "the team's " } else { "the group " };
                (kind, [("selects".to_owned(), member.value.to_json())].into_iter().collect())
            }
        };
        let name = style(printable(member.name())).for_stderr().bold().to_string();
        let is_changed = approvals.knows_name(member.name());
        let change = if is_changed { ", which is not the definition that you approved before" } else { "" };
        text.extend([kind, &name, " in ", &abbreviated(&member.value.source.path), change, "\n"]);
        for (key, value) in definition {
            text.extend(["  ", &printable(&key), ": ", &terminal_safe_json(&value.to_string()), "\n"]);
        }
        // The user's own settings may stand in for the entry's sandbox.
        if let Proposal::Server(entry) = proposal
            && let Some(sandbox) = &entry.options().sandbox
        {
            text.extend(["  sandboxed: ", &printable(&sandbox.summary()), "\n"]);
        }
        for line in names_from_elsewhere(proposal) {
            text.extend(["  ", &line, "\n"]);
        }
    }
    std::io::stderr().write_all(text.as_bytes()).map_err(Problem::new)
}

/// Asks one question about all of them, and remembers a yes.
pub fn ask(approvals: &Approvals, proposals: &[Proposal], prompt: &Prompt) -> Result<bool> {
    show(approvals, proposals)?;
    let is_approved = prompt.confirm(&match proposals {
        [Proposal::Server(entry)] => format!("Let this project run `{}`?", entry.name()),
        [default] if default.is_default() => "Let this project choose what a plain launch loads?".to_owned(),
        [Proposal::Group(group, _)] => format!("Let this project's `{}` select those servers?", group.name()),
        several => format!("Approve all {} for this project?", several.len()),
    })?;
    if is_approved {
        approvals.grant(proposals)?;
    }
    Ok(is_approved)
}

pub fn unapproved(proposal: &Proposal) -> Problem {
    let why = "it comes from this project's files and is not approved: it is new, or has changed since you approved it";
    let problem = match proposal {
        Proposal::Server(entry) => entry.problem(why),
        Proposal::Group(group, _) => Problem::new(format!("{why}, or a name in it now means something else"))
            .about(format_args!("group `{}`", group.name()))
            .at(group.member.place()),
    };
    problem.help("review it with `mcpsel trust`; in a script, `mcpsel trust --yes` approves without asking")
}

/// Goes on only if all of these are approved, now or earlier.
pub fn require_all(context: &Context, proposals: impl IntoIterator<Item = Proposal>) -> Result<()> {
    let approvals = Approvals::read(context)?;
    let awaiting: Vec<_> = proposals.into_iter().filter(|proposal| approvals.awaits(proposal)).collect();
    let Some(first) = awaiting.first() else { return Ok(()) };
    let prompt = Prompt::open().ok_or_else(|| unapproved(first))?;
    if ask(&approvals, &awaiting, &prompt)? {
        return Ok(());
    }
    crate::ui::note("nothing was started; `+-NAME` leaves a server out");
    Err(Problem::cancelled())
}

/// The same for servers. It reads nothing unless one of them is a project's.
pub fn require<'a>(context: &Context, entries: impl IntoIterator<Item = &'a Arc<Entry>>) -> Result<()> {
    let projects: Vec<_> =
        entries.into_iter().filter(|entry| entry.is_projects()).cloned().map(Proposal::Server).collect();
    if projects.is_empty() { Ok(()) } else { require_all(context, projects) }
}
