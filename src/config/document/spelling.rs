//! Telling a misspelt key from one that mcpsel merely does not know.

use super::Member;
use crate::base::problem::Problem;

/// The problem that the key is nearly one of those known.
pub fn misspelt(member: &Member, known: impl IntoIterator<Item = &'static str>) -> Option<Problem> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let known: Vec<_> = known.into_iter().collect();
    let is_unknown = !known.contains(&member.name())
        && member.name().len() < 40
        && member.name().starts_with(char::is_alphabetic);
    let distances = known
        .into_iter()
        .filter(|_| is_unknown)
        .map(|key| (strsim::osa_distance(&plain(key), &plain(member.name())), key));
    let (_, meant) = distances.filter(|(distance, key)| *distance <= 1 + key.len() / 10).min()?;
    Some(
        Problem::new(format!("`{}` is not a key that mcpsel knows", member.name()))
            .at(member.place())
            .suggest(&[meant]),
    )
}
