//! `remove`: take servers or groups out of the master file.

use crate::config::catalog::Catalog;
use crate::config::edit::Editor;
use crate::paths::{Context, abbreviated};
use crate::problem::{Problem, Result};
use crate::select;
use crate::text::similar;
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// Servers or groups; they are also taken out of the groups that hold them
    #[arg(required = true)]
    names: Vec<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let editor = Editor::open(context)?;
        let catalog = &editor.catalog;
        let names =
            self.names.iter().map(|typed| find(catalog, typed, context)).collect::<Result<Vec<_>>>()?;
        let mut done = Vec::new();
        for name in &names {
            editor.remove_server(name);
            editor.remove_group(name);
            done.push(format!("removed `{name}` from {}", abbreviated(&catalog.master_path)));
        }
        for group in catalog.groups.iter().filter(|group| !names.contains(&group.name)) {
            let members = group.members().unwrap_or_default().into_iter().enumerate();
            let is_gone = |member| select::name_in(catalog, member).is_some_and(|name| names.contains(&name));
            let gone: Vec<_> = members.filter(|(_, (member, _))| is_gone(member)).map(|(at, _)| at).collect();
            if !gone.is_empty() {
                editor.remove_members(group.name, &gone);
                done.push(format!("and from the group `{}`", group.name));
            }
        }
        editor.save()?;
        done.iter().for_each(ui::note);
        Ok(())
    }
}

fn find(master: &Catalog, typed: &str, context: &Context) -> Result<&'static str> {
    let typed = typed.strip_prefix('+').unwrap_or(typed);
    let exact = master.names().find(|name| *name == typed);
    exact.or_else(|| master.names().find(|name| name.replace(char::is_whitespace, "-") == typed)).ok_or_else(
        || {
            let elsewhere =
                Catalog::of_everything(context).ok().and_then(|all| all.named(typed).first().copied());
            let elsewhere = elsewhere.map(|entry| {
                format!("it is at {}, and mcpsel never writes other programs' files", entry.place())
            });
            Problem::new(format!("the master file has no `{typed}`"))
                .suggest(&similar(typed, master.names()))
                .help_lines(elsewhere)
        },
    )
}
