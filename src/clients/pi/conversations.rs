//! pi keeps a conversation in `sessions/--FOLDER--/TIME_ID.jsonl`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::agent_folder;
use crate::base::files::paths_in;
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::{
    self, HEADER, Transcript, jsonl_files, newest_first,
};
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted,
};
use crate::config::document::read_or_skip;

pub struct Sessions;

impl Conversations for Sessions {
    fn opening(&self, line: &Line) -> Opening {
        // `--session-id` resumes the conversation of that id if there is one.
        let id = line.last_text("--session-id");
        Opening {
            resumes: (line.last_text("--fork --session").map(Wanted::Named))
                .or_else(|| line.has("-r --resume").then_some(Wanted::Picked))
                .or_else(|| Wanted::latest_if(line, "-c --continue"))
                .or_else(|| id.clone().map(Wanted::Named)),
            is_fork: line.has("--fork"),
            id,
            is_unsaved: line.has("--no-session"),
            ..Opening::default()
        }
    }

    fn latest(&self, search: &Search) -> Option<Conversation> {
        let cwd = &search.context.cwd;
        let files = newest_first(jsonl_files(&folder_of(search, cwd)));
        files.filter_map(|file| read(&file)).find(|conversation| conversation.folder == *cwd)
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let context = search.context;
        if name.contains('/') || name.strip_suffix(".jsonl").is_some() {
            return Found::or_nothing(Transcript::at(context.path(name)).as_ref().and_then(read));
        }
        let is_exact = !search.line.has("--fork --session");
        let part = format!("_{name}{}", if is_exact { ".jsonl" } else { "" });
        let is_named =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().contains(&part));
        let inside =
            |folder: PathBuf| newest_first(jsonl_files(&folder).filter(is_named)).find_map(|it| read(&it));
        let elsewhere =
            || paths_in(&agent_folder(context).join("sessions")).filter(|_| !is_exact).find_map(inside);
        Found::or_nothing(inside(folder_of(search, &context.cwd)).or_else(elsewhere))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        transcripts::beginnings(jsonl_files(&folder_of(search, &beside.folder)), read, beside, &period)
    }
}

fn folder_of(search: &Search, project: &Path) -> PathBuf {
    let context = search.context;
    let given = search.line.last_text("--session-dir").map(|folder| context.path(folder));
    let set_in = |folder: PathBuf| {
        Some(context.path(read_or_skip(folder.join("settings.json"))?.get("sessionDir")?.as_str()?))
    };
    let set = || [context.cwd.join(".pi"), agent_folder(context)].into_iter().find_map(set_in);
    given.or_else(|| context.var_path("PI_CODING_AGENT_SESSION_DIR")).or_else(set).unwrap_or_else(|| {
        let name = project.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-");
        agent_folder(context).join("sessions").join(format!("--{name}--"))
    })
}

fn read(file: &Transcript) -> Option<Conversation> {
    let start = file.start(HEADER);
    Some(Conversation {
        id: start.string("id")?,
        folder: start.string("cwd")?.into(),
        began: start.time("timestamp")?,
        written: file.written,
        may_follow_another: true,
    })
}
