//! Gemini CLI, which has no flag for a config file.
//!
//! `mcpsel setup gemini` links an extension, switched off, and adds placeholders to `mcp.excluded`. The
//! extension has a slot for each server name, made only of variables, and Gemini skips a slot that is empty. A
//! launch switches the extension on, fills the slots that it needs, and puts the names of Gemini's own servers
//! in the placeholders. Tools keep their names, so Gemini's approvals and policies keep holding.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::addons::{self, skill_key};
use super::extensions::{self, Extensions, LIST_FLAG, OURS};
use super::name_rules::file_with_rule;
use super::placeholders::{List, SERVERS, SKILLS};
use super::settings::{ALLOW, Settings};
use super::setup::installation::{Installation, RUN_SETUP, is_set_up};
use super::slot::{self, Slot};
use super::{DIALECT, files};
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::clients::agent::one_shot::limit_or;
use crate::clients::agent::{
    Adapter, Agent, Chosen, Entry, Exclusion, Grammar, Inheritance, Launch, OneShot, OwnServers, Plan,
    Renaming, Route, SameName, spell_in_public,
};
use crate::config::dialect::Dialect;
use crate::config::references::server_variables::over_shell;
use crate::config::references::template::Template;
use crate::config::references::variables::is_among;
use crate::config::server::Field;

pub static AGENT: Agent = Agent {
    name: "gemini",
    package: "@google/gemini-cli",
    opening: include_str!("opening.json"),
    conversations: Some(&super::conversations::Chats),
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "extension extensions gemma hook hooks mcp models skill skills",
        one_value: "--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode --delete-session -e \
            --extensions --fake-responses --fake-responses-non-strict -i --prompt-interactive --include-directories -m \
            --model -o --output-format -p --prompt --policy --record-responses --session-file --session-id",
        optional_value: "-r --resume -w --worktree",
        ..Grammar::NONE
    },
    same_name: SameName::TheirsWins("-mcpsel"),
    read: |launch| Ok(Box::new(Gemini::read(launch)?)),
    sending: |_| super::sending::RULE,
    addons: addons::read,
    checkup: |context| Ok(is_set_up(context)?.then_some("is set up to take a selection")),
    one_shot: OneShot {
        is_asked_for: |line| line.has("-p --prompt") && !line.has("--acp --experimental-acp"),
        start_wait: |_, server| limit_or(server.options.call_timeout_ms, 600),
        wait_setting: Some("its `timeout`"),
        ..OneShot::BASE
    },
    ..Agent::BASE
};

/// The variables that Gemini gives a server even when it withholds all others, as it does in GitHub Actions.
const ALWAYS_INHERITED: &str =
    "PATH HOME LANG SHELL TMPDIR USER LOGNAME TERM COLORTERM GEMINI_CLI_* GIT_CONFIG_*";

/// Gemini withholds a variable whose value looks like a key, a token or a URL with a password.
const SECRET_VALUES: &str =
    "*-----BEGIN* *://*:*@* *GH?_* *GITHUB_PAT_* *AIZASY* *AKIA* *EYJ*.*.* *K_LIVE_* *K_TEST_* *XOX?-*";

struct Gemini {
    settings: Settings,
    is_inherited: Box<dyn Fn(&str) -> bool>,
}

impl Gemini {
    fn read(launch: &Launch) -> Result<Self> {
        let settings = Settings::read(launch)?;
        let context = launch.context.clone();
        let blocked = settings
            .own
            .layers
            .roots()
            .flat_map(|root| root.strings_at(&["security", "environmentVariableRedaction", "blocked"]));
        let blocked: Vec<_> = blocked.map(str::to_owned).collect();
        let is_strict = launch.context.is_set("GITHUB_SHA")
            || context.var("SURFACE").is_some_and(|name| name == "Github");
        let agents = launch.servers().find_map(|chosen| chosen.server.variables.agents.clone());
        let is_inherited = Box::new(move |name: &str| {
            let value =
                over_shell(agents.as_ref().map(|agents| &agents.process), &context, name).unwrap_or_default();
            let is_plain = !is_strict && agents.as_ref().is_some_and(|agents| (agents.is_inherited)(name));
            (is_plain || is_among(ALWAYS_INHERITED, name))
                && !blocked.iter().any(|blocked| blocked.eq_ignore_ascii_case(name))
                && !is_among(SECRET_VALUES, &value.to_string_lossy())
        });
        Ok(Self { settings, is_inherited })
    }

