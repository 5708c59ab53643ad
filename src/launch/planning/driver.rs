//! The part of planning that is the same for every agent. For each server it applies the agent's exclusions and
//! tool filters, chooses a name and a route, and checks the agent's policy.

mod start_check;

use crate::base::problem::{Problem, Result};
use crate::clients::agent::adapter::{Adapter, Agent, Entry, SameName};
use crate::clients::agent::chosen::Chosen;
use crate::clients::agent::launch::Launch;
use crate::clients::agent::names::TakenNames;
use crate::clients::agent::own::{Clash, Exclusion, Owner};
use crate::clients::agent::plan::{Plan, Planned, Route};
use crate::clients::agent::policy::verdict::Verdict;
use crate::clients::agent::route::{OWN_SERVER, Routed, Router};
use crate::clients::claude::credentials;
use crate::clients::generic;
use crate::select::BrokenServers;
use crate::state::pins::record::Pin;

/// Each on-demand entry costs the agent a small process, three pipes and a tool. Some models take 128 tools.
const MOST_ON_DEMAND: usize = 100;

/// Adds the selection to the plan of a plain launch. With no `agent`, the program takes a config file. `broken` are
/// the selected servers that have failed earlier checks.
pub fn plan(
    agent: Option<&Agent>,
    launch: &Launch,
    mut broken: BrokenServers,
    plan: &mut Plan,
) -> Result<()> {
    let agent = agent.unwrap_or(&generic::AGENT);
    let adapter = (agent.read)(launch)?;
    let mut kept = if launch.keeps_own() { adapter.own_names() } else { Vec::new() };
    kept.retain(|name| !launch.drops_own(name));
    let names = TakenNames::new(agent.name_in_tools, &kept);
    let mut driver = Driver { agent, adapter: &*adapter, launch, plan, names, entries: Vec::new() };
    for chosen in launch.chosen {
        broken.unless(&chosen.entry, driver.add_selected(chosen));
    }
    for (name, reason) in broken.check_all_but_optional()? {
        driver.plan.leave_out(&name, &reason);
    }
    if let Some(more) = launch.more {
        driver.add_on_demand(more, &kept)?;
    }
    let entries = driver.entries;
    adapter.write(launch, entries, plan)
}

struct Driver<'a> {
    agent: &'a Agent,
    adapter: &'a dyn Adapter,
    launch: &'a Launch<'a>,
    plan: &'a mut Plan,
    names: TakenNames,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Selected,
    OnDemand,
}

