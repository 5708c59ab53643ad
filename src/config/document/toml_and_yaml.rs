//! TOML and YAML, parsed into the tree that JSON files have.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, NonFiniteFloatPolicy, Spanned};
use toml::de::{DeTable, DeValue};

use super::node::{Member, Node, Value};
use crate::base::problem::{Place, Problem, Result, SourceText};

pub fn toml(source: &Arc<SourceText>) -> Result<Node> {
    let table = DeTable::parse(&source.text).map_err(|error| {
        Problem::new(format!("invalid TOML: {}", error.message()))
            .at(error.span().map(|span| Place { source: source.clone(), span }))
            .help("correct that line")
    })?;
    Ok(from_toml(source, table.span(), DeValue::Table(table.into_inner())))
}

fn from_toml(source: &Arc<SourceText>, span: Range<usize>, value: DeValue) -> Node {
    let child = |value: toml::Spanned<DeValue>| from_toml(source, value.span(), value.into_inner());
    let written = source.text.get(span.clone()).unwrap_or_default();
    let value = match value {
        DeValue::String(text) => Value::String(text.into()),
        DeValue::Datetime(_) => Value::String(written.into()),
        DeValue::Integer(_) | DeValue::Float(_) => Value::Number(written.replace('_', "").into()),
        DeValue::Boolean(value) => Value::Boolean(value),
        DeValue::Array(items) => Value::List(items.into_iter().map(child).collect()),
        DeValue::Table(table) => {
            let members = table.into_iter().map(|(key, value)| {
                Member::new(Node::string_at(source, key.span(), key.get_ref()), child(value))
            });
            Value::Map(members.collect())
        }
    };
    Node::new(source, span, value)
}

enum Yaml {
    Null,
    Boolean(bool),
    Number,
    Text(String),
    List(Vec<Spanned<Yaml>>),
    Map(Vec<(Spanned<String>, Spanned<Yaml>)>),
}

pub fn yaml(source: &Arc<SourceText>) -> Result<Node> {
    let text = source.text.trim_start_matches('\u{feff}');
    let shift = source.text.len() - text.len();
    let range = |location: Location| {
        let bytes = |count: Option<u64>| count.and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
        let start = shift + bytes(location.span().byte_offset());
        start..start + bytes(location.span().byte_len())
    };
    // Strict booleans, so that an argument `y` or `no` stays the text that was written.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        null_as_string: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
    };
    match serde_saphyr::from_str_with_options::<Option<Spanned<Yaml>>>(text, options) {
        Ok(Some(root)) => Ok(from_yaml(source, &range, root)),
        Ok(None) => Ok(Node::new(source, 0..0, Value::Null)),
        // The parser's own message quotes the file.
        Err(error) => {
            let line = error.location().and_then(|at| usize::try_from(at.line()).ok()).unwrap_or(1);
            let start = source.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            Err(Problem::new("invalid YAML").at(Place { source: source.clone(), span: start..start }).help(
                "check that line's indentation (spaces, not tabs) and quotes, and that no key is repeated",
            ))
        }
    }
}

fn from_yaml(
    source: &Arc<SourceText>,
    span_of: &impl Fn(Location) -> Range<usize>,
    node: Spanned<Yaml>,
) -> Node {
    let span = span_of(node.defined);
    let child = |node| from_yaml(source, span_of, node);
    let member = |(key, value): (Spanned<String>, _)| {
        Member::new(Node::string_at(source, span_of(key.defined), &key.value), child(value))
    };
    let value = match node.value {
        Yaml::Null => Value::Null,
        Yaml::Boolean(value) => Value::Boolean(value),
        Yaml::Number => Value::Number(source.text.get(span.clone()).unwrap_or_default().into()),
        Yaml::Text(text) => Value::String(text.into()),
        Yaml::List(items) => Value::List(items.into_iter().map(child).collect()),
        Yaml::Map(pairs) => Value::Map(pairs.into_iter().map(member).collect()),
    };
    Node::new(source, span, value)
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Yaml, E> {
        Ok(Yaml::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Yaml, E> {
        Ok(Yaml::Boolean(value))
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_i128<E: de::Error>(self, _: i128) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_u128<E: de::Error>(self, _: u128) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Yaml, E> {
        Ok(Yaml::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Yaml::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Yaml, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Yaml::Map)
    }
}
