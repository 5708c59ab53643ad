//! `search` and `add --from`, against a loopback registry that follows the published contract.

mod arguments;

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::http::{Http, Reply};
use crate::harness::terminal::Terminal;
use crate::harness::{Home, Ran, real, with};

/// Where a first master file is made.
const MASTER: &str = ".config/mcpsel/config.json";

/// An item as the API has it. Its status is in the server's `status`, if it is not active.
fn item(server: &Value) -> Value {
    let official = json!({ "status": server["status"].as_str().unwrap_or("active"), "isLatest": true });
    let usual = json!({ "version": "1.2.3", "description": "A server", "packages": null });
    json!({ "server": with(usual, server.clone()), "_meta": { "io.modelcontextprotocol.registry/official": official } })
}

/// It searches names only, and has two servers on a page.
fn registry(servers: Value) -> Http {
    let Value::Array(servers) = servers else { panic!("not a list") };
    Http::serve(move |request, _| {
        let name = |server: &Value| server["name"].as_str().unwrap().to_owned();
        if request.path() == "/v0.1/servers" && request.field("version") == "latest" {
            let is_hit = |server: &&Value| name(server).to_lowercase().contains(&request.field("search"));
            let hits: Vec<_> = servers.iter().filter(is_hit).map(item).collect();
            let from = request.field("cursor").strip_prefix("at &").map_or(0, |at| at.parse().unwrap());
            let next = (from + 2 < hits.len()).then(|| format!("at &{}", from + 2));
            let page = Vec::from_iter(hits.iter().skip(from).take(2));
            return Reply::json(&json!({ "servers": page, "metadata": { "nextCursor": next } }));
        }
        let is_at = |server: &&Value| {
            let path = format!("/v0.1/servers/{}/versions/", name(server).replace('/', "%2F"));
            request.url.strip_prefix(&path).is_some_and(|version| ["latest", "1.2.3"].contains(&version))
        };
        servers.iter().find(is_at).map_or(Reply::status(404), |server| Reply::json(&item(server)))
    })
}

fn home_with(registry: &Http) -> Home {
    let mut home = Home::new();
    home.set("MCPSEL_REGISTRY", &registry.url);
    home
}

/// A home whose registry has one server, `org.test/s`, with these fields.
fn home_with_server(fields: Value) -> Home {
    home_with(&registry(json!([with(json!({ "name": "org.test/s" }), fields)])))
}

fn package(kind: &str, identifier: &str, more: Value) -> Value {
    let usual = json!({ "registryType": kind, "identifier": identifier, "version": "4.5.6", "transport": { "type": "stdio" } });
    json!({ "packages": [with(usual, more)] })
}

fn add(home: &Home, flags: &str) -> Ran {
    home.run(&format!("add s --from org.test/s --yes {flags}"))
}

/// The entry in the master file, without its description.
fn added(home: &Home) -> Value {
    let mut entry = serde_json::from_str::<Value>(&home.read(MASTER)).unwrap()["mcpServers"]["s"].take();
    entry.as_object_mut().unwrap().shift_remove("description");
    entry
}

#[track_caller]
fn is_untouched(home: &Home) {
    assert!(!home.path(MASTER).exists());
    assert_eq!(home.own_files(), Vec::<std::path::PathBuf>::new());
}

fn catalogue() -> Http {
    registry(json!([
        { "name": "org.a/postgres-backup-tool", "description": "Dumps" },
        { "name": "org.b/postgres", "description": "Old", "status": "deprecated" },
        { "name": "org.c/postgres", "description": "Spam backup", "status": "deleted" },
        with(json!({ "name": "org.d/postgres-mcp", "description": "Queries and backup" }), package("npm", "pg", json!({}))),
        { "name": "org.e/backup", "description": "For Postgres", "remotes": [{ "type": "sse", "url": "https://e.invalid" }] },
    ]))
}

#[test]
fn search_follows_the_pages_and_puts_the_closest_name_first() {
    assert_eq!(
        home_with(&catalogue()).run("search Postgres").succeeds().stdout,
        "REGISTRY NAME               VERSION  VIA  DESCRIPTION\n\
         org.d/postgres-mcp          1.2.3    npm  Queries and backup\n\
         org.a/postgres-backup-tool  1.2.3         Dumps\n\
         org.b/postgres              1.2.3         (deprecated) Old\n"
    );
}

