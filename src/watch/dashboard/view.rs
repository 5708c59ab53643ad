//! The dashboard as lines of text. Nothing depends on colour alone, so it reads the same under `NO_COLOR`.

use console::{Alignment, Color, Style, measure_text_width, pad_str, truncate_str};

use super::model::{Model, Row};
use crate::base::text::{one_line, printable};
use crate::state::log::{Event, Record};
use crate::ui::log_line::describe;
use crate::watch::text;
use crate::wire::control::ProcessState;

const KEYS: &str = "↑↓ move  s start  x stop  r restart  / search  a all logs  PgUp back  q quit";
const GAP: &str = "  ";

/// From this width on, the table also has the pid, the project and the last error.
const WIDE: usize = 120;

/// One line for each row of the screen. It tells the model how long a page of the log is.
pub fn lines(model: &mut Model, height: usize, width: usize) -> Vec<String> {
    let inferred = model.overview.servers().any(|(_, server)| server.inferred).then_some("  * inferred");
    let mut lines = vec![format!(
        "{}{}{}",
        plain().bold().apply_to("mcpsel top  "),
        text::total(&model.overview),
        plain().dim().apply_to(inferred.unwrap_or_default())
    )];
    lines.extend(table(model, height * 11 / 20, width));
    lines.push(log_title(model, width));
    let footer = footer(model, width);
    let above_footer = height.saturating_sub(footer.len());
    model.page = above_footer.saturating_sub(lines.len());
    lines.extend(log(model));
    lines.resize(above_footer, String::new());
    lines.extend(footer);
    lines.iter().take(height).map(|line| truncate_str(line, width, "").into_owned()).collect()
}

/// Bold, dim and reversed text show under `NO_COLOR` too.
fn plain() -> Style {
    Style::new().force_styling(true)
}

fn coloured(colour: Color) -> Style {
    if console::colors_enabled() { plain().fg(colour) } else { plain() }
}

/// The titles and the rows, scrolled so that the cursor's row is among these `height` lines.
fn table(model: &Model, height: usize, width: usize) -> Vec<String> {
    use Alignment::{Left, Right};
    let rows = model.rows();
    // The pointer, the gaps and the columns of fixed width take this much.
    let spare = width.saturating_sub(if width >= WIDE { 72 } else { 59 });
    let name =
        rows.iter().map(|row| measure_text_width(row.name())).max().unwrap_or(0).min(30).min(spare).max(6);
    let if_wide = |columns: usize| if width >= WIDE { columns } else { 0 };
    let rest = if_wide(spare.saturating_sub(name));
    let columns = [
        ("SESSION", 7, Left),
        ("AGENT", 8, Left),
        ("SERVER", name, Left),
        ("RUN BY", 6, Left),
        ("STATE", 8, Left),
        ("PID", if_wide(7), Right),
        ("MEMORY", 6, Right),
        ("CALLS", 5, Right),
        ("AGE", 3, Right),
        ("PROJECT", rest / 3, Left),
        ("LAST ERROR", rest - rest / 3, Left),
    ];
    let line = |texts: Vec<String>, style: Style, state_style: Style, is_selected: bool| {
        let paint = |style: Style, text| if is_selected { style.reverse() } else { style }.apply_to(text);
        let mut line = paint(style.clone(), if is_selected { "> " } else { GAP }.to_owned()).to_string();
        for (text, (title, width, side)) in texts.iter().zip(columns).filter(|(_, column)| column.1 > 0) {
            let cell = format!("{}{GAP}", pad_str(&truncate_str(text, width, ""), width, side, None));
            line += &paint(if title == "STATE" { &state_style } else { &style }.clone(), cell).to_string();
        }
        line
    };
    let room = height.saturating_sub(1);
    let shown = rows.iter().enumerate().skip((model.cursor + 1).saturating_sub(room)).take(room);
    let shown = shown.map(|(at, row)| match row {
        Row::InSession(session, server) => {
            let error = one_line(server.last_error.as_deref().unwrap_or_default());
            let texts = [session.id.clone(), one_line(&session.agent)].into_iter().chain(text::cells(server));
            let texts = texts.chain([one_line(&text::project(session)), error]).collect();
            let state_style = match server.state {
                ProcessState::Running => coloured(Color::Green),
                ProcessState::Starting => coloured(Color::Yellow),
                ProcessState::Failed => coloured(Color::Red).bold(),
                ProcessState::Off | ProcessState::Unknown => plain().dim(),
            };
            line(texts, plain(), state_style, at == model.cursor)
        }
        Row::Unused(name) => {
            let texts = ["-", "-", &one_line(name), "-", "off", "", "", "", "", "", ""].map(String::from);
            line(texts.into(), plain().dim(), plain().dim(), at == model.cursor)
        }
    });
    let titles =
        line(columns.map(|(title, ..)| title.to_owned()).into(), plain().bold(), plain().bold(), false);
    [titles].into_iter().chain(shown).collect()
}

fn log_title(model: &Model, width: usize) -> String {
    let subject = match model.selected().filter(|_| !model.shows_all) {
        Some(Row::InSession(session, server)) => {
            let remark = text::remark(&model.overview, server);
            let dot = if remark.is_empty() { "" } else { " · " };
            format!("{} in {}{dot}{remark}", server.name, text::project(session))
        }
        Some(Row::Unused(name)) => format!("{name} in earlier sessions"),
        None => "all servers".to_owned(),
    };
    let search = (model.is_typing || !model.search.is_empty()).then(|| format!(" · /{}", model.search));
    let place = match model.scrolled_back {
        0 => "following".to_owned(),
        newer => format!("{newer} newer below"),
    };
    let title = format!("─ {} ", one_line(&format!("{subject} · {place}{}", search.unwrap_or_default())));
    let rest = width.saturating_sub(measure_text_width(&title));
    format!("{title}{:─>rest$}", " UTC ─")
}

fn log(model: &Model) -> Vec<String> {
    let line = |record: &Record| {
        let style = match record.event {
            Event::Exit { failed: true, .. } => coloured(Color::Red),
            Event::Call(_) => coloured(Color::Cyan),
            _ => plain(),
        };
        let server = if model.shows_all { format!("{} ", one_line(&record.server)) } else { String::new() };
        format!(
            "{} {}{}",
            plain().dim().apply_to(one_line(record.time.get(11..19).unwrap_or_default())),
            plain().bold().apply_to(server),
            style.apply_to(printable(&describe(&record.event)).replace(['\n', '\t'], " "))
        )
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
        lines.push(plain().dim().apply_to(why).to_string());
    }
    lines
}

/// What the last action came to, else the selected server's last error where the table has no room, and the keys.
fn footer(model: &Model, width: usize) -> Vec<String> {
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
    let lines = wrapped.map(|line| style.apply_to(one_line(&line)).to_string());
    lines.chain([plain().dim().apply_to(keys).to_string()]).collect()
}
