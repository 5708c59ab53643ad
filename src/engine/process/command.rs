//! The command that starts a server. Every way of starting one gets it here, so none can pass over a sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;

use serde_json::{Value, json};

use crate::base::paths::{Context, own_program};
use crate::base::problem::Result;
use crate::config::prepared::PreparedServer;
use crate::config::references::template::Template;
use crate::config::sandbox::{ResolvedSandbox, Sandbox};
use crate::config::server::{Options, Process, Server, Transport};
use crate::engine::definition::{Definition, ResolvedProcess};
use crate::state::pins::sandboxed::{InstalledProgram, installed_program};
use crate::state::sandbox::package_settings::allow_without_tokens;
use crate::state::sandbox::plan::{Plan, environment, not_found};
use crate::state::sandbox::programs::{allow_command, allow_program};

pub struct ServerCommand {
    pub command: Command,
    /// The line that a helper process reads before any message.
    pub instructions: Option<Value>,
    /// The lock on a pin's copy, which has to stay open until the server has inherited it.
    _lock: Option<File>,
}

impl ServerCommand {
    /// For a sandboxed server, this may install its package.
    pub fn of(definition: &Definition, start: &ResolvedProcess) -> Result<Self> {
        if let Some(sandbox) = &start.sandbox {
            return Self::sandboxed(definition, start, sandbox);
        }
        // An upgrade may have moved mcpsel since a helper was described.
        let helper = start.instructions.as_ref().and_then(|_| own_program().ok());
        let mut command = Command::new(helper.map_or_else(|| start.program.clone(), Into::into));
        let variables = start.inherited.iter().chain(&start.own_variables).cloned();
        command.args(&start.args).env_clear().envs(variables).current_dir(&start.folder);
        Ok(Self { command, instructions: start.instructions.clone(), _lock: None })
    }

    fn sandboxed(
        definition: &Definition,
        start: &ResolvedProcess,
        sandbox: &ResolvedSandbox,
    ) -> Result<Self> {
        let server = &definition.snapshot.server;
        let context = Context { project: definition.snapshot.project.clone(), ..definition.context.clone() };
        let outside = environment(start.inherited.iter().cloned());
        let own_variables = environment(start.own_variables.iter().cloned());
        let mut plan = Plan::of_server(&context, &outside, sandbox, own_variables, &start.folder)?;
        let slot = sandbox.placement.slot.as_ref();
        let tied_to = slot.and_then(|slot| slot.tied_to.as_deref());

        if let Transport::Cli { tools, .. } = &server.transport {
            let mut tools = tools.clone();
            for words in tools.values_mut().map(|tool| &mut tool.words) {
                let args: Vec<_> = words[1..].iter().map(OsString::from).collect();
                let program = allow_command(&mut plan, words[0].as_ref(), &args).ok_or_else(not_found)?;
                words[0] = program.to_string_lossy().into_owned();
            }
            allow_without_tokens(&mut plan, None)?;
            // The helper is mcpsel's own, and stays outside, where it can stop a command on any kernel.
            let mut command = Command::new(own_program()?);
            command.args(&start.args).env_clear().current_dir("/");
            return Ok(Self { command, instructions: Some(json!((tools, plan.finish()))), _lock: None });
        }

        let installed = slot.map(|slot| {
            // A pin's program runs with the Node that is beside its `npx`.
            let mut runner = plan.clone();
            allow_program(&mut runner, &start.program);
            plan.set("PATH", runner.search_path());
            installed_program(&mut plan, slot, server, || filled_in(start, sandbox), &start.args)
        });
        let InstalledProgram { program, args, lock } =
            if let Some(installed) = installed.transpose()?.flatten() {
                installed
            } else {
                let program = allow_command(&mut plan, &start.program, &start.args).ok_or_else(not_found)?;
                allow_without_tokens(&mut plan, tied_to)?;
                InstalledProgram { program, args: start.args.clone(), lock: None }
            };
        if server.process().is_none_or(|process| process.cwd.is_none()) {
            plan.leave_folder_unless_used_by(
                args.iter().chain(start.own_variables.iter().map(|(_, value)| value)),
            );
        }
        let confinement = plan.finish();
        let mut command =
            confinement.command(&program, &confinement.folder, lock.as_ref().map(AsRawFd::as_raw_fd))?;
        command.args(args);
        Ok(Self { command, instructions: None, _lock: lock })
    }
}

/// The server with text in place of its references, so that an install runs none of their commands again.
fn filled_in(start: &ResolvedProcess, sandbox: &ResolvedSandbox) -> PreparedServer {
    fn text(value: impl AsRef<std::ffi::OsStr>) -> Template {
        Template::text(value.as_ref().to_string_lossy())
    }
    let env =
        environment(start.own_variables.iter().cloned()).into_iter().map(|(name, value)| (name, text(value)));
    let process = Process { env: env.collect(), cwd: Some(text(&start.folder)), ..Process::default() };
    let sandbox = Sandbox {
        read: sandbox.read.iter().map(text).collect(),
        write: sandbox.write.iter().map(text).collect(),
        network: sandbox.network,
        placement: Some(sandbox.placement.clone()),
    };
    PreparedServer::without_variables(Server {
        transport: Transport::Stdio {
            command: text(&start.program),
            args: start.args.iter().map(text).collect(),
            process,
        },
        options: Options { sandbox: Some(sandbox), ..Options::default() },
    })
}
