//! From a listing to a server's definition. The program is always `npx`, `uvx` or `docker`, whatever the
//! listing hints at, and the package is named at an exact version.

use indexmap::IndexMap;

use super::inputs::{Answers, fill, fill_placeholders};
use super::listing::{Endpoint, Input, Listing, Package, Via};
use crate::base::problem::{Problem, Result};
use crate::base::text::one_line;
use crate::config::server::{Kind, OAuth, Options, Process, Remote, Server, Transport};
use crate::config::syntax::is_variable_name;
use crate::config::template::Template;

pub fn define(listing: &Listing, via: Via, answers: &mut dyn Answers) -> Result<Server> {
    let transport = match (listing.package(via), listing.remote()) {
        (_, Some(endpoint)) if via == Via::Remote => remote(endpoint, answers)?,
        (Some(package), _) => local(package, via, answers)?,
        _ => return Err(Problem::new(format!("`{}` cannot be run via {}", listing.name, via.name()))),
    };
    let description = Some(one_line(&listing.description)).filter(|text| !text.is_empty());
    Ok(Server { transport, options: Options { description, ..Options::default() } })
}

fn remote(endpoint: &Endpoint, answers: &mut dyn Answers) -> Result<Transport> {
    let required = Input { is_required: true, ..Input::default() };
    let url = fill_placeholders(&endpoint.url, &endpoint.variables, &required, answers)?.unwrap_or_default();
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
    let env = named_values(&package.environment_variables, is_variable_name, true, answers)?;
    let (command, usual, target): (_, &[_], _) = match via {
        Via::Npm => ("npx", &["-y"], npm_package(package)?),
        Via::Pypi => ("uvx", &[], pypi_package(package)?),
        _ => ("docker", &["run", "-i", "--rm"], vec![image(package)?]),
    };
    let mut args: Vec<_> = usual.iter().copied().map(Template::text).collect();
    let mut runtime_args = arguments(&package.runtime_arguments, answers)?;
    runtime_args.retain(|arg| !args.contains(arg));
    args.extend(runtime_args);
    if via == Via::Oci {
        // By name, so that the values stay off docker's command line.
        args.extend(env.keys().flat_map(|name| ["-e", name].map(Template::text)));
    }
    args.extend(target.into_iter().map(Template::text));
    args.extend(arguments(&package.package_arguments, answers)?);
    Ok(Transport::Stdio {
        command: Template::text(command),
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

fn arguments(inputs: &[Input], answers: &mut dyn Answers) -> Result<Vec<Template>> {
    let mut args = Vec::new();
    for input in inputs {
        let Some(value) = fill(input, false, answers)? else { continue };
        let is_named = input.kind == "named";
        args.extend(is_named.then(|| Template::text(&input.name)));
        // A flag with an empty value is a switch.
        args.extend(Some(value).filter(|value| !is_named || value.as_text() != Some("")));
    }
    Ok(args)
}

fn unusable(why: &str) -> Problem {
    Problem::new(format!("the registry's entry cannot be used: {why}"))
        .help("try another `--via`, or add the server by hand from its README")
}

/// Whether the text starts with a letter or a digit, and has only those and `others`. Such a word cannot
/// be taken for a flag, a path or a URL.
fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// `NAME@VERSION`, which both npx and uvx take.
fn pinned(package: &Package, is_name: bool, is_exact: bool) -> Result<String> {
    let Package { identifier, version, .. } = package;
    match (is_name, is_exact) {
        (false, _) => Err(unusable(&format!("`{identifier}` is not a package's name"))),
        (_, false) => Err(unusable(&format!("`{version}` is not an exact version of `{identifier}`"))),
        _ => Ok(format!("{identifier}@{version}")),
    }
}

/// The package's own registry, unless that is the public one, for which the user may have set a mirror.
fn private_registry<'a>(package: &'a Package, public_domain: &str) -> Option<&'a str> {
    let base = package.registry_base_url.trim_end_matches('/');
    let is_public =
        base.ends_with(&format!(".{public_domain}")) || base.ends_with(&format!("//{public_domain}"));
    (!base.is_empty() && !is_public).then_some(base)
}

fn npm_package(package: &Package) -> Result<Vec<String>> {
    let scoped = package.identifier.strip_prefix('@').and_then(|rest| rest.split_once('/'));
    let is_name = match scoped {
        Some((scope, name)) => is_word(scope, "._-") && is_word(name, "._-"),
        None => is_word(&package.identifier, "._-"),
    };
    // To npm, `1.2` is a range and a word is a tag.
    let numbers: Vec<_> = package.version.split(['-', '+']).next().unwrap_or_default().split('.').collect();
    let is_exact = is_word(&package.version, ".+-")
        && numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok());
    let registry = private_registry(package, "npmjs.org").map(|base| format!("--registry={base}"));
    Ok(registry.into_iter().chain([pinned(package, is_name, is_exact)?]).collect())
}

fn pypi_package(package: &Package) -> Result<Vec<String>> {
    let is_exact = package.version.starts_with(|c: char| c.is_ascii_digit())
        && is_word(&package.version, ".!+_-")
        && !package.version.split('.').any(|part| part == "x");
    let index = private_registry(package, "pypi.org")
        .map(|base| format!("--default-index={}/simple", base.trim_end_matches("/simple")));
    Ok(index.into_iter().chain([pinned(package, is_word(&package.identifier, "._-"), is_exact)?]).collect())
}

/// Newer listings have the host and the tag in the identifier, and older ones have them beside it.
fn image(package: &Package) -> Result<String> {
    let mut image = package.identifier.clone();
    let has_host = image.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']));
    if let Some(base) = private_registry(package, "docker.io").filter(|_| !has_host) {
        image = format!("{}/{image}", base.rsplit("://").next().unwrap_or(base));
    }
    if !image.rsplit('/').next().is_some_and(|last| last.contains(':')) {
        image = format!("{image}:{}", package.version);
    }
    let tag = image.rsplit(':').next().unwrap_or_default();
    if tag.is_empty() || tag == "latest" {
        return Err(unusable(&format!("the image `{}` has no exact version", package.identifier)));
    }
    if !is_word(&image, "._-/:@") {
        return Err(unusable(&format!("`{image}` is not an image's name")));
    }
    Ok(image)
}
