//! Claude Code's plugins, which may bring servers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::state_file::spelling;
use super::{DIALECT, PLUGIN_DIALECT, files};
use crate::base::files::paths_in;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_word;
use crate::clients::agent::{Layers, Owner};
use crate::config::document::{Node, read_or_skip};
use crate::config::references::syntax::OPTION_PREFIX;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Server, Transport};
use crate::config::source::{self, Scope, Source, SourceOrBroken};

const MANIFEST: &str = ".claude-plugin/plugin.json";
pub const ENABLED: &str = "enabledPlugins";
const ROOT: &str = "CLAUDE_PLUGIN_ROOT";
const DATA: &str = "CLAUDE_PLUGIN_DATA";

#[derive(Clone)]
pub struct Plugin {
    /// The name in its servers' full names.
    pub name: String,
    pub root: PathBuf,
    /// Whether the user switched it on, everywhere or for this project, or else a file in the project did.
    scope: Scope,
    is_installed: bool,
    pub is_enabled: bool,
    /// An administrator's list of marketplaces that keeps it from loading, or that might.
    pub barred_by: Option<Node>,
    /// `NAME@MARKETPLACE`, as Claude's settings have it.
    pub id: String,
    data: PathBuf,
    manifest: Option<Node>,
    /// Its entry in its marketplace's catalog, if that has been read.
    listing: Option<Node>,
    /// The user's values for its options, the strongest first.
    options: Vec<Node>,
}

impl Plugin {
    /// The plugins that Claude would load here.
    pub fn all_enabled(context: &Context) -> Vec<Self> {
        let mut by_name = IndexMap::new();
        // Of several with one name, Claude loads the first.
        let settings = &files::settings(context, context.launch_of(DIALECT.name), true);
        for plugin in (Finder { context, settings, is_thorough: false }).all(&folders_among_skills(context)) {
            by_name.entry(plugin.name.clone()).or_insert(plugin);
        }
        by_name.into_values().collect()
    }

    /// Those too that are switched off, or that another of their name keeps from loading.
    pub fn all(context: &Context, settings: &Layers, among_skills: &[(PathBuf, Scope)]) -> Vec<Self> {
        Finder { context, settings, is_thorough: true }.all(among_skills).collect()
    }

    pub fn owner(&self) -> Owner {
        if self.scope == Scope::User { Owner::User } else { Owner::Project }
    }

    /// What its manifest and its marketplace's listing have under this key.
    pub fn declared(&self, key: &str) -> impl Iterator<Item = &Node> {
        self.manifest.iter().chain(&self.listing).filter_map(move |root| root.get(key))
    }

    /// A source for each place in which it defines servers, the weakest first.
    pub fn sources(&self) -> Vec<SourceOrBroken> {
        let in_file = |path: &str| {
            source::read(&PLUGIN_DIALECT, self.scope, &self.root.join(path).components().collect::<PathBuf>())
        };
        let inline = |map: &Node| {
            Source::of_entries(&PLUGIN_DIALECT, self.scope, map, map.members().cloned().collect())
        };
        let declared = self.manifest.as_ref().and_then(|manifest| manifest.get("mcpServers"));
        let declared = declared.into_iter().flat_map(|node| node.items().chain([node]));
        let declared = declared.filter_map(|node| match node.as_str() {
            // A bundle is an archive, which only Claude unpacks.
            Some(path) if [".mcpb", ".dxt"].iter().any(|ending| path.ends_with(ending)) => None,
            Some(path) => in_file(path),
            None => node.is_object().then(|| Ok(inline(node))),
        });
        in_file(".mcp.json").into_iter().chain(declared).collect()
    }

