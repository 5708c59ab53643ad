//! Filling in the variables in an agent's rule, as the agent does.

use crate::base::paths::Context;
use crate::config::dialect::Dialect;
use crate::config::references::server_variables::over_shell;
use crate::config::references::template::{Part, Template};
use crate::config::references::variables::VariablesRequest;

/// The text with its variables filled in, or `None` if one has neither a value nor a default.
pub fn expand(template: &Template, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let parts = template.parts().iter().map(|part| match part {
        Part::Text(text) => Some(text.clone()),
        Part::Var { name, default } => variable(name).or_else(|| expand(default.as_ref()?, variable)),
        _ => None,
    });
    parts.collect()
}

/// The same, in a client's syntax and with the variables from its own files as well.
pub fn expand_as_client(client: &Dialect, context: &Context, text: &str) -> Option<String> {
    expand(&client.syntax.parse(text, false).ok()?, &|name| {
        let occasion = VariablesRequest { context, launch: context.agent.as_ref(), is_thorough: true };
        over_shell(Some(&(client.variables)(occasion).process), context, name)?.into_string().ok()
    })
}
