//! Catching a model's usual slips in a tool's arguments, since it has not been given the tool's schema.
//! Only what is surely wrong is refused; the server checks the rest.

use serde_json::Value;

use crate::base::text::guess;
use crate::wire::json;

/// The arguments to send, with the bytes that the model gave them.
pub fn checked(given: Option<&[u8]>, schema: &Value) -> Result<Vec<u8>, String> {
    let given = given.filter(|given| *given != b"null").unwrap_or(b"{}");
    // Models often send an object as a string.
    let arguments = match json::text(given) {
        Some(text) => json::on_one_line(text.as_bytes()).filter(|json| json::is_valid(json)),
        None => Some(given.to_vec()),
    };
    let Some(arguments) = arguments.filter(|json| json.trim_ascii().starts_with(b"{")) else {
        return Err("`arguments` must be an object, in valid JSON.".to_owned());
    };
    // What is too deep or too large for a tree is left for the server to check.
    let Value::Object(fields) = json::tree(&arguments) else { return Ok(arguments) };
    let properties = &schema["properties"];
    let known = || properties.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing =
        required.filter(|name| !fields.contains_key(*name) && properties[name].get("default").is_none());
    let mut faults: Vec<_> = missing.map(|name| format!("`{name}` is required.")).collect();
    for (name, value) in &fields {
        let Some(property) = properties.get(name) else {
            // Many servers ignore a name that they do not know, so a near miss would pass unnoticed.
            let meant = guess(name, known().filter(|known| !fields.contains_key(*known)));
            let is_closed = schema["additionalProperties"] == false
                || (!meant.is_empty() && schema.get("additionalProperties").is_none());
            if is_closed && schema.get("patternProperties").is_none() {
                faults.push(format!("There is no argument `{name}`.{meant}"));
            }
            continue;
        };
        let fits = match property["type"].as_str() {
            Some("string") => value.is_string(),
            Some("number" | "integer") => value.is_number(),
            Some("boolean") => value.is_boolean(),
            Some("array") => value.is_array(),
            Some("object") => value.is_object(),
            _ => true,
        };
        if !fits && !value.is_null() {
            faults.push(format!("`{name}` must be of type {}.", property["type"]));
        } else if value.is_string()
            && property["enum"].as_array().is_some_and(|choices| !choices.contains(value))
        {
            faults.push(format!("`{name}` must be one of {}.", property["enum"]));
        }
    }
    if faults.is_empty() { Ok(arguments) } else { Err(faults.join(" ")) }
}
