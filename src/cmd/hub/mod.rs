//! `hub`: servers on machines behind NAT.

mod invite;
mod join;
mod list;
mod start;

use crate::base::paths::Context;
use crate::base::problem::Result;

const EXAMPLE: &str = "For example:
  hub$     mcpsel hub start --listen 8808 --tunnel 0.0.0.0:8809
  hub$     mcpsel hub invite laptop --at hub.example.com:8809
  laptop$  mcpsel hub join +git       (it asks for the invite)
  hub$     claude +git@laptop";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Serve over HTTP, and let machines join
    Start(start::Args),
    /// Print the secret line that lets one machine join
    Invite(invite::Invite),
    /// Offer this machine's servers to a hub
    Join(join::Args),
    /// List the invited machines and their servers
    List(list::Args),
    /// Cut a machine off, and end its invite
    Revoke(invite::Revoke),
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        match &self.verb {
            Verb::Start(args) => args.run(context),
            Verb::Invite(args) => args.run(context),
            Verb::Join(args) => args.run(context),
            Verb::List(args) => args.run(context),
            Verb::Revoke(args) => args.run(context),
        }
    }
}
