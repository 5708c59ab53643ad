//! The paths that a listener serves, each with some of the tools that a client finds there.

use crate::engine::pool::Pool;
use crate::engine::servers::{OWN_TOOLS, ServerScope};
use crate::wire::control::ServedPath;

/// A hub can have thousands of servers, and each example may take a file to be read.
const MOST_PATHS: usize = 250;
const EXAMPLES: usize = 3;
const SERVERS_LOOKED_AT: usize = 10;

/// It starts no server, so one that has never run gives no examples.
pub fn served(pool: &Pool, is_flat: bool) -> Vec<ServedPath> {
    let everyone = pool.everyone();
    let machines =
        everyone.keys().filter_map(|name| Some(format!("@{}", pool.server(name).machine.as_ref()?)));
    let names: indexmap::IndexSet<_> =
        pool.groups.keys().cloned().chain(machines).chain(everyone.keys().cloned()).collect();
    let paths = [None].into_iter().chain(names.iter().map(|name| Some(name.as_str()))).take(MOST_PATHS);
    let each = paths.filter_map(|name| {
        let (mut tools, has_more_servers) = examples(pool, &pool.scope(name)?, is_flat);
        let has_more = has_more_servers || tools.len() > EXAMPLES;
        tools.truncate(EXAMPLES);
        Some(ServedPath { name: name.map(str::to_owned), tools, has_more })
    });
    each.collect()
}

/// The tools of the first few servers, and whether there are other servers whose tools are not among them.
fn examples(pool: &Pool, scope: &ServerScope, is_flat: bool) -> (Vec<String>, bool) {
    let servers = pool.within(scope);
    let handle = |name: &String| scope.handle(&pool.server(name)).to_owned();
    if !is_flat {
        return (servers.keys().map(handle).chain(OWN_TOOLS.map(str::to_owned)).collect(), false);
    }
    let is_alone = matches!(scope, ServerScope::Listed(_)) && servers.len() == 1;
    let mut tools = Vec::new();
    let mut known = 0;
    for (name, filter) in servers.iter().take(SERVERS_LOOKED_AT) {
        let Some(own) = pool.known_tools(name) else { continue };
        let flat = |tool: String| if is_alone { tool } else { format!("{}__{tool}", handle(name)) };
        tools.extend(own.into_iter().filter(|tool| filter.allows(tool)).map(flat));
        known += 1;
    }
    (tools, known < servers.len())
}
