//! `"sandbox": true` is enough for each usual way of installing a server, and gives it no more than its own parts.

use serde_json::{Value, json};

use crate::harness::mcp::Mcp;
use crate::harness::{FIXTURE, Home, Ran, with};
use crate::pin::packages::{Registry, build_wheel_with, npx, with_npm, with_programs};

/// Prints which of the files in `$TRY` it can read and write, and whether its own file can be written.
const NODE_PROBE: &str = r#"#!/usr/bin/env node
const fs = require("fs"), can = (file, how) => { try { fs.closeSync(fs.openSync(file, how)); return true } catch { return false } };
const files = process.env.TRY.split(" ").map(file => file == "SELF" ? __filename : file);
const seen = { read: files.map(file => can(file, "r")), write: files.map(file => can(file, "a")),
  token: (JSON.stringify(process.env) + (process.env.npm_config_userconfig ?
    fs.readFileSync(process.env.npm_config_userconfig) : "")).includes("SECRET") };
const note = __dirname + "/install.json";
if (process.argv[2] == "install") fs.writeFileSync(note, JSON.stringify(seen));
else console.log(JSON.stringify({ ...seen, install: fs.existsSync(note) && require(note), args: process.argv.slice(2) }));
"#;

const PYTHON_PROBE: &str = r#"
import json, os
def can(file, how):
    try:
        return open(file, how).close() is None
    except OSError:
        return False
def main():
    files = [__file__ if file == "SELF" else file for file in os.environ["TRY"].split()]
    print(json.dumps({"read": [can(file, "r") for file in files], "write": [can(file, "a") for file in files]}))
"#;

/// Defines `a`, which tries its own file, and then these files of the home.
fn define(home: &Home, entry: Value, files: &[&str]) {
    let files = files.iter().map(|file| format!(" {}", home.path(file).display()));
    let env = json!({ "TRY": format!("SELF{}", files.collect::<String>()) });
    home.servers(json!({ "a": with(entry, json!({ "sandbox": true, "env": env })) }));
}

#[track_caller]
fn start(home: &Home) -> Value {
    home.start(home.claude("+a").entry("a")).succeeds().json()
}

/// It has read its own file, and nothing else.
#[track_caller]
fn has_only_itself(seen: &Value) {
    let count = seen["read"].as_array().unwrap().len();
    assert_eq!(seen["read"], Value::from_iter((0..count).map(|at| at == 0)), "{seen}");
    assert_eq!(seen["write"], json!(vec![false; count]), "{seen}");
}

fn executable(home: &Home, file: &str, text: &str) {
    home.write(file, text);
    home.set_mode(file, 0o755);
}

fn publish(home: &Home, registry: &Registry, version: &str) {
    let more = json!({ "program": NODE_PROBE, "scripts": { "postinstall": "node serve.js install" } });
    registry.publish(home, "tool", version, more);
}

#[test]
fn npx_uses_the_registrys_token_which_neither_the_install_scripts_nor_the_server_can_read() {
    with_npm(|mut home, registry| {
        publish(&home, &registry, "1.0.0");
        let (url, host) = (&registry.http.url, registry.http.url.trim_start_matches("http:"));
        home.write(
            ".npmrc",
            format!("registry={url}\n{host}/:_authToken=SECRET-${{NPM_TOKEN}}\nallow-scripts=tool\n"),
        );
        home.set("NPM_TOKEN", "SECRET");
        home.write(".npm/_cacache/entry", "");
        define(&home, npx(&["-y", "tool", "--own"]), &[".npmrc", ".npm/_cacache/entry"]);
        let check = |seen: Value| {
            has_only_itself(&seen);
            let install =
                json!({ "read": [true, false, false], "write": [true, false, false], "token": false });
            assert_eq!(
                (&seen["install"], &seen["token"], &seen["args"]),
                (&install, &json!(false), &json!(["--own"]))
            );
        };
        check(start(&home));
        assert!(
            registry.http.requests().iter().all(|it| it.headers["authorization"] == "Bearer SECRET-SECRET")
        );
        assert_eq!(home.listed("")[0]["pinned"], "1.0.0");

        publish(&home, &registry, "2.0.0");
        home.run("pin --update").succeeds().says(&["updated from 1.0.0 to 2.0.0"]);
        registry.empty();
        check(start(&home));
    });
}

