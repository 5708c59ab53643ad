//! One file for each verb, and the steps that several of them share.

pub mod add;
mod approval;
mod choose;
pub mod complete;
pub mod doctor;
mod dry;
pub mod export;
pub mod group;
pub mod import;
pub mod init;
pub mod list;
mod prepare;
pub mod remove;
pub mod run;
pub mod shim;
pub mod trust;
pub mod use_;
