//! `group`: define a group in the master file.

use super::add::check_name;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::edit::Editor;
use crate::select::{group_members, words};
use crate::ui::{self, inventory::members_line};

#[derive(clap::Args)]
pub struct Args {
    /// The group; one that exists is replaced, or extended if it is its own first selector
    name: String,
    /// Its servers and groups, such as `+jira +work +-slack +github:get_issue`
    #[arg(required = true)]
    selectors: Vec<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let name = self.name.strip_prefix('+').unwrap_or(&self.name);
        check_name(name)?;
        let words = words::of_verb(&self.selectors);
        let is_member = |word: &&String| {
            ["++all", "++project"].contains(&word.as_str()) || (word.len() > 1 && !word.starts_with("++"))
        };
        if let Some(word) = words.iter().find(|word| !is_member(word)) {
            return Err(Problem::new(format!("`{word}` cannot be in a group"))
                .help("`mcpsel use` can save it as a default"));
        }
        let editor = Editor::open(context)?;
        if let Some(server) = editor.catalog.named(name).first() {
            return Err(Problem::new(format!("`{name}` is a server"))
                .at(server.place())
                .help("give the group another name"));
        }
        let mut members: Vec<_> = words.iter().map(|word| word[1..].to_owned()).collect();
        if let Some(old) =
            editor.catalog.group(name).filter(|_| members.first().is_some_and(|first| first == name))
        {
            members.splice(..1, old.members()?.into_iter().map(|(member, _)| member.to_owned()));
        }
        editor.set_group(name, &members)?;
        let mut edited = editor.edited(context)?;
        edited.read_sources(context);
        let group = edited.groups.iter().position(|group| group.name == name).unwrap_or_default();
        let picks = group_members(&edited, None, &edited.groups[group..=group])
            .remove(0)
            .map_err(Problem::without_places)?;
        editor.save()?;
        ui::note(format_args!("+{name} is now {}", members_line(&picks)));
        Ok(())
    }
}
