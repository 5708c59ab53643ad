//! Links the unwinder statically on glibc. Loading `libgcc_s` is a tenth of a launch's own cost, and a
//! program that aborts on panic makes almost no use of it.

use std::env::var;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native_glibc =
        var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu") && var("HOST") == Ok(target));
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    let asked = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output();
    let archive = asked.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    if is_native_glibc && !is_static && archive.is_ok_and(|path| path.is_file()) {
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}
