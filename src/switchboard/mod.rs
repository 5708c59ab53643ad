//! The switchboard: one server in front of many.

mod arguments;
mod forward;
mod front;
pub mod listen;
mod own_tools;
mod search;
mod session;
mod upstream;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indexmap::IndexMap;
use tokio::sync::broadcast;

use crate::base::paths::Context;
use crate::base::store::call_log::CallLog;
use crate::base::sync::lock;
use crate::config::filter::ToolFilter;
use crate::config::snapshot::{Lineup, Snapshot};
use crate::wire::lines::Lines;
use crate::wire::{self, Era, Hello, List};
use front::Front;
use upstream::Upstream;

/// Set for the servers that a switchboard starts, so that none of them can be that switchboard again.
pub const INSIDE: &str = "MCPSEL_INSIDE_SWITCHBOARD";

/// Some clients open a session for each task, and should not wait for a start each time.
const KEPT_UNUSED: Duration = Duration::from_secs(30);

/// The servers within one client's reach, by position, each with a filter on top of its own.
type Seats = IndexMap<usize, ToolFilter>;

struct Member {
    snapshot: Snapshot,
    /// The name of its tool, and the prefix of its own tools' names.
    handle: String,
}

pub struct Board {
    context: Context,
    members: Vec<Member>,
    groups: IndexMap<String, Seats>,
    is_flat: bool,
    log: CallLog,
    /// Clients that introduce themselves alike share a process.
    pool: Mutex<HashMap<(usize, String), Arc<Upstream>>>,
    changes: broadcast::Sender<(usize, List)>,
}

impl Board {
    pub fn new(context: &Context, lineup: Lineup, is_flat: bool) -> Arc<Self> {
        let position = |name: &str| lineup.servers.iter().position(|server| server.name == name);
        let seats = |group: IndexMap<String, ToolFilter>| {
            group.into_iter().filter_map(|(name, filter)| Some((position(&name)?, filter))).collect()
        };
        let mut groups: IndexMap<_, Seats> =
            lineup.groups.into_iter().map(|(name, group)| (name, seats(group))).collect();
        groups.retain(|_, seats| !seats.is_empty());
        let mut taken: HashSet<_> = own_tools::NAMES.map(str::to_owned).into();
        let members = lineup.servers.into_iter().map(|snapshot| {
            let legal =
                snapshot.name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' });
            let mut handle = legal.take(40).collect::<String>().replace("__", "-");
            if handle.is_empty() || !taken.insert(handle.clone()) {
                handle = format!("{handle}-{}", &crate::base::store::digest(&snapshot.name)[..4]);
            }
            Member { snapshot, handle }
        });
        Arc::new(Self {
            context: context.clone(),
            members: members.collect(),
            groups,
            is_flat,
            log: CallLog::of(context),
            pool: Mutex::default(),
            changes: broadcast::Sender::new(64),
        })
    }

    fn everyone(&self) -> Seats {
        (0..self.members.len()).map(|at| (at, ToolFilter::default())).collect()
    }

    /// The server or group of that name, as far as it is among `within`.
    fn named(&self, name: &str, within: &Seats) -> Option<Seats> {
        let by_name = self.members.iter().position(|member| member.snapshot.name == name);
        let server = by_name.or_else(|| self.members.iter().position(|member| member.handle == name));
        let mut seats = server
            .map(|at| [(at, ToolFilter::default())].into())
            .or_else(|| self.groups.get(name).cloned())?;
        seats.retain(|at, filter| within.get(at).inspect(|outer| filter.narrow(outer)).is_some());
        Some(seats).filter(|seats| !seats.is_empty())
    }

    fn upstream(self: &Arc<Self>, at: usize, hello: &Hello, session: u64) -> Arc<Upstream> {
        let client = match hello.era {
            // It says who it is with each request, so one process serves them all.
            Era::Stateless => String::new(),
            // A server keeps one client's roots, and they say what it may touch.
            Era::Handshake if !hello.capabilities["roots"].is_null() => session.to_string(),
            Era::Handshake => hello.identity(),
        };
        let key = (at, client);
        lock(&self.pool).entry(key).or_insert_with(|| Upstream::new(self.clone(), at, hello.clone())).clone()
    }

    /// Stops, after a while, the servers that were started for clients that have all gone.
    fn tidy_later(self: Arc<Self>) {
        let tidy = async move {
            tokio::time::sleep(KEPT_UNUSED).await;
            let is_unused = |key: &(usize, String), upstream: &mut Arc<Upstream>| {
                !key.1.is_empty() && upstream.users().is_empty() && !upstream.is_busy()
            };
            let unused: Vec<_> = lock(&self.pool).extract_if(is_unused).collect();
            futures::future::join_all(
                unused.iter().map(|(_, upstream)| upstream.stop("its clients have gone")),
            )
            .await;
        };
        let _ = tokio::runtime::Handle::try_current().map(|runtime| runtime.spawn(tidy));
    }

    /// Serves one client until it goes.
    pub async fn serve_stdio(self: Arc<Self>, answers_discover: bool) {
        wire::stdio::serve(Arc::new(Front::new(&self, self.everyone())), Lines::default(), answers_discover)
            .await;
        let upstreams: Vec<_> = lock(&self.pool).values().cloned().collect();
        futures::future::join_all(upstreams.iter().map(|upstream| upstream.stop("the client has gone")))
            .await;
    }
}
