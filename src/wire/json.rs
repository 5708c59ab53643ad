//! Reading and editing JSON in place.
//!
//! A message must keep its bytes, and a parser would change large integers, refuse deep nesting and copy
//! megabytes. So these functions only find where values start and end. Only [`is_valid`] checks the grammar
//! inside a value.

use std::ops::Range;

use serde_json::Value;

/// Where one member of an object stands. The key's range includes its quotes.
#[derive(Clone)]
pub struct Member {
    pub key: Range<usize>,
    pub value: Range<usize>,
}

impl Member {
    pub fn is_named(&self, json: &[u8], name: &str) -> bool {
        let key = &json[self.key.clone()];
        &key[1..key.len() - 1] == name.as_bytes()
            || (key.contains(&b'\\') && text(key).is_some_and(|key| key == name))
    }
}

/// The member of that name. Parsers disagree about a key that is written twice, so that counts as missing.
pub fn find<'m>(json: &[u8], members: &'m [Member], name: &str) -> Option<&'m Member> {
    let mut named = members.iter().filter(|member| member.is_named(json, name));
    named.next().filter(|_| named.next().is_none())
}

pub fn repeats(json: &[u8], members: &[Member], name: &str) -> bool {
    members.iter().filter(|member| member.is_named(json, name)).count() > 1
}

pub struct Scanner<'a> {
    json: &'a [u8],
    at: usize,
    /// Where `NaN` and `Infinity` stand. Python writes them, though they are not JSON.
    pub non_finite: Vec<Range<usize>>,
}

impl<'a> Scanner<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        Self { json, at: 0, non_finite: Vec::new() }
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        self.at += self.json[self.at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        self.json.get(self.at).copied()
    }

    fn take(&mut self, expected: u8) -> bool {
        let is_there = self.peek() == Some(expected);
        self.at += usize::from(is_there);
        is_there
    }

    fn skip_string(&mut self) -> Option<()> {
        let inside = &self.json[self.at + 1..];
        let is_escaped =
            |at: usize| inside[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        self.at += memchr::memchr_iter(b'"', inside).find(|&at| !is_escaped(at))? + 2;
        Some(())
    }

    fn skip_word(&mut self) -> Option<()> {
        let rest = &self.json[self.at..];
        let length =
            rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        if matches!(&rest[..length], b"NaN" | b"Infinity" | b"-Infinity") {
            self.non_finite.push(self.at..self.at + length);
        }
        self.at += length;
        (length > 0).then_some(())
    }

    /// Passes over one value, however deep it is.
    pub fn skip_value(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match self.peek()? {
                b'"' => self.skip_string()?,
                bracket @ (b'{' | b'[' | b'}' | b']') => {
                    depth = depth.checked_add_signed(if b"{[".contains(&bracket) { 1 } else { -1 })?;
                    self.at += 1;
                }
                b',' | b':' if depth > 0 => self.at += 1,
                _ => self.skip_word()?,
            }
            if depth == 0 {
                return Some(());
            }
        }
    }

    fn span(&mut self, skip: impl FnOnce(&mut Self) -> Option<()>) -> Option<Range<usize>> {
        self.peek()?;
        let start = self.at;
        skip(self).map(|()| start..self.at)
    }

    fn sequence<T>(
        &mut self,
        [open, close]: [u8; 2],
        mut each: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut all = Vec::new();
        self.take(open).then_some(())?;
        while !self.take(close) {
            (all.is_empty() || self.take(b',')).then_some(())?;
            all.push(each(self)?);
        }
        Some(all)
    }

    /// The members of an object. `skip` passes over each value.
    pub fn object(&mut self, mut skip: impl FnMut(&mut Self) -> Option<()>) -> Option<Vec<Member>> {
        self.sequence(*b"{}", |scanner| {
            (scanner.peek()? == b'"').then_some(())?;
            let key = scanner.span(Self::skip_string)?;
            scanner.take(b':').then_some(())?;
            Some(Member { value: scanner.span(&mut skip)?, key })
        })
    }

    pub fn members(&mut self) -> Option<Vec<Member>> {
        self.object(Self::skip_value)
    }
}

/// The value at a path of keys.
pub fn get<'a>(json: &'a [u8], path: &[&str]) -> Option<&'a [u8]> {
    path.iter().try_fold(json, |json, key| {
        Some(&json[find(json, &Scanner::new(json).members()?, key)?.value.clone()])
    })
}

/// The items, if it is an array.
pub fn items(json: &[u8]) -> Option<Vec<&[u8]>> {
    Scanner::new(json).sequence(*b"[]", |scanner| Some(&json[scanner.span(Scanner::skip_value)?]))
}

