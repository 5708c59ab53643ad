//! Codex.

pub mod adapter;
pub mod requirements;
pub mod settings;

use std::path::{Path, PathBuf};

use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, Unit, defined_only};
use crate::config::document::{self, Format, Node};
use crate::config::references::variables::{Level, Occasion, Variables, dotenv_text, is_among};
use crate::config::server::Kind;

const OAUTH: Keys = &[
    ("client_id", Key::ClientId),
    ("client_secret", Key::ClientSecret),
    ("callback_port", Key::CallbackPort),
];

/// The only variables that Codex gives a local server, unless its entry asks for more.
pub const INHERITED: [&str; 22] = [
    "HOME",
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "TZ",
    "TMPDIR",
    "LANG",
    "LC_ALL",
    "TERM",
    "__CF_USER_TEXT_ENCODING",
    "CODEX_CA_CERTIFICATE",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "PIP_CERT",
    "BUNDLE_SSL_CA_CERT",
    "npm_config_cafile",
    "NPM_CONFIG_CAFILE",
];

const KEYS: Keys = &[
    ("command", Key::Command),
    ("args", Key::Args),
    ("env", Key::Env),
    ("env_vars", Key::PassEnv),
    ("cwd", Key::Cwd),
    ("url", Key::Url),
    ("http_headers", Key::Headers),
    ("env_http_headers", Key::HeaderVars),
    ("bearer_token_env_var", Key::BearerVar),
    ("http_headers_helper", Key::HeadersHelper),
    ("oauth", Key::Nested(OAUTH)),
    ("scopes", Key::ScopeList),
    ("enabled", Key::Enabled),
    ("enabled_tools", Key::Include),
    ("disabled_tools", Key::Exclude),
    ("startup_timeout_sec", Key::StartTimeout(Unit::Seconds)),
    ("startup_timeout_ms", Key::StartTimeout(Unit::Millis)),
    ("tool_timeout_sec", Key::CallTimeout(Unit::Seconds)),
    ("tools", Key::Foreign),
];

pub static DIALECT: Dialect = Dialect {
    name: "codex",
    format: Format::Toml,
    servers_at: &[&["mcp_servers"]],
    keys: &[KEYS],
    transports: &[(Kind::Stdio, None), (Kind::Http, None)],
    bare_url: Some(Kind::Http),
    user_files: |context| vec![home(context).join("config.toml")],
    project_files: &[".codex/config.toml"],
    recognises: |root| Format::of(&root.source.path) == Format::Toml && root.get("mcpServers").is_none(),
    project_folders: |context| {
        let files = [Path::new(SYSTEM_FOLDER).join("config.toml"), home(context).join("config.toml")];
        let settings = files.map(|file| document::read_found(&file, Format::Toml).ok().flatten());
        project_folders(&context.cwd, settings.iter().flatten())
    },
    starts_servers_where_launched: true,
    amending_files,
    variables,
    entries: defined_only,
    ..Dialect::BASE
};

pub const SYSTEM_FOLDER: &str = "/etc/codex";

/// The folders from `cwd` up to the nearest with one of the `project_root_markers`. The last of the settings
/// that has such a list counts.
pub fn project_folders<'a, 'n>(cwd: &'a Path, settings: impl Iterator<Item = &'n Node>) -> Vec<&'a Path> {
    let markers = settings.filter_map(|file| file.get("project_root_markers")).last();
    let markers = markers.map_or(vec![".git"], |markers| markers.items().filter_map(Node::as_str).collect());
    let root = cwd.ancestors().position(|folder| markers.iter().any(|marker| folder.join(marker).exists()));
    cwd.ancestors().take(root.unwrap_or(0) + 1).collect()
}

/// The launch's profile, and then the project's files in the folders that the user has told Codex to trust.
fn amending_files(context: &Context) -> Vec<Node> {
    let read = |file: PathBuf| document::read_found(&file, Format::Toml).ok().flatten();
    let launch = context.agent.as_ref().filter(|launch| launch.client == DIALECT.name);
    let has_users = launch.is_none_or(|launch| launch.flag("--ignore-user-config").is_none());
    let read_users = |name: String| has_users.then(|| read(home(context).join(name))).flatten();
    let profile = launch.and_then(|launch| launch.flag("--profile").or(launch.flag("-p"))?.last());
    let profile = profile.and_then(|name| read_users(format!("{}.config.toml", name.display())));
    let layers = [
        profile.clone(),
        read_users("config.toml".to_owned()),
        read(Path::new(SYSTEM_FOLDER).join("config.toml")),
    ];
    let level = |folder: &Path| {
        layers
            .iter()
            .flatten()
            .find_map(|file| file.at(&["projects", &folder.to_string_lossy(), "trust_level"])?.as_str())
    };

    let (folders, main) = ((DIALECT.project_folders)(context), context.main_work_tree());
    let root = folders.last().copied().unwrap_or(&context.cwd);
    let is_trusted = |folder: &&Path| {
        launch.is_some_and(|launch| launch.flag("--trust").is_some())
            || [*folder, root, &context.project, &main].into_iter().find_map(level) == Some("trusted")
    };
    let trusted = folders.iter().copied().rev().filter(is_trusted).map(|folder| folder.join(".codex"));
    let projects = trusted.filter(|folder| *folder != home(context));
    profile.into_iter().chain(projects.filter_map(|folder| read(folder.join("config.toml")))).collect()
}

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("CODEX_HOME", ".codex")
}

/// The `.env` in Codex's home beats the shell. A project's is never read. Codex reads it with this same crate,
/// which fills in `${NAME}`, and it skips the lines that it cannot parse.
fn variables(Occasion { context, .. }: Occasion) -> Variables {
    let text = dotenv_text(&home(context).join(".env"));
    let pairs = dotenvy::from_read_iter(text.as_bytes()).flatten();
    let mut variables = Variables { is_inherited: |name| INHERITED.contains(&name), ..Variables::default() };
    variables.set(Level::User, pairs.filter(|(name, _)| !is_among("CODEX_*", name)));
    variables
}
