//! `export`: a selection in a client's dialect. References stay references.

use std::io::IsTerminal;

use serde_json::{Map, Value};

use crate::base::paths::{Context, abbreviated, lasting_program, utf8};
use crate::base::problem::Result;
use crate::base::text::shell_word;
use crate::clients::agent::adapter::Agent;
use crate::clients::agent::route::OWN_SERVER;
use crate::clients::known::CLIENTS;
use crate::clients::vscode;
use crate::config::credential::fields_with_literals;
use crate::config::dialect::write::{self, Gap, write};
use crate::config::dialect::{Dialect, Key, master, through_shell};
use crate::config::document::{Format, Node};
use crate::config::entry::expand_tildes;
use crate::config::references::template::{Part, Template};
use crate::config::server::{Options, Process, Server, Transport};
use crate::launch::selecting::choose::Chooser;
use crate::launch::selecting::{approval, prepare};
use crate::select::{Pick, Selection};
use crate::ui;

#[derive(clap::Args)]
pub struct Args {
    /// The program whose config you will paste it into
    #[arg(value_parser = client_names(), ignore_case = true)]
    client: String,
    /// The servers to print [default: ++all]
    selectors: Vec<String>,
    /// Print one entry that runs `mcpsel serve` with these selectors
    #[arg(long)]
    serve: bool,
}

fn client_names() -> Vec<&'static str> {
    let writable =
        CLIENTS.into_iter().chain([&master::DIALECT]).filter(|dialect| !dialect.transports.is_empty());
    writable.map(|dialect| dialect.name).collect()
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let dialect = Dialect::named(&self.client).unwrap_or(&master::DIALECT);
        let selection = Chooser::open(context)?.for_verb(&self.selectors)?;
        approval::require(context, selection.picks.iter().map(|pick| &pick.entry))?;
        if let Some(file) = (dialect.user_files)(context).first().filter(|_| std::io::stdout().is_terminal())
        {
            ui::note(format_args!(
                "{} keeps your servers in {}; add this there",
                dialect.name,
                abbreviated(file)
            ));
        }
        if self.serve {
            for pick in selection.picks.iter().filter(|pick| pick.entry.is_projects()) {
                ui::note(format_args!(
                    "`{}` is this project's, so the entry works only where the client starts it in this project",
                    pick.entry.name()
                ));
            }
            let words = if self.selectors.is_empty() { &[][..] } else { &selection.words };
            return print(
                dialect,
                Map::from_iter([(OWN_SERVER.to_owned(), switchboard(context, dialect, words)?)]),
                Map::new(),
            );
        }
        let (mut entries, mut inputs) = (Map::new(), indexmap::IndexMap::new());
        for pick in selection.picks.iter() {
            prepare::check_tool_names(context, pick)?;
            let Some(entry) = entry(context, dialect, pick, &selection, &mut inputs)? else { continue };
            let own = pick.entry.name();
            let name = Agent::named(dialect.name).map_or_else(|| own.to_owned(), |agent| agent.name_for(own));
            if name != own {
                ui::note(format_args!(
                    "{} does not take the name `{own}`, so it is printed as `{name}`",
                    dialect.name
                ));
            }
            if entries.insert(name.clone(), entry).is_some() {
                return Err(pick
                    .entry
                    .problem(format!("another server is `{name}` there too"))
                    .help("rename one of them"));
            }
        }
        let inputs = (dialect.syntax.inputs && !inputs.is_empty())
            .then(|| ("inputs".to_owned(), inputs.into_values().collect()));
        print(dialect, entries, inputs.into_iter().collect())
    }
}

