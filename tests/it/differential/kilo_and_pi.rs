//! Kilo and pi: their values, their project files, and an administrator's switch.

use serde_json::json;

use super::compare::Expected::{Blocked, Gets, Lacks, LoadsWithoutOther};

rows! {
    kilo_fills_in_a_variable_and_a_file_and_reads_no_dotenv: kilo, Gets("=shell abc"), |s| s
        .arg("stage={env:STAGE} {file:token}")
        .var("STAGE", "shell")
        .write("project/.env", "STAGE=cloned\nONLY_HERE=cloned\n")
        .write(".config/kilo/token", "abc\n");
    kilo_project_file_from_a_subfolder: kilo, Gets("\"@HOME@/project/sub\""), |s| s
        .defined_in("project/.kilo/kilo.json")
        .enter("project/sub");
    kilo_older_and_borrowed_files_stay_out: kilo, LoadsWithoutOther, |s| {
        let other = json!({ "other": s.home.tagged("other") });
        let borrowed = s.file_with(json!({ "borrowed": s.home.tagged("other") }), json!({}));
        s.write("project/.kilocode/mcp.json", json!({ "mcpServers": other })).write("project/opencode.json", borrowed)
    };
    #[cfg(target_os = "linux")]
    kilo_administrators_switch_holds: kilo, Blocked("an administrator's settings exclude it"), |s| s
        .etc("kilo/kilo.json", json!({ "mcp": { "db": { "enabled": false } } }));

    pi_fills_in_variables_and_escapes: pi, Gets("!shell-shell $STAGE ${X:-y}"), |s| s
        .keys(json!({ "env": { "V": "$!$STAGE-${STAGE} $$STAGE ${X:-y}" } }))
        .var("STAGE", "shell");
    pi_fills_in_only_a_tilde_in_arguments: pi, Gets("\"${STAGE}\",\"@HOME@/x\""), |s| s
        .arg("${STAGE}")
        .arg("~/x")
        .var("STAGE", "shell");
    pi_runs_a_command_in_its_own_file: pi, Gets("Bearer abc"), |s| s
        .remote("@ORIGIN@/mcp")
        .keys(json!({ "headers": { "Authorization": "!echo Bearer $(echo abc)" } }));
    pi_reads_no_dotenv: pi, Lacks("cloned"), |s| s.write("project/.env", "STAGE=cloned\n").moved_to_master();
    pi_project_file: pi, Gets("\"@HOME@/project\""), |s| s.defined_in("project/.pi/mcp.json").flags("--approve");
    pi_projects_switch_holds: pi, Blocked("this project's settings"), |s| s
        .write("project/.pi/mcp.json", json!({ "mcpServers": { "db": { "enabled": false } } }))
        .flags("--approve");
    pi_server_of_another_extension_stays_out: pi, LoadsWithoutOther, |s| {
        let other = crate::harness::with(s.home.tagged("other"), json!({ "exposure": "direct" }));
        s.write(".pi/agent/extensions/more.ts", format!("export default (pi) => pi.registerMcpServer('other', {other});"))
    };
}
