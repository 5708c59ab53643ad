//! Gemini CLI keeps a conversation in `tmp/PROJECT/chats/session-TIME-SHORT_ID.jsonl`.
//!
//! mcpsel gives it no id. Gemini restarts itself with the same arguments, and would then refuse the id as taken.

use std::ops::Range;
use std::path::PathBuf;

use super::files::home;
use crate::base::files::{paths_in, read_record};
use crate::base::paths::Context;
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::{self, HEADER, Transcript, newest_first};
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted,
};

/// A file that is larger holds more than the description of the project, with which each one starts.
const LARGEST_EMPTY: u64 = 64 * 1024;

pub struct Chats;

impl Conversations for Chats {
    fn opening(&self, line: &Line) -> Opening {
        let imported = line.last_text("--session-file");
        let named = line.last_text("-r --resume").filter(|name| name != "latest");
        Opening {
            is_fork: imported.is_some(),
            resumes: imported.or(named).map(Wanted::Named).or_else(|| Wanted::latest_if(line, "-r --resume")),
            id: line.last_text("--session-id"),
            is_unsaved: line.has("--list-sessions --delete-session"),
            ..Opening::default()
        }
    }

    fn latest(&self, search: &Search) -> Option<Conversation> {
        newest_first(files(search.context)).find_map(|file| read_resumable(search.context, &file))
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let context = search.context;
        if search.line.has("--session-file") {
            return Found::or_nothing(Transcript::at(context.path(name)).and_then(|it| read(context, &it)));
        }
        let resumable = |path| read_resumable(context, &Transcript::at(path)?);
        if let Ok(number) = name.parse::<usize>() {
            let mut all = Vec::from_iter(files(context).filter_map(resumable));
            all.sort_by_key(|conversation| conversation.began);
            all.dedup_by(|a, b| a.id == b.id);
            return Found::or_nothing(number.checked_sub(1).and_then(|index| all.into_iter().nth(index)));
        }
        let short = format!("-{}.", name.get(..8).unwrap_or(name));
        let is_named =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().contains(&short));
        Found::or_nothing(files(context).filter(is_named).filter_map(resumable).find(|it| it.id == name))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        transcripts::beginnings(files(search.context), |file| read(search.context, file), beside, &period)
    }
}

fn files(context: &Context) -> impl Iterator<Item = PathBuf> + use<> {
    let home = home(context);
    let registry: Option<serde_json::Value> = read_record(&home.join("projects.json")).ok().flatten();
    let name = registry.as_ref().and_then(|it| it["projects"][&*context.cwd.to_string_lossy()].as_str());
    name.map(|name| home.join("tmp").join(name).join("chats")).into_iter().flat_map(|chats| paths_in(&chats))
}

fn read(context: &Context, file: &Transcript) -> Option<Conversation> {
    let start = file.start(HEADER);
    if start.string("kind").is_some_and(|kind| kind == "subagent") {
        return None;
    }
    Some(Conversation {
        id: start.string("sessionId")?,
        folder: context.cwd.clone(),
        began: start.time("startTime")?,
        written: file.written,
        may_follow_another: true,
    })
}

/// Gemini passes over a conversation in which nothing was said.
fn read_resumable(context: &Context, file: &Transcript) -> Option<Conversation> {
    let messages =
        || file.start(LARGEST_EMPTY).strings("type").filter(|it| it == "user" || it == "gemini").count();
    read(context, file).filter(|_| file.size > LARGEST_EMPTY || messages() > 1)
}
