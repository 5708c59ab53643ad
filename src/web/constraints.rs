//! Checking a form's arguments against their JSON Schema.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, Retrieve, Uri, ValidationError, Validator};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::wire::json;

const MOST_REPORTED: usize = 100;
const MOST_KEYWORDS_LEFT_OUT: usize = 50;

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

/// It finds nothing if either has a number or a depth beyond a parser's range, which leaves the judgement to the server.
pub fn violations(schema: &RawValue, arguments: &RawValue) -> Vec<Violation> {
    let [schema, arguments] = [schema, arguments].map(|raw| json::tree(raw.get().as_bytes()));
    if arguments.is_null() {
        return Vec::new();
    }
    let validator = validator_for(schema);
    let errors = validator.iter().flat_map(|validator| validator.iter_errors(&arguments));
    errors.take(MOST_REPORTED).flat_map(|error| explained(&error)).collect()
}

/// A keyword that cannot be used, such as a pattern that only JavaScript takes, is left out so that the rest still holds.
fn validator_for(mut schema: Value) -> Option<Validator> {
    let mut options = jsonschema::options().with_retriever(AllowAnything).should_validate_formats(true);
    // With a circle of references these overflow the stack. A form sends only what the schema names anyway.
    for keyword in ["unevaluatedProperties", "unevaluatedItems"] {
        options =
            options.with_keyword(keyword, |_, _, _| Err(ValidationError::schema("it is not supported")));
    }
    for _ in 0..MOST_KEYWORDS_LEFT_OUT {
        // Many servers name no draft and write an older one than MCP's default.
        let error = match options
            .build(&schema)
            .or_else(|error| options.clone().with_draft(Draft::Draft7).build(&schema).or(Err(error)))
        {
            Ok(validator) => return Some(validator),
            Err(error) => error,
        };
        let places = [error.instance_path(), error.schema_path()];
        let (parent, keyword) = places.into_iter().find_map(|place| place.as_str().rsplit_once('/'))?;
        schema.pointer_mut(parent)?.as_object_mut()?.shift_remove(keyword)?;
    }
    None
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
