//! Reading one entry of any dialect as a [`Server`].

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Dialect, Key, Keys, master, sandbox};
use crate::base::problem::{Problem, Result};
use crate::config::cli_tool::CliTool;
use crate::config::document::spelling::misspelt;
use crate::config::document::{Member, Node};
use crate::config::references::syntax::script_index;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Field, Kind, OAuth, Options, Process, Remote, Server, Share, Transport};

/// An entry, or as much as a listing can say about a broken one.
#[expect(clippy::large_enum_variant, reason = "it is kept boxed, and is nearly always the large one")]
pub enum Reading {
    Sound(Server),
    Broken { problem: Problem, kind: Kind, options: Options },
}

pub fn read(dialect: &'static Dialect, entry: &Member) -> Reading {
    let mut draft = Draft::new(dialect);
    draft.options.foreign = draft.take_all(&entry.value, entry.name(), None);
    let transport = draft.transport(entry);
    match (draft.problem.take(), transport) {
        (None, Ok(transport)) => Reading::Sound(Server { transport, options: draft.options }),
        (Some(problem), _) | (_, Err(problem)) => {
            let guess = if draft.fields.url.is_some() { Kind::Http } else { Kind::Stdio };
            let kind = draft.fields.stated.and_then(|Stated(kind)| kind).unwrap_or(guess);
            Reading::Broken { problem, kind, options: draft.options }
        }
    }
}

/// The options of a master entry that has nothing else.
pub fn read_options(entry: &Member) -> Result<Options> {
    let mut draft = Draft::new(&master::DIALECT);
    draft.take_all(&entry.value, entry.name(), None);
    // Claude ignores a shorter one, which was probably meant as seconds.
    draft.options.call_timeout_ms.take_if(|timeout| *timeout < 1000);
    draft.problem.map_or(Ok(draft.options), Err)
}

/// Whether this key of a master entry says how a server is offered, and nothing about what it runs.
pub fn is_setting(key: &Member) -> bool {
    key.name().starts_with(['_', '/', '#'])
        || matches!(
            meaning(master::DIALECT.own_keys(), key),
            Key::Lazy
                | Key::IdleTtl
                | Key::Share
                | Key::Sandbox
                | Key::Include
                | Key::Exclude
                | Key::StartTimeout(_)
                | Key::CallTimeout(_)
                | Key::Description
                | Key::Disabled
                | Key::Enabled
        )
}

/// A value that is still text, since what it means depends on the keys around it.
#[derive(Clone)]
struct Word<'a> {
    text: String,
    node: &'a Node,
}

/// An entry's `type`, with `None` for a remote of either protocol.
#[derive(Clone, Copy)]
struct Stated(Option<Kind>);

#[derive(Default)]
struct Fields<'a> {
    stated: Option<Stated>,
    command: Vec<Word<'a>>,
    args: Vec<Word<'a>>,
    process: Process,
    url: Option<Word<'a>>,
    url_is_http: bool,
    headers: IndexMap<String, Template>,
    headers_helper: Option<String>,
    oauth: OAuth,
    tools: Option<&'a Node>,
}

struct Draft<'a> {
    dialect: &'static Dialect,
    fields: Fields<'a>,
    options: Options,
    problem: Option<Problem>,
}

impl<'a> Draft<'a> {
    fn new(dialect: &'static Dialect) -> Self {
        Self { dialect, fields: Fields::default(), options: Options::default(), problem: None }
    }

    /// Reads a map's keys, and returns those that it does not know.
    fn take_all(&mut self, map: &'a Node, field: &str, nested: Option<Keys>) -> Map<String, Value> {
        let mut foreign = Map::new();
        let members = map.map(field).unwrap_or_else(|problem| {
            self.problem.get_or_insert(problem);
            Vec::new()
        });
        for member in members {
            let key = match nested {
                Some(keys) => meaning(keys.iter(), member),
                None => meaning(self.dialect.own_keys().chain(master::DIALECT.own_keys()), member),
            };
            let kept = match key {
                Key::Foreign => {
                    // The agent would ignore it, and the server would run with every tool or every right.
                    self.problem = self
                        .problem
                        .take()
                        .or_else(|| misspelt(member, ["includeTools", "excludeTools", "sandbox"]));
                    Some(member.value.to_json())
                }
                Key::Nested(keys) if member.value.is_object() => {
                    let inner = self.take_all(&member.value, member.name(), Some(keys));
                    (!inner.is_empty()).then_some(inner.into())
                }
                key => {
                    let problem = self.take(key, member.name(), &member.value).err();
                    self.problem = self.problem.take().or(problem);
                    None
                }
            };
            foreign.extend(kept.map(|value| (member.name().to_owned(), value)));
        }
        foreign
    }

