//! `top`: the overview live, with keys to act on it and a pane that follows the log.

mod model;
mod screen;
mod view;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use model::{Intent, Model, Update};
use screen::Screen;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::control;
use super::survey::Surveyor;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::state::log::{Follower, Stream};
use crate::wire::transport::block_on;

/// How long the screen may lag behind the log, and behind the servers' states.
const LOG_INTERVAL: Duration = Duration::from_millis(250);
const SURVEY_INTERVAL: Duration = Duration::from_secs(2);

/// `configured` are the names of all servers, so that those in no session can be listed too.
pub fn run(context: &Context, configured: Vec<String>) -> Result<()> {
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        return Err(Problem::new("`top` needs a terminal").help("`mcpsel ps` prints the same once"));
    }
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_signalled)).map_err(Problem::new)?;
    }
    let shown = show(context, Model::new(configured), &is_signalled);
    shown.map_err(|error| Problem::new(format!("cannot use the terminal: {error}")))
}

fn show(context: &Context, mut model: Model, is_signalled: &AtomicBool) -> std::io::Result<()> {
    let mut screen = Screen::open()?;
    let (updates, received) = mpsc::channel();
    let (look_now, asked_to_look) = mpsc::channel();
    survey_in_background(context.clone(), updates.clone(), asked_to_look);
    let mut followers =
        [Stream::Calls, Stream::Lifecycle, Stream::Stderr].map(|stream| Follower::new(context, stream));
    let mut is_stale = true;
    while !is_signalled.load(Ordering::Relaxed) {
        let mut records = Vec::new();
        followers.iter_mut().for_each(|follower| follower.read(|record| records.push(record)));
        for update in received.try_iter().chain((!records.is_empty()).then_some(Update::Log(records))) {
            model.update(update);
            is_stale = true;
        }
        if screen.measure() || is_stale {
            screen.draw(view::lines(&mut model, screen.height, screen.width))?;
        }
        // The first survey is waited for more closely, so that the table appears at once.
        let key = screen.key_within(if model.has_surveyed { LOG_INTERVAL } else { LOG_INTERVAL / 25 })?;
        is_stale = key.is_some();
        match key.and_then(|key| model.press(&key)) {
            Some(Intent::Quit) => break,
            Some(Intent::Act(target, verb)) => {
                let updates = updates.clone();
                let look_now = look_now.clone();
                // A start may take a minute, and the screen has to stay alive.
                std::thread::spawn(move || {
                    let mut controller = control::Controller::new(verb, false);
                    let _ = updates.send(Update::Acted(block_on(controller.carry_out(&target.0, &target.1))));
                    let _ = look_now.send(());
                });
            }
            None => {}
        }
    }
    Ok(())
}

fn survey_in_background(context: Context, updates: Sender<Update>, asked_to_look: Receiver<()>) {
    std::thread::spawn(move || {
        let mut surveyor = Surveyor::default();
        block_on(async {
            while updates.send(Update::Overview(surveyor.look(&context).await)).is_ok() {
                let _ = asked_to_look.recv_timeout(SURVEY_INTERVAL);
            }
            Ok(())
        })
    });
}
