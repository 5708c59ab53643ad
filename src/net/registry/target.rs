//! The package or the image that a listing names, at an exact version.

use super::listing::{Package, Via, unusable};
use crate::base::problem::Result;
use crate::config::runner_grammar::Grammar;
use crate::state::pins::npx::split_version;
use crate::state::pins::uvx::{name_in, normalised};

pub struct Target {
    pub grammar: Grammar,
    /// The option that names the package's own registry.
    pub source: Option<String>,
    /// An image's name has its tag.
    name: String,
    version: String,
}

impl Target {
    pub fn of(package: &Package, via: Via) -> Result<Self> {
        let (grammar, source, name) = match via {
            Via::Npm => (Grammar::Npx, npm_source(package)?, package.identifier.clone()),
            Via::Pypi => (Grammar::Uvx, pypi_source(package)?, package.identifier.clone()),
            _ => (Grammar::Docker, None, image(package)?),
        };
        Ok(Self { grammar, source, name, version: package.version.clone() })
    }

    pub fn runner(&self) -> &'static str {
        match self.grammar {
            Grammar::Npx => "npx",
            Grammar::Uvx => "uvx",
            Grammar::Docker => "docker",
        }
    }

    /// Whether the word names this, at any version.
    pub fn is(&self, word: &str) -> bool {
        match self.grammar {
            Grammar::Npx => split_version(word).0 == self.name,
            Grammar::Uvx => {
                let after = word[name_in(word).len()..].trim_start();
                normalised(name_in(word)) == normalised(&self.name)
                    && (after.is_empty() || after.starts_with(['[', '@', '=', '<', '>', '~', '!']))
            }
            Grammar::Docker => repository(word) == repository(&self.name),
        }
    }

    /// Whether the word is the package's name with more after it.
    pub fn is_start_of(&self, word: &str) -> bool {
        is_word(word, "_-") && normalised(word).starts_with(&(normalised(&self.name) + "-"))
    }

    /// The program that the package has by convention.
    pub fn usual_program(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The word that makes the runner run this, with the extras of the publisher's own `mention` of it.
    pub fn exact(&self, mention: &str) -> String {
        match self.grammar {
            Grammar::Docker => self.name.clone(),
            _ => format!("{}{}@{}", self.name, extras(mention), self.version),
        }
    }

    /// The same as an option's value.
    pub fn requirement(&self, mention: &str) -> String {
        match self.grammar {
            Grammar::Uvx => format!("{}{}=={}", self.name, extras(mention), self.version),
            _ => self.exact(mention),
        }
    }
}

/// The `[mcp]` of `notes[mcp]==1.0`.
fn extras(requirement: &str) -> &str {
    let after = requirement[name_in(requirement).len()..].trim_start();
    after.find(']').filter(|_| after.starts_with('[')).map_or("", |end| &after[..=end])
}

/// An image's name without its host, tag and digest.
fn repository(image: &str) -> &str {
    let path =
        image.split_once('/').filter(|(host, _)| host.contains(['.', ':'])).map_or(image, |(_, path)| path);
    path.trim_start_matches("library/").split([':', '@']).next().unwrap_or_default()
}

/// Whether the text starts with a letter or a digit, and has only those and `others`. Such a word cannot
/// be taken for a flag, a path or a URL.
fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

fn check(package: &Package, is_name: bool, is_exact: bool) -> Result<()> {
    let Package { identifier, version, .. } = package;
    match (is_name, is_exact) {
        (false, _) => Err(unusable(&format!("`{identifier}` is not a package's name"))),
        (_, false) => Err(unusable(&format!("`{version}` is not an exact version of `{identifier}`"))),
        _ => Ok(()),
    }
}

/// The package's own registry, unless that is the public one, for which the user may have set a mirror.
fn private_registry<'a>(package: &'a Package, public_domain: &str) -> Option<&'a str> {
    let base = package.registry_base_url.trim_end_matches('/');
    let is_public =
        base.ends_with(&format!(".{public_domain}")) || base.ends_with(&format!("//{public_domain}"));
    (!base.is_empty() && !is_public).then_some(base)
}

/// Checks the name and the version, and returns the option for its registry.
fn npm_source(package: &Package) -> Result<Option<String>> {
    let scoped = package.identifier.strip_prefix('@').and_then(|rest| rest.split_once('/'));
    let is_name = match scoped {
        Some((scope, name)) => is_word(scope, "._-") && is_word(name, "._-"),
        None => is_word(&package.identifier, "._-"),
    };
    // To npm, `1.2` is a range and a word is a tag.
    let numbers: Vec<_> = package.version.split(['-', '+']).next().unwrap_or_default().split('.').collect();
    let is_exact = is_word(&package.version, ".+-")
        && numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok());
    let registry = private_registry(package, "npmjs.org").map(|base| format!("--registry={base}"));
    check(package, is_name, is_exact).map(|()| registry)
}

fn pypi_source(package: &Package) -> Result<Option<String>> {
    let is_exact = package.version.starts_with(|c: char| c.is_ascii_digit())
        && is_word(&package.version, ".!+_-")
        && !package.version.split('.').any(|part| part == "x");
    let index = private_registry(package, "pypi.org")
        .map(|base| format!("--default-index={}/simple", base.trim_end_matches("/simple")));
    check(package, is_word(&package.identifier, "._-"), is_exact).map(|()| index)
}

/// Newer listings have the host and the tag in the identifier, and older ones have them beside it.
fn image(package: &Package) -> Result<String> {
    let mut image = package.identifier.clone();
    let has_host = image.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']));
    if let Some(base) = private_registry(package, "docker.io").filter(|_| !has_host) {
        image = format!("{}/{image}", base.rsplit("://").next().unwrap_or(base));
    }
    if !image.rsplit('/').next().is_some_and(|last| last.contains(':')) {
        image = format!("{image}:{}", package.version);
    }
    let tag = image.rsplit(':').next().unwrap_or_default();
    if tag.is_empty() || tag == "latest" {
        return Err(unusable(&format!("the image `{}` has no exact version", package.identifier)));
    }
    if !is_word(&image, "._-/:@") {
        return Err(unusable(&format!("`{image}` is not an image's name")));
    }
    Ok(image)
}
