//! Many servers in one engine.

use crate::harness::Home;
use crate::harness::mcp::Mcp;

#[test]
fn servers_that_hang_at_their_start_do_not_keep_a_healthy_one_out_of_the_list() {
    let home = Home::new();
    let hung = (0..13).map(|n| (format!("hung{n}"), home.server("hung", &["--hang"])));
    home.servers(hung.chain([("good".to_owned(), home.tagged("good"))]).collect());
    let tools = Mcp::serve(&home, "--flat").opened().names("tools");
    assert_eq!(tools, ["good__tag_good_end", "good__spare_good_end"]);
}
