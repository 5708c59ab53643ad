//! Claude Code.

pub mod adapter;
pub mod checks;
pub mod guarded_credentials;
pub mod plugins;
pub mod settings;
pub mod sources;
pub mod state_file;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::base::glob;
use crate::base::paths::{Context, LaunchingAgent};
use crate::config::dialect::master;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit, keep_empty_values};
use crate::config::document::{self, Format, Node};
use crate::config::references::supplied::over_shell;
use crate::config::references::syntax::Syntax;
use crate::config::references::variables::{Level, Occasion, Variables, in_map, is_among};
use crate::config::server::{Field, Kind};
pub use state_file::{State, state_path, switched_off};

const OAUTH: Keys =
    &[("clientId", Key::ClientId), ("scopes", Key::ScopeLine), ("callbackPort", Key::CallbackPort)];

pub static DIALECT: Dialect = CLAUDE;

/// The same, for the entries in a plugin.
pub static PLUGIN_DIALECT: Dialect =
    Dialect { syntax: Syntax { plugin_options: true, ..CLAUDE.syntax }, ..CLAUDE };

const CLAUDE: Dialect = Dialect {
    name: "claude",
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

pub fn config_folder(context: &Context) -> PathBuf {
    context.var_or_home("CLAUDE_CONFIG_DIR", ".claude")
}

/// The folder of an administrator's files.
pub fn managed_folder(context: &Context) -> PathBuf {
    context.os.managed_folder("claude-code", "ClaudeCode")
}

/// An administrator's settings files, the weakest first.
fn managed_paths(context: &Context) -> Vec<PathBuf> {
    let on_disk = ["managed-settings.json", "managed-settings.d/*.json"]
        .map(|files| glob::expand(&managed_folder(context), files));
    on_disk.concat().into_iter().chain([config_folder(context).join("remote-settings.json")]).collect()
}

/// What a project's settings may set before Claude knows whether the project is trusted.
const SET_BEFORE_TRUST: &str =
    "AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION ANTHROPIC_MODEL ANTHROPIC_DEFAULT_*_MODEL";

/// What a project's settings may never set, such as the places of Claude's own files.
const NOT_FOR_PROJECTS: &str = "HOME XDG_* TMPDIR CLAUDE_CONFIG_DIR CLAUDE_CODE_TMPDIR CLAUDE_CODE_SAFE_MODE";

#[derive(Clone, Copy, PartialEq)]
pub enum SettingsOf {
    User,
    Project,
    /// The value of `--settings`.
    Flag,
    Administrator,
}

pub struct SettingsFile {
    pub of: SettingsOf,
    pub root: Node,
}

/// Claude's settings, the weakest first: the user's, the project's, the project's local ones, `--settings`, and
/// an administrator's. Of the local ones, the main checkout's beats the current folder's. `launch` is there if it
/// is Claude that starts.
pub fn settings_files(
    context: &Context,
    launch: Option<&LaunchingAgent>,
    with_project: bool,
) -> Vec<SettingsFile> {
    let flag = |name| launch?.flag(name)?.last()?.to_str();
    let is_on = |source| {
        flag("--setting-sources").is_none_or(|list| list.split(',').any(|listed| listed.trim() == source))
    };
    let users = config_folder(context).join("settings.json");
    let mut all = Vec::new();
    let mut add = |of, root: Option<Node>| all.extend(root.map(|root| SettingsFile { of, root }));
    add(SettingsOf::User, is_on("user").then(|| document::read_or_skip(&users)).flatten());
    if with_project {
        let mut files = vec![
            ("project", context.cwd.join(".claude/settings.json")),
            ("local", context.cwd.join(".claude/settings.local.json")),
            ("local", context.main_work_tree().join(".claude/settings.local.json")),
        ];
        files.dedup();
        for (_, path) in files.iter().filter(|(source, path)| is_on(source) && *path != users) {
            add(SettingsOf::Project, document::read_or_skip(path));
        }
    }
    add(
        SettingsOf::Flag,
        flag("--settings").and_then(|value| {
            if value.trim_start().starts_with('{') {
                return document::parse(Path::new("--settings"), value.to_owned(), Format::Jsonc).ok();
            }
            document::read_or_skip(context.path(value))
        }),
    );
    for path in managed_paths(context) {
        add(SettingsOf::Administrator, document::read_or_skip(path));
    }
    all
}

/// Each `env` beats the shell. That of `.claude.json` is weaker than those of the settings.
///
/// A server inherits them all. References see the project's only in an interactive session, which starts its
/// servers once the user has trusted the folder, and never in a config that is given with `--mcp-config`.
fn variables(Occasion { context, launch, is_thorough }: Occasion) -> Variables {
    let state = is_thorough.then(|| State::read(context).ok().flatten()).flatten();
    let mut layers =
        vec![(Level::User, Vec::from_iter(in_map(state.as_ref().and_then(|state| state.env.as_ref()))))];
    let with_project = launch.is_some() || state.is_some_and(|state| state.is_trusted);
    for SettingsFile { of, root } in settings_files(context, launch, with_project) {
        let level = if of == SettingsOf::Project { Level::Project } else { Level::User };
        layers.push((level, in_map(root.get("env")).collect()));
    }

    let (mut variables, mut before_trust) = (Variables::default(), Variables::default());
    for (level, mut pairs) in layers {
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

/// The servers of `.mcp.json` that the user turned down at Claude's own prompt.
pub fn rejected(context: &Context, state: Option<&State>) -> Vec<String> {
    let settings = settings_files(context, None, true);
    let in_settings =
        settings.iter().flat_map(|file| file.root.strings_at(&["disabledMcpjsonServers"]).map(str::to_owned));
    in_settings.chain(state.into_iter().flat_map(|state| state.rejected.clone())).collect()
}
