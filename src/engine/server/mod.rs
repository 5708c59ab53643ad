//! One server across its restarts. Start at [`upstream`].

pub mod activity;
pub mod audience;
pub mod initialized;
pub mod link;
pub mod listing_queue;
pub mod pipes;
pub mod run;
pub mod state;
pub mod upstream;