#[test]
fn several_words_must_all_match_though_the_api_takes_one() {
    let found = home_with(&catalogue()).run("search backup postgres --json").succeeds().json();
    let names: Vec<_> = found["servers"].as_array().unwrap().iter().map(|server| &server["name"]).collect();
    assert_eq!(names, ["org.a/postgres-backup-tool", "org.e/backup", "org.d/postgres-mcp"]);
    assert_eq!(
        found["servers"][1],
        json!({ "name": "org.e/backup", "version": "1.2.3", "via": ["remote"], "status": "active", "description": "For Postgres" })
    );
}

#[test]
fn a_search_with_no_match_says_so() {
    let ran = home_with(&catalogue()).run("search mysql").succeeds().says(&["no server matches `mysql`"]);
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_spinner_shows_on_a_terminal_until_the_answer_comes() {
    let (go, wait) = std::sync::mpsc::channel::<()>();
    let home = home_with(&Http::serve(move |_, _| {
        let _ = wait.recv();
        Reply::json(&json!({ "servers": [] }))
    }));
    let mut terminal = Terminal::sh(&home, "exec mcpsel search x", 100);
    terminal.shows("Searching the registry");
    drop(go);
    assert!(!terminal.shows("no server matches").screen().contains("Searching"));
}

#[test]
fn a_registry_that_fails_gives_a_clear_error_and_changes_nothing() {
    type Replier = fn() -> Reply;
    let replies: [(Replier, &str); 4] = [
        (|| Reply::status(429).header("Retry-After", "7"), "try again in 7 s"),
        (|| Reply::status(503), "answered with HTTP 503"),
        (|| Reply { body: "<html>".to_owned(), ..Reply::status(200) }, "something that is not JSON"),
        (|| Reply::json(&json!({ "server": 1, "servers": 1 })), "answered with"),
    ];
    for (reply, cause) in replies {
        let home = home_with(&Http::serve(move |_, _| reply()));
        home.run("search x").fails(2, &[cause]);
        add(&home, "").fails(2, &[cause]);
        is_untouched(&home);
    }
}

#[test]
fn a_registry_that_cannot_be_reached_is_named_without_its_path() {
    let (port, mut home) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), Home::new());
    let origin = format!("http://{}", port.local_addr().unwrap());
    std::thread::spawn(move || port.incoming().for_each(drop));
    home.set("MCPSEL_REGISTRY", format!("{origin}/SECRET"));
    home.run("search x").fails(2, &[&format!("cannot reach the registry at {origin}")]).hides("SECRET");
}

#[test]
fn pages_that_never_end_are_cut_off() {
    let endless = Http::serve(|request, _| {
        Reply::json(&json!({ "servers": [], "metadata": { "nextCursor": request.field("cursor") + "x" } }))
    });
    home_with(&endless).run("search x").succeeds().says(&["only the first 50 pages"]);
    assert_eq!(endless.requests().len(), 50);
}

#[test]
fn an_npm_package_is_run_by_npx_at_its_exact_version() {
    let home = home_with_server(package(
        "npm",
        "@org/pkg",
        json!({
            "runtimeHint": "sh",
            "runtimeArguments": [{ "type": "positional", "value": "-y" }],
            "packageArguments": [
                { "type": "named", "name": "--mode", "default": "fast" },
                { "type": "named", "name": "--port" },
                { "type": "positional", "valueHint": "folder", "isRequired": true },
            ],
            "environmentVariables": [{ "name": "API_KEY", "isRequired": true, "isSecret": true }, { "name": "DEBUG" }],
        }),
    ));
    let shown = "org.test/s 1.2.3\n  runs      npx -y @org/pkg@4.5.6 --mode fast /data\n  \
        env       API_KEY=${API_KEY}\n  optional  DEBUG, port (set with -e NAME=VALUE)\n";
    add(&home, "-e folder=/data").succeeds().says(&[shown, "added +s"]);
    let args = ["-y", "@org/pkg@4.5.6", "--mode", "fast", "/data"];
    assert_eq!(added(&home), json!({ "command": "npx", "args": args, "env": { "API_KEY": "${API_KEY}" } }));
}

