//! Gemini CLI: its dialect, and the variables that its `.env` adds.

pub mod adapter;
pub mod addons;
mod conversations;
pub mod extensions;
pub mod files;
pub mod name_rules;
pub mod placeholders;
pub mod sending;
pub mod settings;
pub mod setup;
pub mod slot;
pub mod trust;

use std::cell::LazyCell;

use trust::Trust;

use super::agent::{Layers, Owner};
use crate::config::dialect::spec::{Dialect, Key, Keys, USUAL, Unit};
use crate::config::document::{Member, Node};
use crate::config::filter::matches;
use crate::config::references::syntax::Syntax;
use crate::config::references::variables::{Level, Variables, VariablesRequest, in_dotenv, is_among};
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
    name: files::NAME,
    keys: &[USUAL, KEYS, &[("type", Key::Type)]],
    transports: &[(Kind::Stdio, None), (Kind::Http, Some("http")), (Kind::Sse, Some("sse"))],
    syntax: Syntax { bare: true, defaults: true, ..Syntax::PLAIN },
    user_files: |context| vec![files::users_settings(context)],
    project_files: &[files::PROJECT_SETTINGS],
    recognises: |root| {
        let signs = ["mcp", "context", "contextFileName", "general", "security", "selectedAuthType", "ui"];
        root.get("mcpServers").is_some() && signs.iter().any(|key| root.get(key).is_some())
    },
    variables,
    adjust,
    ..Dialect::BASE
};

/// Gemini gives a server no variable with such a name, unless the entry sets it.
const WITHHELD: &str = "*TOKEN* *SECRET* *PASSWORD* *PASSWD* *KEY* *AUTH* *CREDENTIAL* *CREDS* *PRIVATE* *CERT* \
    DATABASE_URL NODE_OPTIONS PYTHONPATH";

/// Gemini reads one `.env`: the nearest from the current folder up, else the user's. It gives way to the shell,
/// and in a folder that is not trusted none is read.
fn variables(VariablesRequest { context, launch, .. }: VariablesRequest) -> Variables {
    let own = files::home(context);
    let settings = files::settings(context);
    let is_trusted =
        LazyCell::new(|| matches!(files::trust(context, &settings, launch.is_some()), Trust::Trusted));
    let skips_plain = context.has_flag(files::NAME, "--ignore-env")
        || advanced_setting(&settings, "ignoreLocalEnv").and_then(Node::as_bool) == Some(true);

    let users = [own.join(".env"), own.with_file_name(".env")];
    let nearer =
        context.cwd.ancestors().flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
    let nearer = nearer.filter(|file| {
        (!skips_plain || file.ends_with(".gemini/.env") || users.contains(file))
            && file.exists()
            && *is_trusted
    });
    let mut variables = Variables { is_inherited: |name| !is_among(WITHHELD, name), ..Variables::default() };
    if let Some(file) =
        nearer.chain(users.clone()).find(|file| file.exists()).filter(|_| launch.is_none() || *is_trusted)
    {
        let mut pairs = in_dotenv(&file);
        let excluded = excluded_from_plain_dotenv(&settings);
        pairs.retain(|name, _| {
            context.var(name).is_none()
                && (file.ends_with(".gemini/.env") || !excluded.contains(&name.as_str()))
        });
        variables.fill(context, if users.contains(&file) { Level::User } else { Level::Project }, pairs);
    }
    variables
}

fn advanced_setting<'a>(settings: &'a Layers, key: &str) -> Option<&'a Node> {
    settings.roots_of(Owner::User).find_map(|root| root.at(&["advanced", key]))
}

/// The variables that are not taken from a `.env` that the project's own programs may read too.
pub fn excluded_from_plain_dotenv(settings: &Layers) -> Vec<&str> {
    let list = advanced_setting(settings, "excludedEnvVars");
    list.map_or_else(|| vec!["DEBUG", "DEBUG_MODE"], |list| list.items().filter_map(Node::as_str).collect())
}

/// Whether a settings file keeps the server from loading.
fn excludes(settings: &Node, name: &str) -> bool {
    let is_listed = |path: &[&str]| settings.strings_at(path).any(|pattern| matches(pattern, name));
    let has_allow_list = settings.strings_at(&["mcp", "allowed"]).next().is_some();
    is_listed(&["mcp", "excluded"]) || (has_allow_list && !is_listed(&["mcp", "allowed"]))
}

pub fn adjust(root: &Node, entry: &Member, server: &mut Server) {
    let is_switched_off = files::switched_off(root.folder(), entry.name()).is_some();
    server.options.disabled |= is_switched_off || excludes(root, entry.name());
    // An included tool may be written as `name(arguments)`.
    let name_only = |tool: &String| tool.split('(').next().unwrap_or(tool).to_owned();
    if let Some(include) = &mut server.options.filter.include {
        *include = include.iter().map(name_only).collect();
    }
}
