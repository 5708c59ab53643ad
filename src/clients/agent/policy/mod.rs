//! The agents' rules that allow or deny a server. The shim and the relay hide a server's command and address
//! from the agent, and some flags lift its rules, so mcpsel has to apply them in the agent's place.

pub mod expansion;
pub mod lists;
pub mod profile;
pub mod url_pattern;
pub mod verdict;
