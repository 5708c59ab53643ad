//! Runs the `console` blocks of the README and the guides, and compares their output with the page.
//!
//! A page is one bash session in a scratch home. A line `<!-- $ COMMAND -->` sets the scene without being
//! shown, and must print nothing.

use std::path::Path;

use regex_lite::Regex;

use crate::harness::{Home, MCPSEL, Ran, real};

/// Printed after each command, to tell their outputs apart.
const SEPARATOR: &str = "@@end-of-command@@";

struct Step<'a> {
    command: &'a str,
    output: String,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    let mut in_block = false;
    for line in page.lines() {
        let hidden = line.strip_prefix("<!-- $ ").and_then(|rest| rest.strip_suffix(" -->"));
        if line.starts_with("```") {
            in_block = line == "```console";
        } else if let Some(command) = hidden.or(line.strip_prefix("$ ").filter(|_| in_block)) {
            steps.push(Step { command, output: String::new() });
        } else if in_block {
            steps.last_mut().expect("a block starts with a command").output.extend([line, "\n"]);
        }
    }
    steps
}

/// The text without what differs between runs: times, sizes, pids, digests and the padding around them.
fn steady(text: &str) -> String {
    let varying = [
        (r"\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\d\d:\d\d:\d\d", "[time]"),
        (r"\b[0-9a-f]{16,}\b", "[digest]"),
        (r"\b\d+(\.\d+)? ?(ms|s|kB|MB)\b", "[amount]"),
        (r"\b(session|pid|running\*?) +\d+", "$1 [pid]"),
        (r" +", " "),
        (r" \n", "\n"),
    ];
    varying.iter().fold(text.trim_end().to_owned(), |text, (pattern, stand_in)| {
        Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into_owned()
    })
}

/// A home in which `npx` runs the pinned copies of the real servers, `ssh` stays on this machine, and `cargo run`
/// starts the binary that is built already.
fn newcomers_home() -> Option<Home> {
    let servers = real::tool("mcp-server-memory")?;
    let tools = Path::new(&servers).parent().unwrap();
    let mut home = Home::new();
    home.link("bin/node", tools.join("node"));
    let npx = format!(r#"name=${{2##*/}}; shift 2; exec '{}'/"mcp-$name" "$@""#, tools.display());
    let cargo = r#"[ "$1 $2 $3" = 'run -q --' ] && shift 3 && exec mcpsel "$@""#;
    for (program, script) in
        [("bin/npx", npx.as_str()), ("bin/ssh", r#"shift; exec "$@""#), ("bin/cargo", cargo)]
    {
        home.write(program, format!("#!/bin/sh\n{script}\n"));
        home.set_mode(program, 0o755);
    }
    home.write(
        "project/examples/master.jsonc",
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/master.jsonc")).unwrap(),
    );
    home.set("SHELL", real::shell("bash")?);
    Some(home)
}

fn check(file: &str) {
    let Some(home) = newcomers_home() else { return };
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap();
    let steps = steps(&page);
    assert!(!steps.is_empty(), "{file} has no command");
    let mut script = String::from("exec 2>&1\neval \"$(mcpsel init bash claude)\"\n");
    script.extend(steps.iter().flat_map(|step| [step.command, "\necho ", SEPARATOR, "\n"]));
    let ran = Ran::of(home.command(&home.env["SHELL"]).args(["-c", &script]), "").succeeds();
    let printed =
        ran.stdout.replace(MCPSEL, "/home/me/bin/mcpsel").replace(home.root.to_str().unwrap(), "/home/me");
    let outputs: Vec<_> = printed.split_terminator(&format!("{SEPARATOR}\n")).collect();
    assert_eq!(outputs.len(), steps.len(), "{printed}");
    for (Step { command, output: shown }, output) in steps.iter().zip(outputs) {
        assert!(
            steady(output) == steady(shown),
            "{file}: `{command}` prints\n{output}\nbut the page has\n{shown}"
        );
    }
}

macro_rules! pages {
    ($($test:ident: $file:literal,)*) => {
        const PAGES: &[&str] = &[$($file),*];
        $(#[test] fn $test() { check($file) })*
    };
}

pages! {
    readme: "README.md",
    first_five_minutes: "docs/guides/first-five-minutes.md",
    secrets: "docs/guides/secrets.md",
    skills_and_plugins: "docs/guides/skills-and-plugins.md",
    teams: "docs/guides/teams.md",
    optimize: "docs/guides/optimize.md",
    editors: "docs/guides/editors.md",
    scripts_and_ci: "docs/guides/scripts-and-ci.md",
    other_machines: "docs/advanced/other-machines.md",
    troubleshooting: "docs/guides/troubleshooting.md",
    uninstalling: "docs/guides/uninstalling.md",
}

#[test]
fn every_guide_is_run() {
    for guide in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/guides")).unwrap() {
        let file = format!("docs/guides/{}", guide.unwrap().file_name().display());
        assert!(PAGES.contains(&file.as_str()), "add {file} to `pages!`");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (root, link) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap());
    let anchor = |heading: &str| {
        let text = heading.trim_start_matches(['#', ' ']).to_lowercase();
        text.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let files = ["", "docs", "docs/guides", "docs/advanced"]
        .into_iter()
        .flat_map(|folder| root.join(folder).read_dir().unwrap());
    for page in
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"))
    {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == found[2])
            };
            assert!(
                target.exists() && (found[2].is_empty() || has_heading()),
                "{} in {}",
                &found[0],
                page.display()
            );
        }
    }
}
