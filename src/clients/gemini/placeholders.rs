//! The placeholders in Gemini's `mcp.excluded`. Each can switch off one of its own servers for one run.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstRootNode};

use crate::base::problem::{Problem, Result};
use crate::config::document::{self, Format, Node};

const OPENING: &str = "${MCPSEL_";

/// While its variable is unset, a placeholder excludes a server that does not exist.
const CLOSING: &str = ":-mcpsel-none}";

pub fn is_placeholder(item: &str) -> bool {
    item.starts_with(OPENING) && item.ends_with(CLOSING)
}

/// The variables of the placeholders in a settings file.
pub fn variables(settings: &Node) -> impl Iterator<Item = &str> {
    let placeholders = settings.strings_at(&["mcp", "excluded"]).filter(|item| is_placeholder(item));
    placeholders.map(|item| &item["${".len()..item.len() - CLOSING.len()])
}

/// Text to put into a settings file. Nothing else changes, so taking it out again restores every byte.
pub struct Insertion {
    pub offset: usize,
    pub text: String,
}

/// Puts `count` placeholders first in `mcp.excluded`, and makes that list and `mcp` if they are missing.
pub fn insertion(path: &Path, settings: &str, prefix: &str, count: usize) -> Result<Insertion> {
    let root = document::parse(path, settings.to_owned(), Format::Jsonc)?;
    let items = (0..count).map(|index| format!("\n      \"${{{prefix}OFF_{index}{CLOSING}\""));
    let items = items.collect::<Vec<_>>().join(",");
    let list = format!("\n    \"excluded\": [{items}\n    ]");
    let (container, text) = match (root.get("mcp"), root.at(&["mcp", "excluded"])) {
        (_, Some(excluded)) if excluded.is_array() => (excluded, items),
        (_, Some(other)) => return Err(other.expected("mcp.excluded", "a list")),
        (Some(mcp), None) if mcp.is_object() => (mcp, list),
        (Some(other), None) => return Err(other.expected("mcp", "a map")),
        (None, None) if root.is_object() => (&root, format!("\n  \"mcp\": {{{list}\n  }}")),
        (None, None) => return Err(root.expected("the file", "a map")),
    };
    let is_empty = container.members().next().is_none() && container.items().next().is_none();
    let text = text + if is_empty { "\n" } else { "," };
    let text = if settings.contains("\r\n") { text.replace('\n', "\r\n") } else { text };
    Ok(Insertion { offset: container.place().span.start + 1, text })
}

/// The settings without any placeholder. `inserted` is the text that the set-up put in, which is gone if the
/// file has been reformatted since.
pub fn removed(path: &Path, settings: &str, inserted: &str) -> Result<String> {
    // The user may have edited around that text. Gemini takes comments, but no comma before a bracket.
    let options = ParseOptions { allow_trailing_commas: false, ..Format::Jsonc.json_options() };
    let is_sound = |text: &String| CstRootNode::parse(text, &options).is_ok();
    let settings =
        Some(settings.replacen(inserted, "", 1)).filter(is_sound).unwrap_or_else(|| settings.to_owned());
    if !settings.contains(OPENING) {
        return Ok(settings);
    }
    let root = CstRootNode::parse(&settings, &Format::Jsonc.json_options())
        .map_err(|error| Problem::io("edit", path, error.kind()))?;
    let list = root.object_value().and_then(|root| root.object_value("mcp")?.array_value("excluded"));
    for item in list.iter().flat_map(CstArray::elements) {
        if item
            .as_string_lit()
            .and_then(|text| text.decoded_value().ok())
            .is_some_and(|text| is_placeholder(&text))
        {
            item.remove();
        }
    }
    Ok(root.to_string())
}
