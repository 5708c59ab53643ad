//! The settings that run each real agent against the loopback model.

use serde_json::{Value, json};

use super::model::{Model, marks};
use super::{Home, Ran, real, with};

pub struct Agent {
    pub name: &'static str,
    pub home: Home,
    pub model: Model,
}

impl Agent {
    /// An agent that is ready for a selection.
    pub fn new(name: &'static str) -> Self {
        let agent = Self::as_installed(name);
        if name == "gemini" {
            agent.home.run("setup gemini --yes").succeeds();
        }
        agent
    }

    /// An agent that mcpsel has not been set up for.
    pub fn as_installed(name: &'static str) -> Self {
        let (mut home, model) = (Home::new(), Model::new());
        real::use_real_programs(&mut home);
        std::fs::remove_dir_all(home.path("project/.git")).unwrap();
        Ran::of(home.command("git").args(["init", "-q"]), "").succeeds();
        let (url, v1, root) = (model.url(), format!("{}/v1", model.url()), home.root.display().to_string());
        let env: &[(&str, &str)] = match name {
            "claude" => &[
                ("ANTHROPIC_API_KEY", "dummy"),
                ("ANTHROPIC_BASE_URL", url),
                ("CLAUDE_CODE_TMPDIR", &root),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("DISABLE_AUTOUPDATER", "1"),
                ("ENABLE_TOOL_SEARCH", "false"),
            ],
            "codex" => &[("MOCK_KEY", "dummy")],
            "copilot" => &[
                ("COPILOT_OFFLINE", "true"),
                ("COPILOT_PROVIDER_BASE_URL", &v1),
                ("COPILOT_PROVIDER_API_KEY", "dummy"),
                ("COPILOT_MODEL", "gpt-4.1"),
                ("COPILOT_AUTO_UPDATE", "false"),
                ("GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP", "true"),
            ],
            "opencode" => &[
                ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                ("npm_config_offline", "true"),
                ("npm_config_registry", url),
            ],
            "kilo" => &[
                ("KILO_DISABLE_AUTOUPDATE", "1"),
                ("KILO_DISABLE_MODELS_FETCH", "1"),
                ("KILO_DISABLE_LSP_DOWNLOAD", "1"),
                ("KILO_DISABLE_DEFAULT_PLUGINS", "1"),
                ("KILO_DISABLE_SESSION_INGEST", "1"),
                ("KILO_TELEMETRY_LEVEL", "off"),
                ("npm_config_offline", "true"),
                ("npm_config_registry", url),
            ],
            "pi" => &[("PI_OFFLINE", "1")],
            "gemini" => &[
                ("GEMINI_API_KEY", "dummy"),
                ("GOOGLE_GEMINI_BASE_URL", url),
                ("GEMINI_MODEL", "gemini-2.5-flash"),
            ],
            _ => &[("OPENAI_API_KEY", "dummy"), ("OPENAI_BASE_URL", &v1), ("OPENAI_MODEL", "mock")],
        };
        env.iter().for_each(|(name, value)| home.set(name, value));
        let agent = Self { name, home, model };
        agent.configure(json!({}), json!({}));
        agent
    }

    /// The agent's user file and project file.
    pub fn files(&self) -> [&'static str; 2] {
        match self.name {
            "claude" => [".claude.json", "project/.mcp.json"],
            "codex" => [".codex/config.toml", "project/.codex/config.toml"],
            "copilot" => [".copilot/mcp-config.json", "project/.mcp.json"],
            "opencode" => [".config/opencode/opencode.json", "project/opencode.json"],
            "kilo" => [".config/kilo/kilo.json", "project/kilo.json"],
            "pi" => [".pi/agent/mcp.json", "project/.pi/mcp.json"],
            "gemini" => [".gemini/settings.json", "project/.gemini/settings.json"],
            _ => [".qwen/settings.json", "project/.qwen/settings.json"],
        }
    }

    /// A file of the agent's with these stdio servers, which are given in Claude's dialect.
    pub fn file_with(&self, mut servers: Value, settings: Value) -> String {
        match self.name {
            "codex" => toml::to_string(&with(settings, json!({ "mcp_servers": servers }))).unwrap(),
            // By default pi's tools are reached from a script, and are not declared to the model.
            "pi" => {
                for entry in servers.as_object_mut().unwrap().values_mut() {
                    entry["exposure"] = "direct".into();
                }
                with(settings, json!({ "mcpServers": servers })).to_string()
            }
            "opencode" | "kilo" => {
                for entry in servers.as_object_mut().unwrap().values_mut() {
                    let words: Vec<_> =
                        [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap()).collect();
                    let keys = json!({ "type": "local", "command": words, "environment": entry.get("env").unwrap_or(&json!({})) });
                    entry.as_object_mut().unwrap().retain(|key, _| !["args", "env"].contains(&key.as_str()));
                    *entry = with(entry.take(), keys);
                }
                let site = if self.name == "kilo" { "app.kilo.ai" } else { "opencode.ai" };
                with(settings, json!({ "$schema": format!("https://{site}/config.json"), "mcp": servers }))
                    .to_string()
            }
            _ => with(settings, json!({ "mcpServers": servers })).to_string(),
        }
    }

