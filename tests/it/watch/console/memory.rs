//! The console's memory does not grow with use.

use serde_json::json;

use super::Console;
use crate::harness::Home;
use crate::harness::mcp::peak_memory;

#[test]
fn reloads_beside_a_large_config_file_take_no_more_memory() {
    let home = Home::new();
    let history = vec!["x".repeat(1000); 5000];
    home.write(".claude.json", json!({ "mcpServers": { "a": home.server("a", &[]) }, "history": history }));
    let console = Console::start(&home);
    let megabytes_after = |reloads| {
        for _ in 0..reloads {
            assert_eq!(console.ask("overview", &json!({}))["servers"][0]["name"], "a");
        }
        peak_memory(console.child.id())
    };
    let (before, after) = (megabytes_after(5), megabytes_after(20));
    assert!(before > 0 && after < before + 15, "it grew from {before} to {after} MiB");
}
