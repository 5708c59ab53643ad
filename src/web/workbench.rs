//! The console's own copies of servers, on which the Tools page works. They run in an engine like any other, so
//! `ps`, `restart` and the log know them. Whatever they say is masked before the page gets it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use super::config::in_words;
use super::requests::Progress;
use super::uri_template;
use crate::base::mask::tokens::tokens;
use crate::base::mask::{HIDDEN, Purpose};
use crate::base::problem::{Problem, Result};
use crate::clients::agent::chosen::Chosen;
use crate::config::entry::Entry;
use crate::config::filter::ToolFilter;
use crate::engine::definition::Definition;
use crate::engine::instance::Engine;
use crate::engine::local_client::LocalClient;
use crate::engine::servers::ServerScope;
use crate::engine::session::View;
use crate::launch::record;
use crate::wire::control::Action;
use crate::wire::frame::Frame;
use crate::wire::json;
use crate::wire::list::List;

/// What `ps` shows in place of an agent's name.
pub const AGENT: &str = "console";
/// A slow list of prompts or resources must not cost the tools.
const PATIENCE_FOR_OTHER_LISTS: Duration = Duration::from_secs(10);

pub struct Workbench {
    pub engine: Arc<Engine>,
    /// By the server's name. If two sources define a name, the console runs the one that was opened last.
    copies: tokio::sync::Mutex<IndexMap<String, Arc<OwnServer>>>,
}

pub struct OwnServer {
    chosen: Chosen,
    client: LocalClient,
    has_opened: OnceCell<()>,
    engine: Arc<Engine>,
}

impl Workbench {
    pub fn new(engine: Arc<Engine>) -> Self {
        record::serving(&engine.context, AGENT, &[], &[]);
        Self { engine, copies: tokio::sync::Mutex::default() }
    }

    /// Stops the copy that a card's selector names. This needs no entry, since that may have gone.
    pub(super) async fn stop(&self, selector: &str) -> Result<String> {
        let is_named = |entry: &Entry| entry.word() == selector || entry.qualified() == selector;
        let copy = self.copies.lock().await.values().find(|copy| is_named(&copy.chosen.entry)).cloned();
        let not_running = || Problem::new(format!("the console is not running `{selector}`"));
        copy.ok_or_else(not_running)?.act(Action::Stop).await
    }

    /// The copy that runs by this definition. There is no other way to a copy, so only what the config has and
    /// the user has approved at this moment can be run. One with the same name and another definition is stopped.
    pub(super) async fn copy_of(&self, chosen: Chosen) -> Result<Arc<OwnServer>> {
        let name = chosen.name();
        let context = &self.engine.context;
        let snapshot = chosen.snapshot(context)?;
        let mut copies = self.copies.lock().await;
        if let Some(copy) = copies.get(name) {
            let is_same = json!(self.engine.pool.server(name).definition().snapshot) == json!(snapshot);
            if is_same && copy.chosen.entry.qualified() == chosen.entry.qualified() {
                return Ok(copy.clone());
            }
            self.engine.act(name, Action::Stop).await.map_err(Problem::new)?;
        }
        self.engine.pool.add(Definition::inheriting(snapshot, context));
        self.engine.hide_values_of(name);
        let only = ServerScope::Listed(Arc::new([(name.to_owned(), ToolFilter::default())].into()));
        let client = LocalClient::new(self.engine.open_session(only, View::Flat, false), None);
        let copy = Arc::new(OwnServer {
            chosen: chosen.clone(),
            client,
            has_opened: OnceCell::new(),
            engine: self.engine.clone(),
        });
        copies.insert(name.to_owned(), copy.clone());
        let all: Vec<_> = copies.values().map(|copy| copy.chosen.clone()).collect();
        record::serving(context, AGENT, &[], &all);
        Ok(copy)
    }
}

impl OwnServer {
    /// This starts the server only if its lists are not cached.
    pub async fn open(&self) -> Result<&Self> {
        let opened = self.has_opened.get_or_try_init(|| self.client.open()).await;
        opened.map(|()| self).map_err(|problem| self.masked(&problem))
    }

    /// A server's error may repeat its values.
    fn masked(&self, problem: &Problem) -> Problem {
        let mask = self.engine.log.mask();
        Problem::new(mask.apply(problem.message())).help_lines(mask.apply(&problem.advice()).lines())
    }

    async fn list(&self, list: List) -> Result<Vec<Vec<u8>>> {
        self.open().await?.client.list(list).await.map_err(|problem| self.masked(&problem))
    }

