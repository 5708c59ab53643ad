//! `top`: the overview live, with keys to act on it and a pane that follows the log.

mod model;
mod view;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use super::control;
use super::survey::Surveyor;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::state::log::{Follower, Stream};
use crate::wire::transport::block_on;
use model::{Intent, Model, Update};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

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
    exit_when_terminal_goes();
    // This also restores the terminal on a panic.
    let shown = ratatui::try_init().and_then(|mut terminal| {
        let outcome = show(&mut terminal, context, Model::new(configured), &is_signalled);
        let _ = terminal.show_cursor();
        outcome
    });
    let _ = ratatui::try_restore();
    shown.map_err(|error| Problem::new(format!("cannot use the terminal: {error}")))
}

/// Once the terminal has hung up, crossterm retries its read for ever and never returns to our loop.
fn exit_when_terminal_goes() {
    std::thread::spawn(|| {
        while rustix::termios::tcgetattr(std::io::stdin()).is_ok() {
            std::thread::sleep(LOG_INTERVAL);
        }
        std::process::exit(128 + SIGHUP);
    });
}

fn show(
    terminal: &mut DefaultTerminal,
    context: &Context,
    mut model: Model,
    is_signalled: &AtomicBool,
) -> std::io::Result<()> {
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
        if std::mem::take(&mut is_stale) {
            terminal.draw(|frame| view::draw(frame, &mut model))?;
        }
        // The first survey is waited for more closely, so that the table appears at once.
        if !event::poll(if model.has_surveyed { LOG_INTERVAL } else { LOG_INTERVAL / 25 })? {
            continue;
        }
        is_stale = true;
        let Event::Key(key) = event::read()? else { continue };
        match (key.kind != KeyEventKind::Release).then(|| model.press(key)).flatten() {
            Some(Intent::Quit) => break,
            Some(Intent::Act(target, verb)) => {
                let (updates, look_now) = (updates.clone(), look_now.clone());
                // A start may take a minute, and the screen has to stay alive.
                std::thread::spawn(move || {
                    let mut order = control::Order::new(verb, false);
                    let _ = updates.send(Update::Acted(block_on(order.carry_out(&target.0, &target.1))));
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
