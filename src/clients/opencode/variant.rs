//! Finding and reading the settings of `OpenCode` and its forks, which differ in some names and places.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::policy::profile::Profile;
use crate::clients::agent::{Launch, Layers, Owner};
use crate::config::dialect::Dialect;
use crate::config::document::{self, Format, Node};

/// The domain of the device profile on macOS. Kilo has kept this name from the program that it was forked from.
const PREFERENCES: &str = "ai.opencode.managed";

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
    pub fn variable(&self, ending: &str) -> String {
        format!("{}_{ending}", self.variable_prefix)
    }

    /// There is one variable for a config file, and the user's own use of it stays.
    pub fn can_pass_file(&self, launch: &Launch) -> bool {
        !launch.context.is_set(&self.variable("CONFIG"))
    }

    pub fn settings(&self, context: &Context) -> Layers {
        let mut layers = Layers::new(self.dialect.format);
        let user_files = (self.dialect.user_files)(context);
        user_files.iter().for_each(|file| layers.read(file, Owner::User, true));
        for (file, is_sure) in
            self.project_files(context).iter().filter(|(file, _)| !user_files.contains(file))
        {
            let root = layers.parse(file);
            let is_active = *is_sure && root.iter().flatten().all(self.loads_project_file);
            layers.add(root, Owner::Project, is_active);
        }
        layers.add(self.inline_config(context), Owner::User, true);
        layers.add(self.permission(context), Owner::User, true);
        let managed = context.os.managed_folder(self.dialect.name, self.dialect.name);
        self.managed_files
            .iter()
            .for_each(|file| layers.read(&managed.join(file), Owner::Administrator, true));
        // The user's profile takes the place of the machine's.
        let profile = Profile::all(context, PREFERENCES)
            .and_then(|all| all.first().map(Profile::as_config).transpose());
        layers.add(profile, Owner::Administrator, true);
        layers
    }

    /// The user's own inline config.
    pub fn inline_config(&self, context: &Context) -> Result<Option<Node>> {
        self.in_variable(context, "CONFIG_CONTENT", str::to_owned)
    }

    /// The user's own variable of rules, as a file that has just those.
    pub fn permission(&self, context: &Context) -> Result<Option<Node>> {
        self.in_variable(context, "PERMISSION", |text| format!("{{\"permission\": {text}\n}}"))
    }

    fn in_variable(
        &self,
        context: &Context,
        ending: &str,
        as_file: fn(&str) -> String,
    ) -> Result<Option<Node>> {
        let name = self.variable(ending);
        let text = context.var(&name).filter(|text| !text.is_empty());
        text.map(|text| document::parse(Path::new(&name), as_file(&text.to_string_lossy()), Format::Jsonc))
            .transpose()
    }

    /// The project's files that it may read, the weakest first, each with whether it is sure to.
    fn project_files(&self, context: &Context) -> Vec<(PathBuf, bool)> {
        let is_on = !context.is_set(&self.variable("DISABLE_PROJECT_CONFIG"));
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

    /// The folders of these names in the project and in the home folder, the nearest first.
    pub fn folders_named(&self, context: &Context, names: &[&str]) -> Vec<(PathBuf, Owner)> {
        let main = self
            .reads_main_checkout
            .then(|| context.main_work_tree())
            .filter(|main| *main != context.project);
        let projects = (self.dialect.project_folders)(context).into_iter().chain(main.as_deref());
        let projects =
            projects.filter(|folder| *folder != context.home).map(|folder| (folder, Owner::Project));
        let parents = projects.chain([(context.home.as_path(), Owner::User)]);
        parents.flat_map(|(parent, owner)| names.iter().map(move |name| (parent.join(name), owner))).collect()
    }

    /// Its own folders, which may hold agents, skills and plugins.
    pub fn own_folders(&self, context: &Context) -> Vec<(PathBuf, Owner)> {
        let mut folders = self.folders_named(context, self.config_folders);
        if context.is_on(&self.variable("DISABLE_PROJECT_CONFIG")) {
            folders.retain(|(_, owner)| *owner != Owner::Project);
        }
        let users = [
            Some(context.config_home().join(self.dialect.name)),
            context.var_path(&self.variable("CONFIG_DIR")),
        ];
        folders.extend(users.into_iter().flatten().map(|folder| (folder, Owner::User)));
        folders
    }

    /// The folders that may hold agents which are defined in Markdown.
    pub fn agent_folders(&self, context: &Context) -> Vec<PathBuf> {
        let folders = self.own_folders(context).into_iter();
        folders
            .flat_map(|(folder, _)| ["agent", "agents", "mode", "modes"].map(|inner| folder.join(inner)))
            .collect()
    }
}

/// The map at that path of a config, made if need be.
pub fn map_at<'v>(root: &'v mut Value, path: &[&str]) -> &'v mut Value {
    path.iter().fold(root, |node, key| {
        let inner = &mut node[key];
        match inner.take() {
            // One action for every tool.
            Value::String(action) => *inner = json!({ "*": action }),
            other => *inner = if other.is_object() { other } else { json!({}) },
        }
        inner
    })
}
