//! Telling by their times which launch began a conversation, for an agent that makes up its own ids.

use super::{Moment, PastLaunch};

/// How long an agent may take to begin its conversation. A later launch within this time may overtake it.
const START_UP: Moment = 20_000;

/// The same if the agent first asks the user something, such as whether to trust the folder.
pub const LONGEST_WAIT: Moment = 600_000;

pub enum Match<'a> {
    /// This launch began it, or one with the same selection.
    Sure(&'a PastLaunch),
    /// Launches with different selections were starting at once. This is the newest of them.
    Likely(&'a PastLaunch),
    /// Each launch already had its conversation, so this one began inside a session or without mcpsel.
    Unclaimed,
}

/// `launches` are those in the conversation's folder that were to begin one, and `others` are the times at
/// which the other conversations there began. Both are in order, and none is later than the conversation.
pub fn launch_that_began<'a>(launches: &'a [PastLaunch], others: &[Moment]) -> Match<'a> {
    // Of `launches[first..]`, `waiting` have no conversation yet, but there is no telling which.
    let (mut first, mut waiting) = (0, 0_usize);
    let mut others = others.iter().peekable();
    for (position, launch) in launches.iter().enumerate() {
        while others.next_if(|began| **began < launch.at).is_some() {
            waiting = waiting.saturating_sub(1);
        }
        if waiting == 0 || launch.at.saturating_sub(launches[position - 1].at) > START_UP {
            first = position;
            waiting = 0;
        }
        waiting += 1;
    }
    match launches[first..].split_last().filter(|_| waiting > others.count()) {
        Some((newest, rivals)) if rivals.iter().all(|it| it.selectors == newest.selectors) => {
            Match::Sure(newest)
        }
        Some((newest, _)) => Match::Likely(newest),
        None => Match::Unclaimed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::launches::Kind;

    #[test]
    fn a_conversation_belongs_to_the_launch_that_was_waiting_for_one() {
        type Case = (&'static [(Moment, &'static str)], &'static [Moment], &'static str);
        let cases: [Case; 8] = [
            (&[], &[], "unclaimed"),
            (&[(0, "a")], &[], "sure a"),
            (&[(0, "a")], &[1], "unclaimed"),
            (&[(0, "a"), (2, "b")], &[1], "sure b"),
            // The first was quit before it had a conversation.
            (&[(0, "a"), (60, "b")], &[], "sure b"),
            (&[(0, "a"), (1, "b")], &[], "likely b"),
            (&[(0, "a"), (1, "b")], &[2], "likely b"),
            (&[(0, "a"), (1, "a")], &[2], "sure a"),
        ];
        for (launches, others, expected) in cases {
            let launch = |(seconds, word): &(Moment, &str)| PastLaunch {
                at: seconds * 1000,
                folder: String::new(),
                kind: Kind::New,
                is_terminal: true,
                conversation: None,
                selectors: Some(vec![(*word).to_owned()]),
            };
            let past = Vec::from_iter(launches.iter().map(launch));
            let words = |launch: &PastLaunch| launch.selectors.clone().unwrap().concat();
            let found = match launch_that_began(&past, &Vec::from_iter(others.iter().map(|it| it * 1000))) {
                Match::Sure(launch) => format!("sure {}", words(launch)),
                Match::Likely(launch) => format!("likely {}", words(launch)),
                Match::Unclaimed => "unclaimed".to_owned(),
            };
            assert_eq!(found, expected, "{launches:?} {others:?}");
        }
    }
}
