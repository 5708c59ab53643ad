//! Running the selected servers' `${cmd:}` before the agent starts. An agent drops a server whose start
//! fails without a word, so this is the last moment at which a locked password manager can be reported.
//! The output is thrown away: the server's own start runs the command again.

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::secret_command::SecretCommands;
use crate::base::sync::lock;
use crate::config::resolve::Resolver;
use crate::config::server::Server;
use crate::engine::cache::has_lists;
use crate::select::Chosen;
use crate::ui::terminal::SavedModes;

const COMMANDS_AT_ONCE: usize = 32;

/// Whether the server has a command that would run as soon as the agent starts.
pub fn runs_command_at_start(context: &Context, chosen: &Chosen) -> bool {
    let has_command = chosen.server.values().iter().any(|(_, value)| value.runs_command());
    let waits_for_a_call = || {
        chosen.server.options.lazy.is_some()
            && chosen.snapshot(context).is_ok_and(|snapshot| has_lists(context, &snapshot))
    };
    has_command && !waits_for_a_call()
}

/// Runs the servers' commands side by side, and checks each server with their output.
pub fn check(context: &Context, servers: &[&Server], runs_here: bool) -> Vec<Result<()>> {
    if servers.is_empty() {
        return Vec::new();
    }
    // A command that is killed at its password prompt would leave the terminal without echo.
    let _modes = SavedModes::of_terminal();
    let commands = SecretCommands::default();
    let resolver = |server| Resolver::running_commands(context, server, commands.clone());
    let values =
        servers.iter().flat_map(|server| server.values().into_iter().map(move |value| (*server, value)));
    let values: Vec<_> = values.filter(|(_, (_, value))| value.runs_command()).collect();
    let waiting = std::sync::Mutex::new(values.iter());
    let next = || lock(&waiting).next();
    std::thread::scope(|scope| {
        for _ in 0..values.len().min(COMMANDS_AT_ONCE) {
            scope.spawn(|| {
                while let Some((server, (field, value))) = next() {
                    // `commands` keeps the result for the check below.
                    let _ = resolver(server).value(*field, value);
                }
            });
        }
    });
    servers.iter().map(|server| resolver(server).check(server, runs_here)).collect()
}
