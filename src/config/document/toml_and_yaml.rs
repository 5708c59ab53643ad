//! TOML and YAML, parsed into the tree that JSON files have.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use jsonc_parser::ast::{
    Array, BooleanLit, NullKeyword, NumberLit, Object, ObjectProp, ObjectPropName, StringLit, Value,
};
use jsonc_parser::common::Range as Span;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, NonFiniteFloatPolicy, Spanned};
use toml::de::{DeTable, DeValue};

use crate::base::problem::{Place, Problem, Result, SourceText};

type Tree = Value<'static>;

fn span(range: Range<usize>) -> Span {
    Span { start: range.start, end: range.end }
}

pub fn null(range: Range<usize>) -> Tree {
    Value::NullKeyword(NullKeyword { range: span(range) })
}

fn property(name: Cow<'static, str>, range: Span, value: Tree) -> ObjectProp<'static> {
    ObjectProp { name: ObjectPropName::String(StringLit { range, value: name }), value }
}

pub fn toml(source: &'static SourceText) -> Result<Tree> {
    let table = DeTable::parse(source.text).map_err(|error| {
        Problem::new(format!("invalid TOML: {}", error.message()))
            .at(error.span().map(|span| Place { source, span }))
            .help("correct that line")
    })?;
    Ok(from_toml(source.text, table.span(), DeValue::Table(table.into_inner())))
}

fn from_toml(text: &'static str, range: Range<usize>, value: DeValue<'static>) -> Tree {
    let child = |value: toml::Spanned<DeValue<'static>>| from_toml(text, value.span(), value.into_inner());
    let written = text.get(range.clone()).unwrap_or_default();
    let range = span(range);
    match value {
        DeValue::String(value) => Value::StringLit(StringLit { range, value }),
        DeValue::Datetime(_) => Value::StringLit(StringLit { range, value: written.into() }),
        DeValue::Integer(_) | DeValue::Float(_) => {
            Value::NumberLit(NumberLit { range, value: written.replace('_', "").leak() })
        }
        DeValue::Boolean(value) => Value::BooleanLit(BooleanLit { range, value }),
        DeValue::Array(items) => {
            Value::Array(Array { range, elements: items.into_iter().map(child).collect() })
        }
        DeValue::Table(table) => {
            let pairs = table.into_iter().map(|(key, value)| {
                let range = span(key.span());
                property(key.into_inner(), range, child(value))
            });
            Value::Object(Object { range, properties: pairs.collect() })
        }
    }
}

enum Yaml {
    Null,
    Boolean(bool),
    Number,
    Text(String),
    List(Vec<Spanned<Yaml>>),
    Map(Vec<(Spanned<String>, Spanned<Yaml>)>),
}

pub fn yaml(source: &'static SourceText) -> Result<Tree> {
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
        Ok(root) => Ok(root.map_or_else(|| null(0..0), |root| from_yaml(source.text, &range, root))),
        // The parser's own message quotes the file.
        Err(error) => {
            let line = error.location().and_then(|at| usize::try_from(at.line()).ok()).unwrap_or(1);
            let start = source.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            Err(Problem::new("invalid YAML").at(Place { source, span: start..start }).help(
                "check that line's indentation (spaces, not tabs) and quotes, and that no key is repeated",
            ))
        }
    }
}

fn from_yaml(text: &'static str, range_of: &impl Fn(Location) -> Range<usize>, node: Spanned<Yaml>) -> Tree {
    let bytes = range_of(node.defined);
    let range = span(bytes.clone());
    let child = |node| from_yaml(text, range_of, node);
    match node.value {
        Yaml::Null => null(bytes),
        Yaml::Boolean(value) => Value::BooleanLit(BooleanLit { range, value }),
        Yaml::Number => Value::NumberLit(NumberLit { range, value: text.get(bytes).unwrap_or_default() }),
        Yaml::Text(value) => Value::StringLit(StringLit { range, value: value.into() }),
        Yaml::List(items) => Value::Array(Array { range, elements: items.into_iter().map(child).collect() }),
        Yaml::Map(pairs) => {
            let pairs = pairs
                .into_iter()
                .map(|(key, value)| property(key.value.into(), span(range_of(key.defined)), child(value)));
            Value::Object(Object { range, properties: pairs.collect() })
        }
    }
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
