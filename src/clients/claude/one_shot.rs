//! `claude -p`, which has no setting that requires a server, but does wait for each one.

use std::time::Duration;

use super::files::config_folder;
use crate::base::paths::Context;
use crate::clients::agent::one_shot::{OneShot, reads_a_stream};
use crate::config::document::read_or_skip;
use crate::config::prepared::PreparedServer;

const WAIT_VARIABLE: &str = "MCP_TIMEOUT";
const USUAL_WAIT: Duration = Duration::from_secs(30);

pub const ONE_SHOT: OneShot = OneShot {
    is_asked_for: |line| line.has("-p --print") && !reads_a_stream(line),
    required_key: None,
    start_wait,
    wait_setting: Some(WAIT_VARIABLE),
    may_hold_login,
};

fn start_wait(context: &Context, server: &PreparedServer) -> Duration {
    let millis = server.variables.agents_var(context, WAIT_VARIABLE).and_then(|it| it.to_str()?.parse().ok());
    millis.filter(|millis| *millis > 0).map_or(USUAL_WAIT, Duration::from_millis)
}

/// Its file has each login under `NAME|DIGEST`. Reading a keychain could ask the user, so that is left alone.
fn may_hold_login(context: &Context, name: &str) -> bool {
    let is_its = |key: &str| key.rsplit_once('|').is_some_and(|(server, _)| server == name);
    context.os.has_keychain
        || read_or_skip(config_folder(context).join(".credentials.json"))
            .is_some_and(|root| root.members_at(&["mcpOAuth"]).any(|login| is_its(login.name())))
}
