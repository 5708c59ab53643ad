//! Subscriptions of both eras, which outlast any one process of a server.

use serde_json::{Map, Value, json};

use crate::engine::session::{Request, Session, View};
use crate::wire::frame::Frame;
use crate::wire::list::List;
use crate::wire::revision::{Handshake, SUBSCRIPTION_KEY};

/// A stateless client's `subscriptions/listen`, which stays open until the client cancels it. One that is only
/// about the lists needs no server, since those cannot change while it is off.
pub async fn listen(session: &Session, request: &Request) -> Frame {
    let client = &session.client;
    let id = &request.caller.id;
    let wanted = request.frame.value(&["notifications"]);
    client.subscribe(id, wanted.clone());
    let _until_the_end = scopeguard::guard((), |()| client.unsubscribe(id));
    // Only a server that the session has joined tells it of changes.
    session.shown().keys().for_each(|name| drop(session.upstream(name, &request.opening)));

    let mut may_change = Vec::from(List::ALL);
    if let Some(name) = session.only() {
        let upstream = session.upstream(name, &request.opening);
        let introduction = match upstream.introduction().await {
            Ok(introduction) if !introduction.is_error() => introduction,
            other => return other.unwrap_or_else(|failure| failure.as_answer(name)),
        };
        let is_about_more =
            |(key, value): (&String, &Value)| !key.ends_with("ListChanged") && *value != json!([]);
        if Handshake::of_introduction(&introduction) == Handshake::Stateless
            && wanted.as_object().into_iter().flatten().any(is_about_more)
        {
            if let Err(failure) = upstream.open().await {
                return failure.as_answer(name);
            }
            loop {
                match upstream.call(request.frame.clone(), &request.caller).await {
                    Ok(last_answer) => return last_answer,
                    Err(_) => upstream.next_process().await,
                }
            }
        }
        let capabilities = introduction.value(&["capabilities"]);
        may_change.retain(|list| {
            session.view != View::Passthrough || capabilities[list.capability()]["listChanged"] == true
        });
    }
    let keys = may_change.into_iter().map(List::subscription_key);
    let granted: Map<_, _> = keys.filter(|key| wanted[key] == true).map(|key| (key, true.into())).collect();
    let acknowledgement =
        Frame::notification("notifications/subscriptions/acknowledged", &json!({ "notifications": granted }));
    client.notify(acknowledgement.with(&["_meta", SUBSCRIPTION_KEY], id.as_json()), Some(id.clone()), false);
    std::future::pending().await
}

/// `resources/subscribe` and `resources/unsubscribe`.
pub async fn to_resource(session: &Session, name: &str, request: &Request) -> Frame {
    let upstream = session.upstream(name, &request.opening);
    let uri = request.frame.text(&["uri"]).unwrap_or_default();
    let audience = &upstream.state.audience;
    if request.frame.method() == "resources/subscribe" {
        let answer = session.forward(name, request.frame.clone(), request).await;
        audience.member(&session.client, |member| {
            member.subscriptions.extend((!answer.is_error()).then_some(uri))
        });
        return answer;
    }
    audience.member(&session.client, |member| member.subscriptions.remove(&uri));
    if upstream.is_off() || audience.subscriptions().contains(&uri) {
        return Frame::result(&json!({}));
    }
    session.forward(name, request.frame.clone(), request).await
}
