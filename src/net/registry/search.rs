//! Searching with several words.
//!
//! The API matches one piece of text, and only against names. So each word is asked for by itself, and a
//! server is kept if every word is in its name, its title or its description.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::api::Registry;
use super::listing::{Listing, Status};
use crate::base::problem::{Problem, Result};

const WORD_LIMIT: usize = 8;
pub const PAGE_LIMIT: usize = 50;

pub struct Found {
    /// The best match comes first.
    pub listings: Vec<Listing>,
    /// The words that are in so many names that not all were read.
    pub too_common: Vec<String>,
}

pub async fn search(registry: &Registry, query: &str) -> Result<Found> {
    let words: BTreeSet<_> = query.split_whitespace().map(str::to_lowercase).collect();
    if !(1..=WORD_LIMIT).contains(&words.len()) {
        return Err(Problem::new(format!("a search takes from 1 to {WORD_LIMIT} words"))
            .help("try one word of the server's name, as in `mcpsel search github`"));
    }
    let mut by_name = BTreeMap::new();
    let mut too_common = Vec::new();
    let is_match = |listing: &Listing| {
        let text = format!("{} {} {}", listing.name, listing.title, listing.description).to_lowercase();
        listing.status != Status::Deleted && words.iter().all(|word| text.contains(word))
    };
    for word in &words {
        let mut cursor = None;
        for _ in 0..PAGE_LIMIT {
            let page = registry.page(word, cursor.as_deref()).await?;
            by_name.extend(page.listings.into_iter().filter(is_match).map(|it| (it.name.clone(), it)));
            if cursor.is_some() && page.next_cursor == cursor {
                return Err(registry.bad_answer("the same page again"));
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        too_common.extend(cursor.map(|_| word.clone()));
    }
    let mut listings: Vec<_> = by_name.into_values().collect();
    listings.sort_by_cached_key(|listing| (listing.status, Reverse(closeness(&listing.name, &words))));
    Ok(Found { listings, too_common })
}

/// The part after the slash counts, since most names start with `io.github.`.
fn closeness(name: &str, words: &BTreeSet<String>) -> (usize, Reverse<usize>) {
    let own_part = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    (words.iter().filter(|word| own_part.contains(*word)).count(), Reverse(own_part.len()))
}
