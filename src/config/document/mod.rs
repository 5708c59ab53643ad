//! Reading JSON, TOML and YAML files into one kind of tree, whose nodes know their place in the file.

mod node;
pub mod spelling;
mod toml_and_yaml;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::base::files::is_absent;
use crate::base::problem::{Place, Problem, Result, SourceText};
use node::Value;
pub use node::{Member, Node, written_twice};

pub const SIZE_LIMIT: u64 = 16 << 20;

const VALUE_LIMIT: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Format {
    Jsonc,
    Json5,
    Toml,
    Yaml,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().map(std::ffi::OsStr::to_ascii_lowercase).as_ref().and_then(|e| e.to_str()) {
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            Some("json5") => Self::Json5,
            _ if path.to_string_lossy().ends_with("openclaw.json") => Self::Json5,
            _ => Self::Jsonc,
        }
    }

    /// The parser's defaults accept missing commas and bare words, which in JSON are mistakes.
    pub fn json_options(self) -> ParseOptions {
        let json5 = self == Self::Json5;
        ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_missing_commas: false,
            allow_loose_object_property_names: json5,
            allow_single_quoted_strings: json5,
            allow_hexadecimal_numbers: json5,
            allow_unary_plus_numbers: json5,
            allow_bare_decimal_point_numbers: json5,
            allow_non_finite_numbers: json5,
            allow_extended_string_escapes: json5,
        }
    }
}

/// The file's text, or `None` when there is no such file.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    let unreadable = |error| Problem::io("read", path, error);
    let file = match File::open(path) {
        Ok(file) => file,
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(unreadable(error)),
    };
    let size = file.metadata().map_err(unreadable)?.len();
    read_limited(file, size, path, limit).map(Some)
}

/// Reads text that is expected to be `size` bytes long.
pub fn read_limited(reader: impl Read, size: u64, path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve(usize::try_from(size).unwrap_or(0) + 1);
        reader.take(limit + 1).read_to_end(&mut bytes).map_err(|error| Problem::io("read", path, error))?;
    }
    if size.max(bytes.len() as u64) > limit {
        let problem = Problem::io("read", path, format!("the file is over the limit of {} MiB", limit >> 20));
        return Err(problem.help("check that it is the right file"));
    }
    String::from_utf8(bytes)
        .map_err(|_| Problem::io("read", path, "the file is not UTF-8 text").help("save it as UTF-8"))
}

/// Reads a file that mcpsel found by itself. A cloned repository could have put a link to a pipe or a
/// terminal in its place, so anything but a regular file counts as absent.
pub fn read_found(path: &Path, format: Format) -> Result<Option<Node>> {
    if !path.is_file() {
        return Ok(None);
    }
    read_text(path, SIZE_LIMIT)?.map(|text| parse(path, text, format)).transpose()
}

/// A JSON file that its own program passes over too, if it is missing or broken.
pub fn read_or_skip(path: impl AsRef<Path>) -> Option<Node> {
    read_found(path.as_ref(), Format::Jsonc).ok().flatten()
}

pub fn keep_text(path: &Path, text: String, format: Format) -> Arc<SourceText> {
    let is_json = matches!(format, Format::Jsonc | Format::Json5);
    Arc::new(SourceText::new(path.to_owned(), text, is_json))
}

/// A parsed value takes far more memory than its text, so values are counted first, by the marks between them.
fn check_value_count(path: &Path, text: &str, format: Format) -> Result<()> {
    let marks: &[u8] = match format {
        Format::Jsonc | Format::Json5 => b",[{",
        Format::Toml => b",[{=.",
        Format::Yaml => b",[{-:?",
    };
    if text.len() <= VALUE_LIMIT || text.bytes().filter(|byte| marks.contains(byte)).count() <= VALUE_LIMIT {
        return Ok(());
    }
    Err(Problem::io("read", path, "the file is over the limit of a million values")
        .help("check that it is the right file"))
}

