//! JSON as a run of tokens, so that what is not masked keeps its text. It may be malformed, or of any depth.

use std::borrow::Cow;
use std::ffi::CString;

use super::ordinary::{follows_flag_for_credential, marks_a_credential};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A string is a key or a value only where nothing else could stand.
    Key,
    Value,
    /// Also white space.
    Punctuation,
    Comment,
    Stray,
}

pub struct Token<'a> {
    pub text: &'a str,
    pub role: Role,
    /// The key of a value, or of the list that it is in.
    pub name: &'a str,
    /// The key at the top level that it is under, and how many brackets are open.
    pub section: (&'a str, usize),
    /// Whether its place in a config marks it as a secret.
    pub is_credential: bool,
}

impl<'a> Token<'a> {
    pub fn is_string(&self) -> bool {
        self.text.starts_with(['"', '\''])
    }

    /// A string's text, or any other token as it is.
    pub fn decoded(&self) -> Cow<'a, str> {
        // A C string takes half a surrogate pair, which JavaScript leaves when it cuts a text.
        let lossy = |_| serde_json::from_str(self.text).map(|text: CString| text.to_string_lossy().into());
        let decoded = self.text.contains('\\').then(|| serde_json::from_str(self.text).or_else(lossy).ok());
        decoded.flatten().map_or(unquoted(self.text).into(), Cow::Owned)
    }
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).unwrap_or(text)
}

pub fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    // Each open bracket with its latest key, and the last token that was not blank or a comment.
    let mut open = Vec::<(char, &str)>::new();
    let mut last = ',';
    let mut last_value = "";
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let (text, after) = rest.split_at(token_length(rest, first));
        rest = after;
        let is_in_map = open.last().is_some_and(|(bracket, _)| *bracket == '{');
        let role = match first {
            _ if "{}[],:".contains(first) || first.is_whitespace() => Role::Punctuation,
            _ if text.starts_with("//") || text.starts_with("/*") => Role::Comment,
            '"' | '\'' if is_in_map && last != ':' && rest.trim_start().starts_with(':') => Role::Key,
            _ if if is_in_map { last == ':' } else { "[,".contains(last) } => Role::Value,
            _ => Role::Stray,
        };
        let name = open.last().map_or("", |(_, key)| *key);
        match (first, role, open.last_mut()) {
            ('{' | '[', ..) => open.push((first, name)),
            ('}' | ']', ..) => drop(open.pop()),
            (_, Role::Key, Some((_, key))) => *key = unquoted(text),
            _ => {}
        }
        let is_for_http = |(_, key): &(char, &str)| ["eaders", "oauth"].iter().any(|word| key.contains(word));
        let is_credential = role == Role::Value
            && (follows_flag_for_credential(
                std::mem::replace(&mut last_value, unquoted(text)),
                unquoted(text),
            ) || marks_a_credential(name)
                || open.iter().rev().take(2).any(is_for_http));
        if !first.is_whitespace() && role != Role::Comment {
            last = first;
        }
        let section = (open.first().map_or("", |(_, key)| *key), open.len());
        Some(Token { text, role, name, section, is_credential })
    })
}

fn token_length(rest: &str, first: char) -> usize {
    let until = |is_end: fn(char) -> bool| rest.find(is_end).unwrap_or(rest.len());
    match first {
        '"' | '\'' => {
            let mut escaped = false;
            let end = rest.bytes().enumerate().skip(1).find(|&(_, byte)| {
                let closes = byte == b'\n' || (char::from(byte) == first && !escaped);
                escaped = byte == b'\\' && !escaped;
                closes
            });
            end.map_or(rest.len(), |(at, byte)| at + usize::from(byte != b'\n'))
        }
        '/' if rest.starts_with("//") => until(|c| c == '\n'),
        '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
        _ => until(|c| !c.is_alphanumeric() && !"+-._'".contains(c)).max(first.len_utf8()),
    }
}
