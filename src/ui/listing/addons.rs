//! Skills and plugins as `++`, `list` and the picker show them, each with its cost.

use std::collections::BTreeMap;
use std::path::Path;

use console::Style;
use serde_json::{Value, json};

use crate::base::files::paths_in;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, name_as_word};
use crate::catalog::Catalog;
use crate::catalog::addons::{Installed, items_of, named};
use crate::clients::agent::addons::{Addon, Addons, Availability, Kind, skills_in};
use crate::clients::agent::own::plugins::plugin_description;
use crate::config::dialect::Dialect;
use crate::config::document::Node;
use crate::select::addons::Wish;
use crate::ui::cost::{Payer, TOKENS_TITLE, as_tokens, bar, tokens};
use crate::ui::table::{Column, Table};

/// A terminal gets no more rows of one kind than this, so that the servers stay in sight.
const MOST_ON_A_TERMINAL: usize = 15;

pub struct AddonRow {
    pub addon: Addon,
    /// The agents that have one of this name. The rest of the row is about the first.
    pub agents: Vec<&'static str>,
    /// Whether that agent's settings switch it off.
    is_off: bool,
    /// Whether it is in another agent's folder than that of the agent that was asked.
    is_foreign: bool,
    description: String,
    /// What it adds to each request. A plugin's servers are not in this.
    pub tokens: usize,
    fault: Option<Problem>,
}

/// Those that the agent `viewer` can load, or with none those of every agent. The costs are then the default
/// agent's, for all that it has.
pub fn rows(context: &Context, catalog: &Catalog, viewer: Option<&Dialect>) -> Vec<AddonRow> {
    let mut skills = Installed::of_all(Kind::Skill, context, None);
    let is_viewer = |installed: &&Installed| viewer.is_some_and(|viewer| viewer.is(installed.agent.dialect));
    let listed = skills.iter().filter(|installed| viewer.is_none() || is_viewer(installed));
    let mut plugins = Vec::from_iter(listed.map(|installed| installed.of_kind(Kind::Plugin)));
    if items_of(&skills).chain(items_of(&plugins)).next().is_none() {
        return Vec::new();
    }
    let payer = Payer::of(context, catalog, viewer.map(|viewer| viewer.name));
    [&mut skills, &mut plugins].into_iter().for_each(|all| all.sort_by_key(|it| it.agent.name != payer.name));
    let own = skills.iter().find(is_viewer);
    let mut rows: BTreeMap<_, AddonRow> = BTreeMap::new();
    for installed in skills.iter().chain(&plugins) {
        let finder = &*own.unwrap_or(installed).finder;
        let is_foreign = own.is_some() && !is_viewer(&installed);
        let can_have =
            |addon: &&Addon| !is_foreign || (addon.path.is_dir() && finder.check_can_borrow(addon).is_ok());
        for addon in installed.items.iter().filter(can_have) {
            let row = rows
                .entry((addon.kind, &addon.name))
                .or_insert_with(|| AddonRow { is_foreign, ..AddonRow::of(addon, finder) });
            if !row.agents.contains(&installed.agent.name) {
                row.agents.push(installed.agent.name);
            }
        }
    }
    rows.into_values().collect()
}

/// A skill's description, and the bytes with which the agent lists it.
fn listing(skill: &Addon, finder: &dyn Addons) -> Result<(String, usize)> {
    let keys = skill.front_matter()?.parse()?;
    let key = |name| keys.as_ref().and_then(|keys| keys.get(name));
    let description = key("description").and_then(Node::as_text).unwrap_or_default().trim();
    let is_hidden = key("disable-model-invocation").and_then(Node::as_bool) == Some(true);
    Ok((description.to_owned(), if is_hidden { 0 } else { finder.listing_size(skill, description) }))
}

/// A plugin's description, and the bytes with which the agent lists its skills, commands and subagents.
fn listing_of_plugin(plugin: &Addon, finder: &dyn Addons) -> (String, usize) {
    let files = ["commands", "agents"].into_iter().flat_map(|folder| paths_in(&plugin.path.join(folder)));
    let files = files.filter(|path| path.is_file()).filter_map(|path| {
        Some(Addon::skill(path.file_name()?.to_str()?.strip_suffix(".md")?.to_owned(), path, plugin.owner))
    });
    let parts = skills_in(&plugin.path.join("skills"), plugin.owner).into_iter().chain(files);
    let bytes = parts.filter_map(|part| listing(&part, finder).ok()).map(|(_, bytes)| bytes).sum();
    (plugin_description(&plugin.path).unwrap_or_default(), bytes)
}

