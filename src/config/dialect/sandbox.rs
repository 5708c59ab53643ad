//! Reading an entry's `sandbox`.

use super::Dialect;
use crate::base::problem::{Problem, Result};
use crate::base::text::similar;
use crate::config::document::Node;
use crate::config::references::template::Template;
use crate::config::sandbox::Sandbox;
use crate::config::server::Field;

const KEYS: [&str; 3] = ["read", "write", "network"];

/// An unknown key is an error, since a misspelt `network` would leave that open.
pub fn read(dialect: &Dialect, node: &Node) -> Result<Option<Sandbox>> {
    let mut sandbox = Sandbox::default();
    if !node.is_object() {
        let expected = |_| node.expected("sandbox", "true, or a map with `read`, `write` and `network`");
        return Ok(node.flag("sandbox").map_err(expected)?.then_some(sandbox));
    }
    for member in node.map("sandbox")? {
        match member.name() {
            "read" => sandbox.read = paths(dialect, Field::Sandbox("read"), &member.value)?,
            "write" => sandbox.write = paths(dialect, Field::Sandbox("write"), &member.value)?,
            "network" => sandbox.network = member.value.flag("sandbox.network")?,
            comment if comment.starts_with(['_', '/', '#']) => {}
            other => {
                return Err(Problem::new(format!("`sandbox` has no key `{other}`"))
                    .at(member.place())
                    .suggest(&similar(other, KEYS))
                    .help("its keys are `read`, `write` and `network`"));
            }
        }
    }
    Ok(Some(sandbox))
}

fn paths(dialect: &Dialect, field: Field, list: &Node) -> Result<Vec<Template>> {
    let name = field.to_string();
    if !list.is_array() {
        return Err(list.expected(&name, r#"a list of paths, such as ["~/notes"]"#));
    }
    let path = |item: &Node| {
        let path = dialect.syntax_of(field).parse(item.string(&name)?, false);
        Ok(path.map_err(|problem| problem.about(format_args!("`{name}`")).at(item.place()))?.at(item.place()))
    };
    list.items().map(path).collect()
}
