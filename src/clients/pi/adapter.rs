//! pi has no flag for servers. Its built-in MCP extension is switched off, and `pi.js` starts the same extension
//! with another list.

use serde_json::{Map, Value, json};

use super::addons::{self, NO_EXTENSIONS};
use super::resources::has_flag;
use super::{DIALECT, HIDDEN, agent_folder, reachable_tools};
use crate::base::problem::Result;
use crate::clients::agent::one_shot::limit_or;
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Grammar, Launch, Layers, OneShot, OwnServers, Owner, Plan, Route,
    normalised, spell_with,
};
use crate::config::document::read_or_skip;
use crate::config::filter::{ToolFilter, is_glob};
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};
use crate::state::run_file::RunFile;

pub static AGENT: Agent = Agent {
    name: "pi",
    package: "@earendil-works/pi-coding-agent",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::Sessions),
    dialect: &DIALECT,
    grammar: Grammar {
        leading_subcommands: "auth config install list mcp remove uninstall update",
        one_value: "--agent-dir --api-key --append-system-prompt --exclude-tools -xt --export -e --extension --fork \
            --mode --model --models -n --name --prompt-template --provider --session --session-dir --session-id \
            --skill --system-prompt --theme --thinking -t --tools --tui-mode --use-theme",
        optional_value: "--list-models",
        plus_values: "-t --tools",
        elsewhere: "--export --list-models --no-mcp",
        ..Grammar::NONE
    },
    takes_name: |name| normalised(name) == name,
    name_in_tools: |name| name.replace('-', "_"),
    read: |launch| Ok(Box::new(Pi::read(launch)?)),
    addons: |context, line| Ok(addons::read(context, line)),
    one_shot: OneShot {
        is_asked_for: |line| match line.values("--mode").next_back().and_then(|mode| mode.to_str()) {
            Some("rpc") => false,
            mode => mode == Some("json") || line.has("-p --print"),
        },
        start_wait: |_, server| {
            limit_or(
                server.options.start_timeout_ms.filter(|limit| *limit > USUAL_WAIT_MS),
                USUAL_WAIT_MS / 1000,
            )
        },
        ..OneShot::BASE
    },
    ..Agent::BASE
};

const EXTENSION: &str = include_str!("pi.js");

/// How long pi's first prompt waits for servers, unless an entry asks for more.
const USUAL_WAIT_MS: u64 = 10_000;

struct Pi {
    own: OwnServers,
    /// Whether pi would load its own servers at all.
    has_builtin_mcp: bool,
    /// The selected servers that come from pi's files, and keep pi's usual exposure.
    from_own_files: Vec<String>,
}

impl Pi {
    fn read(launch: &Launch) -> Result<Self> {
        let context = launch.context;
        let mut layers = Layers::new(DIALECT.format);
        (DIALECT.user_files)(context).iter().for_each(|file| layers.read_if_sound(file, Owner::User, true));
        DIALECT
            .project_files
            .iter()
            .for_each(|file| layers.read_if_sound(&context.cwd.join(file), Owner::Project, true));
        let is_off_in_settings = || {
            let files = [agent_folder(context).join("settings.json"), context.cwd.join(".pi/settings.json")];
            let files = files.map(read_or_skip);
            let mut extensions = files.iter().flatten().flat_map(|it| it.strings_at(&["extensions"]));
            extensions.any(|extension| ["-builtin:mcp", "!builtin:mcp"].contains(&extension))
        };
        let is_off_on_the_line = has_flag(launch.line, NO_EXTENSIONS);
        let from_own_files = launch.servers().filter(|chosen| chosen.entry.source.dialect.is(&DIALECT));
        Ok(Self {
            own: OwnServers::new(&DIALECT, layers)?,
            has_builtin_mcp: launch.keeps_own() && !is_off_on_the_line && !is_off_in_settings(),
            from_own_files: from_own_files.map(|chosen| chosen.name().to_owned()).collect(),
        })
    }

