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
    for word in &words {
        let mut keep = |listing: Listing| {
            let text = format!("{} {} {}", listing.name, listing.title, listing.description).to_lowercase();
            if listing.status != Status::Deleted && words.iter().all(|word| text.contains(word)) {
                by_name.insert(listing.name.clone(), listing);
            }
        };
        if !read_pages(registry, word, &mut keep).await? {
            too_common.push(word.clone());
        }
    }
    let mut listings: Vec<_> = by_name.into_values().collect();
    listings.sort_by_cached_key(|listing| (listing.status, Reverse(closeness(&listing.name, &words))));
    Ok(Found { listings, too_common })
}

/// Returns whether it got to the last page.
async fn read_pages(registry: &Registry, word: &str, keep: &mut impl FnMut(Listing)) -> Result<bool> {
    let mut cursor = None;
    for _ in 0..PAGE_LIMIT {
        let page = registry.page(word, cursor.as_deref()).await?;
        page.listings.into_iter().for_each(&mut *keep);
        match page.next_cursor {
            None => return Ok(true),
            next if next == cursor => return Err(registry.bad_answer("the same page again")),
            next => cursor = next,
        }
    }
    Ok(false)
}

/// The part after the slash counts, since most names start with `io.github.`.
fn closeness(name: &str, words: &BTreeSet<String>) -> (usize, Reverse<usize>) {
    let own_part = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    (words.iter().filter(|word| own_part.contains(*word)).count(), Reverse(own_part.len()))
}
