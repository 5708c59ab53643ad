//! Codex: one inline table on the command line, which switches its own servers off and adds ours. All of
//! that is on argv, so no value is ever in it.

mod requirements;
mod settings;

use serde_json::{Map, Value, json};

use super::grammar::Grammar;
use super::names::{Names, accepted};
use super::own::{Clash, admits, apart, narrowed};
use super::plan::Plan;
use super::policy::verdict::Policy;
use super::route::{Inheritance, Routed, Router, spell_in_public};
use super::{Agent, Launch, Recipe, SWITCHBOARD};
use crate::base::problem::{Problem, Result};
use crate::config::dialect::codex::DIALECT;
use crate::config::dialect::has_command_or_url;
use crate::config::filter::ToolFilter;
use crate::config::server::Field;
use crate::config::template::Template;
use crate::select::Chosen;
use settings::Codex;

pub static AGENT: Agent = Agent {
    name: "codex",
    package: "@openai/codex",
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "a agents app app-server apply archive cloud completion debug delete doctor exec-server execpolicy \
            features git-credential help login logout mcp mcp-server migrate-nfs-db migrate-rollouts plugin queue \
            remote-control responses-api-proxy sandbox tcp-tunnel unarchive update",
        one_value: "-a --ask-for-approval --add-dir -c --config -C --cd --color --cyber-access-program --disable --enable \
            --env --local-provider -m --model -o --output-last-message --output-schema -p --profile --remote \
            --remote-auth-token-env -s --sandbox --thread-source",
        many_values: "-i --image",
        elsewhere: "--cloud --remote",
        ..Grammar::NONE
    },
    takes_name: |name| {
        name != "codex_apps" && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/@".contains(c))
    },
    relocate: |context, line| context.moved_to_last(line.values("-C --cd")),
    inspect: |launch| Ok(Box::new(Codex::read(launch)?)),
};

const INHERITED: [&str; 7] = ["HOME", "PATH", "USER", "LOGNAME", "SHELL", "TZ", "TMPDIR"];

/// Its files ignore a key that it does not know, but on the command line that is fatal.
const OWN_KEYS: [&str; 3] = ["required", "supports_parallel_tool_calls", "oauth_resource"];

/// Linux's limit for one argument.
const ARGUMENT_LIMIT: usize = 128 << 10;

impl Recipe for Codex {
    fn own_names(&self) -> Vec<&'static str> {
        self.own.names().into_iter().collect()
    }

    fn allowance(&self, chosen: &Chosen) -> Option<ToolFilter> {
        let name = chosen.name();
        let is_barred = self.exclusion(name).is_some() || !self.requirements.allows(chosen);
        let (asks, mut filter) = (self.asks(name), self.filter(name));
        // The switchboard's tool could be approved once and for all, and these tools must not be.
        filter.exclude.extend(
            asks.get("tools").and_then(Value::as_object).into_iter().flatten().map(|(tool, _)| tool.clone()),
        );
        (!is_barred).then_some(filter)
    }

    fn plan(&self, launch: &Launch, more: Option<&[Chosen]>, plan: &mut Plan) -> Result<()> {
        let router = Router {
            launch,
            dialect: &DIALECT,
            spell: &|field, value, _| spell_in_public(field, value),
            inheritance: Inheritance::Only(&INHERITED),
            has_helper: true,
        };
        let (mut table, mut names) = (Map::new(), Names::default());
        for chosen in launch.chosen {
            if admits(chosen, self.exclusion(chosen.name()), plan)? {
                let mut chosen = narrowed(chosen, &self.filter(chosen.name()));
                chosen.server.options.foreign.retain(|key, _| OWN_KEYS.contains(&key.as_str()));
                let spell = |field: Field, value: &Template, _| {
                    let listed = value
                        .as_text()
                        .filter(|text| self.requirements.spells_out(chosen.name(), field, text));
                    listed.map(str::to_owned).or_else(|| spell_in_public(field, value))
                };
                let (name, mut routed) = self.place(&chosen, &Router { spell: &spell, ..router }, plan)?;
                names.claim(&chosen, &name)?;
                self.requirements.enforce(&chosen, &name, &routed)?;
                routed.entry.extend(self.asks(chosen.name()));
                routed.entry.insert("enabled".to_owned(), true.into());
                table.insert(name, plan.add(&chosen, routed));
            }
        }
        if let Some(more) = more {
            let routed = router.switchboard(more, plan)?;
            self.requirements.check_switchboard(SWITCHBOARD, &routed)?;
            let has_own = self.own.names().contains(SWITCHBOARD);
            table.insert(
                if has_own { apart(SWITCHBOARD, "-more", &self.own, plan) } else { SWITCHBOARD.to_owned() },
                routed.entry.into(),
            );
        }
        let has_servers = !table.is_empty();
        for name in self.own.names() {
            if !table.contains_key(name) && launch.displaces_own(name) && !self.is_given(name) {
                self.own
                    .check_can_drop(name, |layer| layer.root.source.path.ends_with("managed_config.toml"))?;
                table.insert(name.to_owned(), self.stub(name));
            }
        }
        flags(launch, table, has_servers, plan)
    }
}

impl Codex {
    /// Codex merges entries of one name key by key, so only an equal one may share it.
    fn place(&self, chosen: &Chosen, router: &Router, plan: &mut Plan) -> Result<(String, Routed)> {
        let (name, clash) = (accepted(chosen, &AGENT, plan), self.own.clash(chosen));
        let is_theirs = name == chosen.name() && clash == Clash::Equal { is_usable: true };
        if let Some(routed) = router.onto_own(chosen).filter(|_| is_theirs) {
            return Ok((name, routed));
        }
        let routed = router.route(chosen)?;
        let is_merged = match clash {
            _ if name != chosen.name() => self.own.named(&name).next().is_some(),
            Clash::None => false,
            Clash::Equal { .. } => routed.server.kind() != chosen.server.kind(),
            Clash::Differs => true,
        };
        Ok((if is_merged { apart(&name, "-mcpsel", &self.own, plan) } else { name }, routed))
    }

    /// A bare `enabled = false` is fatal for a server that turns out not to be loaded, and so is a stub of
    /// the other transport for one that is.
    fn stub(&self, name: &str) -> Value {
        let definitions = || self.own.named(name).filter(|own| has_command_or_url(own.node()));
        let standing = definitions().rfind(|own| own.layer.is_active).or_else(|| definitions().next_back());
        if standing.is_some_and(|own| own.node().get("url").is_some()) {
            return json!({ "enabled": false, "url": "http://disabled.invalid" });
        }
        json!({ "enabled": false, "command": "-" })
    }
}

fn flags(launch: &Launch, table: Map<String, Value>, has_servers: bool, plan: &mut Plan) -> Result<()> {
    let mut settings = Vec::new();
    if !table.is_empty() {
        settings.push(format!("mcp_servers={}", toml::Value::try_from(table).map_err(Problem::new)?));
    }
    if settings.iter().any(|table| table.len() >= ARGUMENT_LIMIT) {
        return Err(Problem::new(
            "Codex takes its servers in one argument, and these need more than its 128 KiB",
        )
        .help("select fewer, and reach the others with `++more`"));
    }
    // Without this, a server that takes over two seconds to start is missing from the first request.
    settings.extend(has_servers.then(|| "mcp_optional_startup_grace_ms=0".to_owned()));
    settings.extend(launch.own_less.is_none().then(|| "features.apps=false".to_owned()));
    plan.flags.extend(settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]));
    Ok(())
}
