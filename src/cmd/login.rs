//! `login`: OAuth in the browser, for a remote server that mcpsel itself connects to.

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::references::resolve::Resolver;
use crate::engine::definition::ResolvedRemote;
use crate::launch::probe;
use crate::net::oauth::login::LoginRequest;
use crate::net::oauth::stored::LoginFiles;
use crate::ui;
use crate::wire::transport;

#[derive(clap::Args)]
pub struct Args {
    /// The server
    name: String,
    /// Delete the stored login instead
    #[arg(long)]
    forget: bool,
    /// Accept this issuer name from the login provider, though it differs from the provider's address
    #[arg(long, value_name = "URL", conflicts_with = "forget")]
    issuer: Option<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let snapshot = probe::one(context, &self.name)?;
        let name = &snapshot.name;
        let remote = snapshot.server.remote().ok_or_else(|| {
            Problem::new(format!("`{name}` is a local server, and has no login"))
                .help("if it needs a token, put that in its `env` with `mcpsel edit`")
        })?;
        let address = ResolvedRemote::of(name, remote, &Resolver::live(context, &snapshot.server))
            .map_err(|problem| problem.about_server(name))?;
        if self.forget {
            LoginFiles::of(context, name, &address.url).forget()?;
            ui::note(format_args!("no login is stored for `{name}` now"));
            return Ok(());
        }
        let accepted_issuer = self.issuer.as_deref();
        let request = LoginRequest { context, address: &address, settings: &remote.oauth, accepted_issuer };
        let login = request.run(|url| open_in_browser(context, url));
        transport::block_on(login).map_err(|problem| problem.about_server(name))?;
        ui::note(format_args!("logged in to `{name}`"));
        Ok(())
    }
}

fn open_in_browser(context: &Context, url: &str) {
    ui::note(format_args!("log in at {url}"));
    ui::browser::open(context, url);
}
