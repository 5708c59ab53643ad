//! The tools that Claude's hooks and subagents guard. They go by a tool's name, which the switchboard hides.

use crate::config::document::Node;
use crate::config::filter::matches;

/// A matcher with more alternatives than this is taken to guard every tool of every server.
const MOST_ALTERNATIVES: usize = 1024;

/// Rules for the tools that a hook may block. One that sees every tool sees the switchboard's calls too.
pub fn guarded_by_hooks(settings: Node) -> Vec<String> {
    let events = ["PreToolUse", "PermissionRequest"].map(|event| settings.at(&["hooks", event]));
    let matchers =
        events.into_iter().flatten().flat_map(Node::items).filter_map(|hook| hook.get("matcher")?.as_str());
    let is_selective = |rules: &Vec<String>| !rules.iter().any(|rule| matches(rule, "mcp__\0__\0"));
    let rules = matchers.filter_map(|matcher| match rules_for(matcher) {
        // The globs for these match more than they do, so they may pass over the switchboard's tools.
        Some(rules) if matcher.contains('[') || matcher.contains("(?!") => Some(rules),
        Some(rules) => Some(rules).filter(is_selective),
        None => Some(vec!["mcp__*".to_owned()]),
    });
    rules.flatten().collect()
}

/// Globs that match at least what the matcher does: a list of exact names, or else a regular expression.
fn rules_for(matcher: &str) -> Option<Vec<String>> {
    if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
        return Some(matcher.split(['|', ',', ' ']).map(str::to_owned).collect());
    }
    let (mut open, mut rules) = (vec![matcher.to_owned()], Vec::new());
    while let Some(pattern) = open.pop() {
        match pattern.split_once(')').and_then(|(head, after)| Some((head.rsplit_once('(')?, after))) {
            Some(((before, group), after))
                if group.starts_with("?!") || after.starts_with(['?', '*', '+', '{']) =>
            {
                open.push(format!("{before}.*{after}"));
            }
            Some(((before, group), after)) => {
                open.extend(
                    group
                        .trim_start_matches("?:")
                        .split('|')
                        .map(|choice| format!("{before}{choice}{after}")),
                );
            }
            None => rules.extend(pattern.split('|').map(glob)),
        }
        if open.len() + rules.len() > MOST_ALTERNATIVES {
            return None;
        }
    }
    Some(rules)
}

/// Anything but plain text becomes a `*`.
fn glob(pattern: &str) -> String {
    let (mut rule, mut chars) =
        (String::from(if pattern.starts_with("mcp__") { "" } else { "*" }), pattern.chars());
    while let Some(c) = chars.next() {
        match c {
            '^' => rule.clear(),
            '$' => return rule,
            '\\' => rule.push(chars.next().filter(|escaped| *escaped == '-').unwrap_or('*')),
            '.' | '+' => rule.push('*'),
            '[' => rule.extend(chars.find(|c| *c == ']').map(|_| '*')),
            '*' | '?' | '{' => {
                if c == '{' {
                    chars.find(|end| *end == '}');
                }
                rule.pop();
                rule.push('*');
            }
            _ => rule.push(c),
        }
    }
    format!("{}*", rule.trim_end_matches('*'))
}

/// The rules in the `disallowedTools` of a subagent's file. Claude reads front matter that is not valid
/// YAML, so this goes by lines.
pub fn denied_in_front_matter(head: &str) -> Vec<String> {
    let mut lines = head.lines().skip_while(|line| !line.starts_with("disallowedTools"));
    let value =
        lines.next().into_iter().chain(lines.take_while(|line| !line.starts_with(char::is_alphabetic)));
    let words = value.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-*".contains(c)));
    words.filter(|word| word.starts_with("mcp__")).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::{matches, rules_for};

    #[test]
    fn a_matcher_guards_what_it_matches_and_spares_other_servers() {
        for matcher in [
            "Bash|mcp__db__drop",
            "mcp__db__.*",
            "^mcp__(?:db|x)__(drop|wipe)$",
            "mcp__.*__drops?",
            r"mcp__db__[a-z]{2,9}",
            r"mcp__db__\w+",
            "mcp__db__(?!read).*",
            "mcp__db__(force_)?drop",
        ] {
            let guards = |tool| rules_for(matcher).unwrap().iter().any(|rule| matches(rule, tool));
            assert!(guards("mcp__db__drop") && !guards("mcp__web__read"), "{matcher}");
        }
    }
}
