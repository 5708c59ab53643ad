//! The credentials that Claude Code keeps from servers. mcpsel must not hand them over in its place.

use crate::base::problem::{Problem, Result};
use crate::config::references::variables::is_among;
use crate::config::server::{Field, Server};

/// Claude blanks these in a remote server's address and headers.
const GUARDED: &str = "ANTHROPIC_*API_KEY ANTHROPIC_*_TOKEN CLAUDE_*_TOKEN CARGO_REGISTRIES_*_TOKEN \
    SELF_HOSTED_RUNNER_*_SECRET ANTHROPIC_CUSTOM_HEADERS AWS_SECRET_ACCESS_KEY \
    AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_CONTAINER_CREDENTIALS_FULL_URI \
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AZURE_CLIENT_SECRET MSI_SECRET \
    GOOGLE_APPLICATION_CREDENTIALS NPM_TOKEN NODE_AUTH_TOKEN PYPI_TOKEN CARGO_REGISTRY_TOKEN CONAN_PASSWORD \
    ACTIONS_RUNTIME_TOKEN DEFAULT_WORKFLOW_TOKEN MCP_CLIENT_SECRET MCP_XAA_IDP_CLIENT_SECRET CLAUDE_CODE_CLIENT_KEY";

fn is_guarded(variable: &str) -> bool {
    let upper = variable.to_ascii_uppercase();
    is_among(GUARDED, upper.strip_prefix("INPUT_").unwrap_or(&upper))
}

/// Refuses a server that would be sent one of the guarded credentials.
pub fn check(name: &str, server: &Server) -> Result<()> {
    for (field, value) in server.values() {
        let is_sent = matches!(field, Field::Url | Field::Header(_) | Field::OAuth);
        if let Some(variable) = value.variables().find(|name| is_sent && is_guarded(name)) {
            return Err(Problem::new(format!("`{field}` would send {variable} to a remote server"))
                .about_server(name)
                .at(value.place.clone())
                .help("Claude Code never sends this credential to an MCP server, and mcpsel keeps that guard")
                .help(
                    "if the server is meant to have it, use a variable of another name in the master file",
                ));
        }
    }
    Ok(())
}

/// Whether Claude keeps this variable from the `headersHelper` of a project's file.
pub fn is_credential(name: &str, value: &str) -> bool {
    const WORDS: &str = "*TOKEN *SECRET *SECRETS *PASSWORD PASSWD PASSPHRASE PASS PWD KEY APIKEY AUTH CREDENTIAL \
        CREDENTIALS PAT COOKIE DSN JWT WEBHOOK";
    const NAMES: &str = "*CONNECTION_STRING ANTHROPIC_CUSTOM_HEADERS";
    let has_password = value.split_once("://").is_some_and(|(_, rest)| {
        rest.split('/')
            .next()
            .and_then(|authority| authority.split_once('@'))
            .is_some_and(|(user, _)| user.contains(':'))
    });
    let is_exempt = is_among("PWD GIT_CONFIG_KEY_* *_PROXY", name);
    !is_exempt && (has_password || is_among(NAMES, name) || name.split('_').any(|word| is_among(WORDS, word)))
}
