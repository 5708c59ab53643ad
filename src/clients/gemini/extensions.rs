//! Gemini's installed extensions. Qwen Code, a fork, installs its own in the same way.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::files::{NAME, home};
use crate::base::glob;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::addons::{Addon, Availability, Switches, hooks, no_exact_way, skills_in};
use crate::clients::agent::own::plugins::plugin_servers;
use crate::clients::agent::{Line, Owner};
use crate::config::document::{Format, Node, read_found, read_or_skip};
use crate::config::filter::matches;

pub const MANIFEST: &str = "gemini-extension.json";

/// The name of mcpsel's extension.
pub const OURS: &str = "mcpsel";

/// The flag that names the only extensions to load.
pub const LIST_FLAG: &str = "-e --extensions";

pub fn folder(context: &Context) -> PathBuf {
    home(context).join("extensions")
}

/// The folder that an installed extension is a link to, if it is one.
pub fn link_target(program: &str, installed: &Path) -> Option<PathBuf> {
    let record = read_or_skip(installed.join(format!(".{program}-extension-install.json")))?;
    record.get("type").filter(|kind| kind.as_str() == Some("link"))?;
    record.get("source")?.as_str().map(Into::into)
}

/// The manifest of an installed extension, from the folder that the extension really is in.
pub fn manifest(program: &str, installed: PathBuf) -> Option<Node> {
    let folder = link_target(program, &installed).unwrap_or(installed);
    read_or_skip(folder.join(format!("{program}-extension.json")))
}

pub fn name(manifest: &Node) -> Option<&str> {
    manifest.get("name")?.as_str()
}

/// The manifest of every extension but mcpsel's.
pub fn others(context: &Context) -> Vec<Node> {
    let installed = glob::expand(&folder(context), "*").into_iter().filter(|folder| !folder.ends_with(OURS));
    installed.filter_map(|folder| manifest(NAME, folder)).filter(|root| name(root).is_some()).collect()
}

/// Whether an extension in this folder of extensions is on in the current folder. The last rule that covers that
/// decides.
pub fn is_enabled(folder: &Path, context: &Context, name: &str) -> bool {
    let here = format!("{}/", context.cwd.to_string_lossy().trim_end_matches('/'));
    let rules = read_or_skip(folder.join("extension-enablement.json"));
    let rules = rules.iter().flat_map(|root| root.strings_at(&[name, "overrides"]));
    rules
        .filter(|rule| matches(rule.trim_start_matches('!'), &here))
        .last()
        .is_none_or(|rule| !rule.starts_with('!'))
}

/// The flags that load these extensions, those of the user's own such flags, and no others.
pub fn flags<'a>(names: impl Iterator<Item = &'a str>) -> Vec<OsString> {
    let mut names: Vec<_> = names.collect();
    names.extend(names.is_empty().then_some("none"));
    names.iter().map(|name| format!("--extensions={name}").into()).collect()
}

/// The user's extensions, as plugins.
pub struct Extensions {
    program: &'static str,
    folder: PathBuf,
    context: Context,
    /// The user's own list, which takes the place of what is switched on.
    on_the_line: Option<Vec<String>>,
}

impl Extensions {
    pub fn new(program: &'static str, folder: PathBuf, context: &Context, line: &Line) -> Self {
        let on_the_line = line.has(LIST_FLAG).then(|| line.listed(LIST_FLAG));
        Self { program, folder, context: context.clone(), on_the_line }
    }

    /// Qwen also takes the manifest that other agents' plugins have.
    fn manifest_path(&self, extension: &Path) -> PathBuf {
        let own = extension.join(format!("{}-extension.json", self.program));
        let shared = Some(extension.join("plugin.json")).filter(|_| self.program != NAME && !own.exists());
        shared.unwrap_or(own)
    }

    /// One whose manifest is broken goes by its folder's name.
    pub fn all(&self) -> Vec<Addon> {
        let installed = glob::expand(&self.folder, "*").into_iter().filter(|folder| !folder.ends_with(OURS));
        let extension = |installed: PathBuf| {
            let folder_name = installed.file_name()?.to_str()?.to_owned();
            let folder = link_target(self.program, &installed).unwrap_or(installed);
            let manifest = read_or_skip(Some(self.manifest_path(&folder)).filter(|path| path.is_file())?);
            let id = manifest.as_ref().and_then(name).map_or(folder_name, str::to_owned);
            Some(Addon::plugin(id, folder, Owner::User))
        };
        installed.filter_map(extension).collect()
    }

    pub fn state(&self, extension: &Addon) -> Availability {
        match &self.on_the_line {
            Some(names) if names.iter().any(|name| name.eq_ignore_ascii_case(&extension.id)) => {
                Availability::Forced(None)
            }
            None if is_enabled(&self.folder, &self.context, &extension.id) => Availability::On,
            _ => Availability::Off,
        }
    }

    pub fn check(&self, extension: &Addon) -> Result<()> {
        let path = self.manifest_path(&extension.path);
        let manifest = read_found(&path, Format::Jsonc)?;
        manifest.as_ref().and_then(name).map(drop).ok_or_else(|| {
            Problem::io("use", &path, "it has no `name`").help("add one, or install the extension again")
        })
    }

    /// Beside hooks, an extension may have policies and a list of excluded tools.
    pub fn can_block_tools(&self, extension: &Addon) -> bool {
        let manifest = read_or_skip(self.manifest_path(&extension.path));
        hooks::any_can_block(&extension.path, manifest.iter().filter_map(|root| root.get("hooks")))
            || manifest.is_some_and(|root| root.strings_at(&["excludeTools"]).next().is_some())
            || !glob::expand(&extension.path, "policies/*.toml").is_empty()
    }

    pub fn server_names(&self, extension: &Addon) -> Vec<String> {
        let path = self.manifest_path(&extension.path);
        if path.ends_with("plugin.json") {
            return plugin_servers(&extension.path);
        }
        let manifest = read_or_skip(path);
        let declared = manifest.iter().flat_map(|root| root.members_at(&["mcpServers"]));
        declared.map(|server| server.name().to_owned()).collect()
    }

    /// A skill is switched off by its name, which would take an extension's skill of that name along. `key` gives
    /// that name.
    pub fn check_skills_are_spared(&self, addons: &Switches, key: fn(&Addon) -> String) -> Result<()> {
        let is_loaded = |extension: &&Addon| {
            let switch = addons.plugins.switched().find(|(switched, _)| switched.id == extension.id);
            switch.map_or_else(|| !matches!(self.state(extension), Availability::Off), |(_, is_on)| is_on)
        };
        for extension in self.all().iter().filter(is_loaded) {
            let its_own =
                Vec::from_iter(skills_in(&extension.path.join("skills"), Owner::User).iter().map(key));
            if let Some(twin) = addons.skills.dropped.iter().find(|skill| its_own.contains(&key(skill))) {
                let (skill, plugin) = (twin.word(), extension.word());
                return Err(no_exact_way(&format!(
                    "switch off `{skill}` but keep the skill of that name in `{plugin}`"
                ))
                .help(format!("keep both with `+{skill}`, or take both out with `+-{plugin}`")));
            }
        }
        Ok(())
    }
}
