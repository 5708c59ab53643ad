//! Bad input: the place, the cause and the fix, and never a value.

use serde_json::json;

use crate::harness::Home;

fn home_with(text: &str) -> Home {
    let home = Home::new();
    home.write(".mcp-master.json", text);
    home
}

#[test]
fn a_broken_entry_stops_only_its_own_launch() {
    let home = home_with(
        "{\"mcpServers\": {\n\"a\": {\"command\": \"cat\", \"args\": [\"SECRET\"]},\n\"b\": {\"command\": 1}\n}}",
    );
    assert_eq!(home.claude("+a").servers(), "a");
    home.refuses("+b", &["~/.mcp-master.json:3", "server `b`", "`command` must be a string"]).hides("SECRET");
    home.run("++").succeeds().says(&["broken"]).hides("SECRET");
}

#[test]
fn each_kind_of_bad_entry_names_its_cause() {
    for (entry, cause) in [
        (r#"{"args": ["SECRET"]}"#, "`command` is missing"),
        (r#"{"command": "cat", "url": "https://a.invalid/SECRET"}"#, "both `command` and `url`"),
        (r#"{"command": "cat", "args": "-y SECRET"}"#, "`args` must be a list"),
        (r#"{"command": "cat", "args": [{}]}"#, "`args[0]`"),
        (r#"{"command": "cat", "env": ["A=SECRET"]}"#, "`env` must be a map"),
        (r#"{"command": "cat", "env": {"A": "SECRET", "A": "2"}}"#, "`A` is written twice"),
        (r#"{"command": "cat", "env": {"A": "${flie:SECRET}"}}"#, "not a reference"),
        (r#"{"command": "cat", "env": {"A": "${SECRET"}}"#, "never closed"),
        (r#"{"command": "cat", "args": ["SECRET\u0000"]}"#, "NUL"),
        (r#"{"command": "cat", "cwd": "/nowhere"}"#, "not a folder"),
        (r#"{"command": "cat", "timeout": -1}"#, "zero or more"),
        (r#"{"command": "cat", "disabled": "maybe"}"#, "true or false"),
        (r#"{"command": "cat", "exclude_tools": ["a"]}"#, "did you mean `excludeTools`?"),
        (r#"{"command": "TOKEN=SECRET cat"}"#, "`env`"),
        (r#"{"url": "https://a.invalid", "headers": {"Authorization: Bearer SECRET": ""}}"#, "not allowed"),
        (r#"{"type": "pigeon", "url": "https://a.invalid"}"#, "not a transport"),
        (r#"{"url": "a.invalid/SECRET"}"#, "not a whole address"),
        (r#"{"url": "https://a.invalid", "headers": {"A": "SECRET\nB: 1"}}"#, "line break"),
    ] {
        home_with(&format!(r#"{{"mcpServers": {{"a": {entry}}}}}"#))
            .refuses("+a", &[cause, "server `a`", ":1"])
            .hides("SECRET");
    }
}

#[test]
fn the_value_that_an_error_is_about_is_shown_as_far_as_it_is_ordinary() {
    for (entry, shown) in [
        (r#"{"command": "cat", "args": ["other", "."], "share": "user"}"#, r#"["*****", "."]"#),
        (r#"{"command": "cat", "args": ["other"], "cwd": "/nowhere"}"#, r#""cwd": "/nowhere""#),
        (r#"{"command": "cat", "args": ["other"], "disabled": "maybe"}"#, r#""disabled": "maybe""#),
        (r#"{"url": "ftp://me:hush@host/files"}"#, r#""ftp://*******@host/files""#),
        (r#"{"url": "https://other", "headers": "hush"}"#, r#""headers": "****""#),
        (r#"{"command": "cat", "args": ["--token", "./hush"], "share": "user"}"#, r#""******"]"#),
        (r#"{"command": "cat", "env": {"A": hush}}"#, r#""A": ****"#),
    ] {
        let home = home_with(&format!("{{\"mcpServers\": {{\"a\":\n{entry}}}}}"));
        home.refuses("+a", &[shown]).hides("hush").hides("other\"");
    }
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = json!({ "mcpServers": { "café": { "type": "stdio", "command": "cat", "args": ["/* é */", "//x"] } } });
    let expected = home_with(&clean.to_string()).claude("+café").0["config"].clone();
    let saved = "\u{feff}// mine\r\n{\r\n\t\"mcpServers\": { /* c */\r\n\t\t\"café\": {\"type\": \"STDIO\", \"command\": \"cat\",\
        \"args\": [\"/* \\u00e9 */\", \"//x\",],},\r\n\t},\r\n}\r\n";
    assert_eq!(home_with(saved).claude("+café").0["config"], expected);
    assert_eq!(home_with(&clean["mcpServers"].to_string()).claude("+café").0["config"], expected);
}

#[test]
fn a_name_written_twice_shows_both_places() {
    let home = home_with(
        "{\"mcpServers\": {\n\"a\": {\"command\": \"cat\"},\n\"b\": {\"command\": \"cat\"},\n\n\n\n\"a\": {\"command\": \"true\"}}}",
    );
    home.refuses("+a", &["master.json:2", "master.json:7"]);
    assert_eq!(home.claude("+b").servers(), "b");
}

#[test]
fn a_syntax_error_shows_the_place_but_no_token() {
    let next_line = "{\"mcpServers\": {\"a\": {\"env\": {\n\"T\": \"SECRET\" // SECRET\n\"U\": 1}}}}";
    let minified =
        format!(r#"{{"mcpServers": {{"a": {{"args": [{}"SECRET" "x"]}}}}}}"#, r#""SECRET", "#.repeat(5000));
    for (text, place) in [
        (next_line, ":2"),
        (&minified, ":1"),
        ("{\"a\": “SECRET”}", "straight double quotes"),
        ("{\"a\": \"SECRET", ":1"),
    ] {
        let ran = home_with(text).refuses("+a", &["invalid JSON", place]).hides("SECRET");
        assert!(ran.stderr.len() < 1500);
    }
    home_with("```json\n{}\n```\n").refuses("+a", &["Markdown fence"]);
    let home = Home::new();
    home.run(&format!("--config {} ++", home.write("n.toml", "a\u{a0}= 1").display()))
        .fails(2, &["no-break spaces"]);
    for (file, text) in [("c.toml", "a = 1\nb = SECRET"), ("c.yaml", "a: 1\nb: \"SECRET\" x: [")] {
        home.run(&format!("--config {} ++", home.write(file, text).display()))
            .fails(2, &[&format!("{file}:2")])
            .hides("SECRET");
    }
}

#[test]
fn past_a_limit_the_refusal_is_clear() {
    home_with(&" ".repeat((16 << 20) + 1)).refuses("+a", &["16 MiB"]);
    home_with(&"[".repeat(100_000)).refuses("+a", &["nesting", "512"]);
    Home::new().run("--config /dev/zero ++").fails(2, &["16 MiB"]);
    let groups = |groups| {
        home_with(&json!({ "mcpServers": { "s": { "command": "cat" } }, "groups": groups }).to_string())
    };
    let cycle = groups(json!({ "a": ["b"], "b": ["s", "a"] }));
    cycle.refuses("+a", &["a → b → a"]);
    assert_eq!(cycle.claude("+s").servers(), "s");
    let chain = |length: usize| {
        (0..length)
            .map(|n| {
                (format!("g{n}"), json!(vec![if n == 0 { "s".into() } else { format!("g{}", n - 1) }; 2]))
            })
            .collect()
    };
    assert_eq!(groups(chain(60)).claude("+g59").servers(), "s");
    groups(chain(5000)).refuses("+g4999", &["64 deep"]);
    groups(json!({ "s": ["s"] })).refuses("+s", &["both a server and a group"]);
    groups(json!({ "g": ["z"] })).refuses("+g", &["group `g`", "`z`"]);
}

#[test]
fn with_no_config_there_is_one_to_start_from() {
    let home = Home::new();
    let ran = home.refuses("+jira", &["~/.config/mcpsel/config.json"]);
    let starter = &ran.stderr[ran.stderr.find('{').unwrap()..=ran.stderr.rfind('}').unwrap()];
    home.write(".config/mcpsel/config.json", starter);
    assert_eq!(home.listed("")[0]["name"], "memory");
    home.run("--config absent.json ++").fails(2, &["absent.json", "no such file"]);
    home_with(r#"{"mcpservers": {"a": {"command": "cat"}}}"#).refuses("+a", &["`mcpServers`"]);
}

#[test]
fn the_master_file_is_found_in_order() {
    let mut home = Home::new();
    let only = |name: &str| json!({ "mcpServers": { name: { "command": "cat" } } });
    home.write("xdg/mcpsel/config.json", only("xdg"));
    home.set("XDG_CONFIG_HOME", home.path("xdg"));
    assert_eq!(home.claude("++all").servers(), "xdg");
    home.write(".mcp-master.json", only("home"));
    assert_eq!(home.claude("++all").servers(), "home");
    home.set("MCPSEL_CONFIG", home.write("v.json", only("variable")));
    assert_eq!(home.claude("++all").servers(), "variable");
    home.write("f.json", only("flag"));
    home.run("--config=~/f.json ++all").succeeds();
    assert_eq!(home.call().servers(), "flag");
}
