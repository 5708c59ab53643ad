//! Doctor's check for credentials in plain text.

use std::os::unix::fs::PermissionsExt;

use super::report::Report;
use crate::base::paths::abbreviated;
use crate::base::problem::Problem;
use crate::catalog::Catalog;
use crate::config::credential::{fields_with_literals, fixed_fields};
use crate::config::source::Scope;

pub fn check(catalog: &Catalog, report: &mut Report) {
    let mut master_has_one = false;
    for entry in &catalog.entries {
        let Some(fields) = entry.server().ok().and_then(fields_with_literals) else { continue };
        let is_masters = entry.source.scope == Scope::Master;
        master_has_one |= is_masters;
        let fix = if is_masters && entry.server().is_ok_and(|server| !fixed_fields(server).is_empty()) {
            "take it out with `mcpsel edit`; a script can read it from a variable or a private file"
        } else if is_masters {
            "`mcpsel doctor --fix` moves each into a private file"
        } else {
            "write a variable in its place, such as ${TOKEN}; or run `mcpsel import` and `mcpsel doctor --fix`, and delete this entry"
        };
        report
            .warnings
            .push(("secret", entry.problem(format!("a plain-text credential is in {fields}")).help(fix)));
    }
    let metadata = catalog.master_path.metadata().ok().filter(std::fs::Metadata::is_file);
    if master_has_one && metadata.is_some_and(|metadata| metadata.permissions().mode() & 0o044 != 0) {
        let file = abbreviated(&catalog.master_path);
        let problem = Problem::new(format!("others can read {file}, which has credentials in plain text"));
        report.find("secret", problem.help(format!("run `chmod 600 {file}`")));
    }
}
