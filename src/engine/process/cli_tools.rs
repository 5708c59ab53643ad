//! The server behind a `"type": "cli"` entry: commands as tools, with no shell.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::group::Group;
use crate::base::problem::Result;
use crate::base::text::guess;
use crate::config::cli_tool::{CliTool, Parameter, ParameterKind, Piece};
use crate::config::references::syntax::script_index;
use crate::state::sandbox::plan::Confinement;
use crate::wire::frame::{Frame, Kind};
use crate::wire::revision::{
    Handshake, OpeningRequest, as_stateless, is_opening, own_info, own_introduction,
};
use crate::wire::transport;

const DEFAULT_TIMEOUT_MS: u64 = 60_000;
/// For each of stdout and stderr.
const OUTPUT_LIMIT: u64 = 256 << 10;

type CliTools = IndexMap<String, CliTool>;

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Instructions {
    Sandboxed(CliTools, Confinement),
    Unconfined(CliTools),
}

/// Serves on stdio until the engine that started it goes. The engine bounds what is in flight.
pub fn serve() -> Result<()> {
    transport::block_on(async {
        let mut reader = transport::stdin();
        let writer = transport::stdout();
        let tools = Arc::new(match transport::instructions(&mut reader).await? {
            Instructions::Sandboxed(tools, sandbox) => (tools, Some(sandbox)),
            Instructions::Unconfined(tools) => (tools, None),
        });
        let writer = Arc::new(tokio::sync::Mutex::new(writer));
        let mut calls = HashMap::new();
        while let Some(Ok(line)) = reader.line().await {
            match Frame::read(line) {
                Some(request) if request.kind() == Kind::Request => {
                    let id = request.id().clone();
                    let tools = tools.clone();
                    let writer = writer.clone();
                    let call = tokio::spawn(async move {
                        let answer = answer(&tools, &request).await.with_id(request.id());
                        // In a task of its own, so that a cancellation cannot cut the line.
                        tokio::spawn(async move { writer.lock().await.frame(answer).await });
                    });
                    calls.retain(|_, call: &mut AbortOnDropHandle<()>| !call.is_finished());
                    calls.insert(id, AbortOnDropHandle::new(call));
                }
                Some(notice) => drop(notice.cancelled_id().and_then(|id| calls.remove(&id))),
                None => {}
            }
        }
        Ok(())
    })
}

async fn answer((tools, sandbox): &(CliTools, Option<Confinement>), request: &Frame) -> Frame {
    let opening = OpeningRequest::of_request(request);
    let name = request.text(&["name"]).unwrap_or_default();
    let answer = match (request.method(), &opening, tools.get(&name)) {
        (method, Some(opening), _) if is_opening(method) => {
            own_introduction(&opening.relayable(), &json!({ "tools": {} }), &own_info(), &Value::Null)
        }
        ("ping", ..) => Frame::result(&json!({})),
        ("tools/list", ..) => {
            Frame::result(&json!({ "tools": tools.iter().map(definition).collect::<Vec<_>>() }))
        }
        ("tools/call", _, Some(tool)) => {
            match words(tool, request.value(&["arguments"]).as_object().unwrap_or(&Map::new())) {
                Ok(words) => run(&words, tool, sandbox.as_ref()).await,
                Err(fault) => Frame::text_result(&fault, true),
            }
        }
        ("tools/call", ..) => Frame::unknown_tool(&name),
        _ => Frame::method_not_found(),
    };
    if opening.is_some_and(|opening| opening.handshake == Handshake::Stateless) {
        as_stateless(request.method(), answer)
    } else {
        answer
    }
}

fn definition((name, tool): (&String, &CliTool)) -> Value {
    let properties = tool.parameters.iter().map(|(name, parameter)| {
        let mut schema = json!(parameter);
        schema.as_object_mut().map(|schema| schema.shift_remove("required"));
        (name.clone(), schema)
    });
    let is_needed = |parameter: &Parameter| parameter.required && parameter.default.is_none();
    let required: Vec<_> =
        tool.parameters.iter().filter(|(_, parameter)| is_needed(parameter)).map(|(name, _)| name).collect();
    let schema = json!({
        "type": "object", "properties": properties.collect::<Map<_, _>>(), "required": required, "additionalProperties": false,
    });
    json!({ "name": name, "description": tool.description.as_ref().unwrap_or(name), "inputSchema": schema })
}

/// The parameter's value as text, or `None` if it is optional and not given.
fn value(
    name: &str,
    parameter: &Parameter,
    arguments: &Map<String, Value>,
) -> Result<Option<String>, String> {
    let Some(value) = arguments.get(name).filter(|value| !value.is_null()).or(parameter.default.as_ref())
    else {
        return if parameter.required { Err(format!("`{name}` is required")) } else { Ok(None) };
    };
    let is_right = match parameter.kind {
        ParameterKind::String => value.as_str().is_some_and(|text| !text.contains('\0')),
        ParameterKind::Integer => value.is_i64() || value.is_u64(),
        ParameterKind::Number => value.is_number(),
        ParameterKind::Boolean => value.is_boolean(),
    };
    match &parameter.choices {
        _ if !is_right => Err(format!("`{name}` must be of type {}", json!(parameter.kind))),
        Some(choices) if !choices.contains(value) => {
            Err(format!("`{name}` must be one of {}", json!(choices)))
        }
        _ => Ok(Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))),
    }
}

