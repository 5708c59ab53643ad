//! Waiting on another mcpsel process for work that has no limit of its own, such as a call or a start.

use std::time::Duration;

use crate::base::os::processes::is_suspended;
use crate::base::patience::MOMENT;

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Returns when the process has stayed suspended for a while, during which `is_waited_for` has held.
pub async fn stays_suspended(pid: Option<u32>, is_waited_for: impl Fn() -> bool) {
    let mut suspended_for = Duration::ZERO;
    while suspended_for < MOMENT {
        tokio::time::sleep(LOOK_EVERY).await;
        let holds_up = is_waited_for() && pid.is_some_and(is_suspended);
        suspended_for = if holds_up { suspended_for + LOOK_EVERY } else { Duration::ZERO };
    }
}
