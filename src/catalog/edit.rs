//! Changing the master file or the team's file, and nothing else in it.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Permissions};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{Catalog, Group, master};
use crate::base::files;
use crate::base::os::system;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::base::text::{is_unprintable, name_as_word, similar};
use crate::clients::known;
use crate::config::dialect::master::{self as master_dialect};
use crate::config::dialect::team;
use crate::config::dialect::write::{self, Gap};
use crate::config::document::{self, Format, SIZE_LIMIT, read_text};
use crate::config::entry::Entry;
use crate::config::server::Server;
use crate::config::server_settings::ServerSettings;
use crate::config::source::{Scope, Source};

/// The master file or the team's, locked against other edits until this is dropped.
pub struct Editor {
    /// The file as it was when opened.
    pub catalog: Catalog,
    target: PathBuf,
    root: CstRootNode,
    is_bare_map: bool,
    is_teams: bool,
    context: Context,
    _lock: File,
}

impl Editor {
    pub fn open(context: &Context) -> Result<Self> {
        let path = context.master_path();
        let target = follow_links(&path);
        let lock = files::lock_folder_of(&target)?;
        files::remove_unsaved_copies_beside(&target);
        let text = read_text(&target, SIZE_LIMIT)?.unwrap_or_default();
        let source = master::from_text(context, &path, text)?;
        check_is_ours(&path, Some(&source))?;
        Self::of(context, source, target, lock)
    }

    /// Opens the project's `.mcpsel.json`.
    pub fn open_teams(context: &Context) -> Result<Self> {
        let path = team::path(context);
        let target = if path.is_symlink() { path.canonicalize().unwrap_or_default() } else { path.clone() };
        // A cloned repository chooses where its links lead.
        if !target.starts_with(&context.project) {
            return Err(Problem::io("edit", &path, "it is a link to somewhere outside the project")
                .help("put a plain file in its place"));
        }
        let lock = files::lock_folder_of(&target)?;
        let text = read_text(&target, SIZE_LIMIT)?.unwrap_or_default();
        Self::of(context, teams_source(context, text)?, target, lock)
    }

    fn of(context: &Context, source: Source, target: PathBuf, lock: File) -> Result<Self> {
        let root = editable(source.path(), &source.root.source.text)?;
        let is_teams = source.dialect.is(&team::DIALECT);
        let is_bare_map = master_dialect::is_bare_map(&source.root);
        Ok(Self {
            catalog: Catalog::of_source(source).in_place_of_master(context),
            target,
            root,
            is_bare_map,
            is_teams,
            context: context.clone(),
            _lock: lock,
        })
    }

    /// Every map that the key names, since a file may have it twice.
    fn maps(&self, key: &str) -> Vec<CstObject> {
        let root = self.root.object_value_or_set();
        if self.is_bare_map && key == "mcpServers" {
            return vec![root];
        }
        named(&root, key).filter_map(|property| property.object_value()).collect()
    }

    fn set(&self, key: &str, name: &str, value: &Value) -> Result<()> {
        let maps = self.maps(key);
        let root = self.catalog.master.as_ref().map(|master| &master.root);
        if let Some(other) = root.and_then(|root| root.get(key)).filter(|_| maps.is_empty()) {
            return Err(other.expected(key, "a map, { … }"));
        }
        if let Some(existing) = maps.iter().find_map(|map| map.get(name)) {
            existing.set_value(input(value));
        } else {
            let new = || self.root.object_value_or_set().object_value_or_set(key);
            maps.into_iter().next().unwrap_or_else(new).append(name, input(value));
        }
        Ok(())
    }

    /// Takes out the servers and groups of these names. A removal renumbers all that follows, so the last goes first.
    pub fn remove(&self, names: &HashSet<&str>) {
        let maps = ["mcpServers", "groups"].into_iter().flat_map(|key| self.maps(key));
        let is_named =
            |property: &CstObjectProp| property.decoded_name().is_some_and(|name| names.contains(&*name));
        maps.flat_map(|map| map.properties()).filter(is_named).rev().for_each(CstObjectProp::remove);
    }

