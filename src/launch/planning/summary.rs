//! A planned server in the user's words, for `++dry` and `list NAME`. No configured value is in them.

use crate::base::text::{counted, without_secret};
use crate::clients::agent::chosen::Need;
use crate::clients::agent::plan::{Planned, Route};
use crate::config::server::{Field, Share, Transport, abridged};

pub fn is_run_by_mcpsel(planned: &Planned) -> bool {
    matches!(planned.route, Route::Relay | Route::OnDemand)
}

/// What the server is: its program or address, the names of its values, and its tool filter.
pub fn definition(planned: &Planned) -> Vec<String> {
    let server = &planned.chosen.server;
    let mut parts = vec![match &server.transport {
        Transport::Stdio { command, args, .. } => {
            let outline = command.outline();
            let program = without_secret(outline.split_whitespace().next().unwrap_or_default());
            format!("{program}{}", if args.is_empty() && program == outline { "" } else { " …" })
        }
        Transport::Remote(remote) => abridged(&remote.url.outline()),
        Transport::Cli { tools, .. } => counted(tools.len(), "command"),
    }];
    let values = server.values();
    let names = values.iter().filter_map(|(field, _)| {
        if let Field::Env(name) | Field::Header(name) = field { Some(*name) } else { None }
    });
    let filter = &server.options.filter;
    let list =
        |label: &str, items: Vec<&str>| (!items.is_empty()).then(|| format!("{label} {}", items.join(",")));
    parts.extend(list("with", names.collect()));
    parts.extend(list("only", filter.include.iter().flatten().map(String::as_str).collect()));
    parts.extend(list("less", filter.exclude.iter().map(String::as_str).collect()));
    parts
}

/// What happens to the server, beyond being started at the launch as it is defined.
pub fn treatment(planned: &Planned) -> Vec<String> {
    let options = &planned.chosen.server.options;
    let start = match planned.route {
        Route::Direct => None,
        Route::Own => Some("from the agent's own config"),
        Route::Helper => Some("mcpsel supplies its headers"),
        Route::Shim => options.sandbox.is_none().then_some("mcpsel fills in its values"),
        Route::Relay => options.lazy.map(|_| "starts at first use"),
        Route::OnDemand => Some("loaded when the model needs it"),
    };
    let sharing = options.share.map(|share| match share {
        Share::Project => "shared in this work tree",
        Share::User => "shared by all sessions",
    });
    let mut parts = Vec::from_iter(
        start
            .into_iter()
            .chain(sharing)
            .chain(options.sandbox.as_ref().map(|_| "sandboxed"))
            .map(String::from),
    );
    parts.extend(planned.chosen.pin.as_ref().map(|pin| format!("pinned at {}", pin.version())));
    if planned.start_check.is_some() && planned.chosen.need == Need::Required {
        parts.push(if options.lazy.is_some() { "needed once it is called" } else { "required" }.to_owned());
    }
    parts
}