    fn option(&self, key: &str, context: &Context) -> Result<Template> {
        let schema = self.manifest.as_ref().and_then(|manifest| manifest.at(&["userConfig", key]));
        let is = |flag| schema.and_then(|schema| schema.get(flag)?.as_bool()) == Some(true);
        let stored_secret = || {
            let secrets = read_or_skip(files::config_folder(context).join(".credentials.json"))?;
            secrets.at(&["pluginSecrets", &self.id, key]).cloned()
        };
        let secret = is("sensitive").then(stored_secret).flatten();
        let chosen = secret.as_ref().or_else(|| self.options.iter().find_map(|options| options.get(key)));
        if chosen.is_none() && is("sensitive") && context.os.has_keychain {
            return Err(Problem::new(format!(
                "Claude keeps the plugin's option `{key}` in the Keychain, which mcpsel does not read"
            ))
            .help("launch Claude with `++own`, or define the server in the master file"));
        }
        let Some(value) = chosen.or_else(|| schema?.get("default")) else {
            if schema.is_some() && !is("required") {
                return Ok(Template::default());
            }
            return Err(Problem::new(format!("the plugin's option `{key}` is not set"))
                .help(format!("type `/plugin configure {}` in Claude", self.id)));
        };
        let items: Vec<_> = value.items().chain([value]).filter_map(Node::as_text).collect();
        // Claude goes on to fill in variables, and leaves those that are unset as they are written.
        let text = items.join(",");
        let is_plain = |part: &&Part| matches!(part, Part::Text(_) | Part::ScriptVar { .. });
        let parsed = DIALECT.syntax.parse(&text, true).ok().filter(|it| it.all_parts().iter().all(is_plain));
        Ok(parsed.unwrap_or_else(|| Template::text(text)))
    }
}

impl source::Plugin for Plugin {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_installed(&self) -> bool {
        self.is_installed
    }

    fn full_name(&self, server: &str) -> String {
        format!("plugin:{}:{server}", self.name)
    }

    fn fill_in_folders(&self, server: &mut Server) {
        let folders = [(ROOT, self.root.to_string_lossy()), (DATA, self.data.to_string_lossy())];
        for (_, value) in server.values_mut() {
            value.replace(&mut |part| match part {
                Part::Var { name, default: None } | Part::ScriptVar { name, .. } => {
                    folders.iter().find(|(known, _)| known == name).map(|(_, path)| Template::text(&**path))
                }
                _ => None,
            });
        }
        if let Some(process) = server.process_mut() {
            // Claude ignores it, so the plugin's author has never seen it take effect.
            process.cwd = None;
            for (name, path) in &folders {
                process.env.entry((*name).to_owned()).or_insert_with(|| Template::text(&**path));
            }
        }
        if let Transport::Remote(remote) = &mut server.transport
            && let Some(helper) = &mut remote.headers_helper
        {
            for (name, path) in folders.iter().rev() {
                let word = shell_word(path);
                // A path that needs quoting is left for the shell to fill in.
                if word == **path {
                    *helper = helper.replace(&format!("${{{name}}}"), path);
                }
                *helper = format!("export {name}={word}; {helper}");
            }
        }
    }

    fn fill_in_options(&self, server: &mut Server, context: &Context) -> Result<()> {
        if let Some(rule) = &self.barred_by {
            return Err(Problem::new(format!(
                "an administrator's settings do not allow the plugin {}",
                self.id
            ))
            .at(rule.place())
            .help("leave it out, or ask whoever made that setting to change it"));
        }
        for (_, value) in server.values_mut() {
            let mut missing = None;
            value.replace(&mut |part| match part {
                Part::Workspace => Some(Template::text(context.cwd.to_string_lossy())),
                Part::Input(id) => {
                    let key = id.strip_prefix(OPTION_PREFIX)?;
                    self.option(key, context).map_err(|problem| missing = Some(problem)).ok()
                }
                _ => None,
            });
            if let Some(problem) = missing {
                return Err(problem.at(value.place.clone()));
            }
        }
        Ok(())
    }
}

/// Finds the plugins that these settings switch on.
struct Finder<'a> {
    context: &'a Context,
    settings: &'a Layers,
    /// Whether it also finds those that are off, and reads each one's listing.
    is_thorough: bool,
}

