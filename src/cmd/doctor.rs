//! `doctor`: everything that can be checked without starting a server.

use std::process::ExitCode;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::doctor;
use crate::editing::credentials::move_credentials;
use crate::optimize::advice;
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// First move the master file's plain-text credentials into private files
    #[arg(long)]
    fix: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        // Under Nushell, the agents' names lead to links.
        crate::shell::call::take_links_off_path();
        if self.fix {
            move_credentials(context)?;
        }
        let report = doctor::check(context);
        if self.json {
            ui::print_json(&report.json())?;
        } else {
            ui::print(report.text())?;
            advice::for_all(context).inspect(|advice| ui::note(advice));
        }
        Ok(ExitCode::from(u8::from(!report.findings.is_empty())))
    }
}
