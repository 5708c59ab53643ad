//! A sign of life on stderr during a wait. It shows only on a terminal, and leaves nothing behind.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::note::note;
use super::text::one_line;

/// It spins until it is dropped.
fn start(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are in this file");
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.set_style(style.tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "));
    spinner.enable_steady_tick(Duration::from_millis(80));
    spinner
}

/// A spinner that shows its prefix, the time that has passed, and its message.
pub fn timed() -> ProgressBar {
    start("{spinner} {prefix}, {elapsed}  {wide_msg:.dim}")
}

pub fn during<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = start("{spinner} {wide_msg}").with_message(message.to_owned());
    work()
}

/// For a long wait: `work` is given a function that shows its latest step. Without a terminal, only the title
/// is printed.
pub fn with_progress<T>(title: &str, work: impl FnOnce(&dyn Fn(&str)) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        note(title);
    }
    let spinner = timed().with_prefix(one_line(title));
    work(&|step| spinner.set_message(one_line(step)))
}
