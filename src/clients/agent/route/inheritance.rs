//! Which of an agent's variables reach its servers, and how the shim or the relay gets those that do not.

use std::collections::BTreeSet;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::clients::agent::chosen::Chosen;
use crate::config::prepared::PreparedServer;
use crate::config::references::server_variables::ServerVariables;
use crate::config::snapshot::Snapshot;

/// What a server's process gets of the agent's environment.
#[derive(Clone, Copy)]
pub enum Inheritance<'a> {
    Everything,
    /// Everything but the variables for which this is true.
    AllBut(&'a dyn Fn(&str) -> bool),
    /// The variables for which this is true, and those that an entry asks for by name.
    Only(&'a dyn Fn(&str) -> bool),
}

/// What mcpsel's own processes read from the environment.
const OWN_VARIABLES: &str = "XDG_CACHE_HOME XDG_STATE_HOME SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy";

impl Inheritance<'_> {
    /// Whether the agent takes this variable out of a server's environment, with no way to ask for it.
    pub fn strips(self, name: &str) -> bool {
        matches!(self, Self::AllBut(strips) if strips(name))
    }

    /// The shell's variables that a server does not get unless its entry asks for them.
    pub fn withheld(self) -> Vec<String> {
        let is_withheld = |name: &String| {
            self.strips(name) || matches!(self, Self::Only(is_inherited) if !is_inherited(name))
        };
        std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_withheld).collect()
    }

    /// The snapshot, and the variables that the agent has to be told to pass on for it.
    pub fn snapshot(self, chosen: &Chosen, context: &Context) -> Result<(Snapshot, Vec<String>)> {
        let mut snapshot = chosen.snapshot(context)?;
        snapshot.server.variables = self.beyond_agent(&chosen.server, context);
        let Self::Only(is_inherited) = self else { return Ok((snapshot, Vec::new())) };
        let supplied = &chosen.server.variables;
        let values = chosen.server.values();
        let referred = values.iter().flat_map(|(_, value)| value.variables());
        let mut needed: BTreeSet<_> = referred.chain(OWN_VARIABLES.split(' ')).map(str::to_owned).collect();
        if chosen.server.runs_commands() {
            // There is no telling what a password manager needs.
            let all = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
            needed.extend(all.chain(context.added_env.iter().map(|(name, _)| name.clone())));
            needed.extend(supplied.commands.keys().cloned());
        }
        needed.retain(|name| supplied.agents_var(context, name).is_some() && !is_inherited(name));
        let passed = asked_for(&chosen.server);
        snapshot.withheld = needed.iter().filter(|name| !passed.contains(name)).cloned().collect();
        needed.extend(passed.iter().cloned());
        Ok((snapshot, needed.into_iter().collect()))
    }

    /// What mcpsel's own process has to be told of the server's variables. A value that it inherits from the
    /// agent is left out, which keeps it off the disk.
    fn beyond_agent(self, server: &PreparedServer, context: &Context) -> ServerVariables {
        let whole = &server.variables;
        let can_forward = matches!(self, Self::Only(_));
        let arrives = |name: &str| can_forward || (whole.agent_hands_down(name) && !self.strips(name));
        let mut rest = whole.clone();
        for name in server.values().iter().flat_map(|(_, value)| value.variables()) {
            let Some(value) = whole.var(context, name) else { continue };
            if arrives(name) && whole.agents_var(context, name).as_ref() == Some(&value) {
                rest.references.remove(name);
            } else {
                // Under another name it would reach every server, so the value goes into the private file.
                rest.references.insert(name.to_owned(), Some(value.to_string_lossy().into_owned()));
            }
        }
        let is_asked_for = |name| can_forward && asked_for(server).contains(name);
        for name in
            whole.environment.keys().filter(|name| whole.agent_supplies(context, name, is_asked_for(name)))
        {
            rest.environment.remove(name);
            rest.inherited.insert(name.clone());
        }
        let is_agents = |name: &String, value: &String| {
            whole.agents.as_ref().is_some_and(|agents| agents.users.get(name) == Some(value))
        };
        rest.commands.retain(|name, value| !(arrives(name) && is_agents(name, value)));
        rest
    }
}

/// The variables that the entry asks for by name.
pub fn asked_for(server: &PreparedServer) -> &[String] {
    server.process().map(|process| process.pass_env.as_slice()).unwrap_or_default()
}
