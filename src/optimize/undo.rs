//! Taking back what `optimize` has done.

use indexmap::IndexSet;

use super::master_edit;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::name_as_word;
use crate::launch::selecting::choose::Chooser;
use crate::state::optimized::Optimized;
use crate::state::pins::record::Pin;
use crate::state::pins::store::Pins;
use crate::ui;

/// Returns the servers for which there was something to take back. With no selector, that is done for all.
pub fn undo(context: &Context, selectors: &[String]) -> Result<Vec<String>> {
    let pins = Pins::of(context);
    let _lock = pins.lock(|| ui::note("waiting for another `mcpsel optimize` or `mcpsel pin` to finish"))?;
    let mut record = Optimized::read(context)?;
    let mut names: IndexSet<_> = record.servers().cloned().collect();
    if !selectors.is_empty() {
        // A server that has gone from its client's file can still be named.
        let is_typed = |word: &String, name: &String| word.trim_start_matches('+') == name_as_word(name);
        let (plain, others): (Vec<_>, Vec<_>) =
            selectors.iter().cloned().partition(|word| names.iter().any(|name| is_typed(word, name)));
        let selection =
            (!others.is_empty()).then(|| Chooser::open(context)?.for_verb(selectors)).transpose()?;
        names.retain(|name| match &selection {
            Some(selection) => selection.picks.contains(name),
            None => plain.iter().any(|word| is_typed(word, name)),
        });
    }
    master_edit::remove(context, &mut record, |name| names.contains(name))?;
    remove_pins(&mut record, 0, |name| names.contains(name))?;
    record.save(context)?;
    pins.sweep();
    Ok(names.into_iter().collect())
}

/// Removes these servers' pins, from that place in the record on. One that another server has too stays.
pub(super) fn remove_pins(record: &mut Optimized, from: usize, is_due: impl Fn(&str) -> bool) -> Result<()> {
    let due: Vec<_> = record.pins.extract_if(from.., |(name, _)| is_due(name)).collect();
    let unused = due.iter().filter(|(_, folder)| record.pins.iter().all(|(_, kept)| kept != folder));
    unused.filter_map(|(_, folder)| Pin::read(folder)).try_for_each(|pin| pin.forget())
}
