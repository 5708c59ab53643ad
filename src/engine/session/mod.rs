//! One client of an engine: the servers that it can reach, and which of them are in its lists.

pub mod client;
pub mod connection;
pub mod start_report;
pub mod view;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;

use self::client::Output;
use super::cache::lists::{Tool, Tools};
use super::cause::{Cause, Failure};
use super::pool::Pool;
use super::server::upstream::Upstream;
use super::servers::{AllowedServers, Server, ServerScope};
use crate::base::sync::lock;
use crate::base::text::counted;
use crate::state::log::Outcome;
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::{Handshake, LOG_LEVEL_KEY, OpeningRequest, is_opening};
use client::{Caller, Client};

/// Claude takes in new tools only if it has listed them before it has the result of the call that added them.
/// Copilot lists only after that result, so the wait has a limit.
const WAIT_FOR_LISTING: Duration = Duration::from_secs(1);
const TIME_TO_TAKE_IN: Duration = Duration::from_millis(100);

/// How a session shows its servers.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// One server, with which the client negotiates by itself.
    Passthrough,
    /// One server that shows only the tool `load_tools` until it is loaded.
    Folded,
    /// Every server's tools, as `server__tool` if there are several servers.
    Flat,
    /// One tool for each server, with `find_tools` and `servers`.
    Suite,
    /// Only `find_tools` and `servers`, for servers that are entries of their own beside it.
    Finder,
    /// What a host shows a relay. It is the flat view of one server.
    Shared,
}

impl View {
    /// Whether the servers' own tools are listed from the start, as opposed to once they are loaded.
    fn shows_all(self) -> bool {
        matches!(self, Self::Passthrough | Self::Flat | Self::Shared)
    }
}

/// A request of the client's.
pub struct Request {
    pub frame: Frame,
    pub opening: Arc<OpeningRequest>,
    pub caller: Arc<Caller>,
}

pub struct Session {
    pub pool: Arc<Pool>,
    pub client: Arc<Client>,
    pub scope: ServerScope,
    pub view: View,
    /// Without this, clients of both eras fall back to `initialize`, which a list that changes needs.
    pub answers_discover: bool,
    /// Notified when the client has been given its whole list of tools.
    pub has_listed_tools: Notify,
    state: Mutex<ServersInUse>,
}

#[derive(Default)]
struct ServersInUse {
    /// How the client opened, if it has with a handshake.
    opening: Option<Arc<OpeningRequest>>,
    loaded: AllowedServers,
    upstreams: HashMap<(String, Handshake), Arc<Upstream>>,
}

impl Session {
    pub fn new(
        pool: Arc<Pool>,
        scope: ServerScope,
        view: View,
        answers_discover: bool,
    ) -> (Arc<Self>, Output) {
        let (client, output) = Client::new();
        let has_listed_tools = Notify::new();
        let state = Mutex::default();
        (Arc::new(Self { pool, client, scope, view, answers_discover, has_listed_tools, state }), output)
    }

    /// Takes in one of the client's requests.
    pub fn request_of(&self, frame: Frame) -> Request {
        let opening = self.opening_of(&frame);
        if !is_opening(frame.method()) && frame.method() != "ping" {
            self.client.ready.cancel();
        }
        let caller = Caller {
            client: self.client.clone(),
            id: frame.id().clone(),
            handshake: opening.handshake,
            wants_logs: opening.handshake == Handshake::Initialize
                || frame.get(&["_meta", LOG_LEVEL_KEY]).is_some(),
            cancellation: OnceLock::new(),
        };
        Request { frame, opening, caller: Arc::new(caller) }
    }

    /// Who is asking. For a view that translates, that is the client as far as mcpsel can stand in for it.
    pub fn opening_of(&self, request: &Frame) -> Arc<OpeningRequest> {
        let stated = OpeningRequest::of_request(request).map(|opening| match (self.view, self.only()) {
            (View::Passthrough, _) => Arc::new(opening),
            (_, Some(_)) => Arc::new(opening.relayable_with_apps()),
            (_, None) => Arc::new(opening.relayable()),
        });
        let known = &mut lock(&self.state).opening;
        if request.method() == "initialize" {
            self.client.note_handshake();
            known.clone_from(&stated);
        }
        stated.or_else(|| known.clone()).unwrap_or_else(|| Arc::new(OpeningRequest::own(json!({}))))
    }

