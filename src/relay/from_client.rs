//! What the relay does with the client's messages.

use std::time::Instant;

use serde_json::{Map, Value, json};

use super::filter::filtered;
use super::link::{Link, Purpose};
use super::{Flight, Relay};
use crate::base::store::call_log::Ending;
use crate::engine::Running;
use crate::wire::message::{self, Message, Reply, tree};
use crate::wire::{
    Era, Hello, INITIALIZED, INVALID_PARAMS, INVALID_REQUEST, LISTS, List, SUBSCRIPTION_KEY, TOOLS,
};

impl Relay<'_> {
    pub(super) fn on_client_line(&mut self, line: &[u8]) {
        match Message::read(line) {
            Some(Message::Request { id, method, name }) => self.on_request(id, method, name, line),
            Some(Message::Notification { method }) => self.on_notification(&method, line),
            Some(Message::Response { id, .. }) => {
                self.link.iter_mut().for_each(|link| link.answer(&id, line));
                self.last_active = Instant::now();
            }
            None if line.trim_ascii().is_empty() => {}
            None => match message::batch(line) {
                Some(lines) => lines.iter().for_each(|line| self.on_client_line(line)),
                None => self.answer(&tree(line)["id"], &Reply::error(INVALID_REQUEST, "Invalid request")),
            },
        }
    }

    fn on_request(&mut self, id: Value, method: String, name: Option<String>, line: &[u8]) {
        let tool = (method == "tools/call").then(|| name.unwrap_or_default());
        let flight = Flight { method, tool, started: Instant::now() };
        let filter = &self.snapshot.server.options.filter;
        if let Some(tool) =
            flight.tool.as_ref().filter(|tool| !filter.is_open() && (tool.is_empty() || !filter.allows(tool)))
        {
            self.answer(&id, &Reply::error(INVALID_PARAMS, &format!("Unknown tool: {tool}")));
            return self.record(&flight, 0, Ending::Refused);
        }
        // A call to a running server is the path that has to be fast, so its parameters stay unread.
        if flight.tool.is_none() || self.link.is_none() {
            let params = tree(line).get_mut("params").map(Value::take).unwrap_or_default();
            self.take_note(&flight.method, &params);
            if flight.method == "subscriptions/listen" {
                return self.on_listen(id, params, line);
            }
            if let Some(reply) = self.own_answer(&flight.method, &params) {
                return self.answer(&id, &reply);
            }
        }
        let is_opening = ["initialize", "server/discover"].contains(&flight.method.as_str());
        let is_call = flight.tool.is_some();
        self.flights.insert(id.clone(), flight);
        if let Some(link) = self.started(is_opening) {
            if is_call {
                link.false_alarms = 0;
            }
            link.forward(&id, line);
        }
    }

    /// Remembers who the client is, and what a later process will have to be told.
    fn take_note(&mut self, method: &str, params: &Value) {
        let subscription = || format!("resources/subscribe {}", params["uri"]);
        match method {
            "initialize" => {
                self.memory.meet(Hello::of_initialize(params));
                self.memory.handshake = Some(params.clone());
            }
            "logging/setLevel" => {
                drop(self.standing.insert(method.to_owned(), (method.to_owned(), params.clone())))
            }
            "resources/subscribe" => {
                drop(self.standing.insert(subscription(), (method.to_owned(), params.clone())))
            }
            "resources/unsubscribe" => drop(self.standing.shift_remove(&subscription())),
            _ => {
                let is_open_to_it =
                    self.memory.handshake.is_none() && (self.link.is_none() || method == "server/discover");
                if let Some(hello) = Hello::of_meta(&params["_meta"]).filter(|_| is_open_to_it) {
                    self.memory.meet(hello.clone());
                    let is_probe = method == "server/discover" && self.memory.answers().is_none();
                    self.memory.refusal = is_probe.then(|| (hello, Reply::not_found()));
                }
            }
        }
    }

    /// The answer that can be given while the server is down.
    fn own_answer(&self, method: &str, params: &Value) -> Option<Reply> {
        if self.link.as_ref().is_some_and(|link| !link.is_opening()) {
            return None;
        }
        let era = self.memory.hello().map(|hello| hello.era);
        let opening = || self.memory.answers().map(|answers| answers.opening.clone());
        match method {
            "ping" => Some(Reply::of(&json!({}))),
            "initialize" if self.link.is_none() => opening(),
            "server/discover" if era == Some(Era::Stateless) => opening(),
            "logging/setLevel" if self.link.is_none() && !self.memory.capabilities()["logging"].is_null() => {
                Some(Reply::of(&json!({})))
            }
            _ => {
                let list = List::of_method(method)?;
                let page = self.memory.page(list, &params["cursor"])?;
                Some(if list == TOOLS { filtered(page, &self.snapshot.server.options.filter) } else { page })
            }
        }
    }

    /// A subscription stays open for the whole session. One that is only about the lists does not need the
    /// server, since they cannot change while it is down.
    fn on_listen(&mut self, id: Value, params: Value, line: &[u8]) {
        let (wanted, capabilities) = (&params["notifications"], self.memory.capabilities());
        if self.link.is_none() && !capabilities.is_null() && wanted["resourceSubscriptions"].get(0).is_none()
        {
            let offered = LISTS.iter().filter(|list| capabilities[list.capability]["listChanged"] == true);
            let granted: Map<_, _> = offered
                .map(|list| list.subscription())
                .filter(|key| wanted[key] == true)
                .map(|key| (key, true.into()))
                .collect();
            let acknowledgement = json!({ "_meta": { SUBSCRIPTION_KEY: id }, "notifications": granted });
            self.tell_client(&message::notification(
                "notifications/subscriptions/acknowledged",
                &acknowledgement,
            ));
        } else if let Some(link) = self.started(false) {
            link.forward(&id, line);
        } else {
            return self
                .answer(&id, &Reply::error(crate::wire::INTERNAL_ERROR, "the server could not be started"));
        }
        self.listens.insert(id, params);
    }

    fn on_notification(&mut self, method: &str, line: &[u8]) {
        match method {
            INITIALIZED => {
                if let Some(link) = self.link.as_mut().filter(|link| link.awaits_initialized) {
                    link.awaits_initialized = false;
                    link.send(line);
                    self.survey(LISTS, true);
                }
                return;
            }
            "notifications/cancelled" => {
                let id = &tree(line)["params"]["requestId"];
                self.listens.shift_remove(id);
                if let Some(flight) = self.flights.remove(id) {
                    self.record(&flight, 0, Ending::Cancelled);
                }
                if id.is_null() || self.link.as_mut().is_some_and(|link| link.withdraw(id)) {
                    return;
                }
            }
            // A call with no id would get round the filter.
            "tools/call" => return,
            _ => {}
        }
        if let Some(link) = &mut self.link {
            link.forward(&Value::Null, line);
        }
    }

    /// The server, started if need be. Unless the client is opening it just now, the relay opens it as the
    /// client did before.
    fn started(&mut self, client_opens: bool) -> Option<&mut Link> {
        if self.link.is_none() {
            match self.memory.prepare().and_then(|prepared| Running::start(prepared, true)) {
                Ok((running, pipes)) => self.link = Some(Link::new(running, pipes)),
                Err(problem) => self.fail_all(problem.message()),
            }
            let link = self.link.as_mut()?;
            match (&self.memory.handshake, self.memory.hello()) {
                _ if client_opens => {}
                (Some(params), _) => {
                    link.ask("initialize", params, Purpose::Opening);
                    link.hold();
                }
                (None, Some(hello)) => {
                    link.ask("server/discover", &hello.opening().1, Purpose::Opening);
                    link.hold();
                    link.opened();
                }
                (None, None) => {}
            }
            for (id, params) in &self.listens {
                link.send(&message::request(id, "subscriptions/listen", params));
                link.acknowledged.insert(id.clone());
            }
        }
        self.link.as_mut()
    }
}
