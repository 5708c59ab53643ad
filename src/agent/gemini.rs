//! Gemini CLI. It has no way to be given servers for one run: its list of allowed names also approves every
//! tool of those servers and overrides an administrator's, and a moved home loses what it saves.

use super::grammar::Grammar;
use super::plan::Plan;
use super::{Agent, Launch, Recipe};
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_line;
use crate::config::dialect::gemini::DIALECT;
use crate::config::filter::ToolFilter;
use crate::select::Chosen;

pub static AGENT: Agent = Agent {
    name: "gemini",
    package: "@google/gemini-cli",
    dialect: &DIALECT,
    grammar: Grammar {
        subcommands: "extension extensions gemma hook hooks mcp models skill skills",
        one_value: "--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode --delete-session -e \
            --extensions --fake-responses --fake-responses-non-strict -i --prompt-interactive --include-directories -m \
            --model -o --output-format -p --prompt --policy --record-responses --session-file --session-id",
        optional_value: "-r --resume -w --worktree",
        ..Grammar::NONE
    },
    takes_name: |_| true,
    relocate: |context, _| Ok(context),
    inspect: |_| Ok(Box::new(Gemini)),
};

struct Gemini;

impl Recipe for Gemini {
    fn allowance(&self, _: &Chosen) -> Option<ToolFilter> {
        None
    }

    fn plan(&self, launch: &Launch, more: Option<&[Chosen]>, plan: &mut Plan) -> Result<()> {
        if !launch.chosen.is_empty() || more.is_some() || launch.own_less.is_some_and(|less| !less.is_empty())
        {
            let selectors = launch.chosen.iter().take(8).map(|chosen| format!("+{}", chosen.entry.word()));
            let export =
                shell_line(["mcpsel", "export", "gemini"].map(str::to_owned).into_iter().chain(selectors));
            return Err(Problem::new("Gemini CLI cannot be given a set of servers for one run")
                .help("its only flag for that also approves every tool of those servers, and overrides an administrator's list")
                .help(format!("`{export}` prints the entries for its settings.json"))
                .help("`gemini ++none` starts it with no server, and `gemini ++own` with its own"));
        }
        // A name that no server has selects nothing, and so approves nothing.
        plan.flags.extend(
            launch.own_less.is_none().then(|| "--allowed-mcp-server-names=mcpsel-selects-none".into()),
        );
        Ok(())
    }
}