impl Driver<'_> {
    /// Naming a server overrides the user's own exclusion of it, and nobody else's.
    fn add_selected(&mut self, chosen: &Chosen) -> Result<()> {
        match self.adapter.exclusion(chosen.name()) {
            None => self.add(chosen, Role::Selected, false),
            Some(exclusion) if !chosen.is_named => {
                self.plan.leave_out(chosen.name(), exclusion.reason());
                Ok(())
            }
            Some(Exclusion { owner: Owner::User, .. }) => self.add(chosen, Role::Selected, true),
            Some(exclusion) => Err(exclusion.problem().about_server(chosen.name())),
        }
    }

    /// Nobody named these servers, so one that cannot be added is left out and stops nothing. `kept` are the
    /// agent's own servers that stay.
    fn add_on_demand(&mut self, more: &[Chosen], kept: &[String]) -> Result<()> {
        if more.len() > MOST_ON_DEMAND {
            return Err(Problem::new(format!(
                "`++more` offers at most {MOST_ON_DEMAND} servers on demand, but there are {}",
                more.len()
            ))
            .help(r#"take some out with `+-NAME` or `+-GROUP`, or mark them "disabled": true"#));
        }
        if let Some(chosen) = self.launch.chosen.iter().find(|chosen| chosen.name() == OWN_SERVER) {
            return Err(chosen
                .entry
                .problem("`++more` needs this name for its own search server")
                .help(format!("rename yours, as with `mcpsel rename {OWN_SERVER} my-{OWN_SERVER}`")));
        }
        let first = self.plan.servers.len();
        for chosen in more {
            let added = match self.adapter.exclusion(chosen.name()) {
                Some(exclusion) => Err(exclusion.problem()),
                None if kept.iter().any(|name| name == chosen.name()) => {
                    Err(Problem::new("the agent already loads its own server of that name"))
                }
                None if chosen.name() == OWN_SERVER => {
                    Err(Problem::new("`++more` needs this name for its own search server"))
                }
                None => self.add(chosen, Role::OnDemand, false),
            };
            self.leave_out_if_failed(chosen.name(), added);
        }
        let on_demand = self.plan.servers[first..].iter().filter(|planned| planned.route == Route::OnDemand);
        let on_demand: Vec<_> = on_demand.map(|planned| planned.chosen.clone()).collect();
        if !on_demand.is_empty() {
            let added = self.add_finder(&on_demand);
            self.leave_out_if_failed(OWN_SERVER, added);
        }
        Ok(())
    }

    fn leave_out_if_failed(&mut self, name: &str, added: Result<()>) {
        if let Err(problem) = added {
            self.plan.left_out.push((name.to_owned(), problem.without_server().message().to_owned()));
        }
    }

    /// The plan changes only if every check passes.
    fn add(&mut self, chosen: &Chosen, role: Role, lifts_exclusion: bool) -> Result<()> {
        if chosen.entry.is_projects() {
            credentials::check(chosen.name(), &chosen.server)?;
        }
        let (mut chosen, pin) = (Chosen { pin: None, ..chosen.clone() }, chosen.pin.as_ref());
        chosen.server.options.filter.narrow(&self.adapter.tool_filter(chosen.entry.name()));
        let (name, mut routed) = self.name_and_route(&mut chosen, role)?;
        let mut pin_note = None;
        if let Some(pin) = pin {
            let pinned = Chosen { pin: Some(pin.clone()), ..chosen.clone() };
            match self.route_pinned(&pinned, role, &name) {
                Ok(through_pin) => {
                    chosen = pinned;
                    routed = through_pin;
                }
                Err(cause) => {
                    pin_note = Some(format!(
                        "the pin of `{}` is not used, because {}",
                        chosen.name(),
                        cause.message()
                    ));
                }
            }
        }
        let start_check = self.check_start(&chosen, &name, &mut routed);
        self.adapter.check(&chosen, &name)?;
        if let Some(policy) = self.adapter.policy() {
            policy.enforce(&chosen, &name, &routed)?;
        }
        let doubt = match self.adapter.doubt(&name) {
            Some(doubt) if role == Role::OnDemand => return Err(doubt),
            doubt => doubt,
        };
        self.names.claim(&chosen, &name)?;

        let Routed { route, keys, file, .. } = routed;
        let own_name = chosen.name().to_owned();
        let server = chosen.server.definition.clone();
        if self.adapter.fixed_name(&chosen).is_none() {
            self.plan.notes.extend(self.note_on_name(&own_name, &name));
        }
        self.plan.notes.extend(pin_note);
        self.plan.doubts.extend(doubt);
        self.plan.files.extend(file);
        let withheld =
            if server.options.filter.is_open() { Vec::new() } else { self.adapter.inheritance().withheld() };
        self.plan.servers.push(Planned { chosen, name: name.clone(), route, withheld, start_check });
        self.entries.push(Entry { name, own_name, server, route, keys, lifts_exclusion });
        Ok(())
    }

    /// A pin only saves time, so it gives way wherever it would change the server's name or what the agent's
    /// policy makes of it. The error says why.
    fn route_pinned(&self, chosen: &Chosen, role: Role, name: &str) -> Result<Routed> {
        chosen.pin.iter().try_for_each(Pin::check)?;
        let (pinned_name, routed) = self.name_and_route(&mut chosen.clone(), role)?;
        if pinned_name != name {
            return Err(Problem::new("the agent keeps that name for its own entry"));
        }
        if self.may_stand_in(chosen, name, &routed) {
            Ok(routed)
        } else {
            Err(Problem::new("the agent's policy has to check the entry's own command"))
        }
    }

    /// Whether the agent's policy surely allows both the server and what the agent would see in its place.
    fn may_stand_in(&self, chosen: &Chosen, name: &str, routed: &Routed) -> bool {
        let is_allowed = |name, server| {
            self.adapter
                .policy()
                .is_none_or(|policy| matches!(policy.verdict(name, server), Verdict::Allowed))
        };
        let real_name = if self.adapter.fixed_name(chosen).is_some() { name } else { chosen.name() };
        is_allowed(real_name, &chosen.server) && is_allowed(name, &routed.seen)
    }

    /// The agent's own entry is used where it is equal, since logins and rules are tied to that.
    fn name_and_route(&self, chosen: &mut Chosen, role: Role) -> Result<(String, Routed)> {
        let name = self.usual_name(chosen);
        // An on-demand server is a local entry. An agent that merges would make us rename its remote one, and
        // its hooks would no longer match. If it defers tools by itself, its own entry is on demand enough.
        let prefers_own = role == Role::Selected
            || (!self.agent.follows_list_changes
                && matches!(self.agent.same_name, SameName::Merged(_))
                && chosen.server.remote().is_some());
        if !prefers_own {
            chosen.server.options.lazy = Some(true);
        }
        let adapted = self.adapted(chosen)?;
        let routed = self.with_router(chosen.name(), |router| {
            let can_use_own =
                prefers_own && name == chosen.name() && self.adapter.can_use_own_entry(&adapted);
            match (
                can_use_own
                    .then(|| Router { dialect: self.agent.dialect, ..*router }.onto_own(&adapted))
                    .flatten(),
                role,
            ) {
                (Some(routed), _) => Ok(routed),
                (None, Role::Selected) => router.route(&adapted),
                (None, Role::OnDemand) => router.on_demand(&adapted, self.agent.follows_list_changes),
            }
        })?;
        Ok((self.name_on_route(chosen, &routed), routed))
    }

    /// The definition that is to start, changed to suit the agent.
    fn adapted(&self, chosen: &Chosen) -> Result<Chosen> {
        let mut adapted = Chosen { server: chosen.as_started()?, pin: None, ..chosen.clone() };
        self.adapter.adapt(&mut adapted.server);
        Ok(adapted)
    }

    fn usual_name(&self, chosen: &Chosen) -> String {
        self.adapter.fixed_name(chosen).unwrap_or_else(|| self.agent.name_for(chosen.name()))
    }

    fn name_on_route(&self, chosen: &Chosen, routed: &Routed) -> String {
        let name = self.usual_name(chosen);
        let can_share_name =
            routed.route == Route::Own || (name == chosen.name() && self.merges_cleanly(chosen, routed));
        if can_share_name { name } else { self.apart_from_own(name) }
    }

    /// Whether the agent would merge our entry with an equal one of its own, which does no harm.
    fn merges_cleanly(&self, chosen: &Chosen, routed: &Routed) -> bool {
        let (SameName::Merged(_), Some(own)) = (self.agent.same_name, self.adapter.own()) else {
            return false;
        };
        match own.clash(chosen) {
            Clash::None => true,
            Clash::Equal { .. } => routed.seen.kind() == chosen.server.kind(),
            Clash::Differs => false,
        }
    }

    /// A name under which the agent's own entries leave ours alone.
    fn apart_from_own(&self, mut name: String) -> String {
        let Some(own) = self.adapter.own() else { return name };
        loop {
            match self.agent.same_name {
                SameName::Merged(suffix) if own.named(&name).next().is_some() => name.push_str(suffix),
                SameName::TheirsWins(suffix) if own.has(&name) => name.push_str(suffix),
                _ => return name,
            }
        }
    }

    fn note_on_name(&self, own_name: &str, name: &str) -> Option<String> {
        let cause = if (self.agent.takes_name)(own_name) {
            format!("the agent has its own `{own_name}` and would mix up the two, so the selected one")
        } else {
            format!("this agent does not take the name `{own_name}`, so that server")
        };
        (own_name != name).then(|| format!("{cause} runs as `{name}`"))
    }

    /// Adds the server that searches the on-demand servers' tools. They can be used without it.
    fn add_finder(&mut self, on_demand: &[Chosen]) -> Result<()> {
        let name = self.apart_from_own(OWN_SERVER.to_owned());
        let exclusion = self.adapter.exclusion(&name);
        if let Some(exclusion) = exclusion.as_ref().filter(|exclusion| exclusion.owner != Owner::User) {
            return Err(exclusion.problem());
        }
        self.adapter.doubt(&name).map_or(Ok(()), Err)?;
        let Routed { route, seen: server, keys, file } =
            self.with_router(OWN_SERVER, |router| router.finder(on_demand, self.agent.follows_list_changes))?;
        if let Some(Verdict::Blocked(_)) = self.adapter.policy().map(|policy| policy.verdict(&name, &server))
        {
            return Err(Problem::new("the agent's policy does not allow it"));
        }
        self.plan.files.extend(file);
        let lifts_exclusion = exclusion.is_some();
        self.entries.push(Entry {
            name,
            own_name: OWN_SERVER.to_owned(),
            server: server.definition,
            route,
            keys,
            lifts_exclusion,
        });
        Ok(())
    }

    fn with_router<T>(&self, name: &str, work: impl FnOnce(&Router) -> T) -> T {
        work(&Router {
            launch: self.launch,
            dialect: self.adapter.entry_dialect().unwrap_or(self.agent.dialect),
            spell: &|field, value, _| self.adapter.spell(self.launch, name, field, value),
            inheritance: self.adapter.inheritance(),
            has_helper: self.agent.has_headers_helper,
        })
    }
}
