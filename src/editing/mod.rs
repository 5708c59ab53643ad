//! The changes that a user can ask for in the master file and the team's, each with its checks and its report.
//! They write through [`Editor`](crate::catalog::edit::Editor).

pub mod add;
pub mod credentials;
pub mod draft;
pub mod group;
pub mod import;
pub mod remove;
pub mod rename;
pub mod team_default;