/// Each value fills its place once, in the one word that has it. A word with a value that was not given is
/// left out.
fn words(tool: &CliTool, arguments: &Map<String, Value>) -> Result<Vec<String>, String> {
    let names = || tool.parameters.keys().map(String::as_str);
    if let Some(unknown) = arguments.keys().find(|name| !tool.parameters.contains_key(*name)) {
        let meant = guess(unknown, names());
        return Err(format!(
            "there is no parameter `{unknown}`.{meant} The parameters are {}",
            json!(names().collect::<Vec<_>>())
        ));
    }
    // Where a script takes its values by number, one that is missing must not shift the others.
    let args: Vec<_> = tool.words[1..].iter().map(String::as_str).collect();
    let has_number = |script: &str| {
        script
            .split('$')
            .skip(1)
            .any(|rest| rest.trim_start_matches('{').starts_with(|c| matches!(c, '1'..='9')))
    };
    let keeps_places = script_index(&tool.words[0], &args).is_some_and(|script| has_number(args[script]));
    let mut words = Vec::new();
    for (at, template) in tool.words.iter().enumerate() {
        let mut word = String::new();
        let mut is_whole = true;
        for piece in tool.pieces(template) {
            let (name, parameter) = match piece {
                Piece::Text(text) => {
                    word.push_str(text);
                    continue;
                }
                Piece::Slot(name) => (name, &tool.parameters[name]),
            };
            let text = value(name, parameter, arguments)?;
            // The file's author vouches for a default and for a fixed choice.
            let is_vouched = parameter.choices.is_some() || arguments.get(name).is_none_or(Value::is_null);
            // After a bare dash, anything but a count would choose the option.
            let is_option = |text: &String| match word.as_str() {
                "" => text.starts_with('-'),
                "-" | "--" => text.parse::<u64>().is_err(),
                _ => false,
            };
            if !is_vouched
                && !tool.words[..at].iter().any(|word| word == "--")
                && text.as_ref().is_some_and(is_option)
            {
                return Err(format!("`{name}` would be taken for an option (a file can have ./ in front)"));
            }
            if !is_vouched && text.as_ref().is_some_and(|text| !tool.accepts_at(at, text)) {
                return Err(format!(
                    "`{name}` may have only letters, digits, spaces and ._-/,+@ here, and no word that starts with -"
                ));
            }
            is_whole &= text.is_some();
            word.extend(text);
        }
        if is_whole {
            words.push(word);
        } else if keeps_places && at < args.len() {
            words.push(String::new());
        } else if at + 1 < tool.words.len()
            && tool.words[at - 1].starts_with('-')
            && tool.words[at - 1] != "--"
        {
            // Leaving it out could make the next word, even a `--`, the value of the flag before it.
            return Err(format!("a value for {template} is needed here"));
        }
    }
    Ok(words)
}

async fn run(words: &[String], tool: &CliTool, sandbox: Option<&Confinement>) -> Frame {
    let mut command = match sandbox.map(|it| it.command(words[0].as_ref(), &it.folder, None)) {
        None => Command::new(&words[0]),
        Some(Ok(confined)) => confined.into(),
        Some(Err(problem)) => return Frame::text_result(problem.message(), true),
    };
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // When this future is dropped, by a cancellation too, the group goes with it.
    let (group, mut child) = match Group::spawn(&mut command, None) {
        Ok(started) => started,
        Err(error) => {
            return Frame::text_result(&crate::engine::definition::cannot_run(&error).to_string(), true);
        }
    };
    let is_over = CancellationToken::new();
    let stdout = bounded(child.stdout.take(), is_over.clone());
    let reading = tokio::spawn(join(stdout, bounded(child.stderr.take(), is_over.clone())));
    let limit = Duration::from_millis(tool.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
    let ended = tokio::time::timeout(limit, child.wait()).await;
    group.kill();
    let fault = match ended {
        Ok(Ok(status)) => (!status.success()).then(|| format!("[{status}]")),
        _ => Some(format!("[stopped after {} ms]", limit.as_millis())),
    };
    // Something that left the group may still hold the pipes.
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(1)).await;
        is_over.cancel();
    });
    let output = <[String; 2]>::from(reading.await.unwrap_or_default()).into_iter();
    let parts: Vec<_> = output.chain(fault.clone()).filter(|part| !part.is_empty()).collect();
    Frame::text_result(&parts.join("\n"), fault.is_some())
}

/// The start of the output. The rest is read and dropped, so that the command can finish.
async fn bounded(pipe: Option<impl AsyncRead + Unpin>, is_over: CancellationToken) -> String {
    let mut kept = Vec::new();
    let mut more = 0;
    let read = async {
        let mut pipe = pipe.ok_or(std::io::ErrorKind::BrokenPipe)?;
        (&mut pipe).take(OUTPUT_LIMIT).read_to_end(&mut kept).await?;
        let mut dropped = vec![0; 64 << 10];
        while let count @ 1.. = pipe.read(&mut dropped).await? {
            more += count;
        }
        std::io::Result::Ok(())
    };
    is_over.run_until_cancelled(read).await;
    let text = String::from_utf8_lossy(&kept);
    if more > 0 { format!("{text}\n[{more} more bytes were cut]") } else { text.into_owned() }
}
