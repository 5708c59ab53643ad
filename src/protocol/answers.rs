//! What a server says when it opens and lists, and the private cache of that.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message::Reply;
use super::{Hello, List, SERVER_KEY, TOOLS};
use crate::paths::Context;
use crate::store::seen::{Seen, SeenTool};
use crate::store::{self, DAY, digest};

const TRUSTED_FOR: Duration = DAY.saturating_mul(7);

#[derive(Clone, Serialize, Deserialize)]
pub struct Answers {
    /// The reply to `initialize` or `server/discover`.
    pub opening: Reply,
    /// Each whole list, by its method.
    pub lists: BTreeMap<String, Vec<Page>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Page {
    /// What the page was asked for with; null for the first.
    pub cursor: Value,
    pub reply: Reply,
}

pub fn items(pages: &[Page], list: List) -> Vec<Value> {
    let of_page = |page: &Page| page.reply.value().get_mut(list.items)?.as_array_mut().map(std::mem::take);
    pages.iter().filter_map(of_page).flatten().filter(Value::is_object).collect()
}

impl Answers {
    pub fn opened_with(opening: Reply) -> Self {
        Self { opening, lists: BTreeMap::new() }
    }

    /// Some servers have tools without saying so, so those are always asked for.
    pub fn offers(&self, list: List) -> bool {
        list == TOOLS || !self.opening.value()["capabilities"][list.capability].is_null()
    }

    pub fn items(&self, list: List) -> Vec<Value> {
        self.lists.get(list.method).map(|pages| items(pages, list)).unwrap_or_default()
    }

    pub fn seen(&self, start: Duration) -> Seen {
        let opening = self.opening.value();
        let info = opening.get("serverInfo").unwrap_or(&opening["_meta"][SERVER_KEY]);
        let is_prose = |line: &&str| line.starts_with(char::is_alphabetic);
        let instructions =
            opening["instructions"].as_str().and_then(|text| text.lines().map(str::trim).find(is_prose));
        let about = info["description"].as_str().or(info["title"].as_str()).or(instructions);
        Seen {
            start_ms: u64::try_from(start.as_millis()).unwrap_or(u64::MAX),
            about: about.map(|about| about.chars().take(200).collect()),
            tools: self.items(TOOLS).iter().map(SeenTool::of).collect(),
        }
    }
}

/// One file of the cache. It is written only from a live server's answers, so its age is the time since
/// they were last confirmed.
#[derive(Clone, PartialEq)]
pub struct Slot(PathBuf);

impl Slot {
    /// `fingerprint` covers the definition, its values and the project.
    pub fn of(context: &Context, fingerprint: &str, hello: &Hello) -> Self {
        Self(context.cache_dir().join("answers").join(digest(format!("{fingerprint}{}", hello.identity()))))
    }

    pub fn read(&self) -> Option<Answers> {
        self.0.metadata().ok().filter(|metadata| store::age(metadata) < TRUSTED_FOR)?;
        let text = std::fs::read_to_string(&self.0).ok()?;
        let (checksum, json) = text.split_once('\n')?;
        (checksum == digest(json)).then(|| serde_json::from_str(json).ok())?
    }

    /// It is only a cache, so a failure to write is not an error.
    pub fn write(&self, answers: &Answers) {
        if let Some(folder) = self.0.parent().filter(|_| !self.0.exists()) {
            store::sweep(folder, TRUSTED_FOR);
        }
        let _ = serde_json::to_string(answers)
            .map(|json| store::write_private(&self.0, format!("{}\n{json}", digest(&json)).as_bytes()));
    }

    pub fn forget(&self) {
        let _ = store::remove(&self.0);
    }
}
