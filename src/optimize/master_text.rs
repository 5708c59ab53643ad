//! Adding a member to a JSONC map so that removing it gives back the same bytes. The editor's syntax tree cannot do
//! that, since it lays out anew each map that it adds to.

use jsonc_parser::ast::{Object, ObjectProp};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseResult, common::Ranged, parse_to_ast};
use serde_json::Value;

use crate::config::document::Format;

fn parse(text: &str) -> Option<ParseResult<'_>> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::Off, tokens: true };
    parse_to_ast(text, &collect, &Format::Jsonc.json_options()).ok()
}

/// Every map that the keys lead to, since a file may have a key twice.
fn maps<'a>(parsed: &'a ParseResult<'a>, keys: &[String]) -> Vec<&'a Object<'a>> {
    let root = Vec::from_iter(parsed.value.as_ref().and_then(|root| root.as_object()));
    keys.iter().fold(root, |maps, key| {
        let members = maps.into_iter().flat_map(|map| &map.properties);
        members.filter(|member| member.name.as_str() == key).filter_map(|it| it.value.as_object()).collect()
    })
}

fn member<'a>(maps: &[&'a Object<'a>], key: &str) -> Option<(&'a Object<'a>, &'a ObjectProp<'a>)> {
    maps.iter().find_map(|map| Some((*map, map.get(key)?)))
}

fn leading_space(text: &str) -> &str {
    &text[..text.len() - text.trim_start().len()]
}

pub fn has_root(text: &str) -> bool {
    parse(text).is_none_or(|parsed| parsed.value.is_some())
}

pub struct Added {
    pub text: String,
    /// The white space that was added to an empty map. [`unpad`] takes it out again.
    pub padding: Option<String>,
}

/// Makes this the map's first member. It is `None` if the map has the key already, or is not there.
pub fn add(text: &str, keys: &[String], key: &str, value: &Value) -> Option<Added> {
    let parsed = parse(text)?;
    let maps = maps(&parsed, keys);
    let map = maps.first().filter(|_| member(&maps, key).is_none())?;
    let new = format!("{}: {value}", Value::from(key));
    let inside = map.range.start + 1;
    let (before, after) = text.split_at(inside);
    if !map.properties.is_empty() {
        return Some(Added { text: format!("{before}{}{new},{after}", leading_space(after)), padding: None });
    }
    let line = |depth| format!("{}{}", if text.contains("\r\n") { "\r\n" } else { "\n" }, "  ".repeat(depth));
    let (lead, tail) = match (text[inside..map.range.end].contains('\n'), value.is_object()) {
        (true, _) => (line(keys.len() + 1), String::new()),
        (false, true) => (line(keys.len() + 1), line(keys.len())),
        (false, false) => (" ".to_owned(), " ".to_owned()),
    };
    Some(Added { text: format!("{before}{lead}{new}{tail}{after}"), padding: Some(lead + &tail) })
}

/// Takes the member out. It is `None` unless it has exactly this value, and no comment inside.
pub fn remove(text: &str, keys: &[String], key: &str, value: &Value) -> Option<String> {
    let parsed = parse(text)?;
    let (map, member) = member(&maps(&parsed, keys), key)?;
    let written = &text[member.value.start()..member.value.end()];
    serde_json::from_str::<Value>(written).ok().filter(|written| written == value)?;
    let start = member.start();
    let end = member.end();
    let tokens = parsed.tokens.as_ref()?;
    let next = tokens.iter().position(|token| token.range.start >= end)?;
    let previous = tokens.iter().rposition(|token| token.range.end <= start)?;
    let comma = [next, previous].map(|at| &tokens[at]).into_iter().find(|it| it.token == Token::Comma);
    // White space that ends a line's comment has to stay.
    let own_start = Some(tokens[previous].range.end)
        .filter(|from| map.properties.len() > 1 && text[*from..start].trim().is_empty())
        .unwrap_or(start);
    let comma = comma.map(|comma| comma.range.start..comma.range.end);
    let mut cuts: Vec<_> = std::iter::once(own_start..end).chain(comma).collect();
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
    let mut text = text.to_owned();
    cuts.into_iter().for_each(|cut| text.replace_range(cut, ""));
    Some(text)
}

/// Takes the padding out of a map. It is `None` unless that is empty again.
pub fn unpad(text: &str, keys: &[String], padding: &str) -> Option<String> {
    let parsed = parse(text)?;
    let inside = maps(&parsed, keys).first().filter(|map| map.properties.is_empty())?.range.start + 1;
    let (before, after) = text.split_at(inside);
    Some(format!("{before}{}", after.strip_prefix(padding).unwrap_or(after)))
}
