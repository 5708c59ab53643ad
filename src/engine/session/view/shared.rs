//! What a host shows each relay: its one server, and the requests that start, stop and restart it.

use serde_json::json;

use super::merged;
use crate::engine::cause::{Cause, StopReason};
use crate::engine::session::{Request, Session};
use crate::engine::shared::join::{IN_USE, RESTART, START, STOP};
use crate::wire::frame::{Frame, INTERNAL_ERROR};

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let (Some(name), method @ (START | STOP | RESTART)) = (session.only(), request.frame.method()) else {
        return merged::answer(session, request, Vec::new()).await;
    };
    let upstream = session.upstream(name, &request.opening);
    if method == STOP {
        // Of sessions that leave together, the last must find itself alone.
        upstream.state.audience.leave(&session.client);
    }
    let others = upstream
        .state
        .audience
        .clients()
        .iter()
        .filter(|other| other.number != session.client.number)
        .count();
    let outcome = match method {
        START => upstream.start().await,
        RESTART => upstream.restart_for(&session.client).await,
        _ => {
            if others == 0 {
                upstream.stop(StopReason::Asked).await;
            }
            Ok(())
        }
    };
    match outcome {
        Ok(()) => Frame::result(&json!({ "otherSessions": others })),
        Err(failure) if matches!(failure.cause(), Cause::InUse) => Frame::error(IN_USE, &failure.to_string()),
        Err(failure) => Frame::error(INTERNAL_ERROR, &failure.to_string()),
    }
}