impl Finder<'_> {
    fn all(&self, among_skills: &[(PathBuf, Scope)]) -> impl Iterator<Item = Plugin> {
        let context = self.context;
        let given = context.flag_values(DIALECT.name, &["--plugin-dir"]).map(|folder| context.path(folder));
        let listed = context.var("CLAUDE_CODE_PLUGIN_DIRS").unwrap_or_default();
        let listed = Vec::from_iter(std::env::split_paths(&listed).filter(|folder| folder.is_absolute()));
        let given = given.chain(listed).filter_map(|folder| self.in_folder(&folder, "inline", Scope::User));
        let among_skills =
            among_skills.iter().filter_map(|(folder, scope)| self.in_folder(folder, "skills-dir", *scope));
        given.chain(self.installed()).chain(among_skills)
    }

    fn plugins_folder(&self) -> PathBuf {
        let moved = self.context.var_path("CLAUDE_CODE_PLUGIN_CACHE_DIR");
        moved.unwrap_or_else(|| files::config_folder(self.context).join("plugins"))
    }

    fn plugin(&self, id: String, root: PathBuf, scope: Scope) -> Plugin {
        let manifest = read_or_skip(root.join(MANIFEST));
        let name = manifest.as_ref().and_then(|manifest| manifest.get("name")?.as_str());
        let own_files = self.settings.iter().rev().filter(|file| file.owner != Owner::Project);
        let data = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        Plugin {
            name: name.or(id.split('@').next()).unwrap_or_default().to_owned(),
            options: own_files
                .filter_map(|file| file.root.at(&["pluginConfigs", &id, "options"]))
                .cloned()
                .collect(),
            data: self.plugins_folder().join("data").join(data),
            is_installed: false,
            is_enabled: true,
            listing: None,
            barred_by: None,
            id,
            root,
            scope,
            manifest,
        }
    }

    /// A plugin that is on by being in this folder. `origin` stands in the place of its marketplace.
    fn in_folder(&self, folder: &Path, origin: &str, scope: Scope) -> Option<Plugin> {
        let manifest = read_or_skip(folder.join(MANIFEST));
        let named = manifest.as_ref().and_then(|manifest| manifest.get("name")?.as_str());
        let id = format!("{}@{origin}", named.or(folder.file_name()?.to_str())?);
        let is_enabled = self.settings.setting(&[ENABLED, &id]).is_none_or(is_on);
        (is_enabled || self.is_thorough).then(|| Plugin {
            is_enabled,
            barred_by: self.barring_list(None),
            ..self.plugin(id, folder.into(), scope)
        })
    }

    fn installed(&self) -> Vec<Plugin> {
        let folder = self.plugins_folder();
        let Some(index) = read_or_skip(folder.join("installed_plugins.json")) else { return Vec::new() };
        let known = read_or_skip(folder.join("known_marketplaces.json"));
        let mut catalogs = HashMap::new();
        let plugins = index.members_at(&["plugins"]).filter_map(|record| {
            let is_enabled = self.settings.setting(&[ENABLED, record.name()]).is_some_and(is_on);
            let install = self.install_for_here(&record.value)?;
            // Switching on what is installed only for another project would make Claude install it here.
            let is_here = install.get("projectPath").is_none() || self.is_for_this_project(install);
            if !(is_enabled || (self.is_thorough && is_here)) {
                return None;
            }
            let (name, market_name) = record.name().rsplit_once('@')?;
            let market = known.as_ref().and_then(|known| known.get(market_name));
            let location = market.and_then(|market| market.get("installLocation")?.as_str()).map(Path::new);
            let mut listing = || {
                let catalog = catalogs.entry(market_name).or_insert_with(|| read_catalog(location?));
                let mut listed = catalog.as_ref()?.get("plugins")?.items();
                listed.find(|listed| text(listed, "name") == Some(name)).cloned()
            };
            // A plugin of a marketplace on this machine runs from where it is, and not from its copy.
            let kind = market.and_then(|market| market.at(&["source", "source"])?.as_str());
            let in_place = matches!(kind, Some("directory" | "file"))
                .then(|| Some(market_folder(location?).join(text(&listing()?, "source")?)));
            let root = match in_place.flatten() {
                Some(root) => root.components().collect(),
                None => PathBuf::from(install.get("installPath")?.as_str()?),
            };
            let is_local = text(install, "scope") == Some("local");
            let scope = match self.settings.setting_outside_project(&[ENABLED, record.name()]).map(is_on) {
                Some(true) => Scope::User,
                _ if !is_enabled && text(install, "scope") == Some("user") => Scope::User,
                _ if is_local && self.is_for_this_project(install) => Scope::Local,
                _ => Scope::Project,
            };
            let plugin = self.plugin(record.name().to_owned(), root, scope);
            let listing = (self.is_thorough || plugin.manifest.is_none()).then(listing).flatten();
            Some(Plugin {
                // The marketplace's listing stands in for a missing manifest.
                manifest: plugin.manifest.or_else(|| listing.clone()),
                listing,
                is_enabled,
                is_installed: true,
                barred_by: self.barring_list(market.and_then(|market| market.get("source"))),
                ..plugin
            })
        });
        plugins.collect()
    }

    /// A plugin may be installed for the user and for several projects, in different versions.
    fn install_for_here<'a>(&self, installs: &'a Node) -> Option<&'a Node> {
        let all = installs.items().chain(installs.is_object().then_some(installs));
        all.min_by_key(|install| (!self.is_for_this_project(install), install.get("projectPath").is_some()))
    }

    fn is_for_this_project(&self, install: &Node) -> bool {
        let Some(path) = text(install, "projectPath").map(Path::new) else { return false };
        let is_it = |folder: &Path| Path::new(&spelling(self.context, folder)) == path;
        self.context.project_folders().any(is_it) || is_it(&self.context.main_work_tree())
    }

    /// An administrator's list that does not clearly let in a marketplace with this source.
    fn barring_list(&self, source: Option<&Node>) -> Option<Node> {
        let is_allowed = |rule: &Node| source.is_some_and(|source| source.to_json() == rule.to_json());
        // Only two plain repositories, or two plain folders, can be told apart for certain.
        let is_clearly_another = |rule: &Node| {
            let differs = |key| match (source.and_then(|source| text(source, key)), text(rule, key)) {
                (Some(ours), Some(theirs)) => !theirs.contains('*') && !ours.eq_ignore_ascii_case(theirs),
                _ => false,
            };
            match (source.and_then(|source| text(source, "source")), text(rule, "source")) {
                (Some("github"), Some("github")) => differs("repo"),
                (Some("directory"), Some("directory")) => differs("path"),
                (None | Some("directory" | "file"), Some(kind)) => {
                    ["github", "git", "url", "npm"].contains(&kind)
                }
                (Some(_), Some(kind)) => ["directory", "file", "skills-dir"].contains(&kind),
                (_, None) => false,
            }
        };
        let lists = |key| self.settings.roots_of(Owner::Administrator).filter_map(move |root| root.get(key));
        let mut allow_lists = lists("strictKnownMarketplaces").chain(lists("allowedMarketplaces"));
        allow_lists
            .find(|list| !list.items().any(is_allowed))
            .or_else(|| lists("blockedMarketplaces").find(|list| !list.items().all(is_clearly_another)))
            .cloned()
    }
}

