//! A position in a file, for a problem to point at.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::base::home::abbreviated;

/// A file's text, kept so that a problem can point into it.
pub struct SourceText {
    pub path: PathBuf,
    pub text: String,
    /// Only JSON can be masked safely when it is malformed, so only JSON is quoted.
    pub is_json: bool,
    /// Where each line ends. A report may ask for thousands of places' lines, and a launch asks for none.
    line_ends: OnceLock<Vec<usize>>,
}

impl SourceText {
    pub fn new(path: PathBuf, text: String, is_json: bool) -> Self {
        Self { path, text, is_json, line_ends: OnceLock::new() }
    }
}

#[derive(Clone)]
pub struct Place {
    pub source: Arc<SourceText>,
    pub span: Range<usize>,
}

impl Place {
    pub fn line(&self) -> usize {
        let find = || memchr::memchr_iter(b'\n', self.source.text.as_bytes()).collect();
        self.source.line_ends.get_or_init(find).partition_point(|end| *end < self.span.start) + 1
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", abbreviated(&self.source.path), self.line())
    }
}
