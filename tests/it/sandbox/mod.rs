//! `"sandbox"`: what a server can no longer do, and what still works.

mod acts;
mod entries;
mod programs;
mod real;
