use super::in_claudes_config;

#[test]
fn test_and_doctor_point_to_it_until_it_has_run() {
    let home = in_claudes_config(&[("a", &[]), ("chat", &["--channel"])]);
    let unmeasured =
        "mcpsel: `mcpsel optimize` would save each launch the wait and the memory of 2 servers\n";
    assert_eq!(home.run("doctor").stderr, unmeasured);
    for verb in ["test", "doctor"] {
        home.run(verb)
            .says(&["`mcpsel optimize` would save each launch up to ", "s and the memory of 2 servers\n"]);
    }
    home.run("optimize --yes").succeeds();
    for verb in ["test", "doctor"] {
        assert_eq!(home.run(verb).stderr, "");
    }
}

#[test]
fn a_server_outside_all_is_named() {
    let home = in_claudes_config(&[("a", &[])]);
    home.write("project/.mcp.json", serde_json::json!({ "mcpServers": { "p": home.server("p", &[]) } }));
    home.run("trust --yes").succeeds();
    home.run("test p").succeeds().says(&["`mcpsel optimize p` would save"]);
}
