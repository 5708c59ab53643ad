//! Qwen Code, a fork of Gemini CLI: its dialect, and the variables that its files add.

pub mod adapter;
pub mod addons;
mod conversations;
pub mod files;

use super::agent::Owner;
use super::gemini;
use super::gemini::trust::Trust;
use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, USUAL, Unit};
use crate::config::references::server_variables::over_shell;
use crate::config::references::syntax::Syntax;
use crate::config::references::template::Part;
use crate::config::references::variables::{
    Level, Values, Variables, VariablesRequest, in_dotenv, in_map, is_among,
};
use crate::config::server::Kind;

pub static DIALECT: Dialect = Dialect {
    name: files::NAME,
    keys: &[
        USUAL,
        gemini::KEYS,
        &[("httpUrl", Key::HttpUrl), ("discoveryTimeoutMs", Key::StartTimeout(Unit::Millis))],
    ],
    bare_url: Some(Kind::Sse),
    syntax: Syntax { bare: true, ..Syntax::PLAIN },
    user_files: |context| vec![files::users_settings(context)],
    project_files: &[files::PROJECT_SETTINGS],
    variables,
    adjust: gemini::adjust,
    ..Dialect::BASE
};

/// Variables that make a program load code. Qwen takes them from no file.
const LOADERS: &str = "NODE_OPTIONS NODE_PATH NODE_REPL_EXTERNAL_MODULE OPENSSL_CONF LD_PRELOAD LD_AUDIT \
    DYLD_INSERT_LIBRARIES BASH_ENV BASH_FUNC_* ZDOTDIR NPM_CONFIG_NODE?OPTIONS NPM_CONFIG_*CONFIG \
    NPM_CONFIG_SCRIPT?SHELL NPM_CONFIG_PREFIX NPM_CONFIG_NODE?GYP NPM_CONFIG_INIT?MODULE";

/// Variables that name a program, a certificate or one of Qwen's files. Only the user's own `.env` may set them.
const ONLY_FOR_USERS: &str = "QWEN_HOME QWEN_RUNTIME_DIR QWEN_CODE_*_PATH QWEN_SANDBOX* QWEN_TLS_INSECURE SANDBOX* DEV \
    NODE_TLS_REJECT_UNAUTHORIZED NODE_EXTRA_CA_CERTS NODE_GYP_FORCE_PYTHON SSL_CERT_* *_CA_BUNDLE CURL_HOME WGETRC \
    PIP_CERT PIP_CONFIG_FILE GIT_SS* GIT_CONFIG_* GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_PROXY_COMMAND GIT_EXTERNAL_DIFF \
    GIT_*EDITOR *_ASKPASS NPM_CONFIG_CA NPM_CONFIG_CAFILE NPM_CONFIG_STRICT?SSL NPM_CONFIG_PYTHON NPM_CONFIG_GIT \
    XDG_CONFIG_HOME XDG_CACHE_HOME TMPDIR TMP TEMP LESSOPEN LESSCLOSE PYTHON PYTHONSTARTUP VISUAL EDITOR BROWSER";

const NOT_FOR_SETTINGS: &str = "PATH HOME ENV LD_LIBRARY_PATH DYLD_LIBRARY_PATH QWEN_SERVER_TOKEN";

/// The first value wins: the shell's, the nearest project `.env`, the user's `.env` files, and then `env` in the
/// settings of an administrator, the project and the user.
fn variables(VariablesRequest { context, launch, .. }: VariablesRequest) -> Variables {
    let settings = files::settings(context);
    let checks_trust = files::checks_trust(&settings);
    let is_trusted = (launch.is_some() && !checks_trust) || matches!(files::trust(context), Trust::Trusted);

    let mut variables = Variables::default();
    let folders = context.cwd.ancestors().take_while(|folder| is_trusted && *folder != context.home);
    let mut nearer = folders.flat_map(|folder| [folder.join(".qwen/.env"), folder.join(".env")]);
    if let Some(file) = nearer.find(|file| file.exists()) {
        let excluded = gemini::excluded_from_plain_dotenv(&settings);
        let mut pairs = in_dotenv(&file);
        pairs.retain(|name, _| file.ends_with(".qwen/.env") || !excluded.contains(&name.as_str()));
        pairs.retain(|name, _| !is_among(LOADERS, name) && !is_among(ONLY_FOR_USERS, name));
        variables.fill(context, Level::Project, pairs);
    }
    for folder in [&files::home(context), &context.home.join(".qwen"), &context.home] {
        let pairs = in_dotenv(&folder.join(".env")).into_iter().filter(|(name, _)| !is_among(LOADERS, name));
        variables.fill(context, Level::User, pairs);
    }
    let in_users_files = variables.users.clone();
    for layer in settings.iter().rev().filter(|layer| is_trusted || layer.owner != Owner::Project) {
        let pairs = in_map(layer.root.get("env"))
            .filter(|(name, _)| {
                ![LOADERS, ONLY_FOR_USERS, NOT_FOR_SETTINGS].iter().any(|list| is_among(list, name))
            })
            .map(|(name, value)| (name, filled_in(&value, &in_users_files, context)));
        variables.fill(context, layer.level(), pairs);
    }
    variables
}

/// A setting's text with its references filled in. One to an unset variable stays as it is written.
fn filled_in(text: &str, values: &Values, context: &Context) -> String {
    // Read as a script, each reference keeps its spelling.
    let Ok(template) = DIALECT.syntax.parse(text, true) else { return text.to_owned() };
    let pieces = template.parts().iter().map(|part| match part {
        Part::Text(text) => Some(text.clone()),
        Part::ScriptVar { name, written } => Some(
            over_shell(Some(values), context, name)
                .map_or_else(|| written.clone(), |value| value.to_string_lossy().into_owned()),
        ),
        _ => None,
    });
    pieces.collect::<Option<_>>().unwrap_or_else(|| text.to_owned())
}
