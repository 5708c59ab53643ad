//! `group`: define a group in the master file, or in the team's.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::editing::group;

#[derive(clap::Args)]
pub struct Args {
    /// The group; one that exists is replaced, or extended if it is its own first selector
    name: String,
    /// Its members, such as `+jira +work +-slack +github:get_issue +skill/pdf`
    #[arg(required = true)]
    selectors: Vec<String>,
    /// Write it to the project's .mcpsel.json, for the whole team
    #[arg(long)]
    project: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        group::define(context, &self.name, &self.selectors, self.project)
    }
}
