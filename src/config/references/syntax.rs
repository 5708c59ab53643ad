//! How each client spells references: reading a value into a [`Template`], and writing it back.

use std::fmt::Write;

use super::template::{Part, Template};
use crate::base::problem::{Problem, Result};

const NESTING_LIMIT: usize = 16;

/// How a reference to an option of a Claude plugin starts.
pub const OPTION_PREFIX: &str = "user_config.";

/// The spelling of a variable that the client documents.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// The client expands nothing.
    None,
    /// `${NAME}`
    Plain,
    /// `${env:NAME}`
    Prefixed,
    /// `{env:NAME}`
    Braces,
}

#[derive(Clone, Copy)]
pub struct Syntax {
    pub spelling: Spelling,
    /// `${NAME}` is read as a variable, whichever spelling is written.
    pub plain: bool,
    /// `$NAME` is a variable.
    pub bare: bool,
    /// `$${` is a literal `${`.
    pub escape: bool,
    /// The client itself understands `${NAME:-default}`.
    pub defaults: bool,
    /// The client itself understands a reference to a file.
    pub files: bool,
    /// The client itself understands `${workspaceFolder}`.
    pub workspace: bool,
    /// The client itself understands `${input:id}`.
    pub inputs: bool,
    /// `${user_config.KEY}` is an input, which the plugin's options supply.
    pub plugin_options: bool,
    /// A value that starts with `!` is a command, every `$NAME` is a variable, and `$$` and `$!` stand for their
    /// second character. There are no other references.
    pub bang: bool,
    /// `${cmd:}` is understood.
    pub commands: bool,
    /// It is one of mcpsel's own files, in which defaults may nest.
    pub master: bool,
}

impl Syntax {
    pub const NONE: Self = Self {
        spelling: Spelling::None,
        plain: false,
        bare: false,
        escape: false,
        defaults: false,
        files: false,
        workspace: false,
        inputs: false,
        plugin_options: false,
        bang: false,
        commands: false,
        master: false,
    };
    pub const PLAIN: Self = Self { spelling: Spelling::Plain, plain: true, ..Self::NONE };
    pub const PREFIXED: Self = Self { spelling: Spelling::Prefixed, ..Self::NONE };
    pub const MASTER: Self = Self {
        escape: true,
        defaults: true,
        files: true,
        workspace: true,
        inputs: true,
        commands: true,
        master: true,
        ..Self::PLAIN
    };

    /// `in_script` says that the value is the script of `sh -c` or its kin.
    pub fn parse(self, text: &str, in_script: bool) -> Result<Template> {
        if text.contains('\0') {
            return Err(Problem::new("has a NUL character").help("no program can be given one; remove it"));
        }
        if self.bang {
            return Ok(parse_with_bang(text));
        }
        Parser { syntax: self, in_script, depth: 0 }.template(text)
    }

    /// The value as the client would read it back, or `None` if it cannot be said.
    pub fn write(self, template: &Template, in_script: bool) -> Option<String> {
        let text = if self.bang { spell_with_bang(template) } else { self.spell(template, in_script, 0) }?;
        self.parse(&text, in_script).is_ok_and(|read| read == *template).then_some(text)
    }

    /// The value for a person to read.
    pub fn show(template: &Template) -> String {
        Self::MASTER.spell(template, false, 0).unwrap_or_else(|| template.outline())
    }

    fn spell(self, template: &Template, in_script: bool, depth: usize) -> Option<String> {
        let is_plain = self.spelling == Spelling::Plain && !(in_script && self.master);
        let prefix = if is_plain { "" } else { "env:" };
        let mut out = String::new();
        for part in template.parts() {
            let reference = match part {
                Part::Text(text) => {
                    out.push_str(&if self.escape { text.replace("${", "$${") } else { text.clone() });
                    continue;
                }
                _ if self.spelling == Spelling::None || (depth > 0 && !self.master) => return None,
                Part::ScriptVar { written, .. } if self.plain => {
                    out.push_str(written);
                    continue;
                }
                Part::Var { name, default: None } => format!("{prefix}{name}"),
                Part::Var { name, default: Some(default) } if self.defaults => {
                    format!("{prefix}{name}:-{}", self.spell(default, in_script, depth + 1)?)
                }
                Part::File(path) if self.files => format!("file:{}", self.spell(path, false, depth + 1)?),
                Part::Cmd(command) if self.commands => format!("cmd:{command}"),
                Part::Input(id) if self.inputs => format!("input:{id}"),
                Part::Workspace if self.workspace => "workspaceFolder".to_owned(),
                Part::WorkspaceName if self.workspace => "workspaceFolderBasename".to_owned(),
                _ => return None,
            };
            let dollar = if self.spelling == Spelling::Braces { "" } else { "$" };
            let _ = write!(out, "{dollar}{{{reference}}}");
        }
        Some(out)
    }
}