    /// Writes the user's file: what keeps the agent offline, these servers, and more settings.
    pub fn configure(&self, servers: Value, more: Value) {
        let (v1, project) =
            (format!("{}/v1", self.model.url()), self.home.path("project").display().to_string());
        let forked = |auth: &str| json!({ "security": { "auth": { "selectedType": auth } }, "privacy": { "usageStatisticsEnabled": false }, "general": { "enableAutoUpdate": false } });
        let settings = match self.name {
            // With a model that it does not know, Codex offers MCP tools without a search.
            "codex" => json!({
                "model": "mock", "model_provider": "mock", "check_for_update_on_startup": false, "analytics": { "enabled": false },
                "features": { "daemon_auto_start": false, "daemon_updates": false, "remote_plugin": false },
                "model_providers": { "mock": { "name": "mock", "base_url": v1, "env_key": "MOCK_KEY" } },
                "projects": { &project: { "trust_level": "trusted" } },
            }),
            // Kilo writes a rule for `bash` into a file that has none.
            "opencode" | "kilo" => json!({
                "permission": { "bash": "allow" },
                "model": "mock/m", "share": "disabled", "agent": { "title": { "disable": true } }, "enabled_providers": ["mock"],
                "provider": { "mock": { "npm": "@ai-sdk/openai-compatible", "models": { "m": {} }, "options": { "baseURL": v1, "apiKey": "dummy" } } },
            }),
            "pi" => {
                let provider = json!({ "baseUrl": v1, "api": "openai-completions", "apiKey": "dummy", "models": [{ "id": "m" }] });
                self.home.write(".pi/agent/models.json", json!({ "providers": { "mock": provider } }));
                self.home.write(
                    ".pi/agent/settings.json",
                    json!({ "defaultProvider": "mock", "defaultModel": "m" }),
                );
                json!({})
            }
            "gemini" => {
                self.home.write(".gemini/trustedFolders.json", json!({ project: "TRUST_FOLDER" }));
                forked("gemini-api-key")
            }
            "qwen" => with(
                forked("openai"),
                json!({ "$version": 4, "tools": { "toolSearch": { "enabled": false } } }),
            ),
            _ => json!({}),
        };
        self.home.write(self.files()[0], self.file_with(servers, with(settings, more)));
        if self.name == "gemini" && self.home.path(".gemini/extensions/mcpsel").exists() {
            // The new file lacks the placeholders.
            self.home.run("setup gemini --yes").succeeds();
        }
    }

    /// The agent's arguments for a one-shot prompt, with these words among them.
    fn one_shot(&self, words: &str) -> String {
        match self.name {
            "codex" => format!("exec {words} hi"),
            "opencode" | "kilo" => format!("run {words} hi"),
            "qwen" => format!("hi {words}"),
            _ => format!("-p hi {words}"),
        }
    }

    /// Runs a one-shot prompt through mcpsel.
    pub fn launch(&self, words: &str) -> Ran {
        self.home.run(&format!("run {} {}", self.name, self.one_shot(words)))
    }

    /// Runs a one-shot prompt without mcpsel.
    pub fn launch_alone(&self, words: &str) -> Ran {
        Ran::of(self.home.command(self.name).args(shlex::split(&self.one_shot(words)).unwrap()), "")
    }

    /// The requests that the model gets from a one-shot prompt.
    #[track_caller]
    pub fn prompt(&self, words: &str) -> Vec<Value> {
        self.launch(words).succeeds();
        self.model.requests()
    }

    /// The tags of the servers in the first request.
    #[track_caller]
    pub fn offered(&self, words: &str) -> String {
        marks(&self.prompt(words)[0], "tag")
    }

    /// Has the model load an on-demand server, and returns whether this agent needs that.
    pub fn will_load(&self, server: &str) -> bool {
        let is_folded = !["codex", "qwen"].contains(&self.name);
        if is_folded {
            self.will_call(server, "load_tools", json!({}));
        }
        is_folded
    }

    /// Has the model call a server's tool, by the name that this agent gives it.
    pub fn will_call(&self, server: &str, tool: &str, arguments: Value) {
        let name = match self.name {
            "codex" => format!("mcp__{}/{tool}", server.replace('-', "_")),
            "copilot" => format!("{server}-{tool}"),
            "opencode" | "kilo" => format!("{server}_{tool}"),
            "gemini" => format!("mcp_{server}_{tool}"),
            _ => format!("mcp__{server}__{tool}"),
        };
        self.model.will_call(&name, arguments);
    }
}
