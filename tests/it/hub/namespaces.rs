//! The real Claude Code and the real filesystem server, with the machine in a network namespace of its own.

use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::rig::{Hub, Machine, Router, Running, error_of, machines_home};
use crate::harness::agents::Agent;
use crate::harness::real::{self, offline};
use crate::harness::{Home, MCPSEL, Ran};

const HUBS_IP: &str = "10.77.0.1";
const MACHINES_IP: &str = "10.77.0.2";

fn run(command: &mut Command, script: &str) {
    Ran::of(command.args(["-ec", &format!("PATH=$PATH:/sbin:/usr/sbin; {script}")]), "").succeeds();
}

/// A namespace on a cable to ours. It lasts as long as its first process.
struct Namespace(Running);

impl Namespace {
    fn new() -> Self {
        let mut first = Running::start(Command::new("unshare").args([
            "-n",
            "sh",
            "-c",
            "echo ready >&2; exec sleep 600",
        ]));
        first.says("ready");
        let cable = format!("ip link add hub type veth peer name machine netns {}", first.child.id());
        run(
            &mut Command::new("sh"),
            &format!("{cable}; ip address add {HUBS_IP}/24 dev hub; ip link set hub up"),
        );
        Self(first)
    }

    /// Only packets to that port leave it, so it can answer no connection.
    fn connect_only_to(&self, home: &Home, port: u16) {
        let address = format!("ip address add {MACHINES_IP}/24 dev machine; ip link set machine up");
        let rules = format!(
            "ip rule add pref 1 ipproto tcp dport {port} lookup main; ip rule add pref 2 ipproto tcp blackhole"
        );
        run(&mut self.command(home, "sh"), &format!("{address}; {rules}"));
    }

    fn command(&self, home: &Home, program: &str) -> Command {
        let mut command = home.command("nsenter");
        command.args(["-t", &self.0.child.id().to_string(), "-n", program]);
        command
    }
}

#[test]
fn claude_reads_a_file_behind_nat_through_a_cut_a_black_hole_and_a_restart_of_the_hub() {
    offline(&["claude", "mcp-server-filesystem"], || {
        let Agent { home, model, .. } = Agent::new("claude");
        let (namespace, mut hub) = (Namespace::new(), Hub::start(Arc::new(home), "0", "0", &["--flat"]));
        let router = Router::on(HUBS_IP, &hub.tunnel);
        let mut home = machines_home(&hub.invite("laptop", &format!("{HUBS_IP}:{}", router.port)));
        real::use_real_programs(&mut home);
        namespace.connect_only_to(&home, router.port);
        let files = json!({ "command": real::tool("mcp-server-filesystem"), "args": [home.path("shared")] });
        home.servers(json!({ "files": files, "git": home.server("git", &[]) }));
        let note = home.write("shared/note", "");

        let mut listener =
            Running::start(namespace.command(&home, MCPSEL).args(["serve", "--listen", "0.0.0.0:80"]));
        listener.says("serving");
        let inbound = format!("{MACHINES_IP}:80").parse().unwrap();
        assert!(TcpStream::connect_timeout(&inbound, Duration::from_secs(1)).is_err());

        let join = ["hub", "join", "++all", "--invite", "../invite"];
        let mut laptop =
            Machine { process: Running::start(namespace.command(&home, MCPSEL).args(join)), home };
        let claude_reads = |hub: &Hub, laptop: &mut Machine, text: &str| {
            laptop.process.says("joined the hub");
            laptop.home.write("shared/note", text);
            model.will_call("mcp__files__read_text_file", json!({ "path": note }));
            hub.home.run("run claude +files@laptop -p hi --allowedTools=mcp__files").succeeds();
            assert!(model.requests()[1]["messages"].to_string().contains(text));
        };
        claude_reads(&hub, &mut laptop, "at first");

        let mut mcp = hub.client("/mcp/git@laptop").opened();
        let (pid, long) = (mcp.text("pid", json!({})), json!({ "ms": 300_000 }));
        let call = mcp.begin_call("sleep", long.clone());
        laptop.has_had_calls(2);
        router.cut();
        assert!(error_of(&mcp.answer(call)).contains("was lost"));
        router.restore();
        claude_reads(&hub, &mut laptop, "after the cut");

        let call = mcp.begin_call("sleep", long.clone());
        laptop.has_had_calls(3);
        hub.process.says("has joined");
        hub.process.says("has joined");
        run(&mut Command::new("sh"), "ip link set hub down");
        hub.process.says("`laptop` is offline");
        laptop.process.says("was lost");
        assert!(error_of(&mcp.answer(call)).contains("was lost"));
        run(&mut Command::new("sh"), "ip link set hub up");
        claude_reads(&hub, &mut laptop, "after the black hole");
        assert_eq!(mcp.text("pid", json!({})), pid);

        let call = mcp.begin_call("sleep", long);
        laptop.has_had_calls(5);
        hub.restart();
        assert!(mcp.answer(call)["error"].is_object());
        claude_reads(&hub, &mut laptop, "after the restart");
        laptop.has_had_calls(5);
    });
}
