//! All that differs between Linux and macOS.
//!
//! The rules are an [`Os`], which the context carries, so a test on either system can run those of both. The calls
//! to the kernel are in `linux.rs` and `macos.rs`, which have the same functions.

#[allow(dead_code, reason = "each system needs only its half, and the tests run both")]
mod decode;
pub mod input;
#[cfg(target_os = "linux")]
pub mod linux;
#[cfg(target_os = "macos")]
pub mod macos;
pub mod processes;
pub mod sandbox;
#[allow(dead_code, reason = "only macOS needs it, and the tests run it anywhere")]
mod seatbelt;

use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub use linux as system;
#[cfg(target_os = "macos")]
pub use macos as system;

pub struct Os {
    /// The folder in which each program has a folder for an administrator's files.
    managed_root: &'static str,
    /// Whether such a folder is named like `ClaudeCode`, and not like `claude-code`.
    capitalises_folders: bool,
    /// Where an administrator's device profiles are.
    pub device_profiles: Option<&'static str>,
    /// The program that opens an address in the browser.
    pub opener: &'static str,
    /// Whether desktop applications keep their settings in `XDG_CONFIG_HOME`.
    pub apps_follow_xdg: bool,
    /// Whether desktop applications start with only the system's folders on PATH.
    pub apps_have_bare_path: bool,
    /// Whether programs take paths that differ only in letter case to be the same.
    pub ignores_case: bool,
    /// Whether a name is the same with its accents composed or apart. Finder stores them apart.
    pub ignores_unicode_form: bool,
    /// Whether agents keep secrets in a keychain, and not in a file.
    pub has_keychain: bool,
    /// Whether an agent's sandbox is by default a Seatbelt profile, and not a container.
    pub has_seatbelt: bool,
    /// Whether a process's start is a date, so that with its pid it tells it from those of other machines.
    pub dates_processes: bool,
    /// Whether the async runtime notices the end of a pipe that has a name.
    pub watches_named_pipes: bool,
}

impl Os {
    pub const CURRENT: &Self = if cfg!(target_os = "macos") { Self::MACOS } else { Self::LINUX };

    pub const LINUX: &Self = &Self {
        managed_root: "/etc",
        capitalises_folders: false,
        device_profiles: None,
        opener: "xdg-open",
        apps_follow_xdg: true,
        apps_have_bare_path: false,
        ignores_case: false,
        ignores_unicode_form: false,
        has_keychain: false,
        has_seatbelt: false,
        dates_processes: false,
        watches_named_pipes: true,
    };

    pub const MACOS: &Self = &Self {
        managed_root: "/Library/Application Support",
        capitalises_folders: true,
        device_profiles: Some("/Library/Managed Preferences"),
        opener: "open",
        apps_follow_xdg: false,
        apps_have_bare_path: true,
        ignores_case: true,
        ignores_unicode_form: true,
        has_keychain: true,
        has_seatbelt: true,
        dates_processes: true,
        watches_named_pipes: false,
    };

    /// The folder of an administrator's files for the program that has these two spellings.
    pub fn managed_folder(&self, plain: &str, capitalised: &str) -> PathBuf {
        Path::new(self.managed_root).join(if self.capitalises_folders { capitalised } else { plain })
    }
}
