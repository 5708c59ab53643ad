//! What Codex sends for a server, which depends on the model.

use super::files;
use crate::base::paths::Context;
use crate::clients::agent::sending::{Sending, ToolsSent};

/// Its three tools for resources.
const RESOURCE_TOOLS: usize = 1870;

/// One line for each server, as in `- mcp__SERVER: the first line of its instructions`.
const SERVER_LIST: Sending = Sending {
    tools: ToolsSent::Nothing,
    per_tool: 0,
    instructions: |instructions| ": ".len() + instructions.first_line,
    per_server: Some(r"- mcp__\n".len()),
    once: 0,
};

pub fn rule(context: &Context) -> Sending {
    let Some(model) = model(context) else { return SERVER_LIST };
    let version = model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()?.parse::<f32>().ok());
    match version {
        // These models reach every tool from a script, those for resources too.
        Some(5.6..) => SERVER_LIST,
        Some(5.5..) => Sending { once: RESOURCE_TOOLS, ..SERVER_LIST },
        // A model that Codex does not know gets no search.
        _ => Sending { once: RESOURCE_TOOLS, ..Sending::EVERYTHING },
    }
}

/// `None` for Codex's default.
fn model(context: &Context) -> Option<String> {
    let flag = context.flag_values(files::NAME, &["-m", "--model"]).next_back();
    flag.map(|model| model.to_string_lossy().into_owned()).or_else(|| {
        let settings = files::settings(context);
        let mut strongest_first = settings.iter().rev().filter(|layer| layer.is_active);
        strongest_first.find_map(|layer| Some(layer.root.get("model")?.as_str()?.to_owned()))
    })
}
