//! The overview in words, for `ps` and `top`.

use std::fmt::Write;
use std::path::Path;

use console::{Style, style, truncate_str};

use super::overview::{Overview, ServerView, SessionView};
use crate::base::paths::abbreviated;
use crate::base::text::{counted, one_line};
use crate::state::sessions::Route;
use crate::ui::table::{Column, Table, terminal_width};
use crate::wire::control::ProcessState;

pub const INFERRED_NOTE: &str = "* inferred from the agent's processes, since the agent runs it by itself";

pub fn bytes(count: u64) -> String {
    match count.div_ceil(100_000) {
        tenths @ ..100 => format!("{}.{} MB", tenths / 10, tenths % 10),
        tenths @ ..9995 => format!("{} MB", (tenths + 5) / 10),
        tenths => format!("{}.{} GB", (tenths + 500) / 10_000, (tenths + 500) / 1000 % 10),
    }
}

pub fn age(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..172_800 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

pub fn project(session: &SessionView) -> String {
    session.project.as_ref().map(|project| abbreviated(Path::new(project))).unwrap_or_default()
}

/// The name, who runs it, state, pid, memory, calls and age.
pub fn cells(server: &ServerView) -> [String; 7] {
    let run_by = if matches!(server.route, Route::Direct | Route::Shim) { "agent" } else { "mcpsel" };
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    [
        one_line(&server.name),
        run_by.to_owned(),
        format!("{}{}", server.state, if server.inferred { "*" } else { "" }),
        or_dash(server.pid.map(|pid| pid.to_string())),
        or_dash(server.memory.map(bytes)),
        or_dash(server.calls.map(|calls| calls.to_string())),
        or_dash(server.age_seconds.map(age)),
    ]
}

/// What the columns do not say: when a server that is off will start, and who else uses it.
pub fn remark(overview: &Overview, server: &ServerView) -> String {
    let start = (server.state == ProcessState::Off)
        .then_some(server.calls)
        .flatten()
        .map(|calls| if calls == 0 { "starts at first use" } else { "starts at next use" }.to_owned());
    let has_it = |session: &&SessionView| {
        server.host.is_some() && session.servers.iter().any(|other| other.host == server.host)
    };
    let sharing = server.shared.then(|| match overview.sessions.iter().filter(has_it).count() {
        ..2 => "shared".to_owned(),
        all => format!("shared with {}", counted(all - 1, "session")),
    });
    Vec::from_iter(start.into_iter().chain(sharing).chain(server.sandboxed.then(|| "sandboxed".to_owned())))
        .join("; ")
}

pub fn total(overview: &Overview) -> String {
    let running = overview.servers().filter(|(_, server)| server.state == ProcessState::Running).count();
    let sessions = counted(overview.sessions.len(), "session");
    let all = counted(overview.servers().count(), "server");
    format!("{sessions}, {running} of {all} running, {}", bytes(overview.memory()))
}

/// What `ps` prints.
pub fn report(overview: &Overview) -> String {
    let names = [
        Column::new("SERVER").styled(Style::new().bold().cyan()).yielding(0, 12),
        Column::new("RUN BY"),
        Column::new("STATE"),
    ];
    let numbers = ["PID", "MEMORY", "CALLS", "AGE"].map(Column::number);
    let remarks = Column::new("").yielding(1, 19);
    let mut table = Table::new(names.into_iter().chain(numbers).chain([remarks]).collect());
    for (_, server) in overview.servers() {
        table.row(
            cells(server).into_iter().chain([remark(overview, server)]),
            server.state == ProcessState::Off,
        );
    }
    let width = terminal_width();
    let mut lines =
        table.lines(width.map(|width| width.saturating_sub(2)), console::colors_enabled()).into_iter();
    let titles = lines.next().unwrap_or_default();
    let mut out = String::new();
    for session in &overview.sessions {
        let place = session.project.as_ref().map(|_| format!(" in {}", project(session))).unwrap_or_default();
        let since = session.age_seconds.map(|seconds| format!(", for {}", age(seconds))).unwrap_or_default();
        let _ = writeln!(
            out,
            "{}{place}{since}",
            style(format!("session {}: {}", session.id, one_line(&session.agent))).bold()
        );
        let _ =
            writeln!(out, "  {}", if session.servers.is_empty() { "no selected server" } else { &titles });
        for (server, line) in session.servers.iter().zip(&mut lines) {
            let _ = writeln!(out, "  {line}");
            if let Some(error) = &server.last_error {
                let error = format!("    last error: {}", one_line(error));
                let _ =
                    writeln!(out, "{}", style(truncate_str(&error, width.unwrap_or(usize::MAX), "…")).red());
            }
        }
        out.push('\n');
    }
    let _ = writeln!(out, "{}", total(overview));
    if overview.servers().any(|(_, server)| server.inferred) {
        let _ = writeln!(out, "{}", style(INFERRED_NOTE).dim());
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_have_two_or_three_digits() {
        let sizes = [0, 1, 9_900_000, 9_900_001, 999_400_000, 999_500_000, 1_949_000_000].map(super::bytes);
        assert_eq!(sizes, ["0.0 MB", "0.1 MB", "9.9 MB", "10 MB", "999 MB", "1.0 GB", "1.9 GB"]);
    }
}
