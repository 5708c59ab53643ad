//! What a policy says about a server, and what follows from that for the server's route.

use crate::base::paths::Context;
use crate::base::problem::{Place, Problem, Result};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::route::Routed;
use crate::config::prepared::PreparedServer;
use crate::config::references::resolve::Resolver;
use crate::config::references::template::Template;
use crate::config::server::{Field, Transport};

/// Whether a rule matches. The order is that of certainty, so `max` means "or" and `min` means "and".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// mcpsel does not know the rule's form, or a value is not known before the server starts.
    Unknown,
    Yes,
}

impl From<bool> for Match {
    fn from(matches: bool) -> Self {
        if matches { Self::Yes } else { Self::No }
    }
}

/// What a rule can match besides the name. A value is `None` if it is not known before the server starts.
pub enum Identity {
    /// The program and its arguments.
    Command(Vec<Option<String>>),
    Url(Option<String>),
}

impl Identity {
    pub fn of(server: &PreparedServer, context: &Context) -> Self {
        let resolver = Resolver::checking(context, server);
        let text = |(field, value): (Field, &Template)| {
            resolver.value(field, value).ok().filter(|_| !value.is_deferred())?.into_string().ok()
        };
        let mut values = server.values().into_iter();
        match server.transport {
            Transport::Remote(_) => Self::Url(values.next().and_then(text)),
            _ => Self::Command(
                values
                    .filter(|(field, _)| matches!(field, Field::Command | Field::Arg(_)))
                    .map(text)
                    .collect(),
            ),
        }
    }
}

pub enum Verdict {
    Allowed,
    /// The problem points to the rule that mcpsel cannot judge.
    Unsure(Problem),
    /// The place is that of the deny rule, or of the allow list that lacks the server.
    Blocked(Place),
}

impl Verdict {
    pub fn unsure_of(rule: Place) -> Self {
        Self::Unsure(Problem::new("mcpsel cannot tell whether the agent's policy allows it").at(rule))
    }
}

const GO_DIRECT: &str = "to let the agent run it directly, launch without `++lazy`, and take `lazy`, `share`, tool filters, \
    `${cmd:}` and `${file:}` out of its entry";

const UNSANDBOX: &str =
    "ask whoever set that rule to allow mcpsel, or take `sandbox` out to run it with all your rights";

pub trait Policy {
    fn verdict(&self, name: &str, server: &PreparedServer) -> Verdict;

    /// Checks the server both as it is defined and as the agent will see it. A rule that mcpsel cannot
    /// judge is left to the agent, but only on a route that shows the agent the real definition.
    fn enforce(&self, chosen: &Chosen, as_launched: &str, routed: &Routed) -> Result<()> {
        // Claude's rules know a plugin's server by its full name alone.
        let full_name = chosen.entry.source.plugin.as_ref().map(|plugin| plugin.full_name(chosen.name()));
        let name = full_name.as_deref().filter(|name| *name == as_launched).unwrap_or(chosen.name());
        let is_sandboxed = chosen.server.options.sandbox.is_some();
        let refusal = match self.verdict(name, &chosen.server) {
            Verdict::Blocked(rule) => Problem::new("the agent's policy does not allow it")
                .at(rule)
                .help("leave it out, or ask whoever set that rule to change it"),
            Verdict::Unsure(problem) if is_sandboxed => problem
                .help("mcpsel has to start a sandboxed server, so the agent could not check its real command")
                .help(UNSANDBOX),
            Verdict::Unsure(problem) if routed.route.hides_definition() => problem
                .help("it would run through mcpsel, so the agent could not check its real command or address")
                .help(GO_DIRECT),
            _ => match self.verdict(as_launched, &routed.seen) {
                Verdict::Blocked(rule) if as_launched != name => Problem::new(format!(
                    "the agent's policy does not allow it under the name `{as_launched}`"
                ))
                .at(rule)
                .help("rename the server, or the agent's own entry of the same name"),
                Verdict::Blocked(rule) if is_sandboxed => Problem::new(
                    "the agent's policy does not allow mcpsel's command, which sets up the sandbox",
                )
                .at(rule)
                .help(UNSANDBOX),
                Verdict::Blocked(rule) => Problem::new(
                    "the agent's policy does not allow mcpsel's command, through which the server would run",
                )
                .at(rule)
                .help(GO_DIRECT)
                .help("or put the same entry in the agent's own config, which is then used as it is"),
                _ => return Ok(()),
            },
        };
        Err(refusal.about_server(chosen.name()))
    }
}
