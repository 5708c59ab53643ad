//! One file for each verb.

pub mod add;
pub mod call;
pub mod complete;
pub mod doctor;
pub mod edit;
pub mod export;
pub mod group;
pub mod import;
pub mod init;
pub mod list;
pub mod log;
pub mod login;
pub mod pin;
pub mod relay;
pub mod remove;
pub mod rename;
pub mod run;
pub mod search;
pub mod serve;
pub mod setup;
pub mod shim;
pub mod test;
pub mod tools;
pub mod trust;
pub mod use_;
pub mod wrapper;
