//! An initialized server process. Sends requests in the protocol revision that it speaks.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};

use super::link::Link;
use super::state::ServerState;
use crate::base::mask::Mask;
use crate::base::sync::lock;
use crate::engine::cache::known_lists::is_lasting;
use crate::engine::cache::lists::{Tools, summary};
use crate::engine::cause::{Cause, Failure};
use crate::engine::session::client::Caller;
use crate::state::seen::{Seen, SeenStore};
use crate::wire::frame::{Frame, Id};
use crate::wire::json;
use crate::wire::list::{List, MOST_PAGES};
use crate::wire::revision::{Handshake, LOG_LEVEL_KEY, OpeningRequest, offers_logging};

/// A server that answers each reply with another question is cut off after this many.
const MOST_ROUNDS: usize = 16;

pub struct Initialized {
    state: Arc<ServerState>,
    pub link: Arc<Link>,
    /// How it was opened, in the era that it took.
    pub opening: OpeningRequest,
    pub introduction: Frame,
    pub mask: Mask,
    start_time: Duration,
    /// The latest tools, with the number of changes that the server had announced by then.
    tools: tokio::sync::Mutex<Option<(u64, Arc<Tools>)>>,
    /// The names of those among them that its clients may not call, as they are only for an app.
    app_tools: Mutex<Vec<String>>,
    /// The other lists that it has been asked for.
    listed: Mutex<BTreeSet<List>>,
    /// A call may change the lists, as a login does. So only what it lists before any call is remembered.
    is_used: AtomicBool,
    has_answered_a_call: AtomicBool,
}

