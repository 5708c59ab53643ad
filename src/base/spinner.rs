//! A sign of life during a wait. The usual crate for this calls the system's `pow`, and then every launch would
//! have to load `libm`.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use console::{Term, style};

use super::sync::lock;
use super::text::one_line;

const FRAMES: &str = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_TIME: Duration = Duration::from_millis(80);

/// Shows a spinner on stderr while `work` runs, if that is a terminal, and leaves nothing behind. `line` is
/// asked for the text beside each frame, and is given the seconds that have passed.
pub fn showing<T>(line: impl Fn(u64) -> String + Send, work: impl FnOnce() -> T) -> T {
    let (terminal, started) = (Term::stderr(), Instant::now());
    if !terminal.is_term() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_while_working, ended) = channel::<()>();
        scope.spawn(move || {
            for frame in FRAMES.chars().cycle() {
                let (text, width) =
                    (format!("{frame} {}", line(started.elapsed().as_secs())), terminal.size().1.max(2));
                let _ = terminal.write_str(&format!(
                    "\r\x1b[K{}",
                    console::truncate_str(&text, usize::from(width) - 1, "…")
                ));
                if ended.recv_timeout(FRAME_TIME) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
            let _ = terminal.clear_line();
        });
        work()
    })
}

pub fn during<T>(message: &str, work: impl FnOnce() -> T) -> T {
    showing(|_| message.to_owned(), work)
}

/// For a long wait: `work` is given a function that shows its latest step. Without a terminal, only the title
/// is printed.
pub fn with_progress<T>(title: &str, work: impl FnOnce(&dyn Fn(&str)) -> T) -> T {
    if !Term::stderr().is_term() {
        crate::base::note::note(title);
    }
    let step = Mutex::new(String::new());
    let line = |seconds| {
        format!("{}, {seconds}s  {}", one_line(title), style(lock(&step).as_str()).for_stderr().dim())
    };
    showing(line, || work(&|latest| *lock(&step) = one_line(latest)))
}
