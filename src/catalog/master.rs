//! The master file: finding out its dialect, and its settings beside the servers.

use std::path::{Path, PathBuf};

use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Place, Problem, Result};
use crate::base::text::similar;
use crate::clients::known::CLIENTS;
use crate::config::dialect::{Dialect, master};
use crate::config::document::{self, Format, Member, Node, SIZE_LIMIT};
use crate::config::references::syntax::{Syntax, script_index};
use crate::config::references::template::Template;
use crate::config::source::{Scope, Source};

/// An entry under `agents`.
pub struct Profile {
    pub place: Place,
    pub like: Option<String>,
    pub command: Option<Template>,
    pub args: Vec<Template>,
    pub env: Vec<(String, Template)>,
}

pub const PROFILE_KEYS: [&str; 5] = ["like", "command", "args", "env", "description"];

/// Reads the master file, if there is one.
pub fn load(context: &Context) -> Result<Option<Source>> {
    let path = context.master_path();
    let source = load_file(context, &path)?;
    if source.is_none() && (context.named_master().is_some() || path.is_symlink()) {
        return Err(Problem::io("read", &path, "there is no such file")
            .help("check the path given by --config or MCPSEL_CONFIG, or where its link points"));
    }
    Ok(source)
}

/// What to say when there is no server anywhere.
pub fn no_config(master_path: &Path) -> Problem {
    Problem::new("no MCP server is configured yet").help_lines([
        &format!("save this as {}, and then try `claude +memory`:", abbreviated(master_path)),
        "{",
        r#"  "mcpServers": {"#,
        r#"    "memory": {"#,
        r#"      "command": "npx","#,
        r#"      "args": ["-y", "@modelcontextprotocol/server-memory"]"#,
        "    }",
        "  }",
        "}",
        "or let `mcpsel add NAME -- COMMAND…` write it",
    ])
}

/// Reads a file of any dialect as if it were the master file.
pub fn load_file(context: &Context, path: &Path) -> Result<Option<Source>> {
    document::read_text(path, SIZE_LIMIT)?.map(|text| from_text(context, path, text)).transpose()
}

pub fn from_text(context: &Context, path: &Path, text: String) -> Result<Source> {
    let root = document::parse(path, text, Format::of(path)).or_else(|problem| {
        // OpenClaw's files are JSON5 under a `.json` name.
        let source = problem.place().map(|place| &place.source).filter(|source| source.is_json);
        let lenient =
            source.and_then(|source| document::parse_json(source, &source.text, Format::Json5).ok());
        lenient.filter(|root| root.at(&["mcp", "servers"]).is_some()).ok_or(problem)
    })?;
    let (dialect, workspace) = dialect_of(context, &root);
    let source = Source { workspace, ..Source::new(dialect, Scope::Master, &root)? };
    let is_misspelt =
        |name: &str| name != "mcpServers" && strsim::osa_distance(&name.to_lowercase(), "mcpservers") <= 2;
    match root
        .members()
        .find(|member| source.entries.is_empty() && member.name().len() < 20 && is_misspelt(member.name()))
    {
        Some(key) if dialect.is(&master::DIALECT) => {
            Err(Problem::new(format!("`{}` is not a key that holds servers", key.name()))
                .at(key.place())
                .suggest(&["mcpServers"]))
        }
        _ => Ok(source),
    }
}

/// The dialect, by the file's place or else by its keys, and the folder whose project file it is.
fn dialect_of(context: &Context, root: &Node) -> (&'static Dialect, Option<PathBuf>) {
    let path = root.source.path.as_path();
    let has_settings = ["groups", "agents", "defaultAgent", master::INCLUDE_CLIENTS]
        .iter()
        .any(|key| root.get(key).is_some());
    let is_in_usual_place = || context.named_master().is_none() && path == context.master_path();
    if root.get("mcpServers").is_some() && (has_settings || is_in_usual_place()) {
        return (&master::DIALECT, None);
    }
    let others = || CLIENTS.into_iter().filter(|dialect| !dialect.has_master_entries);
    let by_place = others().find_map(|dialect| {
        if (dialect.user_files)(context).iter().any(|file| file == path) {
            return Some((dialect, None));
        }
        let file = dialect.project_files.iter().find(|file| path.ends_with(file))?;
        Some((dialect, path.ancestors().nth(Path::new(file).components().count()).map(Path::to_owned)))
    });
    let by_keys = || others().find(|dialect| (dialect.recognises)(root)).map(|dialect| (dialect, None));
    let fits = |(dialect, _): &(&Dialect, _)| {
        root.get("mcpServers").is_none() || dialect.servers_at == [["mcpServers"]]
    };
    by_place.filter(fits).or_else(|| by_keys().filter(fits)).unwrap_or((&master::DIALECT, None))
}

