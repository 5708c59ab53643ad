//! What planning a launch needs to know of an agent. To add one, describe it with an [`Agent`], implement
//! [`Adapter`], and list it in `clients/known.rs`.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::addons::finder::{Addons, NoAddons};
use super::chosen::Chosen;
use super::conversations::Conversations;
use super::grammar::{Grammar, Line};
use super::launch::Launch;
use super::name_rules::Renaming;
use super::names;
use super::one_shot::OneShot;
use super::own::{Exclusion, OwnServers};
use super::plan::{Plan, Route};
use super::policy::verdict::{Policy, Verdict};
use super::route::inheritance::Inheritance;
use super::sending::Sending;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::dialect::{Dialect, master};
use crate::config::filter::ToolFilter;
use crate::config::prepared::PreparedServer;
use crate::config::references::template::Template;
use crate::config::server::{Field, Server};

/// What holds for an agent whatever its settings say.
pub struct Agent {
    pub name: &'static str,
    /// The npm package, for saying how to install it.
    pub package: &'static str,
    /// How it opens a server, as captured from the agent: for each kind of session, the requests that it tries in
    /// turn. `{server}` stands for the server's name. `optimize` asks for the lists in the same way.
    pub opening: &'static str,
    pub dialect: &'static Dialect,
    pub grammar: Grammar,
    /// How it resumes conversations, and where it keeps them.
    pub conversations: Option<&'static dyn Conversations>,
    /// The last word of a command line that resumes a conversation.
    pub resume: &'static str,
    /// The short flags whose value is a prompt, which is private and so is kept out of a launch's record.
    pub short_prompt_flags: &'static [&'static str],
    /// Follows the flags that move the agent's directory or its settings.
    pub relocate: fn(Context, &Line) -> Result<Context>,
    /// Whether it would load a server of this name.
    pub takes_name: fn(&str) -> bool,
    /// A server's name as it stands in its tools' names. Two servers must not share it.
    pub name_in_tools: fn(&str) -> String,
    pub same_name: SameName,
    /// Whether it can run mcpsel to get a remote server's headers.
    pub has_headers_helper: bool,
    /// Whether it lists a server's tools again when told that they have changed. If so, an on-demand server
    /// can start out with just `load_tools`.
    pub follows_list_changes: bool,
    /// What it puts into its first request for a server, with the settings that it has here.
    pub sending: fn(&Context) -> Sending,
    pub host_request: Option<HostRequest>,
    /// What `doctor` has to say of its set-up: a fault, a fact or nothing.
    pub checkup: fn(&Context) -> Result<Option<&'static str>>,
    pub one_shot: OneShot,
    /// Reads the agent's settings.
    pub read: fn(&Launch) -> Result<Box<dyn Adapter>>,
    /// Reads what its settings say of skills and plugins.
    pub addons: fn(&Context, &Line) -> Result<Box<dyn Addons>>,
}

/// For an agent that takes some options from a request which its host sends as the first line of stdin.
pub struct HostRequest {
    /// Whether a host is sure to send it at once.
    pub is_sent: fn(&Context, &Line) -> bool,
    /// Adds the flags that the request stands for.
    pub add_to_line: fn(&str, &mut Line),
    /// Takes from the plan the flags that the agent would refuse beside the request. If there are any, it returns
    /// the request with them in it.
    pub take_flags: fn(&str, &Line, &mut Plan) -> Result<Option<String>>,
}

