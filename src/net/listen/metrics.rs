//! `/metrics`, for Prometheus.
//!
//! Calls are counted as they end. All else is read from the engine's status at each scrape, so a server or
//! machine that has gone leaves no series behind.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::response::IntoResponse;
use http::StatusCode;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::base::sync::lock;
use crate::engine::instance::Engine;
use crate::wire::control::{Hub, ProcessState};

const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// A call through mcpsel takes from a fraction of a millisecond to minutes.
const BUCKETS: [f64; 13] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0, 300.0];
/// At most this many servers, and this many tools in all, get labels of their own.
const MOST_LABELLED: usize = 2000;
/// The label of the rest. No tool can be named so.
const OTHER: &str = "(other)";
const STATES: [ProcessState; 4] =
    [ProcessState::Off, ProcessState::Starting, ProcessState::Running, ProcessState::Failed];

type Labels = Vec<(&'static str, String)>;

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

pub struct Metrics {
    connections: Gauge,
    calls: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
}

/// The names that have become labels. A client can name any tool, and Prometheus keeps a series for each label.
#[derive(Default)]
struct LabelledNames {
    tools_by_server: HashMap<String, HashSet<String>>,
    tool_count: usize,
}

impl LabelledNames {
    /// The labels for a call's server and tool. `is_listed` says whether the server really has that tool.
    fn of<'a>(&mut self, server: &'a str, tool: &'a str, is_listed: impl FnOnce() -> bool) -> [&'a str; 2] {
        if !self.tools_by_server.contains_key(server) && self.tools_by_server.len() < MOST_LABELLED {
            self.tools_by_server.insert(server.to_owned(), HashSet::new());
        }
        let Some(tools) = self.tools_by_server.get_mut(server) else { return [OTHER, OTHER] };
        if !tools.contains(tool) && self.tool_count < MOST_LABELLED && is_listed() {
            tools.insert(tool.to_owned());
            self.tool_count += 1;
        }
        [server, if tools.contains(tool) { tool } else { OTHER }]
    }
}

impl Metrics {
    /// Starts counting the engine's calls. An engine with no listener counts nothing.
    pub fn watching(engine: &Arc<Engine>) -> Arc<Self> {
        let metrics = Arc::new(Self {
            connections: Gauge::default(),
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
        });
        let labelled = Mutex::new(LabelledNames::default());
        let counting = metrics.clone();
        let pool = Arc::downgrade(&engine.pool);
        let _ = engine.log.call_watcher.set(Box::new(move |server, call, taken| {
            let tools = || pool.upgrade().and_then(|pool| pool.known_tools(server));
            let is_listed = || tools().is_some_and(|tools| tools.contains(&call.tool));
            let [server, tool] = lock(&labelled).of(server, &call.tool, is_listed);
            let of_call =
                labels([("server", server), ("tool", tool), ("outcome", &call.outcome.to_string())]);
            counting.calls.get_or_create(&of_call).inc();
            let of_operation = labels([("server", server), ("mcp_method_name", "tools/call")]);
            counting.durations.get_or_create(&of_operation).observe(taken.as_secs_f64());
        }));
        metrics
    }

    /// Counts a connection as open until the result is dropped.
    pub fn connection(&self) -> impl Drop + Send + use<> {
        self.connections.inc();
        scopeguard::guard(self.connections.clone(), |connections| _ = connections.dec())
    }

    pub fn router(self: Arc<Self>, engine: Arc<Engine>) -> Router {
        let scrape = async move || {
            // It reads a file for each server that is off, which must not delay calls.
            match tokio::task::spawn_blocking(move || self.text(&engine)).await {
                Ok(Ok(text)) => ([("content-type", CONTENT_TYPE)], text).into_response(),
                _ => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            }
        };
        Router::new().route("/metrics", axum::routing::get(scrape))
    }

    fn text(&self, engine: &Engine) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::default();
        let status = engine.status();
        let version = [(labels([("version", env!("CARGO_PKG_VERSION"))]), 1)];
        registry.register("mcpsel_build_info", "The version of mcpsel", gauges(version));
        registry.register("mcpsel_connections", "Open HTTP connections", self.connections.clone());
        let sessions = gauges([(Labels::new(), engine.sessions().len())]);
        registry.register("mcpsel_sessions", "Open MCP sessions", sessions);

        let count = |state| status.servers.iter().filter(|server| server.state() == state).count();
        let counts = STATES.map(|state| (labels([("state", &state.to_string())]), count(state)));
        registry.register("mcpsel_servers", "Servers by state", gauges(counts));
        let states = status
            .servers
            .iter()
            .map(|it| (labels([("server", &it.name), ("state", &it.state().to_string())]), 1));
        registry.register("mcpsel_server_state", "The state that each server is in", gauges(states));
        let tools = status.servers.iter().filter_map(|server| {
            Some((labels([("server", &server.name)]), engine.pool.known_tools(&server.name)?.len()))
        });
        registry.register("mcpsel_tools", "Tools that each server offered when it last ran", gauges(tools));

        registry.register("mcpsel_calls", "Tool calls by outcome", self.calls.clone());
        // This is OpenTelemetry's name for it.
        let name = "mcp_client_operation_duration_seconds";
        registry.register(name, "Time from a tool call to its answer", self.durations.clone());
        status.listener.iter().flat_map(|listener| &listener.hub).for_each(|hub| add_hub(&mut registry, hub));

        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).map(|()| text)
    }
}

fn add_hub(registry: &mut Registry, hub: &Hub) {
    let online =
        hub.machines.iter().map(|machine| (labels([("machine", &machine.name)]), machine.is_online.into()));
    registry.register("mcpsel_machine_online", "Whether each machine's tunnel is up", gauges(online));
    let traffic = Family::<Labels, Counter>::default();
    for machine in &hub.machines {
        for (direction, bytes) in [("received", machine.bytes_received), ("sent", machine.bytes_sent)] {
            traffic
                .get_or_create(&labels([("machine", &machine.name), ("direction", direction)]))
                .inc_by(bytes);
        }
    }
    registry.register("mcpsel_tunnel_bytes", "Bytes through each machine's tunnel", traffic);
}

fn gauges(values: impl IntoIterator<Item = (Labels, usize)>) -> Family<Labels, Gauge> {
    let family = Family::<Labels, Gauge>::default();
    for (labels, value) in values {
        family.get_or_create(&labels).set(i64::try_from(value).unwrap_or(i64::MAX));
    }
    family
}

#[cfg(test)]
mod tests {
    use super::{LabelledNames, MOST_LABELLED, OTHER};

    #[test]
    fn past_the_limit_new_names_share_one_label() {
        let mut labelled = LabelledNames::default();
        for name in (0..MOST_LABELLED).map(|number| number.to_string()) {
            assert_eq!(labelled.of(&name, "echo", || true), [name.as_str(), "echo"]);
        }
        assert_eq!(labelled.of("0", "echo", || true), ["0", "echo"]);
        assert_eq!(labelled.of("0", "new", || true), ["0", OTHER]);
        assert_eq!(labelled.of("new", "echo", || true), [OTHER, OTHER]);
    }
}
