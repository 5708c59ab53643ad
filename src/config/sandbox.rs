//! An entry's `sandbox`: what the server may touch besides its own program and its own folders.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::references::syntax::Syntax;
use super::references::template::Template;
use crate::base::paths::{abbreviated, real_path};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub read: Vec<Template>,
    pub write: Vec<Template>,
    pub network: bool,
    /// It is known once the server has been chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
}

/// Where mcpsel keeps what a sandboxed server needs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// It holds the server's home.
    pub folder: PathBuf,
    /// For `npx` and `uvx`, where the first start installs the package.
    pub slot: Option<PinSlot>,
    /// The pin's copy at launch, which gives each update its own cached lists and its own shared process.
    pub copy: Option<PathBuf>,
}

/// Where an entry's pin is, or would be.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PinSlot {
    /// It is named after all that decides what gets installed, so a changed command has another folder.
    pub folder: PathBuf,
    /// Names the entry, whatever its command is.
    pub entry: String,
    /// The folder that the entry is tied to: its `cwd`, or its project. Only that folder's settings apply to
    /// the install, so no other repository can choose what a user's own entry runs everywhere.
    pub tied_to: Option<PathBuf>,
}

/// A sandbox with its references filled in, and with real paths.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResolvedSandbox {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
    pub placement: Placement,
}

/// What `"sandbox": true` means.
impl Default for Sandbox {
    fn default() -> Self {
        Self { read: Vec::new(), write: Vec::new(), network: true, placement: None }
    }
}

impl Sandbox {
    /// The user's sandbox in the place of a definition's own, which can still take the network away.
    pub fn over(self, definitions: Option<&Self>) -> Self {
        Self { network: self.network && definitions.is_none_or(|theirs| theirs.network), ..self }
    }

