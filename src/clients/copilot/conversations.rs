//! Copilot CLI keeps the conversations of all folders in `session-state/ID/`.
//!
//! mcpsel gives it no id, since it refuses `--session-id` beside flags such as `--worktree`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::home;
use crate::base::files::paths_in;
use crate::base::paths::Context;
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::{self, HEADER, Transcript, newest_first};
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted, is_uuid,
};
use crate::config::document::{self, Format};

const EVENTS: &str = "events.jsonl";

pub struct SessionState;

impl Conversations for SessionState {
    fn opening(&self, line: &Line) -> Opening {
        // `--session-id` resumes the conversation of that id if there is one.
        let id = line.last_text("--session-id --new-session-id");
        Opening {
            resumes: Wanted::named_or_picked(line, "-r --resume")
                .or_else(|| Wanted::latest_if(line, "--continue"))
                .or_else(|| id.clone().map(Wanted::Named)),
            id,
            ..Opening::default()
        }
    }

    /// It is the newest of any folder.
    fn latest(&self, search: &Search) -> Option<Conversation> {
        newest_first(all(search.context)).find_map(|file| read(&file))
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let name = name.to_lowercase();
        if is_uuid(&name) {
            let file = Transcript::at(folder(search.context).join(name).join(EVENTS));
            return Found::or_nothing(file.as_ref().and_then(read));
        }
        let has_id = |path: &PathBuf| id_in(path).is_some_and(|id| id.starts_with(&name));
        let has_name = |file: &Transcript| {
            let workspace = document::read_found(&file.path.with_file_name("workspace.yaml"), Format::Yaml);
            let own = workspace.ok().flatten().and_then(|it| Some(it.get("name")?.as_text()?.to_lowercase()));
            own.as_ref() == Some(&name)
        };
        let file = newest_first(all(search.context).filter(has_id)).next();
        let file = file.or_else(|| newest_first(all(search.context)).find(has_name));
        Found::or_cannot_tell(file.as_ref().and_then(read))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        transcripts::beginnings(all(search.context), read, beside, &period)
    }
}

fn folder(context: &Context) -> PathBuf {
    home(context).join("session-state")
}

fn all(context: &Context) -> impl Iterator<Item = PathBuf> + use<> {
    paths_in(&folder(context)).map(|session| session.join(EVENTS))
}

fn id_in(path: &Path) -> Option<&str> {
    path.parent()?.file_name()?.to_str()
}

fn read(file: &Transcript) -> Option<Conversation> {
    let start = file.start(HEADER);
    Some(Conversation {
        id: id_in(&file.path)?.to_owned(),
        folder: start.string("cwd")?.into(),
        began: start.time("startTime")?,
        written: file.written,
        may_follow_another: true,
    })
}
