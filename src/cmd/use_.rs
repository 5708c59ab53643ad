//! `use`: this project's default for plain launches.

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::store::project::ProjectStore;
use crate::base::text::{printable, shell_line};
use crate::launch::choose::Chooser;
use crate::select::words::{self, Keyword};
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// What a launch with no selector is to load here
    selectors: Vec<String>,
    /// Forget the default
    #[arg(long, conflicts_with = "selectors")]
    clear: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let (store, project) = (ProjectStore::of(context), abbreviated(&context.project));
        let words = words::of_verb(&self.selectors);
        if self.clear {
            store.clear_default()?;
            ui::note(format_args!("{project} has no default now"));
        } else if let Some(keyword) =
            [Keyword::Dry, Keyword::List].into_iter().find(|keyword| keyword.is_in(&words))
        {
            return Err(Problem::new(format!(
                "`{}` launches nothing, so it cannot be a default",
                keyword.word()
            )));
        } else if !words.is_empty() {
            let selection = Chooser::open(context)?.choose(&words)?;
            selection.picks.iter().try_for_each(|pick| pick.entry.server().map(drop))?;
            store.set_default(&selection.words)?;
            ui::note(format_args!("a plain launch in {project} now loads {}", shell_line(&selection.words)));
        } else if let Some(default) = store.default()? {
            ui::print(format!("{}\n", printable(&shell_line(default))))?;
        } else {
            ui::note(format_args!("{project} has no default; save one with `mcpsel use +name …`"));
        }
        Ok(())
    }
}
