//! What an agent puts into its first request for a server. `bench/cost.py` checks each rule against the real agent.

use crate::state::seen::{Instructions, SeenTool};

/// Sizes are in bytes.
#[derive(Clone, Copy)]
pub struct Sending {
    pub tools: ToolsSent,
    /// What surrounds each tool, besides its server's name.
    pub per_tool: usize,
    /// How much it sends of the server's instructions, with what surrounds them.
    pub instructions: fn(Instructions) -> usize,
    /// What surrounds the server's name in a list of servers, if it sends one.
    pub per_server: Option<usize>,
    /// Its own tools that it offers as soon as it has any server.
    pub once: usize,
}

/// What the model gets of a tool before it has searched for one.
#[derive(Clone, Copy, PartialEq)]
pub enum ToolsSent {
    Nothing,
    Names,
    Schemas,
}

impl Sending {
    /// Every schema and all instructions, which is also assumed of an agent that has not been measured.
    pub const EVERYTHING: Self = Self {
        tools: ToolsSent::Schemas,
        per_tool: 45,
        instructions: |all| all.bytes,
        per_server: None,
        once: 0,
    };

    pub fn defers_schemas(self) -> bool {
        self.tools != ToolsSent::Schemas
    }

    pub fn tool_bytes(self, server: &str, tool: &SeenTool) -> usize {
        match self.tools {
            ToolsSent::Nothing => 0,
            ToolsSent::Names => self.per_tool + server.len() + tool.name.len(),
            ToolsSent::Schemas => self.per_tool + server.len() + tool.bytes,
        }
    }

    /// What it sends for the server besides its tools.
    pub fn server_bytes(self, server: &str, instructions: Option<Instructions>) -> usize {
        self.per_server.map_or(0, |around| around + server.len()) + instructions.map_or(0, self.instructions)
    }
}
