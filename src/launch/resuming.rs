//! Which conversation a launch resumes, what that conversation had selected, and noting the same of this launch.

use std::path::PathBuf;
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

/// Every agent that can move into a git worktree of its own making spells that so.
const WORKTREE_FLAGS: &str = "-w --worktree";

/// The conversation of one launch.
pub struct OwnConversation {
    journal: Journal,
    opening: Opening,
    /// The id of the one that it resumes.
    resumed: Option<String>,
    pub earlier: Earlier,
    has_selectors: bool,
    has_own_worktree: bool,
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
        let has_own_worktree = line.has(WORKTREE_FLAGS);
        Some(Self { journal, opening, resumed, earlier, has_selectors, has_own_worktree })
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
        let worktree = (self.has_own_worktree && kind == Kind::New).then(|| any_new_worktree(context));
        let launch = PastLaunch {
            at: moment(SystemTime::now()),
            folder: folder_key(worktree.as_ref().unwrap_or(&context.cwd)),
            kind,
            is_terminal,
            conversation,
            selectors: selectors.map(<[String]>::to_vec),
        };
        if self.has_selectors && kind == Kind::Chosen && matches!(self.earlier, Earlier::Unknown) {
            self.journal.of_picks().add(&launch)?;
        }
        self.journal.add(&launch)
    }
}

fn random_uuid() -> Result<String> {
    let key = random_key()?;
    Ok(format!("{}-{}-4{}-8{}-{}", &key[..8], &key[8..12], &key[13..16], &key[17..20], &key[20..]))
}

/// Stands for the folder of a launch whose agent has yet to make that folder.
fn any_new_worktree(context: &Context) -> PathBuf {
    context.main_work_tree().join(".git/worktrees")
}

/// The wanted conversation's id, and its selection.
fn look_up(conversations: &dyn Conversations, search: &Search, wanted: &Wanted) -> (Option<String>, Earlier) {
    let last_launch = |id: &str| search.journal.of_conversation(id).next();
    let picks_since = |since| {
        search.journal.of_picks().in_folder(&search.context.cwd).take_while(move |pick| pick.at > since)
    };
    // The agent then looks in a folder that only it knows.
    let is_elsewhere = search.line.has(WORKTREE_FLAGS);
    let found = match wanted {
        Wanted::Named(name) => match last_launch(name).filter(|it| picks_since(it.at).next().is_none()) {
            Some(launch) => return (Some(name.clone()), Earlier::of(&launch, Earlier::Selection)),
            None => conversations.named(search, name),
        },
        Wanted::Latest if !is_elsewhere => Found::or_cannot_tell(conversations.latest(search)),
        _ => Found::CannotTell,
    };
    let conversation = match found {
        Found::Conversation(conversation) => conversation,
        Found::Nothing if !is_elsewhere => return (None, Earlier::Nothing),
        _ => return (None, Earlier::Unknown),
    };
    let own = last_launch(&conversation.id);
    // If it went on after selectors were typed beside the agent's picker, it is probably what the user picked.
    let pick = picks_since(own.as_ref().map_or(conversation.began, |own| own.at))
        .find(|pick| pick.at <= conversation.written)
        .filter(|pick| own.as_ref().is_none_or(|own| own.selectors != pick.selectors));
    let earlier = (pick.map(|pick| Earlier::of(&pick, Earlier::Likely)))
        .or_else(|| own.map(|own| Earlier::of(&own, Earlier::Selection)))
        .or_else(|| of_predecessor(conversations, search, &conversation))
        .unwrap_or_else(|| by_time(conversations, search, &conversation));
    (Some(conversation.id), earlier)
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
    let mut before = search.journal.in_folder_until(&conversation.folder, began).peekable();
    // With no launch in the conversation's folder, the agent may have made that folder.
    if before.peek().is_none()
        && let Ok(there) = search.context.clone().moved_to_last([conversation.folder.clone().into()].iter())
        && there.main_work_tree() != there.project
    {
        before = search.journal.in_folder_until(&any_new_worktree(&there), began).peekable();
    }
    let recent = Vec::from_iter(std::iter::from_fn(|| before.next_if(|it| began - it.at <= LONGEST_WAIT)));
    let could_begin_one = |launch: &&PastLaunch| conversations.dates_by_process() || launch.kind == Kind::New;
    let mut launches = Vec::from_iter(recent.iter().filter(could_begin_one).cloned());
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
    let session =
        conversation.may_follow_another.then(|| recent.into_iter().chain(before).find(|it| it.is_terminal));
    session.flatten().map_or(Earlier::Nothing, |launch| Earlier::of(&launch, Earlier::Likely))
}
