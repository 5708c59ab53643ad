//! A server's definition, made ready to run from the current folder.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::references::server_variables::ServerVariables;
use super::server::{Options, Server, Transport};

/// Its paths are filled in, and it has the variables that its client would give it. Its references are still
/// references, and only such a server can have them checked or filled in.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct PreparedServer {
    pub definition: Server,
    pub variables: ServerVariables,
}

impl PreparedServer {
    /// For a server that gets nothing from a client's files, such as one of mcpsel's own.
    pub fn without_variables(definition: Server) -> Self {
        Self { definition, variables: ServerVariables::default() }
    }
}

impl Deref for PreparedServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.definition
    }
}

impl DerefMut for PreparedServer {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.definition
    }
}

/// The form in run files and on sockets. Sessions outlast an upgrade, so it must not change.
#[derive(Serialize, Deserialize)]
struct Stored {
    transport: Transport,
    options: StoredOptions,
}

#[derive(Serialize, Deserialize)]
struct StoredOptions {
    #[serde(flatten)]
    options: Options,
    #[serde(default)]
    supplied: ServerVariables,
}

impl From<Stored> for PreparedServer {
    fn from(Stored { transport, options: StoredOptions { options, supplied } }: Stored) -> Self {
        Self { definition: Server { transport, options }, variables: supplied }
    }
}

impl From<PreparedServer> for Stored {
    fn from(PreparedServer { definition: Server { transport, options }, variables }: PreparedServer) -> Self {
        Self { transport, options: StoredOptions { options, supplied: variables } }
    }
}
