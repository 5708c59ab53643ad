//! Server names as an agent will have them.

use std::collections::HashMap;

use crate::problem::Result;
use crate::select::Chosen;

/// The name as it stands in a tool's name: anything but `[A-Za-z0-9_-]` becomes `_`.
pub fn normalised(name: &str) -> String {
    let replaced = name.encode_utf16().map(|unit| u8::try_from(unit).map_or('_', char::from));
    replaced.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// Notices when two servers would end up under one name, since the agent would silently drop one.
#[derive(Default)]
pub struct Names(HashMap<String, &'static str>);

impl Names {
    /// Takes note of a name that the agent has already.
    pub fn reserve(&mut self, name: &'static str) {
        self.0.insert(normalised(name), name);
    }

    pub fn claim(&mut self, chosen: &Chosen, as_launched: &str) -> Result<()> {
        match self.0.insert(normalised(as_launched), chosen.name()) {
            Some(other) if other != chosen.name() => Err(chosen
                .entry
                .problem(format!(
                    "the agent would take it and `{other}` for one server, `{}`",
                    normalised(as_launched)
                ))
                .help("rename one of them")),
            _ => Ok(()),
        }
    }
}
