//! Where things live, and the surroundings of one command.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use crate::base::home::{abbreviated, expand_tilde};
use crate::base::os::Os;
use crate::base::problem::{Problem, Result};

#[derive(Clone)]
pub struct Context {
    pub os: &'static Os,
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// The enclosing git work tree, else the current directory.
    pub project: PathBuf,
    /// The file named by `--config`.
    pub config: Option<PathBuf>,
    /// Variables that the agent will have on top of ours.
    pub added_env: Vec<(String, OsString)>,
    /// The agent that is about to start, if this command is a launch.
    pub agent: Option<LaunchingAgent>,
}

/// The agent of a launch. Its flags decide which of its settings apply.
#[derive(Clone)]
pub struct LaunchingAgent {
    /// The name of the agent's dialect.
    pub client: &'static str,
    /// Each flag on its command line, with the flag's values.
    pub flags: Vec<(String, Vec<OsString>)>,
}

impl LaunchingAgent {
    /// The values of the last flag that has this name.
    pub fn flag(&self, name: &str) -> Option<&[OsString]> {
        self.flags.iter().rfind(|(flag, _)| flag == name).map(|(_, values)| values.as_slice())
    }
}

impl Context {
    pub fn new(config: Option<PathBuf>) -> Result<Self> {
        let home =
            dirs::home_dir().ok_or_else(|| Problem::new("no home directory is known").help("set HOME"))?;
        let cwd = std::env::current_dir().map_err(|error| {
            Problem::new(format!("cannot use the current directory: {error}"))
                .help("`cd` to a folder that exists")
        })?;
        let config = config.map(|path| cwd.join(expand_tilde(&path, &home)));
        Ok(Self {
            os: Os::CURRENT,
            project: project_of(&cwd),
            home,
            cwd,
            config,
            added_env: Vec::new(),
            agent: None,
        })
    }

    /// The same context as seen from the last of these directories, if there is any.
    pub fn moved_to_last<'a>(self, directories: impl Iterator<Item = &'a OsString>) -> Result<Self> {
        let Some(directory) = directories.last().map(|directory| self.path(directory)) else {
            return Ok(self);
        };
        let cwd = directory.canonicalize().map_err(|error| Problem::io("enter", &directory, error))?;
        Ok(Self { project: project_of(&cwd), cwd, ..self })
    }

    pub fn var(&self, name: &str) -> Option<OsString> {
        let added = self.added_env.iter().rfind(|(key, _)| key == name);
        added.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }

    /// The path in a variable that moves a file or folder.
    pub fn var_path(&self, name: &str) -> Option<PathBuf> {
        self.var(name).filter(|value| !value.is_empty()).map(|value| self.path(value))
    }

    /// The folder in a variable, else the usual one under the home directory.
    pub fn var_or_home(&self, name: &str, usual: &str) -> PathBuf {
        self.var_path(name).unwrap_or_else(|| self.home.join(usual))
    }

    /// A path as the user gave it, made absolute.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.cwd.join(expand_tilde(path.as_ref(), &self.home))
    }

    /// XDG on macOS too, as users of shell tools expect. The specification says to ignore relative values.
    fn xdg(&self, name: &str, usual: &str) -> PathBuf {
        let set = self.var(name).map(PathBuf::from).filter(|path| path.is_absolute());
        set.unwrap_or_else(|| self.home.join(usual))
    }

    pub fn config_home(&self) -> PathBuf {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }

    /// Where desktop applications keep their settings.
    pub fn application_home(&self) -> PathBuf {
        if self.os.apps_follow_xdg {
            self.config_home()
        } else {
            self.home.join("Library/Application Support")
        }
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.xdg("XDG_CACHE_HOME", ".cache").join("mcpsel")
    }

    /// For what is large and must not be cleaned away like a cache.
    pub fn data_dir(&self) -> PathBuf {
        self.xdg("XDG_DATA_HOME", ".local/share").join("mcpsel")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.xdg("XDG_STATE_HOME", ".local/state").join("mcpsel")
    }

    /// The master file that the user asked for by flag or variable, which must then exist.
    pub fn named_master(&self) -> Option<PathBuf> {
        self.config.clone().or_else(|| self.var_path("MCPSEL_CONFIG"))
    }

    pub fn master_path(&self) -> PathBuf {
        let in_home =
            || Some(self.home.join(".mcp-master.json")).filter(|path| path.symlink_metadata().is_ok());
        self.named_master().or_else(in_home).unwrap_or_else(|| self.config_home().join("mcpsel/config.json"))
    }

    /// The folders from the current one up to the project's root.
    pub fn project_folders(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.project))
    }

    /// The repository's main work tree if the project is one of its linked worktrees, else the project.
    pub fn main_work_tree(&self) -> PathBuf {
        main_work_tree_of(&self.project).unwrap_or_else(|| self.project.clone())
    }

    /// The file in which git lists what it tracks in the project.
    pub fn git_index(&self) -> Option<PathBuf> {
        let git = self.project.join(".git");
        Some(path_in_file(&git, "gitdir:").unwrap_or(git).join("index")).filter(|index| index.is_file())
    }
}

