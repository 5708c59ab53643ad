//! `hub join`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::document::{read_limited, read_text};
use crate::config::snapshot::Lineup;
use crate::engine::mode::RunMode;
use crate::hub::invite::Invite;
use crate::hub::joining::{JoinedMachine, OFFER_LIMIT, can_be_offered};
use crate::launch::serving;
use crate::ui::prompt::Prompt;
use crate::wire::transport;

const INVITE_LIMIT: u64 = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// The servers to offer
    #[arg(required = true)]
    selectors: Vec<String>,
    /// The file with the invite, or `-` to paste it or pipe it in [default: the one that worked last]
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    invite: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let lineup = serving::lineup(context, "hub join", &self.selectors)?;
        check_offer(&lineup)?;
        let (invite, is_remembered) = match &self.invite {
            Some(path) => (read_invite(path)?, false),
            None => Invite::remembered(context)?
                .map_or_else(|| ask().map(|new| (new, false)), |old| Ok((old, true)))?,
        };
        let engine = serving::engine(context, lineup, RunMode::ManyClients);
        let machine = JoinedMachine::new(&engine, &invite, is_remembered)?;
        transport::block_on(engine.run(machine.stay_joined()))
    }
}

fn check_offer(Lineup { servers, .. }: &Lineup) -> Result<()> {
    if !(1..=OFFER_LIMIT).contains(&servers.len()) {
        return Err(Problem::new(format!(
            "a machine offers from 1 to {OFFER_LIMIT} servers, and {} are selected",
            servers.len()
        ))
        .help("name the servers to offer, as in `mcpsel hub join +git +files`"));
    }
    match servers.iter().find(|server| !can_be_offered(&server.name)) {
        Some(odd) => Err(Problem::new(format!("the name `{}` cannot be offered to a hub", odd.name))
            .help("with `mcpsel rename OLD NEW`, give it a name of at most 64 letters, digits, spaces, dots, dashes and underscores")),
        None => Ok(()),
    }
}

fn read_invite(path: &Path) -> Result<Invite> {
    if path == Path::new("-") && std::io::stdin().is_terminal() {
        return ask();
    }
    if path == Path::new("-") {
        return Invite::parse(&read_limited(std::io::stdin(), 0, Path::new("stdin"), INVITE_LIMIT)?);
    }
    // The line itself would be in the shell's history and in `ps`, so it is neither taken nor repeated.
    if Invite::parse(&path.to_string_lossy()).is_ok() {
        return Err(Problem::new("--invite takes a file, so that the secret stays off the command line")
            .help("give `--invite -`, and then paste the line or pipe it in"));
    }
    let text = read_text(path, INVITE_LIMIT)?;
    Invite::parse(&text.ok_or_else(|| Problem::io("read", path, "there is no such file"))?)
}

fn ask() -> Result<Invite> {
    let none = || {
        Problem::new("this machine has no invite").help(
            "on the hub, run `mcpsel hub invite MACHINE --at HOST:PORT`; give its line with `--invite FILE`",
        )
    };
    if !std::io::stdin().is_terminal() {
        return read_invite(Path::new("-")).map_err(|_| none());
    }
    Invite::parse(&Prompt::open().ok_or_else(none)?.secret("Paste the hub's invite")?)
}
