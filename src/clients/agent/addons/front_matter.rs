//! The YAML at the top of a skill's file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::base::paths::abbreviated;
use crate::base::problem::{Problem, Result};
use crate::config::document::{self, Format, Node};

const SIZE_LIMIT: u64 = 256 << 10;

/// How much an agent forgives that YAML does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Yaml {
    Strict,
    /// `description: Use when: …` needs no quotes.
    Colons,
    /// Nor does `argument-hint: [a] [b]`.
    Loose,
}

#[derive(Clone)]
pub struct FrontMatter {
    path: PathBuf,
    /// From the opening `---` up to the closing one. It is empty if the file has none.
    text: String,
    /// Whether it is UTF-8 with no byte order mark.
    pub is_plain_text: bool,
}

impl FrontMatter {
    /// It reads no further than the front matter goes.
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |error| Problem::io("read", path, error);
        let mut lines =
            BufReader::with_capacity(2 << 10, File::open(path).map_err(unreadable)?.take(SIZE_LIMIT));
        let mut bytes = Vec::new();
        loop {
            let start = bytes.len();
            if lines.read_until(b'\n', &mut bytes).map_err(unreadable)? == 0 && start > 0 {
                return Err(Problem::io("read", path, "its front matter does not end")
                    .help("close it with a line that has just `---`"));
            }
            let line = bytes[start..].trim_ascii_end();
            let is_fence = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line) == b"---";
            if is_fence == (start > 0) {
                // UTF-16 starts with such a mark, and must not pass for a file with no front matter.
                if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
                    return Err(
                        Problem::io("read", path, "the file is not UTF-8 text").help("save it as UTF-8")
                    );
                }
                // Most agents load a skill that has a stray byte, so its name must still be known.
                let text = String::from_utf8_lossy(&bytes[..start]).into_owned();
                let is_plain_text = text.len() == start && !text.starts_with('\u{feff}');
                return Ok(Self { path: path.to_owned(), text, is_plain_text });
            }
        }
    }

    /// Its keys, or `None` if the file has no front matter.
    pub fn parse(&self) -> Result<Option<Node>> {
        self.parse_as(Yaml::Loose)
    }

    fn parse_as(&self, yaml: Yaml) -> Result<Option<Node>> {
        if self.text.lines().skip(1).all(|line| line.trim().is_empty()) {
            return Ok(None);
        }
        let parse = |text| document::parse(&self.path, text, Format::Yaml);
        parse(self.text.clone()).or_else(|problem| parse(self.with_quotes(yaml)).or(Err(problem))).map(Some)
    }

    /// Its keys, if an agent that reads such YAML and needs these keys would load the skill.
    pub fn check(&self, yaml: Yaml, needed: &[&str]) -> Result<Option<Node>> {
        let keys = self.parse_as(yaml).or_else(|problem| {
            self.parse()?;
            Err(self
                .passed_over("a value has no quotes", "put quotes around it")
                .at(problem.place().cloned()))
        })?;
        let text = |key: &str| keys.as_ref()?.get(key)?.as_text().filter(|text| !text.trim().is_empty());
        match needed.iter().find(|key| text(key).is_none()) {
            Some(key) => Err(self.passed_over(&format!("it has no `{key}`"), "add one to its front matter")),
            None => Ok(keys),
        }
    }

    /// The problem that this agent would not load the skill, although another might.
    pub fn passed_over(&self, cause: &str, help: &str) -> Problem {
        Problem::new(format!("this agent would pass over {}, since {cause}", abbreviated(&self.path)))
            .help(help)
            .agents_limit()
    }

    fn with_quotes(&self, yaml: Yaml) -> String {
        let quoted = |line: &str| {
            let (key, value) = line.split_once(": ").filter(|_| line.starts_with(char::is_alphabetic))?;
            let value = value.trim();
            let is_open = value.starts_with(['"', '\'', '|', '>', '{'])
                || (value.starts_with('[') && !value.contains(']'));
            let needs_quotes = (yaml != Yaml::Strict && value.contains(": "))
                || (yaml == Yaml::Loose && value.starts_with(['[', '*', '@', '`', '%']));
            (needs_quotes && !is_open).then(|| format!("{key}: {}", serde_json::Value::from(value)))
        };
        self.text.lines().map(|line| quoted(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
    }

    /// The text of a key at the top level.
    pub fn get(&self, key: &str) -> Option<String> {
        let root = self.parse().ok()??;
        Some(root.get(key)?.as_text()?.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// A launch may need the name of every skill, so the usual spelling is read without the YAML parser.
    pub fn name(&self) -> Option<String> {
        let is_plain =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let line = self.text.lines().find(|line| line.starts_with("name: "));
        let plain = line.map(|line| line["name: ".len()..].trim()).filter(is_plain);
        // Some agents take the name from its line when the rest is broken.
        let by_itself = || Self { text: format!("---\n{}", line?), ..self.clone() }.get("name");
        plain.map(str::to_owned).or_else(|| self.get("name")).or_else(by_itself)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<(Option<String>, Option<String>), String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let read = FrontMatter::read(file.path()).and_then(|it| it.parse().map(|_| it));
        read.map(|it| (it.name(), it.get("description"))).map_err(|problem| problem.message().to_owned())
    }

    #[test]
    fn a_file_as_people_save_it_gives_the_same_name_and_description() {
        for text in [
            "---\nname: pdf\ndescription: \"Use when: forms\"\n---\nBody: [\n",
            "\u{feff}---\r\nname: pdf\r\ndescription: 'Use when: forms'\r\n---\r\n",
            "--- \n# A comment.\nname: \"pdf\" # Another.\ndescription: >\n  Use when:\n  forms\n---",
            "---\nname: pdf\ndescription: Use when: forms\nargument-hint: [a] [b]\n---\n",
        ] {
            assert_eq!(
                read(text.as_bytes()),
                Ok((Some("pdf".into()), Some("Use when: forms".into()))),
                "{text}"
            );
        }
    }

    #[test]
    fn the_name_is_known_even_if_another_line_is_broken() {
        for bytes in [&b"---\nname: 'pdf'\nx: [a\n---\n"[..], b"---\nname: pdf\nx: caf\xe9\n---\n"] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(FrontMatter::read(file.path()).unwrap().name().as_deref(), Some("pdf"));
        }
    }

    #[test]
    fn front_matter_may_be_missing_but_not_broken() {
        for text in ["", "# Title\n---\nname: x\n---\n", "---\n---\n"] {
            assert_eq!(read(text.as_bytes()), Ok((None, None)), "{text}");
        }
        for (bytes, cause) in [
            (&b"---\nname: pdf\n"[..], "its front matter does not end"),
            (b"---\nname: [pdf\n---\n", "YAML"),
            (b"\xff\xfe-\0-\0-\0\n\0", "not UTF-8"),
        ] {
            assert!(read(bytes).unwrap_err().contains(cause), "{cause}");
        }
    }
}
