//! A sign of life during a wait.

use std::time::Duration;

use indicatif::ProgressBar;

/// Shows a spinner on stderr while `work` runs, if that is a terminal, and leaves nothing behind.
pub fn during<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(80));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}
