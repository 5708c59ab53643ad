//! Which conversation a launch resumes, what that conversation had selected, and noting the same of this launch.

use std::time::SystemTime;

use crate::base::files::random_key;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::conversations::{Conversation, Conversations, Found, Opening, Search, Wanted};
use crate::clients::agent::grammar::Line;
use crate::clients::agent::plan::Plan;
use crate::state::launches::matching::{LONGEST_WAIT, Match, launch_that_began};
use crate::state::launches::{Journal, Kind, PastLaunch, folder_key, moment};

/// What is known of the selection that a resumed conversation had.
#[derive(Default)]
pub enum Earlier {
    /// It had none, or the launch resumes nothing.
    #[default]
    Nothing,
    Selection(Vec<String>),
    /// There is no telling, but this was the last selection in its folder when it began.
    Likely(Vec<String>),
    /// There is no telling which conversation it is.
    Unknown,
}

impl Earlier {
    fn of(launch: &PastLaunch, certainty: fn(Vec<String>) -> Self) -> Self {
        launch.selectors.clone().map_or(Self::Nothing, certainty)
    }
}

/// The conversation of one launch.
pub struct OwnConversation {
    journal: Journal,
    opening: Opening,
    /// The id of the one that it resumes.
    resumed: Option<String>,
    pub earlier: Earlier,
}

impl OwnConversation {
    /// It reads nothing unless the line resumes a conversation.
    pub fn of(agent: &Agent, context: &Context, line: &Line, has_selectors: bool) -> Option<Self> {
        let conversations = agent.conversations?;
        let (journal, opening) = (Journal::of(context, agent.name), conversations.opening(line));
        let (resumed, earlier) = match &opening.resumes {
            Some(Wanted::Picked) => (None, Earlier::Unknown),
            Some(wanted) if has_selectors || journal.exists() => {
                look_up(conversations, &Search { context, line, journal: &journal }, wanted)
            }
            _ => (None, Earlier::Nothing),
        };
        Some(Self { journal, opening, resumed, earlier })
    }

    /// Adds the launch to the journal. A new conversation with a selection gets its id here if the agent takes one.
    pub fn record(
        &self,
        context: &Context,
        is_terminal: bool,
        selectors: Option<&[String]>,
        plan: &mut Plan,
    ) -> Result<()> {
        let Opening { resumes, is_fork, id, id_flag, is_unsaved } = &self.opening;
        if *is_unsaved {
            return Ok(());
        }
        let kind = match resumes.as_ref().filter(|_| !is_fork) {
            None => Kind::New,
            Some(Wanted::Latest) => Kind::Latest,
            Some(_) => Kind::Chosen,
        };
        let mut conversation = self.resumed.clone().filter(|_| kind != Kind::New).or_else(|| id.clone());
        if let Some(flag) = id_flag.filter(|_| kind == Kind::New && id.is_none() && selectors.is_some()) {
            let id = conversation.insert(random_uuid()?);
            plan.flags.insert(0, format!("{flag}={id}").into());
        }
        self.journal.add(&PastLaunch {
            at: moment(SystemTime::now()),
            folder: folder_key(&context.cwd),
            kind,
            is_terminal,
            conversation,
            selectors: selectors.map(<[String]>::to_vec),
        })
    }
}

fn random_uuid() -> Result<String> {
    let key = random_key()?;
    Ok(format!("{}-{}-4{}-8{}-{}", &key[..8], &key[8..12], &key[13..16], &key[17..20], &key[20..]))
}

/// The wanted conversation's id, and its selection.
fn look_up(conversations: &dyn Conversations, search: &Search, wanted: &Wanted) -> (Option<String>, Earlier) {
    let known =
        |id: &str| search.journal.of_conversation(id).next().map(|it| Earlier::of(&it, Earlier::Selection));
    let found = match wanted {
        Wanted::Named(name) => match known(name) {
            Some(earlier) => return (Some(name.clone()), earlier),
            None => conversations.named(search, name),
        },
        Wanted::Latest => Found::or_cannot_tell(conversations.latest(search)),
        Wanted::Picked => Found::CannotTell,
    };
    match found {
        Found::Conversation(conversation) => {
            let earlier = known(&conversation.id)
                .or_else(|| of_predecessor(conversations, search, &conversation))
                .unwrap_or_else(|| by_time(conversations, search, &conversation));
            (Some(conversation.id), earlier)
        }
        Found::Nothing => (None, Earlier::Nothing),
        Found::CannotTell => (None, Earlier::Unknown),
    }
}

/// What the session had in which `/clear` began this conversation.
fn of_predecessor(conversations: &dyn Conversations, search: &Search, new: &Conversation) -> Option<Earlier> {
    let id = conversations.predecessor(search, new)?;
    let launch = search.journal.of_conversation(&id).find(|launch| launch.at <= new.began)?;
    Some(Earlier::of(&launch, Earlier::Selection))
}

/// For a conversation whose id no launch knew.
fn by_time(conversations: &dyn Conversations, search: &Search, conversation: &Conversation) -> Earlier {
    let began = conversation.began;
    let before = || search.journal.in_folder(&conversation.folder).filter(|launch| launch.at <= began);
    let could_begin_one = |launch: &PastLaunch| conversations.dates_by_process() || launch.kind == Kind::New;
    let recent = before().take_while(|launch| began - launch.at <= LONGEST_WAIT);
    let mut launches = Vec::from_iter(recent.filter(could_begin_one));
    launches.sort_by_key(|launch| launch.at);
    let is_open = |launch: &PastLaunch| launch.conversation.is_none() || conversations.dates_by_process();
    if let Some(first) = launches.first().filter(|_| launches.iter().any(is_open)) {
        let mut others = conversations.beginnings(search, conversation, first.at..began);
        others.sort_unstable();
        match launch_that_began(&launches, &others) {
            Match::Sure(launch) if is_open(launch) => return Earlier::of(launch, Earlier::Selection),
            Match::Likely(launch) => return Earlier::of(launch, Earlier::Likely),
            _ => {}
        }
    }
    let session = conversation.may_follow_another.then(|| before().find(|launch| launch.is_terminal));
    session.flatten().map_or(Earlier::Nothing, |launch| Earlier::of(&launch, Earlier::Likely))
}
