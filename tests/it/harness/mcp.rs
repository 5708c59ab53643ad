//! An MCP client over stdio that keeps every line as it came.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Home, MCPSEL, eventually};

const READ_AHEAD: usize = 256;

#[derive(serde::Deserialize)]
struct Head {
    id: Option<Value>,
    method: Option<String>,
}

pub struct Mcp {
    pub child: Child,
    input: Option<ChildStdin>,
    output: Receiver<String>,
    /// Lines that came while something else was awaited.
    pub unread: VecDeque<(Value, String)>,
    last_id: u64,
    /// Goes into each request of a stateless client.
    meta: Option<Value>,
}

impl Mcp {
    pub fn spawn(command: Command) -> Self {
        Self::spawn_with_stderr(command, Stdio::null())
    }

    pub fn spawn_with_stderr(mut command: Command, stderr: Stdio) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        // The channel is short, so a test that stops asking for lines is a client that stops reading.
        let ((sender, output), stdout) = (sync_channel(READ_AHEAD), child.stdout.take().unwrap());
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { input: child.stdin.take(), child, output, unread: VecDeque::new(), last_id: 0, meta: None }
    }

    /// The entry that the stub `claude` gets for this server.
    pub fn launched(home: &Home, words: &str, name: &str) -> Self {
        Self::spawn(home.command_of(home.claude(words).entry(name)))
    }

    pub fn serve(home: &Home, words: &str) -> Self {
        let mut command = home.command(MCPSEL);
        command.arg("serve").args(words.split_whitespace());
        Self::spawn(command)
    }

    /// Opens as Claude Code does with an old server.
    pub fn opened(self) -> Self {
        self.opened_with(&json!({ "roots": {}, "elicitation": {}, "sampling": {} }))
    }

    pub fn opened_with(mut self, capabilities: &Value) -> Self {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } });
        let answer = self.request("initialize", params);
        assert!(answer["result"]["capabilities"].is_object(), "{answer}");
        self.notify("notifications/initialized", &json!({}));
        self
    }

    pub fn stateless(mut self) -> Self {
        self.meta = Some(stateless_meta());
        self
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.write(
            format!("{}\n", json!({ "jsonrpc": "2.0", "method": method, "params": params })).as_bytes(),
        );
    }

    pub fn reply(&mut self, request: &Value, result: &Value) {
        self.write(
            format!("{}\n", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).as_bytes(),
        );
    }

    /// Sends a request, and returns its id.
    pub fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        for (key, value) in self.meta.iter().flat_map(|meta| meta.as_object().unwrap()) {
            params["_meta"][key] = value.clone();
        }
        self.last_id += 1;
        self.write(
            format!(
                "{}\n",
                json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
            )
            .as_bytes(),
        );
        self.last_id
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", Value::from_iter([("name", tool.into()), ("arguments", arguments)]))
    }

    #[track_caller]
    fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> (Value, String) {
        loop {
            if let Some(at) = self.unread.iter().position(|(message, _)| is_wanted(message)) {
                return self.unread.remove(at).unwrap();
            }
            let line = self
                .output
                .recv_timeout(Duration::from_secs(40))
                .unwrap_or_else(|_| panic!("nothing more came after {:?}", self.unread));
            // Some JSON fits no tree, such as half a surrogate pair. Its test looks at the line.
            let message = serde_json::from_str(&line).unwrap_or_else(|_| {
                let head: Head = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
                json!({ "id": head.id, "method": head.method })
            });
            self.unread.push_back((message, line));
        }
    }

    #[track_caller]
    pub fn raw_answer(&mut self, id: impl Into<Value>) -> String {
        let id = id.into();
        self.next(|message| message["id"] == id && message["method"].is_null()).1
    }

    #[track_caller]
    pub fn answer(&mut self, id: u64) -> Value {
        self.next(|message| message["id"] == id && message["method"].is_null()).0
    }

    /// The next request or notification with this method.
    #[track_caller]
    pub fn hears(&mut self, method: &str) -> Value {
        self.next(|message| message["method"] == method).0
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.answer(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin_call(tool, arguments);
        self.answer(id)
    }

    /// The text of a tool's result.
    #[track_caller]
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        text_of(&self.call(tool, arguments))
    }

    /// The names in a list, over all its pages.
    #[track_caller]
    pub fn names(&mut self, list: &str) -> Vec<String> {
        let (mut names, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request(&format!("{list}/list"), params);
            let items = page["result"][list].as_array().unwrap_or_else(|| panic!("{page}"));
            names.extend(items.iter().map(|item| item["name"].as_str().unwrap().to_owned()));
            let Some(cursor) = page["result"].get("nextCursor") else { return names };
            params = json!({ "cursor": cursor });
        }
    }

    /// The most memory that the process has held, in MiB. It is 0 where there is no /proc.
    pub fn peak_memory(&self) -> u64 {
        peak_memory(self.child.id())
    }

    /// Ends the session, and returns the answers that nobody asked for or waited for.
    pub fn close(mut self) -> Vec<Value> {
        self.input = None;
        let rest: Vec<_> = self.output.iter().map(|line| serde_json::from_str(&line).unwrap()).collect();
        assert!(
            eventually(|| self.child.try_wait().unwrap().ok_or_else(|| "it did not exit".to_owned()))
                .success()
        );
        self.unread
            .drain(..)
            .map(|(message, _)| message)
            .chain(rest)
            .filter(|message| message["method"].is_null())
            .collect()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn peak_memory(pid: impl std::fmt::Display) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kib.unwrap_or(0_u64) >> 10
}

pub fn stateless_meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "roots": {} },
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
    })
}

#[track_caller]
pub fn text_of(answer: &Value) -> String {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
}

/// Waits until the process has gone. One that nobody has reaped yet counts as gone.
#[track_caller]
pub fn ends(pid: impl std::fmt::Display) {
    eventually(|| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
        (state.trim_ascii().first().is_none_or(|state| *state == b'Z'))
            .then_some(())
            .ok_or_else(|| format!("process {pid} is alive"))
    });
}

/// A seeded sequence of numbers below `bound`.
pub fn dice(mut state: u64) -> impl FnMut(u64) -> u64 {
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % bound
    }
}
