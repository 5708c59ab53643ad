//! What resuming needs to know of an agent: which conversation its arguments ask for, and what its files say
//! of that. The files are only read.

pub mod transcripts;

use std::ops::Range;
use std::path::PathBuf;

use super::grammar::Line;
use crate::base::paths::Context;
use crate::state::launches::Journal;
pub use crate::state::launches::Moment;

/// An earlier conversation, as a command line asks for it.
pub enum Wanted {
    Latest,
    /// By its id, or by whatever else the agent takes, such as a title.
    Named(String),
    /// The user will choose in the agent.
    Picked,
}

impl Wanted {
    /// For flags that take a name, and open a picker without one.
    pub fn named_or_picked(line: &Line, flags: &'static str) -> Option<Self> {
        line.has(flags).then(|| line.last_text(flags).map_or(Self::Picked, Self::Named))
    }

    pub fn latest_if(line: &Line, flags: &'static str) -> Option<Self> {
        line.has(flags).then_some(Self::Latest)
    }
}

/// What a command line says about its conversation.
#[derive(Default)]
pub struct Opening {
    pub resumes: Option<Wanted>,
    /// Whether a copy of that conversation goes on, under an id of its own.
    pub is_fork: bool,
    /// The id that the line gives to the conversation that goes on.
    pub id: Option<String>,
    /// The flag with which mcpsel may give a new conversation its id.
    pub id_flag: Option<&'static str>,
    /// Whether the agent will keep nothing that could be resumed.
    pub is_unsaved: bool,
}

pub struct Conversation {
    pub id: String,
    pub folder: PathBuf,
    pub began: Moment,
    /// When it last changed, as far as the agent's files say.
    pub written: Moment,
    /// Whether `/clear` or its like may have begun it, in a session that had another conversation before.
    pub may_follow_another: bool,
}

pub enum Found {
    Conversation(Conversation),
    /// The agent has none of that name here, so nothing that mcpsel has launched is resumed.
    Nothing,
    CannotTell,
}

impl Found {
    pub fn or_nothing(found: Option<Conversation>) -> Self {
        found.map_or(Self::Nothing, Self::Conversation)
    }

    pub fn or_cannot_tell(found: Option<Conversation>) -> Self {
        found.map_or(Self::CannotTell, Self::Conversation)
    }
}

/// The surroundings of the launch that resumes.
pub struct Search<'a> {
    pub context: &'a Context,
    pub line: &'a Line,
    pub journal: &'a Journal,
}

pub trait Conversations: Sync {
    fn opening(&self, line: &Line) -> Opening;

    /// The conversation that the agent will take for the latest.
    fn latest(&self, search: &Search) -> Option<Conversation>;

    fn named(&self, search: &Search, name: &str) -> Found;

    /// The id of the conversation that this one took over from within a session, if the agent records that.
    fn predecessor(&self, _search: &Search, _conversation: &Conversation) -> Option<String> {
        None
    }

    /// When the other conversations in this one's folder began, as far as that was within the period.
    fn beginnings(&self, search: &Search, beside: &Conversation, period: Range<Moment>) -> Vec<Moment>;

    /// Whether [`Conversation::began`] is when its process started, even if that resumed another one first.
    fn dates_by_process(&self) -> bool {
        false
    }
}

impl Line {
    /// The last value of these flags, unless it is empty.
    pub fn last_text(&self, flags: &'static str) -> Option<String> {
        let value = self.named(flags).next_back()?.values.last()?;
        Some(value.to_string_lossy().into_owned()).filter(|text| !text.is_empty())
    }
}

/// Whether the text has the shape of a UUID.
pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
