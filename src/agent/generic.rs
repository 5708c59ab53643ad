//! Any program that takes an `mcpServers` file in Claude's dialect.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use serde_json::{Map, json};

use super::invocation::CONFIG_SLOT;
use super::plan::Plan;
use super::route::{Inheritance, Router};
use super::{Launch, Recipe, SWITCHBOARD, claude};
use crate::base::problem::{Problem, Result};
use crate::config::dialect;
use crate::config::filter::ToolFilter;
use crate::select::Chosen;

struct Generic;

pub(super) fn inspect(launch: &Launch) -> Result<Box<dyn Recipe>> {
    if launch.own_less.is_some() {
        return Err(Problem::new("this program has no servers of its own to keep or to take from")
            .help("name what to load, as in `++all +-name`"));
    }
    Ok(Box::new(Generic))
}

impl Recipe for Generic {
    fn allowance(&self, _: &Chosen) -> Option<ToolFilter> {
        Some(ToolFilter::default())
    }

    fn plan(&self, launch: &Launch, more: Option<&[Chosen]>, plan: &mut Plan) -> Result<()> {
        let router = Router {
            launch,
            dialect: &dialect::claude::DIALECT,
            spell: &|field, value, _| claude::spell(launch, field, value),
            inheritance: Inheritance::Everything,
            has_helper: false,
        };
        let mut servers = Map::new();
        for chosen in launch.chosen {
            servers.insert(chosen.name().to_owned(), plan.add(chosen, router.route(chosen)?));
        }
        if let Some(more) = more {
            servers.insert(SWITCHBOARD.to_owned(), router.switchboard(more, plan)?.entry.into());
        }
        let path = plan.add_file(launch, &json!({ "mcpServers": servers }))?;
        for value in plan.leading.iter_mut().chain(plan.env.iter_mut().map(|(_, value)| value)) {
            *value = filled(value, &path);
        }
        Ok(())
    }
}

fn filled(value: &OsString, path: &str) -> OsString {
    let (mut out, mut from) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(value.as_bytes(), CONFIG_SLOT) {
        out.extend([&value.as_bytes()[from..at], path.as_bytes()].concat());
        from = at + CONFIG_SLOT.len();
    }
    out.extend(&value.as_bytes()[from..]);
    OsString::from_vec(out)
}