/// The settings beside the servers. Only a file in the master dialect has any.
#[derive(Clone, Default)]
pub struct Settings(Option<Node>);

impl Settings {
    pub fn of(source: &Source) -> Self {
        Self(source.dialect.is(&master::DIALECT).then(|| source.root.clone()))
    }

    fn get(&self, key: &str) -> Option<&Node> {
        self.0.as_ref()?.get(key)
    }

    pub fn lazy(&self) -> Result<bool> {
        self.get("lazy").map_or(Ok(false), |lazy| lazy.flag("lazy"))
    }

    /// `None` if the file does not say.
    pub fn include_clients(&self) -> Result<Option<bool>> {
        self.get(master::INCLUDE_CLIENTS).map(|flag| flag.flag(master::INCLUDE_CLIENTS)).transpose()
    }

    pub fn default_agent(&self) -> Result<Option<&str>> {
        self.get("defaultAgent").map(|name| name.string("defaultAgent")).transpose()
    }

    pub fn profile_names(&self) -> Vec<&str> {
        let profiles = self.0.iter().flat_map(|root| root.members_at(&["agents"]));
        profiles.filter(|profile| profile.value.is_object()).map(Member::name).collect()
    }

    pub fn profile(&self, name: &str) -> Result<Option<Profile>> {
        let agents = self.get("agents").map(|agents| agents.map("agents")).transpose()?;
        let Some(member) = agents.into_iter().flatten().find(|member| member.name() == name) else {
            return Ok(None);
        };
        read_profile(&member.value, member.place())
            .map(Some)
            .map_err(|problem| problem.about(format_args!("agent `{name}`")))
    }
}

fn read_profile(node: &Node, place: Place) -> Result<Profile> {
    let template = |field: &str, value: &Node, in_script: bool| {
        let text = value.as_text().ok_or_else(|| value.expected(field, "a string"))?;
        let template = Syntax::MASTER.parse(text, in_script).map_err(|problem| problem.at(value.place()))?;
        if template.is_deferred() {
            return Err(Problem::new("`${file:}` and `${cmd:}` are for servers, and never reach an agent")
                .at(value.place())
                .help("use a variable, or wrap the agent in a script"));
        }
        Ok(template.at(value.place()))
    };
    let mut profile = Profile { place, like: None, command: None, args: Vec::new(), env: Vec::new() };
    for member in node.map("the agent")? {
        let value = &member.value;
        match member.name() {
            "like" => profile.like = Some(value.string("like")?.to_owned()),
            "command" => profile.command = Some(template("command", value, false)?),
            "args" if !value.is_array() => return Err(value.expected("args", "a list of strings")),
            "args" => {
                let texts: Vec<_> = value.items().map(|arg| arg.as_text().unwrap_or_default()).collect();
                let script =
                    script_index(node.get("command").and_then(Node::as_str).unwrap_or_default(), &texts);
                let args =
                    value.items().enumerate().map(|(at, arg)| template("args", arg, script == Some(at)));
                profile.args = args.collect::<Result<_>>()?;
            }
            "env" => {
                let pairs = value
                    .map("env")?
                    .into_iter()
                    .map(|pair| Ok((pair.name().to_owned(), template("env", &pair.value, false)?)));
                profile.env = pairs.collect::<Result<_>>()?;
            }
            other if other == "description" || other.starts_with(['_', '/', '#']) => {}
            other => {
                return Err(Problem::new(format!("`{other}` is not a key of an agent"))
                    .at(member.place())
                    .suggest(&similar(other, PROFILE_KEYS))
                    .help("an agent has `like`, `command`, `args` and `env`"));
            }
        }
    }
    Ok(profile)
}
