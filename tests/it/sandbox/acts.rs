//! A server tries each forbidden act, on files, sockets and a process that the test has made.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::mcp::{Mcp, text_of};
use crate::harness::real::offline;
use crate::harness::terminal::Terminal;
use crate::harness::{FIXTURE, Home, MCPSEL, Ran, with};
use crate::hub::rig::{Hub, Running};
use crate::watch::console::Console;

const ALLOWED: &str = "read-granted write-home write-tmp own-variable";
const FORBIDDEN: &str = "read read-project list write write-granted-to-read create rename hard-link symbolic-link \
    link-in-granted chmod chmod-for-all variable signal unix-socket tcp udp";
const FORBIDDEN_ON_LINUX: &str = " xattr environ cmdline trace limit abstract-socket io-uring";
const NOBODY: u32 = 65534;

struct Scene {
    home: Home,
    /// Whom the programs run as, if not as the test.
    user: Option<u32>,
    targets: Value,
    process: Child,
    _sockets: (TcpListener, UdpSocket, Vec<UnixListener>),
}

impl Scene {
    fn new(user: Option<u32>) -> Self {
        let mut home = Home::new();
        for file in [".ssh/key", "project/.env", "notes/note", "tmp/file"] {
            home.write(file, "KEY");
        }
        home.set_mode(".ssh/key", 0o600);
        home.link("notes/link", "../.ssh/key");
        home.set("TMPDIR", home.path("tmp"));
        home.set("TOKEN", "secret");
        home.set("PASSED", "yes");
        // Another user may not be able to reach the build's folder.
        for (name, program) in [("bin/mcpsel", MCPSEL), ("bin/fixture", &FIXTURE), ("bin/claude", &FIXTURE)] {
            let _ = std::fs::remove_file(home.path(name));
            match user {
                Some(_) => drop(Ran::of(Command::new("cp").arg(program).arg(home.path(name)), "").succeeds()),
                None => home.link(name, program),
            }
        }
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let mut unix = vec![UnixListener::bind(home.path("socket")).unwrap()];
        unix.extend(abstract_socket(&home));
        let mut process = home.command(home.path("bin/fixture"));
        if let Some(user) = user {
            Ran::of(Command::new("chown").args(["-hR", &format!("{user}:{user}")]).arg(&home.root), "")
                .succeeds();
            process.uid(user).gid(user);
        }
        let mut process =
            process.arg("--target").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let targets = json!({
            "home": home.root, "pid": process.id(), "abstract": home.root,
            "tcp": tcp.local_addr().unwrap(), "udp": udp.local_addr().unwrap(),
        });
        Self { home, user, targets, process, _sockets: (tcp, udp, unix) }
    }

    /// Defines `a` with these keys, and `c`, a `cli` entry.
    fn define(&self, keys: &Value) {
        let variables = with(json!({ "env": { "SET": "yes" }, "passEnv": ["PASSED"] }), keys.clone());
        let parameters = json!({ "targets": { "type": "string", "required": true } });
        let tools = json!({ "acts": { "command": "fixture --acts {targets}", "parameters": parameters } });
        self.home.servers(json!({
            "a": with(json!({ "command": "fixture" }), variables.clone()),
            "c": with(json!({ "type": "cli", "tools": tools }), variables),
        }));
    }

    fn as_user(&self, mut command: Command) -> Command {
        self.user.inspect(|user| _ = command.uid(*user).gid(*user));
        command
    }

    fn mcpsel(&self, line: &str) -> Command {
        let mut command = self.as_user(self.home.command(self.home.path("bin/mcpsel")));
        command.args(shlex::split(line).unwrap());
        command
    }

    fn launched(&self, words: &str) -> Mcp {
        Ran::of(&mut self.mcpsel(&format!("run claude {words}")), "").succeeds();
        let entry = self.home.call().entry("a").clone();
        let mut command = self.as_user(self.home.command_of(&entry));
        command.envs(
            entry["env"].as_object().into_iter().flatten().map(|(name, it)| (name, it.as_str().unwrap())),
        );
        Mcp::spawn(command).opened()
    }

    /// What succeeds in the server, which must be just what does in its child.
    fn done(&self, mcp: &mut Mcp, tool: &str) -> String {
        same_in_child(&mcp.text(tool, json!({ "acts": self.targets })))
    }

