//! A hub, machines, and a network between them that can fail.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::{Home, MCPSEL, eventually, with};

/// A process that runs until it is dropped, with what it says on stderr.
pub struct Running {
    pub child: Child,
    said: Arc<Mutex<Vec<String>>>,
    read: usize,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (said, stderr) = (Arc::<Mutex<Vec<_>>>::default(), child.stderr.take().unwrap());
        let lines = said.clone();
        std::thread::spawn(move || {
            BufReader::new(stderr)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| lines.lock().unwrap().push(line));
        });
        Self { child, said, read: 0 }
    }

    /// Waits up to 30 s for the next line that has this text.
    #[track_caller]
    pub fn says(&mut self, text: &str) -> String {
        let (at, line) = eventually(|| {
            let said = self.said.lock().unwrap();
            let found = said.iter().enumerate().skip(self.read).find(|(_, line)| line.contains(text));
            found.map(|(at, line)| (at, line.clone())).ok_or_else(|| format!("no `{text}` in {said:#?}"))
        });
        self.read = at + 1;
        line
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap().ok_or_else(|| "it is running".to_owned())).code()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Hub {
    pub process: Running,
    pub listen: String,
    pub tunnel: String,
    pub home: Arc<Home>,
    flags: &'static [&'static str],
}

impl Hub {
    pub fn flat() -> Self {
        Self::start(Arc::new(Home::new()), "0", "0", &["--flat"])
    }

    pub fn start(home: Arc<Home>, listen: &str, tunnel: &str, flags: &'static [&'static str]) -> Self {
        let mut command = home.command(MCPSEL);
        let mut process = Running::start(
            command.args(["hub", "start", "--listen", listen, "--tunnel", tunnel]).args(flags),
        );
        let listen = process.says("serving").split('/').nth(2).unwrap().to_owned();
        let tunnel = process.says("machines join at").split([' ', ',']).nth(4).unwrap().to_owned();
        Self { process, listen, tunnel, home, flags }
    }

    /// Kills it, and starts it again at the same addresses.
    pub fn restart(&mut self) {
        self.process.kill();
        *self = Self::start(self.home.clone(), &self.listen, &self.tunnel, self.flags);
    }

    pub fn invite(&self, machine: &str, at: &str) -> String {
        self.home.run(&format!("hub invite {machine} --at {at}")).succeeds().stdout
    }

    /// A machine that has joined directly.
    pub fn joined(&self, machine: &str) -> Machine {
        self.joined_at(machine, &self.tunnel)
    }

    pub fn joined_at(&self, machine: &str, at: &str) -> Machine {
        let home = machines_home(&self.invite(machine, at));
        let mut process = join(&home);
        process.says("joined the hub");
        assert_eq!(home.started(), ["db"], "it is listed to check the tool names in `JOIN`");
        Machine { process, home }
    }

    /// An HTTP client that has yet to open, by way of mcpsel's own bridge.
    pub fn client(&self, path: &str) -> Mcp {
        let mut command = self.home.command(MCPSEL);
        command.arg("bridge");
        let token = format!("Bearer {}", self.home.read(".local/state/mcpsel/token").trim());
        let url = format!("http://{}{path}", self.listen);
        let mut mcp = Mcp::spawn(command);
        mcp.write(
            format!("{}\n", json!({ "name": "hub", "url": url, "headers": { "Authorization": token } }))
                .as_bytes(),
        );
        mcp
    }

    pub fn machines(&self) -> Value {
        self.home.run("hub list --json").succeeds().json()["machines"].take()
    }
}

pub struct Machine {
    pub process: Running,
    pub home: Home,
}

impl Machine {
    /// Waits until `git` has had this many calls.
    pub fn has_had_calls(&self, count: usize) {
        eventually(|| {
            let calls = self.home.logged("git", "tools/call");
            (calls.len() == count).then_some(()).ok_or_else(|| format!("{calls:#?}"))
        });
    }
}

/// A home with the invite in `invite`, the fixture servers `git` and `db` to offer, and `private`.
pub fn machines_home(invite: &str) -> Home {
    let home = Home::new();
    let git = with(
        home.server("git", &[]),
        json!({ "description": "Version control", "env": { "TOKEN": "SECRET-TOKEN" }, "excludeTools": ["odd"] }),
    );
    home.servers(
        json!({ "git": git, "db": home.server("db", &["--modern"]), "private": home.server("private", &[]) }),
    );
    home.write("invite", invite);
    home
}

pub const JOIN: [&str; 6] = ["hub", "join", "+git", "+db:echo,pid,ask", "--invite", "../invite"];

pub fn join(home: &Home) -> Running {
    Running::start(home.command(MCPSEL).args(JOIN))
}

pub fn error_of(answer: &Value) -> &str {
    answer["error"]["message"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

/// Passes TCP connections on, as a router does.
pub struct Router {
    pub port: u16,
    /// The bytes that it has passed toward the hub.
    pub passed: Arc<AtomicUsize>,
    state: Arc<Mutex<Routes>>,
}

#[derive(Default)]
struct Routes {
    is_down: bool,
    connections: Vec<TcpStream>,
}

impl Router {
    pub fn to(hub: &str) -> Self {
        Self::on("127.0.0.1", hub)
    }

    pub fn on(ip: &str, hub: &str) -> Self {
        let (listener, hub) = (TcpListener::bind((ip, 0)).unwrap(), hub.to_owned());
        let router = Self {
            port: listener.local_addr().unwrap().port(),
            passed: Arc::default(),
            state: Arc::default(),
        };
        let (state, passed) = (router.state.clone(), router.passed.clone());
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let mut state = state.lock().unwrap();
                let Some(far) = (!state.is_down).then(|| TcpStream::connect(&hub).ok()).flatten() else {
                    continue;
                };
                let copy = |stream: &TcpStream| stream.try_clone().unwrap();
                pass_on(copy(&near), copy(&far), passed.clone());
                pass_on(copy(&far), copy(&near), Arc::default());
                state.connections.extend([near, far]);
            }
        });
        router
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Closes every connection, and takes no new one.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.is_down = true;
        state.connections.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    pub fn restore(&self) {
        self.state.lock().unwrap().is_down = false;
    }
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, passed: Arc<AtomicUsize>) {
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && to.write_all(&buffer[..count]).is_ok()
        {
            passed.fetch_add(count, Ordering::SeqCst);
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
