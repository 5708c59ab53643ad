//! What Gemini's settings and flags mean for a launch: its own servers, and what would keep a selection out.

use std::path::{Path, PathBuf};

use super::placeholders::is_placeholder;
use super::trust::Trust;
use super::{DIALECT, extensions, files};
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::clients::agent::policy::expansion::expand_as_client;
use crate::clients::agent::{Chosen, Exclusion, Launch, Layers, OwnServers, Owner};
use crate::config::document::Node;

/// With this flag, Gemini ignores the lists in its settings, and so our placeholders.
pub const ALLOW: &str = "--allowed-mcp-server-names";

/// The name of the server that `mcp.serverCommand` starts.
const COMMAND_SERVER: &str = "mcp";

pub struct Settings {
    context: Context,
    pub own: OwnServers,
    /// The manifests of the user's extensions.
    pub extensions: Vec<Node>,
    /// The user's own list of names.
    pub allowed_on_the_line: Option<Vec<String>>,
    /// The files and folders that may hold policies or subagents.
    pub rule_paths: Vec<PathBuf>,
}

impl Settings {
    pub fn read(launch: &Launch) -> Result<Self> {
        let context = launch.context;
        let mut own = OwnServers::new(&DIALECT, files::settings(context))?;
        let extensions = extensions::others(context);
        own.add_names(extensions.iter().flat_map(|manifest| manifest.members_at(&["mcpServers"])));
        own.other_names
            .extend(own.layers.setting(&["mcp", "serverCommand"]).map(|_| COMMAND_SERVER.to_owned()));
        Ok(Self {
            context: context.clone(),
            allowed_on_the_line: launch.line.has(ALLOW).then(|| launch.line.listed(ALLOW)),
            rule_paths: rule_paths(launch, &own.layers, &extensions),
            own,
            extensions,
        })
    }

    /// Gemini applies these by itself. They are read so that a launch does not go ahead without a selected server.
    pub fn exclusion(&self, name: &str) -> Option<Exclusion> {
        if let Some(place) = files::switched_off(&files::home(&self.context), name) {
            return Some(Exclusion { owner: Owner::User, place: Some(place) });
        }
        if let Some(allowed) = &self.allowed_on_the_line {
            return allowed.iter().all(|allowed| allowed != name).then_some(Exclusion::BY_FLAG);
        }
        let has_name = |list: &Node| {
            let items = list.items().filter_map(Node::as_str).filter(|item| !is_placeholder(item));
            items.filter_map(|item| expand_as_client(&DIALECT, &self.context, item)).any(|item| item == name)
        };
        // A name must be on every file's allow list. To Gemini, an empty list is no list.
        let excluding = self.own.layers.iter().filter_map(|layer| {
            let excluded = layer.root.at(&["mcp", "excluded"]).filter(|list| has_name(list));
            let allowed = layer.root.at(&["mcp", "allowed"]).filter(|list| list.items().next().is_some());
            Some(Exclusion::by(layer, excluded.or(allowed.filter(|list| !has_name(list)))?))
        });
        excluding.max_by_key(|exclusion| exclusion.owner)
    }

