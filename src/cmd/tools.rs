//! `tools`: a server's tools, with what each costs.

use console::Style;

use crate::base::mask::Purpose;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::text::counted;
use crate::launch::probe::{self, Timeouts};
use crate::state::seen::SeenTool;
use crate::ui;
use crate::ui::cost::{self, TOKENS_TITLE};
use crate::ui::table::{Column, Table};
use crate::wire::{json, transport};

#[derive(clap::Args)]
pub struct Args {
    /// The server
    name: String,
    /// Print the tools' whole definitions as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeouts: Timeouts,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let definition = self.timeouts.definition(context, probe::one(context, &self.name)?);
        let probe = transport::block_on(async {
            let probe = probe::as_an_agent(&definition)
                .await
                .map_err(|failure| probe::finding(&definition, &failure))?;
            probe.close().await;
            probe.correct_cache().await;
            Ok(probe)
        })?;
        let offered = probe::offered_tools(&definition, &probe).into_iter();
        let masked =
            offered.map(|tool| probe.opened.mask.json(&tool.definition().to_string(), Purpose::Showing));
        let tools: Vec<_> = masked.map(|tool| json::tree(tool.as_bytes())).collect();
        if self.json {
            return ui::print_json(&serde_json::json!({ "tools": tools }));
        }
        let costs: Vec<_> = tools.iter().map(|tool| SeenTool::of(tool).tokens()).collect();
        let most = costs.iter().copied().max().unwrap_or(0);
        let mut table = Table::new(vec![
            Column::new("TOOL").styled(Style::new().bold().cyan()),
            Column::number(TOKENS_TITLE),
            Column::new("").styled(Style::new().yellow()).yielding(1, usize::MAX),
            Column::new("DESCRIPTION").yielding(2, 12),
        ]);
        for (tool, tokens) in tools.iter().zip(&costs) {
            let [name, about] = ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
            let about = about.trim_start().lines().next().unwrap_or_default();
            table.row([name, &cost::tokens(*tokens), &cost::bar(*tokens, most), about], false);
        }
        let (count, total) = (counted(tools.len(), "tool"), cost::tokens(costs.iter().sum()));
        ui::print(format!("{}\n{count}, {total} tokens (estimate)\n", table.render()))
    }
}
