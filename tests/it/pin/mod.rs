//! `pin`, with the real npm and uv.

mod lifecycle;
mod like_npx;
mod npm;
pub mod packages;
mod routes;
mod uv;
