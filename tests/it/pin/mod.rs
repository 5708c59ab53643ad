//! `pin`, with the real npm and uv.

mod lifecycle;
mod npm;
mod packages;
mod routes;
mod uv;
