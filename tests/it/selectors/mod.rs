//! What each selector means.

mod optional;
mod tool_names;

use serde_json::json;

use crate::harness::Home;

#[test]
fn words_apply_left_to_right() {
    let home = Home::usual();
    for (line, servers) in [
        ("+work", "jira miro"),
        ("+review", "jira slack"),
        ("+miro +review", "miro jira slack"),
        ("++all", "jira slack miro"),
        ("++all +-work", "slack"),
        ("+work +old", "jira miro old"),
        ("+-jira +slack", "slack"),
        ("+jira +-jira +jira +jira", "jira"),
        ("+jira ++none +slack", "slack"),
        ("++none", ""),
        ("+JIRA", "jira"),
    ] {
        assert_eq!(home.claude(line).servers(), servers, "{line}");
    }
}

#[test]
fn a_typo_suggests_and_launches_nothing() {
    let home = Home::usual();
    for (line, suggestion) in [
        ("+jria", "`+jira`"),
        ("+jira +slak", "`+slack`"),
        ("+all", "`++all`"),
        ("+ji", "`+jira`"),
        ("++all +-mior", "`+-miro`"),
        ("++al", "`++all`"),
        ("+jira,slack", "`+jira +slack`"),
        ("+j*", "mcpsel ++"),
    ] {
        home.refuses(line, &[suggestion]);
    }
}

#[test]
fn an_exact_name_wins_over_any_reading() {
    let names = ["a", "-a", "a:b", "a@cursor", "my db", "Up", "UP", "é"];
    let home =
        Home::with_servers(names.into_iter().map(|name| (name, json!({ "command": "cat" }))).collect());
    for (word, name) in [
        ("+-a", "-a"),
        ("+a:b", "a:b"),
        ("+a@cursor", "a@cursor"),
        ("+my-db", "my db"),
        ("+UP", "UP"),
        ("+É", "é"),
    ] {
        assert_eq!(home.claude(word).servers(), name);
    }
    home.refuses("+up", &["`+UP` or `+Up`"]);
}

#[test]
fn the_default_is_for_plain_launches_in_its_project() {
    let mut home = Home::usual();
    home.refuses("++default", &["mcpsel use"]);
    home.run("use +nope").fails(2, &["nope"]);
    home.run("use +work").succeeds();
    assert_eq!(home.run("use").stdout, "+work\n");
    home.enter("project/src/deep");
    for (line, servers) in
        [("", "jira miro"), ("+slack", "slack"), ("++default +slack", "jira miro slack"), ("+-miro", "jira")]
    {
        assert_eq!(home.claude(line).servers(), servers, "{line}");
    }
    home.run("use ++default slack").succeeds();
    assert_eq!(home.run("use").stdout, "+work +slack\n");
    home.enter("elsewhere");
    assert_eq!(home.claude("").args().len(), 0);
    home.enter("project");
    home.run("use --clear").succeeds();
    assert_eq!(home.claude("").args().len(), 0);
}

#[test]
fn last_repeats_the_selection() {
    let home = Home::usual();
    home.refuses("++last", &["no last selection"]);
    let first = home.claude("+review +-jira:delete");
    home.run("run claude +miro ++dry").succeeds();
    home.claude("-p plain");
    // Only a new conversation is given an id, which comes first.
    assert_eq!(home.claude("++last -c").args(), [&first.args()[1..], &["-c".to_owned()]].concat());
    home.claude("++none");
    assert_eq!(home.claude("+jira ++last").servers(), "jira");
}

#[test]
fn own_is_not_strict() {
    let home = Home::usual();
    let call = home.claude("++own +jira -c");
    assert_eq!((call.args().len(), call.servers().as_str()), (2, "jira"));
    assert_eq!(home.claude("++own -c -p x").args(), ["-c", "-p", "x"]);
}

#[test]
fn tool_selectors_combine_and_only_narrow() {
    let home = Home::with_servers(
        json!({ "gh": { "command": "cat" }, "ro": { "command": "cat", "includeTools": ["get_*"] } }),
    );
    for (line, summary) in [
        ("+gh +gh:x", "cat\n"),
        ("+gh:x +gh:y", "cat; only x,y\n"),
        ("+gh +-gh:delete", "cat; less delete\n"),
        ("+gh +-gh:x,y +gh:x", "cat; less y\n"),
        ("+ro:get_a", "cat; only get_a\n"),
        ("+ro:get_a +ro", "cat; only get_*\n"),
    ] {
        home.run(&format!("run claude ++dry {line}")).succeeds().says(&[summary]);
    }
    assert_eq!(home.claude("+gh +-gh:a.b,c").flag("--disallowedTools").unwrap(), "mcp__gh__a_b,mcp__gh__c");
    home.refuses("+ro:delete", &["change the entry's `includeTools`"]);
    home.refuses("+gh:", &["no tool follows"]);
}

#[test]
fn what_is_taken_out_stays_out_whatever_brings_others_in() {
    let home = Home::new();
    let cat = json!({ "command": "cat" });
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "a": cat, "b": cat }, "groups": { "safe": ["+all", "-b"] } }),
    );
    home.write(".claude.json", json!({ "mcpServers": { "gh": cat } }));
    for line in ["+-gh:delete ++own", "++own +-gh:delete", "+-gh:delete"] {
        assert_eq!(home.claude(line).flag("--disallowedTools").unwrap(), "mcp__gh__delete", "{line}");
    }
    home.run("+safe ++more ++dry").succeeds().hides("when the model needs it");
}
