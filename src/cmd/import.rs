//! `import`: copy other clients' servers into the master file.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::editing::import::Import;

#[derive(clap::Args)]
pub struct Args {
    /// A client such as `cursor`, `project`, one server as `github@cursor`, or any client's config file [default: your servers for every project]
    #[arg(value_name = "SOURCE|NAME@SOURCE|FILE", value_hint = clap::ValueHint::FilePath)]
    sources: Vec<String>,
    /// Update the copies whose originals have changed; with no source, do only that
    #[arg(short, long)]
    force: bool,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        Import { sources: &self.sources, force: self.force, dry_run: self.dry_run }.run(context)
    }
}
