//! What Gemini sends for a server.

use crate::clients::agent::sending::Sending;

/// It adds a parameter of its own, `wait_for_previous`, to every tool's schema.
pub const RULE: Sending =
    Sending { per_tool: 315, instructions: |all| 210 + all.bytes, ..Sending::EVERYTHING };
