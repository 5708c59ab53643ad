//! The two sandboxes in which a sandboxed server's package is installed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::problem::Result;
use crate::config::references::server_variables::is_impersonal;
use crate::state::pins::runner::Runner;
use crate::state::sandbox::package_settings::{
    allow_what_is_named, allow_with_tokens, allow_without_tokens, npm_files, prepare_for_uv,
};
use crate::state::sandbox::plan::{Confinement, Environment, Plan};
use crate::state::sandbox::programs::allow_program;

/// The folder in a copy that has the installer's cache and its temporary files while it works.
pub const SCRATCH: &str = ".installing";

pub struct Confined {
    /// It has the network and the registry's tokens, and none of the server's own files or variables.
    pub fetching: Confinement,
    /// The server's own sandbox, in which the copy can still be written. The package's scripts run in it.
    pub building: Confinement,
}

pub struct Install<'a> {
    pub runner: Runner,
    /// The installer, and the runner beside it.
    pub programs: [&'a Path; 2],
    pub options: &'a [OsString],
    pub copy: &'a Path,
    pub tied_to: Option<&'a Path>,
}

impl Confined {
    /// `variables` are all that the runner would have without a sandbox.
    pub fn of(mut server: Plan, variables: &Environment, install: &Install) -> Result<Self> {
        let mut fetching = Plan::bare(server.context, server.outside, &server.own_folder, &server.folder)?;
        let passed = variables.iter().filter(|(name, _)| is_impersonal(name));
        fetching.variables.extend(passed.map(|(name, value)| (name.clone(), value.clone())));
        if install.runner == Runner::Npx {
            // It runs with the Node that is beside it, as it does behind a version manager.
            let beside = install.programs[0].parent().filter(|folder| folder.join("node").exists());
            beside
                .filter(|folder| !std::env::split_paths(&server.search_path()).any(|it| it == *folder))
                .inspect(|folder| server.put_first_on_path(folder));
        }
        fetching.set("PATH", server.search_path());
        fetching.policy.network = true;
        for plan in [&mut fetching, &mut server] {
            plan.policy.write.push(crate::base::paths::real_path(install.copy));
            plan.policy.changes_modes = true;
            for program in install.programs.into_iter().chain([Path::new("git")]) {
                allow_program(plan, program.as_ref());
            }
        }
        let files: Vec<PathBuf> = match install.runner {
            Runner::Npx => {
                allow_without_tokens(&mut server, install.tied_to)?;
                npm_files(&mut fetching, variables, install.tied_to)
            }
            Runner::Uvx => prepare_for_uv(&mut fetching, variables),
        };
        allow_with_tokens(&mut fetching, variables, &files);
        let options: Vec<_> = install.options.iter().map(|option| option.to_string_lossy()).collect();
        allow_what_is_named(&mut fetching, &options.join("\n"));

        // The user's own caches could be used to plant code in other servers.
        let scratch = install.copy.join(SCRATCH);
        fetching.variables.retain(|name, _| !name.eq_ignore_ascii_case("npm_config_cache"));
        for variable in ["TMPDIR", "npm_config_cache", "UV_CACHE_DIR", "UV_CREDENTIALS_DIR"] {
            fetching.give_folder(variable, &scratch.join(variable.to_lowercase()))?;
        }
        fetching.set("UV_PYTHON_INSTALL_DIR", install.copy.join("python"));
        // git stops at a file of settings that it cannot read.
        fetching.set("GIT_CONFIG_GLOBAL", "/dev/null");
        Ok(Self { fetching: fetching.finish(), building: server.finish() })
    }
}
