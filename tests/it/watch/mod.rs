//! `ps`, `start`, `stop`, `restart`, `top` and `console`.

mod console;
mod control;
mod ps;
mod real_claude;
mod running;
mod top;
