//! `ps`, `start`, `stop`, `restart` and `top`.

mod control;
mod ps;
mod real_claude;
mod running;
mod top;