pub fn parse(path: &Path, text: String, format: Format) -> Result<Node> {
    check_value_count(path, &text, format)?;
    let source = keep_text(path, text, format);

    let root = match format {
        Format::Jsonc | Format::Json5 => parse_json(&source, &source.text, format),
        Format::Toml => toml_and_yaml::toml(&source),
        Format::Yaml => toml_and_yaml::yaml(&source),
    };
    let root = root.map_err(|problem| problem.help_lines(unseen_cause(&source.text)))?;
    if root.is_object() || root.is_null() {
        return Ok(root);
    }
    Err(Problem::new(format!("the file holds {}, not a map of settings", root.kind()))
        .at(root.place())
        .help(r#"a config looks like {"mcpServers": {"NAME": {"command": "…"}}}"#))
}

/// What a file picks up from a web page or an odd editor, and what a parser's message does not point to.
fn unseen_cause(text: &str) -> Option<&'static str> {
    let causes = [
        (
            text.lines().any(|line| line.starts_with("```")),
            "the file has a Markdown fence; remove the ``` lines",
        ),
        (text.contains('\u{a0}'), "the file has no-break spaces, which look like spaces; replace them"),
        (text.contains('\r') && !text.contains('\n'), "its lines end in CR alone; save it with LF or CRLF"),
    ];
    causes.into_iter().find_map(|(applies, cause)| applies.then_some(cause))
}

/// Parses `part`, which is a slice of the source's text.
pub fn parse_json(source: &Arc<SourceText>, part: &str, format: Format) -> Result<Node> {
    let offset = part.as_ptr().addr() - source.text.as_ptr().addr();
    let parsed = jsonc_parser::parse_to_ast(part, &CollectOptions::default(), &format.json_options())
        .map_err(|error| syntax_problem(source, offset, &error))?;
    let empty = || Node::new(source, offset..offset, Value::Null);
    Ok(parsed.value.map_or_else(empty, |value| from_json(source, offset, value)))
}

fn from_json(source: &Arc<SourceText>, offset: usize, value: ast::Value) -> Node {
    let span = span_of(offset, &value);
    let child = |value| from_json(source, offset, value);
    let member = |pair: ast::ObjectProp| {
        let key = Node::string_at(source, span_of(offset, &pair.name), pair.name.as_str());
        Member::new(key, from_json(source, offset, pair.value))
    };
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(boolean) => Value::Boolean(boolean.value),
        ast::Value::NumberLit(number) => Value::Number(number.value.into()),
        ast::Value::StringLit(string) => return Node::string_at(source, span, &string.value),
        ast::Value::Array(list) => Value::List(list.elements.into_iter().map(child).collect()),
        ast::Value::Object(map) => Value::Map(map.properties.into_iter().map(member).collect()),
    };
    Node::new(source, span, value)
}

fn span_of(offset: usize, value: &impl Ranged) -> Range<usize> {
    offset + value.start()..offset + value.end()
}

fn syntax_problem(source: &Arc<SourceText>, offset: usize, error: &ParseError) -> Problem {
    let span = offset + error.range().start..offset + error.range().end;
    let next = source.text.get(span.start..).unwrap_or_default();
    let help = match error.kind() {
        _ if next.starts_with(['“', '”', '„', '‘', '’', '\'']) => {
            "JSON takes straight double quotes"
        }
        _ if next.starts_with('#') => "comments start with //",
        ParseErrorKind::NestingDepthExceeded => "the limit is 512 levels",
        ParseErrorKind::ExpectedComma => "put a comma between the two values",
        ParseErrorKind::String(_) => {
            r#"close the string, and write \" for a quote and \\ for a backslash in it"#
        }
        ParseErrorKind::MultipleRootJsonValues => "the whole file must be inside one pair of { }",
        _ => "check the commas, quotes and brackets around this place",
    };
    Problem::new(format!("invalid JSON: {}", error.kind().to_string().to_lowercase()))
        .at(Place { source: source.clone(), span })
        .help(help)
}
