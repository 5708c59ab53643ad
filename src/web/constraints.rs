//! Checking a form's arguments against their JSON Schema.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, Retrieve, Uri, ValidationError};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::wire::json;

const MOST_REPORTED: usize = 100;

#[derive(Serialize)]
pub struct Violation {
    /// The value's JSON pointer. For one that is missing, it is where the value should be.
    pointer: String,
    message: String,
}

/// Nothing is fetched, so a `$ref` to another document allows any value.
struct AllowAnything;

impl Retrieve for AllowAnything {
    fn retrieve(&self, _: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Value::Bool(true))
    }
}

/// It finds nothing if the schema is itself invalid, or if either has a number or a depth beyond a parser's range.
/// That leaves the judgement to the server.
pub fn violations(schema: &RawValue, arguments: &RawValue) -> Vec<Violation> {
    let [schema, arguments] = &[schema, arguments].map(|raw| json::tree(raw.get().as_bytes()));
    if arguments.is_null() {
        return Vec::new();
    }
    let options = || jsonschema::options().with_retriever(AllowAnything).should_validate_formats(true);
    // Many servers name no draft and write an older one than MCP's default.
    let older = |draft| options().with_draft(draft).build(schema).ok();
    let validator =
        options().build(schema).ok().or_else(|| older(Draft::Draft7)).or_else(|| older(Draft::Draft4));
    let errors = validator.iter().flat_map(|validator| validator.iter_errors(arguments));
    errors.take(MOST_REPORTED).flat_map(|error| explained(&error)).collect()
}

fn explained(error: &ValidationError) -> Vec<Violation> {
    let place = error.instance_path();
    let at = |pointer: &str, message| vec![Violation { pointer: pointer.to_owned(), message }];
    match error.kind() {
        Kind::Required { property: Value::String(name) } => {
            at(place.join(name).as_str(), format!("`{name}` is required."))
        }
        // That no variant fits says little. The user means the one whose type and constants fit.
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } if !context.is_empty() => {
            let is_other_variant = |error: &&ValidationError| {
                matches!(error.kind(), Kind::Type { .. } | Kind::Constant { .. } | Kind::Enum { .. })
            };
            let distance = |errors: &&Vec<ValidationError>| {
                (errors.iter().filter(is_other_variant).count(), errors.len())
            };
            context.iter().min_by_key(distance).into_iter().flatten().flat_map(explained).collect()
        }
        _ => at(place.as_str(), format!("{}.", error.masked_with("This"))),
    }
}
