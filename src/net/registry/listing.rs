//! What the registry says about a server, as far as mcpsel reads it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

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

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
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
        let status = match item["_meta"]["io.modelcontextprotocol.registry/official"]["status"].as_str() {
            Some("deprecated") => Status::Deprecated,
            Some("deleted") => Status::Deleted,
            _ => Status::Active,
        };
        Some(Self { status, ..Self::deserialize(&item["server"]).ok()? })
    }

    /// The first package of that kind which speaks on stdio. One that listens on a port is no use to an agent.
    pub fn package(&self, via: Via) -> Option<&Package> {
        let is_stdio = |package: &Package| ["", "stdio"].contains(&package.transport.protocol.as_str());
        self.packages.iter().find(|package| package.registry_type == via.name() && is_stdio(package))
    }

    pub fn remote(&self) -> Option<&Endpoint> {
        let speaking = |protocol| self.remotes.iter().find(|remote| remote.protocol == protocol);
        speaking("streamable-http").or_else(|| speaking("sse"))
    }

    /// The ways in which mcpsel can add it. Packages come first, since only they have an exact version.
    pub fn ways(&self) -> Vec<Via> {
        let packaged = [Via::Npm, Via::Pypi, Via::Oci].into_iter().filter(|via| self.package(*via).is_some());
        packaged.chain(self.remote().map(|_| Via::Remote)).collect()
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
