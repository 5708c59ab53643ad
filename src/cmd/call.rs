//! `call`: one tool, once.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::{pasteable, printable, similar};
use crate::config::document::{self, Format, SIZE_LIMIT};
use crate::engine::probe::Probe;
use crate::launch::probe::{self, Timeouts};
use crate::ui;
use crate::wire::frame::Frame;
use crate::wire::transport;

#[derive(clap::Args)]
pub struct Args {
    /// The server
    name: String,
    /// The tool; `mcpsel tools NAME` lists them
    tool: String,
    /// The tool's arguments; `-` reads them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print the whole result as JSON, even if it is only text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timeouts: Timeouts,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        let source = Path::new("the arguments");
        let text = match self.arguments.as_str() {
            "-" => document::read_limited(std::io::stdin(), 0, source, SIZE_LIMIT)?,
            text => text.to_owned(),
        };
        let arguments = document::parse(source, text, Format::Jsonc)?.to_json();
        let definition = self.timeouts.definition(context, probe::one(context, &self.name)?);
        let answer = transport::block_on(async {
            let failed = |failure| probe::finding(&definition, &failure);
            let probe = Probe::open(&definition, json!({})).await.map_err(failed)?;
            let tools = probe::offered_tools(&definition, &probe);
            let names = || tools.iter().map(|tool| tool.name.as_str());
            let answer = if names().any(|name| name == self.tool) {
                let call =
                    Frame::request("tools/call", &json!({ "name": self.tool, "arguments": arguments }));
                probe.request(call).await.map_err(failed)
            } else {
                Err(Problem::new(format!("`{}` has no tool `{}`", definition.snapshot.name, self.tool))
                    .suggest(&similar(&self.tool, names()))
                    .help(format!("`mcpsel tools {}` lists them", pasteable(&self.name))))
            };
            probe.close().await;
            answer
        })?;
        let result = answer.value(&[]);
        match text_of(&result).filter(|_| !self.json) {
            Some(text) if std::io::stdout().is_terminal() => {
                ui::print(
                    text.lines()
                        .map(|line| printable(&line.replace('\t', "    ")).into_owned() + "\n")
                        .collect::<String>(),
                )?;
            }
            Some(text) => ui::print(text)?,
            None if std::io::stdout().is_terminal() && !result.is_null() => ui::print_json(&result)?,
            // The server's own bytes keep large integers and deep nesting.
            None => ui::print(
                ui::terminal_safe_json(&String::from_utf8_lossy(answer.get(&[]).unwrap_or_default())) + "\n",
            )?,
        }
        definition.options().sandbox.iter().filter_map(|it| it.advice_on_answer(&result)).for_each(ui::note);
        Ok(ExitCode::from(u8::from(answer.value(&["isError"]) == true)))
    }
}

/// The result's text, if that is all of its content.
fn text_of(result: &Value) -> Option<String> {
    let blocks = result["content"].as_array().filter(|blocks| !blocks.is_empty())?;
    let text = |block: &Value| {
        block["text"].as_str().map(|text| format!("{}\n", text.strip_suffix('\n').unwrap_or(text)))
    };
    blocks.iter().map(text).collect()
}
