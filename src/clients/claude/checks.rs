//! The names and keys for which Claude would silently skip a server or its tools.

use serde_json::Value;

use super::DIALECT;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::{Chosen, normalised};

const RESERVED: [&str; 6] =
    ["workspace", "computer-use", "claude-in-chrome", "Claude_Preview", "Claude_Browser", "__proto__"];

/// Claude drops a tool whose full name, `mcp__SERVER__TOOL`, is over 128 characters.
const NAME_LIMIT: usize = 100;

pub fn takes_name(name: &str) -> bool {
    !RESERVED.contains(&normalised(name).as_str())
}

pub fn name_length(chosen: &Chosen, name: &str) -> Result<()> {
    if name.len() <= NAME_LIMIT {
        return Ok(());
    }
    Err(chosen
        .entry
        .problem("the name is so long that Claude has no room to add its tools' names")
        .help("give it a shorter name, as with `mcpsel rename OLD NEW`"))
}

/// Claude's own keys that mcpsel passes on unread. A value of another type costs the whole entry.
pub fn foreign_keys(chosen: &Chosen) -> Result<()> {
    type Rule = (&'static [&'static str], &'static str, fn(&Value) -> bool);
    const RULES: [Rule; 7] = [
        (&["alwaysLoad"], "true or false", Value::is_boolean),
        (&["discoveryCache"], "true or false", Value::is_boolean),
        (&["bareElicitationCapability"], "true or false", Value::is_boolean),
        (&["toolPermissions"], "a map", Value::is_object),
        (&["tools"], "a list of names, or of maps with a `name`", |tools| {
            tools.as_array().is_some_and(|tools| tools.iter().all(|tool| tool["name"].is_string()))
        }),
        (&["oauth", "xaa"], "true or false", Value::is_boolean),
        (&["oauth", "authServerMetadataUrl"], "an https address", |url| {
            url.as_str().is_some_and(|url| url.starts_with("https://"))
        }),
    ];
    if chosen.server.options.foreign.is_empty() || !DIALECT.takes_keys_of(chosen.entry.source.dialect) {
        return Ok(());
    }
    for (path, what, is_right) in RULES {
        if let Some(node) = chosen.entry.member.value.at(path)
            && chosen.server.options.foreign.contains_key(path[0])
            && !is_right(&node.to_json())
        {
            return Err(Problem::new(format!(
                "`{}` must be {what}, or Claude skips the server",
                path.join(".")
            ))
            .about_server(chosen.name())
            .at(node.place())
            .help("correct it or remove it"));
        }
    }
    Ok(())
}
