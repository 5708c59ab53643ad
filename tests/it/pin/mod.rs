//! `pin`, with the real npm and uv.

mod lifecycle;
mod like_npx;
mod npm;
mod packages;
mod routes;
mod uv;
