//! What a command needs to read: its program, that program's packages, and its interpreter.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::managers;
use super::plan::Plan;
use crate::base::files::paths_in;
use crate::base::paths::real_path;

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "env"];
/// They keep their libraries beside their `bin`.
const INTERPRETERS: [&str; 10] =
    ["node", "python", "pypy", "ruby", "perl", "php", "java", "bun", "deno", "tsx"];
const SCRIPT_ENDINGS: [&str; 11] = ["js", "mjs", "cjs", "ts", "mts", "py", "rb", "pl", "php", "jar", "sh"];
/// What an interpreter or a virtual environment has of its own. `etc` and `share` may hold tokens.
const INSTALLED: &str = "bin lib lib64 libexec include conf ssl share/zoneinfo pyvenv.cfg Resources Python";
const MANIFESTS: [&str; 2] = ["package.json", "pyproject.toml"];

/// Allows all that the command line needs, and returns its program.
pub fn allow_command(plan: &mut Plan, program: &OsStr, args: &[OsString]) -> Option<PathBuf> {
    let found = allow_program(plan, program)?;
    let args = Vec::from_iter(args.iter().map(|arg| arg.to_string_lossy()));
    let mut takes_script = is_among(&INTERPRETERS, &found) || is_among(&SHELLS, &found);
    if is_among(&SHELLS, &found) {
        for word in args.iter().flat_map(|arg| [&**arg].into_iter().chain(words_of(arg))) {
            takes_script &= !(takes_script && allow_script(plan, word));
            takes_script |= allow_program(plan, word.as_ref()).is_some_and(|it| is_among(&INTERPRETERS, &it));
        }
    } else if takes_script {
        // The words after the script are the server's own.
        args.iter().find(|arg| allow_script(plan, arg));
    }
    Some(found)
}

/// Finds the program as the server's PATH would, allows it, and returns it.
pub fn allow_program(plan: &mut Plan, name: &OsStr) -> Option<PathBuf> {
    let mut program = which::which_in(name, Some(plan.search_path()), &plan.folder).ok()?;
    if let Some(real) = managers::real_program(plan, &program) {
        plan.put_first_on_path(real.parent()?);
        program = real;
    }
    if plan.programs.insert(program.clone()) {
        let real = real_path(&program);
        plan.allow(&real);
        allow_virtual_environment(plan, &program);
        allow_virtual_environment(plan, &real);
        if let Some(prefix) = prefix_of(&real).filter(|_| is_among(&INTERPRETERS, &real)) {
            allow_installation(plan, prefix);
        }
        let start = start_of(&real);
        if let Some(line) = start.lines().next().and_then(|line| line.strip_prefix("#!")) {
            allow_packages(plan, &real);
            match interpreter_in(line).and_then(|name| allow_program(plan, name.as_ref())) {
                Some(shell) if is_among(&SHELLS, &shell) => allow_what_shell_script_runs(plan, &real),
                Some(python) if is_among(&["python"], &python) => allow_user_site(plan, &real),
                _ => {}
            }
        } else if let Some(packages) = outermost_node_modules(&real) {
            plan.allow(packages);
        }
    }
    Some(program)
}

/// The program that a `#!` line starts. Its author could name any other file among the arguments.
fn interpreter_in(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace();
    let first = words.next()?;
    if !Path::new(first).ends_with("env") {
        return Some(first);
    }
    words.find(|word| !word.starts_with('-') && !word.contains('='))
}