    /// In a folder that the user distrusts, Gemini starts no server. In a new folder it asks.
    pub fn check_trust(&self) -> Result<()> {
        let is_restricted =
            self.context.var("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "false")
                || self.context.is_on("GEMINI_RESTRICTED_MODE");
        let rule = match files::trust(&self.context, &self.own.layers, true) {
            Trust::Distrusted(rule) => Some(rule),
            _ if is_restricted => None,
            _ => return Ok(()),
        };
        Err(Problem::new("Gemini starts no server in a folder that you do not trust")
            .at(rule)
            .help("`/permissions` in Gemini changes that")
            .agents_limit())
    }

    /// A container gets neither our variables nor mcpsel. The Seatbelt sandbox of macOS gets both.
    pub fn check_sandbox(&self, launch: &Launch, needs_extension: bool) -> Result<()> {
        match sandbox_kind(launch, &self.own.layers, "GEMINI_SANDBOX").as_deref() {
            Some("1" | "true" | "sandbox-exec") if self.context.os.has_seatbelt && needs_extension => {
                let shared = launch.servers().find(|chosen| chosen.server.options.share.is_some());
                check_seatbelt(&self.context, shared.map(Chosen::name))
            }
            Some("1" | "true") if self.context.os.has_seatbelt => Ok(()),
            None | Some("" | "0" | "false" | "sandbox-exec") => Ok(()),
            Some(_) if launch.context.is_set("SANDBOX") => Ok(()),
            Some(_) => Err(Problem::new("a selection cannot reach Gemini inside its sandbox container")
                .help("launch with `++none` or `++own`, or without the sandbox")
                .agents_limit()),
        }
    }

    /// `security.allowedExtensions` lists patterns for the places that extensions may come from.
    pub fn check_extension_is_allowed(&self, folder: &Path) -> Result<()> {
        let list = self
            .own
            .layers
            .setting(&["security", "allowedExtensions"])
            .filter(|list| list.items().next().is_some());
        let allows = |pattern: &Node| {
            let pattern = pattern.as_str().and_then(|pattern| regex_lite::Regex::new(pattern).ok());
            pattern.is_some_and(|pattern| pattern.is_match(&folder.to_string_lossy()))
        };
        let Some(list) = list.filter(|list| !list.items().any(allows)) else { return Ok(()) };
        Err(Problem::new("Gemini's settings do not allow mcpsel's extension, which carries the selection")
            .at(list.place())
            .help(format!(
                "add a pattern for {} to that list, or ask your administrator to",
                folder.display()
            ))
            .agents_limit())
    }
}

/// The sandbox that Gemini or Qwen is asked to run in, by a variable, else a flag, else its settings.
pub fn sandbox_kind(launch: &Launch, settings: &Layers, variable: &str) -> Option<String> {
    let setting = settings.setting(&["tools", "sandbox"]).and_then(|sandbox| match sandbox.get("enabled") {
        Some(enabled) if enabled.as_bool() == Some(true) => sandbox.get("command").or(Some(enabled)),
        _ => Some(sandbox),
    });
    let variable = launch.context.var(variable).map(|value| value.to_string_lossy().trim().to_lowercase());
    let flag = launch.line.named("-s --sandbox --no-sandbox").next_back().map(|flag| {
        (flag.name != "--no-sandbox" && !flag.values.iter().any(|value| value == "false")).to_string()
    });
    variable.filter(|kind| !kind.is_empty()).or(flag).or_else(|| Some(setting?.as_text()?.to_owned()))
}

fn rule_paths(Launch { context, line, .. }: &Launch, settings: &Layers, extensions: &[Node]) -> Vec<PathBuf> {
    let folders = [files::home(context), context.cwd.join(".gemini"), files::system_folder(context)];
    let folders = folders.into_iter().chain(extensions.iter().map(|manifest| manifest.folder().to_owned()));
    let usual = folders.flat_map(|folder| ["policies", "agents"].map(|inner| folder.join(inner)));
    let in_settings = settings
        .roots()
        .flat_map(|root| root.strings_at(&["policyPaths"]).chain(root.strings_at(&["adminPolicyPaths"])));
    let given = line.values("--policy --admin-policy").filter_map(|paths| paths.to_str());
    let given = given.flat_map(|paths| paths.split(',')).map(str::trim);
    usual.chain(in_settings.chain(given).map(|path| context.path(path))).collect()
}

/// Gemini's own profiles let a process write neither to mcpsel's state nor to its sockets, and the strict ones hide
/// the extension. What a user's own profile allows is not known.
fn check_seatbelt(context: &Context, shared_server: Option<&str>) -> Result<()> {
    let profile = context.var("SEATBELT_PROFILE").unwrap_or("permissive-open".into());
    match (
        profile.to_str().and_then(|name| name.strip_suffix("-open").or(name.strip_suffix("-proxied"))),
        shared_server,
    ) {
        (Some("strict"), _) => {
            Err(Problem::new("Gemini's strict sandbox hides the extension that carries the selection")
                .help("set SEATBELT_PROFILE=restrictive-open, or launch with `++none` or `++own`")
                .agents_limit())
        }
        (Some("permissive" | "restrictive"), Some(name)) => {
            Err(Problem::new("it cannot be shared from inside Gemini's sandbox")
                .about_server(name)
                .help("remove `share` from the entry, or launch without the sandbox"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::write_record;
    use crate::base::os::Os;

    #[test]
    fn on_macos_a_folder_is_trusted_or_distrusted_in_lower_case() {
        let rules =
            serde_json::json!({ "/users/me/\u{e9}": "TRUST_FOLDER", "/users/me/\u{e9}/bad": "DO_NOT_TRUST" });
        let trust = |os, folder: &str| {
            let (_folder, mut context) = Context::scratch(os);
            context.cwd = folder.into();
            context.added_env.push(("GEMINI_CLI_TRUSTED_FOLDERS_PATH".into(), "~/rules.json".into()));
            write_record(&context.home.join("rules.json"), &rules).unwrap();
            files::trust(&context, &files::settings(&context), false)
        };
        assert!(matches!(trust(Os::MACOS, "/Users/me/\u{c9}/App"), Trust::Trusted));
        assert!(matches!(trust(Os::MACOS, "/Users/me/\u{c9}/Bad"), Trust::Distrusted(_)));
        assert!(matches!(trust(Os::LINUX, "/Users/me/\u{c9}/App"), Trust::Unlisted));
    }

    #[test]
    fn seatbelt_refuses_only_what_its_profile_would_break() {
        let (_folder, mut context) = Context::scratch(Os::MACOS);
        for (profile, shared, is_ok) in [
            ("permissive-open", None, true),
            ("restrictive-proxied", Some("a"), false),
            ("strict-open", None, false),
            ("mine", Some("a"), true),
        ] {
            context.added_env.push(("SEATBELT_PROFILE".into(), profile.into()));
            assert_eq!(check_seatbelt(&context, shared).is_ok(), is_ok, "{profile}");
        }
    }
}
