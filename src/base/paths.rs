//! Where things live, and the surroundings of one command.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::base::problem::{Problem, Result};
use crate::base::text::printable;

#[derive(Clone)]
pub struct Context {
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// The enclosing git work tree, else the current directory.
    pub project: PathBuf,
    /// The file named by `--config`.
    pub config: Option<PathBuf>,
    /// Variables that the agent will have on top of ours.
    pub added_env: Vec<(String, OsString)>,
}

impl Context {
    pub fn new(config: Option<PathBuf>) -> Result<Self> {
        let home =
            dirs::home_dir().ok_or_else(|| Problem::new("no home directory is known").help("set HOME"))?;
        let cwd = std::env::current_dir()
            .map_err(|error| Problem::new(format!("cannot use the current directory: {error}")))?;
        let config = config.map(|path| cwd.join(expand_tilde(&path, &home)));
        Ok(Self { project: project_of(&cwd), home, cwd, config, added_env: Vec::new() })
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
        if cfg!(target_os = "macos") {
            self.home.join("Library/Application Support")
        } else {
            self.config_home()
        }
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.xdg("XDG_CACHE_HOME", ".cache").join("mcpsel")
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

    /// The main work tree, when the project is a linked one. Agents key their settings by it.
    pub fn main_work_tree(&self) -> PathBuf {
        let linked = || {
            let link = std::fs::read_to_string(self.project.join(".git")).ok()?;
            let git_dir = self.project.join(link.strip_prefix("gitdir:")?.trim());
            let common = std::fs::read_to_string(git_dir.join("commondir")).ok()?;
            let common = git_dir.join(common.trim()).canonicalize().ok()?;
            Some(if common.ends_with(".git") { common.parent()?.to_owned() } else { common })
        };
        linked().unwrap_or_else(|| self.project.clone())
    }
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

pub fn expand_tilde(path: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) if rest.as_os_str().is_empty() => home.to_owned(),
        Ok(rest) => home.join(rest),
        Err(_) => path.to_owned(),
    }
}

/// The path for a message, with `~` for the home directory.
pub fn abbreviated(path: &Path) -> String {
    let home = dirs::home_dir().filter(|home| home.parent().is_some());
    let shown = match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    };
    printable(&shown).into_owned()
}

/// The path as JSON and TOML need it.
pub fn utf8(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Problem::io("use", path, "the path is not valid UTF-8"))
}

/// mcpsel's own path, for starting its hidden verbs.
pub fn own_program() -> Result<String> {
    let path = std::env::current_exe()
        .map_err(|error| Problem::new(format!("cannot find mcpsel itself: {error}")))?;
    // Linux marks the path of a running program that an upgrade has replaced.
    Ok(utf8(&path)?.trim_end_matches(" (deleted)").to_owned())
}
