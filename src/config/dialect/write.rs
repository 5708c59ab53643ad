//! Writing a [`Server`] as one entry of any dialect, and noting what that dialect cannot hold.

use std::fmt::{self, Display};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{Dialect, Key, Unit};
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::config::cli_tool::CliTool;
use crate::config::document::Format;
use crate::config::filter::is_glob;
use crate::config::references::syntax::{Syntax, script_index};
use crate::config::references::template::{Part, Template};
use crate::config::server::{Field, Kind, Options, Process, Remote, Server, Transport};

/// Something in a definition that a dialect cannot say.
#[derive(Clone, PartialEq)]
pub enum Gap<'a> {
    Transport(Kind),
    Filter,
    Sandbox,
    /// A value, written in the master file's spelling instead.
    Value(Field<'a>),
    /// A key without which the server would run differently.
    Key(&'static str),
    /// A key that only tunes when the server runs.
    Tuning(&'static str),
}

impl Display for Gap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Transport(kind) => write!(f, "the {} transport", kind.name()),
            Self::Filter => f.write_str("its tool filter"),
            Self::Sandbox => f.write_str("its sandbox"),
            Self::Value(field) => write!(f, "the value of `{field}`"),
            Self::Key(key) | Self::Tuning(key) => write!(f, "`{key}`"),
        }
    }
}

pub struct Written<'a> {
    pub entry: Map<String, Value>,
    pub gaps: Vec<Gap<'a>>,
}

/// Spells one value, or says that it cannot be done. The flag marks the script of `sh -c`.
pub type Speller<'a> = &'a dyn Fn(Field, &Template, bool) -> Option<String>;

/// Writes the entry as a person would keep it in that client's file. `from` is the dialect it was read in.
pub fn write<'a>(dialect: &Dialect, name: &str, server: &'a Server, from: &Dialect) -> Written<'a> {
    let spell = |field: Field, value: &Template, in_script| dialect.syntax_of(field).write(value, in_script);
    write_with(dialect, name, server, from, &spell)
}

pub fn write_with<'a>(
    dialect: &Dialect,
    name: &str,
    server: &'a Server,
    from: &Dialect,
    spell: Speller,
) -> Written<'a> {
    let mut writer = Writer { dialect, spell, out: Written { entry: Map::new(), gaps: Vec::new() } };
    writer.kind(server);
    match &server.transport {
        Transport::Stdio { command, args, process } => {
            writer.command(command, args);
            writer.process(process);
        }
        Transport::Remote(remote) => writer.remote(remote),
        Transport::Cli { tools, process } => {
            writer.put(Key::CliTools, cli_tools(tools));
            writer.process(process);
        }
    }
    writer.options(&server.options);
    if dialect.takes_keys_of(from) {
        for (key, value) in &server.options.foreign {
            let written = writer.out.entry.entry(key).or_insert_with(|| value.clone());
            if let (Value::Object(known), Value::Object(more)) = (written, value) {
                known.extend(more.clone());
            }
        }
    }
    (dialect.complete)(name, &mut writer.out.entry);
    writer.out
}

/// A whole file that holds the entries.
pub fn file(dialect: &Dialect, entries: Map<String, Value>, beside: Map<String, Value>) -> Result<String> {
    let path = dialect.servers_at.first().copied().unwrap_or_default();
    let mut root =
        path.iter().rfold(entries, |inner, key| Map::from_iter([((*key).to_owned(), inner.into())]));
    root.extend(beside);
    match dialect.format {
        Format::Jsonc | Format::Json5 => Ok(format!("{:#}\n", Value::Object(root))),
        Format::Toml => toml::to_string(&root).map_err(Problem::new),
        Format::Yaml => serde_saphyr::to_string(&root).map_err(Problem::new),
    }
}

struct Writer<'a, 'server> {
    dialect: &'a Dialect,
    spell: Speller<'a>,
    out: Written<'server>,
}