    /// Gemini's own servers that would load and must not.
    fn to_switch_off(&self, launch: &Launch, entries: &[Entry]) -> Vec<&str> {
        let is_used =
            |name: &str| entries.iter().any(|entry| entry.route == Route::Own && entry.name == name);
        let own = self.settings.own.names().into_iter();
        own.filter(|name| launch.displaces_own(name) && !is_used(name) && self.exclusion(name).is_none())
            .collect()
    }

    fn fill_slots(
        &self,
        launch: &Launch,
        installed: Installation,
        entries: &[&Entry],
        plan: &mut Plan,
    ) -> Result<()> {
        self.settings.check_extension_is_allowed(&installed.folder)?;
        let context = launch.context;
        let agents = launch.servers().find_map(|chosen| chosen.server.variables.agents.clone());
        let value_of = |name: &str| {
            over_shell(agents.as_ref().map(|agents| &agents.process), context, name)?.into_string().ok()
        };
        for entry in entries {
            let variables = Slot::new(&installed.prefix, &entry.name).fill(&entry.keys, value_of);
            plan.env.extend(variables.into_iter().map(|(name, value)| (name, value.into())));
        }
        // An empty slot would hide the server of that name in an extension that was installed later.
        let unwanted = Vec::from_iter(self.settings.own.other_names.iter().cloned());
        let wanted: Vec<_> = entries.iter().map(|entry| entry.name.clone()).collect();
        plan.last_step = Some(Box::new(move || installed.provide_slots(&wanted, &unwanted)));
        Ok(())
    }

    /// The flag replaces the set of active extensions, so it has to name all that are to load.
    fn list_extensions(&self, launch: &Launch, needs_ours: bool, plan: &mut Plan) {
        let plugins = &launch.addons.plugins;
        let mut names = Vec::from_iter(needs_ours.then_some(OURS));
        if !plugins.is_empty() {
            names.extend(plugins.loaded().map(|plugin| plugin.id.as_str()));
        } else if !needs_ours {
            return;
        } else if !launch.line.has(LIST_FLAG) {
            let folder = extensions::folder(launch.context);
            let others = self.settings.extensions.iter().filter_map(extensions::name);
            names.extend(others.filter(|name| extensions::is_enabled(&folder, launch.context, name)));
        }
        plan.flags.extend(extensions::flags(names.into_iter()));
    }
}

/// Puts each name in one of the list's placeholders.
fn fill(list: &List, variables: &[String], names: &[&str], plan: &mut Plan) -> Result<()> {
    if variables.len() < names.len() {
        return Err(Problem::new(format!(
            "the set-up can switch off {} of Gemini's own {}, but this launch has to switch off {}",
            variables.len(),
            list.noun,
            names.len()
        ))
        .help("run `mcpsel setup gemini` in this folder to add more"));
    }
    plan.env.extend(variables.iter().cloned().zip(names.iter().map(Into::into)));
    Ok(())
}

fn switch_off_skills(launch: &Launch, installed: &Installation, plan: &mut Plan) -> Result<()> {
    let Launch { context, line, addons, .. } = *launch;
    let extensions = Extensions::new(files::NAME, extensions::folder(context), context, line);
    extensions.check_skills_are_spared(addons, skill_key)?;
    let names = BTreeSet::from_iter(addons.skills.dropped.iter().map(skill_key));
    let variables = installed.placeholders(context, &SKILLS);
    let inner = variables.get(1..variables.len().saturating_sub(1)).unwrap_or_default();
    fill(&SKILLS, inner, &Vec::from_iter(names.iter().map(String::as_str)), plan)
        .map_err(Problem::agents_limit)
}

