//! What the registry says about a server, as far as mcpsel reads it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::base::problem::Problem;

#[derive(Deserialize)]
pub struct Listing {
    /// As in `io.github.owner/server`.
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub packages: Vec<Package>,
    #[serde(default)]
    pub remotes: Vec<Endpoint>,
    #[serde(skip)]
    pub status: Status,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Active,
    Deprecated,
    /// The registry's moderators delete spam and malware, among other things.
    Deleted,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Package {
    pub registry_type: String,
    pub registry_base_url: String,
    pub identifier: String,
    pub version: String,
    pub transport: Endpoint,
    pub runtime_hint: String,
    pub runtime_arguments: Vec<Input>,
    pub package_arguments: Vec<Input>,
    pub environment_variables: Vec<Input>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Endpoint {
    #[serde(rename = "type")]
    pub protocol: String,
    pub url: String,
    pub headers: Vec<Input>,
    pub variables: IndexMap<String, Input>,
}

impl Endpoint {
    /// What tells it from a listing's other remotes.
    pub fn summary(&self) -> String {
        let protocol = (self.protocol == "sse").then(|| " (SSE)".to_owned());
        let headers = self.headers.iter().map(|header| format!(", with {}", header.name));
        [self.url.clone()].into_iter().chain(protocol).chain(headers).collect()
    }
}

/// An argument, a variable, a header, or a `{placeholder}` in one of those.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Input {
    /// `named` or `positional`, for an argument.
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub value_hint: String,
    pub description: String,
    /// The publisher's own value, in which each `{placeholder}` stands for one of the `variables`.
    pub value: Option<String>,
    pub variables: IndexMap<String, Input>,
    pub default: Option<String>,
    pub choices: Vec<String>,
    pub is_required: bool,
    pub is_secret: bool,
    pub format: String,
}

impl Input {
    pub fn is_boolean(&self) -> bool {
        self.format == "boolean"
    }

    /// The value that the publisher has fixed or proposes.
    pub fn publishers_text(&self) -> Option<&str> {
        self.value.as_deref().or(self.default.as_deref())
    }

    /// The input with only two answers.
    pub fn as_boolean(&self) -> Self {
        Self { choices: vec!["true".to_owned(), "false".to_owned()], ..self.clone() }
    }

    /// An upper bound for the length of the publisher's text, once its placeholders are filled in.
    pub fn filled_size(&self) -> usize {
        /// Room for the user's answer.
        const ANSWER: usize = 64;
        let size = |input: &Self| ANSWER + input.publishers_text().map_or(0, str::len);
        let longest = self.variables.values().map(size).max().unwrap_or(ANSWER);
        size(self) + self.value.as_ref().map_or(0, |value| value.matches('{').count().saturating_mul(longest))
    }
}

pub fn unusable(why: &str) -> Problem {
    Problem::new(format!("the registry's entry cannot be used: {why}"))
        .help("try another `--via`, or add the server by hand from its README")
}

/// A way to run a server.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Via {
    Npm,
    Pypi,
    Oci,
    Remote,
}

impl Via {
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
            Self::Oci => "oci",
            Self::Remote => "remote",
        }
    }
}

impl Listing {
    /// Reads one item of the API, which has the publisher's `server` and the registry's `_meta`.
    pub fn read(mut item: Value) -> Option<Self> {
        drop_nulls(&mut item);
        let official = &item["_meta"]["io.modelcontextprotocol.registry/official"];
        let status = Status::deserialize(&official["status"]).unwrap_or_default();
        Some(Self { status, ..Self::deserialize(&item["server"]).ok()? })
    }

    /// The first package of that kind which speaks on stdio. One that listens on a port is no use to an agent.
    pub fn package(&self, via: Via) -> Option<&Package> {
        let is_stdio = |package: &Package| ["", "stdio"].contains(&package.transport.protocol.as_str());
        self.packages.iter().find(|package| package.registry_type == via.name() && is_stdio(package))
    }

    /// The remotes that mcpsel can connect to, with those of the newer protocol first.
    pub fn endpoints(&self) -> Vec<&Endpoint> {
        let speaking = |protocol| self.remotes.iter().filter(move |remote| remote.protocol == protocol);
        speaking("streamable-http").chain(speaking("sse")).collect()
    }

    /// The ways in which mcpsel can add it. Packages come first, since only they have an exact version.
    pub fn ways(&self) -> Vec<Via> {
        let packaged = [Via::Npm, Via::Pypi, Via::Oci].into_iter().filter(|via| self.package(*via).is_some());
        packaged.chain(self.endpoints().first().map(|_| Via::Remote)).collect()
    }
}

/// The registry writes null for some fields that have no value, and leaves others out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
