//! The placeholders in two lists of Gemini's settings. Each can switch off one of its own servers or skills for one run.

use std::ops::Range;
use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstRootNode};

use crate::base::problem::{Problem, Result};
use crate::config::document::{self, Format, Node};

const OPENING: &str = "${MCPSEL_";

/// While its variable is unset, a placeholder stands for this, which no server or skill is called.
const NOTHING: &str = "mcpsel-none";

const CLOSING: &str = ":-mcpsel-none}";

pub struct List {
    pub path: &'static [&'static str],
    /// What its variables are called between the installation's prefix and their number.
    stem: &'static str,
    /// What it switches off.
    pub noun: &'static str,
}

pub const SERVERS: List = List { path: &["mcp", "excluded"], stem: "OFF", noun: "servers" };

/// Its first and last placeholders are never filled. See [`spent`].
pub const SKILLS: List = List { path: &["skills", "disabled"], stem: "SKILL", noun: "skills" };

/// When the user switches a skill, Gemini saves that list with its variables filled in. This finds the items that
/// were placeholders, among which may be the skills that one launch had switched off.
pub fn spent<'a>(items: impl Iterator<Item = Option<&'a str>>) -> Range<usize> {
    let mut ends = items.enumerate().filter(|(_, item)| *item == Some(NOTHING)).map(|(at, _)| at);
    ends.next().map_or(0..0, |first| first..ends.last().unwrap_or(first) + 1)
}

pub fn has_spent(settings: &Node) -> bool {
    settings.strings_at(SKILLS.path).any(|item| item == NOTHING)
}

pub fn is_placeholder(item: &str) -> bool {
    item.starts_with(OPENING) && item.ends_with(CLOSING)
}

/// The variables of the placeholders in a settings file.
pub fn variables<'a>(settings: &'a Node, list: &List) -> impl Iterator<Item = &'a str> + use<'a> {
    let placeholders = settings.strings_at(list.path).filter(|item| is_placeholder(item));
    placeholders.map(|item| &item["${".len()..item.len() - CLOSING.len()])
}

/// Text to put into a settings file. Nothing else changes, so taking it out again restores every byte.
pub struct Insertion {
    pub offset: usize,
    pub text: String,
}

/// Puts `count` placeholders first in the list, and makes that and its section if they are missing.
pub fn insertion(path: &Path, settings: &str, list: &List, prefix: &str, count: usize) -> Result<Insertion> {
    let root = document::parse(path, settings.to_owned(), Format::Jsonc)?;
    let (section, key, stem) = (list.path[0], list.path[1], list.stem);
    let items = (0..count).map(|index| format!("\n      \"${{{prefix}{stem}_{index}{CLOSING}\""));
    let items = items.collect::<Vec<_>>().join(",");
    let member = format!("\n    \"{key}\": [{items}\n    ]");
    let (container, text) = match (root.get(section), root.at(list.path)) {
        (_, Some(found)) if found.is_array() => (found, items),
        (_, Some(other)) => return Err(other.expected(&list.path.join("."), "a list")),
        (Some(found), None) if found.is_object() => (found, member),
        (Some(other), None) => return Err(other.expected(section, "a map")),
        (None, None) if root.is_object() => (&root, format!("\n  \"{section}\": {{{member}\n  }}")),
        (None, None) => return Err(root.expected("the file", "a map")),
    };
    let is_empty = container.members().next().is_none() && container.items().next().is_none();
    let text = text + if is_empty { "\n" } else { "," };
    let text = if settings.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
    Ok(Insertion { offset: container.place().span.start + 1, text })
}

/// The settings without any placeholder. `inserted` are the texts that the set-up put in, which are gone if the
/// file has been reformatted since.
pub fn removed(path: &Path, settings: &str, inserted: [&str; 2]) -> Result<String> {
    // The user may have edited around that text. Gemini takes comments, but no comma before a bracket.
    let options = ParseOptions { allow_trailing_commas: false, ..Format::Jsonc.json_options() };
    let is_sound = |text: &String| CstRootNode::parse(text, &options).is_ok();
    let without = |parts: &&[&str]| {
        Some(parts.iter().fold(settings.to_owned(), |text, part| text.replacen(part, "", 1))).filter(is_sound)
    };
    let tries = [&inserted[..], &inserted[..1], &inserted[1..]];
    let settings = tries.iter().find_map(without).unwrap_or_else(|| settings.to_owned());
    if !settings.contains(NOTHING) {
        return Ok(settings);
    }
    let root = CstRootNode::parse(&settings, &Format::Jsonc.json_options())
        .map_err(|error| Problem::io("edit", path, error.kind()))?;
    for List { path, .. } in [SERVERS, SKILLS] {
        let list = root.object_value().and_then(|root| root.object_value(path[0])?.array_value(path[1]));
        let items = Vec::from_iter(list.iter().flat_map(CstArray::elements));
        let texts = Vec::from_iter(items.iter().map(|item| item.as_string_lit()?.decoded_value().ok()));
        let spent = if path == SKILLS.path { spent(texts.iter().map(Option::as_deref)) } else { 0..0 };
        for (at, item) in items.into_iter().enumerate() {
            if spent.contains(&at) || texts[at].as_deref().is_some_and(is_placeholder) {
                item.remove();
            }
        }
    }
    Ok(root.to_string())
}
