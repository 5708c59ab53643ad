//! What `test`, `tools`, `call` and `login` share: starting a server just as a launch would have it.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::store::seen::{Seen, SeenStore};
use crate::client::{Connection, Event, Failure};
use crate::config::snapshot::Snapshot;
use crate::launch::choose::Chooser;
use crate::launch::prepare::Preparation;
use crate::select::Pick;
use crate::wire::answers::Answers;
use crate::wire::message::Reply;
use crate::wire::{Hello, TOOLS, name_of};

#[derive(clap::Args)]
pub struct Patience {
    /// How long to wait for each server to start and list [default: its startTimeout, else 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

pub fn snapshot(context: &Context, pick: &Pick) -> Result<Snapshot> {
    let preparation = Preparation { context, lazy_by_default: false, is_dry: false, runs_here: true };
    preparation.all([pick])?.remove(0).snapshot(context)
}

/// The one server that a verb's NAME stands for.
pub fn one(context: &Context, name: &str) -> Result<Snapshot> {
    let selection = Chooser::open(context)?.for_verb(&[name.to_owned()])?;
    match selection.picks.iter().collect::<Vec<_>>()[..] {
        [pick] => snapshot(context, pick),
        _ => Err(Problem::new(format!("`{name}` is not one server")).help("`mcpsel ++` lists them")),
    }
}

pub struct Visit {
    pub connection: Connection,
    pub answers: Answers,
}

impl Visit {
    /// Looks at the server as an agent sees it, and remembers what it costs.
    pub async fn look(
        context: &Context,
        snapshot: &Snapshot,
        patience: &Patience,
    ) -> Result<(Answers, Seen), Failure> {
        // Some servers offer more tools to a client that they can ask things.
        let capabilities = json!({ "roots": {}, "sampling": {}, "elicitation": {} });
        let Self { connection, answers } = Self::open(context, snapshot, patience, capabilities).await?;
        connection.close("").await;
        let seen = connection.seen(&answers);
        SeenStore::of(context).set(&snapshot.key, &seen);
        Ok((answers, seen))
    }

    pub async fn open(
        context: &Context,
        snapshot: &Snapshot,
        patience: &Patience,
        capabilities: Value,
    ) -> Result<Self, Failure> {
        let millis = patience
            .timeout
            .map(|seconds| u64::from(seconds) * 1000)
            .or(snapshot.server.options.start_timeout_ms);
        let limit = Duration::from_millis(millis.unwrap_or(30_000));
        let (events, mut asked) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(event) = asked.recv().await {
                if let Event::Request { method, answer, .. } = event {
                    let _ = answer.send(if method == "roots/list" {
                        Reply::of(&json!({ "roots": [] }))
                    } else {
                        Reply::not_found()
                    });
                }
            }
        });
        let mut snapshot = snapshot.clone();
        snapshot.server.options.start_timeout_ms = u64::try_from(limit.as_millis()).ok();
        let prepared = Connection::prepare(&snapshot, context).await?;
        let connection = Connection::open(prepared, &Hello::own(capabilities), limit, false, events).await?;
        match tokio::time::timeout(limit, connection.survey()).await {
            Ok(Ok(answers)) => Ok(Self { connection, answers }),
            Ok(Err(failure)) => Err(Failure::Down(connection.close(&failure.to_string()).await)),
            Err(_) => Err(Failure::Down(
                connection
                    .close(&format!("it did not list within {}", humantime::format_duration(limit)))
                    .await,
            )),
        }
    }
}

/// The tools that the entry's filter lets through.
pub fn offered_tools(snapshot: &Snapshot, answers: &Answers) -> Vec<Value> {
    let mut tools = answers.items(TOOLS);
    tools.retain(|tool| snapshot.server.options.filter.allows(name_of(tool)));
    tools
}

/// A server's failure is a finding about it, not a failure of mcpsel's.
pub fn finding(snapshot: &Snapshot, failure: &Failure) -> Problem {
    let text = failure.to_string();
    let mut lines = text.lines();
    Problem::new(lines.next().unwrap_or_default()).about_server(&snapshot.name).help_lines(lines).exit_with(1)
}