pub fn array(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut array = vec![b'['];
    for item in items {
        array.extend((array.len() > 1).then_some(b','));
        array.extend_from_slice(item.as_ref());
    }
    array.push(b']');
    array
}

/// The JSON with a value put at the path, or with `None` taken out. Missing objects on the way are made.
pub fn with(json: &[u8], path: &[&str], value: Option<&[u8]>) -> Vec<u8> {
    let [key, rest @ ..] = path else { return value.unwrap_or(json).to_vec() };
    let Some(members) = Scanner::new(json).members() else {
        return if value.is_some() { with(b"{}", path, value) } else { json.to_vec() };
    };
    let spliced = |span: Range<usize>, new: &[u8]| [&json[..span.start], new, &json[span.end..]].concat();
    match (members.iter().rposition(|member| member.is_named(json, key)), value) {
        (None, None) => json.to_vec(),
        (None, Some(_)) => {
            let end = members.last().map_or_else(|| json.trim_ascii_end().len() - 1, |last| last.value.end);
            let comma: &[u8] = if members.is_empty() { b"" } else { b"," };
            spliced(end..end, &[comma, &of(key), b":", &with(b"{}", rest, value)].concat())
        }
        (Some(at), None) if rest.is_empty() => {
            let span = match (at.checked_sub(1), members.get(at + 1)) {
                (_, Some(next)) => members[at].key.start..next.key.start,
                (Some(previous), None) => members[previous].value.end..members[at].value.end,
                (None, None) => members[at].key.start..members[at].value.end,
            };
            spliced(span, b"")
        }
        (Some(at), _) => {
            spliced(members[at].value.clone(), &with(&json[members[at].value.clone()], rest, value))
        }
    }
}

/// The same JSON with no line break or other control character. Those in a string are escaped, so the string
/// keeps them. It is `None` if one follows a backslash, since there is no telling what that means.
pub fn on_one_line(json: &[u8]) -> Option<Vec<u8>> {
    let mut line = Vec::with_capacity(json.len());
    let mut is_in_string = false;
    let mut is_escaped = false;
    for &byte in json {
        match byte {
            ..b' ' if is_escaped => return None,
            ..b' ' if is_in_string => line.extend(format!("\\u{byte:04x}").bytes()),
            b'\r' | b'\n' | b'\t' => line.push(b' '),
            _ => line.push(byte),
        }
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    Some(line)
}

/// Whether it keeps to JSON's grammar, however deep it is and however large its numbers are.
pub fn is_valid(json: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(json).is_ok()
}

/// A value of ours as JSON.
pub fn of(value: &(impl serde::Serialize + ?Sized)) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

/// The text, if it is a string.
pub fn text(json: &[u8]) -> Option<String> {
    serde_json::from_slice(json).ok()
}

/// The JSON as a tree to look at, or null. Bytes that are not UTF-8 are replaced, as clients replace them,
/// and so is half a surrogate pair, which JavaScript leaves when it cuts a string.
pub fn tree(json: &[u8]) -> Value {
    let repaired = || serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(json)));
    serde_json::from_slice(json).or_else(|_| repaired()).unwrap_or_default()
}

fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut out = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (escape.chars().take(2).map(char::len_utf8).sum(), false),
        };
        out.extend([before, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        json = &escape[length..];
    }
    out + json
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::{get, of, with};

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || r#"[ab"\\{}\[\],: é]{0,4}"#;
        let leaf =
            prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text().prop_map(Value::from)];
        leaf.prop_recursive(4, 32, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn edits_in_place_agree_with_edits_of_the_tree(a in any_json(), b in any_json(), key in "[a-d]") {
            let mut tree = json!({ "a": a, "b": b, "c": "\\" });
            let text = format!(" {tree:#}\n");
            let parse = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap();
            prop_assert_eq!(get(text.as_bytes(), &[&key]).map(parse), tree.get(&key).cloned());
            tree[&key] = b.clone();
            prop_assert_eq!(&parse(&with(text.as_bytes(), &[&key], Some(&of(&b)))), &tree);
            tree.as_object_mut().unwrap().shift_remove(&key);
            prop_assert_eq!(parse(&with(text.as_bytes(), &[&key], None)), tree);
        }
    }

    #[test]
    fn an_edit_makes_missing_objects_and_leaves_all_other_bytes() {
        let edited = with(br#"{"n": 1.50, "p": null}"#, &["p", "q", "r"], Some(b"1e999"));
        assert_eq!(String::from_utf8(edited).unwrap(), r#"{"n": 1.50, "p": {"q":{"r":1e999}}}"#);
    }
}
