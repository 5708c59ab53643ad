//! Keeping configured values out of what a server prints.

use serde::{Deserialize, Serialize};

/// Anything shorter, such as `1` or `-y`, is no secret, and masking it would garble the text.
const SHORTEST: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mask(Vec<String>);

impl Mask {
    /// A server may print just a piece of a value: the token of `Bearer TOKEN` or of `--key=TOKEN`, or a
    /// URL's password. It may also print it as a JSON string.
    pub fn of(values: impl IntoIterator<Item = String>) -> Self {
        let mut secrets = Vec::new();
        for value in values {
            let pieces = value.split(|c: char| c.is_whitespace() || "=:@&?/,;".contains(c));
            secrets.extend(
                pieces.filter(|piece| piece.len() >= 2 * SHORTEST).chain(value.lines()).map(str::to_owned),
            );
            let quoted = serde_json::Value::from(value).to_string();
            secrets.push(quoted[1..quoted.len() - 1].to_owned());
        }
        secrets.retain(|secret| secret.trim().len() >= SHORTEST);
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.dedup();
        Self(secrets)
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}
