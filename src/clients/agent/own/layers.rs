//! An agent's settings files, in the order in which the agent lays them over each other.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::Path;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::document::{self, Format, Node, SIZE_LIMIT};
use crate::config::references::variables::Level;

/// Whose file it is. Only the user's own word may be overridden by naming a server.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    User,
    Project,
    Administrator,
}

/// One of an agent's settings files.
#[derive(Clone)]
pub struct Layer {
    pub root: Node,
    pub owner: Owner,
    /// Whether the agent is sure to load it. A project's file may wait for the folder to be trusted.
    pub is_active: bool,
}

impl Layer {
    pub fn path(&self) -> &Path {
        &self.root.source.path
    }

    pub fn is_administrators(&self) -> bool {
        self.owner == Owner::Administrator
    }

    pub fn level(&self) -> Level {
        if self.owner == Owner::Project { Level::Project } else { Level::User }
    }
}

/// The files that could be read, the weakest first. A caller that needs every one of them calls [`Self::check`].
pub struct Layers {
    format: Format,
    files: Vec<Layer>,
    first_fault: Option<Problem>,
}

impl Deref for Layers {
    type Target = [Layer];

    fn deref(&self) -> &[Layer] {
        &self.files
    }
}

impl Layers {
    pub fn new(format: Format) -> Self {
        Self { format, files: Vec::new(), first_fault: None }
    }

    pub fn add(&mut self, root: Result<Option<Node>>, owner: Owner, is_active: bool) {
        match root {
            Ok(root) => self.files.extend(root.map(|root| Layer { root, owner, is_active })),
            Err(problem) => drop(self.first_fault.get_or_insert(problem)),
        }
    }

    pub fn append(&mut self, stronger: Self) {
        self.files.extend(stronger.files);
        self.first_fault = self.first_fault.take().or(stronger.first_fault);
    }

    pub fn parse(&self, path: &Path) -> Result<Option<Node>> {
        let why = "mcpsel has to read this file to know which servers the agent would load";
        document::read_found(path, self.format).map_err(|problem| problem.help(why))
    }

    pub fn read(&mut self, path: &Path, owner: Owner, is_active: bool) {
        self.add(self.parse(path), owner, is_active);
    }

    /// For a file that the agent itself passes over if it has a syntax error.
    pub fn read_if_sound(&mut self, path: &Path, owner: Owner, is_active: bool) {
        let root = self.parse(path).or_else(|problem| problem.place().map(|_| None).ok_or(problem));
        self.add(root, owner, is_active);
    }

    /// For a file that the agent itself passes over whatever is wrong with it.
    pub fn read_or_skip(&mut self, path: &Path, owner: Owner) {
        self.add(self.parse(path).or(Ok(None)), owner, true);
    }

    pub fn check(&self) -> Result<()> {
        self.first_fault.clone().map_or(Ok(()), Err)
    }

    pub fn roots(&self) -> impl DoubleEndedIterator<Item = &Node> + Clone {
        self.iter().map(|layer| &layer.root)
    }

    pub fn roots_of(&self, owner: Owner) -> impl Iterator<Item = &Node> {
        self.iter().filter(move |layer| layer.owner == owner).map(|layer| &layer.root)
    }

    /// The value in the strongest file that has one.
    pub fn setting(&self, path: &[&str]) -> Option<&Node> {
        self.roots().rev().find_map(|root| root.at(path))
    }

    /// The same, for a setting that a project's files may not change.
    pub fn setting_outside_project(&self, path: &[&str]) -> Option<&Node> {
        self.iter().rev().filter(|layer| layer.owner != Owner::Project).find_map(|layer| layer.root.at(path))
    }
}

/// Whether a flag's value is JSON, and not the path of a file with JSON in it.
pub fn is_inline(value: &OsStr) -> bool {
    value.to_string_lossy().trim_start().starts_with('{')
}

/// The JSON that such a flag gives. Messages call it `name`.
pub fn given_json(context: &Context, value: &OsStr, name: &Path) -> Result<Node> {
    let path = context.path(value);
    let text = if is_inline(value) {
        value.to_string_lossy().into_owned()
    } else {
        document::read_text(&path, SIZE_LIMIT)?
            .ok_or_else(|| Problem::io("read", &path, "there is no such file"))?
    };
    document::parse(name, text, Format::Jsonc)
}
