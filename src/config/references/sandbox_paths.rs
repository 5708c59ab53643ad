//! Filling in a sandbox's paths, and refusing those that would leave nothing of it.

use std::path::{Component, Path, PathBuf};

use super::template::Template;
use crate::base::os::system;
use crate::base::paths::{Context, abbreviated, real_path, sockets_dir};
use crate::base::problem::{Problem, Result};
use crate::base::text::without_secret;
use crate::config::sandbox::Sandbox;
use crate::config::server::Field;

pub fn cannot_enforce(cause: impl std::fmt::Display) -> Problem {
    Problem::new(format!("it cannot be sandboxed: {cause}"))
        .help(r#"to run it with all your rights, set "sandbox": false for it in the master file"#)
}

/// The real paths of `read` and of `write`. `value_of` gives `None` for one that is not known yet.
pub fn resolve(
    context: &Context,
    sandbox: &Sandbox,
    value_of: impl Fn(Field, &Template) -> Result<Option<PathBuf>>,
) -> Result<[Vec<PathBuf>; 2]> {
    system::sandbox::check().map_err(cannot_enforce)?;
    let mut all = Vec::new();
    for (key, paths) in [("read", &sandbox.read), ("write", &sandbox.write)] {
        for path in paths {
            all.extend(value_of(Field::Sandbox(key), path)?.map(|value| (key, path, value)));
        }
    }
    // A cloned repository, or the server itself, may have put links into these.
    let writable = all.iter().filter(|(key, ..)| *key == "write").map(|(.., value)| context.path(value));
    let project =
        Some(context.project.clone()).filter(|project| !real_path(&context.home).starts_with(project));
    let untrusted: Vec<_> = writable.chain(project).collect();
    let mut real = [Vec::new(), Vec::new()];
    for (key, path, value) in all {
        let about = |problem: Problem| problem.about(format_args!("`sandbox.{key}`")).at(path.place.clone());
        real[usize::from(key == "write")]
            .push(checked(context, &value, key == "write", &untrusted).map_err(about)?);
    }
    Ok(real)
}

fn checked(context: &Context, value: &Path, is_written: bool, untrusted: &[PathBuf]) -> Result<PathBuf> {
    if value.as_os_str().is_empty() {
        return Err(Problem::new("a path is empty").help("remove it, or set the variable that it comes from"));
    }
    let path = context.path(value);
    let shown = without_secret(&abbreviated(&path)).into_owned();
    let real = path.canonicalize().map_err(|_| {
        Problem::new(format!("{shown} does not exist")).help("create it, or correct the path")
    })?;
    if let Some(what) = too_much(context, &real, is_written) {
        return Err(Problem::new(format!("{shown} would give the server {what}"))
            .help("name only the files and folders that it needs; it has a home and a TMPDIR of its own"));
    }
    let is_link_out = |step: &Path| {
        let parent = step.parent().map(real_path).unwrap_or_default();
        let mut holders = untrusted.iter().map(|it| real_path(it)).filter(|it| parent.starts_with(it));
        step.components().next_back() != Some(Component::ParentDir)
            && holders.any(|holder| !real_path(step).starts_with(holder))
    };
    if path.ancestors().any(is_link_out) {
        return Err(Problem::new(format!("a link leads from {shown} to {}", abbreviated(&real)))
            .help("if the server should have that, write that path itself"));
    }
    Ok(real)
}

/// What this real path would give a server that no sandbox may have.
fn too_much(context: &Context, real: &Path, is_written: bool) -> Option<&'static str> {
    let reaches = |own: &Path| {
        // The folder may be made later, and on macOS `/tmp` is a link.
        let own =
            own.ancestors().find_map(|it| Some(it.canonicalize().ok()?.join(own.strip_prefix(it).ok()?)));
        own.is_some_and(|own| own.starts_with(real) || (is_written && real.starts_with(own)))
    };
    if real_path(&context.home).starts_with(real) {
        Some("your whole home folder")
    } else if [context.data_dir(), context.state_dir(), context.cache_dir()].iter().any(|it| reaches(it)) {
        // They hold secrets, and what other servers run.
        Some("mcpsel's own files")
    } else if is_written && reaches(&sockets_dir()) {
        Some("mcpsel's sockets, and through them your other servers")
    } else if is_written && reaches(&context.master_path()) {
        Some("the master file, where it could take its sandbox away")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_that_holds_the_control_sockets_can_be_read_and_not_written() {
        let names = ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "MCPSEL_CONFIG"];
        let added_env = names.map(|name| (name.to_owned(), "".into())).into();
        let context = Context { home: "/absent".into(), added_env, ..Context::new(None).unwrap() };
        let folder = real_path("/tmp".as_ref());
        assert_eq!(
            [false, true].map(|is_written| too_much(&context, &folder, is_written)),
            [None, Some("mcpsel's sockets, and through them your other servers")]
        );
        assert_eq!(too_much(&context, &folder.join("out"), true), None);
    }
}