fn parse_with_bang(mut rest: &str) -> Template {
    if let Some(command) = rest.strip_prefix('!') {
        return Part::Cmd(command.to_owned()).into();
    }
    let mut template = Template::default();
    let variable = |name: &str| Part::Var { name: name.to_owned(), default: None };
    while let Some((before, after)) = rest.split_once('$') {
        template.push(Part::Text(before.to_owned()));
        let in_braces = after.strip_prefix('{').and_then(|inner| inner.split_once('}')).map(|(body, _)| body);
        let (part, length) = match (in_braces, name_length(after)) {
            (Some(name), _) if is_variable_name(name) => (variable(name), name.len() + 2),
            (Some(body), _) => (Part::Text(format!("${{{body}}}")), body.len() + 2),
            _ if after.starts_with(['$', '!']) => (Part::Text(after[..1].to_owned()), 1),
            (None, 0) => (Part::Text("$".to_owned()), 0),
            (None, length) => (variable(&after[..length]), length),
        };
        template.push(part);
        rest = &after[length..];
    }
    template.push(Part::Text(rest.to_owned()));
    template
}

fn spell_with_bang(template: &Template) -> Option<String> {
    if let [Part::Cmd(command)] = template.parts() {
        return Some(format!("!{command}"));
    }
    let parts = template.parts().iter().map(|part| match part {
        Part::Text(text) => Some(text.replace('$', "$$")),
        Part::Var { name, default: None } => Some(format!("${{{name}}}")),
        _ => None,
    });
    let text: String = parts.collect::<Option<_>>()?;
    Some(if text.starts_with('!') { format!("${text}") } else { text })
}

pub fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name_length(name) == name.len()
}

fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// What stands between an opening brace and the one that closes it.
fn braced(after_open: &str) -> Option<&str> {
    let mut depth = 0_usize;
    let close = after_open.find(|c| {
        let closes = c == '}' && depth == 0;
        depth = depth.saturating_add_signed(isize::from(c == '{') - isize::from(c == '}'));
        closes
    });
    close.map(|at| &after_open[..at])
}

#[derive(Clone, Copy)]
struct Parser {
    syntax: Syntax,
    in_script: bool,
    depth: usize,
}

impl Parser {
    fn template(self, mut rest: &str) -> Result<Template> {
        if self.depth > NESTING_LIMIT {
            return Err(Problem::new(format!("nests references more than {NESTING_LIMIT} deep"))
                .help("use fewer `${…}` inside each other"));
        }
        let mut template = Template::default();
        let opener = if self.syntax.spelling == Spelling::Braces { '{' } else { '$' };
        while let Some(at) = rest.find(opener).filter(|_| self.syntax.spelling != Spelling::None) {
            template.push(Part::Text(rest[..at].to_owned()));
            let (part, length) = self.reference(&rest[at..])?;
            template.push(part);
            rest = &rest[at + length..];
        }
        template.push(Part::Text(rest.to_owned()));
        Ok(template)
    }

    /// The part that starts at an opener, and its length.
    fn reference(self, text: &str) -> Result<(Part, usize)> {
        let as_written = |length: usize| Ok((Part::Text(text[..length].to_owned()), length));
        if self.syntax.escape && text.starts_with("$${") {
            return Ok((Part::Text("${".to_owned()), 3));
        }
        let open = match text.as_bytes() {
            [b'$', b'{', ..] => 2,
            [b'{', ..] if text.starts_with("{env:") || text.starts_with("{file:") => 1,
            [b'$', ..] if self.syntax.bare && name_length(&text[1..]) > 0 => {
                let written = &text[..=name_length(&text[1..])];
                return Ok((self.bare_variable(written), written.len()));
            }
            _ => return as_written(1),
        };
        let Some(body) = braced(&text[open..]) else {
            return if self.syntax.master && !self.in_script {
                Err(Problem::new("has a `${` that is never closed")
                    .help("close it, or write `$${` for a literal `${`"))
            } else {
                as_written(text.len())
            };
        };
        let length = open + body.len() + 1;
        match self.body(body, &text[..length])? {
            Some(part) => Ok((part, length)),
            None => as_written(length),
        }
    }