/// What an agent does with our entry when it has one of the same name.
#[derive(Clone, Copy)]
pub enum SameName {
    OursWins,
    /// It merges the two key by key, which would hand its entry's token to our server. Unless they are equal,
    /// ours runs under its name plus this suffix.
    Merged(&'static str),
    /// Its own entry wins. Unless that one can be used, ours runs under its name plus this suffix.
    TheirsWins(&'static str),
}

impl Agent {
    /// The usual answers, for an agent's description to start from.
    pub const BASE: Self = Self {
        name: "",
        package: "",
        // With no kind of session, `optimize` has nothing to ask in advance.
        opening: "{}",
        dialect: &master::DIALECT,
        grammar: Grammar::NONE,
        conversations: None,
        resume: "--resume",
        short_prompt_flags: &["-p", "-i"],
        relocate: |context, _| Ok(context),
        takes_name: |_| true,
        name_in_tools: names::normalised,
        same_name: SameName::OursWins,
        has_headers_helper: false,
        follows_list_changes: true,
        sending: |_| Sending::EVERYTHING,
        host_request: None,
        checkup: |_| Ok(None),
        one_shot: OneShot::BASE,
        read: |_| Err(Problem::new("this agent takes no selection")),
        addons: |_, _| Ok(Box::new(NoAddons)),
    };

    /// The names of the servers that it would load by itself, as far as its files tell.
    pub fn own_names(&self, context: &Context, line: &Line) -> Vec<String> {
        let launch = Launch { own_servers_except: Some(&[]), ..Launch::without_servers(context, line) };
        (self.read)(&launch).map(|adapter| adapter.removable_names()).unwrap_or_default()
    }

    /// The shell's variables that it keeps from a server.
    pub fn withheld_variables(&self, context: &Context) -> Vec<String> {
        let line = &Line::default();
        let launch = Launch::without_servers(context, line);
        (self.read)(&launch).map(|adapter| adapter.inheritance().withheld()).unwrap_or_default()
    }

    /// A file of the agent's with a rule, a hook or a filter that would miss the server under its new name.
    pub fn rule_lost_by(
        &self,
        renaming: Renaming,
        server: Option<&Server>,
        context: &Context,
    ) -> Result<Option<PathBuf>> {
        let line = &Line::default();
        let launch = Launch::without_servers(context, line);
        let adapter = (self.read)(&launch)?;
        let Renaming { old, new } = renaming;
        let server = server.cloned().map(PreparedServer::without_variables);
        let blocking = |name| match adapter.policy()?.verdict(name, server.as_ref()?) {
            Verdict::Blocked(rule) => Some(rule),
            _ => None,
        };
        let keeping_out = |name| blocking(name).or_else(|| adapter.exclusion(name)?.place);
        let filter = adapter.tool_filter(old);
        let filtering = || {
            let entry = adapter.own()?.named(old).next_back()?;
            (!filter.is_open() && filter != adapter.tool_filter(new)).then(|| entry.entry.place())
        };
        let place = keeping_out(old).filter(|_| keeping_out(new).is_none()).or_else(filtering);
        Ok(place.map(|place| place.source.path.clone()).or_else(|| adapter.rule_lost_by(renaming, &launch)))
    }

    /// The server's own name if the agent takes it, and else a stable one that it does take.
    pub fn name_for(&self, name: &str) -> String {
        if (self.takes_name)(name) && !name.is_empty() { name.to_owned() } else { names::other_than(name) }
    }
}

/// A server that has passed every check, ready to be spelt into the agent's config.
pub struct Entry {
    /// The name under which the agent will know it.
    pub name: String,
    /// Its name in the selection, which differs if the agent could not take that.
    pub own_name: String,
    /// Its real definition, whatever the route.
    pub server: Server,
    pub route: Route,
    /// The entry in the agent's dialect. For [`Route::Own`], only what the selection adds to the agent's entry.
    pub keys: Map<String, Value>,
    /// Whether the user's settings exclude this name, so that the agent has to be told to load it.
    pub lifts_exclusion: bool,
}

/// An agent's settings, as they are for one launch. The methods are in the order in which a launch calls them.
pub trait Adapter {
    /// The servers in the agent's own files. An agent with a strict mode has no need to find them.
    fn own(&self) -> Option<&OwnServers> {
        None
    }

    /// The names under which the agent would load servers by itself.
    fn own_names(&self) -> Vec<String> {
        self.own().map(|own| own.names().into_iter().map(str::to_owned).collect()).unwrap_or_default()
    }

    /// The names that `+-name` can take out even though no source has them.
    fn removable_names(&self) -> Vec<String> {
        self.own_names()
    }

    /// The setting that keeps a server of this name from loading.
    fn exclusion(&self, name: &str) -> Option<Exclusion> {
        self.own()?.switched_off(name)
    }

    /// The tools that the agent's settings leave to a server of this name, if our entry would escape them.
    fn tool_filter(&self, name: &str) -> ToolFilter {
        self.own().map(|own| own.filter(name)).unwrap_or_default()
    }

    /// The name by which the agent already knows this server, if that is not its name in the selection.
    fn fixed_name(&self, _chosen: &Chosen) -> Option<String> {
        None
    }

    /// Changes a definition to suit the agent, before its route is chosen.
    fn adapt(&self, _server: &mut Server) {}

    /// Whether the agent's own entry of this name would run just as the chosen one.
    fn can_use_own_entry(&self, _chosen: &Chosen) -> bool {
        false
    }

    /// The dialect of the entries that we give it, if they can hold less than those in its own files.
    fn entry_dialect(&self) -> Option<&'static Dialect> {
        None
    }

    /// Spells a value of the server `name`, if the agent would get it exactly and show it to nobody.
    fn spell(&self, launch: &Launch, name: &str, field: Field, value: &Template) -> Option<String>;

    fn inheritance(&self) -> Inheritance<'_> {
        Inheritance::Everything
    }

    /// Refuses a server that the agent would drop, or for which a rule would be lost, under this name.
    fn check(&self, _chosen: &Chosen, _name: &str) -> Result<()> {
        Ok(())
    }

    fn policy(&self) -> Option<&dyn Policy> {
        None
    }

    /// Why the agent would start without a server of this name, if the user can undo that in the agent.
    fn doubt(&self, _name: &str) -> Option<Problem> {
        None
    }

    /// Adds the flags, variables and files that give the agent these entries and keep its own servers out. They
    /// also make the changes in `launch.addons`, or else it fails with `no_exact_way`.
    fn write(&self, launch: &Launch, entries: Vec<Entry>, plan: &mut Plan) -> Result<()>;

    /// For `rename`, a file with a rule on tools or a hook that would miss the server under its new name.
    fn rule_lost_by(&self, _renaming: Renaming, _launch: &Launch) -> Option<PathBuf> {
        None
    }
}
