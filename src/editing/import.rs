//! Copying other clients' servers into the master file, with a table of what became of each.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{counted, pasteable, similar};
use crate::catalog::approvals::{Approvals, Proposal};
use crate::catalog::copies::{self, Outdated};
use crate::catalog::edit::{Editor, for_master};
use crate::catalog::{Catalog, master};
use crate::clients::known::CLIENTS;
use crate::config::credential::fields_with_literals;
use crate::config::dialect::master::{self as master_dialect};
use crate::config::dialect::team;
use crate::config::entry::Entry;
use crate::config::source::{Scope, Source};
use crate::select::precedence;
use crate::state::{imported, machines};
use crate::ui;
use crate::ui::inventory::import_digest;
use crate::ui::table::{Column, Table};

#[derive(clap::Args)]
pub struct Import {
    /// A client such as `cursor`, `project`, one server as `github@cursor`, or any client's config file [default: your servers for every project]
    #[arg(value_name = "SOURCE|NAME@SOURCE|FILE", value_hint = clap::ValueHint::FilePath)]
    sources: Vec<String>,
    /// Update the copies whose originals have changed; with no source, do only that
    #[arg(short, long)]
    force: bool,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// A definition for the master file, with the equal entries that it is a copy of.
struct Copy {
    originals: Vec<Arc<Entry>>,
    definition: Value,
    is_update: bool,
}

/// What is known of a set of equal definitions, besides the master file.
struct Circumstances<'a> {
    awaits_approval: bool,
    has_rivals: bool,
    /// It is for one project, and the user has not asked for it.
    is_unasked: bool,
    /// The copy that it is the changed original of.
    outdated: Option<&'a Outdated>,
}

impl Import {
    pub fn run(&self, context: &Context) -> Result<()> {
        let editor = (!self.dry_run).then(|| Editor::open(context)).transpose()?;
        let unedited = if self.dry_run { Catalog::of_master(context)? } else { Catalog::default() };
        let master = editor.as_ref().map_or(&unedited, |editor| &editor.catalog);
        let outdated = copies::outdated(context, &master.entries);
        let only_updates = self.force && self.sources.is_empty();
        let entries = if only_updates {
            outdated.iter().map(|it| it.original.clone()).collect()
        } else {
            let mut found = Catalog::empty(context);
            // A machine's entry is only a way to the hub, and is rewritten as that changes.
            found.read_sources_where(context, |scope| scope != Scope::Machine);
            self.entries(context, &found)?
        };
        if entries.is_empty() {
            ui::note(if only_updates {
                "no copy's original has changed"
            } else {
                "found no server to import"
            });
            return Ok(());
        }
        let (copies, table) = self.plan(context, master, &entries, &outdated)?;
        if let Some(editor) = editor {
            save(context, editor, &copies, &entries)?;
        }
        ui::print(table.lines(None, console::colors_enabled()).join("\n") + "\n")?;
        let file = abbreviated(&context.master_path());
        let updates = copies.iter().filter(|it| it.is_update).count();
        if !only_updates {
            let verb = if self.dry_run { "would add" } else { "added" };
            ui::note(format_args!("{verb} {} to {file}", counted(copies.len() - updates, "server")));
        }
        if updates > 0 {
            let verb = if self.dry_run { "would update" } else { "updated" };
            ui::note(format_args!("{verb} {} in {file}", counted(updates, "server")));
        }
        warn_of_credentials(copies.iter().map(|copy| &copy.originals[0]));
        Ok(())
    }

    /// The copies to write, and a table of what becomes of each definition.
    fn plan(
        &self,
        context: &Context,
        master: &Catalog,
        entries: &[Arc<Entry>],
        outdated: &[Outdated],
    ) -> Result<(Vec<Copy>, Table)> {
        let mut by_name: IndexMap<_, Vec<_>> = IndexMap::new();
        for entry in entries {
            by_name.entry(entry.name()).or_default().push(entry);
        }
        let mut table = Table::new(vec![Column::new("SERVER"), Column::new("FROM"), Column::new("RESULT")]);
        let approvals = Approvals::read(context)?;
        let is_pending = |entry: &Arc<Entry>| approvals.awaits(&Proposal::Server(entry.clone()));
        let is_unasked = |same: &[&Arc<Entry>]| same.iter().all(|entry| !self.asks_for(entry));
        let mut copies = Vec::new();
        for (name, entries) in &by_name {
            let sets = precedence::distinct(entries, None);
            let rivals = sets
                .iter()
                .filter(|same| same[0].server().is_ok() && !is_pending(same[0]) && !is_unasked(same))
                .count();
            for same in &sets {
                let outdated =
                    outdated.iter().find(|it| it.copy.name() == *name && it.original.is_same_as(same[0]));
                let circumstances = Circumstances {
                    awaits_approval: is_pending(same[0]),
                    has_rivals: rivals > 1,
                    is_unasked: is_unasked(same),
                    outdated,
                };
                let result = match self.outcome(master, same[0], &circumstances) {
                    Ok((definition, remark)) => {
                        let originals = same.iter().copied().cloned().collect();
                        let is_update = outdated.is_some();
                        copies.push(Copy { originals, definition, is_update });
                        let would = if self.dry_run { "would be " } else { "" };
                        format!("{would}{}{remark}", if is_update { "updated" } else { "added" })
                    }
                    Err(reason) => reason,
                };
                let from: Vec<_> = same.iter().map(|entry| origin(entry)).collect();
                table.row([name, from.join(", ").as_str(), &result], false);
            }
        }
        Ok((copies, table))
    }