impl Initialized {
    pub fn new(
        state: Arc<ServerState>,
        link: Arc<Link>,
        (opening, introduction): (OpeningRequest, Frame),
        mask: Mask,
        start_time: Duration,
    ) -> Self {
        Self {
            state,
            link,
            opening,
            introduction,
            mask,
            start_time,
            tools: tokio::sync::Mutex::default(),
            app_tools: Mutex::default(),
            listed: Mutex::default(),
            is_used: AtomicBool::new(false),
            has_answered_a_call: AtomicBool::new(false),
        }
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    pub fn mark_used(&self) {
        self.is_used.store(true, Ordering::Relaxed);
    }

    pub fn has_answered_a_call(&self) -> bool {
        self.has_answered_a_call.load(Ordering::Relaxed)
    }

    /// Sends a request of mcpsel's own at once.
    pub fn ask(&self, request: Frame) -> impl Future<Output = Result<Frame, Failure>> + use<> {
        self.link.send(self.opening.sign(request), None)
    }

    /// The same for one whose answer does not matter.
    pub fn ask_and_forget(&self, request: Frame) {
        tokio::spawn(self.ask(request));
    }

    /// Tells the server the log level that its clients want.
    pub fn apply_log_level(&self) {
        if self.opening.handshake == Handshake::Initialize
            && offers_logging(&self.introduction)
            && let Some(request) = self.state.audience.log_level_request()
        {
            self.ask_and_forget(request);
        }
    }

    /// Every page of a list. It fails with the server's error, unless that says that it has no such list.
    pub async fn walk(&self, list: List) -> Result<Vec<(Value, Frame)>, Failure> {
        let fetch = |request| {
            self.ask(request).map(|page| match page? {
                page if is_lasting(&page) => Ok(page),
                error => Err(Failure::from(self.masked_error(&error))),
            })
        };
        let pages = self.opening.handshake.all_pages(list, fetch).await?;
        if pages.len() > MOST_PAGES { Err(Cause::EndlessList.into()) } else { Ok(pages) }
    }

    pub fn masked_error(&self, error: &Frame) -> Cause {
        Cause::Answered(error_text(error, &self.mask))
    }

    /// The tools as they are now. They are fetched again only after the server has announced a change.
    pub async fn tools(&self) -> Result<Arc<Tools>, Failure> {
        let mut known = self.tools.lock().await;
        let changes = self.link.tool_changes();
        if let Some((_, tools)) =
            known.as_ref().filter(|(at, tools)| *at == changes && !tools.is_empty_list())
        {
            return Ok(tools.clone());
        }
        let definition = self.state.definition();
        let is_first = known.is_none() && !self.is_used();
        let limit = definition.options().start_limit();
        let pages = tokio::time::timeout(limit, self.walk(List::Tools)).await;
        let tools = pages.unwrap_or_else(|_| Err(Cause::DidNotList(limit).into())).map(Tools::new);
        let is_cut_short = tools.as_ref().is_err_and(|failure| !failure.is_fault());
        if is_first && !is_cut_short && self.state.known_lists.learn_tools(tools.clone().ok()) {
            self.state.announce(List::Tools);
        }
        let tools = tools?;
        if is_first && !tools.is_empty_list() {
            SeenStore::of(&definition.context).set(&definition.snapshot.key, &self.summary(&tools));
        }
        if self.state.mode.hides_app_tools() {
            let for_apps = tools.all().iter().filter(|tool| !tool.is_for_the_model());
            *lock(&self.app_tools) = for_apps.map(|tool| tool.name.clone()).collect();
        }
        *known = Some((changes, tools.clone()));
        Ok(tools)
    }

    pub fn summary(&self, tools: &Tools) -> Seen {
        summary(&self.introduction, tools, self.start_time, &self.mask)
    }

    /// Sends a request for one page of a list, and remembers the answer if it is the server's first.
    pub async fn page(
        &self,
        list: List,
        request: Frame,
        caller: Option<&Arc<Caller>>,
    ) -> Result<Frame, Failure> {
        let cursor = request.value(&["cursor"]);
        if list == List::Tools && !self.is_used() {
            // The tools are fetched at every start, and need not be fetched twice.
            if let Some(page) = self.tools().await.ok().and_then(|tools| tools.page(&cursor)) {
                return Ok(page);
            }
        }
        if self.state.mode.translates() && !list.is_offered_by(&self.introduction) {
            return Ok(Frame::method_not_found());
        }
        let is_first =
            list != List::Tools && cursor.is_null() && !self.is_used() && lock(&self.listed).insert(list);
        let page = self.link.send(self.opening.sign(request), caller).await?;
        if is_first && self.state.known_lists.learn_first_page(list, &page) && caller.is_none() {
            self.state.announce(list);
        }
        Ok(page)
    }

    /// The refusal of a call to a tool that is only for an app, if the client shows none.
    fn refusal_of_app_tool(&self, call: &Frame) -> Option<Frame> {
        let tool = call.text(&["name"]).filter(|_| call.method() == "tools/call")?;
        lock(&self.app_tools).contains(&tool).then_some(())?;
        let shows_apps = OpeningRequest::of_request(call).as_ref().unwrap_or(&self.opening).shows_apps();
        (!shows_apps).then(|| Frame::unknown_tool(&tool))
    }

    /// Sends a client's request at once. The future gives the answer.
    pub fn call(
        self: Arc<Self>,
        mut request: Frame,
        caller: Arc<Caller>,
    ) -> impl Future<Output = Result<Frame, Failure>> {
        let refusal = self.refusal_of_app_tool(&request);
        let is_translated = self.state.mode.translates()
            && caller.handshake == Handshake::Initialize
            && self.opening.handshake == Handshake::Stateless;
        if self.state.mode.translates() {
            request = self.opening.sign(request);
        }
        if let Some(level) = caller.client.log_level().filter(|_| is_translated) {
            request = request.with(&["_meta", LOG_LEVEL_KEY], &json::of(&level));
        }
        self.mark_used();
        let sent = refusal.map_or_else(|| Ok(self.link.send(request.clone(), Some(&caller))), Err);
        async move {
            let mut answer = match sent {
                Ok(first_answer) => first_answer.await?,
                Err(refusal) => return Ok(refusal),
            };
            if is_translated {
                answer = self.answer_questions(&request, answer, &caller).await?;
            }
            self.has_answered_a_call.store(true, Ordering::Relaxed);
            self.state.activity.note_tasks(&request, &answer);
            Ok(answer)
        }
    }

    /// A stateless server returns its questions, where a client of the handshake era expects to be sent them.
    async fn answer_questions(
        &self,
        request: &Frame,
        mut answer: Frame,
        caller: &Arc<Caller>,
    ) -> Result<Frame, Failure> {
        for _ in 0..MOST_ROUNDS {
            if answer.text(&["resultType"]).as_deref() != Some("input_required") {
                return Ok(answer);
            }
            let mut again = request.clone().with(&["inputResponses"], b"{}");
            for (key, question) in answer.value(&["inputRequests"]).as_object().into_iter().flatten() {
                let params = answer.get(&["inputRequests", key, "params"]).unwrap_or(b"{}");
                let question = Frame::request(question["method"].as_str().unwrap_or_default(), &json!({}))
                    .with(&[], params);
                let reply = caller.client.ask(question, Some(caller.id.clone()), false).await;
                if reply.is_error() {
                    return Ok(reply);
                }
                again = again.with(&["inputResponses", key], reply.get(&[]).unwrap_or(b"{}"));
            }
            if let Some(state) = answer.get(&["requestState"]) {
                again = again.with(&["requestState"], state);
            }
            // Each round needs an id of its own.
            answer = self.link.send(again.with_id(&Id::NULL), Some(caller)).await?;
        }
        Err(Cause::EndlessQuestions.into())
    }
}

/// The message of a server's error, less the configured values that it repeats.
pub fn error_text(error: &Frame, mask: &Mask) -> String {
    error.text(&["message"]).map_or_else(|| "an error with no message".to_owned(), |text| mask.apply(&text))
}
