//! Questions. Each is asked only when somebody is at a terminal.

use dialoguer::{Confirm, Input, MultiSelect, Password};

use super::terminal::Terminal;
use crate::base::problem::{Problem, Result};
use crate::base::text::one_line;

pub struct Prompt(&'static Terminal);

impl Prompt {
    pub fn open() -> Option<Self> {
        Terminal::attended().map(Self)
    }

    /// The refusal to make changes that nobody can be asked about.
    pub fn needs_yes() -> Problem {
        Problem::new("there is no terminal to ask on").help("add `--yes` to do what is shown above")
    }

    fn answered<T>(&self, answer: dialoguer::Result<T>) -> Result<T> {
        self.0.restore();
        answer.map_err(|_| Problem::cancelled())
    }

    /// No unless the answer is yes.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        self.yes_or_no(question, false)
    }

    /// Enter means yes.
    pub fn confirm_by_default(&self, question: &str) -> Result<bool> {
        self.yes_or_no(question, true)
    }

    fn yes_or_no(&self, question: &str, default: bool) -> Result<bool> {
        let answer =
            Confirm::new().with_prompt(one_line(question)).default(default).interact_on_opt(&self.0.term);
        self.answered(answer).map(|answer| answer == Some(true))
    }

    /// Each item has its text, and whether it is ticked at first. It returns the positions of the ticked ones.
    pub fn tick(&self, question: &str, items: &[(String, bool)]) -> Result<Vec<usize>> {
        let items = items.iter().map(|(text, is_ticked)| (one_line(text), *is_ticked));
        let list = MultiSelect::new().with_prompt(one_line(question)).items_checked(items).report(false);
        self.answered(list.interact_on_opt(&self.0.term))?.ok_or_else(Problem::cancelled)
    }

    pub fn text(&self, question: &str, default: Option<&str>) -> Result<String> {
        let mut input = Input::new().with_prompt(one_line(question));
        if let Some(default) = default.filter(|default| !default.contains(crate::base::text::is_unprintable))
        {
            input = input.default(default.to_owned());
        }
        self.answered(input.interact_text_on(&self.0.term))
    }

    /// A secret, or `None` for just Enter.
    pub fn optional_secret(&self, question: &str) -> Result<Option<String>> {
        let password = Password::new().with_prompt(one_line(question)).allow_empty_password(true);
        Ok(Some(self.answered(password.interact_on(&self.0.term))?).filter(|secret| !secret.is_empty()))
    }

    pub fn secret(&self, question: &str) -> Result<String> {
        self.answered(Password::new().with_prompt(one_line(question)).interact_on(&self.0.term))
    }
}
