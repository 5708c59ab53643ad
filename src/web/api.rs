//! What the page can ask for. Each operation is a POST of JSON to `/api/NAME`; `web/types.js` has their shapes.
//!
//! No operation takes a command, a path or a definition, and none writes a config or an approval.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::task::spawn_blocking;

use super::access::{self, Access};
use super::config::{Config, in_words};
use super::constraints::violations;
use super::history::History;
use super::requests::Requests;
use super::search::Index;
use super::workbench::{OwnServer, Workbench, named_request};
use super::{assets, cards, endpoints};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::sync::lock;
use crate::state::recordings;
use crate::watch::control::{self, Sessions, Verb};
use crate::watch::overview::Overview;
use crate::watch::survey::Surveyor;
use crate::wire::control::{Action, Restart};
use crate::wire::frame::Frame;

const LARGEST_REQUEST: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Operation {
    Overview {},
    /// With no session, `server` is a selector, and means the console's own copy.
    Act {
        server: String,
        session: Option<String>,
        action: Verb,
    },
    Stderr {
        server: String,
    },
    Offer {
        server: String,
    },
    Call {
        server: String,
        name: String,
        arguments: Box<RawValue>,
    },
    Prompt {
        server: String,
        name: String,
        arguments: Box<RawValue>,
    },
    Resource {
        server: String,
        uri: String,
        position: usize,
    },
    Template {
        server: String,
        uri: String,
        position: usize,
        values: HashMap<String, String>,
    },
    Follow {
        ids: Vec<String>,
    },
    Cancel {
        id: String,
    },
    Check {
        schema: Box<RawValue>,
        arguments: Box<RawValue>,
    },
    Search {
        query: String,
    },
    Calls {
        after: u64,
    },
    Recording {
        id: String,
    },
    Endpoints {},
}

struct Console {
    context: Context,
    access: Access,
    workbench: Workbench,
    requests: Requests,
    history: Mutex<History>,
    surveyor: tokio::sync::Mutex<Surveyor>,
}

pub fn router(access: Access, workbench: Workbench) -> Router {
    let context = workbench.engine.context.clone();
    let history = Mutex::new(History::new(&context));
    let console = Console {
        context,
        access,
        workbench,
        requests: Requests::default(),
        history,
        surveyor: tokio::sync::Mutex::default(),
    };
    Router::new()
        .route("/api/{operation}", post(answer))
        .fallback_service(get(assets::serve))
        .layer(axum::middleware::from_fn(access::only_own_page))
        .with_state(Arc::new(console))
}

async fn answer(State(console): State<Arc<Console>>, Path(name): Path<String>, request: Request) -> Response {
    let reply = |status, body: String| (status, [("content-type", "application/json")], body).into_response();
    let refuse = |status, why: &str| reply(status, json!({ "error": why }).to_string());
    if let Some(token) = (name == "redeem").then(|| console.access.redeem(request.headers())).flatten() {
        return reply(StatusCode::OK, json!({ "token": token }).to_string());
    }
    if !console.access.admits(request.headers()) {
        return refuse(StatusCode::UNAUTHORIZED, "the console's token is missing or wrong");
    }
    let Ok(body) = axum::body::to_bytes(request.into_body(), LARGEST_REQUEST).await else {
        return refuse(StatusCode::PAYLOAD_TOO_LARGE, "a request can have at most 16 MiB");
    };
    let tagged = [format!("{{{}:", json!(name)).as_bytes(), &body, b"}"].concat();
    let operation = match serde_json::from_slice(&tagged) {
        Ok(operation) => operation,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, &error.to_string()),
    };
    match console.carry_out(operation).await {
        Ok(body) => reply(StatusCode::OK, body),
        Err(problem) => refuse(StatusCode::CONFLICT, &in_words(&problem)),
    }
}

impl Console {
    /// Returns JSON. What a server said is never parsed into a tree, which would rewrite its numbers.
    async fn carry_out(&self, operation: Operation) -> Result<String> {
        let context = &self.context;
        let answer = match operation {
            Operation::Overview {} => {
                let running = self.running().await;
                cards::overview(context, &Config::read(context), &running)
            }
            Operation::Act { server, session, action } => {
                json!({ "said": self.act(&server, session, action).await? })
            }
            Operation::Stderr { server } => json!(lock(&self.history).stderr_of(&server)),
            Operation::Offer { server } => return Ok(self.copy(&server).await?.open().await?.offer().await),
            Operation::Call { server, name, arguments } => {
                return self.send(&server, named_request("tools/call", &name, &arguments)?).await;
            }
            Operation::Prompt { server, name, arguments } => {
                return self.send(&server, named_request("prompts/get", &name, &arguments)?).await;
            }
            Operation::Resource { server, uri, position } => {
                return self.read(&server, uri, position, None).await;
            }
            Operation::Template { server, uri, position, values } => {
                return self.read(&server, uri, position, Some(values)).await;
            }
            Operation::Follow { ids } => return Ok(self.requests.follow(&ids).await),
            Operation::Cancel { id } => {
                self.requests.cancel(&id);
                json!({})
            }
            Operation::Check { schema, arguments } => {
                json!(spawn_blocking(move || violations(&schema, &arguments)).await.map_err(Problem::new)?)
            }
            Operation::Search { query } => {
                let index = Index::of(context, &Config::read(context));
                json!(spawn_blocking(move || index.search(&query)).await.map_err(Problem::new)?)
            }
            Operation::Calls { after } => json!(lock(&self.history).calls_after(after)),
            Operation::Recording { id } => {
                let gone = || Problem::new("this recording has been deleted, for its age or to make room");
                return serde_json::to_string(&recordings::find(context, &id).ok_or_else(gone)?)
                    .map_err(Problem::new);
            }
            Operation::Endpoints {} => endpoints::all(context).await,
        };
        Ok(answer.to_string())
    }

    async fn running(&self) -> Overview {
        self.surveyor.lock().await.look(&self.context).await
    }

    /// The console's copy of the server, by its entry as it is now.
    async fn copy(&self, selector: &str) -> Result<Arc<OwnServer>> {
        let chosen = Config::read(&self.context).choose(&self.context, selector)?;
        self.workbench.copy_of(chosen).await
    }

    async fn send(&self, selector: &str, request: Frame) -> Result<String> {
        let copy = self.copy(selector).await?;
        self.requests.start(async move |progress| copy.send(request, progress).await).await
    }

    async fn read(
        &self,
        selector: &str,
        uri: String,
        position: usize,
        values: Option<HashMap<String, String>>,
    ) -> Result<String> {
        let copy = self.copy(selector).await?;
        self.requests
            .start(async move |progress| copy.read(&uri, position, values.as_ref(), progress).await)
            .await
    }

    async fn act(&self, server: &str, session: Option<String>, verb: Verb) -> Result<String> {
        let Some(session) = session else {
            return match verb {
                Verb::Start => self.copy(server).await?.open().await?.act(Action::Start).await,
                Verb::Restart => {
                    self.copy(server).await?.open().await?.act(Action::Restart(Restart::default())).await
                }
                Verb::Stop => self.workbench.stop(server).await,
            };
        };
        let running = self.running().await;
        let mut said = Vec::new();
        for (session, server) in control::find(&running, server, &Sessions::WithId(session))? {
            said.push(control::Controller::new(verb, false).carry_out(session, server).await?);
        }
        Ok(said.join("\n"))
    }
}
