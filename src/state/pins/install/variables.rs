//! The environment that a runner would start in.

use std::ffi::OsString;

use crate::state::sandbox::plan::{Environment, environment};

pub struct Variables(pub Environment);

impl Variables {
    pub fn inherited() -> Self {
        Self(environment(std::env::vars_os()))
    }

    pub fn path(&self) -> OsString {
        self.0.get("PATH").cloned().unwrap_or_default()
    }

    /// To npm and uv, an empty variable is not set.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, value)| !value.is_empty()).map(|(name, _)| name.as_str())
    }

    /// The variable that gives this setting of npm's, in any of its spellings, and its value.
    pub fn npm_setting(&self, key: &str) -> Option<(&str, &str)> {
        let wanted = format!("npm-config-{key}");
        let name = self.names().find(|name| name.replace('_', "-").eq_ignore_ascii_case(&wanted))?;
        Some((name, self.0[name].to_str()?))
    }
}
