//! A command offered as a tool, in a `"type": "cli"` entry.

mod programs;
mod scripts;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::programs::Programs;
use super::document::Node;
use crate::base::problem::{Problem, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CliTool {
    /// The command's words, with `{parameter}` where a value goes.
    pub words: Vec<String>,
    pub description: Option<String>,
    pub parameters: IndexMap<String, Parameter>,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    #[serde(rename = "type")]
    pub kind: ParameterKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(rename = "enum", skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<Value>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParameterKind {
    String,
    Integer,
    Number,
    Boolean,
}

/// A stretch of a command's word.
#[derive(PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    Slot(&'a str),
}

impl CliTool {
    /// Braces around anything but a parameter's name are text, as in `stash@{0}`.
    pub fn pieces<'a>(&self, mut word: &'a str) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        while !word.is_empty() {
            let slot = word.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            if let Some((name, rest)) = slot.filter(|(name, _)| self.parameters.contains_key(*name)) {
                pieces.push(Piece::Slot(name));
                word = rest;
            } else {
                let next = word.match_indices('{').map(|(at, _)| at).find(|&at| at > 0);
                let (text, rest) = word.split_at(next.unwrap_or(word.len()));
                pieces.push(Piece::Text(text));
                word = rest;
            }
        }
        pieces
    }

    fn has_slot_for(&self, word: &str, is_such: fn(&Parameter) -> bool) -> bool {
        let fits = |piece: &Piece| matches!(piece, Piece::Slot(name) if is_such(&self.parameters[*name]));
        self.pieces(word).iter().any(fits)
    }

    /// Whether a model can put any text into the word. A number or one of fixed choices is never code.
    fn takes_free_text(&self, word: &str) -> bool {
        self.has_slot_for(word, |it| it.kind == ParameterKind::String && it.choices.is_none())
    }

    /// Whether the word is left out when one of its values is not given.
    fn may_be_left_out(&self, word: &str) -> bool {
        self.has_slot_for(word, |it| !it.required && it.default.is_none())
    }

    fn word_list(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }

    /// Whether a model's text may go into the word at this position, which is not the first.
    pub fn accepts_at(&self, at: usize, text: &str) -> bool {
        scripts::is_inert(text)
            || !self.takes_free_text(&self.words[at])
            || !scripts::may_be_script(&self.word_list(), at)
    }

    /// Whether a model's text has a say in what runs. It may also move into such a place when the optional
    /// words before it are left out.
    fn lets_text_choose_program(&self) -> bool {
        let words = self.word_list();
        let is_deciding = |words: &[&str], at| Programs::of(words).deciding.contains(&at);
        let script = scripts::shell_script(&words);
        let runs_arguments_after = script.filter(|&script| programs::runs_its_arguments(words[script]));
        (1..words.len()).filter(|&at| self.takes_free_text(words[at])).any(|at| {
            let mut fewest: Vec<_> =
                words[..at].iter().copied().filter(|word| !self.may_be_left_out(word)).collect();
            fewest.push(words[at]);
            is_deciding(&words, at)
                || is_deciding(&fewest, fewest.len() - 1)
                || runs_arguments_after.is_some_and(|script| script < at)
        })
    }

    pub fn read(name: &str, node: &Node) -> Result<Self> {
        let field = |key: &str| format!("tools.{name}.{key}");
        node.map(&format!("tools.{name}"))?;
        let command = node.get("command").ok_or_else(|| {
            Problem::new(format!("`{}` is missing", field("command")))
                .at(node.place())
                .help("add the command to run")
        })?;
        let declared = node.get("parameters").map(|map| map.map(&field("parameters"))).transpose()?;
        let parameters = declared.into_iter().flatten().map(|member| {
            let parameter = Parameter::read(&field(&format!("parameters.{}", member.name())), &member.value)?;
            Ok((member.name().to_owned(), parameter))
        });
        let timeout = node.get("timeout").map(|value| value.duration(&field("timeout"), 1.0));
        let tool = Self {
            words: shlex::split(command.string(&field("command"))?).unwrap_or_default(),
            description: node.get("description").and_then(Node::as_str).map(str::to_owned),
            parameters: parameters.collect::<Result<_>>()?,
            timeout_ms: timeout.transpose()?.flatten(),
        };
        match tool.fault(command.as_str().unwrap_or_default()) {
            Some((fault, fix)) => {
                Err(Problem::new(format!("`{}` {fault}", field("command"))).at(command.place()).help(fix))
            }
            None => Ok(tool),
        }
    }

    fn fault(&self, written: &str) -> Option<(String, &'static str)> {
        let words = self.word_list();
        let Some((program, args)) = words.split_first() else {
            return Some(("is empty or has an unclosed quote".into(), "write it as you would in a shell"));
        };
        let is_in_script = |at: usize| {
            (self.has_slot_for(words[at], |_| true) && scripts::shell_script(&words) == Some(at))
                || (self.takes_free_text(words[at])
                    && scripts::may_be_script(&words, at)
                    && !scripts::may_be_path(&words, at))
        };
        let is_operator = |word: &&&str| {
            ["|", "||", "&&", ";", ">", ">>", "<", "2>&1"].contains(word)
                && written.contains(&format!(" {word}"))
        };
        let is_used =
            |name: &&String| words.iter().any(|word| self.pieces(word).contains(&Piece::Slot(name)));
        let undeclared =
            args.iter().filter_map(|word| word.strip_prefix('{')?.strip_suffix('}')).find(|name| {
                super::references::syntax::is_variable_name(name) && !self.parameters.contains_key(*name)
            });
        let by_position = r#"use a shell by position, as in: sh -c 'grep -- "$1" log | head' sh {pattern}"#;
        if self.has_slot_for(program, |_| true) {
            Some(("lets a parameter choose the program".into(), "start the command with a fixed program"))
        } else if (1..words.len()).any(is_in_script) {
            let fix = r#"give it a word of its own or an `enum`, or pass it by position: sh -c 'grep -- "$1" log | head' sh {pattern}"#;
            Some(("puts a parameter inside what may be a script, where it would run as code".into(), fix))
        } else if self.lets_text_choose_program() {
            let fix = "name the program or script, and its launcher's flags, in fixed words before the parameter, or give the parameter an `enum`";
            Some(("lets a parameter choose the program".into(), fix))
        } else if let Some(operator) = args.iter().find(is_operator) {
            Some((format!("has `{operator}`, but no shell runs it"), by_position))
        } else if let Some(name) = undeclared {
            Some((format!("has {{{name}}}, which is not a parameter"), "declare it under `parameters`"))
        } else {
            let unused = self.parameters.keys().find(|name| !is_used(name))?;
            Some((format!("has no {{{unused}}}"), "give the parameter a place in the command, or remove it"))
        }
    }
}

impl Parameter {
    fn read(field: &str, node: &Node) -> Result<Self> {
        node.map(field)?;
        let kind = match node.get("type") {
            None => ParameterKind::String,
            Some(kind) => serde_json::from_value(kind.to_json()).map_err(|_| {
                kind.expected(&format!("{field}.type"), "one of string, integer, number, boolean")
            })?,
        };
        let required =
            node.get("required").map(|flag| flag.flag(&format!("{field}.required"))).transpose()?;
        Ok(Self {
            kind,
            description: node.get("description").and_then(Node::as_str).map(str::to_owned),
            required: required.unwrap_or(false),
            default: node.get("default").map(Node::to_json),
            choices: node.get("enum").map(|list| list.items().map(Node::to_json).collect()),
        })
    }
}
