//! What may follow the name in a selector: `@source`, `?` and `:tools`.

pub struct Suffixes<'w> {
    pub source: Option<&'w str>,
    pub is_optional: bool,
    /// The list, with its commas.
    pub tools: Option<&'w str>,
}

impl<'w> Suffixes<'w> {
    /// Takes apart all that follows a name. The `?` may stand before the source or after it.
    pub fn of(rest: &'w str) -> Self {
        let (head, tools) = rest.split_once(':').map_or((rest, None), |(head, tools)| (head, Some(tools)));
        let unmarked = head.strip_prefix('?').or_else(|| head.strip_suffix('?'));
        Self { source: unmarked.unwrap_or(head).strip_prefix('@'), is_optional: unmarked.is_some(), tools }
    }
}

/// The places in a selector at which its name could end and its suffixes start.
pub fn starts(text: &str) -> impl DoubleEndedIterator<Item = usize> + Clone {
    text.match_indices([':', '@', '?']).map(|(at, _)| at).filter(|&at| {
        text[at..].strip_prefix('?').is_none_or(|rest| rest.is_empty() || rest.starts_with([':', '@']))
    })
}
