//! A configured value: text with references in it.

use serde::{Deserialize, Serialize};

use crate::base::problem::Place;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    Text(String),
    Var {
        name: String,
        default: Option<Template>,
    },
    /// A variable in a shell script. When it is unset, it is the shell's, and stays as `written`.
    ScriptVar {
        name: String,
        written: String,
    },
    File(Template),
    Cmd(String),
    /// A value that VS Code asks the user for.
    Input(String),
    Workspace,
    WorkspaceName,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template {
    parts: Vec<Part>,
    #[serde(skip)]
    pub place: Option<Place>,
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl From<Part> for Template {
    fn from(part: Part) -> Self {
        [part].into_iter().collect()
    }
}

impl FromIterator<Part> for Template {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut template = Self::default();
        parts.into_iter().for_each(|part| template.push(part));
        template
    }
}

impl Template {
    pub fn text(text: impl Into<String>) -> Self {
        Part::Text(text.into()).into()
    }

    pub fn var(name: &str) -> Self {
        Part::Var { name: name.to_owned(), default: None }.into()
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Joins neighbouring text, so that equal values have equal parts.
    pub fn push(&mut self, part: Part) {
        match (self.parts.last_mut(), part) {
            (_, Part::Text(text)) if text.is_empty() => {}
            (Some(Part::Text(before)), Part::Text(text)) => before.push_str(&text),
            (_, part) => self.parts.push(part),
        }
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The value, if it has no references.
    pub fn as_text(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The text, with `…` in place of each reference.
    pub fn outline(&self) -> String {
        self.parts.iter().map(|part| if let Part::Text(text) = part { text } else { "…" }).collect()
    }

    /// The variable, if the value is exactly one with no default.
    pub fn as_var(&self) -> Option<&str> {
        if let [Part::Var { name, default: None }] = self.parts.as_slice() { Some(name) } else { None }
    }

    /// Every part, those in defaults and file paths included.
    pub fn all_parts(&self) -> Vec<&Part> {
        let mut all = Vec::new();
        for part in &self.parts {
            all.push(part);
            if let Part::Var { default: Some(inner), .. } | Part::File(inner) = part {
                all.extend(inner.all_parts());
            }
        }
        all
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.all_parts().into_iter().filter_map(|part| match part {
            Part::Var { name, .. } | Part::ScriptVar { name, .. } => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn runs_command(&self) -> bool {
        self.all_parts().iter().any(|part| matches!(part, Part::Cmd(_)))
    }

    /// Whether a part is read only when the server starts.
    pub fn is_deferred(&self) -> bool {
        self.all_parts().iter().any(|part| matches!(part, Part::File(_) | Part::Cmd(_)))
    }

    /// Replaces each reference, at any depth, for which `replacement` has something.
    pub fn replace(&mut self, replacement: &mut impl FnMut(&Part) -> Option<Self>) {
        if self.as_text().is_some() {
            return;
        }
        for mut part in std::mem::take(&mut self.parts) {
            if let Part::Var { default: Some(inner), .. } | Part::File(inner) = &mut part {
                inner.replace(replacement);
            }
            match replacement(&part) {
                Some(new) => new.parts.into_iter().for_each(|part| self.push(part)),
                None => self.push(part),
            }
        }
    }

    /// The value with each choice between a variable and its default made, so that only plain variables
    /// are left. Agents differ on defaults, but not on those.
    pub fn settled(&self, is_set: &impl Fn(&str) -> bool) -> Self {
        let mut settled = self.clone();
        settled.replace(&mut |part| match part {
            Part::Var { name, default: Some(_) } | Part::ScriptVar { name, .. } if is_set(name) => {
                Some(Self::var(name))
            }
            Part::Var { default, .. } => default.clone(),
            Part::ScriptVar { written, .. } => Some(Self::text(written)),
            _ => None,
        });
        settled
    }

    /// Changes the path of each `${file:}`.
    pub fn edit_paths(&mut self, edit: impl Fn(&mut Self)) {
        self.replace(&mut |part| {
            let Part::File(path) = part else { return None };
            let mut path = path.clone();
            edit(&mut path);
            Some(Part::File(path).into())
        });
    }

    /// Puts `folder` in front of a relative path.
    pub fn anchor(&mut self, folder: &str) {
        if let Some(Part::Text(path)) = self.parts.first_mut()
            && !path.starts_with(['/', '~'])
        {
            *path = match path.strip_prefix("./").unwrap_or(path) {
                "." => folder.to_owned(),
                relative => format!("{folder}/{relative}"),
            };
        }
    }

    pub fn expand_tilde(&mut self, home: &str) {
        if let Some(Part::Var { default: Some(default), .. }) = self.parts.first_mut() {
            default.expand_tilde(home);
        }
        if let Some(Part::Text(path)) = self.parts.first_mut()
            && (path == "~" || path.starts_with("~/"))
        {
            path.replace_range(..1, home);
        }
    }
}
