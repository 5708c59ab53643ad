//! What the relay knows of the server and of the client, with which it answers while the server is down.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::store::seen::SeenStore;
use crate::config::snapshot::Snapshot;
use crate::engine::Prepared;
use crate::wire::answers::{self, Answers, Fingerprint, Page, Slot};
use crate::wire::message::Reply;
use crate::wire::{Era, Hello, List, TOOLS};

/// Values that were fetched for the cache's key serve a start that follows at once. A later one fetches
/// them again, since tokens expire.
const VALUES_KEEP: Duration = Duration::from_secs(10);

pub struct Memory<'a> {
    snapshot: &'a Snapshot,
    context: &'a Context,
    fingerprint: Option<Fingerprint>,
    prepared: Option<(Result<Prepared>, Instant)>,
    hello: Option<Hello>,
    answers: Option<Answers>,
    /// The parameters of the client's `initialize`, once that has been answered.
    pub handshake: Option<Value>,
    /// A `server/discover` that failed or went unanswered. That is the server's real answer only if an
    /// `initialize` then works.
    pub refusal: Option<(Hello, Reply)>,
    start_time: Duration,
}

impl<'a> Memory<'a> {
    pub fn new(snapshot: &'a Snapshot, context: &'a Context) -> Self {
        let (fingerprint, prepared, hello, answers, handshake, refusal, start_time) = Default::default();
        Self { snapshot, context, fingerprint, prepared, hello, answers, handshake, refusal, start_time }
    }

    pub fn prepare(&mut self) -> Result<Prepared> {
        let recent = self.prepared.take().filter(|(_, at)| at.elapsed() < VALUES_KEEP);
        let prepared =
            recent.map_or_else(|| Prepared::of(self.snapshot, self.context), |(prepared, _)| prepared)?;
        self.fingerprint = Some(prepared.fingerprint.clone());
        Ok(prepared)
    }

    /// Only a lazy server has a cache on disk.
    fn slot(&mut self, hello: &Hello) -> Option<Slot> {
        self.snapshot.server.options.lazy?;
        if self.fingerprint.is_none() {
            self.prepared = Some((self.prepare(), Instant::now()));
        }
        Some(Slot::of(self.context, self.fingerprint.as_ref()?, hello))
    }

    /// Takes note of who is asking, and looks up what such a client was told before.
    pub fn meet(&mut self, hello: Hello) {
        if self.hello.as_ref().is_none_or(|known| known.identity() != hello.identity()) {
            self.answers = self.slot(&hello).and_then(|slot| slot.read());
        }
        self.hello = Some(hello);
    }

    pub fn hello(&self) -> Option<&Hello> {
        self.hello.as_ref()
    }

    pub fn answers(&self) -> Option<&Answers> {
        self.answers.as_ref()
    }

    pub fn capabilities(&self) -> Value {
        self.answers().map(|answers| answers.opening.value()["capabilities"].clone()).unwrap_or_default()
    }

    pub fn page(&self, list: List, cursor: &Value) -> Option<Reply> {
        let answers = self.answers().filter(|answers| answers.opening.result.is_some())?;
        let Some(pages) = answers.lists.get(list.method) else {
            return (!answers.offers(list)).then(Reply::not_found);
        };
        pages.iter().find(|page| page.cursor == *cursor).map(|page| page.reply.clone())
    }

    fn save(&mut self) {
        if let Some((slot, answers)) =
            self.hello.clone().and_then(|hello| self.slot(&hello)).zip(self.answers.as_ref())
        {
            slot.write(answers);
        }
    }

    /// The live server has opened. Its lists follow, and the cache is written with them.
    pub fn opened(&mut self, reply: Reply, start_time: Duration) {
        let lists = self.answers.take().map(|answers| answers.lists).unwrap_or_default();
        let mut answers = Answers::opened_with(reply);
        answers.lists = lists
            .into_iter()
            .filter(|(method, _)| List::of_method(method).is_some_and(|list| answers.offers(list)))
            .collect();
        (self.answers, self.start_time) = (Some(answers), start_time);
        let has_handshake = self.hello.as_ref().is_some_and(|hello| hello.era == Era::Handshake);
        if let Some((hello, refusal)) = self.refusal.take().filter(|_| has_handshake) {
            self.slot(&hello).inspect(|slot| slot.write(&Answers::opened_with(refusal)));
        }
    }

    /// The live server would not open as the cache said that it would.
    pub fn disproved(&mut self) {
        self.hello.clone().and_then(|hello| self.slot(&hello)).inspect(Slot::forget);
    }

    /// Takes in a live list, or its failure, and says whether it differs from the one known before.
    pub fn listed(&mut self, list: List, pages: Option<Vec<Page>>) -> bool {
        let Some(answers) = &mut self.answers else { return false };
        let before = answers.lists.remove(list.method).map(|pages| answers::items(&pages, list));
        let differs =
            before.zip(pages.as_ref()).is_some_and(|(before, pages)| before != answers::items(pages, list));
        if let Some(pages) = pages {
            answers.lists.insert(list.method.to_owned(), pages);
            if let Some(Fingerprint { mask, .. }) = self.fingerprint.as_ref().filter(|_| list == TOOLS) {
                SeenStore::of(self.context).set(&self.snapshot.key, &answers.seen(self.start_time, mask));
            }
        }
        self.save();
        differs
    }
}
