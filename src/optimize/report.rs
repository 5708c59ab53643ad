//! What `optimize` shows, and its one question.

use std::fmt::Write;

use console::{Style, style};

use super::apply::{Applied, Done};
use super::examine::Footprint;
use super::proposal::{Change, Failed, Proposal};
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, printable};
use crate::config::server::Share;
use crate::ui;
use crate::ui::cost::time;
use crate::ui::prompt::Prompt;
use crate::ui::table::{Column, Table};
use crate::watch::text::bytes;

fn server_column() -> Column {
    Column::new("SERVER").styled(Style::new().bold())
}

fn sharers(share: Share) -> &'static str {
    match share {
        Share::Project => "shared in each work tree",
        Share::User => "shared by all sessions, in your home folder",
    }
}

fn what_changes(change: &Change) -> String {
    let start = match (change.lazy, change.findings.own_work) {
        (Some(false), Some(work)) => format!("still starts at launch, since {}", work.reason()),
        (Some(_), _) => "starts at first use".to_owned(),
        (None, _) if change.was_lazy() => "starts at first use already".to_owned(),
        (None, _) => r#"still starts at launch, since it has "lazy": false"#.to_owned(),
    };
    let mut parts = vec![start.as_str()];
    parts.extend(change.to_pin.as_ref().map(|_| "pinned"));
    parts.extend(change.share().map(sharers));
    parts.extend(change.side_effects.iter().map(String::as_str));
    parts.join("; ")
}

/// Servers start side by side, so a launch waits for the slowest.
fn at_launch(footprints: impl Iterator<Item = Footprint>) -> String {
    let all: Vec<_> = footprints.collect();
    let Some(slowest) = all.iter().map(|it| it.start_ms).max() else { return "no server".to_owned() };
    let memory = bytes(all.iter().map(|it| it.memory).sum());
    format!("{} ({}, {memory})", counted(all.len(), "server"), time(slowest))
}

fn failures(failed: &[Failed]) -> String {
    failed.iter().fold(String::new(), |mut out, Failed { name, cause }| {
        let lines = Vec::from_iter(cause.lines().map(printable)).join("\n     ");
        let _ = writeln!(
            out,
            "{}  {} is left as it was: {lines}",
            style("✗").red(),
            style(printable(name)).bold()
        );
        out
    })
}

pub fn proposal(Proposal { changes, failed }: &Proposal) -> String {
    if changes.is_empty() {
        return failures(failed);
    }
    let columns = [server_column(), Column::number("START"), Column::number("MEMORY"), Column::new("CHANGE")];
    let mut table = Table::new(columns.into());
    for change in changes {
        let Footprint { start_ms, memory } = change.findings.footprint;
        let cells = [change.name().to_owned(), time(start_ms), bytes(memory), what_changes(change)];
        table.row(cells, !change.changes_something());
    }
    let eager = |is_lazy: fn(&Change) -> bool| {
        at_launch(changes.iter().filter(|change| !is_lazy(change)).map(|change| change.findings.footprint))
    };
    let now = eager(Change::was_lazy);
    let then = eager(Change::will_be_lazy);
    let saving = if now == then { now } else { format!("{now} now, and would start {then}") };
    format!("{}{}\nEach launch starts {saving}.\n", table.render(), failures(failed))
}

/// Asks whether to go on. Where servers can be shared, the same question lets the user tick them.
pub fn ask(prompt: Option<Prompt>, changes: &mut [Change]) -> Result<()> {
    let changes_something = changes.iter().any(Change::changes_something);
    let mut offers: Vec<_> = changes.iter_mut().filter(|change| change.can_share.is_some()).collect();
    let Some(prompt) = prompt else {
        return if changes_something { Err(Prompt::needs_yes()) } else { Ok(()) };
    };
    if offers.is_empty() {
        let goes_on = !changes_something || prompt.confirm_by_default("Make these changes?")?;
        return if goes_on { Ok(()) } else { Err(Problem::cancelled()) };
    }
    let item = |change: &&mut Change| {
        let how = change.can_share.map_or("", sharers);
        let saving = bytes(change.findings.footprint.memory);
        (format!("{}: {how}; saves {saving} for each further session", change.name()), change.is_ticked)
    };
    ui::note("a server that keeps no state for its client can also be shared");
    // The list erases only one line of its question, so that has to fit in 80 columns.
    let question = "Enter makes these changes, and Esc none. Space ticks a server to share";
    let ticks = prompt.tick(question, &offers.iter().map(item).collect::<Vec<_>>())?;
    offers.iter_mut().enumerate().for_each(|(at, change)| change.is_ticked = ticks.contains(&at));
    Ok(())
}

pub fn applied(Applied { done, failed }: &Applied) -> String {
    let cost = |Footprint { start_ms, memory }, is_lazy| {
        format!("{}, {} at {}", time(start_ms), bytes(memory), if is_lazy { "first call" } else { "launch" })
    };
    let mark = Column::new("").styled(Style::new().green());
    let mut table =
        Table::new(vec![mark, server_column(), Column::new("BEFORE"), Column::new("AFTER"), Column::new("")]);
    let mut remarks = String::new();
    for Done { change, footprint, pinned_at, notes } in done {
        let pinned = pinned_at.as_ref().map(|version| format!("pinned at {version}"));
        let how = Vec::from_iter(pinned.as_deref().into_iter().chain(change.share().map(sharers))).join("; ");
        let before = cost(change.findings.footprint, change.was_lazy());
        let after = cost(*footprint, change.will_be_lazy());
        table.row(["✓", change.name(), &before, &after, &how], false);
        for note in notes {
            let name = style(printable(change.name())).bold();
            let _ = writeln!(remarks, "{}  {name}: {}", style("!").yellow(), printable(note));
        }
    }
    if done.is_empty() {
        return failures(failed);
    }
    format!(
        "\n{}{remarks}{}\nThis holds for each launch with a selection, such as `claude ++all`. \
        `mcpsel optimize --undo` takes it back.\n",
        table.render(),
        failures(failed)
    )
}
