//! Whether a server can be shared, and by which sessions.

use std::path::{Component, Path};

use super::examine::{Findings, lists_the_same};
use crate::base::paths::Context;
use crate::config::entry::Entry;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Field, Share};
use crate::config::source::Scope;
use crate::engine::definition::Definition;

/// A tool that speaks of these may take a relative path, or work in the folder that it was started in.
const WORDS_FOR_FILES: [&str; 5] = ["path", "director", "folder", "cwd", "workspace"];
const WORDS_FOR_BROWSING: [&str; 3] = ["browser", "navigate", "screenshot"];

/// A browser has one current page, which sessions would take from each other.
pub fn is_browser(findings: &Findings) -> bool {
    let mut names = findings.tools.all().iter().map(|tool| tool.name.to_lowercase());
    names.any(|name| WORDS_FOR_BROWSING.iter().any(|word| name.contains(word)))
}

/// Whether there is any sign that the server works with the project in which it is started.
pub fn uses_project(context: &Context, entry: &Entry, findings: &Findings) -> bool {
    let leads_into_project = |(field, value): &(Field, &Template)| {
        let is_workspace = |part: &&Part| matches!(part, Part::Workspace | Part::WorkspaceName);
        let text = value.as_text().and_then(|text| text.rsplit('=').next()).unwrap_or_default();
        let is_relative = match Path::new(text).components().next() {
            Some(Component::CurDir | Component::ParentDir) => true,
            Some(Component::Normal(first)) => {
                first != "~" && (*field == Field::Cwd || context.cwd.join(text).exists())
            }
            _ => false,
        };
        is_relative || value.all_parts().iter().any(is_workspace)
    };
    findings.asks_for_roots
        || matches!(entry.source.scope, Scope::Local | Scope::Project)
        || entry.server().is_ok_and(|server| server.values().iter().any(leads_into_project))
}

/// Starts the server as it would be shared, which is with few variables and perhaps in another folder. The error
/// says why it cannot be.
pub async fn try_out(definition: &Definition, entry: &Entry, findings: &Findings) -> Result<Share, String> {
    let handles_files = findings.tools.all().iter().any(|tool| {
        let text = String::from_utf8_lossy(&tool.json).to_lowercase();
        WORDS_FOR_FILES.iter().any(|word| text.contains(word))
    });
    let is_local =
        handles_files || is_browser(findings) || uses_project(&definition.context, entry, findings);
    let mut reason = String::new();
    for share in [Share::User, Share::Project].into_iter().skip(is_local.into()) {
        let mut shared = definition.clone();
        shared.snapshot.server.options.share = Some(share);
        reason = match lists_the_same(&shared, &findings.tools).await {
            Ok(true) => return Ok(share),
            Ok(false) => "it has other tools".to_owned(),
            Err(failure) => failure.cause().to_string(),
        };
    }
    Err(format!(
        "with only the variables that a shared server gets, {reason}; list those that it needs in `passEnv`"
    ))
}
