//! `import`: copy other clients' servers into the master file.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, pasteable, similar};
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::edit::{Editor, for_master};
use crate::catalog::{Catalog, master};
use crate::clients::known::CLIENTS;
use crate::config::credential::fields_with_literals;
use crate::config::dialect::master::{self as master_dialect};
use crate::config::entry::Entry;
use crate::config::source::{Scope, Source};
use crate::select::precedence;
use crate::state::{imported, machines};
use crate::ui;
use crate::ui::inventory::import_digest;
use crate::ui::table::{Column, Table};

#[derive(clap::Args)]
pub struct Args {
    /// A client such as `cursor`, `project`, one server as `github@cursor`, or any client's config file [default: every source]
    #[arg(value_name = "SOURCE|NAME@SOURCE|FILE", value_hint = clap::ValueHint::FilePath)]
    sources: Vec<String>,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let editor = (!self.dry_run).then(|| Editor::open(context)).transpose()?;
        let unedited = if self.dry_run { Catalog::of_master(context)? } else { Catalog::default() };
        let master = editor.as_ref().map_or(&unedited, |editor| &editor.catalog);
        let mut found = Catalog::empty(context);
        // A machine's entry is only a way to the hub, and is rewritten as that changes.
        found.read_sources_where(context, |scope| scope != Scope::Machine);
        let mut by_name: IndexMap<_, Vec<_>> = IndexMap::new();
        let entries = self.entries(context, &found)?;
        for entry in &entries {
            by_name.entry(entry.name()).or_default().push(entry);
        }
        let mut table = Table::new(vec![Column::new("SERVER"), Column::new("FROM"), Column::new("RESULT")]);
        let approvals = Approvals::read(context)?;
        let is_pending = |entry: &Arc<Entry>| approvals.awaits(&Proposal::Server(entry.clone()));
        let (mut added, mut definitions) = (Vec::new(), Vec::new());
        for (name, entries) in &by_name {
            let sets = precedence::distinct(entries, None);
            let rivals = sets.iter().filter(|same| same[0].server().is_ok() && !is_pending(same[0])).count();
            for same in &sets {
                let result = match outcome(master, same[0], is_pending(same[0]), rivals > 1) {
                    Ok((entry, remark)) => {
                        definitions.push((*name, entry));
                        added.push(same.clone());
                        format!("{}{remark}", if self.dry_run { "would be added" } else { "added" })
                    }
                    Err(reason) => reason,
                };
                let from: Vec<_> = same.iter().map(|entry| origin(entry)).collect();
                table.row([name, from.join(", ").as_str(), &result], false);
            }
        }
        if by_name.is_empty() {
            ui::note("found no server to import");
            return Ok(());
        }
        if let Some(editor) = editor.filter(|_| !added.is_empty()) {
            let (in_place, new): (Vec<_>, Vec<_>) = definitions
                .into_iter()
                .partition(|(name, _)| editor.catalog.server_settings.contains_key(*name));
            in_place.iter().try_for_each(|(name, entry)| editor.set_server(name, entry))?;
            let editor = if new.is_empty() { editor } else { editor.with_new_servers(&new)? };
            editor.check_is_writable()?;
            imported::add(context, added.iter().flatten().filter_map(|entry| import_digest(entry)))?;
            editor.save()?;
        }
        ui::print(table.lines(None, console::colors_enabled()).join("\n") + "\n")?;
        let verb = if self.dry_run { "would add" } else { "added" };
        ui::note(format_args!(
            "{verb} {} to {}",
            counted(added.len(), "server"),
            abbreviated(&context.master_path())
        ));
        warn_of_credentials(added.iter().map(|same| same[0]));
        Ok(())
    }

    fn entries(&self, context: &Context, found: &Catalog) -> Result<Vec<Arc<Entry>>> {
        if self.sources.is_empty() {
            found
                .broken
                .iter()
                .for_each(|broken| ui::note(format_args!("skipped a file: {}", broken.problem)));
            return Ok(found.entries.iter().filter(|entry| is_outside_plugins(entry)).cloned().collect());
        }
        let clients = CLIENTS.map(|dialect| dialect.name);
        let mut entries = Vec::new();
        for word in &self.sources {
            let (path, label) = (context.path(word), word.rsplit('@').next().unwrap_or(word));
            if !path.exists() && machines::path(context, label).is_file() {
                return Err(Problem::new(format!(
                    "`{label}` is a machine of your hub, which keeps its servers' definitions to itself"
                ))
                .help(format!("select a server where it is, as in `+NAME@{label}`")));
            }
            let is_meant = |client: &str, scope: Scope, file: &std::path::Path| {
                [client, scope.name(), &format!("{client}-{}", scope.name())].contains(&word.as_str())
                    || same_file(file, &path)
            };
            if let Some(broken) =
                found.broken.iter().find(|broken| is_meant(broken.dialect.name, broken.scope, &broken.path))
            {
                return Err(broken.problem.clone());
            }
            // A project's file needs approval however it is named.
            let known = found
                .entries
                .iter()
                .filter(|e| e.source.answers_to(word) || same_file(e.source.path(), &path));
            let known: Vec<_> = known.collect();
            if !known.is_empty() || clients.contains(&word.as_str()) || word == "project" {
                if let Some(entry) = known.first().filter(|_| word.starts_with("plugin")) {
                    return Err(of_plugin(entry));
                }
                entries.extend(known.into_iter().filter(|entry| is_outside_plugins(entry)).cloned());
                continue;
            }
            if let Some((name, label)) = word.rsplit_once('@').filter(|_| !path.exists()) {
                entries.extend(one_server(found, name.strip_prefix('+').unwrap_or(name), label)?);
                continue;
            }
            let unknown = || {
                let servers = found.named(word).into_iter().map(|entry| entry.qualified());
                Problem::new(format!("`{word}` is neither a source nor a file"))
                    .suggest_names(servers.chain(similar(word, clients).into_iter().map(String::from)))
            };
            entries
                .extend(Catalog::of_source(master::load_file(context, &path)?.ok_or_else(unknown)?).entries);
        }
        Ok(entries)
    }
}

