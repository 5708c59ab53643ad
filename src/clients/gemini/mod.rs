//! Gemini CLI.

pub mod adapter;
pub mod extensions;
pub mod installation;
pub mod name_rules;
pub mod placeholders;
pub mod settings;
pub mod slot;
pub mod trust;

use std::path::PathBuf;

use self::trust::Trust;
use crate::base::paths::Context;
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::{self, Member, Node};
use crate::config::filter::matches;
use crate::config::references::syntax::Syntax;
use crate::config::references::variables::{Level, Occasion, Variables, in_dotenv, is_among};
use crate::config::server::{Kind, Server};

const OAUTH: Keys =
    &[("clientId", Key::ClientId), ("clientSecret", Key::ClientSecret), ("scopes", Key::ScopeList)];

/// Qwen Code, a fork, has these too.
pub const KEYS: Keys = &[
    ("cwd", Key::Cwd),
    ("description", Key::Description),
    ("includeTools", Key::Include),
    ("excludeTools", Key::Exclude),
    ("timeout", Key::CallTimeout(Unit::Millis)),
    ("oauth", Key::Nested(OAUTH)),
    ("trust", Key::Foreign),
];

pub static DIALECT: Dialect = Dialect {
    name: "gemini",
    keys: &[USUAL, KEYS, &[("type", Key::Type)]],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { bare: true, defaults: true, ..Syntax::PLAIN },
    user_files: |context| vec![home(context).join("settings.json")],
    project_files: &[".gemini/settings.json"],
    recognises: |root| {
        let signs = ["mcp", "context", "contextFileName", "general", "security", "selectedAuthType", "ui"];
        root.get("mcpServers").is_some() && signs.iter().any(|key| root.get(key).is_some())
    },
    variables,
    adjust,
    ..Dialect::BASE
};

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("GEMINI_CLI_HOME", "").join(".gemini")
}

/// Gemini stores these paths in lower case where the system ignores case.
pub fn trust(context: &Context) -> Trust {
    let moved = context.var_path("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let file = moved.unwrap_or_else(|| home(context).join("trustedFolders.json"));
    Trust::listed_in(&file, &context.cwd, context.os.ignores_case)
}

/// Gemini gives a server no variable with such a name, unless the entry sets it.
const WITHHELD: &str = "*TOKEN* *SECRET* *PASSWORD* *PASSWD* *KEY* *AUTH* *CREDENTIAL* *CREDS* *PRIVATE* *CERT* \
    DATABASE_URL NODE_OPTIONS PYTHONPATH";

/// Gemini reads one `.env`: the nearest from the current folder up, else the user's. It gives way to the shell,
/// and in a folder that is not trusted none is read.
fn variables(Occasion { context, launch, .. }: Occasion) -> Variables {
    let own = home(context);
    let settings = document::read_or_skip(own.join("settings.json"));
    let setting = |path: &[&str]| settings.as_ref()?.at(path);
    let has_flag = |name| launch.is_some_and(|launch| launch.flag(name).is_some());
    let skips_question = setting(&["security", "folderTrust", "enabled"]).and_then(Node::as_bool)
        == Some(false)
        || context.var("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true")
        || has_flag("--skip-trust");
    let is_trusted = (launch.is_some() && skips_question) || matches!(trust(context), Trust::Trusted);
    let skips_plain = has_flag("--ignore-env")
        || setting(&["advanced", "ignoreLocalEnv"]).and_then(Node::as_bool) == Some(true);

    let users = [own.join(".env"), own.with_file_name(".env")];
    let nearer =
        context.cwd.ancestors().flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let nearer = nearer.filter(|file| {
        is_trusted && (!skips_plain || file.ends_with(".gemini/.env") || users.contains(file))
    });
    let mut variables = Variables { is_inherited: |name| !is_among(WITHHELD, name), ..Variables::default() };
    if let Some(file) =
        nearer.chain(users.clone()).find(|file| file.exists()).filter(|_| is_trusted || launch.is_none())
    {
        let mut pairs = in_dotenv(&file);
        let excluded = excluded_from_plain_dotenv(settings.as_ref());
        pairs.retain(|name, _| {
            context.var(name).is_none()
                && (file.ends_with(".gemini/.env") || !excluded.contains(&name.as_str()))
        });
        variables.fill(context, if users.contains(&file) { Level::User } else { Level::Project }, pairs);
    }
    variables
}

/// The variables that are not taken from a `.env` that the project's own programs may read too.
pub fn excluded_from_plain_dotenv(settings: Option<&Node>) -> Vec<&str> {
    let list = settings.and_then(|root| root.at(&["advanced", "excludedEnvVars"]));
    list.map_or_else(|| vec!["DEBUG", "DEBUG_MODE"], |list| list.items().filter_map(Node::as_str).collect())
}

/// Whether a settings file keeps the server from loading.
pub fn excludes(settings: &Node, name: &str) -> bool {
    let is_listed = |path: &[&str]| settings.strings_at(path).any(|pattern| matches(pattern, name));
    let has_allow_list = settings.strings_at(&["mcp", "allowed"]).next().is_some();
    is_listed(&["mcp", "excluded"]) || (has_allow_list && !is_listed(&["mcp", "allowed"]))
}

pub fn adjust(root: &Node, entry: &Member, server: &mut Server) {
    let switches = root.source.path.with_file_name("mcp-server-enablement.json");
    let switches = document::read_or_skip(switches);
    let switch = switches.and_then(|root| root.at(&[&entry.name().to_lowercase(), "enabled"])?.as_bool());
    server.options.disabled |= switch == Some(false) || excludes(root, entry.name());
    // An included tool may be written as `name(arguments)`.
    let name_only = |tool: &String| tool.split('(').next().unwrap_or(tool).to_owned();
    if let Some(include) = &mut server.options.filter.include {
        *include = include.iter().map(name_only).collect();
    }
}
