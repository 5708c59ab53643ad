//! Running the selected servers' `${cmd:}` before the agent starts. An agent drops a server whose start
//! fails without a word, so this is the last moment at which a locked password manager can be reported.
//! The output stays in this process: the server's own start runs the command again.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::secret_command::SecretCommands;
use crate::base::sync::lock;
use crate::clients::agent::chosen::Chosen;
use crate::config::prepared::PreparedServer;
use crate::config::references::resolve::Resolver;
use crate::engine::cache::has_lists;
use crate::ui::terminal::SavedModes;

const COMMANDS_AT_ONCE: usize = 32;

/// Whether the server has a command that would run as soon as the agent starts.
pub fn runs_command_at_start(context: &Context, chosen: &Chosen) -> bool {
    let has_command = chosen.server.values().iter().any(|(_, value)| value.runs_command());
    has_command && !waits_for_a_call(context, chosen)
}

pub fn waits_for_a_call(context: &Context, chosen: &Chosen) -> bool {
    chosen.server.options.lazy.is_some()
        && chosen.snapshot(context).is_ok_and(|snapshot| has_lists(context, &snapshot))
}

/// Does the work for each item, several at a time.
pub fn side_by_side<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let waiting = std::sync::Mutex::new(items.iter());
    let next = || lock(&waiting).next();
    std::thread::scope(|scope| {
        for _ in 0..items.len().min(COMMANDS_AT_ONCE) {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}

/// Runs the servers' commands side by side, and checks each server with their output.
pub fn check(
    context: &Context,
    servers: &[&PreparedServer],
    runs_here: bool,
    commands: &SecretCommands,
) -> Vec<Result<()>> {
    if servers.is_empty() {
        return Vec::new();
    }
    // A command that is killed at its password prompt would leave the terminal without echo.
    let _modes = SavedModes::of_terminal();
    let resolver = |server| Resolver::running_commands(context, server, commands.clone());
    let values =
        servers.iter().flat_map(|server| server.values().into_iter().map(move |value| (*server, value)));
    let values: Vec<_> = values.filter(|(_, (_, value))| value.runs_command()).collect();
    // `commands` keeps each result for the check below.
    side_by_side(&values, |(server, (field, value))| drop(resolver(server).value(*field, value)));
    servers.iter().map(|server| resolver(server).check(server, runs_here)).collect()
}
