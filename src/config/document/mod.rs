//! JSON, TOML and YAML files as one kind of tree, whose nodes know their place in the file.
//!
//! A file is read once and lives until the process ends or becomes the agent, so its text and tree are
//! leaked. That keeps nodes `Copy`, and spares the launch both copying and freeing.

pub mod spelling;
pub mod toml_and_yaml;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use jsonc_parser::ast::Value;
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions};

use crate::base::files::is_absent;
use crate::base::problem::{Place, Problem, Result, SourceText};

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

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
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

pub fn keep_text(path: &Path, text: String, format: Format) -> &'static SourceText {
    let is_json = matches!(format, Format::Jsonc | Format::Json5);
    leak(SourceText::new(path.to_owned(), text.leak(), is_json))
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
    let whole = |value| Node { source, offset: 0, value: leak(value) };
    let root = match format {
        Format::Jsonc | Format::Json5 => parse_json(source, source.text, format),
        Format::Toml => toml_and_yaml::toml(source).map(whole),
        Format::Yaml => toml_and_yaml::yaml(source).map(whole),
    };
    let root = root.map_err(|problem| problem.help_lines(unseen_cause(source.text)))?;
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
pub fn parse_json(source: &'static SourceText, part: &'static str, format: Format) -> Result<Node> {
    let offset = part.as_ptr().addr() - source.text.as_ptr().addr();
    let parsed = jsonc_parser::parse_to_ast(part, &CollectOptions::default(), &format.json_options())
        .map_err(|error| syntax_problem(source, offset, &error))?;
    Ok(Node { source, offset, value: leak(parsed.value.unwrap_or_else(|| toml_and_yaml::null(0..0))) })
}

fn syntax_problem(source: &'static SourceText, offset: usize, error: &ParseError) -> Problem {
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
        .at(Place { source, span })
        .help(help)
}

#[derive(Clone, Copy)]
pub struct Node {
    pub source: &'static SourceText,
    offset: usize,
    value: &'static Value<'static>,
}

/// One `name: value` pair of a map.
#[derive(Clone, Copy)]
pub struct Member {
    pub name: &'static str,
    pub value: Node,
    name_range: Range,
}

impl Member {
    /// For a format that keeps an entry's name inside the entry.
    pub fn named_by(name: Node, value: Node) -> Option<Self> {
        Some(Self { name: name.as_str()?, name_range: name.value.range(), value })
    }

    pub fn place(&self) -> Place {
        self.value.place_of(self.name_range)
    }
}

impl Node {
    fn place_of(self, range: Range) -> Place {
        Place { source: self.source, span: self.offset + range.start..self.offset + range.end }
    }

    pub fn place(self) -> Place {
        self.place_of(self.value.range())
    }

    /// The folder of the file that this value is in.
    pub fn folder(self) -> &'static Path {
        self.source.path.parent().unwrap_or(&self.source.path)
    }

    /// The pairs of a map, repeated names included; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = Member> {
        let properties = self.value.as_object().map_or(&[][..], |object| &object.properties);
        properties.iter().map(move |property| Member {
            name: property.name.as_str(),
            name_range: property.name.range(),
            value: Self { value: &property.value, ..self },
        })
    }

    /// The items of a list; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let elements = self.value.as_array().map_or(&[][..], |array| &array.elements);
        elements.iter().map(move |value| Self { value, ..self })
    }

    pub fn get(self, name: &str) -> Option<Self> {
        let member = self.members().filter(|member| member.name == name).last();
        member.map(|member| member.value).filter(|value| !value.is_null())
    }

    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, name| node.get(name))
    }

    pub fn members_at(self, path: &[&str]) -> impl Iterator<Item = Member> + use<> {
        self.at(path).into_iter().flat_map(Self::members)
    }

    pub fn strings_at(self, path: &[&str]) -> impl Iterator<Item = &'static str> + use<> {
        self.at(path).into_iter().flat_map(Self::items).filter_map(Self::as_str)
    }

    pub fn as_str(self) -> Option<&'static str> {
        self.value.as_string_lit().map(|string| &*string.value)
    }

    pub fn as_bool(self) -> Option<bool> {
        self.value.as_boolean_lit().map(|boolean| boolean.value)
    }

    /// A string, or a number or boolean as it was written.
    pub fn as_text(self) -> Option<&'static str> {
        match self.value {
            Value::NumberLit(number) => Some(number.value),
            Value::BooleanLit(boolean) => Some(if boolean.value { "true" } else { "false" }),
            _ => self.as_str(),
        }
    }

    pub fn is_object(self) -> bool {
        matches!(self.value, Value::Object(_))
    }

    pub fn is_array(self) -> bool {
        matches!(self.value, Value::Array(_))
    }

    pub fn is_null(self) -> bool {
        matches!(self.value, Value::NullKeyword(_))
    }

    pub fn to_json(self) -> serde_json::Value {
        self.value.clone().into()
    }

    pub fn kind(self) -> &'static str {
        match self.value {
            Value::StringLit(_) => "a string",
            Value::NumberLit(_) => "a number",
            Value::BooleanLit(_) => "a boolean",
            Value::Object(_) => "a map",
            Value::Array(_) => "a list",
            Value::NullKeyword(_) => "null",
        }
    }

    /// The problem that this value is not what `field` takes.
    pub fn expected(self, field: &str, what: &str) -> Problem {
        Problem::new(format!("`{field}` must be {what}, but is {}", self.kind()))
            .at(self.place())
            .help(format!("write `{field}` as {what}"))
    }

    pub fn string(self, field: &str) -> Result<&'static str> {
        self.as_str().ok_or_else(|| self.expected(field, "a string"))
    }

    pub fn flag(self, field: &str) -> Result<bool> {
        match self.as_text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.expected(field, "true or false")),
        }
    }

    /// A length of time in milliseconds; zero means none.
    pub fn duration(self, field: &str, unit_ms: f64) -> Result<Option<u64>> {
        let seconds =
            self.as_text().and_then(|text| text.trim().parse::<f64>().ok()).map(|n| n * unit_ms / 1000.0);
        let micros = seconds
            .and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok())
            .map(|d| d.as_micros());
        // JavaScript timers, and so the agents, overflow past 2^31 ms.
        let millis =
            micros.and_then(|micros| u64::try_from(((micros + 500) / 1000).min(i32::MAX as u128)).ok());
        let unit = if unit_ms > 1.0 { "a number of seconds" } else { "a number of milliseconds" };
        let millis = millis.ok_or_else(|| self.expected(field, &format!("{unit}, zero or more")))?;
        Ok(Some(millis).filter(|millis| *millis > 0))
    }

    /// The pairs of a map in which no name may stand twice.
    pub fn map(self, field: &str) -> Result<Vec<Member>> {
        if !self.is_object() {
            return Err(self.expected(field, "a map, { … }"));
        }
        let mut members: indexmap::IndexMap<&str, Member> = indexmap::IndexMap::new();
        for member in self.members() {
            if let Some(first) = members.insert(member.name, member) {
                return Err(written_twice(&first, &member));
            }
        }
        Ok(members.into_values().filter(|member| !member.value.is_null()).collect())
    }
}

pub fn written_twice(first: &Member, second: &Member) -> Problem {
    Problem::new(format!("`{}` is written twice", first.name))
        .at(first.place())
        .at(second.place())
        .help("remove or rename one of them")
}