    pub async fn act(&self, action: Action) -> Result<String> {
        let done = self.engine.act(self.chosen.name(), action).await;
        let said = |text| format!("`{}`: {text}", self.chosen.name());
        done.map(said).map_err(|why| Problem::of_lines(&said(why)))
    }

    /// Its tools, resources and prompts as JSON. One that cannot be listed is empty, and has its cause in `failures`.
    pub async fn offer(&self) -> String {
        let in_time = async |list| {
            let seconds = PATIENCE_FOR_OTHER_LISTS.as_secs();
            let listed = tokio::time::timeout(PATIENCE_FOR_OTHER_LISTS, self.list(list)).await;
            listed.unwrap_or_else(|_| Err(Problem::new(format!("it did not answer within {seconds} s"))))
        };
        let tools = self.list(List::Tools).await;
        let others = [List::Resources, List::Templates, List::Prompts];
        let lists = [(List::Tools, tools)]
            .into_iter()
            .chain(others.into_iter().zip(join_all(others.map(in_time)).await));
        let mut members = Vec::new();
        let mut failures = BTreeMap::new();
        for (list, listed) in lists {
            let items = listed.inspect_err(|problem| drop(failures.insert(list, in_words(problem))));
            // A resource's name is often its path, and nothing is asked for by it.
            let purpose =
                if [List::Tools, List::Prompts].contains(&list) { Purpose::Form } else { Purpose::Showing };
            members.push(format!(
                "{}:{}",
                json!(list),
                self.shown(&json::array(items.unwrap_or_default()), purpose)
            ));
        }
        format!(r#"{{{},"failures":{}}}"#, members.join(","), json!(failures))
    }

    /// Reads a resource, or with `values` a template. `shown` is its address as the page has it. If a part of that
    /// is masked, the real one is taken from the item at that `position` in the server's list.
    pub async fn read(
        &self,
        shown: &str,
        position: usize,
        values: Option<&HashMap<String, String>>,
        progress: Progress,
    ) -> Result<String> {
        let (list, key) =
            if values.is_some() { (List::Templates, "uriTemplate") } else { (List::Resources, "uri") };
        let mut uri = shown.to_owned();
        if shown.contains(HIDDEN) {
            let items = self.list(list).await?;
            let real = items.get(position).and_then(|item| json::text(json::get(item, &[key])?));
            let real = real.filter(|real| self.engine.log.mask().apply(real) == shown);
            uri =
                real.ok_or_else(|| Problem::new("the server's list has changed").help("reload the page"))?;
        }
        let uri = values.map_or_else(|| uri.clone(), |values| uri_template::expand(&uri, values));
        self.send(Frame::request("resources/read", &json!({ "uri": uri })), progress).await
    }

    /// The answer as JSON, with a `result` or an `error`, and with `advice` if a sandbox seems to have caused a failure.
    pub async fn send(&self, request: Frame, progress: Progress) -> Result<String> {
        self.open().await?;
        let body = |frame: &Frame| self.shown(frame.get(&[]).unwrap_or_default(), Purpose::Showing);
        let report = |notice: &Frame| progress.report(json::tree(body(notice).get().as_bytes()));
        let answer = self.client.send(request, report).await;
        let (key, shown) = (if answer.is_error() { "error" } else { "result" }, body(&answer));
        let sandbox = self.chosen.server.options.sandbox.as_ref();
        let advice = sandbox.and_then(|it| it.advice_on_answer(&json::tree(shown.get().as_bytes())));
        let advice = advice.map(|advice| format!(r#","advice":{}"#, json!(advice))).unwrap_or_default();
        Ok(format!(r#"{{"{key}":{shown}{advice}}}"#))
    }

    /// The server's own text, but for its secrets.
    fn shown(&self, json: &[u8], purpose: Purpose) -> Box<RawValue> {
        RawValue::from_string(self.engine.log.mask().json(&String::from_utf8_lossy(json), purpose))
            .unwrap_or_default()
    }
}

/// A request that calls a tool or gets a prompt. The arguments keep their bytes.
pub(super) fn named_request(method: &str, name: &str, arguments: &RawValue) -> Result<Frame> {
    if tokens(arguments.get()).any(|token| token.decoded() == HIDDEN) {
        return Err(
            Problem::new("an argument is `***`, which stands for a secret").help("fill in its real value")
        );
    }
    let arguments = arguments.get().replace(['\r', '\n'], " ");
    Ok(Frame::request(method, &json!({ "name": name })).with(&["arguments"], arguments.as_bytes()))
}
