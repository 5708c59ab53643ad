//! One server across its restarts. Start at [`upstream`].

pub mod activity;
pub mod audience;
pub mod core;
pub mod ends;
pub mod link;
pub mod opened;
pub mod run;
pub mod survey;
pub mod upstream;
