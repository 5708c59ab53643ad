//! What the relay does with the server's messages.

use serde_json::{Value, json};

use super::Relay;
use super::filter::filtered;
use super::link::Purpose;
use crate::base::store::call_log::Ending;
use crate::wire::answers::Page;
use crate::wire::message::{self, Message, Outcome, Reply, tree};
use crate::wire::{Era, INITIALIZED, LISTS, List, METHOD_NOT_FOUND, PAGE_LIMIT, SUBSCRIPTION_KEY, TOOLS};

impl Relay<'_> {
    pub(super) fn on_server_line(&mut self, line: &[u8]) {
        let Some(link) = &mut self.link else { return };
        let message = Message::read(line);
        link.has_answered |= matches!(message, Some(Message::Response { .. }));
        match message {
            Some(Message::Response { id, outcome }) => match link.own.remove(&id) {
                Some(purpose) => self.on_own_answer(purpose, Reply::read(line)),
                None => self.on_answer(&id, outcome, line),
            },
            Some(Message::Request { id, method, .. }) => {
                link.asks(id, &method);
                self.tell_client(line);
            }
            Some(Message::Notification { method }) => {
                let params = || tree(line)["params"].clone();
                match method.as_str() {
                    "notifications/cancelled" => drop(link.asked.take(&params()["requestId"])),
                    "notifications/subscriptions/acknowledged"
                        if link.acknowledged.remove(&params()["_meta"][SUBSCRIPTION_KEY]) =>
                    {
                        return;
                    }
                    // Some servers announce a change whenever they are asked to list.
                    _ if link.is_opening() || link.awaits_initialized || link.false_alarms >= 8 => {}
                    _ => self.survey(List::changed_by(&method), false),
                }
                self.tell_client(line);
            }
            // Banners and logs on stdout are dropped.
            None => message::batch(line).iter().flatten().for_each(|line| self.on_server_line(line)),
        }
    }

    fn on_answer(&mut self, id: &Value, outcome: Outcome, line: &[u8]) {
        let Some(flight) = self.flights.remove(id) else {
            // Otherwise it answers a request that was cancelled.
            if id.is_null() || self.listens.shift_remove(id).is_some() {
                self.tell_client(line);
            }
            return;
        };
        let filter = &self.snapshot.server.options.filter;
        if flight.method == TOOLS.method && !filter.is_open() {
            self.answer(id, &filtered(Reply::read(line), filter));
        } else {
            self.tell_client(line);
        }
        let ending = match outcome {
            Outcome::Result => Ending::Ok,
            Outcome::ToolError => Ending::ToolError,
            Outcome::Error => Ending::Error,
        };
        self.record(&flight, line.len(), ending);
        match (flight.method.as_str(), outcome) {
            ("initialize", Outcome::Error) => self.memory.handshake = None,
            ("initialize", _) => {
                self.opened(Reply::read(line));
                self.link.iter_mut().for_each(|link| link.awaits_initialized = true);
            }
            ("server/discover", Outcome::Error) => {
                self.memory.refusal.iter_mut().for_each(|(_, reply)| *reply = Reply::read(line))
            }
            ("server/discover", _) if self.memory.handshake.is_none() => {
                self.opened(Reply::read(line));
                self.survey(LISTS, true);
            }
            _ => {}
        }
    }

    fn opened(&mut self, reply: Reply) {
        self.memory
            .opened(reply, self.link.as_ref().map(|link| link.running.started.elapsed()).unwrap_or_default());
    }

    fn on_own_answer(&mut self, purpose: Purpose, reply: Reply) {
        match purpose {
            Purpose::Replay => {}
            Purpose::RootsRead => self.link.iter_mut().for_each(super::link::Link::has_read_roots),
            Purpose::Opening if reply.error.is_some() => {
                self.memory.disproved();
                if self.memory.handshake.is_some() {
                    self.stop(Some(&format!("it refused to open: {}", reply.error_value()["message"])));
                }
            }
            Purpose::Opening => {
                self.opened(reply);
                if let Some(link) = self.link.as_mut().filter(|link| link.is_opening()) {
                    link.opened();
                    link.send(&message::notification(INITIALIZED, &Value::Null));
                    self.standing
                        .values()
                        .for_each(|(method, params)| link.ask(method, params, Purpose::Replay));
                }
                self.survey(LISTS, true);
            }
            Purpose::Page { list, cursor, mut so_far, is_first_look } => {
                let is_lasting = reply.error.is_none() || reply.error_value()["code"] == METHOD_NOT_FOUND;
                so_far.push(Page { cursor, reply });
                let next = so_far.last().and_then(Page::next_cursor);
                let is_whole = next.is_none();
                if let Some(next) = next.filter(|_| so_far.len() < PAGE_LIMIT) {
                    return self.ask_page(list, next, so_far, is_first_look);
                }
                let differs = self.memory.listed(list, (is_lasting && is_whole).then_some(so_far));
                if differs && is_first_look {
                    self.announce(list);
                }
                if let Some(link) = self.link.as_mut().filter(|_| !is_first_look) {
                    link.false_alarms = if differs { 0 } else { link.false_alarms.saturating_add(1) };
                }
            }
        }
    }

    /// Lists anew, so that the relay's own answers stay true.
    pub(super) fn survey(&mut self, lists: impl IntoIterator<Item = List>, is_first_look: bool) {
        for list in lists {
            if self.memory.answers().is_some_and(|answers| answers.offers(list)) {
                self.ask_page(list, Value::Null, Vec::new(), is_first_look);
            }
        }
    }

    fn ask_page(&mut self, list: List, cursor: Value, so_far: Vec<Page>, is_first_look: bool) {
        let mut params = if cursor.is_null() { json!({}) } else { json!({ "cursor": cursor }) };
        if let Some(hello) = self.memory.hello().filter(|hello| hello.era == Era::Stateless) {
            params["_meta"] = hello.meta();
        }
        if let Some(link) = &mut self.link {
            link.ask(list.method, &params, Purpose::Page { list, cursor, so_far, is_first_look });
        }
    }

    /// Tells the client that a list is not what the cache said.
    fn announce(&mut self, list: List) {
        let listening =
            self.listens.iter().filter(|(_, params)| params["notifications"][list.subscription()] == true);
        let mut each: Vec<_> =
            listening.map(|(id, _)| json!({ "_meta": { SUBSCRIPTION_KEY: id } })).collect();
        each.extend(self.memory.handshake.is_some().then_some(Value::Null));
        for params in &each {
            self.tell_client(&message::notification(&list.changed(), params));
        }
    }
}