/// Any archive can hold a `.git` file that names somebody's repository. So a worktree counts only if
/// that repository's own `worktrees/NAME/gitdir` points back at it.
fn main_work_tree_of(worktree: &Path) -> Option<PathBuf> {
    let link = worktree.join(".git");
    let record = path_in_file(&link, "gitdir:")?;
    let repository = record.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
    // The link itself is not resolved, since it could be a symbolic link to a real worktree's.
    let points_back = path_in_file(&record.join("gitdir"), "")? == worktree.canonicalize().ok()?.join(".git");
    let main = if repository.ends_with(".git") { repository.parent()? } else { repository };
    points_back.then(|| main.to_owned())
}

/// The real path that one of git's pointer files holds after `prefix`. It may be relative to the file.
fn path_in_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() < 1 << 16)?;
    let bytes = std::fs::read(file).ok()?;
    let path = OsStr::from_bytes(bytes.strip_prefix(prefix.as_bytes())?.trim_ascii());
    file.parent()?.join(path).canonicalize().ok()
}

/// The value of a leading `--config`, and the arguments after it.
pub fn split_config(args: &[OsString]) -> (Option<PathBuf>, &[OsString]) {
    match args {
        [flag, file, rest @ ..] if flag == "--config" => (Some(file.into()), rest),
        [flag, rest @ ..] if flag.as_bytes().starts_with(b"--config=") => {
            (Some(OsStr::from_bytes(&flag.as_bytes()["--config=".len()..]).into()), rest)
        }
        _ => (None, args),
    }
}

fn project_of(cwd: &Path) -> PathBuf {
    cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd).to_owned()
}

/// The folder of the user's control sockets. It may not exist yet.
pub fn sockets_dir() -> PathBuf {
    PathBuf::from(format!("/tmp/mcpsel-{}", rustix::process::geteuid().as_raw()))
}

/// The one spelling that all of a file's have in common. On macOS, that also settles letter case and Unicode form,
/// as far as the volume ignores them.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The path as JSON and TOML need it.
pub fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Problem::io("use", path, "the path is not valid UTF-8"))
}

/// mcpsel's own path, for starting its hidden verbs.
pub fn own_program() -> Result<String> {
    let path = std::env::current_exe().map_err(|error| {
        Problem::new(format!("cannot find mcpsel itself: {error}"))
            .help("if it was moved or deleted, install it again")
    })?;
    program_reported_as(&path)
}

/// macOS reports the link that was run, which may have an agent's name and so stand for the agent. Linux marks the
/// path of a running program that an upgrade has replaced.
fn program_reported_as(path: &Path) -> Result<String> {
    let path = real_path(utf8(path)?.trim_end_matches(" (deleted)").as_ref());
    if path.exists() {
        return utf8(&path).map(str::to_owned);
    }
    // Homebrew and its like delete the old version's folder. With no new one on PATH, Linux still has the old file.
    let installed = which::which_global("mcpsel").ok().filter(|path| path.is_absolute());
    let running =
        Some(PathBuf::from(format!("/proc/{}/exe", std::process::id()))).filter(|path| path.exists());
    utf8(&installed.or(running).unwrap_or(path)).map(str::to_owned)
}