    fn take(&mut self, key: Key, name: &str, node: &'a Node) -> Result<()> {
        let dialect = self.dialect;
        let fields = &mut self.fields;
        let options = &mut self.options;
        let given =
            || Ok::<_, Problem>(Some(word(node, node.string(name)?)).filter(|word| !word.text.is_empty()));
        let value = |field| given()?.map(|word| template(dialect, field, &word, false)).transpose();
        match key {
            Key::Type => fields.stated = Some(Stated(kind(node, name)?)),
            Key::Command => fields.command = given()?.into_iter().collect(),
            Key::CommandWords => fields.command = words(node, name)?,
            Key::CommandOrLine if starts_with_path(node.string(name)?) => {
                fields.command = given()?.into_iter().collect();
            }
            Key::CommandLine | Key::CommandOrLine => {
                let split = shlex::split(node.string(name)?);
                let split = split.ok_or_else(|| node.expected(name, "a command line with closed quotes"))?;
                fields.command = split.iter().map(|text| word(node, text)).collect();
            }
            Key::Args => fields.args = words(node, name)?,
            Key::Env => fields.process.env.extend(values(dialect, node, name, |name| Field::Env(name))?),
            Key::PassEnv => fields.process.pass_env = variable_names(node, name)?,
            Key::NeedEnv => {
                for name in variable_names(node, name)? {
                    fields
                        .process
                        .env
                        .entry(name)
                        .or_insert_with_key(|name| Template::var(name).at(node.place()));
                }
            }
            Key::Cwd => fields.process.cwd = value(Field::Cwd)?,
            Key::EnvFile => fields.process.env_file = value(Field::EnvFile)?,
            Key::Url if fields.url_is_http => {}
            Key::Url | Key::HttpUrl => {
                if let Some(url) = given()? {
                    fields.url = Some(url);
                    fields.url_is_http = key == Key::HttpUrl;
                }
            }
            Key::Headers => fields.headers.extend(values(dialect, node, name, |name| Field::Header(name))?),
            Key::HeaderVars => {
                for header in node.map(name)? {
                    let variable = Template::var(header.value.string(name)?).at(header.value.place());
                    fields.headers.insert(header.name().to_owned(), variable);
                }
            }
            Key::BearerVar if given()?.is_none() => {}
            Key::BearerVar => {
                let mut bearer = Template::text("Bearer ").at(node.place());
                bearer.push(Part::Var { name: node.string(name)?.to_owned(), default: None });
                fields.headers.insert("Authorization".to_owned(), bearer);
            }
            Key::HeadersHelper => fields.headers_helper = given()?.map(|word| word.text),
            Key::ClientId => fields.oauth.client_id = value(Field::OAuth)?,
            Key::ClientSecret => fields.oauth.client_secret = value(Field::OAuth)?,
            Key::ScopeList | Key::ScopeLine => {
                let scopes = names(node, name)?;
                fields.oauth.scopes =
                    scopes.iter().flat_map(|s| s.split_whitespace()).map(str::to_owned).collect();
            }
            Key::CallbackPort => {
                let port = node.as_text().and_then(|port| port.parse().ok());
                fields.oauth.callback_port = Some(port.ok_or_else(|| node.expected(name, "a port number"))?);
            }
            Key::Description => options.description = given()?.map(|word| word.text),
            Key::Disabled => options.disabled |= node.flag(name)?,
            Key::Enabled => options.disabled |= !node.flag(name)?,
            Key::Include => {
                let include: BTreeSet<_> = names(node, name)?.into_iter().collect();
                if !include.contains("*") && options.filter.include.replace(include).is_some() {
                    return Err(Problem::new("it has two lists of allowed tools")
                        .at(node.place())
                        .help("merge them into one `includeTools`"));
                }
            }
            Key::Exclude => options.filter.exclude.extend(names(node, name)?),
            Key::StartTimeout(unit) => {
                options.start_timeout_ms = node.duration(name, unit.millis().into())?
            }
            Key::CallTimeout(unit) => options.call_timeout_ms = node.duration(name, unit.millis().into())?,
            Key::IdleTtl => options.idle_ttl_ms = node.duration(name, 1000.0)?,
            Key::Lazy => options.lazy = Some(node.flag(name)?),
            Key::Share => options.share = share(name, node)?,
            Key::Sandbox => options.sandbox = sandbox::read(dialect, node)?,
            Key::Pinned => options.lazy = node.flag(name)?.then_some(false),
            Key::CliTools => fields.tools = Some(node),
            Key::Nested(_) => return Err(node.expected(name, "a map, { … }")),
            Key::ClientsSandbox if node.flag(name)? => {
                return Err(Problem::new(
                    "its client runs it in a sandbox, and an agent would run it without one",
                )
                .at(node.place())
                .help(format!(
                    r#"define it in the master file, with "sandbox": true in place of `{name}`"#
                )));
            }
            Key::ClientsSandbox | Key::Foreign | Key::Dropped => {}
        }
        Ok(())
    }

