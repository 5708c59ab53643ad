//! Claude Code: its dialect, and the variables that its settings add.

pub mod adapter;
pub mod addons;
pub mod checks;
mod conversations;
pub mod credentials;
pub mod files;
pub mod initialize;
mod one_shot;
mod plugins;
pub mod sending;
pub mod sources;
pub mod state_file;

use std::io::IsTerminal;

use state_file::StateFile;

use crate::config::dialect::master;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit, keep_empty_values};
use crate::config::references::server_variables::over_shell;
use crate::config::references::syntax::Syntax;
use crate::config::references::variables::{Level, Variables, VariablesRequest, in_map, is_among};
use crate::config::server::{Field, Kind};

const OAUTH: Keys =
    &[("clientId", Key::ClientId), ("scopes", Key::ScopeLine), ("callbackPort", Key::CallbackPort)];

pub static DIALECT: Dialect = CLAUDE;

/// The files in which Claude keeps servers.
pub const FILE_NAMES: [&str; 2] = [".claude.json", ".mcp.json"];

/// The same, for the entries in a plugin.
pub static PLUGIN_DIALECT: Dialect =
    Dialect { syntax: Syntax { plugin_options: true, ..CLAUDE.syntax }, ..CLAUDE };

const CLAUDE: Dialect = Dialect {
    name: "claude",
    has_master_entries: true,
    keys: &[
        USUAL,
        &[
            ("type", Key::Type),
            ("headersHelper", Key::HeadersHelper),
            ("oauth", Key::Nested(OAUTH)),
            ("timeout", Key::CallTimeout(Unit::Millis)),
        ],
    ],
    transports: &[
        (Kind::Stdio, None),
        (Kind::Http, Some("http")),
        (Kind::Sse, Some("sse")),
        (Kind::Ws, Some("ws")),
    ],
    syntax: Syntax { defaults: true, ..Syntax::PLAIN },
    expands: |field| field != Field::OAuth,
    project_files: &[".mcp.json"],
    project_folders: |context| context.cwd.ancestors().collect(),
    starts_servers_where_launched: true,
    variables,
    settle: keep_empty_values,
    entries: master::or_bare_map,
    adjust: master::small_timeout,
    ..Dialect::BASE
};

/// What a project's settings may set before Claude knows whether the project is trusted.
const SET_BEFORE_TRUST: &str =
    "AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION ANTHROPIC_MODEL ANTHROPIC_DEFAULT_*_MODEL";

/// What a project's settings may never set, such as the places of Claude's own files.
const NOT_FOR_PROJECTS: &str = "HOME XDG_* TMPDIR CLAUDE_CONFIG_DIR CLAUDE_CODE_TMPDIR CLAUDE_CODE_SAFE_MODE";

/// Each `env` beats the shell. That of `.claude.json` is weaker than those of the settings.
///
/// A server inherits them all. References see the project's only in an interactive session, which starts its
/// servers once the user has trusted the folder, and never in a config that is given with `--mcp-config`.
fn variables(VariablesRequest { context, launch, is_thorough }: VariablesRequest) -> Variables {
    let state = is_thorough.then(|| StateFile::read(context).ok().flatten()).flatten();
    let with_project = launch.is_some() || state.as_ref().is_some_and(|state| state.is_trusted);
    let settings = files::settings(context, launch, with_project);
    let in_state = (Level::User, state.as_ref().and_then(|state| state.env.as_ref()));
    let in_settings = settings.iter().map(|layer| (layer.level(), layer.root.get("env")));

    let mut variables = Variables::default();
    let mut before_trust = Variables::default();
    for (level, env) in [in_state].into_iter().chain(in_settings) {
        let mut pairs: Vec<_> = in_map(env).collect();
        pairs.retain(|(name, _)| level == Level::User || !is_among(NOT_FOR_PROJECTS, name));
        variables.set(level, pairs.clone());
        pairs.retain(|(name, _)| level == Level::User || is_among(SET_BEFORE_TRUST, name));
        before_trust.set(level, pairs);
    }
    let is_headless = launch.is_some_and(|launch| {
        launch.flag("-p").or(launch.flag("--print")).is_some() || !std::io::stdout().is_terminal()
    });
    variables.for_own_files = is_headless.then(|| before_trust.process.clone());
    variables.for_given_config = Some(before_trust.process);
    let allow_list = over_shell(Some(&variables.process), context, "CLAUDE_CODE_MCP_ALLOWLIST_ENV");
    if allow_list.is_some_and(|value| is_among("1 TRUE YES ON", &value.to_string_lossy())) {
        variables.is_inherited = |name| is_among("HOME LOGNAME PATH SHELL TERM USER", name);
    }
    variables
}