    /// Says how the entry's tools reach the model. What pi's own entry of that name says is kept. Other servers'
    /// tools are declared to the model, as under the other agents.
    fn expose(&self, entry: &mut Entry) {
        let keys = &mut entry.keys;
        for key in ["exposure", "toolExposure"] {
            let own = self.own.named(&entry.own_name).filter_map(|own| own.node().get(key)).next_back();
            keys.extend(own.map(|value| (key.to_owned(), value.to_json())));
        }
        if !self.from_own_files.contains(&entry.own_name) {
            keys.entry("exposure").or_insert_with(|| "direct".into());
        }
        let is_usual = keys.get("exposure").is_none_or(|exposure| exposure == "codemode-deferred");
        let usual = keys.get("exposure").filter(|_| !is_usual).cloned().unwrap_or_else(|| "codemode".into());
        let shown = if usual == HIDDEN { "direct".into() } else { usual.clone() };
        keys.insert("exposure".to_owned(), usual);
        let filter = &entry.server.options.filter;
        if entry.route == Route::OnDemand {
            // The relay filters, and `load_tools` has to be reachable.
            keys.insert("exposure".to_owned(), shown);
            keys.remove("toolExposure");
        } else if can_filter(&entry.server) && !filter.is_open() {
            keys.insert(
                "toolExposure".to_owned(),
                tool_exposure(filter, keys.get("toolExposure"), &shown).into(),
            );
        }
    }
}

/// Whether `toolExposure` can do the work of the server's filter, which spares it the relay.
fn can_filter(server: &Server) -> bool {
    server.options.lazy.is_none() && !server.options.filter.patterns().any(|tool| tool.contains('?'))
}

/// An exact name wins, and then the first pattern that fits. `own` is what pi's entry has, which the filter includes.
fn tool_exposure(filter: &ToolFilter, own: Option<&Value>, shown: &Value) -> Map<String, Value> {
    let mut rules: Map<_, _> = filter.exclude.iter().map(|tool| (tool.clone(), HIDDEN.into())).collect();
    let own = own.and_then(Value::as_object).cloned().unwrap_or_default();
    let kept = filter.include.as_ref().map_or_else(|| Vec::from_iter(own.keys()), Vec::from_iter);
    for tool in kept.into_iter().filter(|tool| is_glob(tool) || filter.allows(tool)) {
        rules.entry(tool).or_insert_with(|| own.get(tool).unwrap_or(shown).clone());
    }
    if filter.include.is_some() {
        rules.entry("*").or_insert(HIDDEN.into());
    }
    rules
}

impl Adapter for Pi {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.own)
    }

    /// An entry that only tunes another can hide tools too.
    fn tool_filter(&self, name: &str) -> ToolFilter {
        let mut filter = ToolFilter::default();
        self.own.named(name).for_each(|own| filter.narrow(&reachable_tools(own.node())));
        filter
    }

    fn adapt(&self, server: &mut Server) {
        if can_filter(server) {
            server.options.filter = ToolFilter::default();
        }
    }

    /// In `env` and `headers`, pi runs a value that starts with `!`, and takes an empty variable for an unset one.
    /// Elsewhere it fills in nothing but `~`.
    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        match field {
            Field::Env(_) | Field::Header(_) => {
                spell_with(value, |_| true, |name| launch.context.is_set(name).then(String::new))?;
                DIALECT.syntax.write(value, false)
            }
            Field::OAuth => value.as_text().filter(|text| !text.contains(['$', '!'])).map(str::to_owned),
            _ => value.as_text().filter(|text| *text != "~" && !text.starts_with("~/")).map(str::to_owned),
        }
    }

    fn check(&self, chosen: &Chosen, _: &str) -> Result<()> {
        let is_pis = chosen.entry.source.dialect.is(&DIALECT);
        if is_pis && chosen.entry.is_projects() && chosen.server.options.foreign.contains_key("auth") {
            return Err(chosen
                .entry
                .problem("pi does not let a project's file say where a provider's token is sent")
                .help("move the entry to your own mcp.json"));
        }
        Ok(())
    }

    fn write(&self, launch: &Launch, mut entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        addons::switch(launch, plan)?;
        if entries.is_empty() && launch.keeps_own() && launch.removed_from_own().is_empty() {
            return Ok(());
        }
        entries.iter_mut().for_each(|entry| self.expose(entry));
        let replaced = entries.iter().flat_map(|entry| [entry.name.as_str(), &entry.own_name]);
        let waits = entries.iter().filter_map(|entry| entry.server.options.start_timeout_ms);
        let selection = json!({
            "servers": Vec::from_iter(entries.iter().map(|entry| json!({ "name": entry.name, "config": entry.keys }))),
            "keepsOwn": self.has_builtin_mcp,
            "dropped": Vec::from_iter(replaced.chain(launch.removed_from_own().iter().copied())),
            "startupWaitMs": waits.fold(USUAL_WAIT_MS, u64::max),
        });
        let path = Value::from(plan.add_file(launch.context, &selection)?);
        let script =
            RunFile::of_text(launch.context, format!("const SELECTION = {path};\n{EXTENSION}"), "ts")?;
        plan.flags.extend(["--no-mcp", "--extension", &script.path].map(Into::into));
        plan.files.push(script);
        Ok(())
    }
}
