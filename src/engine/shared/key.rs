//! Which sessions may share a process: those for which it would be the same one, opened in the same way.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::host_config::HostConfig;
use crate::base::files::digest;
use crate::base::os::processes;
use crate::base::paths::real_path;
use crate::config::filter::matches_any;
use crate::config::server::Transport;
use crate::engine::definition::ResolvedProcess;
use crate::wire::json;
use crate::wire::revision::{Handshake, OpeningRequest};

/// The inherited variables in which sessions may differ and still share. PATH counts by the programs that it finds.
const UNCOMPARED: &str = "USER LOGNAME PATH LANG LANGUAGE LC_*";

/// The name of the host for this config and this client, in two parts: `SERVER-PROCESS` and `CLIENT`.
pub fn host_name(config: &HostConfig, opening: &OpeningRequest, salt: &str) -> (String, String) {
    let server = digest(json::of(&(salt, &config.snapshot.name)));
    let client = digest(offers(opening, config.root.is_some()).to_string());
    (format!("{}-{}", &server[..8], process(config, salt)), client[..8].to_owned())
}

/// Equal only for the same programs with the same values, in the same folder, under the same version of mcpsel.
fn process(config: &HostConfig, salt: &str) -> String {
    let ResolvedProcess { program, args, inherited, own_variables, folder, instructions, .. } = &config.start;
    // A helper's program is mcpsel itself, wherever that is installed.
    let program = instructions.is_none().then_some(program);
    let compared = inherited.iter().filter(|(name, _)| !matches_any(UNCOMPARED, &name.to_string_lossy()));
    let variables = Vec::from_iter(compared.chain(own_variables).cloned().collect::<BTreeMap<_, _>>());
    let folders = [Some(folder), config.root.as_ref()].map(|folder| folder.map(|folder| identity(folder)));
    // Machines and containers may have one home between them, and cannot reach each other's sockets.
    let machine = (processes::boot(), identity(Path::new("/tmp")));
    let version = env!("CARGO_PKG_VERSION");
    let programs = programs(config);
    let sandbox = &config.start.sandbox;
    digest(json::of(&(
        salt,
        version,
        machine,
        program,
        args,
        programs,
        variables,
        folders,
        instructions,
        sandbox,
    )))
}

/// A folder that was removed and made again has its old path, and is another folder. One folder may have several
/// spellings, as it does on macOS.
fn identity(folder: &Path) -> (OsString, Option<(u64, u64)>) {
    (real_path(folder).into(), folder.metadata().ok().map(|found| (found.dev(), found.ino())))
}

/// Where PATH finds each word of the command line, and of a script's `#!` line. Any of them may be run, as in
/// `sh -c "tool"` or `#!/usr/bin/env node`. PATH itself is not compared, since agents and version managers put a
/// folder for each session on it.
fn programs(config: &HostConfig) -> Vec<OsString> {
    let ResolvedProcess { program, args, inherited, own_variables, folder, .. } = &config.start;
    let path = inherited.iter().chain(own_variables).rfind(|(name, _)| name == "PATH").map(|(_, path)| path);
    let find = |word: &str| {
        let folders = path.into_iter().flat_map(std::env::split_paths).map(|entry| folder.join(entry));
        let found = which::which_in(word, std::env::join_paths(folders).ok(), folder).ok()?;
        // The last link is not followed, since a Python environment is known by it.
        Some(found.parent()?.canonicalize().ok()?.join(found.file_name()?))
    };
    let find_words = |line: &str| -> Vec<PathBuf> {
        let words = line.split(|c: char| c.is_whitespace() || ";&|()'\"`".contains(c));
        [line].into_iter().chain(words).filter_map(find).collect()
    };
    let line: Vec<_> = match &config.snapshot.server.transport {
        Transport::Stdio { .. } => {
            [program].into_iter().chain(args).map(|arg| arg.to_string_lossy()).collect()
        }
        Transport::Cli { tools, .. } => tools.values().flat_map(|tool| &tool.words).map(Into::into).collect(),
        Transport::Remote(_) => Vec::new(),
    };
    let mut found: Vec<_> = line.iter().flat_map(|arg| find_words(arg)).collect();
    let interpreters: Vec<_> = found.iter().filter_map(|program| interpreter_line(program)).collect();
    found.extend(interpreters.iter().flat_map(|line| find_words(line)));
    found.into_iter().map(Into::into).collect()
}

fn interpreter_line(program: &Path) -> Option<String> {
    let line = BufReader::new(std::fs::File::open(program).ok()?.take(256)).lines().next()?.ok()?;
    line.strip_prefix("#!").map(str::to_owned)
}

/// What the client lets the server ask for. A server is told this once, and picks its tools and its ways by it.
fn offers(opening: &OpeningRequest, has_root: bool) -> Value {
    // A stateless client cannot be asked anything, so its relay offers the host nothing.
    let offered = opening.capabilities.as_object().filter(|_| opening.handshake == Handshake::Initialize);
    let mut offers = Value::Object(offered.cloned().unwrap_or_default());
    // The host answers for the roots itself, so it only counts whether there are any.
    offers["roots"] = (has_root && !offers["roots"].is_null()).into();
    if offers.get("elicitation") == Some(&json!({})) {
        // The protocol defines these two as the same.
        offers["elicitation"] = json!({ "form": {} });
    }
    offers.sort_all_objects();
    offers
}
