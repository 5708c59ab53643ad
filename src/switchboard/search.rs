//! Ranking tools for a request in plain words, by BM25.

use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;

const STOP_WORDS: &str = "a an and are as at be by can do for from i in into is it its me my of on or our please that the \
    this to we what which with you your";

/// Splits `snake_case` and `camelCase`, and stems.
#[derive(Default)]
struct Words;

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut spaced = String::with_capacity(text.len());
        let chars: Vec<_> = text.chars().collect();
        for (at, c) in chars.iter().enumerate() {
            // `getURLPath` is `get`, `URL` and `Path`, but `URLs` is one word.
            let ends_capitals =
                || chars.get(at + 1..at + 3).is_some_and(|next| next.iter().all(|c| c.is_lowercase()));
            if c.is_uppercase() && at > 0 && (chars[at - 1].is_lowercase() || ends_capitals()) {
                spaced.push(' ');
            }
            spaced.extend(c.to_lowercase());
        }
        let words = spaced.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == *word))
            .map(|word| stemmer.stem(word).into_owned())
            .collect()
    }
}

/// The text that a tool is found by. Its name counts three times.
pub fn document(server: &str, about: Option<&str>, tool: &Value) -> String {
    let [name, title, description] =
        ["name", "title", "description"].map(|key| tool[key].as_str().unwrap_or_default());
    let parameters = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
    let parameters = parameters
        .flat_map(|(name, parameter)| [name.as_str(), parameter["description"].as_str().unwrap_or_default()]);
    [name, name, name, title, description, server, about.unwrap_or_default()]
        .into_iter()
        .chain(parameters)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The positions of the documents that match at all, the best first.
pub fn ranked(documents: Vec<String>, query: &str) -> Vec<usize> {
    let corpus: Vec<_> = documents.iter().map(String::as_str).collect();
    let embedder = EmbedderBuilder::<u32, Words>::with_tokenizer_and_fit_to_corpus(Words, &corpus).build();
    let mut scorer = Scorer::<usize>::new();
    for (position, document) in documents.into_iter().enumerate() {
        scorer.upsert(&position, embedder.embed(&document));
    }
    let mut found = scorer.matches(&embedder.embed(query));
    found.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
    found.into_iter().map(|document| document.id).collect()
}

#[cfg(test)]
mod tests {
    use super::{Tokenizer, Words};

    #[test]
    fn names_are_split_into_their_words() {
        assert_eq!(
            Words.tokenize("list_open-Issues getURLPath of URLs"),
            ["list", "open", "issu", "get", "url", "path", "url"]
        );
    }
}