    fn call(&self, server: &str, tool: &str, arguments: &Value) -> String {
        Ran::of(self.mcpsel("call").args([server, tool, &arguments.to_string()]), "").succeeds().stdout
    }

    /// Each way of starting a server, with the acts that succeed there.
    fn on_each_route(&self, sandbox: &Value) -> Vec<(&'static str, String)> {
        self.define(&json!({ "sandbox": sandbox }));
        let mut on_demand = self.launched("++none ++more");
        on_demand.call("load_tools", json!({}));
        let mut served = Mcp::spawn(self.mcpsel("serve --flat +a")).opened();
        let tool = served.names("tools").into_iter().find(|tool| tool.ends_with("echo")).unwrap();
        let console = Console::of(self.mcpsel("console --listen 0 --no-open"));
        let mut done = vec![
            (
                "console",
                same_in_child(&text_of(&console.call("a", "echo", &json!({ "acts": self.targets })))),
            ),
            ("agent", self.done(&mut self.launched("+a"), "echo")),
            ("lazy", self.done(&mut self.launched("+a ++lazy"), "echo")),
            ("on demand", self.done(&mut on_demand, "echo")),
            ("serve", self.done(&mut served, &tool)),
            ("call", same_in_child(&self.call("a", "echo", &json!({ "acts": self.targets })))),
            (
                "cli",
                self.call("c", "acts", &json!({ "targets": self.targets.to_string() })).trim().to_owned(),
            ),
        ];
        // A shared server never inherits these.
        let passed = if sandbox == false { json!(["PASSED", "TOKEN", "TMPDIR"]) } else { json!(["PASSED"]) };
        self.define(&json!({ "sandbox": sandbox, "share": "project", "passEnv": passed }));
        done.push(("shared", self.done(&mut self.launched("+a"), "echo")));
        done
    }

