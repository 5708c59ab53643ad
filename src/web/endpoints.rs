//! The Endpoints page's data: each running `serve` or hub.

use std::net::{Ipv4Addr, SocketAddr};

use futures::future::join_all;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::workbench;
use crate::base::paths::{Context, abbreviated};
use crate::engine::control::sockets::{self, Socket};
use crate::net::listen::token_path;
use crate::state::sessions;
use crate::wire::control::{Hub, Role, ServedPath, Status};

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');

pub async fn all(context: &Context) -> Value {
    let records = sessions::live(context);
    let mut engines = sockets::statuses(context, None).await;
    let record_of = |status: &Status| records.iter().find(|record| record.id() == status.session);
    engines.retain(|(_, status)| {
        status.role == Role::Serve && record_of(status).is_none_or(|record| record.agent != workbench::AGENT)
    });
    engines.sort_by_key(|(_, status)| (status.listener.is_none(), status.pid));
    let describe = async |(socket, status): &(Socket, Status)| {
        let listener = status.listener.as_ref();
        let hub = listener.and_then(|listener| listener.hub.as_ref());
        json!({
            "session": status.session,
            "agent": record_of(status).map(|record| &record.agent),
            "project": record_of(status).map(|record| abbreviated(&record.project)),
            "servers": status.servers.iter().map(|server| &server.name).collect::<Vec<_>>(),
            "address": listener.map(|listener| reachable(listener.address)),
            "isFlat": listener.is_some_and(|listener| listener.is_flat),
            "isRecording": status.is_recording,
            "tokenFile": token_path(context).to_string_lossy(),
            "paths": socket.paths().await.into_iter().map(|path| with_path(path, hub)).collect::<Vec<_>>(),
            "hub": hub,
            "hubLink": status.hub_link,
        })
    };
    join_all(engines.iter().map(describe)).await.into()
}

fn with_path(ServedPath { name, tools, has_more }: ServedPath, hub: Option<&Hub>) -> Value {
    let machine = name.as_deref().and_then(|name| Some(name.rsplit_once('@')?.1));
    let is_offline =
        hub.iter().flat_map(|hub| &hub.machines).any(|it| Some(&*it.name) == machine && !it.is_online);
    let last = name.map(|name| format!("/{}", utf8_percent_encode(&name, NOT_IN_A_PATH)));
    json!({ "path": format!("/mcp{}", last.unwrap_or_default()), "tools": tools, "hasMore": has_more, "isOffline": is_offline })
}

/// `0.0.0.0` can be listened on, but is no address to put into a client.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}
