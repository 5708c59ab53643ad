//! A position in a file, for a problem to point at.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::PathBuf;

use crate::base::home::abbreviated;

/// A file's text, kept so that a problem can point into it.
pub struct SourceText {
    pub path: PathBuf,
    pub text: &'static str,
    /// Only JSON can be masked safely when it is malformed, so only JSON is quoted.
    pub is_json: bool,
}

#[derive(Clone)]
pub struct Place {
    pub source: &'static SourceText,
    pub span: Range<usize>,
}

impl Place {
    pub fn line(&self) -> usize {
        let text = self.source.text.as_bytes();
        memchr::memchr_iter(b'\n', &text[..self.span.start.min(text.len())]).count() + 1
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", abbreviated(&self.source.path), self.line())
    }
}
