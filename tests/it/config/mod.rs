//! Reading, listing and exporting servers.

mod export;
mod listing;
mod schema;
mod server_settings;
mod sources;
mod values;
