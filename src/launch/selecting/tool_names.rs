//! Checking the tool names in selectors. A misspelt `+-db:drop_table` would leave that tool callable, so a server
//! that has never been listed is started once for its names.

use futures::StreamExt;

use super::prepare;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::spinner;
use crate::base::text::pasteable;
use crate::config::snapshot::Snapshot;
use crate::engine::cause::Cause;
use crate::engine::definition::Definition;
use crate::launch::probe;
use crate::select::{BrokenServers, Pick};
use crate::state::seen::SeenStore;
use crate::wire::transport;

const AT_ONCE: usize = 6;

/// Why a server's tools are not known.
type Reason = String;

/// How a server is started for its names, which is as `mcpsel tools` does it.
pub fn definition(context: &Context, snapshot: Snapshot) -> Definition {
    probe::Timeouts::default().definition(context, Snapshot { agent: None, ..snapshot })
}

/// Checks each pick's names, and adds those with a wrong one to `broken`. A server that mcpsel cannot list may
/// still work in the agent, as with a login that the agent holds, so it gets a note, which is returned.
pub fn check(
    context: &Context,
    servers: &[(&Pick, Definition)],
    broken: &mut BrokenServers,
) -> Result<Vec<String>> {
    let (new, known): (Vec<_>, Vec<_>) =
        servers.iter().partition(|(pick, _)| matches!(prepare::known_tools(context, &pick.entry), Ok(None)));
    for (pick, _) in known {
        broken.unless(&pick.entry, prepare::check_tool_names(context, pick));
    }
    let mut notes = Vec::new();
    if !new.is_empty() {
        let names: Vec<_> = new.iter().map(|(pick, _)| pick.entry.word()).collect();
        let listings = futures::stream::iter(&new).map(|(_, definition)| list(definition)).buffered(AT_ONCE);
        let outcomes: Vec<_> =
            spinner::during(&format!("listing the tools of {}", names.join(", ")), || {
                transport::block_on(async { Ok(listings.collect().await) })
            })?;
        for ((pick, _), outcome) in new.iter().zip(outcomes) {
            match outcome {
                Ok(known) => drop(broken.unless(&pick.entry, prepare::check_tools_are_among(pick, &known))),
                Err(reason) => notes.push(unchecked(pick, &reason)),
            }
        }
    }
    Ok(notes)
}

fn unchecked(pick: &Pick, reason: &str) -> String {
    let name = pasteable(pick.entry.word());
    format!(
        "the tool names that you gave for `{name}` are unchecked until `mcpsel tools {name}` lists them: {reason}"
    )
}

/// The engine caches what it lists.
async fn list(definition: &Definition) -> Result<Vec<String>, Reason> {
    let seen = SeenStore::of(&definition.context);
    let snapshot = &definition.snapshot;
    if seen.was_too_slow(&snapshot.key) {
        return Err("it was too slow when it was last asked".to_owned());
    }
    let probe = probe::as_an_agent(definition).await.map_err(|failure| {
        if matches!(failure.cause(), Cause::DidNotOpen(_) | Cause::DidNotList(_)) {
            seen.note_too_slow(&snapshot.key);
        }
        failure.cause().to_string()
    })?;
    probe.close().await;
    let names: Vec<_> = probe.tools.all().iter().map(|tool| tool.name.clone()).collect();
    if names.is_empty() { Err("it offers no tools at the moment".to_owned()) } else { Ok(names) }
}
