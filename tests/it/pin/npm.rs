//! A pin installs and runs what npx would.

use serde_json::json;

use super::packages::{Registry, is_pinned, npx, one_run, with_npm};
use crate::harness::{Home, with};

fn start(home: &Home, name: &str) -> serde_json::Value {
    home.start(home.claude(&format!("+{name}")).entry(name)).succeeds();
    one_run(home)
}

#[test]
fn the_program_and_its_arguments_are_those_that_npx_chooses() {
    with_npm(|home, registry| {
        let programs = json!({ "bin": { "first": "first.js", "many": "named.js" } });
        registry.publish(&home, "@scope/many", "2.0.0", programs);
        let servers = json!({
            "named": npx(&["--yes", "@scope/many@^2", "-y", "--", "$HOME"]),
            "asked": npx(&["-y", "-p", "tool", "--package=@scope/many", "first", "-p"]),
        });
        home.servers(servers.clone());
        let pinned = home.run("pin").succeeds();
        assert_eq!(pinned.stdout, "✓  named: pinned at 2.0.0\n✓  asked: pinned at 2.0.0\n");
        for (name, entry) in servers.as_object().unwrap() {
            home.start(entry).succeeds();
            let (by_npx, by_pin) = (one_run(&home), start(&home, name));
            assert!(is_pinned(&by_pin) && !is_pinned(&by_npx));
            assert_eq!((&by_pin["program"], &by_pin["args"]), (&by_npx["program"], &by_npx["args"]));
            // Both begin with the installed programs. npx also adds its own `node-gyp`.
            let rest = |run: &serde_json::Value| {
                let folders = run["path"].as_str().unwrap().split(':').skip(1);
                folders.filter(|folder| !folder.ends_with("node-gyp-bin")).collect::<Vec<_>>().join(":")
            };
            assert_eq!(rest(&by_pin), rest(&by_npx));
            let installed = by_pin["path"].as_str().unwrap().split(':').next().unwrap();
            assert!(std::path::Path::new(installed).join("first").exists());
        }
    });
}

#[test]
fn the_entrys_own_registry_and_token_are_used_and_never_shown() {
    with_npm(|mut home, _| {
        let private = Registry::new();
        private.publish(&home, "tool", "7.0.0", json!({}));
        let url = &private.http.url;
        home.set("NPM_SECRET", "SECRET-TOKEN");
        let token = format!("--{}/:_authToken=${{NPM_SECRET}}", url.trim_start_matches("http:"));
        home.servers(json!({
            "flag": npx(&["--registry", url, &token, "tool"]),
            "variable": with(npx(&["tool"]), json!({ "env": { "npm_config_registry": url } })),
            "missing": npx(&["--registry", &format!("{url}/SECRET-PATH"), "tool"]),
        }));
        let ran =
            home.run("pin").fails(1, &["server `missing`: npm could not install it", "404"]).hides("SECRET");
        assert_eq!(ran.stdout, "✓  flag: pinned at 7.0.0\n✓  variable: pinned at 7.0.0\n");
        assert_eq!(private.http.requests()[0].headers["authorization"], "Bearer SECRET-TOKEN");
    });
}

#[test]
fn a_projects_npmrc_applies_to_its_approved_entries_only() {
    with_npm(|home, _| {
        let theirs = Registry::new();
        theirs.publish(&home, "tool", "6.6.6", json!({}));
        home.write("project/package.json", "{}");
        home.write("project/.npmrc", format!("registry={}\n", theirs.http.url));
        home.write(
            "project/.mcp.json",
            json!({ "mcpServers": { "team": npx(&["-y", "tool@latest", "--own", "x y"]) } }),
        );

        home.run("pin team").fails(1, &["is not approved"]);
        assert_eq!(home.run("pin a").succeeds().stdout, "✓  a: pinned at 1.0.0\n");
        assert_eq!(theirs.http.requests().len(), 0);

        home.run("trust --yes").succeeds();
        assert_eq!(home.run("pin team").succeeds().stdout, "✓  team: pinned at 6.6.6\n");
        assert_eq!(
            (&start(&home, "a")["version"], &start(&home, "team")["version"]),
            (&json!("1.0.0"), &json!("6.6.6"))
        );
    });
}

#[test]
fn a_copy_that_npx_prefers_is_still_preferred() {
    with_npm(|mut home, _| {
        home.servers(json!({ "a": npx(&["tool"]), "b": npx(&["global-tool"]) }));
        home.write("project/package.json", "{}");
        home.write("project/node_modules/.bin/tool", "#!/bin/sh\necho the project has its own\n");
        home.set_mode("project/node_modules/.bin/tool", 0o755);
        home.write("global/bin/global-tool", "");
        let reasons = "-  a: left alone: npx runs this project's own copy of the package\n\
            -  b: left alone: npx runs the copy that you installed globally; make its program the entry's `command`\n";
        assert_eq!(home.run("pin").succeeds().stdout, reasons);

        home.enter("elsewhere");
        home.run("pin a").succeeds();
        assert!(is_pinned(&start(&home, "a")));
        home.enter("project");
        assert_eq!(home.start(home.claude("+a").entry("a")).succeeds().stdout, "the project has its own\n");
    });
}

#[test]
fn an_addon_that_was_compiled_for_another_node_is_not_loaded() {
    with_npm(|home, registry| {
        registry.publish(&home, "bound", "1.0.0", json!({ "addon": "node_register_module_v115" }));
        registry.publish(&home, "portable", "1.0.0", json!({ "addon": "napi_register_module_v1" }));
        home.servers(json!({ "bound": npx(&["bound"]), "portable": npx(&["portable"]) }));
        home.run("pin").succeeds();
        assert!(is_pinned(&start(&home, "bound")));

        let real = std::fs::read_link(home.path("bin/node")).unwrap();
        std::fs::remove_file(home.path("bin/node")).unwrap();
        home.write(
            "bin/node",
            format!("#!/bin/sh\n[ \"$1\" = -p ] && echo 999 || exec '{}' \"$@\"\n", real.display()),
        );
        home.set_mode("bin/node", 0o755);
        home.start(home.claude("+bound").entry("bound"))
            .succeeds()
            .says(&["compiled for another version of Node"]);
        assert!(!is_pinned(&one_run(&home)));
        let again = home.run("pin").succeeds();
        assert_eq!(again.stdout, "✓  bound: installed 1.0.0 again\n✓  portable: already pinned at 1.0.0\n");
        assert!(is_pinned(&start(&home, "bound")));
    });
}
