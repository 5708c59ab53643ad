//! Two ways of linking that a launch needs on glibc, to stay within twice the time of a bare `exec`.

use std::env::var;
use std::path::PathBuf;
use std::process::Command;

/// The functions that a launch runs, as patterns for their symbols. `scripts/list-launch-functions` writes it.
/// A list that is out of date only makes the launch a little slower.
const LAUNCH_FUNCTIONS: &str = include_str!("launch-functions.txt");

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu") && var("HOST") == Ok(target)) {
        link_the_unwinder_statically();
        keep_the_launch_together();
    }
}

/// Loading `libgcc_s` would be a tenth of a launch's own cost.
fn link_the_unwinder_statically() {
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    let asked = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output();
    let archive = asked.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    if !is_static && archive.is_ok_and(|path| path.is_file()) {
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}

/// A launch runs a twentieth of the program's code, and most of its time goes to mapping the pages that this is
/// scattered over. Only Rust's default linkers are known to take such a script.
fn keep_the_launch_together() {
    let has_own_linker = var("RUSTC_LINKER").is_ok()
        || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    let Ok(folder) = var("OUT_DIR") else { return };
    let sections: Vec<_> = LAUNCH_FUNCTIONS.lines().map(|function| format!(".text.{function}")).collect();
    let script =
        format!("SECTIONS {{ .text.launch : {{ *({}) }} }} INSERT BEFORE .text;\n", sections.join("\n"));
    let path = format!("{folder}/launch.ld");
    if var("PROFILE").is_ok_and(|profile| profile == "release")
        && !has_own_linker
        && std::fs::write(&path, script).is_ok()
    {
        println!("cargo::rustc-link-arg-bins=-T{path}");
    }
}