impl AddonRow {
    fn of(addon: &Addon, finder: &dyn Addons) -> Self {
        let read = finder.check(addon).and_then(|()| match addon.kind {
            Kind::Skill => listing(addon, finder),
            Kind::Plugin => Ok(listing_of_plugin(addon, finder)),
        });
        let fault = read.as_ref().err().cloned();
        let (description, bytes) = read.unwrap_or_default();
        let is_off = matches!(finder.state(addon), Availability::Off | Availability::Barred(_));
        Self {
            addon: addon.clone(),
            agents: Vec::new(),
            is_off,
            is_foreign: false,
            description,
            tokens: as_tokens(bytes),
            fault,
        }
    }

    /// The selector for this row, less its `+`.
    pub fn word(&self) -> String {
        name_as_word(&self.addon.word())
    }

    /// `skill/` names all skills.
    pub fn is_named_by(&self, wish: &Wish) -> bool {
        wish.kind == self.addon.kind
            && (wish.name.is_empty() || !named(&[&self.addon].into_iter(), &wish.name).is_empty())
    }

    /// The description, after anything that stands in the way of loading it.
    pub fn about(&self) -> String {
        match &self.fault {
            Some(fault) => format!("(broken) {}", fault.message()),
            None if self.is_off => format!("(disabled) {}", self.description),
            None if self.is_foreign => format!("(only if named) {}", self.description),
            None => self.description.clone(),
        }
    }

    /// A skill's folder says more than a list of all the agents that look in it.
    fn source(&self) -> String {
        match self.addon.kind {
            Kind::Skill => abbreviated(self.addon.path.parent().unwrap_or(Path::new("/"))),
            Kind::Plugin => self.agents.join(", "),
        }
    }

    pub fn json(&self) -> Value {
        json!({
            "name": self.addon.name,
            "selector": format!("+{}", self.word()),
            "description": Some(&self.description).filter(|text| !text.is_empty()),
            "agents": self.agents,
            "path": self.addon.path.to_string_lossy(),
            "disabled": self.is_off,
            "error": self.fault.as_ref().map(ToString::to_string),
            "cost": { "startTokens": self.tokens },
        })
    }
}

/// The rows that these wishes name.
pub fn named_rows(mut rows: Vec<AddonRow>, wishes: &[&Wish]) -> Vec<AddonRow> {
    rows.retain(|row| wishes.iter().any(|wish| row.is_named_by(wish)));
    rows
}

/// The rows of one kind, as `list --json` has them.
pub fn json_of(rows: &[AddonRow], kind: Kind) -> Value {
    rows.iter().filter(|row| row.addon.kind == kind).map(AddonRow::json).collect()
}

/// A table for each kind that has rows. If `is_short`, a long one has only its costliest.
pub fn sections(rows: &[AddonRow], is_short: bool) -> Vec<String> {
    let section = |kind: Kind| {
        let mut rows = Vec::from_iter(rows.iter().filter(|row| row.addon.kind == kind));
        let most = rows.iter().map(|row| row.tokens).max()?;
        let mut rest = Vec::new();
        if is_short && rows.len() > MOST_ON_A_TERMINAL {
            rows.sort_by_key(|row| std::cmp::Reverse(row.tokens));
            rest = rows.split_off(MOST_ON_A_TERMINAL - 1);
        }
        let title = if kind == Kind::Skill { "SKILL" } else { "PLUGIN" };
        let mut table = Table::new(vec![
            Column::new(title).styled(Style::new().bold().cyan()).yielding(0, 24),
            Column::new("SOURCE").styled(Style::new().dim()).yielding(3, 16),
            Column::number(TOKENS_TITLE).yielding(2, usize::MAX),
            Column::new("").styled(Style::new().yellow()).yielding(4, usize::MAX),
            Column::new("DESCRIPTION").yielding(1, 16),
        ]);
        for row in rows {
            let about = console::truncate_str(&row.about(), 100, "…").into_owned();
            let cost = if row.fault.is_some() { String::new() } else { tokens(row.tokens) };
            table.row(
                [format!("+{}", row.word()), row.source(), cost, bar(row.tokens, most), about],
                row.is_off || row.is_foreign,
            );
        }
        let more = (!rest.is_empty()).then(|| {
            let (count, sum) =
                (counted(rest.len(), kind.name()), tokens(rest.iter().map(|row| row.tokens).sum()));
            format!("and {count} with {sum} tokens; `mcpsel list {}` shows all\n", kind.word(""))
        });
        Some(table.render() + &more.unwrap_or_default())
    };
    Kind::ALL.into_iter().filter_map(section).collect()
}
