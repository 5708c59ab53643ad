//! What pi loads by itself: the skills, extensions and prompt templates in its folders and its settings, and packages.

use std::path::{Path, PathBuf};

use super::agent_folder;
use crate::base::files::paths_in;
use crate::base::paths::{Context, real_path};
use crate::clients::agent::addons::{Addon, Reach, skills_below};
use crate::clients::agent::{Line, Owner};
use crate::config::document::{Node, read_or_skip, read_text};
use crate::config::filter::{is_glob, matches};

/// The kinds of file that pi loads, by the name of both their folder and their list in the settings.
pub const SKILLS: &str = "skills";
pub const EXTENSIONS: &str = "extensions";
pub const PROMPTS: &str = "prompts";

/// pi's folder for the user or for the project, and the settings in it.
pub struct Scope {
    pub owner: Owner,
    folder: PathBuf,
    settings: Option<Node>,
    /// The `.agents` folders, whose skills pi loads too.
    shared: Vec<PathBuf>,
}

/// A skill, an extension, a prompt template or a package.
pub struct Resource {
    pub addon: Addon,
    /// The item of the settings that switches it off.
    pub switched_off: Option<Node>,
    /// A package's entry, if that lets only some of its files load.
    pub filter: Option<Node>,
}

/// Some flags of pi's are several letters after one dash, which the grammar takes apart.
pub fn has_flag(line: &Line, spellings: [&str; 2]) -> bool {
    line.args.iter().any(|arg| spellings.iter().any(|spelling| arg == spelling))
}

/// Whether pi trusts the project, or `None` if it would ask.
pub fn trust(context: &Context, line: &Line) -> Option<bool> {
    let by_flag = [(["--no-approve", "-na"], false), (["--approve", "-a"], true)];
    let by_flag =
        by_flag.into_iter().find(|(spellings, _)| has_flag(line, *spellings)).map(|(_, trusts)| trusts);
    let read = |file| read_or_skip(agent_folder(context).join(file));
    let stored = || {
        let decisions = read("trust.json")?;
        real_path(&context.cwd).ancestors().find_map(|folder| decisions.get(folder.to_str()?)?.as_bool())
    };
    by_flag.or_else(stored).or_else(|| match read("settings.json")?.get("defaultProjectTrust")?.as_str()? {
        "always" => Some(true),
        "never" => Some(false),
        _ => None,
    })
}

impl Scope {
    pub fn of_user(context: &Context) -> Self {
        Self::new(Owner::User, agent_folder(context), vec![context.home.join(".agents")])
    }

    pub fn of_project(context: &Context) -> Self {
        let is_repository = context.project.join(".git").exists();
        let folders = context
            .cwd
            .ancestors()
            .take_while(|folder| !is_repository || folder.starts_with(&context.project));
        let shared = folders.filter(|folder| *folder != context.home).map(|folder| folder.join(".agents"));
        Self::new(Owner::Project, context.cwd.join(".pi"), shared.collect())
    }

    fn new(owner: Owner, folder: PathBuf, shared: Vec<PathBuf>) -> Self {
        Self { owner, settings: read_or_skip(folder.join("settings.json")), folder, shared }
    }