    fn transport(&mut self, entry: &Member) -> Result<Transport> {
        let dialect = self.dialect;
        let fields = &mut self.fields;
        let missing = |key: &str, why: &str| {
            Problem::new(format!("`{key}` is missing{why}"))
                .at(entry.place())
                .help(r#"a local server needs "command", and a remote one "url""#)
        };
        let is_local = match (fields.stated, fields.command.is_empty(), &fields.url) {
            (Some(Stated(Some(Kind::Cli))), ..) | (None, true, None) if fields.tools.is_some() => {
                let declared =
                    fields.tools.map(|tools| tools.map("tools")).transpose()?.into_iter().flatten();
                let tools = declared
                    .map(|tool| Ok((tool.name().to_owned(), CliTool::read(tool.name(), &tool.value)?)));
                let process = std::mem::take(&mut fields.process);
                return Ok(Transport::Cli { tools: tools.collect::<Result<_>>()?, process });
            }
            (Some(Stated(Some(Kind::Cli))), ..) => {
                return Err(Problem::new("a cli entry needs a map of `tools`")
                    .at(entry.place())
                    .help(r#"write it as "tools": {"NAME": {"command": "…"}}"#));
            }
            (Some(Stated(kind)), ..) => kind == Some(Kind::Stdio),
            (None, false, Some(url)) => {
                return Err(Problem::new("it has both `command` and `url`")
                    .at(url.node.place())
                    .help(r#"remove one, or say which is meant with "type": "stdio" or "http""#));
            }
            (None, _, url) => url.is_none(),
        };
        // Any other client passes over such a map.
        if let Some(tools) = fields.tools.filter(|_| dialect.syntax.master) {
            return Err(Problem::new(r#"a map of `tools` belongs to an entry with "type": "cli""#)
                .at(tools.place())
                .help("to filter a server's tools, use `includeTools` or `excludeTools`"));
        }
        if is_local {
            let (command, first_args) = fields.command.split_first().ok_or_else(|| {
                missing("command", "")
                    .help_lines(why_not_settings(entry).filter(|_| dialect.is(&master::DIALECT)))
            })?;
            let args: Vec<_> = first_args.iter().chain(&fields.args).collect();
            let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
            let script = script_index(&command.text, &texts);
            let args = args
                .iter()
                .enumerate()
                .map(|(at, arg)| template(dialect, Field::Arg(at), arg, script == Some(at)));
            return Ok(Transport::Stdio {
                command: template(dialect, Field::Command, command, false)?,
                args: args.collect::<Result<_>>()?,
                process: std::mem::take(&mut fields.process),
            });
        }
        let url = fields.url.as_ref().ok_or_else(|| missing("url", ", though its `type` is a remote one"))?;
        let by_key = if fields.url_is_http { Some(Kind::Http) } else { dialect.bare_url };
        Ok(Transport::Remote(Remote {
            protocol: fields.stated.map_or(by_key, |Stated(kind)| kind),
            url: template(dialect, Field::Url, &word(url.node, url.text.trim()), false)?,
            headers: std::mem::take(&mut fields.headers),
            headers_helper: fields.headers_helper.take(),
            oauth: std::mem::take(&mut fields.oauth),
        }))
    }
}

/// Says which key keeps a master entry with no command from being settings for a server that is defined elsewhere.
fn why_not_settings(entry: &Member) -> Option<String> {
    let known = || master::DIALECT.own_keys().map(|(name, _)| *name);
    if let Some(slip) = entry.value.members().find_map(|key| misspelt(key, known())) {
        return Some(format!("{}; {}", slip.message(), slip.advice()));
    }
    let key = entry.value.members().find(|key| !is_setting(key))?;
    let name = known().find(|name| *name == key.name() && *name != "command")?;
    Some(format!("settings for a server that another file defines cannot have `{name}`"))
}

/// A name may have several meanings, told apart by the value's shape. If none fits, the first one is
/// taken, and reports what it expected.
fn meaning(keys: impl Iterator<Item = &'static (&'static str, Key)>, member: &Member) -> Key {
    let node = &member.value;
    let fits = |key: &Key| match key {
        Key::Nested(_) | Key::CliTools => node.is_object(),
        Key::CommandWords => node.is_array(),
        Key::Command | Key::CommandLine | Key::CommandOrLine => node.as_str().is_some(),
        Key::CallTimeout(_) => !node.is_object(),
        Key::Include => !node.is_object() && node.items().all(|item| item.as_str().is_some()),
        _ => true,
    };
    let mut meanings = keys.filter(|(name, _)| *name == member.name()).map(|(_, key)| *key).peekable();
    let first = meanings.peek().copied();
    meanings.find(fits).or(first).unwrap_or(Key::Foreign)
}

fn kind(node: &Node, field: &str) -> Result<Option<Kind>> {
    Ok(Some(match node.string(field)?.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "stdio" | "local" | "mcp" => Kind::Stdio,
        "http" | "https" | "streamablehttp" | "httpstream" | "streamable" => Kind::Http,
        "sse" => Kind::Sse,
        "ws" | "websocket" => Kind::Ws,
        "cli" => Kind::Cli,
        "remote" | "url" => return Ok(None),
        _ => {
            return Err(Problem::new(format!("`{field}` is not a transport that mcpsel knows"))
                .at(node.place())
                .help("use stdio, http, sse, ws or cli"));
        }
    }))
}

fn word<'a>(node: &'a Node, text: &str) -> Word<'a> {
    Word { text: text.to_owned(), node }
}

fn words<'a>(list: &'a Node, field: &str) -> Result<Vec<Word<'a>>> {
    if !list.is_array() {
        return Err(list.expected(field, "a list with one string for each word"));
    }
    let item = |(at, node): (usize, &'a Node)| {
        Ok(word(node, node.as_text().ok_or_else(|| node.expected(&format!("{field}[{at}]"), "a string"))?))
    };
    list.items().enumerate().map(item).collect()
}