fn is_outside_plugins(entry: &Entry) -> bool {
    entry.source.plugin.is_none()
}

/// A copy would go stale with the plugin's next version, and Claude's rules would no longer match its name.
fn of_plugin(entry: &Entry) -> Problem {
    entry
        .problem(
            "it belongs to a plugin, and a copy would miss the plugin's updates and Claude's rules for it",
        )
        .help(format!("`{}` selects it where it is", pasteable(format!("+{}", entry.name()))))
}

/// What `NAME@SOURCE` names, as it would in a launch.
fn one_server(found: &Catalog, name: &str, label: &str) -> Result<Vec<Arc<Entry>>> {
    let named: Vec<_> =
        found.entries.iter().filter(|entry| entry.name() == name || entry.word() == name).cloned().collect();
    // `@cursor` is the user's own file, when that has the name as well as the project's.
    let is_exact = named.iter().any(|entry| entry.source.has_label(label));
    let is_meant =
        |source: &Source| if is_exact { source.has_label(label) } else { source.answers_to(label) };
    let meant: Vec<_> = named.iter().filter(|entry| is_meant(&entry.source)).cloned().collect();
    if let Some(entry) = meant.iter().find(|entry| !is_outside_plugins(entry)) {
        return Err(of_plugin(entry));
    }
    if !meant.is_empty() {
        return Ok(meant);
    }
    if let Some(broken) = found.broken.iter().find(|broken| broken.dialect.name == label) {
        return Err(broken.problem.clone());
    }
    let similar = similar(name, found.names()).into_iter().flat_map(|name| found.named(name));
    Err(Problem::new(format!("there is no `{name}` in `{label}`"))
        .suggest_names(similar.map(|entry| entry.qualified())))
}

fn warn_of_credentials<'a>(added: impl Iterator<Item = &'a Arc<Entry>>) {
    let found: Vec<_> =
        added.filter_map(|entry| Some((entry.name(), fields_with_literals(entry.server().ok()?)?))).collect();
    for (name, fields) in &found {
        ui::note(format_args!("`{name}` has a plain-text credential in {fields}"));
    }
    if !found.is_empty() {
        ui::note("`mcpsel doctor --fix` moves the master file's credentials into private files");
    }
}

fn same_file(a: &std::path::Path, b: &std::path::Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn origin(entry: &Entry) -> String {
    if entry.source.scope == Scope::Master { abbreviated(entry.source.path()) } else { entry.source.label() }
}

/// The entry to add, with a remark on it, or the reason to add none.
fn outcome(
    master: &Catalog,
    entry: &Entry,
    is_pending: bool,
    has_rivals: bool,
) -> Result<(Value, String), String> {
    let skipped = |problem: Problem| format!("skipped: {problem}");
    let mut server = entry.pinned().map_err(skipped)?;
    let reason = match master.named(entry.name()).first() {
        Some(old) if old.is_same_as(entry) => "there already",
        Some(_) => "skipped: the master file has a different server of this name",
        None if master.group(entry.name()).is_some() => "skipped: the master file has a group of this name",
        None if is_pending => "skipped: not approved; see `mcpsel trust`",
        None if has_rivals => {
            return Err(format!(
                "skipped: the sources differ; for this one, import {}",
                pasteable(entry.qualified())
            ));
        }
        None if entry.is_switchboard() => "skipped: it runs `mcpsel serve`",
        None => {
            // A switch for this one project must not take a user's server out of every project.
            server.options.disabled |= entry.source.scope != Scope::User && entry.is_disabled();
            if let Some(settings) = master.server_settings.get(entry.name()) {
                settings.apply(&entry.source, &mut server.options).map_err(skipped)?;
            }
            let is_foreign = !master_dialect::DIALECT.takes_keys_of(entry.source.dialect);
            let lost: Vec<_> =
                server.options.foreign.keys().filter(|_| is_foreign).map(String::as_str).collect();
            let mut remark = if server.options.disabled { " as disabled" } else { "" }.to_owned();
            remark.extend(
                (!lost.is_empty()).then(|| format!(", without its client's own {}", lost.join(", "))),
            );
            return Ok((for_master(entry, &server).map_err(skipped)?, remark));
        }
    };
    Err(reason.to_owned())
}
