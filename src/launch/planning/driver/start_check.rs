//! Choosing who notices that a server of a one-shot run has failed.

use super::Driver;
use crate::clients::agent::chosen::{Chosen, Need};
use crate::clients::agent::one_shot::StartCheck;
use crate::clients::agent::plan::Route;
use crate::clients::agent::route::Routed;
use crate::config::server::{Kind, Remote};

const PROXY_VARIABLES: &str =
    "HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy";

impl Driver<'_> {
    /// Changes the server's route if its check needs that. A check gives way wherever it would change the server's
    /// name, or what the agent's policy makes of it.
    pub(super) fn check_start(&self, chosen: &Chosen, name: &str, routed: &mut Routed) -> Option<StartCheck> {
        let (one_shot, context, line) = (&self.agent.one_shot, self.launch.context, self.launch.line);
        let options = &chosen.server.options;
        let is_one_shot = (one_shot.is_asked_for)(line) && !line.asks_for_help();
        if !is_one_shot || chosen.need == Need::Implied || routed.route == Route::OnDemand {
            return None;
        }
        let is_required = chosen.need == Need::Required;
        // To the agent a lazy server has started, whatever becomes of it.
        if let Some(key) = one_shot.required_key.filter(|_| is_required && options.lazy.is_none()) {
            routed.keys.insert(key.to_owned(), true.into());
            return Some(StartCheck::Agent);
        }
        let adapted = self.adapted(chosen).ok()?;
        let watch = one_shot.watch(context, &adapted.server, is_required);
        if let Some(remote) = chosen.server.remote().filter(|_| routed.route != Route::Relay) {
            // A key that mcpsel does not know may tell the agent where to get a token.
            let may_send_own_token = routed.route == Route::Own || !options.foreign.is_empty();
            let is_comparable = self.connects_as_agent_would(chosen, remote)
                && (!may_send_own_token || !remote.headers.is_empty());
            return is_comparable.then(|| StartCheck::Launch {
                limit: watch.limit,
                agent_may_log_in: (one_shot.may_hold_login)(context, name),
            });
        }
        let watched = self.with_router(chosen.name(), |router| router.watched(&adapted, watch)).ok()?;
        let fits = routed.route == Route::Relay
            || (self.name_on_route(chosen, &watched) == name
                && self.may_stand_in(chosen, name, &watched)
                && (routed.route != Route::Own || self.has_all_own_keys(name, &watched)));
        fits.then(|| *routed = watched).map(|()| StartCheck::Relay)
    }

    /// Whether our entry would have each key of the agent's own that mcpsel does not interpret, such as `trust`.
    fn has_all_own_keys(&self, name: &str, routed: &Routed) -> bool {
        let own = self.adapter.own().into_iter().flat_map(|own| own.named(name));
        own.flat_map(|own| &own.entry.options().foreign)
            .all(|(key, value)| routed.keys.get(key) == Some(value))
    }

    /// Whether a request from this process tells how the agent's will fare.
    fn connects_as_agent_would(&self, chosen: &Chosen, remote: &Remote) -> bool {
        let (context, variables) = (self.launch.context, &chosen.server.variables);
        let has_own_proxy = |name: &str| variables.agents_var(context, name) != std::env::var_os(name);
        // A wrapper may change the variables, and a project's are not to be used before the agent trusts it.
        let has_other_variables = self.launch.line.has_wrapper() || variables.has_project_values();
        let uses_variables = remote.headers_helper.is_some()
            || chosen.server.values().iter().any(|(_, value)| value.as_text().is_none());
        let has_other_proxy =
            PROXY_VARIABLES.split(' ').any(has_own_proxy) || self.launch.line.has("--proxy");
        !(remote.kind() == Kind::Ws || has_other_proxy || (has_other_variables && uses_variables))
    }
}
