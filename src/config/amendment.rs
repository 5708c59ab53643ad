//! Entries that only add to a server which another of the same client's files defines.

use std::path::Path;

use serde_json::{Value, json};

use super::dialect::has_command_or_url;
use super::document::{self, Format, Member};
use super::source::{Scope, Source};
use crate::base::paths::Context;
use crate::base::problem::Result;

/// The entry with its client's amendments merged in, or `None` if there are none.
pub fn amended(source: &Source, entry: &Member, context: &Context) -> Result<Option<Member>> {
    if source.scope == Scope::Master {
        return Ok(None);
    }
    let files = source.stronger_files.get_or_init(|| {
        let mut files = (source.dialect.amending_files)(context);
        let own_position = files.iter().position(|file| file.source.path == source.path());
        files.split_off(own_position.map_or(0, |position| position + 1))
    });
    let entries =
        files.iter().filter_map(|file| file.at(source.dialect.servers_at.first()?)?.get(entry.name()));
    let amendments: Vec<_> =
        entries.filter(|entry| entry.is_object() && !has_command_or_url(entry)).collect();
    if amendments.is_empty() {
        return Ok(None);
    }
    let mut merged = entry.value.to_json();
    amendments.into_iter().for_each(|amendment| merge(&mut merged, amendment.to_json()));
    let text = format!("{:#}", json!({ entry.name(): merged }));
    Ok(document::parse(Path::new("the merged entry"), text, Format::Jsonc)?.members().next().cloned())
}

/// Maps are merged key by key, and any other value is replaced.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}
