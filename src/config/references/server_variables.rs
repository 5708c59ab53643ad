//! The variables that one server gets from a client's files, and which of them the agent supplies itself.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::variables::{Values, Variables};
use crate::base::paths::Context;
use crate::config::filter::matches_any;

/// All that a shared or a sandboxed server inherits. Any other variable could carry an account into it.
const IMPERSONAL: &str = "HOME USER LOGNAME PATH XDG_*_HOME LANG LANGUAGE LC_* TZ \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY DOCKER_API_VERSION \
    DOCKER_DEFAULT_PLATFORM CONTAINER_HOST CONTAINER_CONNECTION";

pub fn is_impersonal(name: &str) -> bool {
    matches_any(IMPERSONAL, name)
}

/// The same for a sandboxed server, which has a home of its own.
pub fn reaches_a_sandbox(name: &str) -> bool {
    is_impersonal(name) && !name.ends_with("HOME")
}

/// This goes with a server's definition to whichever process starts it. It holds secrets, as an entry's own
/// `env` does.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerVariables {
    /// What references stand for, where the environment cannot be relied on to say. `None` is unset.
    pub references: BTreeMap<String, Option<String>>,
    /// What a local server gets beneath the entry's own `env`.
    pub environment: Values,
    /// More of the same, by name only, since the agent has them in its environment.
    pub inherited: BTreeSet<String>,
    /// What `${cmd:}` and `headersHelper` get.
    pub commands: Values,
    /// The launching agent's variables. Only the launch knows them.
    #[serde(skip)]
    pub agents: Option<Arc<Variables>>,
}

impl ServerVariables {
    /// What a reference to the variable stands for.
    pub fn var(&self, context: &Context, name: &str) -> Option<OsString> {
        self.references.get(name).map_or_else(|| context.var(name), |value| value.clone().map(Into::into))
    }

    /// What a local server gets beneath the entry's own `env`.
    pub fn beneath_env(&self, context: &Context) -> impl Iterator<Item = (String, OsString)> {
        let inherited = self.inherited.iter().filter_map(|name| Some((name.clone(), context.var(name)?)));
        inherited.chain(self.environment.iter().map(|(name, value)| (name.clone(), value.into())))
    }

    /// The value that the agent's process will have.
    pub fn agents_var(&self, context: &Context, name: &str) -> Option<OsString> {
        over_shell(self.agents.as_ref().map(|agents| &agents.process), context, name)
    }

    /// Whether the agent has variables from a project's files.
    pub fn has_project_values(&self) -> bool {
        self.agents.as_ref().is_some_and(|agents| agents.process != agents.users)
    }

    /// Takes back what the agent has from a project's files, for a start before the agent has had the chance to
    /// ask whether the project is trusted.
    pub fn drop_project_values(&mut self) {
        let Some(agents) = &self.agents else { return };
        for (name, value) in
            agents.process.iter().filter(|(name, value)| agents.users.get(*name) != Some(value))
        {
            let users = agents.users.get(name).cloned();
            if self.environment.get(name) == Some(value) {
                self.environment.remove(name);
                self.environment.extend(users.clone().map(|users| (name.clone(), users)));
            }
            if self.references.get(name).and_then(Option::as_ref) == Some(value) {
                self.references.remove(name);
                self.references.extend(users.map(|users| (name.clone(), Some(users))));
            }
        }
    }

    /// Whether the agent hands this variable to a server that does not ask for it.
    pub fn agent_hands_down(&self, name: &str) -> bool {
        self.agents.as_ref().is_none_or(|agents| (agents.is_inherited)(name))
    }

    /// Whether a reference to the variable can be left for the agent to fill in.
    pub fn agent_can_fill_in(&self, context: &Context, name: &str) -> bool {
        let seen =
            self.agents.as_ref().map(|agents| agents.for_given_config.as_ref().unwrap_or(&agents.process));
        over_shell(seen, context, name) == self.var(context, name)
    }

    /// Whether the agent, left to itself, gives the server this variable of `environment`. `is_asked_for`
    /// says that the entry names it.
    pub fn agent_supplies(&self, context: &Context, name: &str, is_asked_for: bool) -> bool {
        (is_asked_for || self.agent_hands_down(name))
            && self.agents_var(context, name) == self.environment.get(name).map(Into::into)
    }
}

/// The variable's value when `values` are laid over the shell's.
pub fn over_shell(values: Option<&Values>, context: &Context, name: &str) -> Option<OsString> {
    values.and_then(|values| values.get(name)).map(Into::into).or_else(|| context.var(name))
}
