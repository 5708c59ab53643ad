//! The console's own copies of servers, on which the Tools page works. They run in an engine like any other, so
//! `ps`, `restart` and the log know them. Whatever they say is masked before the page gets it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::client::Client;
use super::uri_template;
use crate::base::mask::tokens::tokens;
use crate::base::mask::{HIDDEN, Purpose};
use crate::base::problem::{Problem, Result};
use crate::config::entry::Entry;
use crate::config::filter::ToolFilter;
use crate::engine::instance::Engine;
use crate::engine::servers::Reach;
use crate::engine::session::View;
use crate::engine::start::Definition;
use crate::launch::record;
use crate::select::Chosen;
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
    copies: tokio::sync::Mutex<IndexMap<&'static str, Arc<OwnServer>>>,
}

pub struct OwnServer {
    chosen: Chosen,
    client: Client,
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
        let copy = self.copies.lock().await.values().find(|copy| is_named(copy.chosen.entry)).cloned();
        let not_running = || Problem::new(format!("the console is not running `{selector}`"));
        copy.ok_or_else(not_running)?.act(Action::Stop).await
    }

    /// The copy that runs by this definition. There is no other way to a copy, so only what the config has and
    /// the user has approved at this moment can be run.
    pub(super) async fn open(&self, chosen: Chosen) -> Result<Arc<OwnServer>> {
        let copy = self.copy_of(chosen).await?;
        copy.has_opened.get_or_try_init(|| copy.client.open()).await.map_err(|why| copy.masked(&why))?;
        Ok(copy)
    }

    /// A copy that has the same name and another definition is stopped and replaced.
    async fn copy_of(&self, chosen: Chosen) -> Result<Arc<OwnServer>> {
        let (name, context) = (chosen.name(), &self.engine.context);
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
        let only = Reach::Listed(Arc::new([(name.to_owned(), ToolFilter::default())].into()));
        let client = Client::new(self.engine.connect(only, View::Flat, false));
        let copy =
            Arc::new(OwnServer { chosen, client, has_opened: OnceCell::new(), engine: self.engine.clone() });
        copies.insert(name, copy.clone());
        let all: Vec<_> = copies.values().map(|copy| copy.chosen.clone()).collect();
        record::serving(context, AGENT, &[], &all);
        Ok(copy)
    }
}

impl OwnServer {
    /// A server's error may repeat its values.
    fn masked(&self, problem: &Problem) -> Problem {
        let mask = self.engine.mask();
        Problem::new(mask.apply(problem.message())).help_lines(mask.apply(&problem.advice()).lines())
    }

    async fn list(&self, list: List) -> Result<Vec<Value>> {
        self.client.list(list).await.map_err(|problem| self.masked(&problem))
    }

    pub async fn act(&self, action: Action) -> Result<String> {
        let done = self.engine.act(self.chosen.name(), action).await;
        let said = |text: &String| format!("`{}`: {text}", self.chosen.name());
        done.as_ref().map(said).map_err(|why| {
            let why = said(why);
            Problem::new(why.lines().next().unwrap_or_default()).help_lines(why.lines().skip(1))
        })
    }

    /// Its tools, resources and prompts. A list besides the tools that fails counts as empty.
    pub async fn offer(&self) -> Result<Value> {
        let tools = self.list(List::Tools).await?;
        let other = async |list| {
            let listed = tokio::time::timeout(PATIENCE_FOR_OTHER_LISTS, self.client.list(list)).await;
            listed.ok().and_then(Result::ok).unwrap_or_default()
        };
        let (resources, templates, prompts) =
            tokio::join!(other(List::Resources), other(List::Templates), other(List::Prompts));
        let mask = self.engine.mask();
        let lists =
            [("tools", tools), ("resources", resources), ("templates", templates), ("prompts", prompts)];
        let shown = |(key, items): (&'static str, Vec<Value>)| {
            // A resource's name is often its path, and nothing is asked for by it.
            let purpose = if ["tools", "prompts"].contains(&key) { Purpose::Form } else { Purpose::Showing };
            (key, json::tree(mask.json(&Value::from(items).to_string(), purpose).as_bytes()))
        };
        Ok(lists.into_iter().map(shown).collect())
    }

    /// Calls a tool or gets a prompt. The arguments keep their bytes.
    pub async fn send_named(&self, method: &str, name: &str, arguments: &RawValue) -> Result<String> {
        if tokens(arguments.get()).any(|token| token.decoded() == HIDDEN) {
            return Err(Problem::new("an argument is `***`, which stands for a secret")
                .help("fill in its real value"));
        }
        let arguments = arguments.get().replace(['\r', '\n'], " ");
        let request =
            Frame::request(method, &json!({ "name": name })).with(&["arguments"], arguments.as_bytes());
        Ok(self.send(request).await)
    }

    /// Reads a resource, or with `values` a template. `shown` is its address as the page has it. If a part of that
    /// is masked, the real one is taken from the item at that `position` in the server's list.
    pub async fn read(
        &self,
        shown: &str,
        position: usize,
        values: Option<&HashMap<String, String>>,
    ) -> Result<String> {
        let (list, key) =
            if values.is_some() { (List::Templates, "uriTemplate") } else { (List::Resources, "uri") };
        let mut uri = shown.to_owned();
        if shown.contains(HIDDEN) {
            let items = self.list(list).await?;
            let real = items.get(position).and_then(|item| item[key].as_str());
            let real = real.filter(|real| self.engine.mask().apply(real) == shown);
            real.ok_or_else(|| Problem::new("the server's list has changed").help("reload the page"))?
                .clone_into(&mut uri);
        }
        let uri = values.map_or_else(|| uri.clone(), |values| uri_template::expand(&uri, values));
        Ok(self.send(Frame::request("resources/read", &json!({ "uri": uri }))).await)
    }

    /// The answer as JSON, in the server's own text but for its secrets.
    async fn send(&self, request: Frame) -> String {
        let answer = self.client.request(request).await;
        let body = String::from_utf8_lossy(answer.get(&[]).unwrap_or_default());
        let body =
            RawValue::from_string(self.engine.mask().json(&body, Purpose::Showing)).unwrap_or_default();
        format!(r#"{{"{}":{body}}}"#, if answer.is_error() { "error" } else { "result" })
    }
}