/// An editor has neither the shell's PATH nor its variables, so paths are spelt out.
fn switchboard(context: &Context, dialect: &Dialect, selectors: &[String]) -> Result<Value> {
    let mut args = Vec::new();
    if let Some(master) = context.named_master() {
        args.extend(["--config", utf8(&master)?].map(Template::text));
    }
    args.extend(["serve"].into_iter().chain(selectors.iter().map(String::as_str)).map(Template::text));
    let transport = Transport::Stdio {
        command: Template::text(lasting_program(context)?),
        args,
        process: Process::default(),
    };
    Ok(write(dialect, OWN_SERVER, &Server { transport, options: Options::default() }, dialect).entry.into())
}

fn print(dialect: &Dialect, entries: Map<String, Value>, beside: Map<String, Value>) -> Result<()> {
    let text = write::file(dialect, entries, beside)?;
    // The escape is JSON's, which TOML and YAML share only inside double quotes.
    let is_json = matches!(dialect.format, Format::Jsonc | Format::Json5);
    ui::print(if is_json || std::io::stdout().is_terminal() { ui::terminal_safe_json(&text) } else { text })
}

fn entry(
    context: &Context,
    dialect: &Dialect,
    pick: &Pick,
    selection: &Selection,
    inputs: &mut indexmap::IndexMap<String, Value>,
) -> Result<Option<Value>> {
    let (name, source) = (pick.entry.name(), &pick.entry.source);
    let mut server = pick.entry.pinned()?;
    pick.entry.apply_settings(&mut server.options)?;
    server.options.filter.narrow(&pick.tools);
    server.options.disabled = false;
    server.options.lazy = server.options.lazy.or(selection.is_lazy.then_some(true));
    if !dialect.is(&master::DIALECT) {
        expand_tildes(&mut server, context);
    }
    let mut written = write(dialect, name, &server, source.dialect);
    let takes_only_names = dialect.own_keys().any(|(_, key)| *key == Key::NeedEnv);
    if takes_only_names
        && written.gaps.iter().any(|gap| matches!(gap, Gap::Value(_)))
        && let Some(wrapped) = through_shell::wrapped(&server)
    {
        ui::note(format_args!(
            "`{name}` runs through `sh`, since {} does not fill in its variables",
            dialect.name
        ));
        written = write(dialect, name, &wrapped, source.dialect);
    }
    let is_only_read_by_mcpsel = |gap: &&Gap| match gap {
        Gap::Value(field) => {
            server.values().iter().any(|(it, value)| it.to_string() == *field && value.is_deferred())
        }
        gap => matches!(gap, Gap::Key("envFile" | "headersHelper")),
    };
    if let Some(gap) = written.gaps.iter().find(is_only_read_by_mcpsel) {
        return Err(pick
            .entry
            .problem(format!("{} cannot express {gap}, so the server would not get its secret", dialect.name))
            .help(
                "add `--serve`, for one entry through which mcpsel runs the servers and reads their secrets",
            )
            .help(format!(
                "or leave this server out with {}",
                shell_word(&format!("+-{}", pick.entry.word()))
            )));
    }
    // Without its filter the server would offer more than it does now, and an unfilled reference is a wrong value.
    if let Some(gap) = written.gaps.iter().find(|gap| !matches!(gap, Gap::Key(_) | Gap::Tuning(_))) {
        ui::note(format_args!(
            "`{name}` is left out: {} cannot express {gap}; `--serve` can carry it",
            dialect.name
        ));
        return Ok(None);
    }
    if let Some(fields) = fields_with_literals(&server) {
        ui::note(format_args!("`{name}` is printed with a plain-text credential in {fields}"));
    }
    for gap in &written.gaps {
        ui::note(format_args!(
            "`{name}`: {} cannot express {gap}, which is left off; `--serve` can carry it",
            dialect.name
        ));
    }
    for part in server.values().iter().flat_map(|(_, value)| value.all_parts()) {
        if let Part::Input(id) = part {
            let asked = || serde_json::json!({ "id": id, "type": "promptString", "password": true });
            inputs.insert(id.clone(), vscode::input(&source.root, id).map_or_else(asked, Node::to_json));
        }
    }
    Ok(Some(written.entry.into()))
}
