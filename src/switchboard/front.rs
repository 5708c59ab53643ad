//! The switchboard as rmcp sees it. Over stdio, requests come as plain JSON; over HTTP they come typed, and
//! are turned into the same.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, CustomRequest,
    CustomResult, DiscoverResult, GetPromptRequestParams, GetPromptResponse, InitializeRequestParams,
    InitializeResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse, ServerConfig,
    SubscribeRequestParams, SubscriptionFilter, Tool, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use super::forward::{Caller, error_data};
use super::session::{Answer, Session};
use super::{Board, Seats, own_tools};
use crate::base::sync::lock;
use crate::client::{Event, Listener};
use crate::wire::{self, CAPABILITIES_KEY, Era, Hello, SERVER_KEY, TOOLS, name_of};

type Request = RequestContext<RoleServer>;

pub struct Front(Arc<Session>);

/// Of a client's capabilities, those whose requests the switchboard can pass back.
fn relayable(mut hello: Hello) -> Hello {
    let mut kept = hello.capabilities.as_object().cloned().unwrap_or_default();
    kept.retain(|name, _| ["roots", "sampling", "elicitation"].contains(&name.as_str()));
    hello.capabilities = kept.into();
    hello
}

fn own_capabilities() -> Value {
    let changing = json!({ "listChanged": true });
    json!({ "tools": changing, "prompts": changing, "resources": changing, "completions": {}, "logging": {} })
}

fn typed<T: DeserializeOwned>(result: Value) -> Result<T, ErrorData> {
    serde_json::from_value(result)
        .map_err(|_| ErrorData::internal_error("the server's result is not valid MCP", None))
}

impl Front {
    pub fn new(board: &Arc<Board>, seats: Seats) -> Self {
        Self(Session::new(board, seats))
    }

    fn caller(&self, context: &Request) -> Caller {
        let mut meta = json!(context.meta);
        let stateless = Hello::of_meta(&meta)
            .map(relayable)
            .inspect(|hello| meta[CAPABILITIES_KEY] = hello.capabilities.clone());
        let opened = || self.0.opened.get().map_or_else(|| Hello::own(json!({})), |(hello, _)| hello.clone());
        Caller {
            hello: stateless.unwrap_or_else(opened),
            peer: context.peer.clone(),
            session_id: self.0.id,
            meta,
        }
    }

    async fn request(&self, method: &str, params: Value, context: &Request) -> Answer {
        let caller = self.caller(context);
        let era = caller.hello.era;
        let params = if params.is_object() { params } else { json!({}) };
        let answer = context.ct.run_until_cancelled(self.0.request(method, params, caller)).await;
        let result = answer.unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))?;
        Ok(if era == Era::Stateless { wire::as_stateless(method, result) } else { result })
    }

    /// The capabilities, the identity and the instructions: the switchboard's, or those of its only server.
    async fn introduction(&self, hello: &Hello) -> Result<[Value; 3], ErrorData> {
        let Some(at) = self.0.only() else {
            let instructions = (!self.0.board.is_flat).then_some(own_tools::INSTRUCTIONS);
            return Ok([own_capabilities(), wire::own_info(), instructions.into()]);
        };
        let offer = self.0.upstream(at, hello).offer().await;
        let offer = offer.map_err(|failure| error_data(&self.0.member(at).snapshot.name, failure))?;
        let theirs = &offer.opening["capabilities"];
        let mut capabilities: Map<_, _> = typed(own_capabilities())?;
        capabilities.retain(|name, _| name == "tools" || !theirs[name].is_null());
        // The two eras subscribe to resources in ways that do not translate.
        if theirs["resources"]["subscribe"] == true && offer.era() == hello.era {
            capabilities["resources"]["subscribe"] = true.into();
        }
        let info = offer.opening.get("serverInfo").or(offer.opening["_meta"].get(SERVER_KEY)).cloned();
        Ok([capabilities.into(), info.unwrap_or_else(wire::own_info), offer.opening["instructions"].clone()])
    }

    /// Passes on updates of the resources that a stateless client has subscribed to. It never returns.
    async fn follow_resources(&self, context: &SubscriptionContext) {
        let uris = context.accepted().resource_subscriptions.clone().unwrap_or_default();
        if let Some(at) = self.0.only().filter(|_| !uris.is_empty()) {
            let upstream = self.0.upstream(at, &self.caller(context.request_context()).hello);
            let _busy = upstream.busy();
            let (events, mut incoming) = mpsc::unbounded_channel();
            let listen = async {
                let params = json!({ "notifications": { "resourceSubscriptions": uris } });
                upstream
                    .connection()
                    .await?
                    .request("subscriptions/listen", params, Some(Listener { owner: self.0.id, events }))
                    .await
            };
            let pass_on = async {
                while let Some(Event::Notification { params, .. }) = incoming.recv().await {
                    if let Some(uri) = params["uri"].as_str() {
                        let _ = context.sink().notify_resource_updated(uri).await;
                    }
                }
            };
            let _ = futures::future::join(listen, pass_on).await;
        }
        std::future::pending::<()>().await;
    }
}

