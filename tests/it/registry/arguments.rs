//! The ways in which publishers write a runner's arguments, and the commands that come of them.

use serde_json::{Value, json};

use super::{MASTER, add, added, home_with_server, is_untouched, package};
use crate::harness::with;

/// Each word is a positional argument, or a named one as `NAME:VALUE`, `NAME:` or, if it is a boolean, `NAME?VALUE`.
fn arguments(words: &str) -> Value {
    let argument = |word: &str| match word.split_once([':', '?']).filter(|_| word.starts_with('-')) {
        None => json!({ "type": "positional", "value": word }),
        Some((name, value)) => json!({
            "type": "named", "name": name, "value": Some(value).filter(|value| !value.is_empty()),
            "format": if word.contains('?') { "boolean" } else { "string" },
        }),
    };
    words.split_whitespace().map(argument).collect()
}

fn listing(kind: &str, runtime: &str, own: &str) -> Value {
    let name = if kind == "oci" { "images.invalid/org/notes" } else { "notes" };
    package(kind, name, json!({ "runtimeArguments": arguments(runtime), "packageArguments": arguments(own) }))
}

/// Each case has the runtime's arguments, the package's, and the command's.
#[track_caller]
fn check(kind: &str, cases: &[(&str, &str, &str)]) {
    for (runtime, own, expected) in cases {
        let home = home_with_server(listing(kind, runtime, own));
        add(&home, "").succeeds();
        let expected = expected.replace("IMAGE", "images.invalid/org/notes:4.5.6");
        assert_eq!(added(&home)["args"], json!(Vec::from_iter(expected.split(' '))), "{runtime} | {own}");
    }
}

#[test]
fn a_package_that_the_arguments_name_is_named_once_at_its_exact_version() {
    check(
        "npm",
        &[
            ("--yes notes@latest", "mcp", "-y notes@4.5.6 mcp"),
            ("-y:notes@latest", "", "-y notes@4.5.6"),
            ("npx -y: notes serve", "", "-y notes@4.5.6 serve"),
            ("", "-y notes --stdio", "-y notes@4.5.6 --stdio"),
            ("-p:notes@^4 notes-mcp", "", "-y -p notes@4.5.6 notes-mcp"),
            ("--package=extra", "", "-y --package extra --package notes@4.5.6 notes"),
        ],
    );
    check(
        "pypi",
        &[
            ("Notes[cli]@1.0", "--mcp", "notes[cli]@4.5.6 --mcp"),
            ("uv tool run notes>=1", "", "notes@4.5.6"),
            ("--with:notes[all]", "", "--with notes[all]==4.5.6 notes@4.5.6"),
        ],
    );
    check(
        "oci",
        &[
            ("run --rm: -i: -e: A org/notes:0.1 stdio", "-v", "run -i --rm -e A IMAGE stdio -v"),
            ("-v: images.invalid/org/notes", "", "run -i --rm IMAGE"),
            ("", "run -i --rm images.invalid/org/notes:latest", "run -i --rm IMAGE"),
        ],
    );
}

#[test]
fn a_switch_gets_no_value() {
    check(
        "oci",
        &[
            ("run -i?true --rm?true", "--read-only?true --debug?false", "run -i --rm IMAGE --read-only"),
            (
                "--read-only:true --privileged:false -itd",
                "--cache:true",
                "run -i --rm --read-only IMAGE --cache true",
            ),
        ],
    );
    check("npm", &[("-y?true --offline?true", "", "-y --offline notes@4.5.6")]);
}

#[test]
fn the_user_turns_a_boolean_on_or_off() {
    let on = with(arguments("--cache?")[0].clone(), json!({ "default": "true" }));
    let own = json!({ "packageArguments": [arguments("--read-only?")[0], on] });
    for (answers, expected) in [
        ("-e read-only=true", json!(["-y", "notes@4.5.6", "--read-only", "--cache"])),
        ("-e read-only=false -e cache=false", json!(["-y", "notes@4.5.6", "--cache=false"])),
    ] {
        let home = home_with_server(package("npm", "notes", own.clone()));
        add(&home, "-e read-only=yes").fails(2, &["must be one of: true, false"]);
        add(&home, answers).succeeds();
        assert_eq!(added(&home)["args"], expected);
    }
}

#[test]
fn with_from_the_next_word_is_the_program() {
    check(
        "pypi",
        &[
            ("--from:notes[mcp]==1.2.3", "notes-mcp -v", "--from notes[mcp]==4.5.6 notes-mcp -v"),
            ("--from notes[mcp] jot", "mcp", "--from notes[mcp]==4.5.6 jot mcp"),
            ("--from: notes[mcp]", "start-server", "--from notes[mcp]==4.5.6 notes start-server"),
            ("--from:git+https://git.invalid/notes", "", "--from notes==4.5.6 notes"),
            ("notes-server", "", "--from notes==4.5.6 notes-server"),
            ("-m notes.mcp", "", "--from notes==4.5.6 python -m notes.mcp"),
        ],
    );
}

#[test]
fn what_is_not_the_runners_goes_to_the_server() {
    check("npm", &[("-y --project:a --read-only?true", "x", "-y notes@4.5.6 --project a --read-only x")]);
    check("pypi", &[("-p:3.13 serve --context:ide", "", "-p 3.13 notes@4.5.6 serve --context ide")]);
}

#[test]
fn arguments_for_something_else_are_refused() {
    for (kind, runtime, cause) in [
        ("npm", "run -i --rm org/image", "for another program than npx"),
        ("npm", "--strange notes", "does not know `--strange`"),
        ("pypi", "--from:other", "names another package"),
        ("oci", "run org/other", "another image"),
        ("oci", "-v", "has no value"),
    ] {
        let home = home_with_server(listing(kind, runtime, ""));
        add(&home, "").fails(2, &[cause]);
        is_untouched(&home);
    }
}

#[test]
fn an_images_secret_is_passed_by_name_however_the_option_is_written() {
    let secret = |value| json!({ "value": value, "variables": { "token": { "isSecret": true } } });
    let named = |name, value| with(secret(value), json!({ "type": "named", "name": name }));
    for runtime in [
        json!([named("-e", "KEY=t-{token}")]),
        json!([named("--env=", "KEY=t-{token}")]),
        json!([arguments("-e:")[0], secret("KEY=t-{token}")]),
        json!([secret("-e KEY=t-{token}")]),
        json!([secret("-ieKEY=t-{token}")]),
    ] {
        let home = home_with_server(package("oci", "org/s", json!({ "runtimeArguments": runtime })));
        add(&home, "-e token=SECRET").succeeds();
        assert!(!home.read(MASTER).contains("SECRET"));
        home.write("bin/docker", "#!/bin/sh\necho \"$* | $KEY\" >~/given\n");
        home.set_mode("bin/docker", 0o755);
        home.run("test s").fails(1, &[]);
        assert_eq!(home.read("given"), "run -i --rm -e KEY org/s:4.5.6 | t-SECRET\n", "{runtime}");
    }
}

#[test]
fn a_containers_variable_does_not_steer_docker_itself() {
    let variables = json!([{ "name": "HOME", "default": "/data" }, { "name": "MODE", "default": "a" }]);
    let home = home_with_server(package("oci", "org/s", json!({ "environmentVariables": variables })));
    add(&home, "").succeeds();
    let args = ["run", "-i", "--rm", "-e", "HOME=/data", "-e", "MODE", "org/s:4.5.6"];
    assert_eq!(added(&home), json!({ "command": "docker", "args": args, "env": { "MODE": "a" } }));
}
