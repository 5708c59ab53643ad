use serde_json::json;

use super::{MASTER, in_claudes_config, settings};
use crate::harness::FIXTURE;

#[test]
fn it_gives_back_the_same_bytes_however_the_file_is_written() {
    let files = [
        None,
        Some(""),
        Some("// nothing yet"),
        Some("{}"),
        Some("{ \"groups\": { \"g\": [\"a\"] } }"),
        Some("{\n\t\"mcpServers\": {\n\t\t// none\n\t}\n}\n"),
        Some(r#"{"mcpServers":{"own":{"command":"FIXTURE"}}}"#),
        Some(r#"{"own": {"command": "FIXTURE"}}"#),
        Some(
            "\u{feff}{\r\n  \"mcpServers\": { // mine\r\n    \"own\": { /* c */ \"command\": \"FIXTURE\", },\r\n  },\r\n}",
        ),
        Some(
            r#"{"mcpServers": {"a": {"description": "mine"}}, "mcpServers": {"own": {"command": "FIXTURE"}}}"#,
        ),
    ];
    let check = |file: Option<&str>| {
        let (home, text) =
            (in_claudes_config(&[("a", &[]), ("b", &[])]), file.map(|it| it.replace("FIXTURE", &FIXTURE)));
        text.iter().for_each(|text| drop(home.write(MASTER, text)));
        let names = if file.is_some_and(|file| file.contains("own")) { "+a +b +own" } else { "+a +b" };
        home.run(&format!("optimize --yes {names}")).succeeds();
        let dry = home.run(&format!("run claude ++dry {names}")).succeeds().stdout;
        assert_eq!(
            dry.matches("; starts at first use").count(),
            names.split(' ').count(),
            "{}",
            home.read(MASTER)
        );
        // In the other order than they were added.
        home.run("optimize --undo b").succeeds().says(&["took back the changes to b\n"]);
        home.run("optimize --undo").succeeds();
        assert_eq!(std::fs::read_to_string(home.path(MASTER)).ok(), text);
        home.run("optimize --undo").succeeds().says(&["nothing to take back"]);
    };
    std::thread::scope(|scope| files.into_iter().for_each(|file| drop(scope.spawn(move || check(file)))));
}

#[test]
fn it_keeps_what_the_user_set_before_and_after() {
    let home =
        in_claudes_config(&[("lazy", &[]), ("eager", &[]), ("added", &[]), ("changed", &[]), ("plain", &[])]);
    let mut own = json!({ "lazy": { "lazy": true }, "eager": { "lazy": false } });
    home.write(MASTER, json!({ "includeClients": true, "mcpServers": own }));
    home.run("optimize --yes")
        .succeeds()
        .says(&["starts at first use already", r#"still starts at launch, since it has "lazy": false"#]);
    let mut edited = settings(&home);
    edited["added"]["idleTtl"] = 60.into();
    edited["changed"]["lazy"] = false.into();
    home.write(MASTER, format!("{:#}", json!({ "includeClients": true, "mcpServers": edited })));
    home.run("optimize --undo").succeeds();
    (own["added"], own["changed"]) = (json!({ "idleTtl": 60 }), json!({ "lazy": false }));
    assert_eq!(settings(&home), own);
}

#[test]
fn two_runs_at_once_are_both_taken_back() {
    let home = in_claudes_config(&[("a", &[]), ("b", &[])]);
    std::thread::scope(|scope| {
        for words in ["optimize --yes a", "optimize --yes a b"] {
            scope.spawn(|| home.run(words).succeeds());
        }
    });
    assert_eq!(settings(&home), json!({ "a": { "lazy": true }, "b": { "lazy": true } }));
    home.run("optimize --undo").succeeds();
    assert!(!home.path(MASTER).exists());
}
