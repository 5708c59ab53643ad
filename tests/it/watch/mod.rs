//! `ps`, `start`, `stop`, `restart`, `top` and `console`.

pub mod console;
mod control;
mod ps;
mod real_claude;
pub mod running;
mod top;
