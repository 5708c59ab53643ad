//! The programs that `setup editors` makes. A host starts one in an agent's place, and it launches that agent.
//!
//! Each is a script, since a host may resolve a link, and since it has to bring what a host lacks: the PATH of the
//! user's shell, and the variables that say where mcpsel's files are.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::base::files;
use crate::base::paths::{Context, lasting_path, lasting_program, own_program, real_path, utf8};
use crate::base::problem::{Problem, Result};

/// The hidden verb that the programs call: `for-host AGENT FOLDERS ARG…`.
pub const VERB: &str = "for-host";

/// Has the programs, under the data folder.
const FOLDER: &str = "editors";

const MOVE_OUR_FILES: [&str; 4] = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];

const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

const SET_UP_AGAIN: &str = "run `mcpsel setup editors` again";

pub fn path(context: &Context, agent: &str) -> PathBuf {
    context.data_dir().join(FOLDER).join(agent)
}

pub(super) fn is_their_folder(folder: &Path) -> bool {
    folder.ends_with(Path::new("mcpsel").join(FOLDER))
}

/// Whether running this file would only lead back to mcpsel.
fn leads_back(program: &Path) -> bool {
    let real = real_path(program);
    real.parent().is_some_and(is_their_folder) || own_program().is_ok_and(|own| real == Path::new(&own))
}

/// The agent itself, in a list of folders such as PATH.
pub fn find_agent(agent: &OsStr, folders: &OsStr) -> Option<PathBuf> {
    which::which_in_all(agent, Some(folders), ".").ok()?.find(|program| !leads_back(program))
}

fn script(context: &Context, agent: &str) -> Result<String> {
    let quoted = |text: &str| shlex::try_quote(text).map(String::from).map_err(Problem::new);
    let moved = MOVE_OUR_FILES.map(|name| (name, context.var(name).map(PathBuf::from)));
    let mut defaults = String::new();
    for (name, path) in moved.into_iter().chain([("MCPSEL_CONFIG", context.named_master())]) {
        if let Some(path) = path.filter(|path| path.is_absolute()) {
            defaults.extend([
                r#"[ -n "$"#,
                name,
                r#"" ] || export "#,
                name,
                "=",
                &quoted(utf8(&path)?)?,
                "\n",
            ]);
        }
    }
    Ok(format!(
        r#"#!/bin/sh
# Starts {agent} with the selection that applies in the current folder. `mcpsel setup editors` made this file.
mcpsel={mcpsel}
folders={folders}
[ -x "$mcpsel" ] || mcpsel=$(PATH=$folders; command -v mcpsel) || {{
    echo 'mcpsel has been moved or removed: {SET_UP_AGAIN}, or take this program out of the settings:' "$0" >&2
    exit 127
}}
{defaults}exec "$mcpsel" {VERB} {agent} "$folders" "$@"
"#,
        mcpsel = quoted(&lasting_program(context)?)?,
        folders = quoted(&lasting_path(context))?,
    ))
}

/// Makes the agent's program, or brings it up to date, and returns its path.
pub fn write(context: &Context, agent: &str) -> Result<String> {
    let (path, script) = (path(context, agent), script(context, agent)?);
    path.parent().map(files::private_folder).transpose()?;
    files::replace(&path, script.as_bytes(), |file| file.set_permissions(Permissions::from_mode(0o700)))?;
    utf8(&path).map(str::to_owned)
}

/// Whether the agent's program would start it from a host that has no PATH. `None` if there is no such program.
pub fn check(context: &Context, agent: &str) -> Option<Result<()>> {
    let path = path(context, agent);
    let words = shlex::split(&String::from_utf8_lossy(&std::fs::read(&path).ok()?)).unwrap_or_default();
    let value = |name| words.iter().find_map(|word| word.strip_prefix(name));
    let fault = match (value("mcpsel="), value("folders=")) {
        (Some(mcpsel), Some(folders)) if which::which(&path).is_ok() => {
            let is_found = |program| which::which_in(program, Some(folders), ".").is_ok();
            if !is_found(mcpsel) && !is_found("mcpsel") {
                "no longer finds mcpsel".to_owned()
            } else if find_agent(agent.as_ref(), folders.as_ref()).is_none() {
                format!("no longer finds `{agent}`")
            } else {
                return Some(Ok(()));
            }
        }
        _ => "is damaged".to_owned(),
    };
    let problem = Problem::new(format!("the program that starts {agent} for editors {fault}"));
    Some(Err(problem.help(format!("{SET_UP_AGAIN}; `mcpsel setup editors --undo` removes these programs"))))
}

/// The host's PATH with the saved folders in it. What the host has put in front, such as a project's tools, stays
/// there. The system's folders come later, or their old `node` would beat the user's.
pub fn merged_path(hosts: &OsStr, saved: &OsStr) -> OsString {
    let folders =
        |list: &OsStr| if list.is_empty() { Vec::new() } else { std::env::split_paths(list).collect() };
    let mut in_front: Vec<PathBuf> = folders(hosts);
    let is_systems = |folder: &PathBuf| SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system));
    let behind = in_front.split_off(in_front.iter().position(is_systems).unwrap_or(in_front.len()));
    let all: IndexSet<_> = [in_front, folders(saved), behind].concat().into_iter().collect();
    std::env::join_paths(all).unwrap_or_default()
}

/// The agent to start, and its arguments. VS Code puts the path of its own copy before them.
pub fn agent_and_args<'a>(agent: &OsStr, args: &'a [OsString]) -> Result<(PathBuf, &'a [OsString])> {
    let given = args.split_first().map(|(first, rest)| (Path::new(first), rest));
    let args = match given.filter(|(first, _)| is_path_of(agent, first)) {
        Some((program, rest)) if !leads_back(program) => return Ok((program.to_owned(), rest)),
        Some((_, rest)) => rest,
        None => args,
    };
    let program = find_agent(agent, &std::env::var_os("PATH").unwrap_or_default()).ok_or_else(|| {
        Problem::new(format!("cannot find the program `{}`", agent.display()))
            .help(format!("{SET_UP_AGAIN}, in a shell that has it on PATH"))
            .exit_with(127)
    })?;
    Ok((program, args))
}

/// A copy may have another name, as in `claude/versions/2.1.358`. One that is gone must not become a prompt.
fn is_path_of(agent: &OsStr, word: &Path) -> bool {
    let names_agent = || word.to_string_lossy().to_lowercase().contains(&*agent.to_string_lossy());
    word.is_absolute() && (word.ends_with(agent) || (names_agent() && which::which(word).is_ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_saved_folders_go_between_the_hosts_own_and_the_systems() {
        for (hosts, merged) in [
            ("", "/nvm:/usr/bin"),
            ("/usr/bin:/bin", "/nvm:/usr/bin:/bin"),
            ("/venv:/bin:/late", "/venv:/nvm:/usr/bin:/bin:/late"),
            ("/venv:/nvm", "/venv:/nvm:/usr/bin"),
        ] {
            assert_eq!(merged_path(hosts.as_ref(), "/nvm:/usr/bin".as_ref()), merged, "{hosts}");
        }
    }
}
