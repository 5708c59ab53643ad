//! `edit`, with scripts in the editor's place.

use serde_json::json;

use crate::harness::Home;
use crate::harness::terminal::Terminal;

const MASTER: &str = ".mcp-master.json";

/// Makes the editor a script, which has the file as `$1`.
fn edit_with(home: &mut Home, script: &str) {
    home.write("editor.sh", script);
    home.set("EDITOR", "sh ~/editor.sh");
}

fn replacing(old: &str, new: &str) -> String {
    format!(r#"sed 's/{old}/{new}/' "$1" >~/edited; cat ~/edited >"$1""#)
}

fn drafts(home: &Home) -> Vec<String> {
    let files = home.own_files().into_iter().filter(|file| file.parent().unwrap().ends_with("drafts"));
    files.map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

#[test]
fn a_sound_text_is_saved_through_the_link_with_its_mode() {
    let mut home = Home::new();
    home.write("dotfiles/mcp.json", r#"{"mcpServers": {"a": {"command": "cat"}}} // mine"#);
    home.set_mode("dotfiles/mcp.json", 0o640);
    home.link(MASTER, "dotfiles/mcp.json");
    edit_with(&mut home, "exit 1");
    home.write("visual.sh", replacing("cat", "true"));
    home.set("VISUAL", "sh ~/visual.sh");
    assert_eq!(home.run("edit").succeeds().stderr, "mcpsel: saved ~/.mcp-master.json\n");
    assert_eq!(
        home.read("dotfiles/mcp.json").trim(),
        r#"{"mcpServers": {"a": {"command": "true"}}} // mine"#
    );
    assert_eq!((home.mode(MASTER), drafts(&home).len()), (0o640, 0));
}

#[test]
fn a_faulty_text_is_kept_and_taken_up_again() {
    for (old, new, cause) in [
        ("\"Chat\"", "\"Chat", "JSON"),
        ("\"true\"", "1234", "must be a string"),
        ("-miro", "-mrio", "`mrio`"),
    ] {
        let mut home = Home::usual();
        let before = home.read(MASTER);
        edit_with(
            &mut home,
            &format!("{}; {}", replacing("Tickets", "Typed at length"), replacing(old, new)),
        );
        home.run("edit").fails(2, &[cause, "your text is kept in"]).hides("SECRET");
        assert_eq!(home.read(MASTER), before);
        edit_with(&mut home, &replacing(new, old));
        home.run("edit").succeeds().says(&["opening your unsaved draft"]);
        assert_eq!(home.read(MASTER).trim(), before.replace("Tickets", "Typed at length"));
    }
}

#[test]
fn at_a_terminal_it_offers_to_edit_again() {
    let mut home = Home::usual();
    let (spoil, mend) = (replacing("\"Chat\"", "oops"), replacing("oops", "\"Talk\""));
    edit_with(&mut home, &format!("if grep -q oops \"$1\"; then {mend}; else {spoil}; fi"));
    let mut terminal = Terminal::sh(&home, "mcpsel edit", 100);
    assert_eq!(terminal.shows("Edit it again?").press("\r").exit_code(), Some(0));
    assert!(home.read(MASTER).contains("Talk"));
}

#[test]
fn a_change_made_meanwhile_is_not_lost_and_neither_is_the_text() {
    let mut home = Home::usual();
    edit_with(&mut home, &format!("mcpsel add new -- cat; {}", replacing("Chat", "Talk")));
    home.run("edit").fails(2, &["changed by something else meanwhile"]);
    assert!(home.read(MASTER).contains("\"new\"") && drafts(&home)[0].contains("Talk"));
}

#[test]
fn an_editor_that_fails_or_empties_the_file_saves_nothing() {
    for (script, cause) in [
        (format!("{}; exit 1", replacing("Chat", "Talk")), "the editor failed"),
        (": >\"$1\"".into(), "is empty"),
    ] {
        let mut home = Home::usual();
        let before = home.read(MASTER);
        edit_with(&mut home, &script);
        home.run("edit").fails(2, &[cause]);
        assert_eq!(home.read(MASTER), before);
    }
}

#[test]
fn a_broken_file_can_be_mended_and_an_old_fault_stops_nothing() {
    let mut home = Home::new();
    home.write(MASTER, "{ broken }");
    edit_with(&mut home, &replacing("broken", ""));
    home.run("edit").succeeds();
    home.servers(json!({ "bad": { "command": 1 }, "a": { "command": "cat" } }));
    edit_with(&mut home, &replacing("cat", "true"));
    home.run("edit").succeeds();
    assert_eq!(home.claude("+a").entry("a")["command"], "true");
}

#[test]
fn with_no_master_file_it_starts_from_an_example() {
    let mut home = Home::new();
    home.run("edit").fails(2, &["no editor is set", "EDITOR=nano"]);
    edit_with(&mut home, "true");
    home.run("edit").succeeds().says(&["nothing has changed"]);
    assert!(!home.path(".config/mcpsel/config.json").exists());
    edit_with(&mut home, &replacing(r"\/\/ ", ""));
    home.run("edit").succeeds();
    assert_eq!(
        (&home.listed("")[0]["name"], home.mode(".config/mcpsel/config.json")),
        (&json!("memory"), 0o600)
    );
}
