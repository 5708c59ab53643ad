//! The switchboard's fixed tools. They work without any change to the list, which some clients ignore.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::forward::{Caller, error_data};
use super::session::{Answer, Session};
use super::{Seats, arguments, search};
use crate::base::store::call_log::Ending;
use crate::base::store::seen::SeenStore;
use crate::base::text::{counted, guess, one_line};
use crate::wire::{Era, LISTS, name_of, text_result};

pub const NAMES: [&str; 2] = ["find_tools", "servers"];
pub const INSTRUCTIONS: &str = "More tools are within reach. `find_tools` searches them all. Call one through the tool \
    named after its server, with `tool` and `arguments`.";

const FOUND: usize = 5;
/// Claude takes in new tools only if it has listed them before it has the result. Copilot lists only after.
const HOLD: Duration = Duration::from_secs(1);
const TIME_TO_TAKE_IN: Duration = Duration::from_millis(100);

fn refusal(text: impl Into<String>) -> Value {
    text_result(text, true)
}

fn meant<'a>(typed: &str, names: impl IntoIterator<Item = &'a str> + Clone) -> String {
    format!("{} There are: {}.", guess(typed, names.clone()), Vec::from_iter(names).join(", "))
}

/// What a model needs in order to call a tool.
fn described(tool: &Value) -> Value {
    let mut schema = tool["inputSchema"].clone();
    schema.as_object_mut().map(|schema| schema.shift_remove("$schema"));
    json!({ "tool": tool["name"], "description": tool["description"], "inputSchema": schema })
}

