//! The `initialize` request, which an SDK sends to Claude as the first line of stdin.
//!
//! It holds the host's servers, and may hold its settings. A launch has to know both. Claude also refuses a flag
//! such as `--settings` beside a request that has the same thing, so ours go into the request.

use std::ffi::OsString;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use super::files::POLICY_KEYS;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::HostRequest;
use crate::clients::agent::grammar::Flag;
use crate::clients::agent::own::layers::{given_json, is_inline};
use crate::clients::agent::{Entry, Launch, Line, Plan};

pub const HOST_REQUEST: HostRequest = HostRequest { is_sent, add_to_line, take_flags };

/// Values stay as they were written, since a prompt in JavaScript's JSON need not be valid Unicode.
type Fields = IndexMap<String, Box<RawValue>>;

fn field<T: DeserializeOwned>(fields: &Fields, name: &str) -> Option<T> {
    serde_json::from_str(fields.get(name)?.get()).ok()
}

/// The message, and the request in it.
fn parse(text: &str) -> Option<(Fields, Fields)> {
    let message = serde_json::from_str(text).ok()?;
    let request = field(&message, "request")?;
    (field::<String>(&request, "subtype")? == "initialize").then_some((message, request))
}

fn is_sent(context: &Context, line: &Line) -> bool {
    line.values("--input-format").any(|format| format == "stream-json")
        && (line.has("--await-initialize") || context.is_set("CLAUDE_AGENT_SDK_VERSION"))
}

fn is_in_request(line: &Line, field: &str) -> bool {
    line.listed("--initialize-fields").iter().any(|listed| listed == field)
}

fn add_to_line(text: &str, line: &mut Line) {
    let Some((_, request)) = parse(text) else { return };
    for (name, flag, applies) in [
        ("settings", "--settings", is_in_request(line, "settings")),
        ("managedSettings", "--managed-settings", line.has("--managed-settings-in-initialize")),
    ] {
        if let Some(value) = request.get(name).filter(|value| applies && value.get().starts_with('{')) {
            let settings: Fields = field(&request, name).unwrap_or_default();
            let rules =
                POLICY_KEYS.into_iter().filter_map(|key| Some((key, field::<Value>(&settings, key)?)));
            // A session's record keeps the arguments, so they get only the rules, and not the host's credentials.
            add_flag(line, flag, value.get(), &rules.collect::<Value>().to_string());
        }
    }
    let mut add = |flag, value: &str| add_flag(line, flag, value, value);
    for folder in field::<Vec<String>>(&request, "additionalDirectories").unwrap_or_default() {
        add("--add-dir", &folder);
    }
    let plugins: Vec<Value> = field(&request, "plugins").unwrap_or_default();
    for folder in plugins.iter().filter_map(|plugin| plugin["path"].as_str()) {
        add("--plugin-dir", folder);
    }
    let in_process: Vec<String> = field(&request, "sdkMcpServers").unwrap_or_default();
    let others: Fields = field(&request, "mcpServers").unwrap_or_default();
    let names: Map<_, _> =
        in_process.into_iter().chain(others.into_keys()).map(|name| (name, json!({}))).collect();
    if !names.is_empty() {
        add("--mcp-config", &json!({ "mcpServers": names }).to_string());
    }
}

fn add_flag(line: &mut Line, name: &str, value: &str, value_in_args: &str) {
    let span = line.args.len()..line.args.len() + 1;
    line.args.push(format!("{name}={value_in_args}").into());
    line.flags.push(Flag { name: name.to_owned(), values: vec![value.into()], span });
}

fn take_flags(text: &str, line: &Line, plan: &mut Plan) -> Result<Option<String>> {
    let Some((mut message, mut request)) = parse(text) else { return Ok(None) };
    let flags_before = plan.flags.len();
    let mut take = |name: &str, prefix: &str| -> Vec<String> {
        let value = |flag: &OsString| Some(flag.to_str()?.strip_prefix(prefix)?.to_owned());
        let ours = plan.flags.extract_if(.., |flag| is_in_request(line, name) && value(flag).is_some());
        ours.filter_map(|flag| value(&flag)).collect()
    };
    let settings = take("settings", "--settings=");
    let tools = take("disallowedTools", "--disallowedTools=");
    let lists: [(_, Vec<_>); 2] = [
        ("disallowedTools", tools.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect()),
        ("additionalDirectories", take("additionalDirectories", "--add-dir=")),
    ];
    if plan.flags.len() == flags_before {
        return Ok(None);
    }
    let mut rewritten = || -> serde_json::Result<String> {
        // Our settings were made from the host's, so they replace them, and their file is never written.
        for file in plan.files.extract_if(.., |file| settings.contains(&file.path)) {
            let merged: Value = serde_json::from_slice(file.bytes())?;
            request.insert("settings".to_owned(), to_raw_value(&merged)?);
        }
        for (name, ours) in lists.iter().filter(|(_, ours)| !ours.is_empty()) {
            let mut list: Vec<String> = serde_json::from_str(request.get(*name).map_or("[]", |it| it.get()))?;
            list.extend_from_slice(ours);
            request.insert((*name).to_owned(), to_raw_value(&list)?);
        }
        message.insert("request".to_owned(), to_raw_value(&request)?);
        serde_json::to_string(&message)
    };
    rewritten().map(Some).map_err(|_| {
        Problem::new("the first request on stdin is malformed, so the selection cannot be added to it").help(
            "have the program that starts Claude send lists of strings for what `--initialize-fields` names",
        )
    })
}

/// Leaves out each selected server whose name the caller gives to one of its own, with `--mcp-config` or in the
/// request. The caller's code and its permission rules are meant for its own.
pub fn yield_to_callers_servers(launch: &Launch, entries: &mut Vec<Entry>, plan: &mut Plan) {
    // An alias's flags come before ours, and so give way to the selection.
    let flags = launch.line.named("--mcp-config").filter(|flag| flag.span.start >= plan.leading.len());
    // A pipe can be read only once, so it is left to Claude.
    let values =
        flags.flat_map(|flag| &flag.values).filter(|it| is_inline(it) || launch.context.path(it).is_file());
    let configs: Vec<_> =
        values.filter_map(|it| given_json(launch.context, it, "--mcp-config".as_ref()).ok()).collect();
    let is_taken = |name: &str| configs.iter().any(|config| config.at(&["mcpServers", name]).is_some());
    for Entry { name, own_name, .. } in entries.extract_if(.., |entry| is_taken(&entry.name)) {
        let reason = "whoever started Claude has given it another server of that name";
        plan.notes.push(format!("the selected `{own_name}` is left out: {reason}"));
        plan.servers.retain(|planned| planned.name != name);
        plan.left_out.push((own_name, reason.to_owned()));
    }
}
