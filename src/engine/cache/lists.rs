//! What a server says when it has just started: its answer to the opening request, and its lists.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use crate::base::mask::Mask;
use crate::state::seen::{Instructions, Seen, SeenTool};
use crate::wire::frame::Frame;
use crate::wire::json;
use crate::wire::list::{List, name_of};
use crate::wire::revision::server_info;

pub struct Tool {
    pub name: String,
    /// The definition as the server wrote it.
    pub json: Vec<u8>,
    tree: OnceLock<Value>,
}

impl Tool {
    pub fn definition(&self) -> &Value {
        self.tree.get_or_init(|| json::tree(&self.json))
    }

    /// MCP Apps lets a server keep a tool for its app's buttons and forms alone.
    pub fn is_for_the_model(&self) -> bool {
        let audience = json::get(&self.json, &["_meta", "ui", "visibility"]).and_then(json::items);
        audience.is_none_or(|audience| audience.into_iter().filter_map(json::text).any(|who| who == "model"))
    }

    /// The address of the app that shows its results, under any of the keys that servers use for it.
    pub fn app(&self) -> Option<&str> {
        let meta = &self.definition()["_meta"];
        [&meta["ui"]["resourceUri"], &meta["ui/resourceUri"], &meta["openai/outputTemplate"]]
            .into_iter()
            .find_map(Value::as_str)
    }
}

/// All of a server's tools.
pub struct Tools {
    /// Each page with the cursor that asks for it. The first one's is null.
    pub pages: Vec<(Value, Frame)>,
    all: OnceLock<Vec<Tool>>,
}

impl Tools {
    pub fn new(pages: Vec<(Value, Frame)>) -> Arc<Self> {
        Arc::new(Self { pages, all: OnceLock::new() })
    }

    fn items(&self) -> impl Iterator<Item = &[u8]> {
        self.pages.iter().flat_map(|(_, page)| List::Tools.items(page))
    }

    pub fn all(&self) -> &[Tool] {
        let tool =
            |json: &[u8]| Some(Tool { name: name_of(json)?, json: json.to_vec(), tree: OnceLock::new() });
        self.all.get_or_init(|| self.items().filter_map(tool).collect())
    }

    /// Whether the server answered with a list that has nothing in it, as one does whose backend is down.
    /// A server that has no tools at all does not know the request.
    pub fn is_empty_list(&self) -> bool {
        self.all().is_empty() && !self.pages.iter().any(|(_, page)| page.is_error())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.items().eq(other.items())
    }

    pub fn page(&self, cursor: &Value) -> Option<Frame> {
        self.pages.iter().find(|(known, _)| known == cursor).map(|(_, page)| page.clone())
    }
}

#[derive(Clone)]
pub struct Lists {
    /// It is an error if the server does not speak the client's era.
    pub introduction: Frame,
    pub tools: Option<Arc<Tools>>,
    /// The other lists, as far as a client has asked for them and they fit on one page.
    pub others: BTreeMap<List, Frame>,
}

impl Lists {
    pub fn opened_with(introduction: Frame) -> Self {
        Self { introduction, tools: None, others: BTreeMap::new() }
    }

    pub fn page(&self, list: List, cursor: &Value) -> Option<Frame> {
        match list {
            _ if self.introduction.is_error() => None,
            List::Tools => self.tools.as_ref()?.page(cursor),
            _ if !list.is_offered_by(&self.introduction) => Some(Frame::method_not_found()),
            _ => self.others.get(&list).filter(|_| cursor.is_null()).cloned(),
        }
    }
}

/// What listings show of a server, and what it costs.
pub fn summary(introduction: &Frame, tools: &Tools, start_time: Duration, mask: &Mask) -> Seen {
    let info = server_info(introduction).unwrap_or_default();
    let instructions = introduction.text(&["instructions"]);
    let is_prose = |line: &&str| line.starts_with(char::is_alphabetic);
    let first_line = instructions.as_ref().and_then(|text| text.lines().map(str::trim).find(is_prose));
    let about = info["description"].as_str().or(info["title"].as_str()).or(first_line);
    Seen {
        start_ms: u64::try_from(start_time.as_millis()).unwrap_or(u64::MAX),
        instructions: instructions.as_deref().map(Instructions::of),
        about: about.map(|about| mask.apply(about).chars().take(200).collect()),
        tools: tools
            .all()
            .iter()
            .filter(|tool| tool.is_for_the_model())
            .map(|tool| SeenTool::of(tool.definition()))
            .collect(),
    }
}
