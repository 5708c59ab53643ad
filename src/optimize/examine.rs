//! Watching a server for a moment, to see what it costs and whether it does anything without being called.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::base::os::processes::{self, Tree};
use crate::engine::cache::lists::Tools;
use crate::engine::cause::Failure;
use crate::engine::definition::Definition;
use crate::engine::probe::Probe;
use crate::launch::probe;

/// What a server says this soon after its start is about that start.
const TIME_TO_SETTLE: Duration = Duration::from_secs(1);
const TIME_TO_WATCH: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub start_ms: u64,
    /// In bytes, for its whole process tree.
    pub memory: u64,
}

impl Footprint {
    pub fn of(probe: &Probe) -> Self {
        let memory = family(probe).into_iter().filter_map(processes::memory).sum();
        Self { start_ms: probe.opened.summary(&probe.tools).start_ms, memory }
    }
}

/// What a server does without being called. It would not get to do that if it were lazy.
#[derive(Clone, Copy)]
pub enum OwnWork {
    Channel,
    Port,
    Notifications,
    LateTools,
}

impl OwnWork {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Channel => "it offers a channel",
            Self::Port => "it listens on a port",
            Self::Notifications => "it keeps sending notifications",
            Self::LateTools => "its tools change after it has started",
        }
    }
}

pub struct Findings {
    pub footprint: Footprint,
    pub own_work: Option<OwnWork>,
    pub asks_for_roots: bool,
    pub tools: Arc<Tools>,
}

fn family(probe: &Probe) -> Vec<u32> {
    probe.pid().map(|pid| Tree::read().family(pid)).unwrap_or_default()
}

pub async fn examine(definition: &Definition) -> Result<Findings, Failure> {
    let probe = probe::as_an_agent(definition).await?;
    let notifications = probe.notifications();
    sleep(TIME_TO_SETTLE).await;
    let at_its_start = notifications.len();
    sleep(TIME_TO_WATCH).await;
    let experiments = probe.opened.introduction.value(&["capabilities", "experimental"]);
    let signs = [
        (!experiments["claude/channel"].is_null(), OwnWork::Channel),
        (processes::any_listens_on_a_port(&family(&probe)), OwnWork::Port),
        (notifications.len() > at_its_start.max(1), OwnWork::Notifications),
        (probe.opened.tools().await.is_ok_and(|now| !now.is_same_as(&probe.tools)), OwnWork::LateTools),
    ];
    let findings = Findings {
        footprint: Footprint::of(&probe),
        own_work: signs.into_iter().find_map(|(is_seen, work)| is_seen.then_some(work)),
        asks_for_roots: probe.was_asked_for_roots(),
        tools: probe.tools.clone(),
    };
    let crash = probe.crash();
    probe.close().await;
    crash.map_or(Ok(findings), Err)
}

/// Whether the server, started in this other way, has the same tools.
pub async fn lists_the_same(definition: &Definition, tools: &Tools) -> Result<bool, Failure> {
    let probe = probe::as_an_agent(definition).await?;
    probe.close().await;
    Ok(probe.tools.is_same_as(tools))
}
