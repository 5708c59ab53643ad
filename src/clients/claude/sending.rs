//! What Claude sends for a server, which depends on whether it has tool search.

use super::DIALECT;
use crate::base::paths::Context;
use crate::clients::agent::sending::{Sending, ToolsSent};
use crate::config::references::server_variables::over_shell;
use crate::config::references::variables::{VariablesRequest, is_among};

/// The heading above a server's instructions.
const HEADING: usize = 140;

pub fn rule(context: &Context) -> Sending {
    let everything = Sending { per_tool: 47, instructions: |all| HEADING + all.bytes, ..Sending::EVERYTHING };
    if has_tool_search(context) {
        // One line for each, as in `mcp__SERVER__TOOL`.
        Sending { tools: ToolsSent::Names, per_tool: r"mcp____\n".len(), ..everything }
    } else {
        everything
    }
}

/// With `auto`, it searches only once the schemas fill a part of the context, so they count in full.
fn has_tool_search(context: &Context) -> bool {
    let variables =
        (DIALECT.variables)(VariablesRequest { context, launch: context.agent.as_ref(), is_thorough: false });
    let var = |name| {
        let value = over_shell(Some(&variables.process), context, name)?;
        Some(value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
    };
    let is_on = |value: String| is_among("1 TRUE YES ON", &value);
    !var("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS").is_some_and(is_on)
        && var("ENABLE_TOOL_SEARCH").is_none_or(is_on)
}
