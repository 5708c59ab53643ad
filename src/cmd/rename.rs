//! `rename`: another name for a server or group of the master file, everywhere that mcpsel has it.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::editing::rename::rename;

#[derive(clap::Args)]
pub struct Args {
    /// A server or group of the master file
    old: String,
    /// Its new name; groups, saved defaults and logins follow
    new: String,
    /// Rename it even if an agent's rule or hook would no longer apply to it
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        rename(context, &self.old, &self.new, self.force)
    }
}
