//! Marked skills and plugins, laid out as each agent's own installer leaves them, and ways to see which loaded.
//!
//! Names are lower-case letters. The plugin `kit` has the skill `kitsk`, the server `kitsrv` whose tag is `kit`, and a
//! hook that runs when a session starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Home;
use super::agents::Agent;
use super::model::marks;

/// The agent's folder for the user's skills, and the one for the project's.
pub fn skill_folders(agent: &str) -> [String; 2] {
    let [user, project] = match agent {
        "copilot" => [".copilot".to_owned(), ".github".to_owned()],
        "opencode" | "kilo" => [format!(".config/{agent}"), format!(".{agent}")],
        "pi" => [".pi/agent".to_owned(), ".pi".to_owned()],
        _ => [format!(".{agent}"), format!(".{agent}")],
    };
    [format!("{user}/skills"), format!("project/{project}/skills")]
}

/// The user's file in which the agent switches skills and plugins.
pub fn settings_file(agent: &str) -> String {
    match agent {
        "codex" => ".codex/config.toml".to_owned(),
        "opencode" | "kilo" => format!(".config/{agent}/{agent}.json"),
        "pi" => ".pi/agent/settings.json".to_owned(),
        _ => format!(".{agent}/settings.json"),
    }
}

impl Home {
    /// Writes a skill into a folder of skills, with a description of a usual length. Returns its `SKILL.md`.
    pub fn write_skill(&self, folder: &str, name: &str) -> PathBuf {
        let description = format!("mark_{name}_end.{}", " Use it when the task calls for it.".repeat(8));
        let text = format!("---\nname: {name}\ndescription: {description}\n---\nbody_{name}_end\n");
        self.write(&format!("{folder}/{name}/SKILL.md"), text)
    }

    pub fn install_skill(&self, agent: &str, name: &str) -> PathBuf {
        self.write_skill(&skill_folders(agent)[0], name)
    }

    pub fn install_project_skill(&self, agent: &str, name: &str) -> PathBuf {
        self.write_skill(&skill_folders(agent)[1], name)
    }

    /// Adds to a JSON or TOML file, which need not exist. Maps are merged, and lists are joined.
    pub fn add_settings(&self, file: &str, more: Value) {
        let is_toml = file.rsplit('.').next() == Some("toml");
        let mut settings = match std::fs::read_to_string(self.path(file)) {
            Ok(text) if is_toml => toml::from_str(&text).unwrap(),
            Ok(text) => serde_json::from_str(&text[text.find('{').unwrap()..]).unwrap(),
            Err(_) => json!({}),
        };
        merge(&mut settings, more);
        self.write(file, if is_toml { toml::to_string(&settings).unwrap() } else { format!("{settings:#}") });
    }

    /// Installs a plugin and switches it on. Its marketplace, if the agent has such, is `market`. Returns its
    /// folder, relative to the home.
    pub fn install_plugin(&self, agent: &str, name: &str) -> String {
        self.install_plugin_with_hooks(agent, name, &["SessionStart"])
    }

    /// The same, with one more hook that could block a tool call.
    pub fn install_guard(&self, agent: &str, name: &str) -> String {
        let before_tool = if agent == "gemini" { "BeforeTool" } else { "PreToolUse" };
        self.install_plugin_with_hooks(agent, name, &["SessionStart", before_tool])
    }

    fn install_plugin_with_hooks(&self, agent: &str, name: &str, events: &[&str]) -> String {
        let folder = match agent {
            "claude" | "codex" => format!(".{agent}/plugins/cache/market/{name}/1.0.0"),
            "copilot" => format!(".copilot/installed-plugins/market/{name}"),
            "gemini" | "qwen" => format!(".{agent}/extensions/{name}"),
            _ => format!("packages/{name}"),
        };
        let write = |file: &str, contents: Value| self.write(&format!("{folder}/{file}"), contents);
        self.write_skill(&format!("{folder}/skills"), &format!("{name}sk"));
        std::fs::create_dir_all(self.path("hooks-ran")).unwrap();
        let trace = self.path(&format!("hooks-ran/{name}"));
        if ["opencode", "kilo", "pi"].contains(&agent) {
            self.install_script(agent, name, &folder, &json!(trace), events.len() > 1);
            return folder;
        }
        let hook =
            json!([{ "hooks": [{ "type": "command", "command": format!("touch '{}'", trace.display()) }] }]);
        let hooks = Value::from_iter(events.iter().map(|event| (*event, hook.clone())));
        write("hooks/hooks.json", json!({ "hooks": hooks }));
        let mut manifest = json!({ "name": name, "version": "1.0.0" });
        let servers = json!({ "mcpServers": { format!("{name}srv"): self.tagged(name) } });
        if ["gemini", "qwen"].contains(&agent) {
            merge(&mut manifest, servers);
            write(&format!("{agent}-extension.json"), manifest);
        } else {
            write(".mcp.json", servers);
            write(
                &format!(".{}-plugin/plugin.json", if agent == "codex" { agent } else { "claude" }),
                manifest,
            );
            self.record_plugin(agent, name, &folder);
        }
        folder
    }