/// The folders among the user's and the project's skills that are plugins, since they have a manifest.
pub fn folders_among_skills(context: &Context) -> Vec<(PathBuf, Scope)> {
    let homes = [(files::config_folder(context), Scope::User), (context.cwd.join(".claude"), Scope::Project)];
    let mut folders = Vec::new();
    for (home, scope) in homes {
        let first = folders.len();
        let plugins = paths_in(&home.join("skills")).filter(|folder| has_manifest(folder));
        folders.extend(plugins.map(|folder| (folder, scope)));
        folders[first..].sort_by(|a, b| a.0.cmp(&b.0));
    }
    folders
}

pub fn has_manifest(folder: &Path) -> bool {
    folder.join(MANIFEST).is_file()
}

/// A marketplace is known by its folder, or by the path of its catalog.
fn read_catalog(location: &Path) -> Option<Node> {
    read_or_skip(location).or_else(|| read_or_skip(location.join(".claude-plugin/marketplace.json")))
}

fn is_on(switch: &Node) -> bool {
    switch.as_bool() != Some(false)
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str()
}

fn market_folder(location: &Path) -> &Path {
    let is_folder = |path: &&Path| path.is_dir() && !path.ends_with(".claude-plugin");
    location.ancestors().find(is_folder).unwrap_or(location)
}
