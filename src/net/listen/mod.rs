use crate::base::problem::Result;
use crate::engine::instance::Engine;
use crate::engine::session::View;
use std::net::SocketAddr;
use std::sync::Arc;
pub fn address(text: &str) -> Result<SocketAddr, String> {
    text.parse().map_err(|_| String::new())
}
pub fn token_path(context: &crate::base::paths::Context) -> std::path::PathBuf {
    context.state_dir().join("token")
}
pub async fn serve(
    _: Arc<Engine>,
    _: View,
    _: SocketAddr,
    _: Vec<String>,
    _: impl FnOnce(SocketAddr),
) -> Result<()> {
    Ok(())
}
