//! From picks to servers that are ready to start: approved, filled in and checked.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{approval, secrets};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::secret_command::SecretCommands;
use crate::base::text::{pasteable, similar};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::client_env::prepare_server;
use crate::clients::vscode;
use crate::config::document::Node;
use crate::config::entry::Entry;
use crate::config::filter::matches;
use crate::config::references::template::{Part, Template};
use crate::config::server::Transport;
use crate::engine::control::sockets;
use crate::select::{BrokenServers, Pick};
use crate::state::seen::SeenStore;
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
pub struct Checked {
    pub ready: Vec<Chosen>,
    pub broken: BrokenServers,
    /// What their `${cmd:}` gave, so that a later check asks for no password again.
    pub commands: SecretCommands,
}

impl Checked {
    /// Moves the servers for which `check` fails to the broken ones.
    fn keep_if(&mut self, mut check: impl FnMut(&Chosen) -> Result<()>) {
        self.ready.retain(|chosen| {
            let result = check(chosen).map_err(|problem| problem.about_server(chosen.name()));
            self.broken.unless(&chosen.entry, result).is_some()
        });
    }
}

impl<'a> Preparation<'a> {
    /// For a verb that runs the servers itself, where a launch would leave that to an agent.
    pub fn for_own_start(context: &'a Context) -> Self {
        Self { context, lazy_by_default: false, is_dry: false, runs_here: true }
    }

    /// For servers that mcpsel starts itself, and whose failure it can therefore report.
    pub fn all<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Vec<Chosen>> {
        let Checked { ready, broken, .. } = self.check_each(picks)?;
        broken.check().map(|()| ready)
    }

    /// For servers that an agent is about to start. This also tries their `${cmd:}`. The agent's plan may
    /// find more that are broken, and reports them together.
    pub fn for_launch<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Checked> {
        let mut checked = self.check_each(picks)?;
        // It is asked once, since another session may fill the cache while a command waits for a password.
        let is_due = |chosen: &Chosen| !self.is_dry && secrets::runs_command_at_start(self.context, chosen);
        let due: Vec<_> = checked.ready.iter().map(is_due).collect();
        let servers =
            checked.ready.iter().zip(&due).filter_map(|(chosen, is_due)| is_due.then_some(&chosen.server));
        let mut results =
            secrets::check(self.context, &Vec::from_iter(servers), self.runs_here, &checked.commands)
                .into_iter();
        let mut due = due.into_iter();
        checked.keep_if(|_| if due.next() == Some(true) { results.next().unwrap_or(Ok(())) } else { Ok(()) });
        checked.keep_if(|chosen| match chosen.server.options.share {
            Some(_) if !self.is_dry && self.runs_here => sockets::check_room().map_err(|problem| {
                problem.help(
                    "a shared server needs one; free some space there, or remove `share` from the entry",
                )
            }),
            _ => Ok(()),
        });
        Ok(checked)
    }

    /// Gets approvals and inputs from the user, and checks each server short of running anything.
    fn check_each<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Checked> {
        let picks = Vec::from_iter(picks);
        let mut checked = Checked {
            ready: Vec::new(),
            broken: BrokenServers::among(&picks),
            commands: SecretCommands::default(),
        };
        for pick in picks {
            let chosen = check_tool_names(self.context, pick)
                .and_then(|()| pick.chosen(self.context, self.lazy_by_default));
            checked.ready.extend(checked.broken.unless(&pick.entry, chosen));
        }
        if !self.is_dry {
            approval::require(self.context, checked.ready.iter().map(|chosen| &chosen.entry))?;
        }
        let mut answers = HashMap::new();
        for chosen in &mut checked.ready {
            self.fill_inputs(chosen, &mut answers)?;
        }
        checked.keep_if(|chosen| chosen.server.check(self.context, self.runs_here));
        Ok(checked)
    }

    /// Asks for each `${input:id}`, once for each file that has it.
    fn fill_inputs(
        &self,
        chosen: &mut Chosen,
        answers: &mut HashMap<(PathBuf, String), String>,
    ) -> Result<()> {
        let source = &chosen.entry.source;
        let key = |id: &String| (source.path().to_owned(), id.clone());
        for (_, value) in
            chosen.server.values_mut().into_iter().filter(|(_, value)| value.as_text().is_none())
        {
            for part in value.all_parts() {
                if let Part::Input(id) = part
                    && !answers.contains_key(&key(id))
                    && let Some(answer) = self.ask(id, vscode::input(&source.root, id))?
                {
                    answers.insert(key(id), answer);
                }
            }
            value.replace(&mut |part| match part {
                Part::Input(id) => answers.get(&key(id)).map(Template::text),
                _ => None,
            });
        }
        Ok(())
    }

    fn ask(&self, id: &str, declared: Option<&Node>) -> Result<Option<String>> {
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

/// Checks a selector's tool names against the server's last listing, if there has been one. It starts nothing.
pub fn check_tool_names(context: &Context, pick: &Pick) -> Result<()> {
    if pick.tools.is_open() {
        return Ok(());
    }
    known_tools(context, &pick.entry)?.map_or(Ok(()), |known| check_tools_are_among(pick, &known))
}

pub fn check_tools_are_among(pick: &Pick, known: &[String]) -> Result<()> {
    let Some(tool) = pick.tools.patterns().find(|tool| !known.iter().any(|known| matches(tool, known)))
    else {
        return Ok(());
    };
    Err(Problem::new(format!("`{}` has no tool `{tool}`", pick.entry.name()))
        .suggest(&similar(tool, known.iter().map(String::as_str)))
        .help(format!("`mcpsel tools {}` asks the server for its tools again", pasteable(pick.entry.name()))))
}

/// The names of the server's tools, or `None` if it has never been listed.
pub fn known_tools(context: &Context, entry: &Entry) -> Result<Option<Vec<String>>> {
    if let Transport::Cli { tools, .. } = &entry.server()?.transport {
        return Ok(Some(tools.keys().cloned().collect()));
    }
    let seen = SeenStore::of(context).get(&entry.cache_key()?);
    Ok(seen.map(|seen| seen.tools.into_iter().map(|tool| tool.name).collect()))
}

/// The servers for the switchboard. Nobody named them, so one that could not start is left out.
pub fn on_demand<'p>(
    context: &Context,
    picks: impl IntoIterator<Item = &'p Pick>,
    left_out: &mut Vec<(String, String)>,
) -> Vec<Chosen> {
    let ready = picks.into_iter().filter(|pick| !pick.entry.is_switchboard()).filter_map(|pick| {
        let chosen = pick.chosen(context, false);
        let chosen = chosen.and_then(|chosen| chosen.server.check(context, true).map(|()| chosen));
        chosen
            .map_err(|problem| left_out.push((pick.entry.name().to_owned(), problem.message().to_owned())))
            .ok()
    });
    ready.collect()
}

/// Finds what would keep one server from starting, without asking or running anything.
pub fn check_alone(context: &Context, entry: &Entry) -> Result<()> {
    let mut server = prepare_server(entry, context)?;
    for (_, value) in server.values_mut() {
        value.replace(&mut |part| matches!(part, Part::Input(_)).then(|| Template::text(ANY_INPUT)));
    }
    server.check(context, true).map_err(|problem| problem.about_server(entry.name()))
}
