//! From picks to servers that are ready to start: approved, filled in and checked.

use std::collections::HashMap;

use super::{approval, secrets};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::store::seen::SeenStore;
use crate::base::text::{shell_line, similar};
use crate::config::dialect::vscode;
use crate::config::document::Node;
use crate::config::entry::Entry;
use crate::config::resolve::Resolver;
use crate::config::template::{Part, Template};
use crate::select::{Chosen, Pick};
use crate::ui::prompt::Prompt;

/// Stands for an `${input:}` that nobody has been asked for. It passes as an address too.
const ANY_INPUT: &str = "https://input";

pub struct Preparation<'a> {
    pub context: &'a Context,
    pub lazy_by_default: bool,
    /// A dry run asks nothing.
    pub is_dry: bool,
    /// Whether the servers' programs must be on this machine.
    pub runs_here: bool,
}

/// The servers that are ready, and the picks that cannot start with the cause of each.
struct Sorted<'p> {
    ready: Vec<(&'p Pick, Chosen)>,
    broken: Vec<(&'p Pick, Problem)>,
}

impl Sorted<'_> {
    /// Moves the servers for which `check` fails to the broken ones.
    fn sift(&mut self, mut check: impl FnMut(&mut Chosen) -> Result<()>) {
        self.ready.retain_mut(|(pick, chosen)| {
            check(chosen)
                .map_err(|problem| self.broken.push((pick, problem.about_server(chosen.name()))))
                .is_ok()
        });
    }

    /// All the servers, or one problem that names every broken one.
    fn all_or_none(self) -> Result<Vec<Chosen>> {
        let skips = shell_line(self.broken.iter().map(|(pick, _)| format!("+-{}", pick.entry.word())));
        match self.broken.as_slice() {
            [] => Ok(self.ready.into_iter().map(|(_, chosen)| chosen).collect()),
            [(pick, problem)] if pick.is_named && self.ready.is_empty() => Err(problem.clone()),
            [(_, problem)] => Err(problem.clone().help(format!("to go on without it, add: {skips}"))),
            several => Err(Problem::new(format!("{} of the selected servers cannot start", several.len()))
                .caused_by(several.iter().map(|(_, problem)| problem.clone()))
                .help(format!("to go on without them, add: {skips}"))),
        }
    }
}

