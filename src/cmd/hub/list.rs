//! `hub list`.

use console::Style;
use serde_json::json;

use crate::base::paths::Context;
use crate::base::problem::Result;
use crate::hub::accepting::local;
use crate::hub::accepting::roster::Roster;
use crate::state::machines::MachineFile;
use crate::ui;
use crate::ui::table::{Column, Table};
use crate::wire::control::Machine;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<()> {
        let running = local::running_hub(context)?;
        let machines = match &running {
            Some((_, hub)) => hub.machines.clone(),
            None => {
                Roster::read(context)?.machines.into_keys().map(|name| last_known(context, name)).collect()
            }
        };
        if self.json {
            let hub = running.map(|(listen, hub)| json!({ "listen": listen, "tunnel": hub.tunnel }));
            return ui::print_json(
                &json!({ "hub": hub, "machines": Vec::from_iter(machines.iter().map(as_json)) }),
            );
        }
        match running {
            Some((listen, hub)) => {
                ui::note(format_args!("the hub serves http://{listen}/mcp; machines join at {}", hub.tunnel))
            }
            None => ui::note(
                "the hub is not running; start it with `mcpsel hub start --listen PORT --tunnel HOST:PORT`",
            ),
        }
        if machines.is_empty() {
            ui::note("no machine is invited; run `mcpsel hub invite MACHINE --at HOST:PORT`");
            return Ok(());
        }
        let name = Column::new("MACHINE").styled(Style::new().bold());
        let mut table = Table::new(vec![name, Column::new("STATE"), Column::new("SERVERS").yielding(1, 20)]);
        for Machine { name, is_online, servers, .. } in &machines {
            table.row(
                [name.as_str(), if *is_online { "online" } else { "offline" }, &servers.join(", ")],
                !is_online,
            );
        }
        ui::print(table.render())
    }
}

/// A machine of a hub that is not running, with what it offered last.
fn last_known(context: &Context, name: String) -> Machine {
    let servers = MachineFile::read(context, &name).map(|file| file.servers.into_keys().collect());
    Machine { name, is_online: false, servers: servers.unwrap_or_default(), bytes_received: 0, bytes_sent: 0 }
}

fn as_json(machine: &Machine) -> serde_json::Value {
    let Machine { name, is_online, servers, bytes_received, bytes_sent } = machine;
    json!({ "name": name, "online": is_online, "servers": servers, "bytesReceived": bytes_received, "bytesSent": bytes_sent })
}
