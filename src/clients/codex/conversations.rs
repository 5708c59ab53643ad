//! Codex keeps a conversation in `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`. The id starts with the time at
//! which it began, and so leads to the file.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::files::home;
use crate::base::files::{lines_from_end, paths_in};
use crate::base::paths::Context;
use crate::clients::agent::Line;
use crate::clients::agent::conversations::transcripts::{
    self, HEADER, Recent, Text, Transcript, jsonl_files, newest_first,
};
use crate::clients::agent::conversations::{
    Conversation, Conversations, Found, Moment, Opening, Search, Wanted, is_uuid,
};

/// The folders are named for the local day, which is at most this far from UTC.
const FURTHEST_ZONE: Moment = 14 * 3_600_000;

/// `--last` is first looked for among this many of the conversations that began last.
const NEWEST_FEW: usize = 64;

pub struct Rollouts;

/// Whether it is `codex exec`, and the words after that.
fn words(line: &Line) -> (bool, impl Iterator<Item = &str>) {
    let mut words = line.positionals.iter().filter_map(|&at| line.args[at].to_str()).peekable();
    (words.next_if(|word| ["exec", "e"].contains(word)).is_some(), words)
}

impl Conversations for Rollouts {
    fn opening(&self, line: &Line) -> Opening {
        let (_, mut words) = words(line);
        let verb = words.next().filter(|verb| ["resume", "fork"].contains(verb));
        let named = words.next().map_or(Wanted::Picked, |name| Wanted::Named(name.to_owned()));
        Opening {
            resumes: verb.map(|_| Wanted::latest_if(line, "--last").unwrap_or(named)),
            is_fork: verb == Some("fork"),
            is_unsaved: line.has("--ephemeral"),
            ..Opening::default()
        }
    }

    fn latest(&self, search: &Search) -> Option<Conversation> {
        let Search { context, line, .. } = search;
        let takes_scripted = words(line).0 || line.has("--include-non-interactive");
        let accept = |file: Transcript| {
            let found = read(&file).filter(|found| line.has("--all") || found.folder == context.cwd)?;
            let is_scripted = || !found.may_follow_another && file.start(HEADER).has(r#""source":"exec""#);
            (takes_scripted || !is_scripted()).then_some((file.written, found))
        };
        let all = || {
            let days = descending(&home(context).join("sessions")).flat_map(|year| descending(&year));
            days.flat_map(|month| descending(&month)).flat_map(|day| descending(&day))
        };
        // An older one can be the latest only if it was resumed.
        let quickly = || {
            let resumed = Recent::of(search)?.ids.into_iter().filter_map(|id| with_id(context, &id));
            let new = newest_first(all().take(NEWEST_FEW)).find_map(accept)?;
            Some(newest_first(resumed).find_map(accept).filter(|old| old.0 > new.0).unwrap_or(new))
        };
        Some(quickly().or_else(|| newest_first(all()).find_map(accept))?.1)
    }

    fn named(&self, search: &Search, name: &str) -> Found {
        let context = search.context;
        let find = |id: &str| read(&Transcript::at(with_id(context, id)?)?);
        if is_uuid(name) {
            return Found::or_nothing(find(&name.to_lowercase()));
        }
        let needle = format!(r#""thread_name":{}"#, serde_json::Value::from(name));
        let mut renamings = lines_from_end(&home(context).join("session_index.jsonl"), &needle, u64::MAX);
        Found::or_cannot_tell(renamings.find_map(|line| find(&Text(line).string("id")?)))
    }

    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment> {
        let is_within = |path: &PathBuf| id_in(path).and_then(time_in).is_some_and(|it| period.contains(&it));
        let files = files_around(search.context, period.start..=period.end).filter(is_within);
        transcripts::beginnings(files, read, beside, &period)
    }
}

fn descending(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths = Vec::from_iter(paths_in(folder));
    paths.sort_unstable_by(|a, b| b.as_os_str().cmp(a.as_os_str()));
    paths.into_iter()
}

fn id_in(path: &Path) -> Option<&str> {
    let stem = path.file_stem()?.to_str()?;
    stem.get(stem.len().checked_sub(36)?..).filter(|id| is_uuid(id))
}

/// The time in a UUID of version 7.
fn time_in(id: &str) -> Option<Moment> {
    let digits = id.get(..13).filter(|_| id.get(14..15) == Some("7"))?.replace('-', "");
    Moment::from_str_radix(&digits, 16).ok().filter(|time| *time < 1 << 47)
}

/// The files of the days on which this short period may have fallen.
fn files_around(context: &Context, period: RangeInclusive<Moment>) -> impl Iterator<Item = PathBuf> {
    let day = |moment| {
        let time = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_millis(moment));
        time.to_string()[..10].replace('-', "/")
    };
    let (start, end) = period.into_inner();
    let days = BTreeSet::from([start.saturating_sub(FURTHEST_ZONE), end, end + FURTHEST_ZONE].map(day));
    let sessions = home(context).join("sessions");
    days.into_iter().flat_map(move |day| jsonl_files(&sessions.join(day)))
}

fn with_id(context: &Context, id: &str) -> Option<PathBuf> {
    let began = time_in(id)?;
    files_around(context, began..=began).find(|path| id_in(path) == Some(id))
}

/// A subagent's `source` is no string, and nobody resumes that conversation.
fn read(file: &Transcript) -> Option<Conversation> {
    let (id, start) = (id_in(&file.path)?, file.start(HEADER));
    Some(Conversation {
        id: id.to_owned(),
        folder: start.string("cwd")?.into(),
        began: time_in(id).unwrap_or(file.made),
        written: file.written,
        // One from a script or an editor did not begin in a terminal's session.
        may_follow_another: start.string("source")? == "cli",
    })
}
