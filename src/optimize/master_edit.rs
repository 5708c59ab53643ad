//! Writing settings into the master file, and taking exactly those out again.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::master_text;
use crate::base::files;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::catalog::edit::{self, Editor};
use crate::config::dialect::master::is_bare_map;
use crate::config::document::{SIZE_LIMIT, read_text};
use crate::state::optimized::{Addition, Optimized};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A server's name, and a key with its value.
pub type Setting<'a> = (&'a str, &'static str, Value);

/// The master file's text, under the editor's lock.
struct Master {
    editor: Editor,
    path: PathBuf,
    /// It is `None` if there was no file.
    original: Option<String>,
    mark: &'static str,
    text: String,
}

impl Master {
    fn open(context: &Context) -> Result<Self> {
        let editor = Editor::open(context)?;
        let path = edit::follow_links(&context.master_path());
        let original = read_text(&path, SIZE_LIMIT)?;
        let whole = original.as_deref().unwrap_or_default();
        let mark = if whole.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        Ok(Self { editor, path, mark, text: whole[mark.len()..].to_owned(), original })
    }

    fn save(&self) -> Result<()> {
        let whole = format!("{}{}", self.mark, self.text);
        if whole == self.original.as_deref().unwrap_or_default() {
            return Ok(());
        }
        edit::write(&self.path, &whole, false)
    }

    /// A key that is there already is left as it is.
    fn add(&mut self, record: &mut Optimized, addition: Addition) {
        if let Some(added) = master_text::add(&self.text, &addition.map, &addition.key, &addition.value) {
            self.text = added.text;
            if let Some(padding) = added.padding {
                record.paddings.retain(|(map, _)| *map != addition.map);
                record.paddings.push((addition.map.clone(), padding));
            }
            record.additions.push(addition);
        }
    }

    /// Goes from the last to the first, so that a map is empty by its turn, unless the user has added to it.
    fn remove(&mut self, record: &mut Optimized, is_due: impl Fn(&Addition) -> bool) {
        let due: Vec<_> = record.additions.extract_if(.., |addition| is_due(addition)).collect();
        for Addition { map, key, value, .. } in due.iter().rev() {
            let Some(text) = master_text::remove(&self.text, map, key, value) else { continue };
            let padding = record.paddings.iter().find(|(padded, _)| padded == map);
            self.text =
                padding.and_then(|(_, padding)| master_text::unpad(&text, map, padding)).unwrap_or(text);
        }
    }
}

/// Fails if the master file is not one that mcpsel can write.
pub fn check(context: &Context) -> Result<()> {
    Editor::open(context)?.check_is_writable()
}

pub fn add(context: &Context, record: &mut Optimized, settings: &[Setting]) -> Result<()> {
    if settings.is_empty() {
        return Ok(());
    }
    let mut master = Master::open(context)?;
    if !master_text::has_root(&master.text) {
        let ends_its_line = master.text.is_empty() || master.text.ends_with('\n');
        let root = if ends_its_line { "{}\n" } else { "\n{}\n" };
        master.text += root;
        record.root = Some(root.to_owned());
        record.is_new_file = master.original.is_none();
    }
    let addition = |server: Option<&str>, map: &[String], key: &str, value| Addition {
        server: server.map(str::to_owned),
        map: map.to_vec(),
        key: key.to_owned(),
        value,
    };
    let mut servers = Vec::new();
    if !master.editor.catalog.master.as_ref().is_some_and(|master| is_bare_map(&master.root)) {
        master.add(record, addition(None, &[], "mcpServers", json!({})));
        servers.push("mcpServers".to_owned());
    }
    // Each goes in front of the one before.
    for (name, key, value) in settings.iter().rev() {
        master.add(record, addition(Some(name), &servers, name, json!({})));
        let entry = [&servers[..], &[(*name).to_owned()]].concat();
        master.add(record, addition(Some(name), &entry, key, value.clone()));
    }
    // The record comes first, so that an interruption cannot leave a change that `--undo` does not know of.
    record.save(context)?;
    master.save()
}

/// Takes out what was added for these servers, as far as the user has not changed it since.
pub fn remove(context: &Context, record: &mut Optimized, is_due: impl Fn(&str) -> bool) -> Result<()> {
    if record.additions.is_empty() {
        return Ok(());
    }
    let mut master = Master::open(context)?;
    master.remove(record, |addition| addition.server.as_deref().is_some_and(&is_due));
    if record.additions.iter().all(|addition| addition.server.is_none()) {
        master.remove(record, |_| true);
        record.paddings.clear();
        let root = record.root.take();
        let is_new_file = std::mem::take(&mut record.is_new_file);
        let rest = root.and_then(|root| master.text.strip_suffix(&root).map(str::to_owned));
        if let Some(rest) = rest.filter(|rest| !master_text::has_root(rest)) {
            master.text = rest;
        }
        if is_new_file && master.text.is_empty() {
            return files::remove(&master.path);
        }
    }
    master.save()
}