    /// A copy is for every project, so a server of one project takes more than its client's name.
    fn asks_for(&self, entry: &Entry) -> bool {
        let source = &entry.source;
        let is_for_it = |word: &String| match word.rsplit_once('@') {
            Some((name, label)) if source.answers_to(label) => {
                [entry.name(), &entry.word()].contains(&name.trim_start_matches('+'))
            }
            _ => {
                (source.answers_to(word) && !word.eq_ignore_ascii_case(source.client()))
                    || (source.scope == Scope::Project
                        && (word == team::DIALECT.name || same_file(source.path(), word.as_ref())))
            }
        };
        !matches!(source.scope, Scope::Project | Scope::Local) || self.sources.iter().any(is_for_it)
    }

    /// The entry to write, with a remark on it, or the reason to write none.
    fn outcome(
        &self,
        master: &Catalog,
        entry: &Entry,
        circumstances: &Circumstances,
    ) -> Result<(Value, String), String> {
        let Circumstances { awaits_approval, has_rivals, is_unasked, outdated } = *circumstances;
        let skipped = |problem: Problem| format!("skipped: {problem}");
        let mut server = entry.self_contained().map_err(skipped)?;
        let by_name = |why| format!("skipped: {why}; for this one, import {}", pasteable(entry.qualified()));
        let refusal = match (master.named(entry.name()).first(), outdated) {
            (Some(old), _) if old.is_same_as(entry) => Some("there already".to_owned()),
            (_, Some(_)) if !self.force => {
                Some("skipped: it has changed since its import; --force takes the change".to_owned())
            }
            (Some(_), None) => {
                Some("skipped: the master file has a different server of this name".to_owned())
            }
            _ if master.group(entry.name()).is_some() => {
                Some("skipped: the master file has a group of this name".to_owned())
            }
            _ if awaits_approval => Some("skipped: not approved; see `mcpsel trust`".to_owned()),
            (None, _) if is_unasked => Some(by_name("it is for one project")),
            (None, _) if has_rivals => Some(by_name("the sources differ")),
            _ => entry.is_switchboard().then(|| "skipped: it runs `mcpsel serve`".to_owned()),
        };
        refusal.map_or(Ok(()), Err)?;
        // A switch for this one project must not take a user's server out of every project.
        server.options.disabled |= entry.source.scope != Scope::User && entry.is_disabled();
        if let Some(settings) = master.server_settings.get(entry.name()) {
            settings.apply(&entry.source, &mut server.options).map_err(skipped)?;
        }
        if let Some(outdated) = outdated {
            outdated.keep_own_settings(&mut server);
        }
        let is_foreign = !master_dialect::DIALECT.takes_keys_of(entry.source.dialect);
        let lost: Vec<_> = server.options.foreign.keys().filter(|_| is_foreign).map(String::as_str).collect();
        let mut remark = if server.options.disabled { " as disabled" } else { "" }.to_owned();
        remark.extend((!lost.is_empty()).then(|| format!(", without its client's own {}", lost.join(", "))));
        Ok((for_master(entry, &server).map_err(skipped)?, remark))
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
            let path = context.path(word);
            let label = word.rsplit('@').next().unwrap_or(word);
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

/// Writes the copies, and remembers where they are from. An entry that was there already gets an origin too, if
/// it has none and one of `considered` equals it.
fn save(context: &Context, mut editor: Editor, copies: &[Copy], considered: &[Arc<Entry>]) -> Result<()> {
    let mut new = Vec::new();
    for Copy { originals, definition, is_update } in copies {
        let name = originals[0].name();
        if *is_update || editor.catalog.server_settings.contains_key(name) {
            editor.set_server(name, definition)?;
        } else {
            new.push((name, definition.clone()));
        }
    }
    if !new.is_empty() {
        editor = editor.with_new_servers(&new)?;
    }
    let edited = editor.edited(context)?;
    let known = imported::origins(context);
    let there_already = considered.iter().rev().filter(|entry| {
        !known.contains_key(entry.name())
            && editor.catalog.named(entry.name()).iter().any(|old| old.is_same_as(entry))
    });
    let origins = there_already.chain(copies.iter().map(|copy| &copy.originals[0])).filter_map(|original| {
        Some((original.name().to_owned(), copies::origin(original, edited.named(original.name()).first()?)?))
    });
    let origins = origins.collect();
    if copies.is_empty() {
        return imported::add_origins(context, origins);
    }
    editor.check_is_writable()?;
    imported::add(
        context,
        copies.iter().flat_map(|copy| &copy.originals).filter_map(|entry| import_digest(entry)),
    )?;
    imported::add_origins(context, origins)?;
    editor.save()?.iter().for_each(ui::note);
    Ok(())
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