    fn items(&self, key: &str) -> impl Iterator<Item = &Node> + use<'_> {
        self.settings.as_ref().and_then(|root| root.get(key)).into_iter().flat_map(Node::items)
    }

    fn path(&self, context: &Context, written: &str) -> PathBuf {
        if written.starts_with('~') { context.path(written) } else { real_path(&self.folder.join(written)) }
    }

    /// The paths in a list of the settings, which may also hold patterns, and then the usual folder.
    fn roots(&self, context: &Context, kind: &str) -> Vec<PathBuf> {
        let written = self.items(kind).filter_map(Node::as_str);
        let paths = written.filter(|item| !item.starts_with(['!', '+', '-']) && !is_glob(item));
        paths.map(|path| self.path(context, path)).chain([self.folder.join(kind)]).collect()
    }

    /// The rule on a file that counts, with whether it lets the file load. `-path` beats `+path`, which beats
    /// `!pattern`. A rule's path is absolute, or relative to `base`.
    pub fn rule_on(&self, kind: &str, file: &Path, base: &Path) -> Option<(&Node, bool)> {
        let files = [Some(file), file.parent().filter(|_| file.ends_with("SKILL.md"))];
        let paths = files.iter().flatten().flat_map(|path| [*path, path.strip_prefix(base).unwrap_or(path)]);
        let names = files.iter().flatten().filter_map(|path| path.file_name()?.to_str());
        let texts = || paths.clone().filter_map(Path::to_str).chain(names.clone());
        let is_exactly =
            |rule: &str| paths.clone().any(|path| path == Path::new(rule.trim_start_matches("./")));
        let fits = |pattern: &str| texts().any(|text| matches(pattern.trim_start_matches("./"), text));
        ['-', '+', '!'].into_iter().find_map(|sign| {
            let applies = |rule: &str| if sign == '!' { fits(rule) } else { is_exactly(rule) };
            let mut items = self.items(kind);
            let item = items
                .find(|item| item.as_str().and_then(|rule| rule.strip_prefix(sign)).is_some_and(applies));
            Some((item?, sign == '+'))
        })
    }

    /// A pattern that only pi's own matcher can judge.
    pub fn hard_pattern(&self, kind: &str) -> Option<&Node> {
        let is_hard = |item: &str| {
            if item.starts_with('!') { item.contains(['{', '[', '(']) } else { is_glob(item) }
        };
        self.items(kind).find(|item| item.as_str().is_some_and(is_hard))
    }

    fn resource(&self, kind: &str, addon: Addon, file: &Path, base: &Path) -> Resource {
        let switched_off =
            self.rule_on(kind, file, base).filter(|(_, loads)| !loads).map(|(rule, _)| rule.clone());
        Resource { addon, switched_off, filter: None }
    }

    pub fn skills(&self, context: &Context) -> Vec<Resource> {
        let mut found = Vec::new();
        for root in self.roots(context, SKILLS) {
            // Here a Markdown file with a description is a skill too.
            let files = entries(&root).into_iter().filter(|path| has_ending(path, &["md"]));
            let files = files.filter(|file| !file.ends_with("SKILL.md") || *file == root);
            let single = files.filter_map(|file| Some(Addon::skill(stem(&file)?, file, self.owner)));
            let single =
                single.filter(|skill| skill.front_matter().is_ok_and(|it| it.get("description").is_some()));
            found.extend(single.chain(self.skills_in(&root)).map(|skill| (skill, &self.folder)));
        }
        for base in &self.shared {
            found.extend(self.skills_in(&base.join(SKILLS)).into_iter().map(|skill| (skill, base)));
        }
        let resource = |(skill, base): (Addon, &PathBuf)| {
            self.resource(SKILLS, skill.clone(), &skill.skill_file(), base)
        };
        found.into_iter().map(resource).collect()
    }

    fn skills_in(&self, root: &Path) -> Vec<Addon> {
        let (mut skills, is_ignored) =
            (skills_below(root, self.owner, Reach::OutsideSkills), ignored_in(root));
        skills.retain(|skill| !is_ignored(&skill.path));
        skills
    }

    /// The extensions that are in no package: scripts, and folders with an entry point.
    pub fn extensions(&self, context: &Context) -> Vec<Resource> {
        let roots = self.roots(context, EXTENSIONS).into_iter();
        let paths =
            roots.flat_map(|root| if entry_point(&root).is_some() { vec![root] } else { entries(&root) });
        let resource = |path: PathBuf| {
            let file = entry_point(&path)?;
            let name = if path.is_dir() { path.file_name()?.to_str()?.to_owned() } else { stem(&path)? };
            Some(self.resource(EXTENSIONS, Addon::plugin(name, path, self.owner), &file, &self.folder))
        };
        paths.filter_map(resource).collect()
    }

    pub fn prompts(&self, context: &Context) -> Vec<PathBuf> {
        let files = self.roots(context, PROMPTS).into_iter().flat_map(|root| entries(&root));
        let is_on = |file: &PathBuf| self.rule_on(PROMPTS, file, &self.folder).is_none_or(|(_, loads)| loads);
        files.filter(|file| has_ending(file, &["md"])).filter(is_on).collect()
    }

    pub fn packages(&self, context: &Context) -> Vec<Resource> {
        let package = |entry: &Node| {
            let source = entry.get("source").unwrap_or(entry).as_str()?;
            let (name, path) = match installed_at(source) {
                Some((name, inner)) => (name, self.folder.join(inner)),
                None => Some(self.path(context, source)).and_then(|path| Some((stem(&path)?, path)))?,
            };
            let filter = entry.members().any(|key| key.name() != "source").then(|| entry.clone());
            Some(Resource { addon: Addon::plugin(name, path, self.owner), switched_off: None, filter })
        };
        self.items("packages").filter_map(package).collect()
    }
}

