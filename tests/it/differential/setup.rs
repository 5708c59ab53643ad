//! What a row can arrange before the agent runs.

use serde_json::{Value, json};

use crate::harness::agents::Agent;
use crate::harness::http::Http;
use crate::harness::{Home, real, with};

/// By default `db` is a local server in the agent's user file. The methods can be chained, and `setup.home`
/// has the rest. In every text that a method takes, `@HOME@` stands for the scratch home, `@ORIGIN@` for the
/// remote server's `http://127.0.0.1:PORT`, and `@PORT@` for its port.
pub struct Setup {
    pub agent: Agent,
    /// The entry for `db`, in the form that [`Agent::file_with`] takes.
    pub entry: Value,
    pub(super) web: Http,
    pub(super) is_remote: bool,
    pub(super) flags: String,
    /// The file that defines `db`, if that is not the user's.
    file: Option<String>,
    is_in_master: bool,
    /// More settings for the agent's user file.
    settings: Value,
}

impl std::ops::Deref for Setup {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.agent
    }
}

#[allow(dead_code, reason = "each file of rows uses only some")]
impl Setup {
    pub(super) fn new(agent: &'static str) -> Self {
        let agent = Agent::new(agent);
        Self {
            entry: agent.home.tagged("db"),
            agent,
            web: Http::tagged("db"),
            is_remote: false,
            flags: String::new(),
            file: None,
            is_in_master: false,
            settings: json!({}),
        }
    }

    pub(super) fn filled(&self, text: &str) -> String {
        let port = self.web.url.rsplit(':').next().unwrap();
        text.replace("@HOME@", self.home.root.to_str().unwrap())
            .replace("@ORIGIN@", &self.web.url)
            .replace("@PORT@", port)
    }

    fn filled_json(&self, value: &Value) -> Value {
        serde_json::from_str(&self.filled(&value.to_string())).unwrap()
    }

    /// Adds an argument to the local server's.
    pub fn arg(&mut self, arg: &str) -> &mut Self {
        self.entry["args"].as_array_mut().unwrap().push(arg.into());
        self
    }

    /// Adds keys to the entry, as the agent spells them.
    pub fn keys(&mut self, keys: Value) -> &mut Self {
        self.entry = with(self.entry.take(), keys);
        self
    }

    /// Makes `db` a remote server with this address, such as `@ORIGIN@/mcp`.
    pub fn remote(&mut self, url: &str) -> &mut Self {
        self.entry = match self.name {
            "codex" | "pi" => json!({ "url": url }),
            "qwen" => json!({ "httpUrl": url }),
            _ => json!({ "type": "http", "url": url }),
        };
        self.is_remote = true;
        self
    }

    /// The local server's command and arguments so far, for a rule to name.
    pub fn command_line(&self) -> Vec<Value> {
        [&self.entry["command"]].into_iter().chain(self.entry["args"].as_array().unwrap()).cloned().collect()
    }

    /// Defines `db` in this file, such as `project/.mcp.json`. mcpsel gets its approval for it.
    pub fn defined_in(&mut self, file: &str) -> &mut Self {
        self.file = Some(file.to_owned());
        self
    }

    /// Only the agent alone has `db` in its own file. mcpsel finds the same entry in the master file.
    pub fn moved_to_master(&mut self) -> &mut Self {
        self.is_in_master = true;
        self
    }

    /// Adds top-level keys to the agent's user file.
    pub fn settings(&mut self, settings: Value) -> &mut Self {
        self.settings = with(self.settings.take(), settings);
        self
    }

    /// Writes a file under the home folder. The project is `project/`.
    #[expect(clippy::needless_pass_by_value, reason = "callers pass temporaries")]
    pub fn write(&mut self, file: &str, contents: impl ToString) -> &mut Self {
        self.home.write(file, self.filled(&contents.to_string()));
        self
    }

    /// Writes an executable shell script under the home folder.
    pub fn script(&mut self, file: &str, body: &str) -> &mut Self {
        self.write(file, format!("#!/bin/sh\n{body}\n")).home.set_mode(file, 0o755);
        self
    }

    /// Writes an administrator's file, at this path under /etc.
    #[expect(clippy::needless_pass_by_value, reason = "callers pass temporaries")]
    pub fn etc(&mut self, file: &str, contents: impl ToString) -> &mut Self {
        real::write_in_private_etc(&self.home, file, &self.filled(&contents.to_string()));
        self
    }

    /// Sets a variable in the launch's environment.
    pub fn var(&mut self, name: &str, value: &str) -> &mut Self {
        let value = self.filled(value);
        self.agent.home.set(name, value);
        self
    }

    /// Launches from this folder under the home folder.
    pub fn enter(&mut self, folder: &str) -> &mut Self {
        self.agent.home.enter(folder);
        self
    }

    /// Adds the agent's own flags to every launch.
    pub fn flags(&mut self, flags: &str) -> &mut Self {
        self.flags = format!("{} {}", self.flags, self.filled(flags));
        self
    }

    /// Writes the files that define `db`, with `more` keys in its entry.
    pub(super) fn write_definition(&self, more: Value, is_alone: bool) {
        let home: &Home = &self.home;
        let mut servers = self.filled_json(&json!({ "db": with(self.entry.clone(), more) }));
        if self.is_in_master && !is_alone {
            home.servers(std::mem::replace(&mut servers, json!({})));
        }
        if let Some(file) = &self.file {
            home.write(file, self.file_with(std::mem::replace(&mut servers, json!({})), json!({})));
        }
        self.configure(servers, self.filled_json(&self.settings));
        if self.file.is_some() && !is_alone {
            home.run("trust --yes").succeeds();
        }
    }
}
