//! Taking hidden tools out of a list, and leaving the bytes of all else.

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use crate::config::filter::ToolFilter;
use crate::wire::INTERNAL_ERROR;
use crate::wire::message::{Reply, tree};

pub fn filtered(reply: Reply, filter: &ToolFilter) -> Reply {
    let Some(result) = reply.result.as_ref().filter(|_| !filter.is_open()) else { return reply };
    let rewrite = || {
        let mut fields: IndexMap<String, Box<RawValue>> = serde_json::from_str(result.get()).ok()?;
        let mut tools: Vec<&RawValue> = serde_json::from_str(fields.get("tools")?.get()).ok()?;
        tools.retain(|tool| {
            tree(tool.get().as_bytes())["name"].as_str().is_some_and(|name| filter.allows(name))
        });
        fields["tools"] = to_raw_value(&tools).ok()?;
        Some(Reply::of(&fields))
    };
    rewrite().unwrap_or_else(|| Reply::error(INTERNAL_ERROR, "the server's list of tools is malformed"))
}