/// The name of a package from npm or git, and where pi installs it within its folder.
fn installed_at(source: &str) -> Option<(String, String)> {
    let without_version = |spec: &str| {
        let version = spec.char_indices().skip(1).find(|(_, c)| "@#".contains(*c));
        spec[..version.map_or(spec.len(), |(at, _)| at)].to_owned()
    };
    if let Some(spec) = source.strip_prefix("npm:") {
        let name = without_version(spec.trim());
        return Some((name.clone(), format!("npm/node_modules/{name}")));
    }
    let address = source.split_once("://").map(|(_, rest)| rest).or_else(|| source.strip_prefix("git:"))?;
    let (host, path) = address.split_once(['/', ':'])?;
    let path = without_version(path);
    let path = path.trim_end_matches('/').trim_end_matches(".git");
    Some((path.rsplit('/').next()?.to_owned(), format!("git/{}/{path}", host.rsplit('@').next()?)))
}

/// The file that stands for an extension in the settings' rules, if the path is one.
fn entry_point(path: &Path) -> Option<PathBuf> {
    let manifest = read_or_skip(path.join("package.json"));
    let declared = manifest.iter().flat_map(|root| root.strings_at(&["pi", EXTENSIONS]));
    let inside =
        declared.chain(["index.ts", "index.js"]).map(|file| path.join(file.trim_start_matches("./")));
    has_ending(path, &["ts", "js"])
        .then(|| path.to_owned())
        .into_iter()
        .chain(inside)
        .find(|file| file.exists())
}

/// A file itself, or what pi sees of a folder.
fn entries(root: &Path) -> Vec<PathBuf> {
    if root.is_file() {
        return vec![root.to_owned()];
    }
    let is_ignored = ignored_in(root);
    let mut paths: Vec<_> = paths_in(root).filter(|path| !is_ignored(path)).collect();
    paths.sort();
    paths
}

/// Tells what pi passes over below a folder: hidden names, and those in the folder's ignore files.
fn ignored_in(root: &Path) -> impl Fn(&Path) -> bool + use<> {
    let files = [".gitignore", ".ignore", ".fdignore"].map(|name| root.join(name));
    let texts =
        files.iter().filter(|file| file.is_file()).filter_map(|file| read_text(file, 1 << 20).ok()?);
    let rules = texts.fold(".*\nnode_modules".to_owned(), |rules, text| rules + "\n" + &text);
    let root = root.to_owned();
    move |path| {
        let mut steps =
            path.strip_prefix(&root).unwrap_or(path).ancestors().filter(|step| step.file_name().is_some());
        steps.any(|step| {
            let spellings = [step.to_str(), step.file_name().and_then(|name| name.to_str())];
            let fits = |rule: &&str| {
                let pattern = rule.trim().trim_start_matches('!').trim_matches('/');
                spellings.iter().flatten().any(|text| matches(pattern, text))
            };
            rules.lines().rfind(fits).is_some_and(|rule| !rule.starts_with('!'))
        })
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

fn stem(path: &Path) -> Option<String> {
    Some(path.file_stem()?.to_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::installed_at;

    #[test]
    fn a_package_is_found_where_pi_installs_it() {
        for (source, name, folder) in [
            ("npm:kit", "kit", "npm/node_modules/kit"),
            ("npm:@team/kit@1.0.0", "@team/kit", "npm/node_modules/@team/kit"),
            ("git:example.com/team/kit@v1", "kit", "git/example.com/team/kit"),
            ("git:git@example.com:team/kit.git", "kit", "git/example.com/team/kit"),
            ("https://example.com/team/kit#main", "kit", "git/example.com/team/kit"),
        ] {
            assert_eq!(installed_at(source), Some((name.to_owned(), folder.to_owned())), "{source}");
        }
        assert_eq!(installed_at("../kit"), None);
    }
}
