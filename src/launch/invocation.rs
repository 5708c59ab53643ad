//! What `AGENT` stands for: a known agent, a path to one, or an entry under `agents`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::similar;
use crate::catalog::master::{Profile, Settings};
use crate::clients::agent::adapter::Agent;
use crate::clients::generic::CONFIG_SLOT;
use crate::clients::known::AGENTS;
use crate::config::references::resolve::Resolver;
use crate::config::references::template::Template;
use crate::config::server::Field;

pub struct Invocation {
    /// `None` for a program that just takes a config file.
    pub agent: Option<&'static Agent>,
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(String, OsString)>,
}

fn file_name(word: &OsStr) -> &str {
    Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or_default()
}

impl Invocation {
    /// A known agent, which needs no config to be found.
    pub fn known(word: &OsStr) -> Option<Self> {
        let agent = Agent::named(file_name(word))?;
        Some(Self { agent: Some(agent), program: word.to_owned(), args: Vec::new(), env: Vec::new() })
    }

    pub fn configured(word: &OsStr, settings: &Settings, context: &Context) -> Result<Self> {
        let name = file_name(word);
        match (Self::known(word), settings.profile(name)?) {
            (Some(known), None) => Ok(known),
            // A plain launch reads no config, so it would not be the same program.
            (Some(_), Some(profile)) => Err(Problem::new(format!("`{name}` is a built-in agent"))
                .at(profile.place)
                .help(format!(r#"give your entry another name, with "like": "{name}""#))),
            (None, Some(profile)) => {
                let mut invocation = Self::of_profile(&profile, context)
                    .map_err(|p| p.about(format_args!("agent `{name}`")))?;
                if word != name {
                    word.clone_into(&mut invocation.program);
                }
                Ok(invocation)
            }
            (None, None) if name.starts_with('+') => {
                Err(Problem::new("the agent's name comes before the selectors")
                    .help(format!("as in: mcpsel run claude {name}")))
            }
            (None, None) => {
                let names: Vec<_> =
                    AGENTS.iter().map(|agent| agent.name).chain(settings.profile_names()).collect();
                Err(Problem::new(format!("`{}` is not an agent that mcpsel knows", word.display()))
                    .suggest(&similar(name, names.iter().copied()))
                    .help(format!(
                        "it knows {}; add others under `agents` in the master file",
                        names.join(", ")
                    )))
            }
        }
    }

    fn of_profile(profile: &Profile, context: &Context) -> Result<Self> {
        let fault = |message: String| Problem::new(message).at(profile.place.clone());
        let like = |name| {
            let known = AGENTS.map(|agent| agent.name);
            Agent::named(name).ok_or_else(|| fault(format!("`like` must be one of {}", known.join(", "))))
        };
        let agent = profile.like.as_deref().map(like).transpose()?;
        let value = |field: Field, template: &Template| {
            let mut template = template.clone();
            template.expand_tilde(&context.home.to_string_lossy());
            Resolver::checking(context, None).value(field, &template)
        };
        let program = match (&profile.command, agent) {
            (Some(command), _) => value(Field::Command, command)?,
            (None, Some(agent)) => agent.name.into(),
            (None, None) => return Err(fault("it needs `like` or `command`".to_owned())),
        };
        let mut values = profile.args.iter().chain(profile.env.iter().map(|(_, value)| value));
        if agent.is_some() == values.any(|value| value.outline().contains(CONFIG_SLOT)) {
            return Err(fault(format!("it needs either `like` or {CONFIG_SLOT}"))
                .help(format!(r#""like": "claude" launches as that agent does; {CONFIG_SLOT} in `args` gets the file's path"#)));
        }
        let args = profile.args.iter().enumerate().map(|(at, arg)| value(Field::Arg(at), arg));
        let env =
            profile.env.iter().map(|(name, template)| Ok((name.clone(), value(Field::Env(name), template)?)));
        Ok(Self { agent, program, args: args.collect::<Result<_>>()?, env: env.collect::<Result<_>>()? })
    }
}
