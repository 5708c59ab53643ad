//! Ranking tools for a request in plain words, by BM25.

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;

const STOP_WORDS: &str = "a an and are as at be by can do for from i in into is it its me my of on or our please that the \
    this to we what which with you your";

/// Everyday words, and those that tools' authors use for the same thing. Each line is one meaning.
const SYNONYMS: &str = "\
    create make new add generate
    delete remove erase forget drop clear
    update edit change modify
    get read show fetch load view open display retrieve
    list enumerate
    search find look lookup query locate
    write save store remember record
    run execute launch start trigger
    stop close quit exit shut kill cancel
    send post submit
    move rename
    copy duplicate clone
    navigate go visit browse
    click press tap
    type enter input
    wait pause sleep
    directory folder dir
    image picture photo screenshot
    multiple several many batch
    relation relationship link connect associate
    network http request traffic
    url address website site
    issue ticket bug
    repository repo
    message chat
    email mail
    event meeting appointment
    user person people member
    database db sql
    error exception failure
    small tiny
    size big large";

/// What a synonym counts for, beside a word of the request itself.
const SYNONYM_WEIGHT: f32 = 0.6;

/// Splits `snake_case` and `camelCase`, and stems.
fn words(text: &str) -> Vec<String> {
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

/// Each document's BM25 score for one word.
#[expect(clippy::cast_precision_loss, reason = "these are counts of words")]
fn scores_for(word: &str, documents: &[Vec<String>]) -> Vec<f32> {
    const SATURATION: f32 = 1.2;
    const LENGTH_WEIGHT: f32 = 0.75;
    let counts: Vec<_> =
        documents.iter().map(|words| words.iter().filter(|other| *other == word).count() as f32).collect();
    let all = documents.len() as f32;
    let having = counts.iter().filter(|count| **count > 0.0).count() as f32;
    let rarity = ((all - having + 0.5) / (having + 0.5)).ln_1p();
    let usual_length = documents.iter().map(Vec::len).sum::<usize>().max(1) as f32 / all;
    let score = |(count, words): (&f32, &Vec<String>)| {
        let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * words.len() as f32 / usual_length;
        rarity * count * (SATURATION + 1.0) / (count + SATURATION * length)
    };
    counts.iter().zip(documents).map(score).collect()
}

/// The positions of the documents that match at all, the best first.
pub fn ranked(documents: &[String], query: &str) -> Vec<usize> {
    let documents: Vec<_> = documents.iter().map(|document| words(document)).collect();
    let asked = words(query);
    let mut scores = vec![0.0; documents.len()];
    let mut add = |more: Vec<f32>, weight: f32| {
        scores.iter_mut().zip(more).for_each(|(score, more)| *score += weight * more)
    };
    for word in asked.iter().map(String::as_str).chain(kinds_of_example(query)) {
        add(scores_for(word, &documents), 1.0);
    }
    for meaning in
        SYNONYMS.lines().map(words).filter(|meaning| meaning.iter().any(|word| asked.contains(word)))
    {
        // A tool that has several words of one meaning is no better for it.
        let each =
            meaning.iter().filter(|word| !asked.contains(word)).map(|word| scores_for(word, &documents));
        let best = each.reduce(|best, next| best.into_iter().zip(next).map(|(a, b)| a.max(b)).collect());
        add(best.unwrap_or_default(), SYNONYM_WEIGHT);
    }
    let mut found: Vec<_> = (0..scores.len()).filter(|&position| scores[position] > 0.0).collect();
    found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    found
}

/// A request gives `example.com` or `notes.txt` where a tool says "URL" or "file".
fn kinds_of_example(query: &str) -> impl Iterator<Item = &str> {
    query.split_whitespace().filter_map(|word| {
        let (_, ending) = word.trim_end_matches(|c: char| !c.is_alphanumeric()).rsplit_once('.')?;
        let is_address = word.contains("://") || ["com", "org", "net", "io", "dev"].contains(&ending);
        ending.starts_with(char::is_alphabetic).then_some(if is_address { "url" } else { "file" })
    })
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn names_are_split_into_their_words() {
        assert_eq!(
            words("list_open-Issues getURLPath of URLs"),
            ["list", "open", "issu", "get", "url", "path", "url"]
        );
    }
}