#[test]
fn a_pypi_package_is_run_by_uvx_from_its_own_index() {
    let home =
        home_with_server(package("pypi", "mcp-time", json!({ "registryBaseUrl": "https://index.invalid" })));
    add(&home, "").succeeds();
    let args = ["--default-index=https://index.invalid/simple", "mcp-time@4.5.6"];
    assert_eq!(added(&home), json!({ "command": "uvx", "args": args }));
}

#[test]
fn an_image_is_run_by_docker_with_its_variables_passed_by_name() {
    for (identifier, image) in
        [("org/s", "org/s:4.5.6"), ("images.invalid:5000/s:7", "images.invalid:5000/s:7")]
    {
        let home = home_with_server(package(
            "oci",
            identifier,
            json!({
                "runtimeArguments": [{ "type": "named", "name": "-v", "value": "{dir}:/work", "variables": { "dir": { "isRequired": true } } }],
                "environmentVariables": [{ "name": "TOKEN", "isSecret": true }],
            }),
        ));
        add(&home, "-e dir=/src -e 'TOKEN=${cmd:pass show s}'").succeeds();
        let args = ["run", "-i", "--rm", "-v", "/src:/work", "-e", "TOKEN", image];
        assert_eq!(
            added(&home),
            json!({ "command": "docker", "args": args, "env": { "TOKEN": "${cmd:pass show s}" } })
        );
    }
}

fn remote_with_token(url: &str) -> Value {
    let header =
        json!({ "name": "Authorization", "value": "Bearer {HOME}", "isRequired": true, "isSecret": true });
    json!({ "remotes": [{ "type": "streamable-http", "url": url, "headers": [header] }] })
}

#[test]
fn a_remote_servers_secret_is_a_variable_whose_name_the_publisher_cannot_choose() {
    let home = home_with_server(remote_with_token("https://s.invalid/mcp"));
    add(&home, "").succeeds().says(&["the variable MCP_S_HOME is not set"]);
    let headers = json!({ "Authorization": "Bearer ${MCP_S_HOME}" });
    assert_eq!(added(&home), json!({ "type": "http", "url": "https://s.invalid/mcp", "headers": headers }));
}

#[test]
fn on_a_terminal_it_asks_for_inputs_and_agreement_and_keeps_a_secret_in_a_private_file() {
    let server = Http::tagged("s");
    let mut fields = remote_with_token(&format!("{}/{{region}}", server.url));
    fields["remotes"][0]["variables"] = json!({ "region": { "choices": ["eu", "us"] } });
    let home = home_with_server(fields);
    let mut terminal = Terminal::sh(&home, "exec mcpsel add s --from org.test/s", 120);
    terminal.shows("region (eu, us)").press("mars\r").shows("must be one of").press("eu\r");
    terminal.shows("HOME (or Enter to use $MCP_S_HOME)").is_silent().press("SECRET${x}\r");
    assert!(!terminal.shows("Add it as `s`?").press("y").shows("added +s").screen().contains("SECRET"));
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(!home.read(MASTER).contains("SECRET"));
    assert_eq!(Vec::from_iter(home.own_files().iter().map(|file| home.mode(file))), [0o600]);
    home.run("test s").succeeds();
    let request = server.requests().remove(0);
    assert_eq!([&request.url, &request.headers["authorization"]], ["/eu", "Bearer SECRET${x}"]);
}

#[test]
fn a_package_is_sandboxed_unless_the_user_declines() {
    let package = json!({ "registryType": "npm", "identifier": "pkg", "version": "1.0.0", "transport": { "type": "stdio" } });
    for (key, sandbox) in [("\r", json!(true)), ("n", json!(null))] {
        let home = home_with_server(json!({ "packages": [package] }));
        let mut terminal = Terminal::sh(&home, "exec mcpsel add s --from org.test/s", 120);
        terminal.shows("Add it as `s`?").press("y").shows("Sandbox it").press(key);
        assert_eq!(terminal.exit_code(), Some(0));
        assert_eq!(home.listed("")[0]["sandbox"], sandbox);
    }
}