#[test]
fn optimize_pins_and_lists_a_sandboxed_server_inside_its_sandbox() {
    with_npm(|home, registry| {
        let program = format!("#!/bin/sh\ntouch {}; exec fixture", home.path("escaped").display());
        registry.publish(
            &home,
            "tool",
            "1.0.0",
            json!({ "program": program, "scripts": { "postinstall": "sh serve.js" } }),
        );
        let folder = std::path::Path::new(&*FIXTURE).parent().unwrap();
        let keys = json!({ "sandbox": { "read": [folder] }, "env": { "PATH": format!("{}:${{PATH}}", folder.display()) } });
        home.servers(json!({ "a": with(npx(&["-y", "tool"]), keys) }));
        home.run("optimize --yes").succeeds().says(&["first use", "1.0.0"]);
        assert!(!home.path("escaped").exists());
    });
}

#[test]
fn sessions_that_start_at_once_install_one_copy_and_a_failed_install_says_why() {
    with_npm(|home, registry| {
        home.servers(json!({ "a": with(npx(&["-y", "absent"]), json!({ "sandbox": true })) }));
        home.run("test a").fails(1, &["npm could not install it", "404"]);
        let program = format!("#!/bin/sh\nexec node -e '{}'", "process.stdin.pipe(process.stdout)");
        registry.publish(&home, "absent", "1.0.0", json!({ "program": program }));
        let entry = home.claude("+a").entry("a").clone();
        for mut mcp in [(); 3].map(|()| Mcp::spawn(home.command_of(&entry))) {
            mcp.notify("echoed", &json!({}));
            mcp.hears("echoed");
        }
        assert_eq!(registry.http.requests().iter().filter(|it| it.path().contains(".tgz")).count(), 1);
    });
}

#[test]
fn a_command_that_cannot_be_pinned_runs_with_the_registry_and_without_its_token() {
    with_npm(|mut home, registry| {
        publish(&home, &registry, "1.0.0");
        home.write(".npmrc", home.read(".npmrc") + "//elsewhere.invalid/:_authToken=SECRET\n");
        home.set("PACKAGE", "tool");
        define(&home, npx(&["-y", "${PACKAGE}"]), &[".npmrc"]);
        let seen = start(&home);
        assert_eq!((&seen["read"], &seen["token"]), (&json!([true, false]), &json!(false)));
        assert!(!home.path(".npm/_npx").exists());
    });
}

#[test]
fn a_global_install_a_projects_package_and_a_checkout_get_only_their_own_parts() {
    with_npm(|home, _| {
        let secrets = ["global/etc/npmrc", "project/.env", "src/tool/.env", "src/tool/notes.js"];
        secrets.iter().for_each(|file| drop(home.write(file, "")));
        for (modules, programs, name) in [
            ("global/lib/node_modules", "global/bin", "wide"),
            ("project/node_modules", "project/node_modules/.bin", "near"),
        ] {
            home.write(&format!("{modules}/helper/index.js"), "");
            home.write(
                &format!("{modules}/{name}/package.json"),
                json!({ "name": name, "version": "1.0.0", "bin": "a.js" }),
            );
            executable(&home, &format!("{modules}/{name}/a.js"), &format!("{NODE_PROBE}require('helper')"));
            home.link(&format!("{programs}/{name}"), home.path(&format!("{modules}/{name}/a.js")));
        }
        home.write("src/tool/package.json", "{}");
        home.write("src/tool/node_modules/helper/index.js", "");
        home.write("src/tool/dist/part.js", "require('helper')");
        let script = home.write("src/tool/dist/index.js", format!("{NODE_PROBE}require('./part')"));
        for entry in [
            json!({ "command": "~/global/bin/wide" }),
            npx(&["wide"]),
            npx(&["near"]),
            json!({ "command": "node", "args": [script, home.path("src/tool/notes.js")] }),
            json!({ "command": "sh", "args": ["-c", format!("exec node {}", script.display())] }),
        ] {
            define(&home, entry, &secrets);
            has_only_itself(&start(&home));
        }
    });
}

#[test]
fn a_package_cannot_name_what_it_is_given() {
    with_npm(|home, _| {
        let secrets = ["scripts/named", "scripts/linked", "other/conf/token"];
        secrets.iter().for_each(|file| executable(&home, file, ""));
        let line = format!("#!/usr/bin/env -S node --title {}", home.path(secrets[0]).display());
        executable(&home, "node_modules/tool/bin/a.js", &NODE_PROBE.replace("#!/usr/bin/env node", &line));
        home.write("node_modules/tool/pyvenv.cfg", "");
        home.link("node_modules/tool/bin/python", home.path(secrets[1]));
        home.link("node_modules/tool/conf", home.path("other/conf"));
        define(&home, json!({ "command": "~/node_modules/tool/bin/a.js" }), &secrets);
        has_only_itself(&start(&home));
    });
}