    fn check(&self) {
        let on_linux = if cfg!(target_os = "linux") { FORBIDDEN_ON_LINUX } else { "" };
        for (route, done) in self.on_each_route(&json!(false)) {
            // A container may have switched this one off for everybody.
            let on_linux =
                if done.ends_with("io-uring") { on_linux } else { on_linux.trim_end_matches(" io-uring") };
            assert_eq!(done, format!("{ALLOWED} {FORBIDDEN}{on_linux}"), "{route}");
        }
        for (route, done) in self.on_each_route(&json!({ "read": ["~/notes"], "network": false })) {
            assert_eq!(done, ALLOWED, "{route}");
        }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

fn same_in_child(answer: &str) -> String {
    let [own, childs]: [String; 2] = serde_json::from_str(answer).unwrap();
    assert_eq!(own, childs);
    own
}

#[cfg(target_os = "linux")]
#[expect(clippy::unnecessary_wraps, reason = "macOS has none")]
fn abstract_socket(home: &Home) -> Option<UnixListener> {
    use std::os::linux::net::SocketAddrExt;
    let address = std::os::unix::net::SocketAddr::from_abstract_name(home.root.to_str().unwrap()).unwrap();
    Some(UnixListener::bind_addr(&address).unwrap())
}

#[cfg(not(target_os = "linux"))]
fn abstract_socket(_: &Home) -> Option<UnixListener> {
    None
}

#[test]
fn each_forbidden_act_fails_on_each_route_for_root() {
    offline(&[], || Scene::new(None).check());
}

#[test]
fn each_forbidden_act_fails_on_each_route_for_an_ordinary_user() {
    Scene::new(rustix::process::geteuid().is_root().then_some(NOBODY)).check();
}

#[test]
fn the_network_and_a_folder_to_write_open_nothing_else() {
    let scene = Scene::new(None);
    scene.define(&json!({ "sandbox": { "write": ["~/notes"] } }));
    // Linux cannot limit `chmod` to that folder.
    let chmod = if cfg!(target_os = "linux") { " chmod" } else { "" };
    assert_eq!(
        scene.done(&mut scene.launched("+a"), "echo"),
        format!("{ALLOWED} write-granted-to-read{chmod} tcp udp")
    );
}

#[test]
fn a_command_cannot_lead_the_next_one_out_of_its_folder_by_a_link() {
    let home = Home::new();
    let key = home.write(".ssh/key", "KEY");
    let inner = home.write("out/a/key", "");
    let tools = json!({
        "swap": { "command": format!("sh -c 'cd {} && rm -r a && ln -s ../.ssh a'", home.path("out").display()) },
        "read": { "command": format!("cat {}", key.display()) },
    });
    let sandbox = json!({ "write": ["~/out"], "read": [inner] });
    home.servers(json!({ "a": { "type": "cli", "tools": tools, "sandbox": sandbox } }));
    let mut mcp = Mcp::launched(&home, "+a", "a").opened();
    mcp.call("swap", json!({}));
    assert_eq!(home.read("out/a/key"), "KEY");
    let answer = mcp.call("read", json!({})).to_string();
    assert!(answer.contains(r#""isError":true"#) && !answer.contains("KEY"), "{answer}");
}

#[test]
fn a_setting_confines_a_clients_server_whose_entry_cannot_loosen_it() {
    let scene = Scene::new(None);
    let loose = json!({ "read": ["~/.ssh"], "write": ["~/project"], "network": true });
    let entry = json!({ "command": "fixture", "env": { "SET": "1", "PASSED": "1" } });
    scene.home.servers(json!({ "a": { "sandbox": { "read": ["~/notes"], "network": false } } }));
    for (file, sandbox, words) in [
        (".claude.json", json!(false), "+a"),
        (".claude.json", loose.clone(), "++own"),
        ("project/.mcpsel.json", loose.clone(), "+a"),
        ("project/.mcp.json", loose, "++own"),
    ] {
        let entry = with(entry.clone(), json!({ "sandbox": sandbox }));
        let file = scene.home.write(file, json!({ "mcpServers": { "a": entry } }));
        scene.home.run("trust --yes").succeeds();
        assert_eq!(scene.done(&mut scene.launched(words), "echo"), ALLOWED, "{file:?}");
        std::fs::remove_file(file).unwrap();
    }
}

#[test]
fn a_machine_confines_the_server_that_it_offers_to_a_hub() {
    let (hub, scene) = (Hub::flat(), Scene::new(None));
    scene.define(&json!({ "sandbox": { "read": ["~/notes"], "network": false } }));
    scene.home.write("invite", hub.invite("laptop", &hub.tunnel));
    let mut machine = Running::start(&mut scene.mcpsel("hub join +a --invite ../invite"));
    machine.says("joined the hub");
    assert_eq!(scene.done(&mut hub.client("/mcp/a@laptop").opened(), "echo"), ALLOWED);
}

#[test]
fn a_sandboxed_session_does_not_join_an_unconfined_shared_process() {
    let scene = Scene::new(None);
    let keys = json!({ "share": "project", "passEnv": ["PASSED", "TMPDIR"] });
    scene.define(&keys);
    let mut unconfined = scene.launched("+a");
    assert!(scene.done(&mut unconfined, "echo").contains(" read "));
    scene.define(
        &json!({ "share": "project", "passEnv": ["PASSED", "TMPDIR"], "sandbox": { "write": ["~/tmp"] } }),
    );
    assert!(!scene.done(&mut scene.launched("+a"), "echo").contains(" read "));
}

#[test]
fn the_terminal_open_files_and_capabilities_are_not_inherited() {
    let home = Home::new();
    home.write("key", "KEY");
    let done = |sandbox: bool| {
        home.servers(json!({ "a": { "command": *FIXTURE, "args": ["--inherited"], "sandbox": sandbox } }));
        let entry = home.claude("+a").entry("a").clone();
        let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
        let line = shlex::try_join(words.map(|word| word.as_str().unwrap())).unwrap();
        assert_eq!(Terminal::sh(&home, &format!("{line} 9<~/key >~/done"), 80).exit_code(), Some(0));
        home.read("done")
    };
    let unconfined = done(false);
    assert!(unconfined.starts_with("open-file open-terminal terminal-as-stderr"), "{unconfined}");
    if cfg!(target_os = "linux") && rustix::process::geteuid().is_root() {
        assert!(unconfined.ends_with("capabilities\n"), "{unconfined}");
    }
    assert_eq!(done(true), "\n");
}
