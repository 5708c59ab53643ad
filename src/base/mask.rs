//! Keeping configured values out of what a server prints.

/// Anything shorter, such as `1` or `-y`, is no secret, and masking it would garble the text.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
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

    /// Leaves the host of an address readable, as it is in a listing.
    pub fn sparing_host_of(mut self, origin: &str) -> Self {
        self.0.retain(|secret| secret != origin && !origin.split([':', '/']).any(|piece| piece == secret));
        self
    }

    /// Each secret, with control characters that stand for it. No JSON text has those.
    fn stand_ins(&self) -> impl Iterator<Item = (&String, String)> {
        let digits = |at: usize| {
            at.to_string().bytes().map(|digit| char::from(digit - b'0' + 0x10)).collect::<String>()
        };
        self.0.iter().enumerate().map(move |(at, secret)| (secret, format!("\x01{}\x02", digits(at))))
    }

    /// JSON with the secrets taken out, so that only the same mask can put them back.
    pub fn conceal(&self, json: String) -> String {
        self.stand_ins().fold(json, |text, (secret, stand_in)| text.replace(secret, &stand_in))
    }

    pub fn reveal(&self, concealed: &str) -> String {
        self.stand_ins()
            .fold(concealed.to_owned(), |text, (secret, stand_in)| text.replace(&stand_in, secret))
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}
