//! `OpenCode` and its forks keep conversations in a database, which cannot be opened without writing beside it.
//! Their log says as much, and also which process began each conversation.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::base::files::lines_from_end;
use crate::base::paths::Context;
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::parse_time;
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted,
};

/// How far back the log is searched, which nothing ever shortens.
const LONGEST_SEARCH: u64 = 64 << 20;

pub struct Log {
    /// The program's folder under `~/.local/share`.
    pub folder: &'static str,
}

impl Conversations for Log {
    fn opening(&self, line: &Line) -> Opening {
        let named = line.last_text("-s --session").map(Wanted::Named);
        Opening {
            resumes: named.or_else(|| Wanted::latest_if(line, "-c --continue")),
            is_fork: line.has("--fork --cloud-fork"),
            ..Opening::default()
        }
    }

    fn latest(&self, search: &Search) -> Option<Conversation> {
        let context = search.context;
        // The ids in the order of their last use. Each is undecided until the search has reached its creation.
        let mut used = indexmap::IndexMap::<String, Option<Event>>::new();
        for event in self.events(context, "id=ses_") {
            let Some(id) = event.get("id").or_else(|| event.get("session.id")) else { continue };
            if event.get("message").as_deref() != Some("created") {
                used.entry(id).or_default();
            } else if event.get("parentID").as_deref() == Some("undefined") && event.is_in(&context.cwd) {
                used.insert(id, Some(event));
            } else {
                used.shift_remove(&id);
            }
            if used.first().is_some_and(|(_, creation)| creation.is_some()) {
                break;
            }
        }
        self.conversation(context, &used.into_values().flatten().next()?)
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let creation = self.events(search.context, &format!("message=created id={name} ")).next();
        Found::or_cannot_tell(creation.and_then(|event| self.conversation(search.context, &event)))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        let starts = self.events(search.context, INSTANCE).filter(|event| event.is_in(&beside.folder));
        let starts = starts.filter_map(|event| Some((event.get("run")?, event.time()?)));
        let first_of_each: HashMap<_, _> = starts.take_while(|(_, time)| *time >= period.start).collect();
        first_of_each.into_values().filter(|time| period.contains(time)).collect()
    }

    fn dates_by_process(&self) -> bool {
        true
    }
}

/// What a process logs when it opens a folder. It does so again each time that it rereads its settings.
const INSTANCE: &str = r#"message="creating instance""#;

impl Log {
    /// The lines that hold this text, the newest first.
    fn events(&self, context: &Context, text: &str) -> impl Iterator<Item = Event> + use<> {
        let path = context.data_dir().with_file_name(self.folder).join("log/opencode.log");
        let lines = lines_from_end(&path, text, LONGEST_SEARCH);
        lines.map(|line| Event(String::from_utf8_lossy(&line).into_owned()))
    }

    fn conversation(&self, context: &Context, creation: &Event) -> Option<Conversation> {
        let start = self.events(context, &format!("run={} {INSTANCE}", creation.get("run")?)).next()?;
        Some(Conversation {
            id: creation.get("id")?,
            folder: PathBuf::from(creation.get("directory")?),
            began: start.time()?,
            written: creation.time()?,
            may_follow_another: false,
        })
    }
}

/// A line of `key=value` pairs. A value with a space in it is a JSON string.
struct Event(String);

impl Event {
    fn get(&self, key: &str) -> Option<String> {
        let (_, rest) = self.0.split_once(&format!(" {key}="))?;
        if rest.starts_with('"') {
            return serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok();
        }
        rest.split(' ').next().map(str::to_owned)
    }

    fn time(&self) -> Option<Moment> {
        parse_time(self.0.strip_prefix("timestamp=")?.split(' ').next()?)
    }

    fn is_in(&self, folder: &Path) -> bool {
        self.get("directory").is_some_and(|directory| Path::new(&directory) == folder)
    }
}