    /// As an entry has it, with `spell` for each path of the named list.
    pub fn to_json(&self, mut spell: impl FnMut(&'static str, &Template) -> String) -> Value {
        let mut keys = Map::new();
        for (key, paths) in [("read", &self.read), ("write", &self.write)] {
            if !paths.is_empty() {
                keys.insert(key.to_owned(), paths.iter().map(|path| spell(key, path)).collect());
            }
        }
        keys.extend((!self.network).then(|| ("network".to_owned(), false.into())));
        if keys.is_empty() { true.into() } else { keys.into() }
    }

    /// A path for a listing, which leaves out the commands that give values.
    pub fn shown(path: &Template) -> String {
        if path.is_deferred() { path.outline() } else { Syntax::show(path) }
    }

    /// What the server may touch, in a few words.
    pub fn summary(&self) -> String {
        let lists =
            [("reads", &self.read), ("writes", &self.write)].into_iter().filter(|(_, it)| !it.is_empty());
        let mut parts: Vec<_> = lists
            .map(|(verb, paths)| {
                format!("{verb} {}", Vec::from_iter(paths.iter().map(Self::shown)).join(" "))
            })
            .collect();
        if parts.is_empty() {
            parts.push("none of your files".to_owned());
        }
        parts.push(if self.network { "network on" } else { "no network" }.to_owned());
        parts.join(", ")
    }

    /// The line to add to what a server said as it failed to start. Many report a denial as something else, such as a
    /// folder that is no repository.
    pub fn advice_on_start(&self, said: &str) -> String {
        self.advice(said).unwrap_or_else(|| {
            let key = json!({ "read": ["FOLDER"], "write": ["FOLDER"] });
            format!(
                r#"it is sandboxed ({}); if it needs more, add "sandbox": {key} to its entry"#,
                self.summary()
            )
        })
    }

    /// The same for a call's `result` or `error`, if it tells of a failure.
    pub fn advice_on_answer(&self, answer: &Value) -> Option<String> {
        let blocks = answer["content"].as_array().filter(|_| answer["isError"] == true).into_iter().flatten();
        let texts = blocks.map(|block| &block["text"]).chain([&answer["message"]]);
        self.advice(&Vec::from_iter(texts.filter_map(Value::as_str)).join("\n"))
    }

    /// If what the server said looks like the sandbox's doing, the line that says so and gives the key to add.
    pub fn advice(&self, said: &str) -> Option<String> {
        const DENIED: [&str; 4] = ["eacces", "eperm", "permission denied", "not permitted"];
        const OFFLINE: [&str; 7] = [
            "eai_again",
            "enotfound",
            "name resolution",
            "resolve host",
            "dns error",
            "connect",
            "fetch failed",
        ];
        const WRITING: [&str; 8] =
            ["write", "writing", "mkdir", "creat", "rename", "unlink", "remove", "touch"];
        const NOT_FOUND: [&str; 2] = ["modulenotfounderror", "cannot find module"];
        let has = |text: &str, words: &[&str]| words.iter().any(|word| text.to_lowercase().contains(word));
        let denials = || said.lines().filter(|line| has(line, &DENIED));
        let denied = denials().find_map(|line| Some((line, path_in(line)?)));
        let (what, key) = match denied.filter(|(_, path)| !is_refused(path)) {
            // Each process has its own folder there.
            Some((_, path)) if path.starts_with("/proc") => {
                ("/proc".to_owned(), json!({ "read": ["/proc"] }))
            }
            Some((line, path)) if needs_another_folder(line, &path) => {
                let key = json!({ "write": ["FOLDER"] });
                return Some(format!(
                    r#"its sandbox seems to have kept it from making a file in a folder that it may not have; have it keep its data in a folder of its own, and add "sandbox": {key} to its entry"#
                ));
            }
            Some((line, path)) => {
                let is_readable = |it: &Template| it.as_text().is_some_and(|folder| path.starts_with(folder));
                // A path must exist to be granted, so a new file needs its folder.
                let folder = path.parent().filter(|folder| folder.exists() && !path.exists());
                let is_write = has(line, &WRITING) || self.read.iter().any(is_readable) || folder.is_some();
                // A package manager goes on to the rest of the folder.
                let is_manifest = path.ends_with("pyproject.toml") || path.ends_with("package.json");
                let folder = folder.or(path.parent().filter(|_| is_manifest));
                let granted = abbreviated(folder.filter(|folder| !is_refused(folder)).unwrap_or(&path));
                (abbreviated(&path), json!({ if is_write { "write" } else { "read" }: [granted] }))
            }
            None if !self.network && has(said, &OFFLINE) => {
                ("the network".to_owned(), json!({ "network": true }))
            }
            None if denials().next().is_some() || has(said, &NOT_FOUND) => {
                ("something that it needs".to_owned(), json!({ "read": ["FOLDER"], "write": ["FOLDER"] }))
            }
            None => return None,
        };
        Some(format!(
            r#"its sandbox seems to have kept it from {what}; to allow that, add "sandbox": {key} to its entry"#
        ))
    }
}

/// Whether the folder is one of those that are often asked for, and that no sandbox may have.
fn is_refused(folder: &Path) -> bool {
    let real = real_path(folder);
    real == real_path("/tmp".as_ref())
        || dirs::home_dir().is_some_and(|home| real_path(&home).starts_with(real))
}

/// Whether it is a new file in a folder that cannot be granted. Among its packages, a server could change its own code.
fn needs_another_folder(error: &str, path: &Path) -> bool {
    let is_in_package = path.iter().any(|folder| folder == "node_modules" || folder == "site-packages");
    !path.exists() && (is_in_package || (!error.contains("mkdir") && path.parent().is_some_and(is_refused)))
}

/// The quoted path in an error, or else its last one, since the first is often the program's own.
fn path_in(line: &str) -> Option<PathBuf> {
    let mut quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).filter(|text| text.starts_with('/'));
    let bare =
        || line.split([' ', ':', '(', ')']).rfind(|word| word.starts_with('/') && !word.starts_with("//"));
    quoted.next().or_else(bare).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_gives_the_key_that_would_allow_it() {
        let offline = Sandbox { network: false, ..Sandbox::default() };
        for (said, key) in [
            ("Error: EACCES: permission denied, open '/etc/hosts'", r#"{"read":["/etc/hosts"]}"#),
            ("PermissionError: [Errno 13] Permission denied: '/etc/a new file'", r#"{"write":["/etc"]}"#),
            ("/bin/sh: 1: cannot create /etc/hosts: Permission denied", r#"{"write":["/etc/hosts"]}"#),
            ("EACCES: permission denied, open '/a/node_modules/b/data'", r#"{"write":["FOLDER"]}"#),
            ("EACCES: permission denied, mkdir '/tmp/a new folder'", r#"{"write":["/tmp/a new folder"]}"#),
            ("EACCES: permission denied, open '/tmp/data.1a2b.tmp'", r#"{"write":["FOLDER"]}"#),
            ("EACCES: permission denied, scandir '/'", r#"{"read":["FOLDER"],"write":["FOLDER"]}"#),
            ("cat: /proc/self/stat: Permission denied", r#"{"read":["/proc"]}"#),
            ("failed to open `/a/b/pyproject.toml`: Permission denied", r#"{"read":["/a/b"]}"#),
            ("Error: connect EPERM 127.0.0.1:80", r#"{"network":true}"#),
            ("kill: Operation not permitted", r#"{"read":["FOLDER"],"write":["FOLDER"]}"#),
        ] {
            let advice = offline.advice(said).unwrap();
            assert!(advice.ends_with(&format!(r#"add "sandbox": {key} to its entry"#)), "{advice}");
        }
        assert_eq!(offline.advice("the token has expired"), None);
        assert_eq!(Sandbox::default().advice("connect ECONNREFUSED 127.0.0.1:80"), None);
    }
}
