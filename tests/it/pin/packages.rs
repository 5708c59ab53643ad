//! Small packages for the real npm and uv: a loopback registry for one, and a folder of wheels for the other.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply};
use crate::harness::real::{offline, shell};
use crate::harness::{FIXTURE, Home, Ran, with};

/// Each program notes how it was started in `~/runs`, and then becomes the fixture server.
const NODE_PROGRAM: &str = r#"#!/usr/bin/env node
const run = { program: "PROGRAM", version: require("./package.json").version, args: process.argv.slice(2),
  path: process.env.PATH, file: __filename, token: process.env.TOKEN, node: process.env.WHICH_NODE,
  compileCache: process.env.NODE_COMPILE_CACHE,
  options: process.env.NODE_OPTIONS, proxy: process.env.npm_config_https_proxy };
require("fs").appendFileSync(process.env.HOME + "/runs", JSON.stringify(run) + "\n");
require("child_process").spawnSync("FIXTURE", { stdio: "inherit" });
"#;

const PYTHON_PROGRAM: &str = r#"
import importlib.metadata as metadata, json, os, sys
def main():
    run = {"version": "VERSION", "args": sys.argv[1:], "path": os.environ["PATH"], "file": __file__,
           "packages": sorted(package.name for package in metadata.distributions())}
    with open(os.path.expanduser("~/runs"), "a") as runs:
        print(json.dumps(run), file=runs)
    os.execv("FIXTURE", ["fixture"])
"#;

/// Runs the body with no network, in a home whose PATH has these real programs.
pub fn with_programs(programs: &[&str], body: impl FnOnce(Home)) {
    let Some(paths) = programs.iter().map(|name| shell(name)).collect::<Option<Vec<_>>>() else { return };
    offline(&[], || {
        let mut home = Home::new();
        for (name, path) in programs.iter().zip(paths) {
            // A version manager's wrapper would look for its programs in the real home.
            let real = match *name {
                "python3" => Some(["-c", "import sys; print(sys.executable)"]),
                "node" => Some(["-p", "process.execPath"]),
                _ => None,
            };
            let asked = real.map(|args| Ran::of(Command::new(&path).args(args), "").succeeds().stdout);
            home.link(&format!("bin/{name}"), asked.map_or(path, |real| real.trim().into()));
        }
        home.set("npm_config_prefix", home.path("global"));
        home.set("npm_config_fetch_retries", "0");
        home.set("npm_config_update_notifier", "false");
        home.set("npm_config_audit", "false");
        body(home);
    });
}

/// The same with npm, whose user's settings name a registry that has `tool` 1.0.0.
pub fn with_npm(body: impl FnOnce(Home, Registry)) {
    with_programs(&["node", "npm", "npx"], |home| {
        let registry = Registry::new();
        registry.publish(&home, "tool", "1.0.0", json!({}));
        home.write(".npmrc", format!("registry={}\n", registry.http.url));
        home.servers(json!({ "a": npx(&["-y", "tool@latest", "--own", "x y"]) }));
        body(home, registry);
    });
}

pub fn npx(args: &[&str]) -> Value {
    json!({ "command": "npx", "args": args })
}

/// The starts of any package's program since the last call.
pub fn runs(home: &Home) -> Vec<Value> {
    let text = std::fs::read_to_string(home.path("runs")).unwrap_or_default();
    home.write("runs", "");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn one_run(home: &Home) -> Value {
    let mut runs = runs(home);
    assert_eq!(runs.len(), 1, "{runs:?}");
    runs.remove(0)
}

pub fn is_pinned(run: &Value) -> bool {
    run["file"].as_str().unwrap().contains("/.local/share/mcpsel/pins/")
}

pub struct Registry {
    pub http: Http,
    files: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Registry {
    pub fn new() -> Self {
        let files = Arc::<Mutex<BTreeMap<String, String>>>::default();
        let served = files.clone();
        let http = Http::serve(move |request, _| {
            let file = served.lock().unwrap().get(&request.path().replace("%2f", "/")).cloned();
            file.map_or(Reply::status(404), |body| Reply { body, ..Reply::status(200) })
        });
        Self { http, files }
    }

    /// Makes this the package's latest version. `more` is laid over its `package.json`, and may have the text of
    /// another `program`.
    pub fn publish(&self, home: &Home, name: &str, version: &str, more: Value) {
        let manifest =
            with(json!({ "name": name, "version": version, "bin": { "serve": "serve.js" } }), more);
        let _ = std::fs::remove_dir_all(home.path("source"));
        home.write("source/package/package.json", &manifest);
        for file in manifest["bin"].as_object().unwrap().values().filter_map(Value::as_str) {
            let program = manifest["program"]
                .as_str()
                .unwrap_or(NODE_PROGRAM)
                .replace("FIXTURE", &FIXTURE)
                .replace("PROGRAM", file);
            home.write(&format!("source/package/{file}"), program);
        }
        if let Some(addon) = manifest["addon"].as_str() {
            home.write("source/package/addon.node", addon);
        }
        // npm takes an archive that is not compressed, and this one is all text.
        let mut tar = home.command("tar");
        let archive =
            Ran::of(tar.args(["--format=ustar", "-cf-", "package"]).current_dir(home.path("source")), "");
        let path = format!("/{name}/-/{version}.tgz");
        let manifest = with(manifest, json!({ "dist": { "tarball": format!("{}{path}", self.http.url) } }));
        let index =
            json!({ "name": name, "dist-tags": { "latest": version }, "versions": { version: manifest } });
        let mut files = self.files.lock().unwrap();
        files.extend([(path, archive.succeeds().stdout), (format!("/{name}"), index.to_string())]);
    }

    pub fn empty(&self) {
        self.files.lock().unwrap().clear();
    }
}

/// Puts a wheel into `~/wheels`, with a program that has the package's name.
pub fn build_wheel(home: &Home, name: &str, version: &str) {
    build_wheel_with(home, name, version, PYTHON_PROGRAM);
}

pub fn build_wheel_with(home: &Home, name: &str, version: &str, program: &str) {
    let module = name.replace('-', "_");
    let (folder, about) = (format!("source-{module}-{version}"), format!("{module}-{version}.dist-info"));
    let write = |file: &str, text: &str| home.write(&format!("{folder}/{file}"), text);
    write(&format!("{module}.py"), &program.replace("FIXTURE", &FIXTURE).replace("VERSION", version));
    write(
        &format!("{about}/METADATA"),
        &format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"),
    );
    write(&format!("{about}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    write(&format!("{about}/entry_points.txt"), &format!("[console_scripts]\n{name} = {module}:main\n"));
    let files = ["METADATA", "WHEEL", "entry_points.txt", "RECORD"].map(|file| format!("{about}/{file},,\n"));
    write(&format!("{about}/RECORD"), &format!("{module}.py,,\n{}", files.concat()));
    let wheel = home.write(&format!("wheels/{module}-{version}-py3-none-any.whl"), "");
    let mut zip = home.command("python3");
    zip.args(["-m", "zipfile", "-c"]).arg(wheel).args([format!("{module}.py"), about.clone()]);
    Ran::of(zip.current_dir(home.path(&folder)), "").succeeds();
}
