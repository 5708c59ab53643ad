//! The `mcp` settings of Qwen Code, which go by a server's name.

use super::DIALECT;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::own::{Exclusion, Layer};
use crate::clients::agent::policy::expansion::expand_as_client;
use crate::config::document::Node;
use crate::config::filter::matches;

/// The name of the server that `mcp.serverCommand` starts.
pub const COMMAND_SERVER: &str = "mcp";

/// A setting under `mcp`, or under the top-level key that it had in older files.
fn setting<'a>(layer: &'a Layer, key: &str, old_key: &str) -> Option<&'a Node> {
    layer.root.at(&["mcp", key]).or_else(|| layer.root.get(old_key)).filter(|node| !node.is_null())
}

/// Whether the list has the name. `if_unknown` stands for an item that cannot be read, or whose variable
/// has no value.
fn has(list: &Node, name: &str, context: &Context, if_unknown: bool) -> bool {
    let items: Vec<_> = if list.is_array() { list.items().collect() } else { vec![list] };
    items.into_iter().any(|item| {
        let pattern = item.as_str().and_then(|text| expand_as_client(&DIALECT, context, text));
        pattern.map_or(if_unknown, |pattern| matches(&pattern, name))
    })
}

/// The strongest setting that keeps the name out. The files' allow lists add up, and an empty one allows nothing.
pub fn exclusion(layers: &[Layer], name: &str, context: &Context) -> Option<Exclusion> {
    let lists = |key, old_key| {
        layers.iter().filter_map(move |layer| Some((layer.owner, setting(layer, key, old_key)?)))
    };
    let allowing = || lists("allowed", "allowMCPServers");
    let is_allowed = allowing().any(|(_, list)| has(list, name, context, false));
    let excluding = lists("excluded", "excludeMCPServers").filter(|(_, list)| has(list, name, context, true));
    let (owner, list) =
        excluding.chain(allowing().filter(|_| !is_allowed)).max_by_key(|(owner, _)| *owner)?;
    Some(Exclusion { owner, place: Some(list.place()) })
}

pub fn server_command(layers: &[Layer]) -> Option<&Node> {
    let last = layers.iter().rev().find_map(|layer| setting(layer, "serverCommand", "mcpServerCommand"));
    last.filter(|command| command.as_str() != Some(""))
}

/// That server is added after the list of allowed names has been applied, so no flag keeps it out.
pub fn refuse_server_command(command: Option<&Node>) -> Result<()> {
    let Some(command) = command else { return Ok(()) };
    Err(Problem::new("`mcp.serverCommand` starts a server that no selection can switch off")
        .at(command.place())
        .help("move it to `mcpServers`, or keep it with `++own`"))
}
