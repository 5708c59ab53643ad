//! Messages say what is true, and their advice can be followed as it is written.

use serde_json::json;

use crate::harness::Home;

#[test]
fn a_name_in_advice_is_one_shell_word() {
    let home = Home::new();
    let (cat, other) = (json!({ "command": "cat" }), json!({ "command": "true" }));
    home.write(
        ".mcp-master.json",
        json!({ "mcpServers": { "R&D (new)": cat, "-x": cat }, "groups": { "a;b": ["R&D (new)"] } }),
    );
    home.write(".cursor/mcp.json", json!({ "mcpServers": { "$db": cat } }));
    home.write(".kiro/settings/mcp.json", json!({ "mcpServers": { "$db": other } }));
    for (line, advice) in [
        ("run claude '+R&D-(new):'", "`mcpsel tools 'R&D-(new)'` lists them"),
        ("run claude +-x:", "`mcpsel tools +-x` lists them"),
        ("run claude '+R&D-(now)'", "did you mean `'+R&D-(new)'`?"),
        ("run claude '+R&D-(new)@cursor'", "did you mean `'+R&D-(new)@master'`?"),
        ("run claude '+-R&D-(new):tool'", "put `'+R&D-(new)'` first"),
        ("run claude '+a;b:tool'", "`mcpsel list 'a;b'` shows"),
        ("run claude '+$db'", "'+$db@kiro'  is the one at"),
        ("list 'R&D (new)'", "run `mcpsel test 'R&D-(new)'`"),
        ("list 'a;b'", "run `mcpsel test '+a;b'`"),
        ("log 'R&D (new)'", "`mcpsel test 'R&D-(new)'` shows why"),
        ("remove 'R&D (now)'", "did you mean `'R&D-(new)'`?"),
        ("add 'a;b' -- cat", "first run `mcpsel remove 'a;b'`"),
        ("group 'a;b' '+R&D-(new)' '+a;b'", "`mcpsel group 'a;b' '+a;b' …`"),
        ("import '$d@kiro'", "`'$db@kiro'`"),
    ] {
        home.run(line).says(&[advice]);
    }
}
