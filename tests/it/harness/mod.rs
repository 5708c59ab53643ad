//! A scratch home with a project in it, a stub for each agent, and nothing of the real machine's.

pub mod agents;
pub mod http;
pub mod mcp;
pub mod model;
#[path = "../fixture/protocol.rs"]
pub mod protocol;
pub mod real;
pub mod skills;
pub mod sockets;
pub mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const MCPSEL: &str = env!("CARGO_BIN_EXE_mcpsel");

/// Has every character that some shell, agent or format would act on.
pub const CANARY: &str = r#"CANARY a"b\c$d${E}{env:F}'g`h`"#;

pub static FIXTURE: LazyLock<String> = LazyLock::new(|| {
    let path = Path::new(MCPSEL).with_file_name("examples").join("fixture");
    assert!(path.exists(), "the fixture is not built: run `scripts/test`");
    path.into_os_string().into_string().unwrap()
});

pub struct Home {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let path = format!("{}/bin:/usr/bin:/bin", root.display());
        let env = [("HOME", root.to_str().unwrap()), ("PATH", &path), ("LANG", "C.UTF-8"), ("TERM", "xterm")];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let home = Self { _folder: folder, cwd: root.join("project"), root, env };
        home.write("project/.git/HEAD", "ref: refs/heads/main\n");
        home.link("bin/mcpsel", MCPSEL);
        home.link("bin/claude", &*FIXTURE);
        home
    }

    /// With `jira`, `slack` and `miro`, the disabled `old`, and the groups `work` and `review`.
    pub fn usual() -> Self {
        let home = Self::new();
        home.write(".mcp-master.json", json!({
            "mcpServers": {
                "jira": { "command": "cat", "args": ["SECRET-ARG"], "env": { "TOKEN": "SECRET-ENV" }, "description": "Tickets" },
                "slack": { "command": "cat", "description": "Chat" },
                "miro": { "url": "https://me:SECRET-PW@miro.invalid/SECRET-PATH", "headers": { "X-Key": "SECRET-HEADER" } },
                "old": { "command": "true", "disabled": true },
            },
            "groups": { "work": ["jira", "miro", "old"], "review": ["work", "-miro", "slack"] },
        }));
        home
    }

    pub fn with_servers(servers: Value) -> Self {
        let home = Self::new();
        home.servers(servers);
        home
    }

    pub fn servers(&self, servers: Value) {
        self.write(".mcp-master.json", format!("{:#}", Value::from_iter([("mcpServers", servers)])));
    }

    /// An entry for the fixture server, which logs to `logs/NAME`.
    pub fn server(&self, name: &str, flags: &[&str]) -> Value {
        std::fs::create_dir_all(self.path("logs")).unwrap();
        let log = self.path(&format!("logs/{name}"));
        json!({ "command": *FIXTURE, "args": ([&["--log", log.to_str().unwrap()], flags].concat()) })
    }

    /// A server whose tools show its name in a request to the model.
    pub fn tagged(&self, name: &str) -> Value {
        self.server(name, &["--tag", name])
    }

    /// What the server of that name has logged with this method; `start` is its start.
    pub fn logged(&self, name: &str, method: &str) -> Vec<Value> {
        self.json_lines(&format!("logs/{name}"))
            .into_iter()
            .filter(|event| event["method"] == method)
            .collect()
    }

    /// The names of the servers that have started since the last call.
    pub fn started(&self) -> Vec<String> {
        let logs = std::fs::read_dir(self.path("logs")).unwrap().flatten();
        let mut names: Vec<_> = logs
            .inspect(|log| std::fs::remove_file(log.path()).unwrap())
            .map(|log| log.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn json_lines(&self, file: &str) -> Vec<Value> {
        let text = std::fs::read_to_string(self.path(file)).unwrap_or_default();
        text.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    #[expect(clippy::needless_pass_by_value, reason = "callers pass temporaries")]
    pub fn write(&self, relative: &str, contents: impl ToString) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents.to_string()).unwrap();
        path
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) {
        std::fs::remove_file(self.write(relative, "")).unwrap();
        symlink(target, self.path(relative)).unwrap();
    }

    pub fn mode(&self, relative: impl AsRef<Path>) -> u32 {
        self.root.join(relative).metadata().unwrap().permissions().mode() & 0o777
    }

    pub fn set_mode(&self, relative: &str, mode: u32) {
        std::fs::set_permissions(self.path(relative), std::fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.to_owned(), value.as_ref().to_str().unwrap().to_owned());
    }

    pub fn enter(&mut self, relative: &str) {
        self.cwd = self.path(relative);
        std::fs::create_dir_all(&self.cwd).unwrap();
    }

    /// Every file that mcpsel keeps for itself.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let (mut folders, mut files) =
            (vec![self.path(".cache/mcpsel"), self.path(".local/state/mcpsel")], Vec::new());
        while let Some(folder) = folders.pop() {
            for path in std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
                if path.is_dir() { folders.push(path) } else { files.push(path) }
            }
        }
        files
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.cwd);
        command
    }

    /// Runs mcpsel with words split as a shell would split them.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(shlex::split(line).unwrap(), "")
    }

    pub fn run_with(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>, stdin: &str) -> Ran {
        Ran::of(self.command(MCPSEL).args(args), stdin)
    }

    /// Launches the stub `claude`, which must then run once.
    #[track_caller]
    pub fn claude(&self, line: &str) -> Call {
        self.run(&format!("run claude {line}")).succeeds();
        self.call()
    }

    /// A launch that must be refused, with each of these in its message.
    #[track_caller]
    pub fn refuses(&self, line: &str, needles: &[&str]) -> Ran {
        let ran = self.run(&format!("run claude {line}")).fails(2, needles);
        assert_eq!(self.calls().len(), 0, "the agent ran");
        ran
    }

    /// The stub agents' runs since the last call.
    pub fn calls(&self) -> Vec<Call> {
        let calls = self.json_lines("calls");
        let _ = std::fs::remove_file(self.path("calls"));
        calls.into_iter().map(Call).collect()
    }

    #[track_caller]
    pub fn call(&self) -> Call {
        let mut calls = self.calls();
        assert_eq!(calls.len(), 1, "the agent must run once");
        calls.remove(0)
    }

    /// `list --json`'s servers.
    pub fn listed(&self, before_verb: &str) -> Vec<Value> {
        self.run(&format!("{before_verb} list --json")).succeeds().json()["servers"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Starts an entry as an agent would, and waits for it to end.
    pub fn start(&self, entry: &Value) -> Ran {
        Ran::of(&mut self.command_of(entry), "")
    }

    pub fn command_of(&self, entry: &Value) -> Command {
        let mut command = self.command(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().into_iter().flatten().map(|arg| arg.as_str().unwrap()));
        command
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.fails(0, &[])
    }

    /// Has this exit code, and each of the needles in what it printed.
    #[track_caller]
    pub fn fails(self, code: i32, needles: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.says(needles)
    }

    #[track_caller]
    pub fn says(self, needles: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        needles.iter().for_each(|needle| assert!(all.contains(needle), "no `{needle}` in:\n{all}"));
        self
    }

    #[track_caller]
    pub fn hides(self, needle: &str) -> Self {
        assert!(
            !self.stdout.contains(needle) && !self.stderr.contains(needle),
            "{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// One run of a stub agent.
pub struct Call(pub Value);

impl Call {
    pub fn raw_args(&self) -> Vec<OsString> {
        serde_json::from_value::<Vec<Vec<u8>>>(self.0["args"].clone())
            .unwrap()
            .into_iter()
            .map(OsString::from_vec)
            .collect()
    }

    pub fn args(&self) -> Vec<String> {
        self.raw_args().iter().map(|arg| arg.to_string_lossy().into_owned()).collect()
    }

    /// The arguments after mcpsel's own.
    pub fn user_args(&self) -> Vec<String> {
        self.args().into_iter().skip_while(|arg| arg != "--strict-mcp-config").skip(1).collect()
    }

    /// The value of a `--flag=value`.
    pub fn flag(&self, name: &str) -> Option<String> {
        self.args().iter().find_map(|arg| Some(arg.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    pub fn entry(&self, name: &str) -> &Value {
        &self.0["config"]["mcpServers"][name]
    }

    /// The servers in its config, with spaces between them.
    pub fn servers(&self) -> String {
        self.0["config"]["mcpServers"].as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
    }
}

/// The entry with more keys.
pub fn with(mut entry: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("not a map") };
    entry.as_object_mut().unwrap().extend(more);
    entry
}

/// Waits for something that is bound to happen. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually<T>(mut probe: impl FnMut() -> Result<T, String>) -> T {
    let limit = Instant::now() + Duration::from_secs(30);
    loop {
        match probe() {
            Ok(found) => return found,
            Err(state) => assert!(Instant::now() < limit, "gave up waiting:\n{state}"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Seeded, and quick enough to run the real program for each case.
pub fn properties(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
