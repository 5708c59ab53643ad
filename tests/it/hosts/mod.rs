//! Editors, SDKs and CI jobs, which start an agent through a program of `setup editors`.

mod first_request;
mod programs;
mod real_hosts;

use crate::harness::Home;

/// Runs `setup editors`, and returns the path of the agent's program.
fn set_up(home: &Home, agent: &str) -> String {
    home.run("setup editors --json").succeeds().json()["programs"][agent].as_str().unwrap().to_owned()
}