    fn check_is_no_setting(&self, name: &str) -> Result<()> {
        if self.is_bare_map && (name == "mcpServers" || master_dialect::SETTINGS.contains(&name)) {
            return Err(Problem::new(format!(
                "`{name}` is a setting's name in a file that is a bare map of servers"
            ))
            .help(r#"choose another name, or put the servers under "mcpServers""#));
        }
        Ok(())
    }

    pub fn set_server(&self, name: &str, entry: &Value) -> Result<()> {
        self.check_is_no_setting(name)?;
        self.set("mcpServers", name, entry)
    }

    /// Sets one key of an entry, which is made if the file has none. A map, such as a sandbox's paths, is kept.
    pub fn set_in_server(&self, name: &str, key: &str, value: &Value) -> Result<()> {
        let Some(entry) = self.maps("mcpServers").iter().find_map(|map| map.object_value(name)) else {
            return self.set_server(name, &Value::from_iter([(key, value.clone())]));
        };
        match entry.get(key) {
            Some(old) if old.object_value().is_some() => {}
            Some(old) => old.set_value(input(value)),
            None => drop(entry.append(key, input(value))),
        }
        Ok(())
    }

    /// Adds servers that the file does not have. Appending one takes a pass over the whole map, so a single
    /// placeholder is appended, and the text of them all takes its place.
    pub fn with_new_servers(self, servers: &[(&str, Value)]) -> Result<Self> {
        const PLACEHOLDER: &str = "\0new servers";
        servers.iter().try_for_each(|(name, _)| self.check_is_no_setting(name))?;
        self.set_server(PLACEHOLDER, &Value::Null)?;
        let Some(slot) = self.maps("mcpServers").iter().find_map(|map| map.get(PLACEHOLDER)) else {
            return Ok(self);
        };
        let text = self.root.to_string();
        let step = self.root.single_indent_text().unwrap_or_else(|| "  ".into());
        let line_break = format!(
            "{}{}",
            if text.contains("\r\n") { "\r\n" } else { "\n" },
            slot.indent_text().unwrap_or_default()
        );
        let property = |(name, entry): &(&str, Value)| {
            let pretty = format!("{}: {entry:#}", Value::from(*name));
            let lines = pretty.lines().map(|line| {
                let content = line.trim_start_matches(' ');
                step.repeat((line.len() - content.len()) / 2) + content
            });
            lines.collect::<Vec<_>>().join(&line_break)
        };
        let properties = servers.iter().map(property).collect::<Vec<_>>().join(&format!(",{line_break}"));
        self.with_text(&text.replacen(&slot.to_string(), &properties, 1))
    }

    fn with_text(self, text: &str) -> Result<Self> {
        Ok(Self { root: editable(&self.target, text)?, ..self })
    }

    fn text_as_opened(&self) -> &str {
        self.catalog.master.as_ref().map_or("", |master| &master.root.source.text)
    }

    /// Members that stay are left where they are, with their comments.
    pub fn set_group(&self, name: &str, members: &[String]) -> Result<()> {
        let Some(list) = self.maps("groups").iter().find_map(|map| map.array_value(name)) else {
            return self.set("groups", name, &members.into());
        };
        let positions: HashMap<_, _> = members
            .iter()
            .enumerate()
            .rev()
            .map(|(at, member)| (member.trim_start_matches('+'), at))
            .collect();
        let mut placed = 0;
        let mut stale = Vec::new();
        for old in list.elements() {
            let text = old.as_string_lit().and_then(|text| text.decoded_value().ok());
            match text.and_then(|text| positions.get(text.trim_start_matches('+')).copied()) {
                Some(position) if position >= placed => {
                    for (at, member) in members.iter().enumerate().take(position).skip(placed) {
                        list.insert(at + stale.len(), member.as_str().into());
                    }
                    placed = position + 1;
                }
                _ => stale.push(old),
            }
        }
        stale.into_iter().rev().for_each(CstNode::remove);
        members[placed..].iter().for_each(|member| drop(list.append(member.as_str().into())));
        Ok(())
    }

    /// Sets the team's `"default"`, or with `None` takes it out.
    pub fn set_team_default(&self, members: Option<&[String]>) -> Result<()> {
        if self.is_bare_map && !self.catalog.named(team::DEFAULT).is_empty() {
            return Err(Problem::new("`default` is a server's name in a file that is a bare map of servers")
                .help(r#"put the servers under "mcpServers""#));
        }
        let root = self.root.object_value_or_set();
        let mut old: Vec<_> = named(&root, team::DEFAULT).collect();
        match members.map(|members| input(&members.into())) {
            Some(list) if old.is_empty() => drop(root.append(team::DEFAULT, list)),
            Some(list) => old.remove(0).set_value(list),
            None => {}
        }
        old.into_iter().rev().for_each(CstObjectProp::remove);
        Ok(())
    }

    /// Takes the members that are gone out of every group, and returns the groups that had any.
    pub fn remove_members(&self, is_gone: impl Fn(&str) -> bool) -> Vec<String> {
        let is_gone = |member: &CstNode| {
            // A name such as 1 may be written without quotes.
            let text = member.as_string_lit().and_then(|text| text.decoded_value().ok());
            is_gone(&text.unwrap_or_else(|| member.to_string()))
        };
        let groups = self.maps("groups").into_iter().flat_map(|map| map.properties());
        let changed = groups.filter_map(|group| {
            let gone: Vec<_> = group.array_value()?.elements().into_iter().filter(is_gone).collect();
            let name = group.decoded_name().filter(|_| !gone.is_empty());
            gone.into_iter().rev().for_each(CstNode::remove);
            name
        });
        changed.collect()
    }

    /// The file as it would be saved. The team's file comes with all other sources, which its groups may name.
    pub fn edited(&self, context: &Context) -> Result<Catalog> {
        if self.is_teams {
            return Catalog::of_everything_with_team(context, teams_source(context, self.root.to_string())?);
        }
        let source = master::from_text(context, &self.catalog.master_path, self.root.to_string())?;
        Ok(Catalog::of_source(source).in_place_of_master(context))
    }

    /// Puts new JSON in the place of each of these spans of the file as it was opened.
    pub fn with_replacements(self, mut replacements: Vec<(Range<usize>, String)>) -> Result<Self> {
        let old = self.text_as_opened();
        let mut text = String::new();
        let mut copied = 0;
        replacements.sort_by_key(|(span, _)| span.start);
        for (span, json) in &replacements {
            text.extend([&old[copied..span.start], json]);
            copied = span.end;
        }
        text += &old[copied..];
        self.with_text(&text)
    }

    pub fn check_is_writable(&self) -> Result<()> {
        check_is_writable(&self.target)
    }

    /// Without this, the file's first server would take the clients' servers out of `++all`.
    fn keep_clients_in_all(&self) {
        let root = self.root.object_value_or_set();
        let key = master_dialect::INCLUDE_CLIENTS;
        let has_server = || self.edited(&self.context).is_ok_and(|edited| !edited.entries.is_empty());
        if !self.is_teams && self.catalog.lacks_master_servers() && root.get(key).is_none() && has_server() {
            root.append(key, true.into());
        }
    }

    /// Returns a line for each secret's file that the edit has left unused.
    pub fn save(self) -> Result<Vec<String>> {
        self.keep_clients_in_all();
        let old = self.text_as_opened();
        let new = self.root.to_string();
        write(&self.target, &new, self.is_teams)?;
        Ok(crate::state::secrets::old_copies::remove_after_edit(&self.context, old, &new))
    }

    /// The name of the file's server, settings or group that the user means.
    pub fn find(&self, typed: &str, context: &Context) -> Result<&str> {
        let master = &self.catalog;
        let typed = typed.strip_prefix('+').unwrap_or(typed);
        let exact =
            master.named(typed).first().map(|entry| entry.name()).or(master.group(typed).map(Group::name));
        let names = || master.names().chain(master.server_settings.keys().map(String::as_str));
        let exact = exact.or(master.server_settings.get(typed).map(ServerSettings::name));
        exact.or_else(|| names().find(|name| name_as_word(name) == typed)).ok_or_else(|| {
            let elsewhere = Catalog::of_everything(context).ok().and_then(|all| where_else(&all, typed));
            Problem::new(format!("the master file has no `{typed}`"))
                .suggest_names(similar(typed, names()))
                .help_lines(elsewhere)
        })
    }
}

fn editable(path: &Path, text: &str) -> Result<CstRootNode> {
    CstRootNode::parse(text, &Format::Jsonc.json_options())
        .map_err(|error| Problem::io("edit", path, error.kind()))
}

/// A line that says which other file has this name.
fn where_else(all: &Catalog, name: &str) -> Option<String> {
    let server = all.named(name).first().map(|entry| (&entry.source, entry.place()));
    let (source, place) =
        server.or_else(|| all.group(name).map(|group| (&group.source, group.member.place())))?;
    Some(if source.dialect.is(&team::DIALECT) {
        format!("it is the team's, at {place}; change that file in your editor")
    } else {
        format!("it is at {place}, and mcpsel never writes other programs' files")
    })
}

/// `source` is `None` for a file that cannot be parsed, and then only its name tells.
pub fn check_is_ours(path: &Path, source: Option<&Source>) -> Result<()> {
    let is_foreign = source.is_some_and(|source| !source.dialect.is(&master_dialect::DIALECT));
    if is_foreign || known::could_pass_for_master(path) || Format::of(path) != Format::Jsonc {
        return Err(Problem::new(format!("{} is another program's file", abbreviated(path))).help(
            "mcpsel edits only a master file of its own; `mcpsel import FILE` copies servers into one",
        ));
    }
    Ok(())
}

pub fn check_is_writable(target: &Path) -> Result<()> {
    if target.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(Problem::io("edit", target, "the file is read-only")
            .help(format!("to allow it: chmod u+w {}", abbreviated(target))));
    }
    Ok(())
}

/// Replaces the file, and keeps its owner and mode. A new one is private unless it `is_shared`.
pub fn write(target: &Path, text: &str, is_shared: bool) -> Result<()> {
    if text.len() as u64 > SIZE_LIMIT {
        return Err(Problem::io("write", target, "the file would be over the limit of 16 MiB"));
    }
    check_is_writable(target)?;
    let before = target.metadata().ok();
    files::replace(target, text.as_bytes(), |file| {
        if let Some(before) = before {
            // Only root can give a file away, and only root needs to.
            let _ = fchown(file, Some(before.uid()), Some(before.gid()));
            file.set_permissions(before.permissions())?;
        } else if is_shared {
            file.set_permissions(Permissions::from_mode(0o644))?;
        }
        system::flush(file)
    })
}

/// Refuses a name that could not be typed after `+`, or that could be taken for something else.
pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty()
        || name.starts_with(['+', '-'])
        || name.contains(is_unprintable)
        || name.contains("://")
    {
        return Err(Problem::new("that cannot be the name of a server or a group")
            .help("give the name as the first argument, and start it with a letter or a digit"));
    }
    Ok(())
}

/// The text, read as the project's `.mcpsel.json`.
pub fn teams_source(context: &Context, text: String) -> Result<Source> {
    let root = document::parse(&team::path(context), text, Format::Jsonc)?;
    Ok(Source {
        workspace: Some(context.project.clone()),
        ..Source::new(&team::DIALECT, Scope::Project, &root)?
    })
}

fn named(map: &CstObject, name: &str) -> impl Iterator<Item = CstObjectProp> {
    map.properties().into_iter().filter(move |property| property.decoded_name().as_deref() == Some(name))
}

/// Where a chain of links ends, even if nothing is there yet.
pub fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, v)| (key.clone(), input(v))).collect())
        }
    }
}

/// The definition in the master file's dialect, if it means exactly the same there.
pub fn for_master(entry: &Entry, server: &Server) -> Result<Value> {
    let written = write::write(&master_dialect::DIALECT, entry.name(), server, entry.source.dialect);
    match written.gaps.iter().find(|gap| !matches!(gap, Gap::Tuning(_))) {
        Some(gap) => Err(entry
            .problem(format!("the master file cannot express {gap} as it is written here"))
            .help("add the server by hand, with `mcpsel edit`")),
        None => Ok(written.entry.into()),
    }
}
