//! From a listing to a server's definition. The program is always `npx`, `uvx` or `docker`, whatever the
//! listing hints at, and the package is named at an exact version.

use indexmap::IndexMap;

use super::command;
use super::inputs::{Answers, fill};
use super::listing::{Endpoint, Input, Listing, Package, Via, unusable};
use super::target::Target;
use crate::base::problem::{Problem, Result};
use crate::base::text::one_line;
use crate::config::references::syntax::is_variable_name;
use crate::config::references::template::Template;
use crate::config::server::{Kind, OAuth, Options, Process, Remote, Server, Transport};

/// The most text that a definition may come to. Linux takes no longer argument.
const SIZE_LIMIT: usize = 128 << 10;

/// `remote_at` is an index into [`Listing::endpoints`].
pub fn define(listing: &Listing, via: Via, remote_at: usize, answers: &mut dyn Answers) -> Result<Server> {
    let transport = match (listing.package(via), listing.endpoints().get(remote_at)) {
        (_, Some(endpoint)) if via == Via::Remote => remote(endpoint, answers)?,
        (Some(package), _) => local(package, via, answers)?,
        _ => return Err(Problem::new(format!("`{}` cannot be run via {}", listing.name, via.name()))),
    };
    let description = Some(one_line(&listing.description)).filter(|text| !text.is_empty());
    Ok(Server { transport, options: Options { description, ..Options::default() } })
}

/// A short listing can repeat a long placeholder until it fills the memory.
fn check_size(sizes: impl Iterator<Item = usize>) -> Result<()> {
    if sizes.fold(0, usize::saturating_add) > SIZE_LIMIT {
        return Err(unusable("it could come to more than 128 KiB with its placeholders filled in"));
    }
    Ok(())
}

fn remote(endpoint: &Endpoint, answers: &mut dyn Answers) -> Result<Transport> {
    let value = Some(endpoint.url.clone());
    let variables = endpoint.variables.clone();
    let url = Input { value, variables, is_required: true, ..Input::default() };
    check_size(endpoint.headers.iter().chain([&url]).map(Input::filled_size))?;
    let url = fill(&url, false, answers)?.unwrap_or_default();
    let is_header_name = |name: &str| http::HeaderName::try_from(name).is_ok();
    Ok(Transport::Remote(Remote {
        protocol: Some(if endpoint.protocol == "sse" { Kind::Sse } else { Kind::Http }),
        url,
        headers: named_values(&endpoint.headers, is_header_name, false, answers)?,
        headers_helper: None,
        oauth: OAuth::default(),
    }))
}

fn local(package: &Package, via: Via, answers: &mut dyn Answers) -> Result<Transport> {
    let target = Target::of(package, via)?;
    let inputs = [&package.environment_variables, &package.runtime_arguments, &package.package_arguments];
    check_size(inputs.into_iter().flatten().map(Input::filled_size))?;
    let mut env = named_values(&package.environment_variables, is_variable_name, true, answers)?;
    let args = command::arguments(package, &target, &mut env, answers)?;
    Ok(Transport::Stdio {
        command: Template::text(target.runner()),
        args,
        process: Process { env, ..Process::default() },
    })
}

fn named_values(
    inputs: &[Input],
    is_name: impl Fn(&str) -> bool,
    are_variables: bool,
    answers: &mut dyn Answers,
) -> Result<IndexMap<String, Template>> {
    let mut values = IndexMap::new();
    for input in inputs {
        if !is_name(&input.name) {
            return Err(unusable(&format!("`{}` cannot be the name of a variable or a header", input.name)));
        }
        values.extend(fill(input, are_variables, answers)?.map(|value| (input.name.clone(), value)));
    }
    Ok(values)
}
