//! Skills and plugins in `++`, `list`, `++dry`, TAB and the picker.

use serde_json::json;

use super::{home, summary};
use crate::harness::Home;
use crate::harness::terminal::Terminal;

fn described(home: &Home, name: &str, description: &str) {
    home.write(&format!(".claude/skills/{name}/SKILL.md"), format!("---\ndescription: {description}\n---\n"));
}

fn with_many_skills() -> Home {
    let home = Home::usual();
    (0..300).for_each(|n| described(&home, &format!("s{n}"), &"word ".repeat(n + 1)));
    home
}

#[test]
fn the_listing_has_a_section_for_each_kind_even_with_no_server() {
    let home = Home::new();
    described(&home, "pdf", "\"Fill in \\e[31mforms\"");
    described(&home, "old", "Unused");
    home.write(".claude/skills/bad/SKILL.md", "---\n");
    home.write(
        ".claude/skills/kit/.claude-plugin/plugin.json",
        json!({ "name": "kit", "description": "A kit" }),
    );
    home.write(".claude/skills/kit/commands/go.md", "---\ndescription: Go on with it\n---\n");
    home.write(".agents/skills/xls/SKILL.md", "---\ndescription: Sheets\n---\n");
    home.write(".claude/settings.json", json!({ "skillOverrides": { "old": "off" } }));
    let expected = r"SKILL       SOURCE            EST. TOKENS         DESCRIPTION
+skill/bad  ~/.claude/skills                      (broken) cannot read ~/.claude/skills/bad/SKILL.md: its front matter does not end
+skill/old  ~/.claude/skills           ~4  ██▉    (disabled) Unused
+skill/pdf  ~/.claude/skills           ~7  █████  Fill in \u{1b}[31mforms
+skill/xls  ~/.agents/skills           ~4  ██▉    (only if named) Sheets

PLUGIN       SOURCE  EST. TOKENS         DESCRIPTION
+plugin/kit  claude           ~5  █████  A kit
";
    assert_eq!(home.run("run claude ++").succeeds().stdout, expected);
}

#[test]
fn json_has_each_kind_and_a_groups_members() {
    let home = home();
    home.run("group docs +jira +skill/pdf +-plugin/misc").succeeds().says(&["jira skill/pdf -plugin/misc"]);
    home.run("group docs +skill/pfd").fails(2, &["did you mean `+skill/pdf`?"]);
    let list = home.run("list --json").succeeds().json();
    let selectors =
        |kind: &str| Vec::from_iter(list[kind].as_array().unwrap().iter().map(|row| &row["selector"]));
    assert_eq!(selectors("skills"), ["+skill/deploy", "+skill/lint", "+skill/pdf"]);
    assert_eq!(selectors("plugins"), ["+plugin/kit", "+plugin/misc"]);
    assert_eq!(list["groups"]["docs"], json!(["jira", "skill/pdf"]));
    assert_eq!(home.run("list skill/pdf --json").succeeds().json(), list["skills"][2]);
    assert_eq!(home.run("list docs --json").succeeds().json()["skills"], json!([list["skills"][2]]));
}

#[test]
fn a_terminal_gets_the_costliest_of_a_long_section() {
    let home = with_many_skills();
    Terminal::sh(&home, "mcpsel ++", 120).shows("+skill/s286").shows("and 286 skills with ~");
    assert_eq!(home.run("list skill/").succeeds().stdout.lines().count(), 301);
}

#[test]
fn dry_says_what_is_on_and_off_and_writes_nothing() {
    let home = home();
    let lines = "servers   the agent's own, and any below\nskills    pdf; switched off: deploy lint\nplugins   none; switched off: kit misc\n";
    home.run("run claude +skill/pdf +-plugin/ ++dry").succeeds().says(&[lines]);
    assert_eq!((home.own_files().len(), home.calls().len()), (0, 0));
}

#[test]
fn tab_offers_them() {
    let offered = |home: &Home, line: &str| {
        let lines = home.run(&format!("complete {line}")).succeeds().stdout;
        Vec::from_iter(lines.lines().map(|line| line.split('\t').next().unwrap())).join(" ")
    };
    let home = home();
    for (line, words) in [
        ("claude +s", "+skill/deploy +skill/lint +skill/pdf +slack"),
        ("claude +skill/p", "+skill/pdf"),
        ("claude +-pl", "+-plugin/ +-plugin/kit +-plugin/misc"),
        ("mcpsel use plugin/k", "plugin/kit"),
        ("mcpsel test sk", ""),
    ] {
        assert_eq!(offered(&home, line), words, "{line}");
    }
    let home = with_many_skills();
    assert_eq!(offered(&home, "claude +"), "+jira +miro +old +review +skill/ +slack +work");
    assert_eq!(offered(&home, "claude +skill/").split(' ').count(), 300);
}

#[test]
fn the_picker_ticks_them_and_starts_from_the_last_ticks() {
    let home = home();
    home.run("group safe +-skill/deploy").succeeds();
    for (words, keys, total, expected) in [
        ("+", "skill/pdf ", "the usual servers; only 1 skill, ~76 tokens", "own | -deploy -lint"),
        ("+", "jira plugin/misc ", "only 1 plugin", "jira plugin:misc:miscsrv | -deploy -lint -kit"),
        ("+", "jira plugin/misc skill/pdf safe ", "no server", " | -deploy"),
    ] {
        let mut terminal = Terminal::sh(&home, &format!("mcpsel {words}"), 100);
        terminal
            .shows("Servers, skills and plugins:")
            .press(keys)
            .shows(total)
            .press("\r")
            .shows("agent ran");
        assert_eq!(summary(&home.call()), expected, "{keys}");
    }
}
