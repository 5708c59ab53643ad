//! Qwen Code.

use std::path::PathBuf;

use super::gemini;
use super::spec::{Dialect, Key, USUAL, Unit};
use crate::base::paths::Context;
use crate::config::server::Kind;
use crate::config::syntax::Syntax;

pub static DIALECT: Dialect = Dialect {
    name: "qwen",
    keys: &[
        USUAL,
        gemini::KEYS,
        &[("httpUrl", Key::HttpUrl), ("discoveryTimeoutMs", Key::StartTimeout(Unit::Millis))],
    ],
    bare_url: Some(Kind::Sse),
    syntax: Syntax { bare: true, ..Syntax::PLAIN },
    user_files: |context| vec![home(context).join("settings.json")],
    project_files: &[".qwen/settings.json"],
    adjust: gemini::adjust,
    ..Dialect::BASE
};

pub fn home(context: &Context) -> PathBuf {
    context.var_or_home("QWEN_HOME", ".qwen")
}
