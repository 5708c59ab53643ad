//! Filling the cache with the lists that each installed agent would get, so that its first launch starts nothing.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::agents;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::plan::Planned;
use crate::config::references::template::Part;
use crate::config::server::Share;
use crate::config::snapshot::Snapshot;
use crate::engine::cache::{self, Cache};
use crate::engine::definition::Definition;
use crate::engine::probe;
use crate::launch::probe::Timeouts;
use crate::wire::frame::Frame;
use crate::wire::revision::{Handshake, OpeningRequest};

/// A server that has started and says nothing for this long has ignored the request, and the agent tries its next.
const TIME_TO_ANSWER: Duration = Duration::from_secs(2);

/// One of the requests in [`Agent::opening`].
#[derive(Deserialize)]
struct Captured {
    method: String,
    params: Value,
}

/// One server, as one agent's relay would start and open it.
pub struct Listing {
    definition: Definition,
    openings: Vec<Vec<OpeningRequest>>,
}

impl Listing {
    /// `chosen` has the setting for `share` that is about to be written.
    pub fn of(context: &Context, agent: &Agent, chosen: &Chosen, timeouts: &Timeouts) -> Result<Self> {
        let (context, planned, name) = match agents::plan(context, agent, &chosen.entry, true) {
            Ok((context, Planned { chosen, name, .. })) => (context, chosen, name),
            // Gemini takes no selection before its set-up, and will open the server in the same way after it.
            Err(problem) if problem.is_agents_limit() => {
                (context.clone(), chosen.clone(), agent.name_for(chosen.name()))
            }
            Err(problem) => return Err(problem),
        };
        let values = planned.entry.server()?.values();
        if values.iter().flat_map(|(_, value)| value.all_parts()).any(|part| matches!(part, Part::Input(_))) {
            return Err(Problem::new("they depend on an `${input:}`, which each launch asks for"));
        }
        let mut snapshot = Snapshot {
            withheld: agent.withheld_variables(&context),
            agent: Some(agent.dialect.name.to_owned()),
            ..planned.snapshot(&context)?
        };
        // The agent has not yet asked whether this project is trusted.
        snapshot.server.variables.drop_project_values();
        let options = &mut snapshot.server.options;
        options.share = options.share.or(chosen.server.options.share);
        let openings = openings(agent, &name, options.share)?;
        Ok(Self { definition: timeouts.definition(&context, snapshot), openings })
    }

    /// `start_ms` is how long the server takes to start. The error says why its first launch will still start it.
    pub async fn fill(&self, start_ms: u64, holds_everywhere: bool) -> Result<(), String> {
        let Definition { context, snapshot, .. } = &self.definition;
        let patience = Duration::from_millis(start_ms) * 3 + TIME_TO_ANSWER;
        for in_turn in &self.openings {
            let filled = probe::fill_cache(&self.definition, in_turn, patience).await;
            filled.map_err(|failure| failure.cause().to_string())?;
        }
        if !cache::has_lists(context, snapshot) {
            return Err("they are empty, or repeat a value that may not be stored".to_owned());
        }
        if holds_everywhere && let Some(cache) = Cache::of(context, snapshot) {
            self.openings.iter().flatten().for_each(|opening| cache.extend_to_all_repositories(opening));
        }
        Ok(())
    }
}

/// Each way in which the agent opens a server, as the requests that it tries in turn. `server` is the name under
/// which it knows the server.
fn openings(agent: &Agent, server: &str, share: Option<Share>) -> Result<Vec<Vec<OpeningRequest>>> {
    let quoted = Value::from(server).to_string();
    let text = agent.opening.replace("{server}", &quoted[1..quoted.len() - 1]);
    let ways: IndexMap<String, Vec<Captured>> = serde_json::from_str(&text).map_err(Problem::new)?;
    let read =
        |Captured { method, params }: &Captured| OpeningRequest::of_request(&Frame::request(method, params));
    let ways = ways.values().map(|requests| requests.iter().filter_map(read).collect::<Vec<_>>());
    let Some(share) = share else { return Ok(ways.collect()) };
    // A shared server's relay takes only `initialize` and passes on a part of it, and the host of all projects
    // offers no roots.
    let handshakes = ways.flatten().filter(|opening| opening.handshake == Handshake::Initialize);
    let relayed = handshakes.map(|handshake| {
        let relayed = handshake.relayable_with_apps();
        let mut sent = relayed.clone();
        if let (Share::User, Some(capabilities)) = (share, sent.capabilities.as_object_mut()) {
            capabilities.shift_remove("roots");
        }
        (relayed.identity(), vec![OpeningRequest { request: Some(sent.to_frame()), ..relayed }])
    });
    Ok(relayed.collect::<IndexMap<_, _>>().into_values().collect())
}
