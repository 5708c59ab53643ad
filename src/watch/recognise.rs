//! Finding, among an agent's processes, the servers that it started by itself.

use std::collections::{HashMap, HashSet};

use crate::base::os::processes::{self, Process, Tree};
use crate::state::sessions::{Session, SessionServer, mark};

pub struct Recognised<'a> {
    /// The process of each server that seems to be running, by the server's name.
    pub found: HashMap<&'a str, Process>,
    /// Whether the agent has a process that fits no server. A script may have replaced itself with it.
    pub has_stranger: bool,
}

/// `others` are processes that are known to be something else, together with all below them.
pub fn direct_servers<'a>(
    tree: &Tree,
    session: &Session,
    servers: &[&'a SessionServer],
    others: &HashSet<u32>,
) -> Recognised<'a> {
    let mut found = HashMap::new();
    let mut has_stranger = false;
    // A launcher such as npx has much the same words as the server below it, so the search goes level by level.
    let mut level = tree.children(session.process.pid).to_vec();
    while !level.is_empty() && found.len() < servers.len() {
        level.retain(|process| !others.contains(&process.pid));
        level.sort_by_key(|process| (process.start, process.pid));
        let mut fits = Vec::new();
        for process in &level {
            let marks = marks_of(process.pid, session);
            fits.extend(
                servers.iter().filter_map(|server| Some((fit(&server.marks, &marks)?, *server, *process))),
            );
        }
        fits.sort_by_key(|(fit, ..)| std::cmp::Reverse(*fit));
        let mut taken = HashSet::new();
        for (_, server, process) in fits {
            if !found.contains_key(server.name.as_str()) && taken.insert(process.pid) {
                found.insert(server.name.as_str(), process);
            }
        }
        let unexplained = level.iter().filter(|process| !taken.contains(&process.pid));
        has_stranger |= unexplained.clone().any(|process| {
            tree.children(process.pid).is_empty() && !marks_of(process.pid, session).is_empty()
        });
        level = unexplained.flat_map(|process| tree.children(process.pid)).copied().collect();
    }
    Recognised { found, has_stranger }
}

/// The marks of a process's words. A part of the agent itself has none, since its prompt could say anything.
fn marks_of(pid: u32, session: &Session) -> HashSet<String> {
    let args = processes::arguments(pid);
    let words: Vec<_> = args.iter().flat_map(|arg| arg.split_whitespace()).collect();
    let agent = session.origin.known_agent.as_deref().unwrap_or(&session.agent);
    let is_agent = words.iter().take(2).any(|word| word.rsplit('/').next() == Some(agent));
    words.into_iter().filter(|_| !is_agent).take(200).map(mark).collect()
}

/// How well a process's words fit a server's, the greater the better. The first of those is the program, which
/// often gives way to another: `npx pkg` shows as `npm exec pkg`. So it is enough that the arguments fit.
fn fit(server: &[String], process: &HashSet<String>) -> Option<(bool, usize)> {
    let (program, args) = server.split_first()?;
    let has_program = process.contains(program);
    let matched = args.iter().filter(|arg| process.contains(*arg)).count();
    let is_enough = if args.is_empty() {
        has_program
    } else {
        matched == args.len() || (has_program && matched * 3 >= args.len() * 2)
    };
    is_enough.then_some((matched == args.len(), matched + usize::from(has_program)))
}
