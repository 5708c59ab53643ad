//! Moving the master file's plain-text credentials into private files, for `doctor --fix`.

use std::ops::Range;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::catalog::edit::Editor;
use crate::config::credential::{Credential, literals};
use crate::config::references::syntax::Syntax;
use crate::config::references::template::{Part, Template};
use crate::config::server::Kind;
use crate::state::secrets::file::NewSecretFiles;
use crate::state::secrets::old_copies;
use crate::ui;

pub fn move_credentials(context: &Context) -> Result<()> {
    // The master file may have been cleaned by hand, which leaves the old values in these.
    old_copies::remove(context);
    // Opening the editor would make the folder of a master file that is not there.
    if !context.master_path().exists() {
        return Ok(());
    }
    let editor = Editor::open(context)?;
    editor.check_is_writable()?;
    let mut replacements = Vec::new();
    let mut done = Vec::new();
    let mut new_files = NewSecretFiles::default();
    for entry in &editor.catalog.entries {
        // mcpsel does not relay WebSocket, so such a server could no longer be launched.
        let Some(server) = entry.server().ok().filter(|server| server.kind() != Kind::Ws) else { continue };
        for in_value in literals(server).chunk_by(|a, b| std::ptr::eq(a.value, b.value)) {
            let label = format!("{}.{}", entry.name(), in_value[0].field).replace(']', "");
            let files = in_value.iter().map(|credential| new_files.save(context, &label, credential.secret));
            let files = files.collect::<Result<Vec<_>>>()?;
            replacements
                .push(replacement(in_value, &files).map_err(|problem| problem.about_server(entry.name()))?);
            done.push(format!(
                "moved `{}` of `{}` to {}",
                in_value[0].field,
                entry.name(),
                files.join(" and ")
            ));
        }
    }
    if !replacements.is_empty() {
        editor.with_replacements(replacements)?.save()?;
    }
    new_files.keep();
    done.iter().for_each(ui::note);
    Ok(())
}

/// Where the value with these credentials stands in the master file, and the JSON to put there.
fn replacement(credentials: &[Credential], files: &[String]) -> Result<(Range<usize>, String)> {
    let Credential { field, value, .. } = credentials[0];
    let references = files.iter().map(|file| Part::File(Template::text(file)));
    let mut moves: Vec<_> = credentials.iter().map(|credential| credential.secret).zip(references).collect();
    moves.sort_by_key(|(secret, _)| secret.as_ptr());
    let spelt = value.place.as_ref().and_then(|place| {
        // A script's variables are spelt differently.
        let in_script = place.source.text.get(place.span.clone())?.contains("${env:")
            || value.all_parts().iter().any(|part| matches!(part, Part::ScriptVar { .. }));
        let text = Syntax::MASTER.write(&with_references(value, &moves), in_script)?;
        Some((place.span.clone(), serde_json::Value::from(text).to_string()))
    });
    spelt.ok_or_else(|| {
        Problem::new(format!("`{field}` cannot be rewritten exactly"))
            .at(value.place.clone())
            .help("put ${file:PATH} in the credential's place with `mcpsel edit`")
    })
}

/// Each secret is a slice of the value's own text, so a password that equals the user's name is told from it.
fn with_references(value: &Template, moves: &[(&str, Part)]) -> Template {
    let mut rewritten = Template::default();
    for part in value.parts() {
        match part {
            Part::Text(text) => {
                let mut copied = 0;
                for (secret, reference) in moves {
                    let start = secret.as_ptr().addr().checked_sub(text.as_ptr().addr());
                    if let Some(start) = start.filter(|start| (copied..text.len()).contains(start)) {
                        rewritten.push(Part::Text(text[copied..start].to_owned()));
                        rewritten.push(reference.clone());
                        copied = start + secret.len();
                    }
                }
                rewritten.push(Part::Text(text[copied..].to_owned()));
            }
            Part::Var { name, default: Some(default) } => {
                rewritten
                    .push(Part::Var { name: name.clone(), default: Some(with_references(default, moves)) });
            }
            other => rewritten.push(other.clone()),
        }
    }
    rewritten
}
