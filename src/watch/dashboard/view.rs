//! Drawing the dashboard. Nothing depends on colour alone, so it reads the same under `NO_COLOR`.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row as TableRow, Table, TableState};

use super::model::{Model, Row};
use crate::base::text::{one_line, printable};
use crate::state::log::{Event, Record};
use crate::ui::log_line::describe;
use crate::watch::overview::State;
use crate::watch::text;

const KEYS: &str = "↑↓ move  s start  x stop  r restart  / search  a all logs  PgUp back  q quit";

/// From this width on, the table also has the pid, the project and the last error.
const WIDE: u16 = 120;

pub fn draw(frame: &mut Frame, model: &mut Model) {
    let footer = footer(model, frame.area().width.into());
    let height = |lines: usize| u16::try_from(lines).unwrap_or(u16::MAX);
    let table_height = height(model.rows().len().max(1) + 1).min(frame.area().height * 11 / 20);
    let heights = [
        Constraint::Length(1),
        Constraint::Length(table_height),
        Constraint::Fill(1),
        Constraint::Length(height(footer.len())),
    ];
    let [top, table, log, bottom] = Layout::vertical(heights).areas(frame.area());
    model.page = usize::from(log.height.saturating_sub(1));

    let inferred = model.overview.servers().any(|(_, server)| server.inferred).then_some("  * inferred");
    let title =
        ["mcpsel top  ".bold(), text::total(&model.overview).into(), inferred.unwrap_or_default().dim()];
    frame.render_widget(Line::from_iter(title), top);
    draw_table(frame, model, table);
    draw_log(frame, model, log);
    frame.render_widget(Paragraph::new(footer), bottom);
}

fn coloured(colour: Color) -> Style {
    if console::colors_enabled() { Style::new().fg(colour) } else { Style::new() }
}

fn draw_table(frame: &mut Frame, model: &Model, area: Rect) {
    let (rows, is_wide) = (model.rows(), area.width >= WIDE);
    let widest_name = rows.iter().map(|row| row.name().chars().count()).max().unwrap_or(0).clamp(6, 30);
    // Each column has its title, its width, whether it is for numbers, and whether it needs a wide screen.
    let columns = [
        ("SESSION", Constraint::Length(7), false, false),
        ("AGENT", Constraint::Length(8), false, false),
        ("SERVER", Constraint::Max(u16::try_from(widest_name).unwrap_or(30)), false, false),
        ("ROUTE", Constraint::Length(9), false, false),
        ("STATE", Constraint::Length(8), false, false),
        ("PID", Constraint::Length(7), true, true),
        ("MEMORY", Constraint::Length(6), true, false),
        ("CALLS", Constraint::Length(5), true, false),
        ("AGE", Constraint::Length(3), true, false),
        ("PROJECT", Constraint::Fill(1), false, true),
        ("LAST ERROR", Constraint::Fill(2), false, true),
    ];
    let line = |texts: Vec<String>, state_style: Style| {
        let shown = texts.into_iter().zip(columns).filter(|(_, (.., needs_wide))| is_wide || !needs_wide);
        TableRow::new(shown.map(|(text, (title, _, is_number, _))| {
            let cell =
                Cell::from(if is_number { Line::from(text).right_aligned() } else { Line::from(text) });
            if title == "STATE" { cell.style(state_style) } else { cell }
        }))
    };
    let lines = rows.iter().map(|row| match row {
        Row::InSession(session, server) => {
            let error = one_line(server.last_error.as_deref().unwrap_or_default());
            let texts = [session.id.clone(), one_line(&session.agent)].into_iter().chain(text::cells(server));
            let state_style = match server.state {
                State::Running => coloured(Color::Green),
                State::Starting => coloured(Color::Yellow),
                State::Failed => coloured(Color::Red).bold(),
                State::Off | State::Unknown => Style::new().dim(),
            };
            line(texts.chain([text::project(session), error]).collect(), state_style)
        }
        Row::Unused(name) => {
            line(["-", "-", &one_line(name), "-", "off"].map(String::from).into(), Style::new()).dim()
        }
    });
    let widths =
        columns.iter().filter(|(.., needs_wide)| is_wide || !needs_wide).map(|(_, width, ..)| *width);
    let table = Table::new(lines, widths)
        .header(line(columns.map(|(title, ..)| title.to_owned()).into(), Style::new()).bold())
        .column_spacing(2)
        .highlight_symbol("> ")
        .row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(table, area, &mut TableState::new().with_selected(model.cursor));
}

fn draw_log(frame: &mut Frame, model: &Model, area: Rect) {
    let subject = match model.selected().filter(|_| !model.shows_all) {
        Some(Row::InSession(session, server)) => format!("{} in {}", server.name, text::project(session)),
        Some(Row::Unused(name)) => format!("{name} in earlier sessions"),
        None => "all servers".to_owned(),
    };
    let search = (model.is_typing || !model.search.is_empty()).then(|| format!(" · /{}", model.search));
    let place = if model.scrolled_back > 0 {
        format!("{} newer below", model.scrolled_back)
    } else {
        "following".to_owned()
    };
    let title = one_line(&format!("{subject} · {place}{}", search.unwrap_or_default()));
    let line = |record: &Record| {
        let style = match record.event {
            Event::Exit { failed: true, .. } => coloured(Color::Red),
            Event::Call(_) => coloured(Color::Cyan),
            _ => Style::new(),
        };
        let server = if model.shows_all { format!("{} ", one_line(&record.server)) } else { String::new() };
        let time = format!("{} ", one_line(record.time.get(11..19).unwrap_or_default()));
        Line::from_iter([
            time.dim(),
            server.bold(),
            Span::styled(printable(&describe(&record.event)).into_owned(), style),
        ])
    };
    let mut lines: Vec<_> = model.log().rev().skip(model.scrolled_back).take(model.page).map(line).collect();
    lines.reverse();
    if lines.is_empty() {
        let why = match model.selected() {
            _ if !model.search.is_empty() => "no line has that text",
            Some(Row::InSession(_, server)) if server.calls.is_none() && !model.shows_all => {
                "mcpsel sees the calls and stderr only of servers that it runs, as with ++lazy"
            }
            _ => "nothing is logged yet",
        };
        lines.push(Line::from(why).dim());
    }
    let block = Block::new()
        .borders(Borders::TOP)
        .title(format!("─ {title} "))
        .title(Line::from(" UTC ─").right_aligned());
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// What the last action came to, else the selected server's last error where the table has no room, and the keys.
fn footer(model: &Model, width: usize) -> Vec<Line<'static>> {
    let last_error = match model.selected() {
        Some(Row::InSession(_, server)) => {
            server.last_error.as_ref().map(|error| (format!("last error: {}", one_line(error)), true))
        }
        _ => None,
    };
    let (message, is_failure) = model.message.clone().or(last_error).unwrap_or_default();
    let style = coloured(if is_failure { Color::Red } else { Color::Green });
    let wrapped = message.lines().flat_map(|line| textwrap::wrap(line, width.max(1))).take(4);
    let keys = if model.is_typing { "type to search the log  enter keeps it  esc clears it" } else { KEYS };
    wrapped.map(|line| Line::styled(one_line(&line), style)).chain([Line::from(keys).dim()]).collect()
}
