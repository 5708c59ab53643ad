//! `add`: a new server in the master file, or in the team's.

use std::io::IsTerminal;

use serde_json::{Map, Value, json};

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::counted;
use crate::catalog::edit::{check_name, for_master};
use crate::config::server::Kind;
use crate::editing::add::{Addition, PASTED, nothing_to_add, read_snippet, read_stdin, usage};
use crate::net::registry::listing::Via;
use crate::state::secrets::file::NewSecretFiles;
use crate::ui::from_registry::FromRegistry;

const ENV_HELP: &str =
    "A variable for the server; '${VAR}', '${file:PATH}' or '${cmd:COMMAND}' keeps a secret out";
#[derive(clap::Args)]
#[command(override_usage = "mcpsel add NAME [-e KEY=VALUE]... -- COMMAND [ARG]...\n       \
    mcpsel add NAME URL [-H 'KEY: VALUE']...\n       \
    mcpsel add NAME --from REGISTRY_NAME [-e INPUT=VALUE]... [--yes]\n       \
    mcpsel add [NAME] JSON   (a README's snippet; `-` or nothing reads stdin)\n       \
    mcpsel add NAME --sandbox|--lazy|--share   (for a server that you have)")]
pub struct Args {
    /// The server's name, and its URL or JSON
    #[arg(num_args = 0.., value_names = ["NAME", "URL|JSON"])]
    words: Vec<String>,
    #[arg(short, long, value_name = "KEY=VALUE", help = ENV_HELP)]
    env: Vec<String>,
    /// A header for a remote server
    #[arg(short = 'H', long, value_name = "KEY: VALUE")]
    header: Vec<String>,
    /// The remote server's protocol, if its URL does not tell
    #[arg(short, long, value_parser = ["http", "sse", "ws"])]
    transport: Option<String>,
    #[command(flatten)]
    addition: Addition,
    /// Take the definition from the MCP registry; `search` finds its name
    #[arg(long, value_name = "REGISTRY_NAME", conflicts_with_all = ["transport", "command"])]
    from: Option<String>,
    /// How to run the server, if the registry lists several ways
    #[arg(long, requires = "from")]
    via: Option<Via>,
    /// Agree to the registry's definition without being asked
    #[arg(short, long)]
    yes: bool,
    /// The command that starts a local server
    #[arg(last = true)]
    command: Vec<String>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let is_json = |word: &str| word == "-" || word.trim_start().starts_with(['{', '"', '`']);
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let mut secret_files = NewSecretFiles::default();
        let entries = match (words.as_slice(), self.command.is_empty()) {
            _ if self.from.is_some() => vec![self.of_registry(context, &mut secret_files)?],
            ([name], false) => vec![((*name).to_owned(), self.local()?)],
            ([], true) => self.pasted(context, None, "-")?,
            ([json], true) if is_json(json) => self.pasted(context, None, json)?,
            ([name], true) => {
                let piped = if std::io::stdin().is_terminal() { String::new() } else { read_stdin()? };
                match piped.trim() {
                    "" if self.has_values() => return Err(nothing_to_add(name)),
                    "" => return self.addition.change_settings(context, name),
                    _ => self.pasted(context, Some(name), &piped)?,
                }
            }
            ([name, json], true) if is_json(json) => self.pasted(context, Some(name), json)?,
            ([name, url], true) if url.contains("://") || url.starts_with("${") => {
                vec![((*name).to_owned(), self.remote(url)?)]
            }
            ([_, _, ..], true) => {
                return Err(usage("a command goes after `--`, and a URL starts with http:// or https://"));
            }
            _ => return Err(usage("a name and a command, a URL or JSON are needed")),
        };
        self.addition.add(context, entries, secret_files, !self.env.is_empty() || !self.header.is_empty())
    }

    fn has_values(&self) -> bool {
        !self.env.is_empty() || !self.header.is_empty() || self.transport.is_some()
    }

    fn of_registry(&self, context: &Context, secret_files: &mut NewSecretFiles) -> Result<(String, Value)> {
        let ([name], Some(registry_name)) = (self.words.as_slice(), &self.from) else {
            return Err(usage(
                "--from needs exactly one NAME before it, by which you will select the server",
            ));
        };
        check_name(name)?;
        let inputs = pairs(&self.env, '=', "-e takes INPUT=VALUE")?;
        let given = inputs.into_iter().chain(pairs(&self.header, ':', "-H takes 'KEY: VALUE'")?);
        let request = FromRegistry {
            name,
            registry_name,
            via: self.via,
            given: given.filter_map(|(input, value)| Some((input, value.as_str()?.to_owned()))).collect(),
            is_confirmed: self.yes,
            is_sandboxed: self.addition.sandbox,
            may_replace: self.addition.force,
            is_for_team: self.addition.project,
        };
        Ok((name.clone(), request.entry(context, secret_files)?))
    }

    fn local(&self) -> Result<Value> {
        if !self.header.is_empty() || self.transport.is_some() {
            return Err(usage("-H and --transport are for a URL"));
        }
        let mut entry = json!({ "command": self.command[0] });
        if self.command.len() > 1 {
            entry["args"] = self.command[1..].into();
        }
        if !self.env.is_empty() {
            entry["env"] = pairs(&self.env, '=', "-e takes KEY=VALUE")?.into();
        }
        Ok(entry)
    }

    fn remote(&self, url: &str) -> Result<Value> {
        if !self.env.is_empty() {
            return Err(usage("-e is for a command; a remote server takes -H"));
        }
        let mut entry =
            json!({ "type": self.transport.as_deref().unwrap_or(Kind::of_url(url).name()), "url": url });
        if !self.header.is_empty() {
            entry["headers"] = pairs(&self.header, ':', "-H takes 'KEY: VALUE'")?.into();
        }
        Ok(entry)
    }

    fn pasted(&self, context: &Context, name: Option<&str>, text: &str) -> Result<Vec<(String, Value)>> {
        if self.has_values() {
            return Err(usage(
                "-e, -H and --transport cannot be combined with JSON; put those values in the JSON",
            ));
        }
        let catalog = read_snippet(context, name, text)?;
        if catalog.entries.is_empty() || (name.is_some() && catalog.entries.len() > 1) {
            let count = counted(catalog.entries.len(), "server");
            return Err(usage(&format!(
                "{PASTED} has {count}{}",
                if catalog.entries.is_empty() { "" } else { ", and a NAME is for one; leave the name out" }
            )));
        }
        let converted = catalog
            .entries
            .iter()
            .map(|entry| Ok((name.unwrap_or(entry.name()).to_owned(), for_master(entry, entry.server()?)?)));
        converted.collect()
    }
}

fn pairs(words: &[String], separator: char, rule: &str) -> Result<Map<String, Value>> {
    let pair = |word: &String| {
        // The word is not quoted in the error, since it may be a secret.
        let (key, value) = word.split_once(separator).ok_or_else(|| usage(rule))?;
        Ok((key.trim().to_owned(), if separator == ':' { value.trim() } else { value }.into()))
    };
    words.iter().map(pair).collect()
}
