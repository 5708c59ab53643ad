//! Skills and plugins in each real agent, judged by what the model receives and by which hooks run.

use crate::harness::agents::Agent;
use crate::harness::real::offline;

fn alone(name: &'static str) {
    offline(&[name], || {
        let agent = Agent::as_installed(name);
        agent.home.install_skill(name, "pdf");
        agent.home.install_project_skill(name, "deploy");
        agent.home.install_plugin(name, "kit");
        agent.home.install_guard(name, "guard");
        let loaded = agent.loaded("");
        assert!(loaded.bytes > 0 && !loaded.stderr.contains("mcpsel:"));
        let hooks = if name == "codex" { "" } else { "guard kit" };
        assert_eq!(
            [loaded.skills, loaded.servers, loaded.hooks],
            ["deploy guardsk kitsk pdf", "guard kit", hooks]
        );
    });
}

#[test]
fn claude_loads_all_with_no_selector() {
    alone("claude");
}

#[test]
fn codex_loads_all_with_no_selector() {
    alone("codex");
}
