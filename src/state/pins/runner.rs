//! The programs that fetch a package each time they start it.

use serde::{Deserialize, Serialize};

use super::form::{Form, Reason};
use super::{npx, uvx};
use crate::config::runner_grammar::Grammar;
use crate::config::server::{Server, Transport};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runner {
    Npx,
    Uvx,
}

/// Variables that change what the runner starts or how, beyond installing it.
const STEERING: [&str; 6] = [
    "NPM_CONFIG_CALL",
    "NPM_CONFIG_PACKAGE",
    "NPM_CONFIG_NODE_OPTIONS",
    "NPM_CONFIG_SCRIPT_SHELL",
    "UV_ENV_FILE",
    "UV_WORKING_DIR",
];

impl Runner {
    /// The server's runner, and how many arguments belong to the runner's name.
    fn with_verb(server: &Server) -> Option<(Self, usize)> {
        let Transport::Stdio { command, args, .. } = &server.transport else { return None };
        match Grammar::of(command, args)? {
            (Grammar::Npx, verb) => Some((Self::Npx, verb)),
            (Grammar::Uvx, verb) => Some((Self::Uvx, verb)),
            (Grammar::Docker, _) => None,
        }
    }

    pub fn of(server: &Server) -> Option<Self> {
        Self::with_verb(server).map(|(runner, _)| runner)
    }

    /// What the server's command asks for, if all of it is understood.
    pub fn read(server: &Server) -> Result<(Self, Form), Reason> {
        let (Some((runner, verb)), Transport::Stdio { args, process, .. }) =
            (Self::with_verb(server), &server.transport)
        else {
            return Err("its command is not `npx` or `uvx`".to_owned());
        };
        runner.check_variables(process.env.keys().map(String::as_str))?;
        let form = match runner {
            Self::Npx => npx::read(args)?,
            Self::Uvx => uvx::read(&args[verb..])?,
        };
        Ok((runner, Form { runner_args: form.runner_args + verb, ..form }))
    }

    /// Fails if one of these variables makes the runner start the program in another way than a pin would.
    pub fn check_variables<'a>(self, mut names: impl Iterator<Item = &'a str>) -> Result<(), Reason> {
        let steers = |name: &&str| {
            self.reads_variable(name)
                && STEERING.contains(&name.to_ascii_uppercase().replace('-', "_").as_str())
        };
        names.find(steers).map_or(Ok(()), |name| {
            Err(format!("its variable {name} changes how {} starts the program", self.name()))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Npx => "npx",
            Self::Uvx => "uvx",
        }
    }

    pub fn installer(self) -> &'static str {
        match self {
            Self::Npx => "npm",
            Self::Uvx => "uv",
        }
    }

    /// Whether the variable is one of the installer's settings.
    pub fn reads_variable(self, name: &str) -> bool {
        match self {
            Self::Npx => name.to_ascii_lowercase().starts_with("npm_config_"),
            Self::Uvx => name.starts_with("UV_"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Runner;
    use crate::config::references::template::Template;
    use crate::config::server::{Options, Process, Server, Transport};

    /// The packages, the program, the installer's options and the server's own arguments, or the reason.
    fn read(line: &str) -> String {
        let word = |word| if word == "$V" { Template::var("V") } else { Template::text(word) };
        let args: Vec<_> = line.split(' ').map(word).collect();
        let transport = Transport::Stdio {
            command: args[0].clone(),
            args: args[1..].to_vec(),
            process: Process::default(),
        };
        Runner::read(&Server { transport, options: Options::default() }).map_or_else(
            |reason| reason,
            |(_, form)| {
                let options = form.options.iter().map(|option| match &option.value {
                    Some(value) => format!("{}={}", option.flag, value.outline()),
                    None => option.flag.clone(),
                });
                let rest = args[1 + form.runner_args..].iter().map(Template::outline);
                let options = Vec::from_iter(options).join(" ");
                let rest = Vec::from_iter(rest).join(" ");
                [form.packages.join(" "), form.program.unwrap_or_default(), options, rest].join("|")
            },
        )
    }

    #[test]
    fn the_usual_forms_are_understood() {
        for (line, expected) in [
            ("npx -y @a/b@latest --port 1", "@a/b@latest|||--port 1"),
            ("/opt/node/bin/npx b@3.2.1 mcp -y", "b@3.2.1|||mcp -y"),
            ("npx --registry https://r.invalid --yes -- b $V", "b||--registry=https://r.invalid|…"),
            ("npx --@a:registry=https://r.invalid -q @a/b", "@a/b||--@a:registry=https://r.invalid|"),
            ("npx -y -p a --package=@s/b@2 c -p d", "a @s/b@2|c||-p d"),
            ("npx github:a/b#v1/x", "github:a/b#v1/x|||"),
            ("uvx awslabs.cdk-server@latest -v", "awslabs.cdk-server@latest|awslabs.cdk-server||-v"),
            ("uvx a[cli]>=2", "a[cli]>=2|a||"),
            (
                "uvx --from git+https://g.invalid/a#subdirectory=m b c",
                "git+https://g.invalid/a#subdirectory=m|b||c",
            ),
            ("uvx git+https://g.invalid/a", "git+https://g.invalid/a|||"),
            ("uvx -p 3.12 --with=b<2 --index $V --isolated a", "a|a|-p=3.12 --with=b<2 --index=…|"),
            ("uv tool run a b", "a|a||b"),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }

    #[test]
    fn any_other_form_has_a_reason_that_quotes_no_value() {
        let local = crate::state::pins::form::LOCAL_PATH;
        for (line, expected) in [
            ("uv run a", "its command is not `npx` or `uvx`"),
            ("npx -y", "it names no package"),
            ("npx -c secret", "mcpsel does not know what `-c` would mean for a pin"),
            ("npx --yes=false a", "mcpsel does not know what `--yes` would mean for a pin"),
            (
                "npx --node-options=secret a",
                "mcpsel does not know what `--node-options` would mean for a pin",
            ),
            ("uvx -Csecret a", "mcpsel does not know what `-C` would mean for a pin"),
            (
                "npx $V",
                "its package or its program comes from a `${…}`, so it may change from one launch to the next",
            ),
            ("npx -p a ./b", "the word after its packages is not a program's name"),
            ("uvx -f wheels a", "`-f` has a relative path, which depends on where it is launched"),
            ("uvx python3.12 a.py", "it runs Python itself, and no package"),
            ("npx .", local),
            ("npx a@file:../a", local),
            ("npx packages/a/dist", local),
            ("npx a.tgz", local),
            ("uvx --from /src/a a", local),
            ("uvx --with b,./c a", local),
            ("uvx a@file:///src/a", local),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }
}
