//! A server behind `serve` gets the arguments that the client gave, or the call is refused.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::engine::lazy;
use crate::harness::mcp::Mcp;
use crate::harness::{Home, properties};

struct Served {
    home: Home,
    mcp: Mcp,
}

impl Served {
    fn new(flags: &str) -> Self {
        let home = lazy(&[], json!({}));
        Self { mcp: Mcp::serve(&home, flags).opened(), home }
    }

    /// Sends a call with these `params`, and returns the arguments that the server got, or `None` for a refusal.
    fn gets(&mut self, params: &str) -> Option<Value> {
        self.home.write("logs/a", "");
        let call = format!(r#"{{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{params}}}"#);
        self.mcp.write(format!("{call}\n").as_bytes());
        let (answer, got) = (self.mcp.answer(99), self.home.logged("a", "tools/call").pop());
        // The fixture ends at invalid JSON, which would fail the call with another code.
        let is_refused = answer["result"]["isError"] == true || answer["error"]["code"] == -32602;
        assert_eq!(is_refused, got.is_none(), "{params} got {answer}");
        got.map(|mut call| call["params"]["arguments"].take())
    }

    fn gets_through_suite(&mut self, arguments: &str) -> Option<Value> {
        self.gets(&format!(r#"{{"name":"a","arguments":{{"tool":"pid","arguments":{arguments}}}}}"#))
    }
}

#[test]
fn a_raw_line_break_in_a_value_arrives_whole() {
    let given = json!("{\n\t\"text\": \"one\ntwo\r\n\tthree \\\"\n\\\\\"\n}").to_string();
    assert_eq!(
        Served::new("").gets_through_suite(&given),
        Some(json!({ "text": "one\ntwo\r\n\tthree \"\n\\" }))
    );
}

#[test]
fn invalid_json_is_never_sent_on() {
    let (mut suite, mut flat) = (Served::new(""), Served::new("--flat"));
    for invalid in
        [r#"{"a":tru}"#, r#"{"a":[1,]}"#, r#"{"a":"\d"}"#, r#"{"a":NaN}"#, r#"{"a":[1 2]}"#, r#"{"a":01}"#]
    {
        assert_eq!(suite.gets_through_suite(&json!(invalid).to_string()), None);
        assert_eq!(suite.gets_through_suite(invalid), None);
        assert_eq!(flat.gets(&format!(r#"{{"name":"pid","arguments":{invalid}}}"#)), None);
    }
    assert_eq!(suite.gets_through_suite(&json!("{\"a\":\"\\\n\"}").to_string()), None);
}

#[test]
fn arguments_that_are_given_twice_are_refused() {
    assert_eq!(Served::new("").gets_through_suite(r#"{"a":1},"arguments":{"a":2}"#), None);
}

fn any_object() -> impl Strategy<Value = Value> {
    let text = || "[ab\"\\\\/{}\\[\\],: \n\r\t\u{0}\u{c}\u{1f}é\u{2028}😀]{0,6}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    // No key is close to the tool's own `text`, which would be refused as a slip.
    let key = move || text().prop_map(|text| format!("any{text}key"));
    let object = move |inner| prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter);
    let value = leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from), object(inner).boxed()]
    });
    object(value.boxed())
}

/// The JSON as a careless model writes it, with the line breaks and tabs in its strings left raw.
fn unescaped(json: &str) -> String {
    let raw = |part: &str| part.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t");
    Vec::from_iter(json.split(r"\\").map(raw)).join(r"\\")
}

#[test]
fn any_arguments_as_an_object_or_as_a_string_arrive_as_the_same_value() {
    let served = RefCell::new((Served::new(""), Served::new("--flat")));
    let outcome = TestRunner::new(properties(200)).run(&any_object(), |value| {
        let ((suite, flat), pretty) = (&mut *served.borrow_mut(), format!("{value:#}"));
        for given in [value.clone(), value.to_string().into(), unescaped(&pretty).into(), pretty.into()] {
            prop_assert_eq!(suite.gets_through_suite(&given.to_string()), Some(value.clone()));
        }
        prop_assert_eq!(flat.gets(&json!({ "name": "pid", "arguments": value }).to_string()), Some(value));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn any_damaged_string_of_arguments_arrives_as_the_value_that_it_has_or_is_refused() {
    let suite = RefCell::new(Served::new(""));
    let damage = (any_object(), any::<prop::sample::Index>(), 0..2_usize, r#"["\\{}\[\],:a1 ]?"#);
    let outcome = TestRunner::new(properties(400)).run(&damage, |(value, place, removed, added)| {
        let mut text = Vec::from_iter(value.to_string().chars());
        let at = place.index(text.len());
        text.splice(at..at + removed, added.chars());
        let text = String::from_iter(text);
        let parsed = serde_json::from_str::<Value>(&text);
        // The fixture cannot take what is valid, but has half a surrogate pair or a number beyond a float.
        prop_assume!(parsed.is_ok() || serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err());
        let got = suite.borrow_mut().gets_through_suite(&json!(text).to_string());
        prop_assert_eq!(got, parsed.ok().filter(Value::is_object));
        Ok(())
    });
    outcome.unwrap();
}
