//! One server's slot in mcpsel's extension, and the variables that fill it.
//!
//! Gemini lays its own entry over a slot of the same name, even an empty one. So a slot has only keys whose
//! empty value changes nothing. That rules out `args`, which therefore travel in a variable.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::Command;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::files::digest;
use crate::base::paths::own_program;
use crate::base::problem::{Problem, Result};
use crate::clients::gemini;
use crate::config::dialect::{Dialect, Key, Unit};

/// What a slot can hold. Anything else sends the server through the shim or the relay.
pub static DIALECT: Dialect = Dialect {
    name: "gemini slot",
    keys: &[&[
        ("command", Key::Command),
        ("args", Key::Args),
        ("passEnv", Key::PassEnv),
        ("url", Key::Url),
        ("type", Key::Type),
        ("timeout", Key::CallTimeout(Unit::Millis)),
    ]],
    transports: gemini::DIALECT.transports,
    ..Dialect::BASE
};

/// The variable in which a slot's process gets its [`Start`].
const START: &str = "MCPSEL_START";

/// Gemini's own default, in milliseconds.
const DEFAULT_TIMEOUT: &str = "600000";

/// What mcpsel is to run in a slot.
#[derive(Serialize, Deserialize)]
struct Start {
    args: Value,
    /// Variables that the entry needs and Gemini withholds from servers.
    env: BTreeMap<String, String>,
}

pub struct Slot {
    /// How the names of this slot's variables begin.
    prefix: String,
}

impl Slot {
    /// `prefix` is the installation's.
    pub fn new(prefix: &str, server: &str) -> Self {
        Self { prefix: format!("{prefix}{}_", &digest(server)[..12]) }
    }

    /// With `SECRET` in its name, Gemini keeps a variable from the other servers.
    fn variable(&self, key: &str) -> String {
        format!("{}SECRET_{}", self.prefix, key.to_uppercase())
    }

    /// The slot as it stands in the extension's manifest.
    pub fn definition(&self) -> Value {
        let reference = |key, default| format!("${{{}:-{default}}}", self.variable(key));
        json!({
            "command": reference("command", ""),
            "url": reference("url", ""),
            "type": reference("type", ""),
            "timeout": reference("timeout", DEFAULT_TIMEOUT),
            "env": { START: reference("start", "") },
        })
    }

    /// The variables that put an entry in this slot. `value_of` gives the variables that the entry asks for.
    pub fn fill(
        &self,
        entry: &Map<String, Value>,
        value_of: impl Fn(&str) -> Option<String>,
    ) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let keys = ["command", "url", "type", "timeout"].into_iter();
        let mut values: Vec<_> =
            keys.filter_map(|key| Some((self.variable(key), text(entry.get(key)?)))).collect();
        if let Some(args) = entry.get("args") {
            let names = entry.get("passEnv").and_then(Value::as_array).into_iter().flatten().map(text);
            let env = names.filter_map(|name| value_of(&name).map(|value| (name, value))).collect();
            // Gemini expands `env` values a second time, so no `$` may be left in this one.
            let start = json!(Start { args: args.clone(), env }).to_string();
            values.push((self.variable("start"), utf8_percent_encode(&start, NON_ALPHANUMERIC).to_string()));
        }
        values
    }
}

/// If Gemini started this process from a slot, becomes what the slot stands for. Otherwise it returns.
pub fn run_if_started_from_slot() -> Result<()> {
    let Some(encoded) = std::env::var(START).ok().filter(|text| !text.is_empty()) else { return Ok(()) };
    let damaged = |_| {
        Problem::new(format!("the variable {START}, which carries the selection, is damaged"))
            .help("start Gemini again")
    };
    let Start { args, env } =
        serde_json::from_reader(&*Vec::from_iter(percent_decode_str(&encoded))).map_err(damaged)?;
    let args: Vec<String> = serde_json::from_value(args).map_err(damaged)?;
    let program = own_program()?;
    let error = Command::new(&program).args(args).env_remove(START).envs(env).exec();
    Err(Problem::io("run", program.as_ref(), error))
}
