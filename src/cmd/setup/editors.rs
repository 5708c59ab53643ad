//! `setup editors`: a program for each agent, through which editors, SDKs and CI jobs get the selection.

use crate::base::files;
use crate::base::paths::{Context, abbreviated, lasting_path};
use crate::base::problem::{Problem, Result};
use crate::base::text::counted;
use crate::clients::hosts::HOSTS;
use crate::clients::known::AGENTS;
use crate::shell::{call, host_program};
use crate::ui;

pub fn make(context: &Context, as_json: bool) -> Result<()> {
    call::take_links_off_path();
    let folders = lasting_path(context);
    let mut programs = Vec::new();
    for agent in AGENTS.map(|agent| agent.name) {
        if host_program::find_agent(agent.as_ref(), folders.as_ref()).is_some() {
            programs.push((agent, host_program::write(context, agent)?));
        }
    }
    if programs.is_empty() {
        return Err(Problem::new("none of the known agents is on PATH").help(format!(
            "install one, as with `npm install -g {}`, and run this again",
            AGENTS[0].package
        )));
    }
    if as_json {
        return ui::print_json(&serde_json::json!({ "programs": serde_json::Value::from_iter(programs) }));
    }
    let mut parts = Vec::from_iter(HOSTS.iter().map(|host| host.settings(&programs)));
    parts.retain(|part| !part.is_empty());
    let names = Vec::from_iter(programs.iter().map(|(agent, _)| *agent)).join(", ");
    let folder = abbreviated(&host_program::path(context, ""));
    ui::note(format_args!("the programs for {names} are in {folder}; paste the setting that you need"));
    ui::print(ui::terminal_safe_json(&parts.join("\n")))
}

pub fn remove(context: &Context) -> Result<()> {
    let mut paths = Vec::from(AGENTS.map(|agent| host_program::path(context, agent.name)));
    paths.retain(|path| path.exists());
    if paths.is_empty() {
        ui::note("there are no programs for editors to remove");
        return Ok(());
    }
    paths.iter().try_for_each(|path| files::remove(path))?;
    ui::note(format_args!(
        "removed {}; an editor cannot start the agent until you take that path out of its settings",
        counted(paths.len(), "program")
    ));
    Ok(())
}