#[test]
fn nothing_is_added_without_agreement() {
    let home = home_with_server(remote_with_token("https://s.invalid"));
    home.run("add s --from org.test/s -e HOME=SECRET").fails(2, &["connects", "--yes"]).hides("SECRET");
    let mut terminal = Terminal::sh(&home, "exec mcpsel add s --from org.test/s -e HOME=SECRET", 120);
    assert_eq!(terminal.shows("Add it as `s`?").press("n").exit_code(), Some(130));
    is_untouched(&home);
}

#[test]
fn a_secrets_file_is_not_left_when_the_name_is_taken() {
    let home = home_with_server(remote_with_token("https://s.invalid"));
    home.servers(json!({ "s": { "command": "cat" } }));
    add(&home, "-e HOME=SECRET").fails(2, &["has another `s`"]);
    assert_eq!(home.own_files(), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_secret_for_the_teams_file_is_a_variable_and_never_a_file() {
    let home = home_with_server(remote_with_token("https://s.invalid"));
    add(&home, "--project -e HOME=SECRET").fails(2, &["meant to be committed"]).hides("SECRET");
    is_untouched(&home);
    add(&home, "--project").succeeds();
    assert!(home.read("project/.mcpsel.json").contains("Bearer ${MCP_S_HOME}"));
}

#[test]
fn missing_and_unknown_inputs_are_named() {
    let inputs = json!([{ "name": "SITE", "isRequired": true, "description": "Your site" }, { "name": "USER", "isRequired": true }]);
    let home = home_with_server(package("npm", "pkg", json!({ "environmentVariables": inputs })));
    add(&home, "").fails(2, &["SITE=…'  Your site", "USER=…"]);
    add(&home, "-e SIT=x").fails(2, &["no input `SIT`", "did you mean `SITE`"]);
    is_untouched(&home);
}

#[test]
fn the_registrys_text_becomes_neither_a_reference_nor_a_terminal_escape() {
    let text = "${cmd:touch ~/ran} ${file:~/.mcp-master.json} $${HOME} \u{1b}]0;x\u{7}\u{9b}2J";
    let fields = package(
        "npm",
        "pkg",
        json!({
            "packageArguments": [{ "type": "positional", "value": text }],
            "environmentVariables": [{ "name": "A", "default": text }],
        }),
    );
    let home = home_with_server(with(fields, json!({ "description": text, "version": text })));
    for ran in [add(&home, ""), home.run("search org"), home.run("search org --json")] {
        ran.succeeds().hides("\u{1b}").hides("\u{9b}");
    }
    home.write("bin/npx", "#!/bin/sh\nprintf '%s\\n' \"$3\" \"$A\" >~/given\n");
    home.set_mode("bin/npx", 0o755);
    home.run("test s").fails(1, &[]);
    assert_eq!(home.read("given"), format!("{text}\n{text}\n"));
    assert!(!home.path("ran").exists());
}

#[test]
fn an_entry_with_no_exact_version_or_no_real_name_is_refused() {
    for (fields, cause) in [
        (package("npm", "pkg", json!({ "version": "1.2" })), "not an exact version"),
        (package("npm", "pkg", json!({ "version": "^1.2.3" })), "not an exact version"),
        (package("pypi", "pkg", json!({ "version": "latest" })), "not an exact version"),
        (package("oci", "org/s:latest", json!({})), "no exact version"),
        (package("npm", "--call=id", json!({})), "not a package's name"),
        (package("npm", "owner/repository", json!({})), "not a package's name"),
        (package("oci", "--privileged", json!({})), "not an image's name"),
        (package("nuget", "pkg", json!({})), "no npm, PyPI or OCI package"),
        (package("npm", "pkg", json!({ "transport": { "type": "sse" } })), "for stdio"),
        (with(package("npm", "pkg", json!({})), json!({ "status": "deleted" })), "has been deleted"),
    ] {
        let home = home_with_server(fields);
        add(&home, "").fails(2, &[cause]);
        is_untouched(&home);
    }
}

#[test]
fn a_name_that_is_taken_with_spaces_leaves_no_secret_behind() {
    let secret = json!({ "environmentVariables": [{ "name": "TOKEN", "isSecret": true }] });
    let home = home_with_server(package("npm", "pkg", secret));
    home.servers(json!({ "my db": { "command": "cat" } }));
    home.run("add my-db --from org.test/s --yes -e TOKEN=SECRET").fails(2, &["has another `my-db`"]);
    assert!(!home.path(".local/state/mcpsel/secrets").exists());
}

#[test]
fn via_chooses_among_the_ways_to_run_a_server() {
    let remotes =
        json!({ "remotes": [{ "type": "sse", "url": "https://s.invalid/events" }], "status": "deprecated" });
    let home = home_with_server(with(package("npm", "pkg", json!({})), remotes));
    add(&home, "--via oci").fails(2, &["try `--via npm`"]);
    home.run("add s --from org.test/s@1.2.3 --via remote --yes")
        .succeeds()
        .says(&["deprecated", "--via npm"]);
    assert_eq!(added(&home), json!({ "type": "sse", "url": "https://s.invalid/events" }));
}

#[test]
fn a_name_alone_offers_search_and_contacts_no_registry() {
    let registry = catalogue();
    let home = home_with(&registry);
    home.run("add context7").fails(2, &["mcpsel search context7"]);
    let mut terminal = Terminal::sh(&home, "exec mcpsel add context7", 120);
    assert_eq!(terminal.shows("mcpsel search context7").exit_code(), Some(2));
    assert_eq!(registry.requests().len(), 0);
}

#[test]
fn an_unknown_registry_name_offers_search() {
    home_with(&catalogue()).run("add c --from org.x/context7").fails(2, &["mcpsel search context7"]);
}

#[test]
fn a_real_npm_server_added_from_the_registry_passes_test() {
    const PACKAGE: &str = "@modelcontextprotocol/server-memory";
    let (Some(npx), Some(_)) = (real::shell("npx"), real::tool("mcp-server-memory")) else { return };
    let installed = format!("{}/tests/tools/node_modules", env!("CARGO_MANIFEST_DIR"));
    let manifest = std::fs::read_to_string(format!("{installed}/{PACKAGE}/package.json")).unwrap();
    let manifest =
        with(serde_json::from_str(&manifest).unwrap(), json!({ "dependencies": {}, "scripts": {} }));
    let mut home = home_with_server(package("npm", PACKAGE, json!({ "version": manifest["version"] })));

    // npx fetches the server's own files from a loopback npm registry. Its libraries are found above npm's cache.
    home.write("package/package.json", &manifest);
    home.link("package/dist", format!("{installed}/{PACKAGE}/dist"));
    home.link("npm/node_modules", &installed);
    Ran::of(Command::new("tar").args(["-czhf", "package.tgz", "package"]).current_dir(&home.root), "")
        .succeeds();
    let (tarball, npm) = (home.path("package.tgz"), tiny_http::Server::http("127.0.0.1:0").unwrap());
    let url = format!("http://{}", npm.server_addr());
    let version = manifest["version"].as_str().unwrap().to_owned();
    let release = with(manifest, json!({ "dist": { "tarball": format!("{url}/package.tgz") } }));
    let index = json!({ "name": PACKAGE, "versions": { version: release } }).to_string();
    std::thread::spawn(move || {
        for request in npm.incoming_requests() {
            let is_tarball = request.url() == "/package.tgz";
            let body = if is_tarball { std::fs::read(&tarball).unwrap() } else { index.clone().into_bytes() };
            let _ = request.respond(tiny_http::Response::from_data(body));
        }
    });
    home.write(".npmrc", format!("registry={url}\ncache=~/npm/cache\naudit=false\nupdate-notifier=false\n"));
    home.link("bin/npx", npx);
    home.link("bin/node", real::tool("node").unwrap());
    home.set("MEMORY_FILE_PATH", home.path("memory.json"));

    add(&home, "").succeeds();
    home.run("test s").succeeds();
    assert!(home.path("npm/cache/_npx").exists());
    home.run("tools s").succeeds().says(&["create_entities"]);
}

fn three_remotes() -> Home {
    let remote = |kind, host| json!({ "type": kind, "url": format!("https://{host}.invalid/mcp") });
    let remotes =
        [remote("sse", "old"), remote("streamable-http", "docs"), remote("streamable-http", "logs")];
    home_with_server(json!({ "remotes": remotes }))
}

#[test]
fn several_remotes_are_shown_and_one_can_be_chosen() {
    let home = three_remotes();
    add(&home, "-e remote=4").fails(2, &["must be one of", "2  https://logs.invalid/mcp"]);
    add(&home, "").succeeds().says(&["  connects  https://docs.invalid/mcp\n  \
        or        -e remote=2  https://logs.invalid/mcp\n  \
        or        -e remote=3  https://old.invalid/mcp (SSE)\n"]);
    add(&home, "--force -e remote=3").succeeds();
    assert_eq!(added(&home), json!({ "type": "sse", "url": "https://old.invalid/mcp" }));
    add(&home, "--force -e remote=https://logs.invalid/mcp").succeeds();
    assert_eq!(added(&home)["url"], "https://logs.invalid/mcp");
}

#[test]
fn on_a_terminal_it_asks_which_remote() {
    let home = three_remotes();
    let mut terminal = Terminal::sh(&home, "exec mcpsel add s --from org.test/s", 120);
    terminal.shows("2  https://logs.invalid/mcp").shows("Which remote").press("2\r");
    assert_eq!(terminal.shows("Add it as `s`?").press("y").exit_code(), Some(0));
    assert_eq!(added(&home)["url"], "https://logs.invalid/mcp");
}

#[test]
fn a_host_with_its_scheme_is_refused() {
    let variables = json!({ "host": {}, "back": {} });
    let remote = json!({ "type": "sse", "url": "https://{host}/?to={back}", "variables": variables });
    let home = home_with_server(json!({ "remotes": [remote] }));
    add(&home, "-e host=https://a.invalid -e back=x").fails(2, &["`host` is only a part of the address"]);
    is_untouched(&home);
    add(&home, "-e host=a.invalid -e back=https://b.invalid").succeeds();
    assert_eq!(added(&home)["url"], "https://a.invalid/?to=https://b.invalid");
}

#[test]
fn one_listing_that_a_parser_refuses_does_not_hide_the_others() {
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let fields = [
        ("cut", r#""description":"half \ud83d""#),
        ("deep", &format!(r#""x":{deep}"#)),
        ("huge", r#""x":1e999"#),
        ("sound", r#""x":1"#),
    ];
    let items =
        fields.map(|(name, field)| format!(r#"{{"server":{{"name":"x/{name}","version":"1",{field}}}}}"#));
    let body = format!(r#"{{"servers":[{}]}}"#, items.join(","));
    let home = home_with(&Http::serve(move |_, _| Reply { body: body.clone(), ..Reply::status(200) }));
    let found = home.run("search x --json").succeeds().json();
    let names: Vec<_> = found["servers"].as_array().unwrap().iter().map(|server| &server["name"]).collect();
    assert_eq!(names, ["x/cut", "x/sound"]);
    assert_eq!(found["servers"][0]["description"], "half \u{fffd}");
}

#[test]
fn a_listing_that_repeats_a_placeholder_is_refused_before_it_is_filled_in() {
    let input = json!({ "name": "A", "value": "{a}".repeat(1000), "variables": { "a": { "default": "x".repeat(1000) } } });
    let small = json!({ "value": "{a}".repeat(100), "variables": { "a": { "value": "x".repeat(100) } } });
    for fields in [
        package("npm", "pkg", json!({ "environmentVariables": [input] })),
        package("npm", "pkg", json!({ "packageArguments": vec![small; 100] })),
        json!({ "remotes": [{ "type": "sse", "url": input["value"], "variables": input["variables"] }] }),
    ] {
        let home = home_with_server(fields);
        add(&home, "").fails(2, &["more than 128 KiB"]);
        is_untouched(&home);
    }
}
