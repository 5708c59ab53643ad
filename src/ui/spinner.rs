//! A sign of life during a wait.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::base::text::printable;

/// Shows a spinner on stderr while `work` runs, if that is a terminal, and leaves nothing behind.
pub fn during<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(80));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}

/// For a long wait: `work` is given a function that shows its latest step. Without a terminal, only the title
/// is printed.
pub fn with_progress<T>(title: &str, work: impl FnOnce(&dyn Fn(&str)) -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {prefix}, {elapsed}  {wide_msg:.dim}");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_prefix(printable(title).into_owned());
    if spinner.is_hidden() {
        super::note(title);
    }
    spinner.enable_steady_tick(Duration::from_millis(80));
    let outcome = work(&|step| spinner.set_message(step.to_owned()));
    spinner.finish_and_clear();
    outcome
}