macro_rules! typed_requests {
    ($($handler:ident($params:ty) -> $result:ty = $method:literal;)*) => {$(
        async fn $handler(&self, params: $params, context: Request) -> Result<$result, ErrorData> {
            typed(self.request($method, json!(params), &context).await?)
        }
    )*};
}

/// For requests whose result may ask for input instead.
macro_rules! typed_requests_with_input {
    ($($handler:ident($params:ty) -> $response:ident = $method:literal;)*) => {$(
        async fn $handler(&self, params: $params, context: Request) -> Result<$response, ErrorData> {
            let result = self.request($method, json!(params), &context).await?;
            if result["resultType"] == "input_required" {
                return typed(result).map($response::InputRequired);
            }
            typed(result).map($response::Complete)
        }
    )*};
}

impl ServerHandler for Front {
    /// rmcp narrows a subscription to what this says; what is advertised is in `introduction`.
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = own_capabilities();
        capabilities["resources"]["subscribe"] = self.0.only().is_some().into();
        ServerConfig::new(typed(capabilities).unwrap_or_default()).with_server_info(wire::own_identity())
    }

    async fn initialize(
        &self,
        params: InitializeRequestParams,
        context: Request,
    ) -> Result<InitializeResult, ErrorData> {
        let version = json!(self.negotiate_initialize(&params)?.protocol_version);
        let hello = relayable(Hello { version: version.clone(), ..Hello::of_initialize(&json!(params)) });
        context.peer.set_peer_info(params);
        let _ = self.0.opened.set((hello.clone(), context.peer));
        let [capabilities, info, instructions] = self.introduction(&hello).await?;
        typed(
            json!({ "protocolVersion": version, "capabilities": capabilities, "serverInfo": info, "instructions": instructions }),
        )
    }

    async fn discover(&self, context: Request) -> Result<DiscoverResult, ErrorData> {
        let [capabilities, info, instructions] = self.introduction(&self.caller(&context).hello).await?;
        let result = json!({
            "supportedVersions": ProtocolVersion::KNOWN_VERSIONS, "capabilities": capabilities,
            "instructions": instructions, "_meta": { SERVER_KEY: info },
        });
        typed(wire::as_stateless("server/discover", result))
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Request,
    ) -> Result<CustomResult, ErrorData> {
        let (method, params) = wire::stdio::plain(request);
        self.request(&method, params, &context).await.map(CustomResult)
    }

    typed_requests! {
        list_tools(Option<PaginatedRequestParams>) -> ListToolsResult = "tools/list";
        list_prompts(Option<PaginatedRequestParams>) -> ListPromptsResult = "prompts/list";
        list_resources(Option<PaginatedRequestParams>) -> ListResourcesResult = "resources/list";
        list_resource_templates(Option<PaginatedRequestParams>) -> ListResourceTemplatesResult = "resources/templates/list";
        complete(CompleteRequestParams) -> CompleteResult = "completion/complete";
    }

    typed_requests_with_input! {
        call_tool(CallToolRequestParams) -> CallToolResponse = "tools/call";
        get_prompt(GetPromptRequestParams) -> GetPromptResponse = "prompts/get";
        read_resource(ReadResourceRequestParams) -> ReadResourceResponse = "resources/read";
    }

    #[expect(deprecated, reason = "clients of the handshake era still set a log level")]
    async fn set_level(
        &self,
        params: rmcp::model::SetLevelRequestParams,
        context: Request,
    ) -> Result<(), ErrorData> {
        self.request("logging/setLevel", json!(params), &context).await.map(drop)
    }

    async fn subscribe(&self, params: SubscribeRequestParams, context: Request) -> Result<(), ErrorData> {
        self.request("resources/subscribe", json!(params), &context).await.map(drop)
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, context: Request) -> Result<(), ErrorData> {
        self.request("resources/unsubscribe", json!(params), &context).await.map(drop)
    }

    /// With this, rmcp checks the headers that mirror a tool's arguments.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let offer = lock(&self.0.board.pool).get(&(self.0.only()?, String::new()))?.known_offer()?;
        typed(offer.items(TOOLS).iter().find(|tool| name_of(tool) == name)?.clone()).ok()
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.0.board.changes.subscribe();
        let follow_lists = async {
            loop {
                let Ok((at, list)) = changes.recv().await else { continue };
                if let Some(changed) = typed(json!({ "method": list.changed() }))
                    .ok()
                    .filter(|_| self.0.shown().contains_key(&at))
                {
                    // The sink refuses what the client did not ask for.
                    let _ = context.sink().send(changed).await;
                }
            }
        };
        tokio::select! { () = context.cancelled() => {}, () = follow_lists => {}, () = self.follow_resources(&context) => {} }
        Ok(())
    }

    async fn on_initialized(&self, _: NotificationContext<RoleServer>) {
        self.0.is_ready.cancel();
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        for connection in self.0.opened.get().iter().flat_map(|(hello, _)| self.0.running(hello)) {
            if connection.hello.era == Era::Handshake {
                connection.notify("notifications/roots/list_changed", &Value::Null);
            }
        }
    }
}
