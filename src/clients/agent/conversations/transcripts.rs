//! Reading as little as possible of the files in which agents keep their conversations.

use std::cmp::Reverse;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{Conversation, Moment, Search};
use crate::base::files::paths_in;
use crate::state::launches::{Kind, moment};

/// Enough of a file's start for the facts that an agent writes there.
pub const HEADER: u64 = 4096;

pub struct Transcript {
    pub path: PathBuf,
    pub written: Moment,
    /// When the file was made. Where the file system does not say, when it was last written.
    pub made: Moment,
    pub size: u64,
}

impl Transcript {
    pub fn at(path: PathBuf) -> Option<Self> {
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let written = moment(metadata.modified().ok()?);
        Some(Self { path, written, made: metadata.created().map_or(written, moment), size: metadata.len() })
    }

    pub fn stem(&self) -> Option<String> {
        Some(self.path.file_stem()?.to_str()?.to_owned())
    }

    pub fn start(&self, length: u64) -> Text {
        self.read(0, length)
    }

    pub fn end(&self, length: u64) -> Text {
        self.read(self.size.saturating_sub(length), length)
    }

    fn read(&self, offset: u64, length: u64) -> Text {
        let mut bytes = vec![0; length.min(self.size).try_into().unwrap_or_default()];
        let count = File::open(&self.path).and_then(|file| file.read_at(&mut bytes, offset));
        bytes.truncate(count.unwrap_or_default());
        Text(bytes)
    }

    /// Whether the user has given it this title, as Claude Code and Qwen Code record that.
    pub fn has_title(&self, title: &str) -> bool {
        let own = self.end(64 * 1024).strings("customTitle").last();
        own.is_some_and(|own| own.trim().to_lowercase() == title.trim().to_lowercase())
    }
}

/// A piece of a file of JSON lines. Its first and last line may be cut off, so it is searched and not parsed.
pub struct Text(pub Vec<u8>);

impl Text {
    /// Each string that stands under this key. Quotes inside a string are escaped, so no message can pass for one.
    pub fn strings(&self, key: &str) -> impl Iterator<Item = String> + use<'_> {
        let needle = format!(r#""{key}":"#);
        let starts = Vec::from_iter(memmem::find_iter(&self.0, &needle).map(|at| at + needle.len()));
        starts.into_iter().filter_map(|at| {
            serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_slice(&self.0[at..])).ok()
        })
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.strings(key).next()
    }

    pub fn time(&self, key: &str) -> Option<Moment> {
        parse_time(&self.string(key)?)
    }

    pub fn has(&self, text: &str) -> bool {
        memmem::find(&self.0, text.as_bytes()).is_some()
    }
}

pub fn parse_time(text: &str) -> Option<Moment> {
    humantime::parse_rfc3339(text).ok().map(moment)
}

/// The folder's path as Claude Code and Qwen Code turn it into a name. JavaScript counts UTF-16 units.
pub fn dashed(folder: &Path) -> String {
    let plain = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    folder.to_string_lossy().encode_utf16().map(plain).collect()
}

pub fn jsonl_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    paths_in(folder).filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
}

pub fn newest_first(paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = Transcript> {
    let mut all = Vec::from_iter(paths.into_iter().filter_map(Transcript::at));
    all.sort_by_key(|transcript| Reverse(transcript.written));
    all.into_iter()
}

/// The conversations that the last launches here have had.
#[derive(Default)]
pub struct Recent {
    pub ids: Vec<String>,
    /// When one of them was last found to be the newest of all.
    pub newest_at: Moment,
}

impl Recent {
    /// `None` if the user picked one of them in the agent, so that it could be any.
    pub fn of(search: &Search) -> Option<Self> {
        let mut recent = Self::default();
        for launch in search.journal.in_folder(&search.context.cwd).take(8) {
            match launch.conversation {
                Some(id) if !recent.ids.contains(&id) => recent.ids.push(id),
                None if launch.kind != Kind::New && recent.newest_at == 0 => return None,
                _ => {}
            }
            if launch.kind == Kind::Latest {
                recent.newest_at = recent.newest_at.max(launch.at);
            }
        }
        Some(recent)
    }
}

/// For [`super::Conversations::beginnings`], from the files that may hold such a conversation.
pub fn beginnings(
    paths: impl Iterator<Item = PathBuf>,
    read: impl Fn(&Transcript) -> Option<Conversation>,
    beside: &Conversation,
    period: &Range<Moment>,
) -> Vec<Moment> {
    let files = paths.filter_map(Transcript::at).filter(|file| file.written >= period.start);
    let others =
        files.filter_map(|file| read(&file)).filter(|it| it.id != beside.id && it.folder == beside.folder);
    others.map(|other| other.began).filter(|began| period.contains(began)).collect()
}
