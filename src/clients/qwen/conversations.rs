//! Qwen Code keeps a conversation in `projects/FOLDER/chats/ID.jsonl`.
//!
//! mcpsel gives it no id. Qwen restarts itself with the same arguments, and would then refuse the id as taken.

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use super::files::home;
use crate::base::files::read_record;
use crate::base::paths::Context;
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::{
    self, Transcript, dashed, jsonl_files, newest_first,
};
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted, is_uuid,
};
use crate::state::launches::moment;

pub struct Chats;

impl Conversations for Chats {
    fn opening(&self, line: &Line) -> Opening {
        Opening {
            resumes: Wanted::latest_if(line, "-c --continue")
                .or_else(|| Wanted::named_or_picked(line, "-r --resume")),
            is_fork: line.has("--fork-session"),
            id: line.last_text("--session-id"),
            ..Opening::default()
        }
    }

    fn latest(&self, search: &Search) -> Option<Conversation> {
        newest_first(jsonl_files(&folder(search.context))).find_map(|file| read(search.context, &file))
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let folder = folder(search.context);
        let read = |file| read(search.context, &file);
        if is_uuid(name) {
            return Found::or_nothing(Transcript::at(folder.join(format!("{name}.jsonl"))).and_then(read));
        }
        Found::or_cannot_tell(newest_first(jsonl_files(&folder)).find(|it| it.has_title(name)).and_then(read))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        let files = jsonl_files(&folder(search.context));
        transcripts::beginnings(files, |file| read(search.context, file), beside, &period)
    }
}

fn folder(context: &Context) -> PathBuf {
    let runtime = context.var_path("QWEN_RUNTIME_DIR").unwrap_or_else(|| home(context));
    runtime.join("projects").join(dashed(&context.cwd)).join("chats")
}

/// The file is made at the first message. A terminal's session has a file beside it that says when it opened.
fn read(context: &Context, file: &Transcript) -> Option<Conversation> {
    let opened = || {
        let runtime: serde_json::Value = read_record(&file.path.with_extension("runtime.json")).ok()??;
        let age = Duration::try_from_secs_f64(runtime["started_at"].as_f64()?).ok()?;
        UNIX_EPOCH.checked_add(age).map(moment)
    };
    Some(Conversation {
        id: file.stem().filter(|id| is_uuid(id))?,
        folder: context.cwd.clone(),
        // A resume rewrites the other file.
        began: opened().map_or(file.made, |opened| opened.min(file.made)),
        written: file.written,
        may_follow_another: true,
    })
}