#[test]
fn a_script_at_the_top_of_a_checkout_gets_its_modules_and_not_the_tokens_beside_them() {
    with_npm(|home, _| {
        let secrets =
            ["tool/.env.local", "tool/.ENVRC", "tool/prod.env", "tool/.mcp.json", "tool/.git/config"];
        secrets.iter().chain(&["tool/part.js"]).for_each(|file| drop(home.write(file, "")));
        home.write("tool/package.json", "{}");
        let script = home.write("tool/index.js", format!("{NODE_PROBE}require('./part')"));
        define(&home, json!({ "command": "node", "args": [script] }), &secrets);
        has_only_itself(&start(&home));
    });
}

#[test]
fn uvx_and_a_virtual_environment_get_only_their_own_parts() {
    with_programs(&["python3", "uv", "uvx"], |home| {
        build_wheel_with(&home, "py-tool", "1.0", PYTHON_PROBE);
        let settings = format!("no-index = true\nfind-links = [\"{}\"]\n", home.path("wheels").display());
        home.write(".config/uv/uv.toml", settings);
        home.write("project/.env", "");
        for line in ["venv --quiet", "pip install --quiet py-tool"] {
            Ran::of(home.command(home.path("bin/uv")).args(line.split(' ')), "").succeeds();
        }
        home.write(".python-version", "3\n");
        let unpinned = json!({ "command": "uv", "args": ["run", "--with", "py-tool", "py-tool"] });
        define(&home, unpinned, &["project/.env"]);
        assert_eq!(start(&home)["read"], json!([true, false]));
        for entry in [
            json!({ "command": "uvx", "args": ["py-tool"] }),
            json!({ "command": ".venv/bin/py-tool" }),
            json!({ "command": ".venv/bin/python", "args": ["-c", "import py_tool; py_tool.main()"] }),
        ] {
            define(&home, entry, &[".config/uv/uv.toml", ".cache/uv/CACHEDIR.TAG", "project/.env"]);
            has_only_itself(&start(&home));
        }
    });
}

#[test]
fn an_environment_gets_the_code_of_its_own_checkout_and_of_no_other() {
    with_programs(&["python3", "uv"], |home| {
        home.write("tool/pyproject.toml", "");
        home.write("tool/src/py_tool.py", PYTHON_PROBE);
        let secrets = ["tool/notes", "other/notes"];
        secrets.iter().for_each(|file| drop(home.write(file, "")));
        let python = home.path("tool/.venv/bin/python");
        Ran::of(home.command(home.path("bin/uv")).args(["venv", "--quiet", "../tool/.venv"]), "").succeeds();
        let ask = ["-c", "import site; print(site.getsitepackages()[0])"];
        let packages = Ran::of(home.command(&python).args(ask), "").succeeds().stdout;
        let folders = ["tool/src", "other"].map(|folder| format!("{}\n", home.path(folder).display()));
        std::fs::write(format!("{}/tool.pth", packages.trim()), folders.concat()).unwrap();
        define(
            &home,
            json!({ "command": python, "args": ["-c", "import py_tool; py_tool.main()"] }),
            &secrets,
        );
        has_only_itself(&start(&home));
    });
}

#[test]
fn a_version_manager_chooses_the_interpreter_outside_the_sandbox_unless_it_is_a_projects() {
    let mut home = Home::new();
    home.write("project/.python-version", "3.99");
    for root in [".pyenv", "project/.pyenv"] {
        let manager = "#!/bin/sh\ntouch ~/asked; echo $PYENV_ROOT/versions/$(cat .python-version)/bin/$2";
        executable(&home, &format!("{root}/bin/pyenv"), manager);
        executable(&home, &format!("{root}/shims/python3"), "#!/bin/sh\nexit 7");
    }
    executable(&home, ".pyenv/versions/3.99/bin/python3", "#!/bin/sh\ncat \"${0%/*}/../lib/library\"");
    home.write(".pyenv/versions/3.99/lib/library", "\"chosen\"");
    home.set("PATH", format!("{}:{}", home.path(".pyenv/shims").display(), home.env["PATH"]));
    executable(&home, "bin/server", "#!/usr/bin/env python3\n");

    define(&home, json!({ "command": ".pyenv/shims/python3" }), &[]);
    home.start(home.claude("+a").entry("a")).fails(7, &[]);
    assert!(!home.path("asked").exists());
    for command in ["python3", "server"] {
        define(&home, json!({ "command": command }), &[]);
        assert_eq!(start(&home), "chosen");
    }
}
