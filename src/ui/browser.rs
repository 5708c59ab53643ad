//! Opening an address in the user's browser.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::base::paths::Context;

/// The caller prints the address too, since there may be no browser.
pub fn open(context: &Context, url: &str) {
    // An address may come from a server, and other schemes could start any application.
    if url.starts_with("https://") || url.starts_with("http://") {
        let browser =
            context.var("BROWSER").filter(|browser| !browser.is_empty()).unwrap_or(context.os.opener.into());
        let mut command = Command::new(browser);
        // In a group of its own, the browser outlives a Ctrl-C that is meant for mcpsel.
        command.arg(url).process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let _ = command.spawn();
    }
}
