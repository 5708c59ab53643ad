//! Which tools a server has, as far as that is known without starting it.

use crate::engine::pool::Pool;
use crate::state::seen::SeenStore;

/// The names that the entry's filter lets through. It is `None` for a server that has never run.
pub fn of(pool: &Pool, name: &str) -> Option<Vec<String>> {
    let definition = pool.find(name)?.definition();
    let remembered = pool.upstreams_of(name).iter().find_map(|upstream| upstream.state.known_lists.tools());
    let mut names: Vec<_> = if let Some(tools) = remembered {
        tools.all().iter().map(|tool| tool.name.clone()).collect()
    } else {
        let seen = SeenStore::of(&definition.context).get(&definition.snapshot.key)?;
        seen.tools.into_iter().map(|tool| tool.name).collect()
    };
    names.retain(|tool| definition.snapshot.server.options.filter.allows(tool));
    Some(names)
}
