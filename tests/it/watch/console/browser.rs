//! The page in real Chromium, with real servers. The tests themselves are in `tests/browser/`.

use crate::harness::real::{self, offline};
use crate::harness::{Home, Ran};

fn passes(file: &str) {
    let Some(chromium) = real::chromium() else { return };
    offline(&["node", "mcp-server-everything"], || {
        let mut home = Home::new();
        real::use_real_programs(&mut home);
        home.set("CHROMIUM", chromium);
        std::env::var_os("SCREENSHOTS").into_iter().for_each(|folder| home.set("SCREENSHOTS", folder));
        let script = format!("{}/tests/browser/{file}.mjs", env!("CARGO_MANIFEST_DIR"));
        Ran::of(home.command("node").args(["--test-reporter=tap", &script]), "")
            .succeeds()
            .says(&["\nok 2 ", "# fail 0"]);
    });
}

#[test]
fn the_address_keeps_the_place_and_the_token_reaches_new_tabs() {
    passes("address");
}

#[test]
fn the_servers_page_shows_and_controls_servers() {
    passes("servers");
}

#[test]
fn the_servers_page_is_true_while_servers_die_hang_and_change() {
    passes("server-states");
}

#[test]
fn the_tools_page_calls_tools_and_keeps_markup_as_text() {
    passes("tools");
}

#[test]
fn a_form_checks_its_arguments_and_keeps_them_and_a_result_keeps_its_text() {
    passes("forms");
}

#[test]
fn a_call_has_progress_outlives_its_page_and_runs_the_current_entry() {
    passes("requests");
}

#[test]
fn the_calls_page_shows_calls_and_sends_one_again() {
    passes("calls");
}

#[test]
fn the_calls_page_keeps_its_place_among_many_calls() {
    passes("many-calls");
}

#[test]
fn the_endpoints_page_says_how_to_connect() {
    passes("endpoints");
}

#[test]
fn a_hubs_machine_shows_on_each_page() {
    passes("hub");
}

#[test]
fn each_page_fits_a_phone_and_has_two_themes() {
    passes("looks");
}
