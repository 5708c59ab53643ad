//! The `--record` flags, which every verb that serves has.

use crate::base::problem::Result;
use crate::engine::instance::Engine;
use crate::state::recordings::Limits;

#[derive(clap::Args)]
pub struct RecordFlags {
    /// Keep each call's arguments and result, masked, for `log --recorded` and the console
    #[arg(long)]
    record: bool,
    /// Delete recorded calls after this many days
    #[arg(long, value_name = "DAYS", default_value_t = 7, requires = "record")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    record_days: u32,
    /// Delete the oldest recorded calls to stay within this many MiB
    #[arg(long, value_name = "MIB", default_value_t = 256, requires = "record")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    record_size: u32,
}

impl RecordFlags {
    pub fn apply_to(&self, engine: &Engine) -> Result<()> {
        let limits = Limits { days: self.record_days, bytes: u64::from(self.record_size) << 20 };
        if self.record { engine.record_calls(limits) } else { Ok(()) }
    }
}
