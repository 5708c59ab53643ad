//! What a server says when it opens and lists, and the private cache of that.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message::Reply;
use super::{Hello, List, SERVER_KEY, TOOLS};
use crate::base::mask::Mask;
use crate::base::paths::Context;
use crate::base::store::seen::{Seen, SeenTool};
use crate::base::store::{self, DAY, digest};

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

impl Page {
    /// The cursor of the page after this one. Clients take an empty one, or the same again, as the end.
    pub fn next_cursor(&self) -> Option<Value> {
        Some(self.reply.value()["nextCursor"].clone())
            .filter(|next| !next.is_null() && next != "" && *next != self.cursor)
    }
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

    pub fn seen(&self, start: Duration, mask: &Mask) -> Seen {
        let opening = self.opening.value();
        let info = opening.get("serverInfo").unwrap_or(&opening["_meta"][SERVER_KEY]);
        let is_prose = |line: &&str| line.starts_with(char::is_alphabetic);
        let instructions =
            opening["instructions"].as_str().and_then(|text| text.lines().map(str::trim).find(is_prose));
        let about = info["description"].as_str().or(info["title"].as_str()).or(instructions);
        Seen {
            start_ms: u64::try_from(start.as_millis()).unwrap_or(u64::MAX),
            about: about.map(|about| mask.apply(about).chars().take(200).collect()),
            tools: self.items(TOOLS).iter().map(SeenTool::of).collect(),
        }
    }
}

/// The values that a server was started with.
#[derive(Clone)]
pub struct Fingerprint {
    /// A digest of the definition, of every value that it refers to, and of the project.
    pub digest: String,
    pub mask: Mask,
}

/// One file of the cache. It is written only from a live server's answers, so its age is the time since
/// they were last confirmed. A server may repeat its secrets in them, and those stay off the disk.
pub struct Slot {
    path: PathBuf,
    mask: Mask,
}

impl Slot {
    pub fn of(context: &Context, fingerprint: &Fingerprint, hello: &Hello) -> Self {
        let name = digest(format!("{}{}", fingerprint.digest, hello.identity()));
        Self { path: context.cache_dir().join("answers").join(name), mask: fingerprint.mask.clone() }
    }

    pub fn read(&self) -> Option<Answers> {
        self.path.metadata().ok().filter(|metadata| store::age(metadata) < TRUSTED_FOR)?;
        let text = std::fs::read_to_string(&self.path).ok()?;
        let (checksum, concealed) = text.split_once('\n')?;
        (checksum == digest(concealed)).then(|| serde_json::from_str(&self.mask.reveal(concealed)).ok())?
    }

    /// It is only a cache, so a failure to write is not an error.
    pub fn write(&self, answers: &Answers) {
        if let Some(folder) = self.path.parent().filter(|_| !self.path.exists()) {
            store::sweep(folder, TRUSTED_FOR);
        }
        if let Ok(concealed) = serde_json::to_string(answers).map(|json| self.mask.conceal(json)) {
            let _ =
                store::write_private(&self.path, format!("{}\n{concealed}", digest(&concealed)).as_bytes());
        }
    }

    pub fn forget(&self) {
        let _ = store::remove(&self.path);
    }
}
