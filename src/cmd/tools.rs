//! `tools`: a server's tools, with what each costs.

use console::Style;

use crate::base::mask::Purpose;
use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::catalog::Catalog;
use crate::clients::known::AGENTS;
use crate::launch::probe::{self, Timeouts};
use crate::state::seen::SeenTool;
use crate::ui;
use crate::ui::cost::{self, Cost, LOADED_TITLE, Payer, TOKENS_TITLE};
use crate::ui::table::{Column, Table};
use crate::wire::{json, transport};

#[derive(clap::Args)]
pub struct Args {
    /// The server
    name: String,
    /// Print the tools' whole definitions as JSON
    #[arg(long)]
    json: bool,
    /// The agent to estimate tokens for [default: your default agent]
    #[arg(long, value_name = "AGENT", value_parser = AGENTS.map(|agent| agent.name))]
    agent: Option<String>,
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
        let payer = Payer::of(context, &Catalog::of_master(context)?, self.agent.as_deref());
        let title = if payer.sending.defers_schemas() { LOADED_TITLE } else { TOKENS_TITLE };
        let costs: Vec<_> = tools.iter().map(|tool| cost::as_tokens(SeenTool::of(tool).bytes)).collect();
        let most = costs.iter().copied().max().unwrap_or(0);
        let mut table = Table::new(vec![
            Column::new("TOOL").styled(Style::new().bold().cyan()),
            Column::number(title),
            Column::new("").styled(Style::new().yellow()).yielding(1, usize::MAX),
            Column::new("DESCRIPTION").yielding(2, 12),
        ]);
        for (tool, tokens) in tools.iter().zip(&costs) {
            let [name, about] = ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
            let about = about.trim_start().lines().next().unwrap_or_default();
            table.row([name, &cost::tokens(*tokens), &cost::bar(*tokens, most), about], false);
        }
        let snapshot = &definition.snapshot;
        let seen = probe.opened.summary(&probe.tools);
        let total = Cost::of(&snapshot.name, &seen, &snapshot.server.options.filter, payer);
        ui::print(format!("{}\n{}\n", table.render(), total.estimate(payer)))
    }
}