/// mcpsel's path for another program's config, where it has to outlast upgrades and cleaned caches.
pub fn lasting_program(context: &Context) -> Result<String> {
    // These are the folders of npx, uvx and pnpm, Homebrew's folder for one version, and fnm's for one shell.
    const PASSING: [&str; 5] = ["_npx", "archive-v0", ".pnpm", "Cellar", FNM_SHELLS];
    let caches = [context.xdg("XDG_CACHE_HOME", ".cache"), context.home.join("Library/Caches")];
    let lasts = |path: &PathBuf| {
        path.is_absolute()
            && !path.iter().any(|folder| PASSING.iter().any(|name| folder == *name))
            && !caches.iter().any(|cache| path.starts_with(cache))
    };
    let own = PathBuf::from(own_program()?);
    let on_path = Vec::from_iter(which::which_all_global("mcpsel").into_iter().flatten());
    // A link on PATH is pointed at the new version, while the file behind it may be one version's.
    let links = on_path.iter().filter(|path| real_path(path) == own);
    let installed = links.chain([&own]).chain(&on_path).find(|path| lasts(path));
    let installed = installed.ok_or_else(|| {
        Problem::new("this mcpsel runs from a cache, so its path would stop working when that is cleaned")
            .help("install mcpsel so that it is on PATH, and run this command again")
    })?;
    utf8(installed).map(str::to_owned)
}

/// Has a link to Node's folder for each shell that is open.
const FNM_SHELLS: &str = "fnm_multishells";

/// This shell's PATH, for a program that will start elsewhere and later. A relative folder is left out, since it
/// would run the programs of whichever project is open then.
pub fn lasting_path(context: &Context) -> String {
    let lasting = |folder: PathBuf| {
        let link = folder.parent().filter(|link| link.parent().is_some_and(|all| all.ends_with(FNM_SHELLS)));
        let target = link.and_then(|link| Some(link.read_link().ok()?.join(folder.file_name()?)));
        target.unwrap_or(folder).into_os_string().into_string().ok().filter(|folder| folder.starts_with('/'))
    };
    let path = context.var("PATH").unwrap_or_default();
    let folders: indexmap::IndexSet<_> = std::env::split_paths(&path).filter_map(lasting).collect();
    Vec::from_iter(folders).join(":")
}

#[cfg(test)]
impl Context {
    /// A context with these rules, in a scratch home that is also the project.
    pub fn scratch(os: &'static Os) -> (tempfile::TempDir, Self) {
        let folder = tempfile::tempdir().unwrap();
        let home = real_path(folder.path());
        let unset = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "MCPSEL_CONFIG"];
        let added_env = unset.map(|name| (name.to_owned(), OsString::new())).into();
        (
            folder,
            Self { os, cwd: home.clone(), project: home.clone(), home, config: None, added_env, agent: None },
        )
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_own_program_is_never_the_link_that_was_run() {
        let (_folder, Context { home, .. }) = Context::scratch(Os::MACOS);
        fs::write(home.join("mcpsel"), "").unwrap();
        std::os::unix::fs::symlink("mcpsel", home.join("claude")).unwrap();
        assert_eq!(program_reported_as(&home.join("claude")).unwrap(), home.join("mcpsel"));
    }

    #[test]
    fn a_worktree_belongs_only_if_the_repository_points_back_at_it() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let write = |path: &str, text: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        };
        write("main/.git/worktrees/real/gitdir", &format!("{}/real/.git\n", root.display()));
        write("real/.git", "gitdir: ../main/.git/worktrees/real\n");
        write("copy/.git", "gitdir: ../main/.git/worktrees/real\n");
        // This one brings a record of its own, which names the repository as git's records do.
        write("forged/.git", "gitdir: record\n");
        write("forged/record/gitdir", "../.git\n");
        write("forged/record/commondir", "../../main/.git\n");
        fs::create_dir(root.join("linked")).unwrap();
        std::os::unix::fs::symlink("../real/.git", root.join("linked/.git")).unwrap();

        assert_eq!(main_work_tree_of(&root.join("real")), Some(root.join("main")));
        for other in ["main", "copy", "forged", "linked"] {
            assert_eq!(main_work_tree_of(&root.join(other)), None, "{other}");
        }
    }
}