    /// Clients leave an unset `$word` alone, and in a password it is just text; `$NAME` is meant.
    fn bare_variable(self, written: &str) -> Part {
        let name = written[1..].to_owned();
        if self.in_script || name.contains(|c: char| c.is_ascii_lowercase()) {
            return Part::ScriptVar { name, written: written.to_owned() };
        }
        Part::Var { name, default: None }
    }

    fn body(self, body: &str, written: &str) -> Result<Option<Part>> {
        let inner = Self { depth: self.depth + 1, ..self };
        let variable = |text: &str| -> Result<Option<Part>> {
            let (name, rest) = text.split_at(name_length(text));
            let default = rest.strip_prefix(":-").map(|default| inner.template(default)).transpose()?;
            let is_whole = !name.is_empty() && (rest.is_empty() || default.is_some());
            Ok(is_whole.then(|| Part::Var { name: name.to_owned(), default }))
        };
        let scheme = body.split_once(':').filter(|(_, argument)| !argument.starts_with('-'));
        let part = match (body, scheme) {
            ("workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR", _) => Some(Part::Workspace),
            ("workspaceFolderBasename", _) => Some(Part::WorkspaceName),
            ("userHome", _) => variable("HOME")?,
            ("pathSeparator" | "/", _) => Some(Part::Text("/".to_owned())),
            _ if self.syntax.plugin_options && body.starts_with(OPTION_PREFIX) => {
                Some(Part::Input(body.to_owned()))
            }
            (_, Some(("env", name))) => variable(name)?,
            (_, Some(("input", id))) => Some(Part::Input(id.to_owned())),
            (_, Some(("file", _))) if self.syntax.master && !self.syntax.files => {
                return Err(Problem::new("has `${file:…}`, which a team's file may not use")
                    .help("use a variable, such as ${TOKEN}, or define this server in the master file"));
            }
            (_, Some(("file", path))) => Some(Part::File(Self { in_script: false, ..inner }.template(path)?)),
            (_, Some(("cmd", command))) if self.syntax.commands => Some(Part::Cmd(command.to_owned())),
            (_, Some(("cmd", _))) => {
                return Err(Problem::new("has `${cmd:…}`, which works only in the master file")
                    .help("define this server in the master file"));
            }
            _ => match variable(body)? {
                Some(_) if !self.syntax.plain => return Ok(None),
                Some(Part::Var { name, .. }) if self.in_script => {
                    Some(Part::ScriptVar { name, written: written.to_owned() })
                }
                other => other,
            },
        };
        if part.is_some() || self.in_script {
            return Ok(part);
        }
        let problem = Problem::new("has a `${…}` that is not a reference mcpsel knows");
        if !self.syntax.master {
            return Err(
                problem.help("only its own client can fill that in; define this server in the master file")
            );
        }
        Err(problem
            .help("references are ${VAR}, ${VAR:-default}, ${env:VAR}, ${file:PATH} and ${cmd:COMMAND}")
            .help("write `$${` for a literal `${`"))
    }
}

/// Which argument is the script, when the command is `sh -c` or its kin, perhaps behind `env` or the like.
pub fn script_index(command: &str, args: &[&str]) -> Option<usize> {
    let is_shell = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        ["sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish"].contains(&name)
    };
    let after_shell = if is_shell(command) { 0 } else { args.iter().position(|arg| is_shell(arg))? + 1 };
    let is_c_flag = |arg: &str| arg.starts_with('-') && !arg.starts_with("--") && arg.contains('c');
    let flag = (after_shell..args.len()).find(|&at| is_c_flag(args[at]))?;
    (flag + 1..args.len()).find(|&at| !args[at].starts_with('-'))
}
