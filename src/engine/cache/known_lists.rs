//! A server's last known lists, which answer for it while it is not running. They are those of one kind of client.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use indexmap::IndexMap;
use serde_json::Value;

use super::Cache;
use super::lists::{Lists, Tools};
use crate::base::files::digest;
use crate::base::sync::lock;
use crate::wire::frame::{Frame, METHOD_NOT_FOUND};
use crate::wire::list::List;
use crate::wire::revision::{Handshake, OpeningRequest};

/// When a server has given more addresses than this, the older half is forgotten.
const MOST_ADDRESSES: usize = 20_000;

#[derive(Default)]
pub struct KnownLists(Mutex<ListsForClient>);

#[derive(Default)]
struct ListsForClient {
    opening: Option<OpeningRequest>,
    lists: Option<Lists>,
    /// Where a live server's answers are saved.
    cache: Option<Cache>,
    /// The lists that the latest process has given. Only those are saved, since an earlier process's may repeat
    /// a secret that has been replaced, and that the cache therefore no longer hides.
    confirmed: BTreeSet<List>,
    /// A `server/discover` that failed or went unanswered. That is the server's lasting answer only if an
    /// `initialize` then works.
    refused_probe: Option<(OpeningRequest, Frame)>,
    /// When it last gave each resource's address to a client. They are digests, since an address may be huge.
    addresses: IndexMap<String, Instant>,
}

impl ListsForClient {
    fn save(&self) {
        if let (Some(cache), Some(opening), Some(lists)) = (&self.cache, &self.opening, &self.lists)
            && self.confirmed.contains(&List::Tools)
        {
            let mut lists = lists.clone();
            lists.others.retain(|list, _| self.confirmed.contains(list));
            cache.write(opening, &lists);
        }
    }
}

impl KnownLists {
    /// Whether the lists are those for this client.
    pub fn is_for(&self, opening: &OpeningRequest) -> bool {
        lock(&self.0).opening.as_ref().is_some_and(|known| known.identity() == opening.identity())
    }

    /// Replaces the lists by what the cache has for another client.
    pub fn switch_client(&self, opening: OpeningRequest, cached: Option<Lists>) {
        let mut state = lock(&self.0);
        if opening.handshake == Handshake::Stateless {
            state.refused_probe = cached.is_none().then(|| (opening.clone(), Frame::method_not_found()));
        }
        state.opening = Some(opening);
        state.lists = cached;
    }

    pub fn introduction(&self) -> Option<Frame> {
        Some(lock(&self.0).lists.as_ref()?.introduction.clone())
    }

    pub fn tools(&self) -> Option<Arc<Tools>> {
        lock(&self.0).lists.as_ref()?.tools.clone()
    }

    pub fn page(&self, list: List, cursor: &Value) -> Option<Frame> {
        lock(&self.0).lists.as_ref()?.page(list, cursor)
    }

    /// The lists besides tools that a client has been given.
    pub fn other_lists(&self) -> Vec<List> {
        lock(&self.0).lists.iter().flat_map(|lists| lists.others.keys().copied()).collect()
    }

    /// The server has listed these resources, or linked to them.
    pub fn note_addresses(&self, given: Vec<String>) {
        let addresses = &mut lock(&self.0).addresses;
        let now = Instant::now();
        addresses.extend(given.into_iter().map(|address| (digest(address), now)));
        if addresses.len() > MOST_ADDRESSES {
            addresses.sort_by_key(|_, given| *given);
            addresses.drain(..addresses.len() - MOST_ADDRESSES / 2);
        }
    }

    /// When it last did so for this address.
    pub fn gave_address(&self, address: &str) -> Option<Instant> {
        lock(&self.0).addresses.get(&digest(address)).copied()
    }

    pub fn save_to(&self, cache: Option<Cache>) {
        lock(&self.0).cache = cache;
    }

    pub fn note_refusal(&self, refusal: &Frame) {
        if let Some((_, answer)) = &mut lock(&self.0).refused_probe {
            answer.clone_from(refusal);
        }
    }

    /// The live server has opened. Its lists follow, and the cache is written with them.
    pub fn learn_introduction(&self, introduction: Frame) {
        let state = &mut *lock(&self.0);
        state.confirmed.clear();
        let has_handshake =
            state.opening.as_ref().is_some_and(|opening| opening.handshake == Handshake::Initialize);
        if let (Some((probe, refusal)), Some(cache), true) =
            (state.refused_probe.take(), &state.cache, has_handshake)
        {
            cache.write(&probe, &Lists::opened_with(refusal));
        }
        let lists = state.lists.get_or_insert_with(|| Lists::opened_with(introduction.clone()));
        lists.others.retain(|list, _| list.is_offered_by(&introduction));
        lists.introduction = introduction;
    }

    /// Takes in the server's first list of tools, or with `None` its failure. It returns whether a client
    /// may hold a different list.
    pub fn learn_tools(&self, live: Option<Arc<Tools>>) -> bool {
        let mut state = lock(&self.0);
        let Some(lists) = &mut state.lists else { return false };
        let differs =
            lists.tools.as_ref().zip(live.as_ref()).is_some_and(|(known, live)| !known.is_same_as(live));
        lists.tools = live.filter(|tools| !tools.is_empty_list());
        state.confirmed.insert(List::Tools);
        state.save();
        differs
    }

    /// The same for the first page of another list.
    pub fn learn_first_page(&self, list: List, page: &Frame) -> bool {
        let mut state = lock(&self.0);
        let Some(lists) = &mut state.lists else { return false };
        let differs = lists.others.remove(&list).is_some_and(|known| list.items(&known) != list.items(page));
        if is_lasting(page) && page.value(&["nextCursor"]).is_null() {
            lists.others.insert(list, page.clone());
        }
        state.confirmed.insert(list);
        state.save();
        differs
    }

    /// The live server would not open as the cache said that it would.
    pub fn forget(&self) {
        let mut state = lock(&self.0);
        state.lists = None;
        state.cache.iter().for_each(Cache::forget);
    }
}

/// Whether the answer to a list is what the server will say next time too, as opposed to a passing failure.
pub fn is_lasting(page: &Frame) -> bool {
    !page.is_error() || page.error_code() == Some(METHOD_NOT_FOUND)
}
