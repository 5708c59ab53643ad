//! The selectors for skills and plugins. Which of those exist depends on the agent, so here they are only words.

use indexmap::IndexSet;

use super::words::Keyword;
use crate::base::problem::{Problem, Result};
use crate::base::text::name_as_word;
use crate::clients::agent::addons::Kind;

/// How a skill or plugin came to be named, which decides what happens if it cannot be had.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Naming {
    Typed,
    InGroup,
    /// With a `?`.
    Optional,
}

/// One selector, such as `+skill/pdf` or `+-plugin/`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wish {
    pub kind: Kind,
    /// It is empty in the selector that takes out all of a kind.
    pub name: String,
    pub removes: bool,
    pub naming: Naming,
    /// Whether it comes from the selection that applies with none typed.
    pub is_implied: bool,
}

impl Wish {
    /// Reads a selector, less its `+`, if it has the form of one.
    pub fn parse(body: &str, is_in_group: bool) -> Option<Self> {
        let (removes, text) = body.strip_prefix('-').map_or((false, body), |text| (true, text));
        let (kind, name) = Kind::split(text)?;
        let (name, naming) = match name.strip_suffix('?').filter(|name| !name.is_empty()) {
            Some(name) => (name, Naming::Optional),
            None => (name, if is_in_group { Naming::InGroup } else { Naming::Typed }),
        };
        Some(Self { kind, name: name.to_owned(), removes, naming, is_implied: false })
    }

    pub fn word(&self) -> String {
        let sign = if self.removes { "+-" } else { "+" };
        let mark = if self.naming == Naming::Optional && !self.removes { "?" } else { "" };
        format!("{sign}{}{mark}", name_as_word(&self.kind.word(&self.name)))
    }

    /// Whether it switches off all of its kind that are not named.
    pub fn is_exact(&self) -> bool {
        !self.removes || self.name.is_empty()
    }
}

/// They apply in order, so the last word on a name counts.
#[derive(Clone, Default)]
pub struct Wishes(IndexSet<Wish>);

impl Wishes {
    pub fn iter(&self) -> impl Iterator<Item = &Wish> + Clone {
        self.0.iter()
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Wish> + Clone {
        self.iter().filter(move |wish| wish.kind == kind)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, wish: Wish) -> Result<()> {
        if wish.name.is_empty() && !wish.removes {
            let kind = wish.kind.name();
            return Err(Problem::new(format!("no name follows `{kind}/`"))
                .help(format!("`mcpsel ++` lists the {kind}s, and `+-{kind}/` starts with none")));
        }
        self.push(wish);
        Ok(())
    }

    fn push(&mut self, wish: Wish) {
        // Groups may hold each other many times over.
        self.0.shift_remove(&wish);
        self.0.insert(wish);
    }

    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|wish| self.push(wish.clone()));
    }

    /// The same wishes, for a group whose own name has a `?`.
    pub fn all_optional(&self) -> Self {
        Self(self.iter().map(|wish| Wish { naming: Naming::Optional, ..wish.clone() }).collect())
    }

    /// Takes out what a group names.
    pub fn remove_all(&mut self, group: &Self) {
        group.named().for_each(|wish| self.push(Wish { removes: true, ..wish.clone() }));
    }

    /// Those that add something which no later one takes out.
    pub fn named(&self) -> impl Iterator<Item = &Wish> {
        let stands = |(at, wish): &(usize, &Wish)| {
            let mut later = self.iter().skip(at + 1).filter(|later| later.kind == wish.kind);
            !wish.removes && !later.any(|later| later.name == wish.name || later.name.is_empty())
        };
        self.iter().enumerate().filter(stands).map(|(_, wish)| wish)
    }

    /// The names that stop a launch unless some agent has them.
    pub fn required_names(&self) -> Vec<(Kind, &str)> {
        let required = self.iter().filter(|wish| !wish.name.is_empty() && wish.naming != Naming::Optional);
        required.map(|wish| (wish.kind, wish.name.as_str())).collect()
    }

    /// Puts the implied wishes first, for each kind of which these only take some out, or say nothing.
    pub fn start_from(&mut self, implied: &Self) {
        let applies = |wish: &&Wish| !self.of(wish.kind).any(Wish::is_exact);
        let before = implied.iter().filter(applies).map(|wish| Wish { is_implied: true, ..wish.clone() });
        self.0 = before.chain(self.iter().cloned()).collect();
    }
}

/// Whether a launch with these selectors, as it stores them, keeps the agent's own servers.
pub fn keeps_own_servers(selectors: &[String], has_servers: bool) -> bool {
    Keyword::Own.is_in(selectors) || (!has_servers && selectors.iter().all(|word| Kind::is_in(word)))
}
