//! Credentials that Claude Code blanks in a remote server's address and headers. mcpsel must not hand
//! them over in its place.

use crate::base::problem::{Problem, Result};
use crate::clients::agent::chosen::Chosen;
use crate::config::server::Field;

/// Those of Claude Code's list that are not covered by the patterns in [`is_guarded`].
const NAMES: &str = "ANTHROPIC_CUSTOM_HEADERS AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK \
    AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AZURE_CLIENT_SECRET MSI_SECRET \
    GOOGLE_APPLICATION_CREDENTIALS NPM_TOKEN NODE_AUTH_TOKEN PYPI_TOKEN CARGO_REGISTRY_TOKEN CONAN_PASSWORD \
    ACTIONS_RUNTIME_TOKEN DEFAULT_WORKFLOW_TOKEN MCP_CLIENT_SECRET MCP_XAA_IDP_CLIENT_SECRET CLAUDE_CODE_CLIENT_KEY";

fn is_guarded(variable: &str) -> bool {
    let upper = variable.to_ascii_uppercase();
    let name = upper.strip_prefix("INPUT_").unwrap_or(&upper);
    let patterns = [
        "ANTHROPIC_*API_KEY",
        "ANTHROPIC_*_TOKEN",
        "CLAUDE_*_TOKEN",
        "CARGO_REGISTRIES_*_TOKEN",
        "SELF_HOSTED_RUNNER_*_SECRET",
    ];
    patterns.iter().any(|pattern| crate::config::filter::matches(pattern, name))
        || NAMES.split(' ').any(|known| known == name)
}

pub fn check(chosen: &Chosen) -> Result<()> {
    for (field, value) in chosen.server.values() {
        let is_sent = matches!(field, Field::Url | Field::Header(_) | Field::OAuth);
        if let Some(variable) = value.variables().find(|name| is_sent && is_guarded(name)) {
            return Err(Problem::new(format!("`{field}` would send {variable} to a remote server"))
                .about_server(chosen.name())
                .at(value.place.clone())
                .help("Claude Code never sends this credential to an MCP server, and mcpsel keeps that guard")
                .help(
                    "if the server is meant to have it, use a variable of another name in the master file",
                ));
        }
    }
    Ok(())
}
