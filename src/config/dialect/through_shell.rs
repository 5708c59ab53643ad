//! Letting a shell fill in the references that a client cannot.

use std::collections::BTreeSet;

use crate::config::references::syntax::is_variable_name;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Server, Transport};

/// The same local server behind `sh -c`, with an `env` that only hands variables on under their own names.
/// That is all that Goose can do with a variable. `None` if a value needs more than plain variables.
pub fn wrapped(server: &Server) -> Option<Server> {
    let Transport::Stdio { command, args, process } = &server.transport else { return None };
    let mut process = process.clone();
    let mut words = Vec::new();
    for (name, value) in std::mem::take(&mut process.env) {
        if value.as_text().is_some() || value.as_var() == Some(&name) {
            process.env.insert(name, value);
        } else {
            words.push(format!("{}={}", is_variable_name(&name).then_some(&name)?, quoted(&value)?));
        }
    }
    words.extend(["exec".to_owned(), quoted(command)?]);
    words.extend(args.iter().map(quoted).collect::<Option<Vec<_>>>()?);
    let referred: BTreeSet<_> =
        server.values().into_iter().flat_map(|(_, value)| value.variables()).collect();
    for name in referred {
        // The shell would see the entry's own value, and not the user's.
        if process.env.insert(name.to_owned(), Template::var(name)).is_some_and(|old| old.as_text().is_some())
        {
            return None;
        }
    }
    let args = vec![Template::text("-c"), Template::text(words.join(" "))];
    Some(Server {
        transport: Transport::Stdio { command: Template::text("sh"), args, process },
        options: server.options.clone(),
    })
}

/// The value as one word of a shell script, in which text stays text.
fn quoted(value: &Template) -> Option<String> {
    let pieces = value.parts().iter().map(|part| match part {
        Part::Text(text) => Some(format!("'{}'", text.replace('\'', r"'\''"))),
        Part::Var { name, default: None } => Some(format!("\"${name}\"")),
        _ => None,
    });
    pieces.collect::<Option<String>>().map(|word| if word.is_empty() { "''".to_owned() } else { word })
}
