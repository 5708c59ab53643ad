//! Decides which client gets each of a server's own requests and notifications.

use std::sync::Arc;

use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::requests::Origin;
use super::{Link, Roots};
use crate::base::sync::lock;
use crate::engine::session::client::{Caller, Client};
use crate::wire::frame::{CANCELLED, Frame, INTERNAL_ERROR, Id};
use crate::wire::list::List;
use crate::wire::revision::SUBSCRIPTION_KEY;

/// A server that has more requests of its own open than this is refused the rest.
const MOST_QUESTIONS: usize = 256;

impl Link {
    pub(super) fn on_notification(&self, frame: Frame) {
        let may_drop = !self.audience.is_exclusive();
        let tell = |caller: &Caller, frame| caller.client.notify(frame, Some(caller.id.clone()), may_drop);
        let subscription = frame.get(&["_meta", SUBSCRIPTION_KEY]).map(Id::read);
        let subscriber =
            subscription.as_ref().and_then(|id| lock(&self.state).requests.get(id)?.caller.clone());
        if let Some(caller) = subscriber {
            return tell(&caller, frame.with(&["_meta", SUBSCRIPTION_KEY], caller.id.as_json()));
        }
        if let Some(list) = List::changed_by(frame.method()) {
            let mut state = lock(&self.state);
            state.tool_changes += u64::from(list == List::Tools);
            state.has_changed_a_list = true;
            return self.audience.announce(list, &frame);
        }
        match frame.method() {
            // This is the acknowledgement of our own subscription to the lists.
            _ if subscription.is_some() => {}
            CANCELLED => drop(frame.cancelled_id().map(|id| lock(&self.state).questions.remove(&id))),
            "notifications/progress" => match self.awaiting_progress(&frame) {
                Some((caller, token)) => tell(&caller, frame.with(&["progressToken"], token.as_json())),
                // A task goes on reporting progress after its request has been answered.
                None if self.audience.is_exclusive() => self.audience.broadcast(&frame),
                None => {}
            },
            "notifications/message" => match self.cause_of_message() {
                Origin::Call(caller) if !caller.wants_logs => {}
                Origin::Call(caller) if !may_drop || caller.client.wants_log(&frame) => tell(&caller, frame),
                Origin::NoCall => self.audience.broadcast(&frame),
                _ => {}
            },
            "notifications/resources/updated" => self.audience.broadcast(&frame),
            _ if self.audience.is_exclusive() => self.audience.broadcast(&frame),
            _ => match self.cause_of_message() {
                Origin::Call(caller) => tell(&caller, frame),
                Origin::NoCall => self.audience.broadcast(&frame),
                Origin::Unclear => {}
            },
        }
    }

    /// The request that a note of progress is about, and the token as its caller has it.
    fn awaiting_progress(&self, note: &Frame) -> Option<(Arc<Caller>, Id)> {
        let token = Id::read(note.get(&["progressToken"])?);
        lock(&self.state).requests.awaiting_progress(&token)
    }

    fn cause_of_message(&self) -> Origin {
        let only_client = self.audience.only_client().map(|client| client.number);
        lock(&self.state).requests.cause_of_message(only_client)
    }

    /// The client that is to answer a server's request, and the call that caused the request.
    fn addressee(&self) -> Result<(Arc<Client>, Option<Id>), &'static str> {
        let (client, about) = match self.cause_of_message() {
            Origin::Call(caller) => (Some(caller.client.clone()), Some(caller.id.clone())),
            Origin::NoCall => (self.audience.only_client(), None),
            Origin::Unclear => (None, None),
        };
        let client = client
            .ok_or("several clients use this server, and mcpsel cannot tell which one this request is for")?;
        if !client.has_handshake() {
            return Err("the client cannot be sent requests");
        }
        if lock(&self.state).questions.len() >= MOST_QUESTIONS {
            return Err("too many of this server's requests are still open");
        }
        Ok((client, about))
    }

    pub(super) fn on_question(self: &Arc<Self>, question: Frame) {
        let id = question.id().clone();
        let asks_for_roots = question.method() == "roots/list";
        let note_roots = move |link: &Self, roots| {
            link.roots.send_if_modified(|known| asks_for_roots && std::mem::replace(known, roots) != roots);
        };
        let reply = move |link: &Self, id: &Id, answer: Frame| {
            link.tell(answer.with_id(id));
            note_roots(link, Roots::Sent);
        };
        let own_answer = match question.method() {
            "ping" => Some(Frame::result(&json!({}))),
            _ => self.fixed_roots.clone().filter(|_| asks_for_roots),
        };
        let addressee =
            own_answer.map_or_else(|| self.addressee().map_err(|why| Frame::error(INTERNAL_ERROR, why)), Err);
        let (client, about) = match addressee {
            Ok(addressee) => addressee,
            // A server that asks and never reads must not fill our memory with answers.
            Err(_) if self.input.is_full() => return,
            Err(answer) => return reply(self, &id, answer),
        };
        note_roots(self, Roots::Asked);
        let link = self.clone();
        let key = id.clone();
        let task = tokio::spawn(async move {
            let answer = client.ask(question, about, link.keeps_question_ids).await;
            link.room().await;
            reply(&link, &id, answer);
            lock(&link.state).questions.remove(&id);
        });
        lock(&self.state).questions.insert(key, AbortOnDropHandle::new(task));
    }
}
