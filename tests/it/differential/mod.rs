//! Each row sets up a real agent with one server, `db`. The agent runs alone, and then through mcpsel by each
//! route. The server must get the same arguments, variables and folder, and what the agent blocks must stay
//! blocked.

/// Makes a test of each row: `name: agent, expectation, |setup| …;`. An agent can have rows as soon as
/// [`Agent`](crate::harness::agents::Agent) can run it. A row with an administrator's file under /etc
/// starts with `#[cfg(target_os = "linux")]`.
macro_rules! rows {
    ($($(#[$attribute:meta])* $name:ident: $agent:ident, $expected:expr, $arrange:expr;)*) => {$(
        $(#[$attribute])*
        #[test]
        fn $name() {
            crate::differential::compare::check(stringify!($agent), $expected, $arrange);
        }
    )*};
}

mod compare;
mod kilo_and_pi;
mod policy;
mod setup;
mod values;
