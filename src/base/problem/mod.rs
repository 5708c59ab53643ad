//! What went wrong, where, and what to do about it.

mod place;
mod snippet;

use std::fmt::{self, Display};
use std::io::IsTerminal;
use std::path::Path;

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};

use crate::base::home::abbreviated;
use crate::base::text::{pasteable, printable};
pub use place::{Place, SourceText};
use snippet::Snippet;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Problem(Box<Details>);

#[derive(Clone, Default)]
struct Details {
    message: String,
    /// The server that the message starts by naming, and the message without that.
    server: Option<(String, String)>,
    help: Vec<String>,
    places: Vec<Place>,
    /// The problems that this one sums up.
    causes: Vec<Problem>,
    exit_code: u8,
    is_agents_limit: bool,
}

impl Problem {
    const CANCELLED: u8 = 130;

    pub fn new(message: impl Display) -> Self {
        let message = printable(&message.to_string()).into_owned();
        Self(Box::new(Details { message, exit_code: 2, ..Details::default() }))
    }

    /// For a text of several lines, such as a failure with the end of a server's stderr. The first is the message.
    pub fn of_lines(text: &str) -> Self {
        let mut lines = text.lines();
        Self::new(lines.next().unwrap_or_default()).help_lines(lines)
    }

    pub fn io(action: &str, path: &Path, error: impl Display) -> Self {
        Self::new(format!("cannot {action} {}: {error}", abbreviated(path)))
    }

    pub fn cancelled() -> Self {
        Self::new("cancelled").exit_with(Self::CANCELLED)
    }

    /// Adds one line of advice.
    pub fn help(mut self, line: impl Display) -> Self {
        self.0.help.push(printable(&line.to_string()).into_owned());
        self
    }

    pub fn help_lines(self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        lines.into_iter().fold(self, Self::help)
    }

    /// Adds "did you mean", if there is anything to suggest.
    pub fn suggest(self, choices: &[impl Display]) -> Self {
        if choices.is_empty() {
            return self;
        }
        let choices: Vec<_> = choices.iter().map(|choice| format!("`{choice}`")).collect();
        self.help(format!("did you mean {}?", choices.join(" or ")))
    }

    /// The same for servers, groups and selectors, which the user will type into a shell.
    pub fn suggest_names(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.suggest(&Vec::from_iter(names.into_iter().map(pasteable)))
    }

    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.0.places.extend(place.into());
        self
    }

    /// Makes this the summary of several problems, which are printed in full before it.
    pub fn caused_by(mut self, causes: impl IntoIterator<Item = Self>) -> Self {
        self.0.causes.extend(causes);
        self
    }

    /// Puts the subject in front, as in "server `a`: …".
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.message = format!("{}: {}", printable(&subject.to_string()), self.0.message);
        self.0.server = None;
        self
    }

    /// The same for a server, unless that is the subject already.
    pub fn about_server(self, name: &str) -> Self {
        if self.0.server.as_ref().is_some_and(|(subject, _)| subject == name) {
            return self;
        }
        let server = Some((name.to_owned(), self.0.message.clone()));
        let mut problem = self.about(format_args!("server `{name}`"));
        problem.0.server = server;
        problem
    }

    /// Undoes [`Self::about_server`], for a row or a line that names the server by itself.
    pub fn without_server(mut self) -> Self {
        if let Some((_, message)) = self.0.server.take() {
            self.0.message = message;
        }
        self
    }

    /// For a problem in text that was never saved.
    pub fn without_places(mut self) -> Self {
        self.0.places.clear();
        self
    }

    pub fn exit_with(mut self, code: u8) -> Self {
        self.0.exit_code = code;
        self
    }

    /// Marks that the agent, as it is set up here, takes no servers from mcpsel, whichever are selected.
    pub fn agents_limit(mut self) -> Self {
        self.0.is_agents_limit = true;
        self
    }

    pub fn is_agents_limit(&self) -> bool {
        self.0.is_agents_limit
    }

    pub fn exit_code(&self) -> u8 {
        self.0.exit_code
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.exit_code == Self::CANCELLED
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn advice(&self) -> String {
        self.0.help.join("\n")
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.places.first()
    }

    pub fn print(&self) {
        if self.is_cancelled() {
            return;
        }
        self.0.causes.iter().for_each(Self::print);
        let terminal = console::Term::stderr();
        let theme = match (std::io::stderr().is_terminal(), console::colors_enabled_stderr()) {
            (true, true) => GraphicalTheme::unicode(),
            (true, false) => GraphicalTheme::unicode_nocolor(),
            (false, _) => GraphicalTheme::none(),
        };
        let width = terminal.size_checked().map(|(_, columns)| usize::from(columns));
        let handler = GraphicalReportHandler::new_themed(theme)
            .with_wrap_lines(width.is_some())
            .with_width(width.unwrap_or(usize::MAX).max(40))
            .with_break_words(false)
            .with_word_splitter(textwrap::WordSplitter::NoHyphenation)
            .with_word_separator(textwrap::WordSeparator::AsciiSpace);
        let mut text = String::new();
        if handler.render_report(&mut text, &Report::of(self)).is_err() {
            text = format!("mcpsel: {self}\n");
        }
        let _ = terminal.write_str(&text);
    }
}

/// The message and the places, on one line.
impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0.places.iter().try_for_each(|place| write!(f, " ({place})"))
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Problem {}

/// A problem as miette draws it.
#[derive(Debug, thiserror::Error)]
#[error("mcpsel: {message}")]
struct Report {
    message: String,
    help: String,
    snippet: Option<Snippet>,
}

impl Report {
    fn of(problem: &Problem) -> Self {
        let snippet = Snippet::of(&problem.0.places);
        let quoted_whole = snippet.is_some() && problem.0.places.len() == 1;
        let message = if quoted_whole { problem.message().to_owned() } else { problem.to_string() };
        Self { message, help: problem.advice(), snippet }
    }
}

impl Diagnostic for Report {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        (!self.help.is_empty()).then(|| Box::new(&self.help) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.snippet.as_ref().map(|snippet| snippet as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.snippet.as_ref().map(|snippet| Box::new(snippet.labels()) as _)
    }
}
