//! The `"default"` of `.mcpsel.json`, as the selectors that a user would type for it.

use super::lookup::{Lookup, Target};
use super::words::Keyword;
use crate::base::problem::{Problem, Result};
use crate::base::text::pasteable;
use crate::catalog::{Catalog, Group};
use crate::config::dialect::Dialect;

/// Its words, each with the `+` that the file may leave off.
pub fn as_written(default: &Group) -> Result<Vec<String>> {
    let words = default.members()?.into_iter().map(|(member, place)| {
        let word = if member.starts_with('+') { member.to_owned() } else { format!("+{member}") };
        Keyword::check_can_be_default(&word).map(|()| word).map_err(|problem| problem.at(place))
    });
    let words: Vec<_> = words.collect::<Result<_>>()?;
    Ok(if words.is_empty() { vec![Keyword::None.word()] } else { words })
}

/// In the team's file, a name means the team's server. Where the user has that name too, it gets `@team`.
pub fn selectors(catalog: &Catalog, viewer: Option<&Dialect>, default: &Group) -> Result<Vec<String>> {
    let typed = Lookup::new(catalog, viewer);
    let in_file = typed.inside(default);
    let respell = |word: String| {
        let body = &word[1..];
        if body.starts_with('+') || in_file.meaning(body) == typed.meaning(body) {
            return Ok(word);
        }
        let found = in_file.find(body)?;
        match found.target {
            Target::Server(_) if found.removes => Ok(word),
            Target::Server(name) => {
                let rest: String = body.chars().skip(name.chars().count()).collect();
                Ok(format!("+{name}@{}{rest}", default.source.client()))
            }
            Target::Group(group) => {
                let name = group.name();
                let (old, new) = (pasteable(name), pasteable(format!("my-{name}")));
                Err(Problem::new(format!(
                    "the team's default means the team's group `{name}`, but you have a server of that name"
                ))
                .help(format!("give yours another name: `mcpsel rename {old} {new}`")))
            }
        }
    };
    as_written(default)?.into_iter().map(respell).collect()
}
