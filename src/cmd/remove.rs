//! `remove`: take servers or groups out of the master file.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::editing::remove::remove;

#[derive(clap::Args)]
pub struct Args {
    /// Servers, settings or groups; servers and groups are also taken out of the groups that hold them
    #[arg(required = true)]
    names: Vec<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        remove(context, &self.names)
    }
}
