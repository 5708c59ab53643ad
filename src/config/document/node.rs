//! A value in a config file, with its place there.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use jsonc_parser::{ast, common};

use crate::base::problem::{Place, Problem, Result, SourceText};

/// A clone is cheap, since it shares the file's text and all the values inside it.
#[derive(Clone)]
pub struct Node {
    pub source: Arc<SourceText>,
    span: Range<usize>,
    value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Boolean(bool),
    /// A number as it was written.
    Number(Arc<str>),
    String(Arc<str>),
    /// A string that is just the text between its quotes. Nearly all are, and this spares a copy of each.
    Quoted,
    List(Arc<[Node]>),
    Map(Arc<[Member]>),
}

/// One `name: value` pair of a map.
#[derive(Clone)]
pub struct Member {
    key: Node,
    pub value: Node,
}

impl Member {
    pub(super) fn new(key: Node, value: Node) -> Self {
        Self { key, value }
    }

    /// For a format that keeps an entry's name inside the entry.
    pub fn named_by(name: &Node, value: &Node) -> Option<Self> {
        name.as_str().map(|_| Self::new(name.clone(), value.clone()))
    }

    pub fn name(&self) -> &str {
        self.key.as_str().unwrap_or_default()
    }

    pub fn place(&self) -> Place {
        self.key.place()
    }
}

impl Node {
    pub(super) fn new(source: &Arc<SourceText>, span: Range<usize>, value: Value) -> Self {
        Self { source: source.clone(), span, value }
    }

    pub(super) fn string_at(source: &Arc<SourceText>, span: Range<usize>, text: &str) -> Self {
        let quoted = Self::new(source, span, Value::Quoted);
        if quoted.as_str() == Some(text) {
            quoted
        } else {
            Self { value: Value::String(text.into()), ..quoted }
        }
    }

    pub fn place(&self) -> Place {
        Place { source: self.source.clone(), span: self.span.clone() }
    }

    /// The folder of the file that this value is in.
    pub fn folder(&self) -> &Path {
        self.source.path.parent().unwrap_or(&self.source.path)
    }

    /// The pairs of a map, repeated names included; nothing for any other value.
    pub fn members(&self) -> std::slice::Iter<'_, Member> {
        if let Value::Map(members) = &self.value { members.iter() } else { [].iter() }
    }

    /// The items of a list; nothing for any other value.
    pub fn items(&self) -> std::slice::Iter<'_, Self> {
        if let Value::List(items) = &self.value { items.iter() } else { [].iter() }
    }

    /// The last value of this name, unless it is null.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let member = self.members().rfind(|member| member.name() == name);
        member.map(|member| &member.value).filter(|value| !value.is_null())
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, name| node.get(name))
    }

    pub fn members_at(&self, path: &[&str]) -> std::slice::Iter<'_, Member> {
        self.at(path).map(Self::members).unwrap_or_default()
    }

    pub fn strings_at<'a>(&'a self, path: &[&str]) -> impl Iterator<Item = &'a str> + use<'a> {
        self.at(path).into_iter().flat_map(Self::items).filter_map(Self::as_str)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(text),
            Value::Quoted => self.source.text.get(self.span.start + 1..self.span.end.checked_sub(1)?),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Boolean(value) = self.value { Some(value) } else { None }
    }

    /// A string, or a number or boolean as it was written.
    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Number(number) => Some(number),
            Value::Boolean(value) => Some(if *value { "true" } else { "false" }),
            _ => self.as_str(),
        }
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Boolean(value) => (*value).into(),
            // The parser knows JSON5's spellings of numbers.
            Value::Number(value) => {
                ast::Value::NumberLit(ast::NumberLit { range: common::Range::new(0, 0), value }).into()
            }
            Value::String(_) | Value::Quoted => self.as_str().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(members) => {
                members.iter().map(|member| (member.name(), member.value.to_json())).collect()
            }
        }
    }

    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Boolean(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) | Value::Quoted => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }

    /// The problem that this value is not what `field` takes.
    pub fn expected(&self, field: &str, what: &str) -> Problem {
        Problem::new(format!("`{field}` must be {what}, but is {}", self.kind()))
            .at(self.place())
            .help(format!("write `{field}` as {what}"))
    }

    pub fn string(&self, field: &str) -> Result<&str> {
        self.as_str().ok_or_else(|| self.expected(field, "a string"))
    }

    pub fn flag(&self, field: &str) -> Result<bool> {
        match self.as_text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.expected(field, "true or false")),
        }
    }

    /// A length of time in milliseconds; zero means none.
    pub fn duration(&self, field: &str, unit_ms: f64) -> Result<Option<u64>> {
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
    pub fn map(&self, field: &str) -> Result<Vec<&Member>> {
        if !self.is_object() {
            return Err(self.expected(field, "a map, { … }"));
        }
        let mut members: IndexMap<&str, &Member> = IndexMap::new();
        for member in self.members() {
            if let Some(first) = members.insert(member.name(), member) {
                return Err(written_twice(first, member));
            }
        }
        Ok(members.into_values().filter(|member| !member.value.is_null()).collect())
    }
}

pub fn written_twice(first: &Member, second: &Member) -> Problem {
    Problem::new(format!("`{}` is written twice", first.name()))
        .at(first.place())
        .at(second.place())
        .help("remove or rename one of them")
}
