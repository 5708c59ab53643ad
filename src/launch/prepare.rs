//! From picks to servers that are ready to start: approved, filled in and checked.

use std::collections::HashMap;

use super::approval;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::store::seen::SeenStore;
use crate::base::text::similar;
use crate::config::dialect::vscode;
use crate::config::document::Node;
use crate::config::resolve::Resolver;
use crate::config::template::{Part, Template};
use crate::select::{Chosen, Pick};
use crate::ui::prompt::Prompt;

pub struct Preparation<'a> {
    pub context: &'a Context,
    pub lazy_by_default: bool,
    /// A dry run asks nothing.
    pub is_dry: bool,
    /// Whether the servers' programs must be on this machine.
    pub runs_here: bool,
}

impl Preparation<'_> {
    pub fn all<'p>(&self, picks: impl IntoIterator<Item = &'p Pick>) -> Result<Vec<Chosen>> {
        let chosen = picks.into_iter().map(|pick| {
            self.check_tool_names(pick)?;
            Chosen::of(pick, self.context, self.lazy_by_default)
        });
        let mut chosen: Vec<_> = chosen.collect::<Result<_>>()?;
        if !self.is_dry {
            approval::require(self.context, chosen.iter().map(|chosen| chosen.entry))?;
        }
        let mut answers = HashMap::new();
        for chosen in &mut chosen {
            self.fill_inputs(chosen, &mut answers)?;
            let checked = Resolver::checking(self.context).check(&chosen.server, self.runs_here);
            checked.map_err(|problem| problem.about_server(chosen.name()))?;
        }
        Ok(chosen)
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
            return Ok(Some("https://input".to_owned()));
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
