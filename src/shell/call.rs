//! Getting a selection through the user's own function for an agent, whichever way that starts the agent.
//!
//! For the length of the call, a folder with a link to mcpsel under the agent's name is first on PATH. That
//! catches helper functions and scripts. Each selector travels as a flag that no agent knows, so one that
//! gets past mcpsel stops the agent, and never becomes its prompt.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::host_program;
use crate::base::files;
use crate::base::paths::{Context, own_program};
use crate::base::problem::{Problem, Result};
use crate::select::words;

/// A selector on its way is `FLAG` + the call's number + `:` + the selector.
const FLAG: &str = "--selector-missed-mcpsel=";

/// Has a folder for each agent's link, under the state folder.
const LINKS: &str = "links";

/// What the shell needs to call the user's function.
pub struct Call {
    /// The folder to put first on PATH.
    pub link_folder: Option<PathBuf>,
    /// The number to give to [`check_arrival`] afterwards, if there are selectors.
    pub number: Option<u32>,
    pub args: Vec<OsString>,
}

impl Call {
    /// Nothing here may fail, since that would break a function that works without mcpsel.
    pub fn prepare(context: &Context, agent: &str, args: &[OsString]) -> Self {
        let number = std::process::id();
        let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
        let disguise = |arg: &OsString| {
            if is_selector(arg) { format!("{FLAG}{number}:{}", arg.display()).into() } else { arg.clone() }
        };
        let is_marked = args[..end].iter().any(|arg| is_selector(arg)) && mark_on_its_way(context).is_ok();
        Self {
            // A function may test whether the agent is on PATH, and load it if not. The link must not fool that.
            link_folder: which::which(agent).ok().and_then(|_| link_folder(context, agent)),
            number: is_marked.then_some(number),
            args: args[..end].iter().map(disguise).chain(args[end..].iter().cloned()).collect(),
        }
    }
}

fn is_selector(arg: &OsStr) -> bool {
    !words::split([arg.to_owned()]).0.is_empty()
}

/// A file that exists until the call's selectors have reached mcpsel.
fn on_its_way(context: &Context, number: u32) -> PathBuf {
    context.cache_dir().join("calls").join(number.to_string())
}

/// Starts a call that has selectors, and returns its number.
pub fn mark_on_its_way(context: &Context) -> Result<u32> {
    let number = std::process::id();
    files::write_private(&on_its_way(context, number), b"").map(|()| number)
}

/// The folder that has just a link to mcpsel under the agent's name. Both are made if need be.
pub fn link_folder(context: &Context, agent: &str) -> Option<PathBuf> {
    let folder = context.state_dir().join(LINKS).join(agent);
    std::env::join_paths([&folder]).ok()?;
    let link = folder.join(agent);
    let target = PathBuf::from(own_program().ok()?);
    if link.read_link().ok().as_ref() != Some(&target) {
        let _lock = files::lock_folder_of(&link).ok()?;
        files::remove(&link).ok()?;
        std::os::unix::fs::symlink(target, link).ok()?;
    }
    Some(folder)
}

fn is_link_folder(folder: &Path) -> bool {
    folder.parent().is_some_and(|links| links.ends_with(Path::new("mcpsel").join(LINKS)))
}

/// The agent's name, if this program's name or path stands for one of the links.
pub fn linked_agent(program: &OsStr) -> Option<&OsStr> {
    let name = Path::new(program).file_name().filter(|name| *name != "mcpsel")?;
    let is_its_folder = |folder: &Path| is_link_folder(folder) && folder.ends_with(name);
    let is_link = if name == program {
        std::env::split_paths(&std::env::var_os("PATH")?).any(|folder| is_its_folder(&folder))
    } else {
        Path::new(program).parent().is_some_and(is_its_folder)
    };
    is_link.then_some(name)
}

/// Gives the agent the PATH that it would have had, on which its name leads neither to a link nor to a program for
/// editors. It must be called before any thread starts.
pub fn take_links_off_path() {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = || std::env::split_paths(&path);
    let is_ours = |folder: &PathBuf| is_link_folder(folder) || host_program::is_their_folder(folder);
    if folders().any(|folder| is_ours(&folder))
        && let Ok(path) = std::env::join_paths(folders().filter(|folder| !is_ours(folder)))
    {
        set_path(&path);
    }
}

/// It must be called before any thread starts.
#[expect(unsafe_code, reason = "the lookup of the agent, its references and its exec all read this PATH")]
pub fn set_path(path: &OsStr) {
    // SAFETY: no other thread exists yet that could read the environment.
    unsafe { std::env::set_var("PATH", path) };
}

/// The arguments with their selectors as they were typed.
pub fn receive(context: &Context, args: &[OsString]) -> Result<Vec<OsString>> {
    let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let receive = |(at, arg): (usize, &OsString)| {
        if memchr::memmem::find(arg.as_bytes(), FLAG.as_bytes()).is_none() {
            return Ok(arg.clone());
        }
        let text = arg.to_string_lossy();
        let (before, rest) = text.split_once(FLAG).unwrap_or_default();
        let (number, selector) = rest.split_once(':').unwrap_or_default();
        if let Ok(number) = number.parse() {
            let _ = files::remove(&on_its_way(context, number));
        }
        if at < end && before.is_empty() && is_selector(selector.as_ref()) {
            return Ok(selector.into());
        }
        Err(Problem::new("your own function for the agent would turn a selector into a prompt")
            .help(r#"have it pass its arguments on as they are, with "$@" or $argv, and before any `--`"#))
    };
    args.iter().enumerate().map(receive).collect()
}

/// Fails if the user's function has returned and its selectors never reached mcpsel.
pub fn check_arrival(context: &Context, agent: &str, number: u32) -> Result<()> {
    let file = on_its_way(context, number);
    if std::fs::remove_file(&file).is_err() {
        return Ok(());
    }
    Err(Problem::new(format!("the selection did not get through your own `{agent}` function or alias")).help(
        format!("where that starts the agent, put `mcpsel run` in front, as in: mcpsel run ~/bin/{agent} …"),
    ))
}
