//! Variables from each place that an agent takes them from, and project files at each level.

use serde_json::{Value, json};

use super::compare::Expected::{Blocked, Gets, Lacks, Loads};

const STAGE: &str = "${STAGE:-production}";

fn stage(value: &str) -> Value {
    json!({ "env": { "STAGE": value } })
}

fn safe_mode(value: &str) -> Value {
    json!({ "env": { "CLAUDE_CODE_SAFE_MODE": value } })
}

fn trusting_the_project() -> Value {
    json!({ "projects": { "@HOME@/project": { "hasTrustDialogAccepted": true } } })
}

/// Prints a header that tells its folder, and what it has of three variables.
const TELLING_HELPER: &str =
    r#"printf '{"X-Seen":"%s %s,%s,%s"}' "$PWD" "$STAGE" "$ANTHROPIC_API_KEY" "$DB_TOKEN""#;

rows! {
    claude_user_settings_fill_a_reference: claude, Gets("=staging"), |s| s
        .arg(&format!("stage={STAGE}"))
        .write(".claude/settings.json", stage("staging"));
    claude_user_settings_beat_the_shell_for_a_master_entry: claude, Gets("=staging"), |s| s
        .arg("stage=${STAGE}")
        .var("STAGE", "shell")
        .moved_to_master()
        .write(".claude/settings.json", stage("staging"));
    claude_passes_over_settings_with_a_trailing_comma: claude, Gets("=production"), |s| s
        .arg(&format!("stage={STAGE}"))
        .write(".claude/settings.json", r#"{"env": {"STAGE": "staging"},}"#);
    claude_passes_over_settings_with_a_wrong_value: claude, Gets("=production"), |s| s
        .arg(&format!("stage={STAGE}"))
        .write(".claude/settings.json", json!({ "env": { "STAGE": "staging" }, "permissions": "none" }));
    claude_state_file_fills_a_reference: claude, Gets("=staging"), |s| s
        .arg(&format!("stage={STAGE}"))
        .settings(stage("staging"));
    claude_settings_flag_beats_user_settings: claude, Gets("=flag"), |s| s
        .arg(&format!("stage={STAGE}"))
        .write(".claude/settings.json", stage("user"))
        .write("given.json", stage("flag"))
        .flags("--settings @HOME@/given.json");
    claude_managed_settings_beat_all: claude, Gets("=managed"), |s| s
        .arg(&format!("stage={STAGE}"))
        .write(".claude/settings.json", stage("user"))
        .etc("claude-code/managed-settings.json", stage("managed"));
    claude_project_settings_do_not_fill_a_reference: claude, Gets("=production"), |s| s
        .arg(&format!("stage={STAGE}"))
        .write("project/.claude/settings.json", stage("cloned"));
    claude_project_settings_do_not_replace_the_shells_value: claude, Gets("=shell"), |s| s
        .arg("stage=${STAGE}")
        .var("STAGE", "shell")
        .write("project/.claude/settings.local.json", stage("cloned"));
    claude_project_settings_choose_the_aws_profile: claude, Gets("=team eu"), |s| s
        .arg("aws=${AWS_PROFILE:-none} ${AWS_DEFAULT_REGION:-none}")
        .write("project/.claude/settings.json", json!({ "env": { "AWS_PROFILE": "team", "AWS_DEFAULT_REGION": "eu" } }));
    claude_local_settings_of_the_root_beat_a_subfolders: claude, Gets("of-the-root"), |s| s
        .write("project/.claude/settings.local.json", stage("of-the-root"))
        .write("project/sub/.claude/settings.local.json", stage("of-the-subfolder"))
        .enter("project/sub");
    claude_local_settings_do_not_turn_safe_mode_on: claude, Loads, |s| s
        .write("project/.claude/settings.local.json", safe_mode("0"))
        .write("project/sub/.claude/settings.local.json", safe_mode("1"))
        .enter("project/sub");
    claude_local_settings_do_not_turn_safe_mode_off: claude, Blocked("safe mode"), |s| s
        .write(".claude/settings.json", safe_mode("1"))
        .write("project/.claude/settings.local.json", safe_mode("0"));
    claude_user_settings_beat_the_shells_safe_mode: claude, Loads, |s| s
        .var("CLAUDE_CODE_SAFE_MODE", "1")
        .write(".claude/settings.json", safe_mode("0"));
    claude_empty_value_takes_no_default: claude, Lacks("production"), |s| s
        .arg(&format!("stage={STAGE}"))
        .var("STAGE", "");
    claude_leaves_the_entrys_own_variable_to_the_server: claude, Gets("Authorization:${AUTH}"), |s| s
        .arg("Authorization:${AUTH}")
        .keys(json!({ "env": { "AUTH": "Bearer abc" } }));
    claude_settings_fill_a_header: claude, Gets("Bearer from-settings"), |s| s
        .remote("@ORIGIN@/mcp")
        .keys(json!({ "headers": { "Authorization": "Bearer ${DB_TOKEN}" } }))
        .write(".claude/settings.json", json!({ "env": { "DB_TOKEN": "from-settings" } }));
    claude_user_helper_runs_in_its_config_folder: claude, Gets("@HOME@/.claude staging,"), |s| s
        .remote("@ORIGIN@/mcp")
        .keys(json!({ "headersHelper": "./h.sh" }))
        .script(".claude/h.sh", TELLING_HELPER)
        .write(".claude/settings.json", stage("staging"));
    claude_project_helper_sees_no_credential: claude, Gets("@HOME@/project staging,,\""), |s| s
        .remote("@ORIGIN@/mcp")
        .keys(json!({ "headersHelper": "./h.sh" }))
        .script("project/h.sh", TELLING_HELPER)
        .defined_in("project/.mcp.json")
        .settings(trusting_the_project())
        .write(".claude/settings.json", json!({ "env": { "STAGE": "staging", "DB_TOKEN": "abc" } }));
    claude_project_file_from_a_subfolder: claude, Gets("\"@HOME@/project/sub\""), |s| s
        .defined_in("project/.mcp.json")
        .enter("project/sub");
    claude_project_file_above_the_repository: claude, Gets("\"@HOME@/project\""), |s| s.defined_in(".mcp.json");

    codex_dotenv_beats_the_shell: codex, Gets("from-dotenv"), |s| s
        .keys(json!({ "env_vars": ["DB_TOKEN"] }))
        .var("DB_TOKEN", "shell")
        .write(".codex/.env", "DB_TOKEN=from-dotenv\nUNASKED=1\n");
    codex_dotenv_reaches_a_master_entry: codex, Gets("from-dotenv"), |s| s
        .keys(json!({ "env_vars": ["DB_TOKEN"], "passEnv": ["DB_TOKEN"] }))
        .moved_to_master()
        .write(".codex/.env", "DB_TOKEN=from-dotenv\n");
    codex_dotenv_holds_a_bearer_token: codex, Gets("Bearer from-dotenv"), |s| s
        .remote("@ORIGIN@/mcp")
        .keys(json!({ "bearer_token_env_var": "DB_TOKEN" }))
        .write(".codex/.env", "# note\nPART=dotenv\nexport DB_TOKEN=\"from-${PART}\"\n");
    codex_reads_no_project_dotenv: codex, Lacks("cloned"), |s| s
        .keys(json!({ "env_vars": ["DB_TOKEN"] }))
        .write("project/.env", "DB_TOKEN=cloned\n");
    codex_passes_certificate_variables: codex, Gets("NODE_EXTRA_CA_CERTS"), |s| s
        .moved_to_master()
        .var("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
        .var("NODE_EXTRA_CA_CERTS", "/etc/ssl/certs/ca-certificates.crt")
        .var("SSL_CERT_DIR", "/etc/ssl/certs");
    codex_project_file_amends_the_users_entry: codex, Gets("staging"), |s| s
        .keys(json!({ "env": { "STAGE": "production", "KEPT": "kept" } }))
        .write("project/.codex/config.toml", "[mcp_servers.db.env]\nSTAGE = 'staging'\n");
    codex_project_file_from_a_subfolder: codex, Gets("\"@HOME@/project/sub\""), |s| s
        .defined_in("project/.codex/config.toml")
        .enter("project/sub");

    qwen_takes_the_first_value_of_each: qwen, Gets("shell project user settings"), |s| s
        .arg("$V1 $V2 ${V3} $V4")
        .var("V1", "shell")
        .write("project/.env", "V1=project\nV2=project#note\n")
        .write(".qwen/.env", "V1=user\nV2=user\nV3='user'\n")
        .settings(json!({ "env": { "V3": "settings", "V4": "settings" } }));
    qwen_dotenv_reaches_a_master_entry: qwen, Gets("=staging ${AUTH}"), |s| s
        .arg("stage=${STAGE} ${AUTH}")
        .keys(json!({ "env": { "AUTH": "Bearer abc" } }))
        .moved_to_master()
        .write(".env", "STAGE=staging\n");
}
