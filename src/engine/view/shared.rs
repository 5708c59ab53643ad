//! What a host shows each relay: its one server, and the requests that start, stop and restart it.

use serde_json::json;

use super::merged;
use crate::engine::cause::Stop;
use crate::engine::session::{Request, Session};
use crate::engine::shared::join::{RESTART, START, STOP};
use crate::wire::frame::{Frame, INTERNAL_ERROR};

pub async fn answer(session: &Session, request: &Request) -> Frame {
    let (Some(name), method @ (START | STOP | RESTART)) = (session.only(), request.frame.method()) else {
        return merged::answer(session, request, Vec::new()).await;
    };
    let upstream = session.upstream(name, &request.hello);
    let others = upstream.core.audience.clients().len() - 1;
    let outcome = match method {
        START => upstream.start().await,
        RESTART => upstream.restart(&[], |caller| caller.client.number != session.client.number).await,
        _ => {
            if others == 0 {
                upstream.stop(Stop::Asked).await;
            }
            Ok(())
        }
    };
    match outcome {
        Ok(()) => Frame::result(&json!({ "otherSessions": others })),
        Err(failure) => Frame::error(INTERNAL_ERROR, &failure.to_string()),
    }
}