impl<'server> Writer<'_, 'server> {
    /// The key's name in this dialect, after that of the map that it is nested in, if any.
    fn path(&self, wanted: Key) -> Option<(Option<&'static str>, &'static str)> {
        self.dialect.own_keys().find_map(|&(name, key)| match key {
            Key::Nested(keys) => {
                keys.iter().find(|(_, key)| *key == wanted).map(|(inner, _)| (Some(name), *inner))
            }
            _ => (key == wanted).then_some((None, name)),
        })
    }

    fn has(&self, key: Key) -> bool {
        self.path(key).is_some()
    }

    /// Whether the dialect has the key, and so the value was written.
    fn put(&mut self, key: Key, value: impl Into<Value>) -> bool {
        let Some((parent, name)) = self.path(key) else { return false };
        match parent {
            Some(parent) => self.out.entry.entry(parent).or_insert_with(|| json!({}))[name] = value.into(),
            None => drop(self.out.entry.insert(name.to_owned(), value.into())),
        }
        true
    }

    fn put_or(&mut self, key: Key, value: impl Into<Value>, gap: Gap<'server>) {
        if !self.put(key, value) {
            self.out.gaps.push(gap);
        }
    }

    fn value(&mut self, field: Field<'server>, template: &Template, in_script: bool) -> String {
        (self.spell)(field, template, in_script).unwrap_or_else(|| {
            self.out.gaps.push(Gap::Value(field));
            template.as_text().map_or_else(|| Syntax::show(template), str::to_owned)
        })
    }

    fn optional(&mut self, key: Key, field: Field<'server>, template: Option<&Template>, name: &'static str) {
        match template {
            Some(_) if !self.has(key) => self.out.gaps.push(Gap::Key(name)),
            Some(template) => {
                let value = self.value(field, template, false);
                self.put(key, value);
            }
            None => {}
        }
    }

    fn kind(&mut self, server: &Server) {
        let kind = server.kind();
        let spelling =
            |kind| self.dialect.transports.iter().find(|(held, _)| *held == kind).map(|(_, name)| *name);
        let is_open = server.remote().is_some_and(|remote| remote.protocol.is_none());
        match spelling(kind) {
            None => self.out.gaps.push(Gap::Transport(kind)),
            // The master file can leave the protocol open too.
            Some(Some(_)) if is_open && self.dialect.syntax.master => {}
            Some(Some(name)) => drop(self.put(Key::Type, name)),
            Some(None) => {}
        }
    }

    fn command(&mut self, command: &Template, args: &[Template]) {
        let outlines: Vec<_> = args.iter().map(Template::outline).collect();
        let script =
            script_index(&command.outline(), &outlines.iter().map(String::as_str).collect::<Vec<_>>());
        let mut words = vec![self.value(Field::Command, command, false)];
        words.extend(
            args.iter().enumerate().map(|(at, arg)| self.value(Field::Arg(at), arg, script == Some(at))),
        );
        if self.has(Key::Args) {
            let program = words.remove(0);
            let _ = self.put(Key::CommandLine, shell_line([&program])) || self.put(Key::Command, program);
            if !words.is_empty() || !self.dialect.syntax.master {
                self.put(Key::Args, words);
            }
        } else {
            self.put(Key::CommandWords, words);
        }
    }

    fn process(&mut self, process: &'server Process) {
        let mut env = Map::new();
        let mut by_name = Vec::new();
        for (name, template) in &process.env {
            let is_passed =
                template.as_var() == Some(name) && (self.has(Key::PassEnv) || self.has(Key::NeedEnv));
            if is_passed && (self.spell)(Field::Env(name), template, false).is_none() {
                by_name.push(name.clone());
            } else {
                env.insert(name.clone(), self.value(Field::Env(name), template, false).into());
            }
        }
        if !env.is_empty() {
            self.put(Key::Env, env);
        }
        if self.has(Key::PassEnv) {
            by_name.extend(process.pass_env.iter().cloned());
        } else if !process.pass_env.is_empty() {
            self.out.gaps.push(Gap::Tuning("passEnv"));
        }
        let _ =
            by_name.is_empty() || self.put(Key::PassEnv, by_name.clone()) || self.put(Key::NeedEnv, by_name);
        self.optional(Key::Cwd, Field::Cwd, process.cwd.as_ref(), "cwd");
        self.optional(Key::EnvFile, Field::EnvFile, process.env_file.as_ref(), "envFile");
    }

    fn remote(&mut self, remote: &'server Remote) {
        let url = self.value(Field::Url, &remote.url, false);
        let is_told_by_key = remote.kind() == Kind::Http && !self.has(Key::Type) && self.has(Key::HttpUrl);
        self.put(if is_told_by_key { Key::HttpUrl } else { Key::Url }, url);
        let mut headers = Map::new();
        let mut by_variable = Map::new();
        for (name, template) in &remote.headers {
            match template.parts() {
                [Part::Text(scheme), Part::Var { name: variable, default: None }]
                    if name == "Authorization"
                        && scheme == "Bearer "
                        && self.put(Key::BearerVar, variable.as_str()) => {}
                [Part::Var { name: variable, default: None }] if self.has(Key::HeaderVars) => {
                    by_variable.insert(name.clone(), variable.as_str().into());
                }
                _ => drop(
                    headers.insert(name.clone(), self.value(Field::Header(name), template, false).into()),
                ),
            }
        }
        for (key, map) in [(Key::Headers, headers), (Key::HeaderVars, by_variable)] {
            let _ = map.is_empty() || self.put(key, map);
        }
        // Goose fills in only the variables that the entry names.
        let referred = remote.headers.values().chain([&remote.url]).flat_map(Template::variables);
        let referred: indexmap::IndexSet<_> = referred.collect();
        if !referred.is_empty() {
            self.put(Key::NeedEnv, Vec::from_iter(referred));
        }
        if let Some(helper) = &remote.headers_helper {
            self.put_or(Key::HeadersHelper, helper.as_str(), Gap::Key("headersHelper"));
        }
        let oauth = &remote.oauth;
        self.optional(Key::ClientId, Field::OAuth, oauth.client_id.as_ref(), "oauth.clientId");
        self.optional(Key::ClientSecret, Field::OAuth, oauth.client_secret.as_ref(), "oauth.clientSecret");
        if !oauth.scopes.is_empty() && !self.put(Key::ScopeList, oauth.scopes.clone()) {
            self.put_or(Key::ScopeLine, oauth.scopes.join(" "), Gap::Key("oauth.scopes"));
        }
        if let Some(port) = oauth.callback_port {
            self.put_or(Key::CallbackPort, port, Gap::Key("oauth.callbackPort"));
        }
    }

    fn options(&mut self, options: &Options) {
        if let Some(description) = &options.description {
            self.put(Key::Description, description.as_str());
        }
        let filter = &options.filter;
        let list = |names: &std::collections::BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>();
        // Clients disagree on what an empty list means, and Hermes ignores `exclude` beside `include`.
        let is_unsafe = !self.dialect.syntax.master
            && filter.include.as_ref().is_some_and(|include| {
                include.is_empty() || (self.dialect.name == "hermes" && !filter.exclude.is_empty())
            });
        if is_unsafe || (!self.dialect.tool_globs && filter.patterns().any(is_glob)) {
            self.out.gaps.push(Gap::Filter);
        } else {
            if let Some(include) = &filter.include {
                self.put_or(Key::Include, list(include), Gap::Filter);
            }
            if !filter.exclude.is_empty() {
                self.put_or(Key::Exclude, list(&filter.exclude), Gap::Filter);
            }
        }
        self.timeout(Key::CallTimeout, options.call_timeout_ms, "timeout");
        self.timeout(Key::StartTimeout, options.start_timeout_ms, "startTimeout");
        if let Some(millis) = options.idle_ttl_ms {
            self.put_or(Key::IdleTtl, seconds(millis), Gap::Tuning("idleTtl"));
        }
        if let Some(share) = options.share {
            self.put_or(Key::Share, serde_json::json!(share), Gap::Tuning("share"));
        }
        if let Some(sandbox) = &options.sandbox {
            let keys = sandbox.to_json(|list, path| self.value(Field::Sandbox(list), path, false));
            if !self.put(Key::Sandbox, keys) {
                self.out.gaps.insert(0, Gap::Sandbox);
            }
        }
        if let Some(lazy) = options.lazy
            && !self.put(Key::Lazy, lazy)
            && lazy
        {
            self.out.gaps.push(Gap::Tuning("lazy"));
        }
        if options.disabled && !self.put(Key::Disabled, true) {
            self.put_or(Key::Enabled, false, Gap::Tuning("disabled"));
        }
    }

    fn timeout(&mut self, key: fn(Unit) -> Key, millis: Option<u64>, name: &'static str) {
        let in_seconds =
            self.dialect.own_keys().find_map(|&(_, own)| {
                [Unit::Seconds, Unit::Millis].into_iter().find(|unit| own == key(*unit))
            }) == Some(Unit::Seconds);
        match millis {
            Some(millis) if in_seconds => drop(self.put(key(Unit::Seconds), seconds(millis))),
            Some(millis) => self.put_or(key(Unit::Millis), millis, Gap::Tuning(name)),
            None => {}
        }
    }
}

fn seconds(millis: u64) -> Value {
    if millis.is_multiple_of(1000) {
        (millis / 1000).into()
    } else {
        std::time::Duration::from_millis(millis).as_secs_f64().into()
    }
}

fn cli_tools(tools: &IndexMap<String, CliTool>) -> Map<String, Value> {
    let written = tools.iter().map(|(name, tool)| {
        let mut entry = json!({ "command": shell_line(&tool.words), "parameters": tool.parameters });
        if let Some(description) = &tool.description {
            entry["description"] = description.as_str().into();
        }
        if let Some(timeout) = tool.timeout_ms {
            entry["timeout"] = timeout.into();
        }
        (name.clone(), entry)
    });
    written.collect()
}