impl Preparation<'_> {
    /// For servers that mcpsel starts itself, and whose failure it can therefore report.
    pub fn all<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Vec<Chosen>> {
        self.sort(picks)?.all_or_none()
    }

    /// For servers that an agent is about to start. This also tries their `${cmd:}`.
    pub fn for_launch<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Vec<Chosen>> {
        let mut sorted = self.sort(picks)?;
        let is_due = |chosen: &Chosen| !self.is_dry && secrets::runs_command_at_start(self.context, chosen);
        let due = sorted.ready.iter().filter(|(_, chosen)| is_due(chosen));
        let servers: Vec<_> = due.map(|(_, chosen)| &chosen.server).collect();
        let mut results = secrets::check(self.context, &servers, self.runs_here).into_iter();
        sorted.sift(|chosen| if is_due(chosen) { results.next().unwrap_or(Ok(())) } else { Ok(()) });
        sorted.all_or_none()
    }

    /// Gets approvals and inputs from the user, and checks each server short of running anything.
    fn sort<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Sorted<'p>> {
        let mut sorted = Sorted { ready: Vec::new(), broken: Vec::new() };
        for pick in picks {
            match self
                .check_tool_names(pick)
                .and_then(|()| Chosen::of(pick, self.context, self.lazy_by_default))
            {
                Ok(chosen) => sorted.ready.push((pick, chosen)),
                Err(problem) => sorted.broken.push((pick, problem)),
            }
        }
        if !self.is_dry {
            approval::require(self.context, sorted.ready.iter().map(|(_, chosen)| chosen.entry))?;
        }
        let mut answers = HashMap::new();
        for (_, chosen) in &mut sorted.ready {
            self.fill_inputs(chosen, &mut answers)?;
        }
        sorted.sift(|chosen| Resolver::checking(self.context).check(&chosen.server, self.runs_here));
        Ok(sorted)
    }

    fn check_tool_names(&self, pick: &Pick) -> Result<()> {
        if pick.tools.is_open() {
            return Ok(());
        }
        let known: Vec<_> = match &pick.entry.server()?.transport {
            crate::config::server::Transport::Cli { tools, .. } => tools.keys().cloned().collect(),
            _ => match SeenStore::of(self.context).get(&pick.entry.cache_key()?) {
                Some(seen) => seen.tools.into_iter().map(|tool| tool.name).collect(),
                None => return Ok(()),
            },
        };
        let Some(tool) = pick.tools.patterns().find(|tool| !known.iter().any(|known| known == tool)) else {
            return Ok(());
        };
        Err(Problem::new(format!("`{}` has no tool `{tool}`", pick.entry.name))
            .suggest(&similar(tool, known.iter().map(String::as_str)))
            .help(format!("`mcpsel tools {}` asks the server for its tools anew", pick.entry.word())))
    }

    /// Asks for each `${input:id}`, once for each file that has it.
    fn fill_inputs(
        &self,
        chosen: &mut Chosen,
        answers: &mut HashMap<(&std::path::Path, String), String>,
    ) -> Result<()> {
        let source = chosen.entry.source;
        for (_, value) in
            chosen.server.values_mut().into_iter().filter(|(_, value)| value.as_text().is_none())
        {
            for part in value.all_parts() {
                if let Part::Input(id) = part
                    && !answers.contains_key(&(source.path(), id.clone()))
                    && let Some(answer) = self.ask(id, vscode::input(source.root, id))?
                {
                    answers.insert((source.path(), id.clone()), answer);
                }
            }
            value.replace(&mut |part| match part {
                Part::Input(id) => answers.get(&(source.path(), id.clone())).map(Template::text),
                _ => None,
            });
        }
        Ok(())
    }

    fn ask(&self, id: &str, declared: Option<Node>) -> Result<Option<String>> {
        if self.is_dry {
            return Ok(Some(ANY_INPUT.to_owned()));
        }
        let Some(prompt) = Prompt::open() else { return Ok(None) };
        let text = |key| declared.and_then(|input| input.get(key)?.as_text());
        let question = text("description").map_or_else(|| id.to_owned(), |about| format!("{about} ({id})"));
        // With no declaration there is no telling that it is not a password.
        if declared.is_none() || text("password") == Some("true") {
            return prompt.secret(&question).map(Some);
        }
        let options = declared.and_then(|input| input.get("options")).into_iter().flat_map(Node::items);
        let options: Vec<_> =
            options.filter_map(|option| option.get("value").unwrap_or(option).as_text()).collect();
        let question =
            if options.is_empty() { question } else { format!("{question}, one of {}", options.join(", ")) };
        prompt.text(&question, text("default")).map(Some)
    }
}

/// The servers for the switchboard. Nobody named them, so one that could not start is left out.
pub fn on_demand<'p>(
    context: &Context,
    picks: impl IntoIterator<Item = &'p Pick>,
    left_out: &mut Vec<(&'static str, String)>,
) -> Vec<Chosen> {
    let ready = picks.into_iter().filter(|pick| !pick.entry.is_switchboard()).filter_map(|pick| {
        let chosen = Chosen::of(pick, context, false);
        let chosen = chosen
            .and_then(|chosen| Resolver::checking(context).check(&chosen.server, true).map(|()| chosen));
        chosen.map_err(|problem| left_out.push((pick.entry.name, problem.message().to_owned()))).ok()
    });
    ready.collect()
}

/// Finds what would keep one server from starting, without asking or running anything.
pub fn check_alone(context: &Context, entry: &Entry) -> Result<()> {
    let mut server = entry.situated(context)?;
    for (_, value) in server.values_mut() {
        value.replace(&mut |part| matches!(part, Part::Input(_)).then(|| Template::text(ANY_INPUT)));
    }
    Resolver::checking(context).check(&server, true).map_err(|problem| problem.about_server(entry.name))
}
