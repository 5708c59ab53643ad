//! Skills and plugins, which are together called add-ons.
//!
//! An agent's folder implements [`Addons`], which says where they are and what its settings make of them. The driver
//! in `launch/planning/addons.rs` decides what has to change, and `Adapter::write` gets that as `launch.addons`.

pub mod finder;
pub mod front_matter;
pub mod hooks;
pub mod item;
pub mod scripts;
pub mod search;
pub mod switches;
pub mod xml_listing;

pub use finder::{Addons, Availability};
pub use front_matter::Yaml;
pub use item::{Addon, Kind};
pub use search::{Reach, skill_at, skills_below, skills_in};
pub use switches::{Change, Switches, no_exact_way};
