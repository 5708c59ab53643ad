//! Doctor's checks of the master file and the sources.

use super::credentials;
use super::report::Report;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::Problem;
use crate::base::text::{counted, pasteable};
use crate::catalog::addons::check_known;
use crate::catalog::approvals::Approvals;
use crate::catalog::master::no_config;
use crate::catalog::{Catalog, copies, lint};
use crate::config::dialect::master::{DIALECT, SETTINGS, is_bare_map};
use crate::config::document::spelling::misspelt;
use crate::config::source::{Scope, Source};
use crate::launch::command_line::MasterFile;
use crate::launch::invocation::Invocation;
use crate::launch::selecting::approval::for_any_agent;
use crate::launch::selecting::implied;
use crate::launch::selecting::prepare::check_alone;
use crate::select::{Picks, Saved, select, team_default};
use crate::ui::inventory::{Inventory, Standing};

pub fn check(context: &Context, report: &mut Report) {
    let mut catalog = Catalog::of_master(context).unwrap_or_else(|problem| {
        report.find("config", problem);
        Catalog::empty(context)
    });
    catalog.read_sources(context);
    if catalog.entries.is_empty() && report.findings.is_empty() && catalog.broken.is_empty() {
        report.find("config", no_config(&catalog.master_path));
    }
    for entries in catalog.entries.chunk_by(|a, b| a.source.is(&b.source)) {
        let source = &entries[0].source;
        let count = counted(entries.len(), "server");
        report
            .facts
            .push(("config", format!("{}: {count} in {}", source.label(), abbreviated(source.path()))));
    }
    catalog.broken.iter().for_each(|broken| report.find("config", broken.problem.clone()));
    let inventory = Inventory::of(&catalog, None, context);
    for row in &inventory.rows {
        let will_run = !row.entry.is_disabled() && !row.awaits_approval && row.standing != Standing::Shadowed;
        let checked = if will_run { check_alone(context, &row.entry) } else { row.entry.server().map(drop) };
        if let Err(problem) = checked {
            report.find("server", problem);
        }
        if row.awaits_approval {
            report.facts.push(("project", format!("+{} awaits approval; see `mcpsel trust`", row.word())));
        }
    }
    let selected = |words: &[String]| select(words, &catalog, None, &Saved::default()).err();
    for (group, picks) in &inventory.groups {
        let clash =
            || selected(&[format!("+{}", group.name())]).filter(|_| !catalog.named(group.name()).is_empty());
        let check_addons = |picks: &Picks| {
            let known = check_known(&picks.addons.required_names(), context, false);
            known.map_err(|it| it.about(format_args!("group `{}`", group.name())).at(group.member.place()))
        };
        if let Err(problem) =
            picks.clone().and_then(|picks| clash().map_or_else(|| check_addons(&picks), Err))
        {
            report.find("group", problem);
        }
    }
    defaults(context, &catalog, report);
    if let Some(master) = catalog.master.as_ref().filter(|master| master.dialect.is(&DIALECT)) {
        settings(context, &catalog, master).into_iter().for_each(|problem| report.find("config", problem));
        let for_a_shell = catalog.in_scope(Scope::Master).flat_map(|entry| lint::shell_syntax(entry));
        report.warnings.extend(for_a_shell.map(|problem| ("config", problem)));
    }
    unused_settings(&catalog, report);
    for outdated in copies::outdated(context, &catalog.entries) {
        let problem =
            outdated.original.problem("it has changed since you imported it, and the old copy is used");
        report.find("server", problem.help(copies::HOW_TO_UPDATE));
    }
    credentials::check(&catalog, report);
}

fn defaults(context: &Context, catalog: &Catalog, report: &mut Report) {
    let faults = catalog.team.iter().flat_map(|file| lint::ignored_team_keys(file));
    let faults =
        faults.chain(catalog.team_default.iter().filter_map(|it| team_default::as_written(it).err()));
    faults.for_each(|problem| report.find("config", problem));
    match implied::defaults(context, None, &mut MasterFile::default(), &mut Vec::new()).next() {
        Some(Ok(default)) => {
            let selection = select(&default.selectors, catalog, None, &Saved::default());
            if let Err(problem) =
                selection.and_then(|it| check_known(&it.picks.addons.required_names(), context, false))
            {
                report.find("default", problem.about("this project's default").help(default.rule.way_out()));
            }
        }
        Some(Err(problem)) => report.find("default", problem.about("this project's default")),
        None => {}
    }
    let teams = catalog.team_default.as_ref().map(|default| for_any_agent(catalog, default));
    if teams.is_some_and(|default| Approvals::read(context).is_ok_and(|it| it.awaits(&default))) {
        report.facts.push(("project", "the team's default awaits approval; see `mcpsel trust`".to_owned()));
    }
}

/// Settings with no server are only a warning, since another project may define it.
fn unused_settings(catalog: &Catalog, report: &mut Report) {
    for (name, settings) in catalog.server_settings.iter().filter(|(name, _)| catalog.named(name).is_empty())
    {
        if let Err(problem) = settings.options() {
            report.find("server", problem);
        }
        let problem = Problem::new(format!("there are settings for `{name}`, but no file defines it here"))
            .at(settings.member.place())
            .help(format!("unless another project does, run `mcpsel remove {}`", pasteable(name)));
        report.warnings.push(("config", problem));
    }
}

fn settings(context: &Context, catalog: &Catalog, master: &Source) -> Vec<Problem> {
    let top_level = master.root.members().filter(|_| !is_bare_map(&master.root));
    let mut problems: Vec<_> =
        top_level.filter_map(|key| misspelt(key, SETTINGS.into_iter().chain(["mcpServers"]))).collect();
    problems.extend(catalog.in_scope(Scope::Master).flat_map(|entry| lint::ignored_keys(entry)));
    let settings = &catalog.settings;
    problems.extend(settings.lazy().err());
    problems.extend(settings.include_clients().err());
    problems.extend(master.root.get("groups").and_then(|groups| groups.map("groups").err()));
    let default_agent = settings.default_agent().map_err(|problem| problems.push(problem)).ok().flatten();
    for name in settings.profile_names().into_iter().chain(default_agent) {
        problems.extend(Invocation::configured(name.as_ref(), settings, context).err());
    }
    problems
}