impl Session {
    pub(super) fn own_tools(&self) -> Vec<Value> {
        let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
            let mut schema = json!({ "type": "object", "properties": properties });
            if !required.is_empty() {
                schema["required"] = required.into();
            }
            json!({ "name": name, "description": description, "inputSchema": schema })
        };
        let text = json!({ "type": "string" });
        let per_server = self.seats.keys().map(|&at| {
            let description = format!("{} Calls `tool`; without, lists them.", self.about(at));
            tool(
                &self.member(at).handle,
                &description,
                json!({ "tool": text, "arguments": { "type": "object" } }),
                &[],
            )
        });
        let action = json!({ "type": "string", "enum": ["list", "load", "unload", "restart"] });
        let mut find =
            tool(NAMES[0], "Search all servers' tools in plain words.", json!({ "query": text }), &["query"]);
        find["annotations"] = json!({ "readOnlyHint": true });
        let servers = tool(
            NAMES[1],
            "Manage a server or group. load adds its tools to yours.",
            json!({ "action": action, "name": text }),
            &["action"],
        );
        per_server.chain([find, servers]).collect()
    }

    /// The entry's description, else what the server has said of itself, else the names of its tools.
    fn about(&self, at: usize) -> String {
        let snapshot = &self.member(at).snapshot;
        let said = || {
            let seen = SeenStore::of(&self.board.context).get(&snapshot.key)?;
            let names = seen.tools.iter().map(|tool| tool.name.as_str()).filter(|name| self.allows(at, name));
            let about = seen.about.clone().unwrap_or_else(|| Vec::from_iter(names).join(", "));
            Some(console::truncate_str(&one_line(&about), 56, "…").into_owned())
        };
        let about = snapshot.server.options.description.as_deref().map(one_line).or_else(said);
        let about = about.unwrap_or_else(|| format!("The {} server", snapshot.name));
        if about.ends_with(['.', '…']) { about } else { about + "." }
    }

    fn seat_named(&self, handle: &str) -> Option<usize> {
        self.seats.keys().copied().find(|&at| self.member(at).handle == handle)
    }

    pub(super) fn is_own_tool(&self, name: &str) -> bool {
        NAMES.contains(&name) || self.seat_named(name).is_some()
    }

    pub(super) async fn call_own(self: &Arc<Self>, name: &str, mut params: Value, caller: &Caller) -> Answer {
        let given = params["arguments"].take();
        match self.seat_named(name) {
            Some(at) => self.through_server(at, given, params, caller).await,
            None if name == NAMES[0] => {
                Ok(self.find_tools(given["query"].as_str().unwrap_or_default(), caller).await)
            }
            None => Ok(self
                .manage(given["action"].as_str().unwrap_or_default(), given["name"].as_str(), caller)
                .await),
        }
    }

    /// `params` are the call's own, less its arguments; a stateless client's answers to a server are among them.
    async fn through_server(
        self: &Arc<Self>,
        at: usize,
        mut given: Value,
        mut params: Value,
        caller: &Caller,
    ) -> Answer {
        let (member, upstream, started) = (self.member(at), self.upstream(at, &caller.hello), Instant::now());
        let is_stray = |key: &&String| !["tool", "arguments"].contains(&key.as_str());
        let is_malformed = !(given.is_object() || given.is_null())
            || !(given["tool"].is_string() || given["tool"].is_null());
        if is_malformed || given.as_object().is_some_and(|given| given.keys().any(|key| is_stray(&key))) {
            return Ok(refusal(
                r#"Give {"tool": NAME, "arguments": {…}}, with the tool's own arguments inside, or {} to list the tools."#,
            ));
        }
        let name = given["tool"].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        let refused = |ending| {
            name.iter()
                .for_each(|name| self.board.log.record(&member.snapshot.name, name, started, 0, ending))
        };
        let _busy = upstream.busy();
        // A call is checked against the live list, never against the cache.
        let offer = async {
            if name.as_ref().is_some_and(|name| self.allows(at, name)) {
                upstream.connection().await?;
            }
            upstream.offer().await
        };
        let offer = offer
            .await
            .inspect_err(|_| refused(Ending::Failed))
            .map_err(|failure| error_data(&member.snapshot.name, failure))?;
        let tools = self.tools_of(at, &offer);
        let Some(name) = &name else {
            let listed = json!({ "instructions": offer.opening["instructions"], "tools": tools.into_iter().map(described).collect::<Vec<_>>() });
            return Ok(text_result(listed.to_string(), false));
        };
        let checked = match tools.iter().find(|tool| name_of(tool) == name) {
            None => Err(format!(
                "`{}` has no tool `{name}`.{}",
                member.handle,
                meant(name, tools.iter().map(|tool| name_of(tool)))
            )),
            Some(tool) => arguments::checked(given["arguments"].take(), &tool["inputSchema"])
                .map_err(|fault| format!("{fault} {}", described(tool))),
        };
        match checked {
            Ok(arguments) => (params["name"], params["arguments"]) = (name.as_str().into(), arguments),
            Err(fault) => {
                refused(Ending::Refused);
                return Ok(refusal(fault));
            }
        }
        self.send(at, "tools/call", params, caller).await
    }

    async fn find_tools(self: &Arc<Self>, query: &str, caller: &Caller) -> Value {
        if query.trim().is_empty() {
            return refusal(r#"Give {"query": "what you want to do"}."#);
        }
        let offers = self.offers(&self.seats, caller).await;
        let tools = offers.iter().filter_map(|(at, offer)| Some((*at, offer.as_ref().ok()?)));
        let tools: Vec<_> = tools
            .flat_map(|(at, offer)| self.tools_of(at, offer).into_iter().map(move |tool| (at, tool)))
            .collect();
        let documents = tools.iter().map(|(at, tool)| {
            let snapshot = &self.member(*at).snapshot;
            search::document(&snapshot.name, snapshot.server.options.description.as_deref(), tool)
        });
        let found =
            search::ranked(&documents.collect::<Vec<_>>(), query).into_iter().take(FOUND).map(|position| {
                let (at, tool) = tools[position];
                let mut found = described(tool);
                found.as_object_mut().map(|found| {
                    found.shift_insert(0, "server".to_owned(), self.member(at).handle.as_str().into())
                });
                found
            });
        let mut answer = json!({ "found": found.collect::<Vec<_>>(), "how": "Call the tool named by `server`, with `tool` and `arguments`." });
        for (at, failure) in offers.iter().filter_map(|(at, offer)| Some((*at, offer.as_ref().err()?))) {
            answer["notSearched"][&self.member(at).handle] = failure.to_string().into();
        }
        text_result(answer.to_string(), false)
    }

    async fn manage(self: &Arc<Self>, action: &str, name: Option<&str>, caller: &Caller) -> Value {
        let groups = || {
            self.board
                .groups
                .keys()
                .map(String::as_str)
                .filter(|group| self.board.named(group, &self.seats).is_some())
        };
        let handles =
            |seats: &Seats| seats.keys().map(|&at| self.member(at).handle.as_str()).collect::<Vec<_>>();
        if action == "list" {
            let shown = self.shown();
            let servers = self.seats.keys().map(|&at| {
                let state = self.board.upstream(at, &caller.hello, self.id).status();
                json!({ "name": self.member(at).handle, "about": self.about(at), "state": state, "loaded": shown.contains_key(&at) })
            });
            let groups: Value = groups()
                .filter_map(|group| Some((group, handles(&self.board.named(group, &self.seats)?))))
                .collect();
            return text_result(
                json!({ "servers": servers.collect::<Vec<_>>(), "groups": groups }).to_string(),
                false,
            );
        }
        if !["load", "unload", "restart"].contains(&action) {
            return refusal("`action` is one of list, load, unload, restart.");
        }
        let Some(seats) = name.and_then(|name| self.board.named(name, &self.seats)) else {
            let names: Vec<_> = handles(&self.seats).into_iter().chain(groups()).collect();
            return refusal(format!(
                "`name` must be a server or group.{}",
                meant(name.unwrap_or("?"), names)
            ));
        };
        let before = self.shown();
        let each = seats.iter().map(|(&at, filter)| async move {
            let outcome = self.act(action, at, filter, caller).await;
            (
                format!("{}: {}", self.member(at).handle, outcome.as_ref().unwrap_or_else(|failure| failure)),
                outcome.is_err(),
            )
        });
        let (lines, failures): (Vec<_>, Vec<_>) = futures::future::join_all(each).await.into_iter().unzip();
        if self.shown() != before {
            let listed = self.has_listed_tools.notified();
            self.announce(&LISTS).await;
            if tokio::time::timeout(HOLD, listed).await.is_ok() {
                tokio::time::sleep(TIME_TO_TAKE_IN).await;
            }
        }
        text_result(lines.join("\n"), failures.contains(&true))
    }

    async fn act(
        self: &Arc<Self>,
        action: &str,
        at: usize,
        filter: &crate::config::filter::ToolFilter,
        caller: &Caller,
    ) -> Result<String, String> {
        let (upstream, handle) = (self.upstream(at, &caller.hello), &self.member(at).handle);
        match action {
            "load" => {
                let offer = upstream.offer().await.map_err(|failure| failure.to_string())?;
                let count = counted(
                    self.tools_of(at, &offer).iter().filter(|tool| filter.allows(name_of(tool))).count(),
                    "tool",
                );
                // The stateless revision forbids a list that changes as a side effect.
                if caller.hello.era == Era::Stateless {
                    return Ok(format!("ready with {count}; call them through `{handle}`"));
                }
                self.change_loaded(|loaded| _ = loaded.insert(at, filter.clone()));
                Ok(format!(
                    "loaded {count}, as {handle}__TOOL; if you do not see them, call them through `{handle}`"
                ))
            }
            "unload" => {
                self.change_loaded(|loaded| _ = loaded.shift_remove(&at));
                if upstream.is_busy()
                    || upstream.users().iter().any(|user| user.id != self.id && user.opened.get().is_some())
                {
                    return Ok("unloaded; it is in use, and keeps running".to_owned());
                }
                upstream.stop("it was unloaded").await;
                Ok("unloaded".to_owned())
            }
            _ => {
                upstream.stop("it was restarted").await;
                upstream
                    .connection()
                    .await
                    .map(|_| "restarted".to_owned())
                    .map_err(|failure| failure.to_string())
            }
        }
    }
}