/// Whether the program has one of these names, with or without a version.
pub fn is_among(names: &[&str], program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    // A build of Python without the global lock is called `python3.14t`.
    let name = name.strip_suffix('t').filter(|it| it.starts_with("python3")).unwrap_or(&name);
    names.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn words_of(script: &str) -> impl Iterator<Item = &str> {
    script.split(|c: char| c.is_whitespace() || ";&|()'\"`".contains(c)).filter(|word| !word.is_empty())
}

fn start_of(file: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(file).and_then(|file| file.take(8 << 10).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Returns whether the word is a script.
fn allow_script(plan: &mut Plan, word: &str) -> bool {
    let real = real_path(&plan.folder.join(word));
    let ending = real.extension().and_then(OsStr::to_str).unwrap_or_default();
    let is_script = SCRIPT_ENDINGS.contains(&ending) && real.is_file();
    if is_script {
        plan.allow(&real);
        allow_packages(plan, &real);
        if ending == "sh" {
            allow_what_shell_script_runs(plan, &real);
        }
    }
    is_script
}

/// A wrapper, such as those that pnpm writes, starts an interpreter from PATH.
fn allow_what_shell_script_runs(plan: &mut Plan, script: &Path) {
    for word in words_of(&start_of(script)).filter(|word| is_among(&INTERPRETERS, word.as_ref())) {
        allow_interpreter(plan, &if word.contains('/') { plan.folder.join(word) } else { word.into() });
    }
    if let Some(pnpm) = script.parent().filter(|folder| folder.ends_with("pnpm")) {
        plan.allow(&pnpm.join("global"));
    }
}

fn outermost_node_modules(real: &Path) -> Option<&Path> {
    real.ancestors().filter(|folder| folder.ends_with("node_modules")).last()
}

/// A script in a checkout gets the folder at the top of the checkout that it is in, such as `dist`, and not the rest.
fn allow_packages(plan: &mut Plan, script: &Path) {
    if let Some(packages) = outermost_node_modules(script) {
        return plan.allow(packages);
    }
    let home = real_path(&plan.context.home);
    let folders = || script.ancestors().skip(1);
    folders().for_each(|folder| plan.allow(&folder.join("node_modules")));
    let has_manifest = |folder: &&Path| MANIFESTS.iter().any(|name| folder.join(name).is_file());
    let Some(root) = folders().find(has_manifest) else { return };
    MANIFESTS.iter().for_each(|name| plan.allow(&root.join(name)));
    if !home.starts_with(root) {
        plan.allow(folders().find(|folder| folder.parent() == Some(root)).unwrap_or(root));
    }
}

/// The folder that has the program in its `bin`.
fn prefix_of(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with("bin"))?.parent()
}

/// A package can pose as an installation, so no link is followed out of one.
fn allow_installation(plan: &mut Plan, prefix: &Path) {
    let prefix = real_path(prefix);
    if !plan.holds_private(&prefix) {
        let parts = INSTALLED.split(' ').map(|part| prefix.join(part));
        parts.filter(|part| real_path(part).starts_with(&prefix)).for_each(|part| plan.allow(&part));
    }
}

/// An interpreter that a package or an environment has chosen. It is passed over if it is a link to anything else.
fn allow_interpreter(plan: &mut Plan, name: &Path) {
    if !name.is_symlink() || is_among(&INTERPRETERS, &real_path(name)) {
        allow_program(plan, name.as_ref());
    }
}

fn allow_virtual_environment(plan: &mut Plan, program: &Path) {
    let Some(prefix) = prefix_of(program).filter(|prefix| prefix.join("pyvenv.cfg").is_file()) else {
        return;
    };
    allow_installation(plan, prefix);
    allow_interpreter(plan, &prefix.join("bin/python"));
    allow_editable_packages(plan, &real_path(prefix));
    // Its Python may be a copy, which finds its libraries by this line.
    let settings = start_of(&prefix.join("pyvenv.cfg"));
    if let Some(base) = settings.lines().find_map(|line| line.strip_prefix("home = ")) {
        allow_interpreter(plan, &Path::new(base).join("python3"));
    }
}

/// `uv sync` and `pip install -e` leave a checkout's code where it is, and name its folder in a `.pth` file. Any
/// package can bring such a file, so it counts only for the checkout that has the environment, and not for the project.
fn allow_editable_packages(plan: &mut Plan, environment: &Path) {
    let is_checkout = |it: &&Path| it.join("pyproject.toml").is_file() && !plan.holds_private(it);
    let Some(checkout) = environment.parent().filter(is_checkout) else { return };
    let installed =
        paths_in(&environment.join("lib")).flat_map(|python| paths_in(&python.join("site-packages")));
    for file in installed.filter(|file| file.extension() == Some("pth".as_ref()) && file.is_file()) {
        for line in start_of(&file).lines().filter(|line| line.starts_with('/')) {
            let folder = real_path(line.as_ref());
            if folder.starts_with(checkout) {
                plan.allow(&folder);
            }
        }
    }
}

/// `pip install --user` puts packages where Python finds them by HOME, which a sandbox moves.
fn allow_user_site(plan: &mut Plan, script: &Path) {
    let Some(base) = prefix_of(script) else { return };
    for library in paths_in(&base.join("lib")).filter(|library| is_among(&["python"], library)) {
        if !plan.can_read(&library) {
            plan.allow(&library);
            plan.set("PYTHONUSERBASE", base);
        }
    }
}