    /// How the client opened, if it has with a handshake.
    pub fn opening(&self) -> Option<Arc<OpeningRequest>> {
        lock(&self.state).opening.clone()
    }

    pub fn server(&self, name: &str) -> Arc<Server> {
        self.pool.server(name)
    }

    /// The servers within its reach at the moment.
    pub fn allowed(&self) -> Arc<AllowedServers> {
        self.pool.within(&self.scope)
    }

    /// What the client calls the server; see [`ServerScope::handle`]. Beside a finder, each is an entry of its own name.
    pub fn handle(&self, name: &str) -> String {
        let server = self.server(name);
        String::from(if self.view == View::Finder { name } else { self.scope.handle(&server) })
    }

    /// The name of the server within reach that has this handle.
    pub fn with_handle(&self, handle: &str) -> Option<String> {
        let name = self.pool.with_handle(&self.scope, handle)?.name.clone();
        self.allowed().contains_key(&name).then_some(name)
    }

    /// The server that the session passes for, if it has just one and shows it under its own names.
    pub fn only(&self) -> Option<&str> {
        let ServerScope::Listed(servers) = &self.scope else { return None };
        let is_single = servers.len() == 1 && (self.view.shows_all() || self.view == View::Folded);
        servers.first().filter(|_| is_single).map(|(name, _)| name.as_str())
    }

    /// The servers whose own tools, prompts and resources are in the client's lists.
    pub fn shown(&self) -> Arc<AllowedServers> {
        if self.view.shows_all() { self.allowed() } else { Arc::new(lock(&self.state).loaded.clone()) }
    }

    pub fn shows(&self, name: &str) -> bool {
        self.shows_in(&lock(&self.state), name)
    }

    fn shows_in(&self, state: &ServersInUse, name: &str) -> bool {
        if self.view.shows_all() {
            self.allowed().contains_key(name)
        } else {
            state.loaded.contains_key(name)
        }
    }

    /// Tells the client that a machine's servers have come or gone, if they are within its reach.
    pub fn note_machines_change(&self, machine: &str) {
        let is_its = |name: &String| self.server(name).machine.as_deref() == Some(machine);
        let is_concerned = match &self.scope {
            ServerScope::WholeHub => true,
            ServerScope::Machine(own) => own == machine,
            ServerScope::Listed(servers) => servers.keys().any(is_its),
        };
        if is_concerned {
            List::ANNOUNCED.iter().for_each(|list| self.client.announce(*list, &list.change_notice()));
        }
    }

    /// Loads or unloads servers, and returns when the client has had time to list anew.
    pub async fn change_loaded(&self, change: impl FnOnce(&mut AllowedServers)) {
        {
            let state = &mut *lock(&self.state);
            let before = state.loaded.clone();
            change(&mut state.loaded);
            // The lists, and who gets an address that two servers have, must not depend on which was loaded first.
            state.loaded.sort_by_key(|name, _| self.allowed().get_index_of(name));
            if state.loaded == before {
                return;
            }
            for ((name, _), upstream) in &state.upstreams {
                let sees_lists = self.shows_in(state, name);
                upstream.state.audience.member(&self.client, |member| member.sees_lists = sees_lists);
            }
        }
        let listed = self.has_listed_tools.notified();
        let lists: &[_] =
            if self.view == View::Folded { &[List::Tools, List::Prompts] } else { &List::ANNOUNCED };
        lists.iter().for_each(|list| self.client.announce(*list, &list.change_notice()));
        if tokio::time::timeout(WAIT_FOR_LISTING, listed).await.is_ok() {
            tokio::time::sleep(TIME_TO_TAKE_IN).await;
        }
    }

