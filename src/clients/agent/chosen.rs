//! A selected server, with the definition that is to run.

use std::sync::Arc;

use super::client_env::prepare_server;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::config::entry::Entry;
use crate::config::filter::ToolFilter;
use crate::config::prepared::PreparedServer;
use crate::config::server::Kind;
use crate::config::snapshot::Snapshot;
use crate::state::pins::record::Pin;
use crate::state::pins::store::{Pins, started_from};

/// How much a launch depends on a server. Of two ways in which it was asked for, the later one here counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Nobody named it, as with the servers of `++all`.
    Implied,
    /// Its name has a `?`, so the launch goes on without it.
    Optional,
    /// It was named, itself or in a group.
    Required,
}

#[derive(Clone)]
pub struct Chosen {
    pub entry: Arc<Entry>,
    /// The definition with the selector's tool filter, and with `lazy` decided.
    pub server: PreparedServer,
    pub is_named: bool,
    pub need: Need,
    /// The installed copy that starts in place of `server`'s command, which stays as it is written.
    pub pin: Option<Pin>,
}

impl Chosen {
    pub fn new(
        entry: Arc<Entry>,
        tools: &ToolFilter,
        is_named: bool,
        need: Need,
        context: &Context,
        lazy_by_default: bool,
    ) -> Result<Self> {
        let mut server = prepare_server(&entry, context)?;
        let is_stdio = server.kind() == Kind::Stdio;
        let options = &mut server.options;
        options.filter.narrow(tools);
        options.disabled = false;
        options.lazy = (options.share.is_some() || (is_stdio && options.lazy.unwrap_or(lazy_by_default)))
            .then_some(true);
        let pin = Pins::of(context).find(&entry);
        Ok(Self { entry, server, is_named, need, pin })
    }

    /// The definition that really starts.
    pub fn as_started(&self) -> Result<PreparedServer> {
        self.pin.as_ref().map_or_else(|| Ok(self.server.clone()), |pin| started_from(pin, &self.server))
    }

    pub fn name(&self) -> &str {
        self.entry.name()
    }

    /// The name by which Claude knows a plugin's server, and else its own.
    pub fn full_name(&self) -> String {
        let plugin = self.entry.source.plugin.as_ref();
        plugin.map_or_else(|| self.name().to_owned(), |plugin| plugin.full_name(self.name()))
    }

    pub fn snapshot(&self, context: &Context) -> Result<Snapshot> {
        Ok(Snapshot {
            name: self.name().to_owned(),
            server: self.as_started()?,
            key: self.entry.cache_key()?,
            project: context.project.clone(),
            withheld: Vec::new(),
            folded: false,
            agent: context.agent.as_ref().map(|agent| agent.client.to_owned()),
            watch: None,
        })
    }
}