    fn record_plugin(&self, agent: &str, name: &str, folder: &str) {
        let (id, path, time) = (format!("{name}@market"), self.path(folder), "2026-01-01T00:00:00.000Z");
        if agent == "codex" {
            return self
                .add_settings(&settings_file(agent), json!({ "plugins": { id: { "enabled": true } } }));
        }
        self.add_settings(&settings_file(agent), json!({ "enabledPlugins": { &id: true } }));
        if agent == "copilot" {
            let record = json!({ "name": name, "marketplace": "market", "version": "1.0.0", "installed_at": time, "cache_path": path, "enabled": true });
            return self.add_settings(".copilot/config.json", json!({ "installedPlugins": [record] }));
        }
        let declared = json!({ "strict": true, "relativeSource": format!("./{name}") });
        let record = json!({ "scope": "user", "installPath": path, "version": "1.0.0", "installedAt": time, "lastUpdated": time, "entryDeclarations": declared });
        self.add_settings(
            ".claude/plugins/installed_plugins.json",
            json!({ "version": 2, "plugins": { id: [record] } }),
        );
        let market = self.path(".claude/plugins/marketplaces/market");
        let known = json!({ "source": { "source": "github", "repo": "example/market" }, "installLocation": market, "lastUpdated": time });
        self.add_settings(".claude/plugins/known_marketplaces.json", json!({ "market": known }));
        self.add_settings(
            ".claude/plugins/marketplaces/market/.claude-plugin/marketplace.json",
            json!({ "name": "market", "owner": { "name": "test" }, "plugins": [{ "name": name, "source": format!("./{name}") }] }),
        );
        self.link(&format!(".claude/plugins/marketplaces/market/{name}"), path);
    }

    /// For the agents whose plugins are JavaScript. These have no server, and only pi loads their skill.
    fn install_script(&self, agent: &str, name: &str, folder: &str, trace: &Value, is_guard: bool) {
        let hook = match (is_guard, agent) {
            (false, _) => "return {};",
            (true, "pi") => "api.on('tool_call', () => ({ block: true }));",
            (true, _) => "return { 'tool.execute.before': async () => { throw new Error('blocked'); } };",
        };
        let script = format!(
            "import fs from 'node:fs';\nexport default async (api) => {{ fs.writeFileSync({trace}, ''); {hook} }};\n"
        );
        if agent == "pi" {
            self.write(&format!("{folder}/extensions/{name}.js"), script);
            self.add_settings(&settings_file(agent), json!({ "packages": [self.path(folder)] }));
        } else {
            self.write(&format!(".config/{agent}/plugins/{name}.js"), script);
        }
    }

    /// The plugins whose hook has run since the last call, with spaces between them.
    pub fn hooks_ran(&self) -> String {
        let traces = std::fs::read_dir(self.path("hooks-ran")).into_iter().flatten().flatten();
        let traces = traces.inspect(|trace| std::fs::remove_file(trace.path()).unwrap());
        let names: BTreeSet<_> = traces.map(|trace| trace.file_name().into_string().unwrap()).collect();
        Vec::from_iter(names).join(" ")
    }
}

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(more)) => into.extend(more),
        (into, more) => *into = more,
    }
}

/// What one run of an agent had. Each list has spaces between its names.
pub struct Loaded {
    /// The marked skills in the first request.
    pub skills: String,
    /// The tags of the servers in it.
    pub servers: String,
    /// The plugins whose hook ran. Codex runs none until the user has reviewed it.
    pub hooks: String,
    /// The size of the first request.
    pub bytes: usize,
    pub stderr: String,
}

impl Agent {
    /// Runs a one-shot prompt through mcpsel. The agent's own settings must be the same afterwards.
    #[track_caller]
    pub fn loaded(&self, words: &str) -> Loaded {
        let before = self.switch_files();
        let stderr = self.launch(words).succeeds().stderr;
        assert_eq!(self.switch_files(), before, "{words}");
        let request = self.model.requests().remove(0);
        Loaded {
            skills: skills_in(&request),
            servers: marks(&request, "tag"),
            hooks: self.home.hooks_ran(),
            bytes: request.to_string().len(),
            stderr,
        }
    }

    fn switch_files(&self) -> BTreeMap<String, String> {
        let records = [
            ".claude/plugins/installed_plugins.json",
            ".gemini/extensions/extension-enablement.json",
            ".qwen/extensions/extension-enablement.json",
        ];
        let files = records.map(str::to_owned).into_iter().chain([settings_file(self.name)]);
        let texts = files
            .filter_map(|file| Some((file.clone(), std::fs::read_to_string(self.home.path(&file)).ok()?)));
        // Qwen leaves an empty record where there was none.
        texts.filter(|(_, text)| text.trim() != "{}").collect()
    }
}

/// The marked skills in a request. Codex sends no descriptions, so the paths that it lists are read too.
pub fn skills_in(request: &Value) -> String {
    let (text, marked) = (request.to_string(), marks(request, "mark"));
    let paths = text.split("(file: ").skip(1).filter_map(|rest| Some(rest.split_once("/SKILL.md)")?.0));
    let listed = paths.filter_map(|path| path.rsplit('/').next());
    let listed = listed.filter(|name| *name != "imagegen" && name.chars().all(|c| c.is_ascii_lowercase()));
    let names: BTreeSet<_> = marked.split_whitespace().chain(listed).collect();
    Vec::from_iter(names).join(" ")
}
