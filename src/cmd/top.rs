//! `top`: the live dashboard.

use indexmap::IndexSet;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::watch::dashboard;

pub fn run(context: &Context) -> Result<()> {
    // Sessions go on running while the master file is broken, and can still be watched.
    let entries = Catalog::of_everything(context).map(|catalog| catalog.entries).unwrap_or_default();
    let names: IndexSet<_> = entries.iter().map(|entry| entry.name().to_owned()).collect();
    dashboard::run(context, names.into_iter().collect())
}
