//! The four lists that a server can have: tools, prompts, resources and resource templates.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::frame::Frame;
use super::json;

/// A server whose cursors never end is cut off after this many pages.
pub const MOST_PAGES: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];
    /// Those with a notice of change of their own. The resources' notice covers the templates.
    pub const ANNOUNCED: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub fn of_method(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.method() == method)
    }

    /// The list that a notification says has changed.
    pub fn changed_by(method: &str) -> Option<Self> {
        let capability = method.strip_prefix("notifications/")?.strip_suffix("/list_changed")?;
        Self::ALL.into_iter().find(|list| list.capability() == capability)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The key of the items in a result.
    pub fn key(self) -> &'static str {
        if self == Self::Templates { "resourceTemplates" } else { self.capability() }
    }

    pub fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }

    pub fn change_notice(self) -> Frame {
        Frame::notification(&format!("notifications/{}/list_changed", self.capability()), &Value::Null)
    }

    /// The key with which a stateless client asks to hear of changes.
    pub fn subscription_key(self) -> String {
        format!("{}ListChanged", self.capability())
    }

    /// Whether a server that opened with this answer has the list. Some have tools without saying so.
    pub fn is_offered_by(self, introduction: &Frame) -> bool {
        self == Self::Tools || !introduction.value(&["capabilities", self.capability()]).is_null()
    }

    /// The request for a page. A null cursor means the first.
    pub fn request(self, cursor: &Value) -> Frame {
        Frame::request(self.method(), &if cursor.is_null() { json!({}) } else { json!({ "cursor": cursor }) })
    }

    /// The JSON of each item on a page.
    pub fn items(self, page: &Frame) -> Vec<&[u8]> {
        page.get(&[self.key()]).filter(|_| !page.is_error()).and_then(json::items).unwrap_or_default()
    }

    /// The page with only the items that pass, and with the bytes of all else. It is `None` if it has no list.
    pub fn filtered(self, page: &Frame, mut is_kept: impl FnMut(&[u8]) -> bool) -> Option<Frame> {
        let items = json::items(page.get(&[self.key()])?)?;
        let kept: Vec<_> = items.iter().filter(|item| is_kept(item)).collect();
        let page = page.clone();
        Some(if kept.len() == items.len() { page } else { page.with(&[self.key()], &json::array(kept)) })
    }

    /// A page of ours.
    pub fn page(self, items: impl IntoIterator<Item = impl AsRef<[u8]>>, next: Option<String>) -> Frame {
        let result = next.map_or(json!({}), |cursor| json!({ "nextCursor": cursor }));
        Frame::raw_result(&json::with(&json::of(&result), &[self.key()], Some(&json::array(items))))
    }
}

/// The name of a tool or a prompt.
pub fn name_of(item: &[u8]) -> Option<String> {
    json::text(json::get(item, &["name"])?)
}
