//! `start`, `stop` and `restart`, and the hidden verb that reads an entry again for `restart`.

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::launch::reread::Question;
use crate::state::sessions;
use crate::ui;
use crate::watch::control::{self, Controller, Sessions, Verb};
use crate::watch::survey::Surveyor;
use crate::wire::transport::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// The server
    name: String,
    /// The session's id, from `mcpsel ps` [default: the session that this command runs in, or else the only one that has the server]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// In every session that has it
    #[arg(long, conflicts_with = "session")]
    all: bool,
}

impl Args {
    pub fn run(&self, context: &Context, verb: Verb) -> Result<()> {
        let session =
            || self.session.clone().or_else(|| sessions::enclosing(context).map(|session| session.id()));
        let among =
            if self.all { Sessions::All } else { session().map_or(Sessions::TheOnlyOne, Sessions::WithId) };
        block_on(async {
            let overview = Surveyor::default().look(context).await;
            let mut controller = Controller::new(verb, true);
            let mut failures = Vec::new();
            let report =
                |outcome: Result<String>| outcome.map_or_else(|problem| failures.push(problem), ui::note);
            controller.carry_out_in_all(&control::find(&overview, &self.name, &among)?, report).await?;
            failures.pop().map_or(Ok(()), |last| Err(last.caused_by(failures)))
        })
    }
}

/// Takes a question on stdin, and prints the answer.
pub fn reread() -> Result<()> {
    let question: Question = serde_json::from_reader(std::io::stdin().lock()).map_err(Problem::new)?;
    ui::print(serde_json::to_vec(&question.answer()).map_err(Problem::new)?)
}
