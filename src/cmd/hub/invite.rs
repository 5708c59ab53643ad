//! `hub invite` and `hub revoke`.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::hub::accepting::local;
use crate::hub::accepting::roster::Roster;
use crate::hub::invite;
use crate::hub::tls::Identity;
use crate::ui;

#[derive(clap::Args)]
pub struct Invite {
    /// The machine's name, as in `+git@laptop`
    machine: String,
    /// Where the machine reaches the tunnel; behind a reverse proxy it may be an https URL
    #[arg(long, value_name = "HOST:PORT", value_parser = invite::tunnel_url)]
    at: String,
}

impl Invite {
    pub fn run(&self, context: &Context) -> Result<()> {
        let machine = self.machine.clone();
        let url = self.at.clone();
        let certificate = Identity::of(context)?.fingerprint();
        let (token, replaces_one) = Roster::invite(context, &machine)?;
        ui::print(invite::Invite { url, machine, token, certificate }.line() + "\n")?;
        if replaces_one {
            ui::note(format_args!("the earlier invite of `{}` no longer works", self.machine));
        }
        ui::note(format_args!(
            "keep that line secret; on `{}`, run `mcpsel hub join SELECTOR…{}` and paste it",
            self.machine,
            if replaces_one { " --invite -" } else { "" }
        ));
        if let Some((listen, hub)) = local::running_hub(context)?
            && self.at.ends_with(&format!(":{}/", listen.port()))
            && hub.tunnel.port() != listen.port()
        {
            ui::note(format_args!(
                "{} is the hub's port for clients, and machines join at {}; unless you forward it, invite again with that",
                listen.port(),
                hub.tunnel.port()
            ));
        }
        local::reload(context)
    }
}

#[derive(clap::Args)]
pub struct Revoke {
    /// The machine's name
    machine: String,
}

impl Revoke {
    pub fn run(&self, context: &Context) -> Result<()> {
        Roster::revoke(context, &self.machine)?;
        local::reload(context)?;
        ui::note(format_args!("`{}` is cut off, and its invite no longer works", self.machine));
        Ok(())
    }
}
