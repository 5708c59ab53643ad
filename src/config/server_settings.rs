//! A master entry that defines no server, but holds settings for the server of its name, wherever that is defined.

use super::dialect::read::{is_setting, read_options};
use super::document::Member;
use super::server::{Options, Share};
use super::source::{Scope, Source};
use crate::base::problem::Result;

#[derive(Clone)]
pub struct ServerSettings {
    pub member: Member,
}

impl ServerSettings {
    /// `None` if the entry has any other key. A cloned repository can define a server of any name, so a setting
    /// never carries a value to one. And an entry with a misspelt `command` stays a broken definition.
    pub fn of(member: &Member) -> Option<Self> {
        (member.value.is_object() && member.value.members().all(is_setting))
            .then(|| Self { member: member.clone() })
    }

    pub fn name(&self) -> &str {
        self.member.name()
    }

    pub fn options(&self) -> Result<Options> {
        read_options(&self.member).map_err(|problem| problem.about_server(self.name()))
    }

    /// Lays the settings over the options of a definition from this source. They never offer more than it does.
    pub fn apply(&self, source: &Source, options: &mut Options) -> Result<()> {
        let own = self.options()?;
        let is_given = |key| self.member.value.get(key).is_some();
        let is_for_one_project = matches!(source.scope, Scope::Project | Scope::Local);
        if is_given("share") && !(is_for_one_project && own.share == Some(Share::User)) {
            options.share = own.share;
        }
        if own.sandbox.is_some() || self.member.value.get("sandbox").is_some_and(|it| !it.is_null()) {
            options.sandbox = own.sandbox.map(|own| own.over(options.sandbox.as_ref()));
        }
        if is_given("idleTtl") {
            options.idle_ttl_ms = own.idle_ttl_ms;
        }
        options.filter.narrow(&own.filter);
        options.disabled |= own.disabled;
        options.description = own.description.or(options.description.take());
        options.lazy = own.lazy.or(options.lazy);
        options.start_timeout_ms = own.start_timeout_ms.or(options.start_timeout_ms);
        options.call_timeout_ms = own.call_timeout_ms.or(options.call_timeout_ms);
        Ok(())
    }
}
