//! `log`: the calls that went through a relay or the switchboard.

use console::Style;
use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::base::store::call_log::CallLog;
use crate::ui::table::{Column, Table};
use crate::ui::{self, cost};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Only the latest calls [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "COUNT")]
    last: Option<usize>,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let records = CallLog::of(context).read();
        let usual = ui::table::terminal_width().filter(|_| !self.json).map_or(usize::MAX, |_| 50);
        let records = &records[records.len().saturating_sub(self.last.unwrap_or(usual))..];
        if self.json {
            return ui::print_json(&json!({ "calls": records }));
        }
        if records.is_empty() {
            ui::note("no call has gone through a relay or the switchboard yet");
            return Ok(());
        }
        let mut table = Table::new(vec![
            Column::new("TIME (UTC)").styled(Style::new().dim()),
            Column::new("SERVER").styled(Style::new().bold().cyan()).yielding(0, 10),
            Column::new("TOOL").yielding(0, 12),
            Column::number("DURATION"),
            Column::number("BYTES"),
            Column::new("OUTCOME"),
        ]);
        for call in records {
            let (time, outcome) =
                (call.time.get(..19).unwrap_or_default().replace('T', " "), json!(call.outcome));
            let (duration, bytes) = (cost::time(call.duration_ms), call.bytes.to_string());
            table.row(
                [&time, &call.server, &call.tool, &duration, &bytes, outcome.as_str().unwrap_or_default()],
                false,
            );
        }
        ui::print(table.render())
    }
}
