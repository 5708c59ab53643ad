//! The names and places in which the agents of this family differ.

use std::path::PathBuf;

use crate::base::paths::Context;
use crate::clients::agent::launch::Launch;
use crate::clients::opencode;
use crate::config::dialect::Dialect;
use crate::config::document::Node;

pub struct Variant {
    pub dialect: &'static Dialect,
    /// What the names of its variables start with, as in `OPENCODE_CONFIG`.
    pub variable_prefix: &'static str,
    pub schema: &'static str,
    /// Its folders in a project and in the home folder.
    pub config_folders: &'static [&'static str],
    /// The files in an administrator's folder, the weakest first.
    pub managed_files: &'static [&'static str],
    /// Project files that it reads although they are another client's.
    pub borrowed_files: &'static [&'static str],
    /// Whether in a linked worktree it also reads the main checkout's `config_folders`.
    pub reads_main_checkout: bool,
    pub loads_project_file: fn(&Node) -> bool,
    /// Whether it keeps this variable from servers.
    pub withholds: fn(&str) -> bool,
    /// Variables that must be set for a selection to apply.
    pub switches: &'static [&'static str],
}

impl Variant {
    pub const BASE: Self = Self {
        dialect: &opencode::DIALECT,
        variable_prefix: "",
        schema: "",
        config_folders: &[],
        managed_files: &[],
        borrowed_files: &[],
        reads_main_checkout: false,
        loads_project_file: |_| true,
        withholds: |_| false,
        switches: &[],
    };

    pub fn variable(&self, ending: &str) -> String {
        format!("{}_{ending}", self.variable_prefix)
    }

    /// There is one variable for a config file, and the user's own use of it stays.
    pub fn can_pass_file(&self, launch: &Launch) -> bool {
        !launch.is_set(&self.variable("CONFIG"))
    }

    /// The project's files that it may read, the weakest first, each with whether it is sure to.
    pub fn project_files(&self, launch: &Launch) -> Vec<(PathBuf, bool)> {
        let context = launch.context;
        let is_on = !launch.is_set(&self.variable("DISABLE_PROJECT_CONFIG"));
        let main = Some(context).filter(|_| self.reads_main_checkout).map(Context::main_work_tree);
        let main = main.filter(|main| *main != context.project);
        let mut files = Vec::new();
        for folder in (self.dialect.project_folders)(context).into_iter().rev() {
            let in_project = folder.strip_prefix(&context.project).ok();
            if let Some(twin) = main.as_ref().zip(in_project).map(|(main, steps)| main.join(steps)) {
                let in_folders = self.dialect.project_files.iter().filter(|file| file.contains('/'));
                files.extend(in_folders.map(|file| (twin.join(file), false)));
            }
            let names = self.dialect.project_files.iter().chain(self.borrowed_files);
            files.extend(names.map(|file| (folder.join(file), is_on && in_project.is_some())));
        }
        files
    }

    /// The folders that may hold agents which are defined in Markdown.
    pub fn agent_folders(&self, context: &Context) -> Vec<PathBuf> {
        let parents = (self.dialect.project_folders)(context).into_iter().chain([context.home.as_path()]);
        let folders =
            parents.flat_map(|parent| self.config_folders.iter().map(move |name| parent.join(name)));
        let folders = folders
            .chain([context.config_home().join(self.dialect.name)])
            .chain(context.var_path(&self.variable("CONFIG_DIR")));
        folders
            .flat_map(|folder| ["agent", "agents", "mode", "modes"].map(|inner| folder.join(inner)))
            .collect()
    }
}
