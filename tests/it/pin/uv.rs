//! A pin installs and runs what uvx would.

use serde_json::{Value, json};

use super::packages::{build_wheel, is_pinned, one_run, with_programs};
use crate::harness::{Home, Ran};

fn with_uv(body: impl FnOnce(Home)) {
    with_programs(&["python3", "uv", "uvx"], |home| {
        build_wheel(&home, "py-tool", "1.0");
        let settings = format!("no-index = true\nfind-links = [\"{}\"]\n", home.path("wheels").display());
        home.write(".config/uv/uv.toml", settings + "link-mode = \"symlink\"\n");
        home.servers(json!({ "a": { "command": "uvx", "args": ["py-tool@latest", "--own"] } }));
        body(home);
    });
}

fn start(home: &Home, name: &str) -> Value {
    home.start(home.claude(&format!("+{name}")).entry(name)).succeeds();
    one_run(home)
}

#[test]
fn the_program_has_the_packages_and_the_path_that_uvx_gives_it() {
    with_uv(|home| {
        build_wheel(&home, "extra", "3.0");
        let args = ["tool", "run", "--from", "Py_Tool<2", "--with=extra", "py-tool", "--with", "x"];
        let entry = json!({ "command": "uv", "args": args });
        home.servers(json!({ "a": entry }));
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: pinned at 1.0\n");
        home.start(&entry).succeeds();
        let (by_uvx, by_pin) = (one_run(&home), start(&home, "a"));
        assert!(is_pinned(&by_pin) && !is_pinned(&by_uvx));
        assert_eq!((&by_pin["packages"], &by_pin["args"]), (&json!(["extra", "py-tool"]), &by_uvx["args"]));
        let path = |run: &Value| {
            run["path"].as_str().unwrap().split_once(':').map(|(a, b)| [a, b].map(String::from))
        };
        let ([first, rest], [_, rest_by_uvx]) = (path(&by_pin).unwrap(), path(&by_uvx).unwrap());
        assert!(std::path::Path::new(&first).join("extra").exists());
        assert_eq!(rest, rest_by_uvx);
        assert!(!home.path(".local/bin").exists(), "nothing is installed as the user's own tool");
    });
}

#[test]
fn a_pin_needs_neither_the_index_nor_uvs_cache_until_it_is_updated() {
    with_uv(|home| {
        home.write("project/uv.toml", "find-links = [\"/nowhere\"]\n");
        home.run("pin").succeeds();
        for folder in ["wheels", ".cache/uv"] {
            std::fs::remove_dir_all(home.path(folder)).unwrap();
        }
        home.run("call a pid").succeeds();
        assert_eq!(one_run(&home)["args"], json!(["--own"]));

        build_wheel(&home, "py-tool", "2.0");
        assert_eq!(start(&home, "a")["version"], "1.0");
        assert_eq!(home.run("pin --update").succeeds().stdout, "✓  a: updated from 1.0 to 2.0\n");
        assert_eq!(start(&home, "a")["version"], "2.0");
    });
}

#[test]
fn a_pin_whose_python_has_gone_gives_way_to_uvx() {
    with_uv(|home| {
        home.run("pin").succeeds();
        let run = start(&home, "a");
        let python =
            std::path::Path::new(run["path"].as_str().unwrap().split(':').next().unwrap()).join("python");
        std::fs::remove_file(&python).unwrap();
        std::os::unix::fs::symlink(home.path("removed/python3.9"), python).unwrap();
        home.run("run claude +a").succeeds().says(&["the Python that it was installed for is gone"]);
        assert_eq!(home.call().entry("a")["command"], "uvx");
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: installed 1.0 again\n");
        assert!(is_pinned(&start(&home, "a")));
    });
}

#[test]
fn a_tool_that_the_user_installed_is_left_to_uvx() {
    with_uv(|home| {
        Ran::of(home.command("uv").args(["tool", "install", "py-tool"]), "").succeeds();
        home.servers(json!({ "a": { "command": "uvx", "args": ["py-tool"] } }));
        home.run("pin a").fails(1, &["left alone: uvx runs the copy that you installed globally"]);
    });
}

#[test]
fn a_module_that_python_runs_is_left_to_uvx() {
    with_uv(|home| {
        home.servers(
            json!({ "a": { "command": "uvx", "args": ["--from", "py-tool", "python", "-m", "py_tool"] } }),
        );
        home.run("pin a").fails(1, &["left alone: it runs Python itself"]);
    });
}

#[test]
fn a_pin_gives_way_to_uvx_when_a_variable_names_an_env_file() {
    with_uv(|mut home| {
        home.run("pin").succeeds();
        let file = home.write("variables", "A=1\n");
        home.set("UV_ENV_FILE", file);
        assert!(!is_pinned(&start(&home, "a")));
    });
}