    /// Loads a folded server, and returns what the model needs to know of it.
    pub async fn load(&self, name: &str, opening: &OpeningRequest) -> Result<String, Failure> {
        let upstream = self.upstream(name, opening);
        let tools = upstream.tools().await?;
        let introduction = upstream.introduction().await?;
        self.change_loaded(|loaded| loaded.clone_from(&self.allowed())).await;
        let names: Vec<_> = self.allowed_tools(name, &tools).iter().map(|tool| tool.name.as_str()).collect();
        let instructions =
            introduction.text(&["instructions"]).map(|text| format!("\n\n{text}")).unwrap_or_default();
        Ok(format!("Loaded {}: {}.{instructions}", counted(names.len(), "tool"), names.join(", ")))
    }

    /// The upstream of one of the allowed servers.
    pub fn upstream(&self, name: &str, opening: &OpeningRequest) -> Arc<Upstream> {
        let mut state = lock(&self.state);
        let sees_lists = self.shows_in(&state, name);
        let join = || {
            let upstream = self.pool.upstream(name, &self.client, opening);
            upstream.succeed(&self.pool.upstreams_of(name));
            upstream.state.audience.member(&self.client, |member| member.sees_lists = sees_lists);
            upstream
        };
        state.upstreams.entry((name.to_owned(), opening.handshake)).or_insert_with(join).clone()
    }

    /// The upstreams that this session has used.
    pub fn upstreams(&self) -> Vec<Arc<Upstream>> {
        lock(&self.state).upstreams.values().cloned().collect()
    }

    pub fn allows(&self, name: &str, tool: &str) -> bool {
        self.server(name).definition().options().filter.allows(tool)
            && self.allowed().get(name).is_some_and(|filter| filter.allows(tool))
    }

    /// The tools that a model may be told of.
    pub fn allowed_tools<'t>(&self, name: &str, tools: &'t Tools) -> Vec<&'t Tool> {
        tools.all().iter().filter(|tool| self.allows(name, &tool.name) && tool.is_for_the_model()).collect()
    }

    /// Puts a call that does not reach its server into the log.
    pub fn record_unsent(&self, name: &str, tool: &str, outcome: Outcome) {
        self.server(name).events.call(tool, None, false).finish(outcome, 0, None);
    }

    /// Sends a request to a server, which is started if need be. A hidden tool is never called, and a tool
    /// call goes into the log however it ends.
    pub async fn forward(&self, name: &str, frame: Frame, request: &Request) -> Frame {
        let upstream = self.upstream(name, &request.opening);
        // A relay has checked and recorded the call before its host gets it.
        if frame.method() != "tools/call" || self.view == View::Shared {
            let answer = upstream.call(frame, &request.caller).await;
            return answer.unwrap_or_else(|failure| failure.as_answer(name));
        }
        let named = frame.text(&["name"]);
        let tool = named.as_deref().unwrap_or_default();
        let record =
            self.server(name).events.call(tool, Some(&frame), self.client.named_session.get().is_some());
        if named.is_none() || !self.allows(name, tool) {
            record.finish(Outcome::Refused, 0, None);
            return Frame::unknown_tool(tool);
        }
        let answer = upstream.call(frame, &request.caller).await;
        let outcome = outcome_of(answer.as_ref());
        let size = answer.as_ref().map_or(0, Frame::size);
        let answer = answer.unwrap_or_else(|failure| failure.as_answer(name));
        record.finish(outcome, size, Some(&answer));
        answer
    }
}

fn outcome_of(answer: Result<&Frame, &Failure>) -> Outcome {
    match answer {
        Ok(answer) if answer.is_error() => Outcome::Error,
        Ok(answer) if answer.get(&["isError"]) == Some(b"true") => Outcome::ToolError,
        Ok(_) => Outcome::Ok,
        Err(failure) if matches!(failure.cause(), Cause::StateLost(_)) => Outcome::Refused,
        Err(_) => Outcome::Failed,
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let upstreams = self.upstreams();
        upstreams.iter().for_each(|upstream| upstream.state.audience.leave(&self.client));
        if self.client.has_handshake() && !upstreams.is_empty() {
            self.pool.clone().tidy_later();
        }
    }
}