fn names(node: &Node, field: &str) -> Result<Vec<String>> {
    match node.as_str() {
        Some(line) => {
            Ok(line.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect())
        }
        None => Ok(words(node, field)?.into_iter().map(|word| word.text).collect()),
    }
}

/// Codex also allows `{ name = "…" }` in place of a name.
fn variable_names(list: &Node, field: &str) -> Result<Vec<String>> {
    if !list.is_array() {
        return Err(list.expected(field, "a list of names"));
    }
    let name = |item: &Node| match item.get("name").unwrap_or(item).string(field)? {
        // Names are shown in listings, and what follows the sign may be a secret.
        pair if pair.contains('=') => {
            Err(Problem::new(format!("`{field}` takes names, and this has a value"))
                .at(item.place())
                .help("set the variable in `env`"))
        }
        name => Ok(name.to_owned()),
    };
    list.items().map(name).collect()
}

fn template(dialect: &Dialect, field: Field, word: &Word, in_script: bool) -> Result<Template> {
    match dialect.syntax_of(field).parse(&word.text, in_script) {
        Ok(template) => Ok(template.at(word.node.place())),
        Err(problem) => Err(problem.about(format_args!("`{field}`")).at(word.node.place())),
    }
}

fn values(
    dialect: &Dialect,
    map: &Node,
    name: &str,
    field: fn(&str) -> Field,
) -> Result<Vec<(String, Template)>> {
    // PHP and Lua tools write an empty map as `[]`.
    if map.is_array() && map.items().next().is_none() {
        return Ok(Vec::new());
    }
    let pair = |member: &Member| {
        let field = field(member.name());
        let is_legal = |c: char| match field {
            Field::Header(_) => c.is_ascii_graphic() && !r#""(),/:;<=>?@[\]{}"#.contains(c),
            _ => !['=', '\0'].contains(&c),
        };
        if member.name().is_empty() || !member.name().chars().all(is_legal) {
            // The name is not quoted: it is probably a name and its value run together.
            return Err(Problem::new(format!("`{name}` has a name that is not allowed there"))
                .at(member.value.place())
                .help(r#"write each as "NAME": "value""#));
        }
        let text =
            member.value.as_text().ok_or_else(|| member.value.expected(&field.to_string(), "a string"))?;
        Ok((member.name().to_owned(), template(dialect, field, &word(&member.value, text), false)?))
    };
    map.map(name)?.into_iter().map(pair).collect()
}

fn share(name: &str, node: &Node) -> Result<Option<Share>> {
    let wrong =
        |_| node.expected(name, r#""project" (one process for each work tree) or "user" (one for all)"#);
    if node.as_bool() == Some(false) {
        Ok(None)
    } else {
        serde_json::from_value(node.to_json()).map_err(wrong)
    }
}

/// Such a `command` is one program, whose path may have spaces in it.
fn starts_with_path(command: &str) -> bool {
    command.split(' ').next().is_some_and(|first| first.contains(['/', '\\', '$']))
}
