//! The list of skills in XML, which several agents send the model in the same form.

use super::item::Addon;

const FRAME: &str =
    "  <skill>\n    <name></name>\n    <description></description>\n    <location></location>\n  </skill>\n";

/// How many bytes a skill takes in that list.
pub fn size_with_path(skill: &Addon, description: &str) -> usize {
    FRAME.len() + skill.name.len() + description.len() + skill.skill_file().as_os_str().len()
}