fn installed(context: &Context) -> Result<Installation> {
    Installation::linked(context).ok_or_else(|| {
        let missing = Problem::new("Gemini CLI needs a one-time set-up before it can take a selection")
            .help(RUN_SETUP)
            .help("`gemini ++none` and `gemini ++own` work without it");
        is_set_up(context).err().unwrap_or(missing.agents_limit())
    })
}

impl Adapter for Gemini {
    fn own(&self) -> Option<&OwnServers> {
        Some(&self.settings.own)
    }

    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        self.settings.exclusion(name)
    }

    fn can_use_own_entry(&self, chosen: &Chosen) -> bool {
        self.settings.own.can_stand_for(chosen) && !self.settings.own.other_names.contains(chosen.name())
    }

    fn entry_dialect(&self) -> Option<&'static Dialect> {
        Some(&slot::DIALECT)
    }

    /// A slot has no room for arguments, so every local server goes through the shim.
    fn spell(&self, _: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        spell_in_public(field, value).filter(|_| field == Field::Url)
    }

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::Only(&self.is_inherited)
    }

    /// The only flag that lifts an exclusion also approves every tool, so not even the user's own gives way.
    fn check(&self, chosen: &Chosen, name: &str) -> Result<()> {
        if let Some(exclusion) = self.exclusion(chosen.name()).or_else(|| self.exclusion(name)) {
            return Err(exclusion.problem().about_server(chosen.name()));
        }
        let renamed = Some(chosen.name()).filter(|own_name| *own_name != name);
        let Some(file) = renamed.and_then(|name| file_with_rule(&self.settings, name)) else {
            return Ok(());
        };
        let file = abbreviated(&file);
        let message = format!(
            "Gemini has another server of that name, so this one would be renamed `{name}`, and a rule in {file} might then miss it"
        );
        let selector = pasteable(format!("+{}@gemini", chosen.name()));
        let help = format!("use Gemini's entry as it is, with `{selector}`, or remove that entry");
        Err(chosen.entry.problem(message).help(help))
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let off = self.to_switch_off(launch, &entries);
        if let Some(name) = off.first().filter(|_| self.settings.allowed_on_the_line.is_some()) {
            return Err(Problem::new(format!("`{ALLOW}` keeps Gemini's own `{name}` switched on"))
                .help("drop that flag, or take the name out of it"));
        }
        let has_no_servers =
            entries.is_empty() && !launch.keeps_own() && launch.addons.plugin_servers.is_empty();
        // A name that no server has selects nothing, and so approves nothing.
        plan.flags.extend(has_no_servers.then(|| format!("{ALLOW}=mcpsel-selects-none").into()));
        let off = if has_no_servers { Vec::new() } else { off };
        if !entries.is_empty() {
            self.settings.check_trust()?;
        }
        let ours: Vec<_> = entries.iter().filter(|entry| entry.route != Route::Own).collect();
        self.list_extensions(launch, !ours.is_empty(), plan);
        let skills = &launch.addons.skills;
        if !skills.kept.is_empty() || !skills.dropped.is_empty() {
            // Gemini may have saved an earlier launch's choice of skills for good.
            is_set_up(launch.context).map_err(Problem::agents_limit)?;
        }
        if ours.is_empty() && off.is_empty() && skills.dropped.is_empty() {
            return Ok(());
        }
        let installed = installed(launch.context)?;
        self.settings.check_sandbox(launch, !ours.is_empty())?;
        // A Gemini that is started from within another must not get that one's selection.
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        plan.env.extend(
            inherited.filter(|name| name.starts_with(&installed.prefix)).map(|name| (name, "".into())),
        );
        fill(&SERVERS, &installed.placeholders(launch.context, &SERVERS), &off, plan)?;
        if !skills.dropped.is_empty() {
            switch_off_skills(launch, &installed, plan)?;
        }
        if ours.is_empty() { Ok(()) } else { self.fill_slots(launch, installed, &ours, plan) }
    }

    fn rule_lost_by(&self, renaming: Renaming, _: &Launch) -> Option<PathBuf> {
        file_with_rule(&self.settings, renaming.old)
    }
}
