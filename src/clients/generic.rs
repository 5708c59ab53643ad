//! Any program that takes an `mcpServers` file in Claude's dialect.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use serde_json::{Map, json};

use super::agent::{Adapter, Agent, Entry, Launch, Plan};
use super::claude::{DIALECT, adapter};
use crate::base::problem::{Problem, Result};
use crate::config::references::template::Template;
use crate::config::server::Field;

/// Stands for the run file in the `args` or `env` of a program that is like no known agent.
pub const CONFIG_SLOT: &str = "{config}";

pub static AGENT: Agent = Agent { dialect: &DIALECT, name_in_tools: str::to_owned, read, ..Agent::BASE };

struct Generic;

fn read(launch: &Launch) -> Result<Box<dyn Adapter>> {
    if launch.keeps_own() {
        return Err(Problem::new(
            "this program loads no servers by itself, so `++own` and a lone `+-NAME` do not apply",
        )
        .help("name what to load, as in `++all +-name`"));
    }
    Ok(Box::new(Generic))
}

impl Adapter for Generic {
    fn spell(&self, launch: &Launch, _: &str, field: Field, value: &Template) -> Option<String> {
        adapter::spell(launch, field, value)
    }

    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()> {
        let servers: Map<_, _> = entries.into_iter().map(|entry| (entry.name, entry.keys.into())).collect();
        let path = plan.add_file(launch.context, &json!({ "mcpServers": servers }))?;
        for value in plan.leading.iter_mut().chain(plan.env.iter_mut().map(|(_, value)| value)) {
            *value = filled(value, &path);
        }
        Ok(())
    }
}

fn filled(value: &OsString, path: &str) -> OsString {
    let mut out = Vec::new();
    let mut from = 0;
    for at in memchr::memmem::find_iter(value.as_bytes(), CONFIG_SLOT) {
        out.extend([&value.as_bytes()[from..at], path.as_bytes()].concat());
        from = at + CONFIG_SLOT.len();
    }
    out.extend(&value.as_bytes()[from..]);
    OsString::from_vec(out)
}
