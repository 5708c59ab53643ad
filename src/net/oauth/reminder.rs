//! Telling the user at launch that a server needs a login.
//!
//! An agent shows nothing of a server that fails to open, and the launch makes no request. So it goes by
//! what the server said last time, and says once that a login may be needed when there is no last time.

use super::stored::{Access, LoginFiles};
use crate::base::paths::Context;
use crate::config::references::resolve::Resolver;
use crate::config::server::{Field, Remote};
use crate::net::fault::login_command;

/// The line to show for a remote server that mcpsel will connect to in the agent's place.
pub fn login_reminder(context: &Context, name: &str, remote: &Remote) -> Option<String> {
    if remote.url.is_deferred() {
        return None;
    }
    let url = Resolver::checking(context, None).text(Field::Url, &remote.url).ok()?;
    let files = LoginFiles::of(context, name, &url);
    let login = login_command(name);
    let has_own_headers = !remote.headers.is_empty() || remote.headers_helper.is_some();
    match files.access() {
        Some(Access::Refused) if has_own_headers => {
            Some(format!("`{name}` refused access last time; check its headers, or run `{login}`"))
        }
        Some(Access::Refused) => Some(format!("`{name}` needs a login; run `{login}`")),
        None if !has_own_headers && !files.has_login() => Some(format!(
            "`{name}` goes through mcpsel, without the agent's login; if it needs one, run `{login}`"
        )),
        _ => None,
    }
}
