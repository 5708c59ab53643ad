use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

use super::ordinary::secret_spans;
use super::{Configured, Mask, Purpose};

/// The mask of values whose names say nothing.
fn mask_of(values: &[&str]) -> Mask {
    Mask::of(values.iter().map(|text| Configured { text: (*text).to_owned(), is_credential: false }))
}

#[track_caller]
fn assert_masks(value: &str, text: &str, masked: &str) {
    assert_eq!(mask_of(&[value]).apply(text), masked, "with the value {value}");
}

#[test]
fn a_part_of_a_value_is_masked() {
    for (value, part) in [
        ("Bearer abc/def+ghi==", "abc/def+ghi=="),
        ("Authorization:Bearer swordfish", "swordfish"),
        ("--api-key=swordfish", "swordfish"),
        ("host=db user=me password=x9 sslmode=on", "x9"),
        (r#"{"Authorization": "Bearer ntn_1234", "Version": "1"}"#, "ntn_1234"),
        (r#"--config={"db": [{"password": "a\"b"}]}"#, "a\"b"),
        (r#"{"key": "-----BEGIN\nMIIEvQIBADANBg\n-----END"}"#, "MIIEvQIBADANBg"),
        ("postgres://me:pw@db/app", "pw"),
        ("postgres://me:p%40ss%2Fw@db/app", "p@ss/w"),
        ("redis://:a@b@db", "a@b"),
        ("me:hush@tcp(db)/app", "hush"),
        ("https://host/mcp?token=a%2Bb&x=1", "a+b"),
        ("https://host/secretpath/mcp", "secretpath"),
        ("Basic bWU6aHVzaA==", "hush"),
        ("me:hunter2", "hunter2"),
        ("User Id=sa;Password=My Pass1;", "My Pass1"),
        ("ghp_ABCDEFGHIJ1234567890", "ghp_ABCDEFGHIJ12"),
        ("ghp_ABCDEFGHIJ1234567890", "HIJ1234567890"),
        ("Pä$s", r"P\xc3\xa4$s"),
        ("Pä$s", "P%c3%a4%24s"),
    ] {
        assert_masks(value, &format!("cannot use '{part}'."), "cannot use '***'.");
    }
}

#[test]
fn an_encoded_value_is_masked() {
    for encoded in [
        r#"s3\"cr/é t!"#,
        r#"s3\"cr\/é t!"#,
        r#"s3\"cr/\u00e9 t!"#,
        r#"s3\\\"cr/é t!"#,
        "s3%22cr%2F%C3%A9%20t!",
        "s3%22cr/%C3%A9%20t%21",
        "s3%22cr%2F%C3%A9+t%21",
        "s3&quot;cr/é t!",
        "czMiY3Ivw6kgdCE",
        "73332263722fc3a9207421",
    ] {
        assert_masks("s3\"cr/é t!", &format!("got {encoded}."), "got ***.");
    }
    assert_masks("https://me:pw1@host", "Basic bWU6cHcx", "Basic ***");
}

#[test]
fn a_secret_is_masked_at_any_offset_in_base64() {
    for user in ["a:", "ab:", "abc:"] {
        let masked = mask_of(&["token-12345678"]).apply(&STANDARD.encode(format!("{user}token-12345678")));
        assert!(masked.contains("***") && masked.len() <= 12, "{masked}");
    }
}

#[test]
fn an_escape_sequence_inside_a_secret_does_not_save_it() {
    for escape in ["\x1b[1;31m", "\x1b(B\x1b[m", "\x1b]8;;http://x\x1b\\", "\x1b]0;t\x07", "\\u001b[0m"] {
        assert_masks("tok-123é", &format!("\x1b[2mé tok{escape}-123é\x1b[0m."), "\x1b[2mé ***\x1b[0m.");
    }
    assert_masks("--key=swordfish", "\x1b[31mswordfish\\nswordfish", "\x1b[31m***\\n***");
}

#[test]
fn ordinary_words_stay() {
    let values = [
        "test",
        "true",
        "8080",
        "/home/me/documents/projects",
        "--transport=stdio",
        "postgres://me:or@db",
        r#"{"description": "database", "token": "t0k3n"}"#,
    ];
    let text =
        "It is true: the latest transport for postgres documents 180801 projects in a database description.";
    assert_eq!(mask_of(&values).apply(text), text);
}

#[test]
fn overlapping_secrets_are_both_masked() {
    assert_eq!(mask_of(&["abc-123", "123-xyz"]).apply("<abc-123-xyz>"), "<***>");
}

/// The value with its secrets in angle brackets.
fn marked(value: &str) -> String {
    let mut marked = value.to_owned();
    for span in secret_spans(value, false).into_iter().rev() {
        marked.replace_range(span.clone(), &format!("<{}>", &value[span]));
    }
    marked
}

#[test]
fn plainly_ordinary_values_have_no_secret() {
    let values = ". .. ~ / -y --read-only --port=8080 3000 0.5 true production DEBUG Europe/Berlin /srv/notes ~/a_b/c-d \
        ./x.db /tmp/.tmpAb3Xz9/log /usr/bin:/bin server.js dist/index.js notes-mcp mcp-server-fetch==1.2.3 pkg@latest \
        @modelcontextprotocol/server-sequential-thinking@2025.1.2 @upstash/context7-mcp notes[mcp]==1.2 \
        ghcr.io/github/github-mcp-server:latest localhost:5432 127.0.0.1 db.example.com LOG_LEVEL=debug \
        https://mcp.slack.com/mcp http://[::1]:80/v1/sse?transport=sse postgres://db:5432/app file:///srv/notes";
    for value in values.split_whitespace().chain(["/Users/me/My Notes"]) {
        assert_eq!(marked(value), value);
    }
}

#[test]
fn any_other_value_is_secret_as_far_as_it_is_not_ordinary() {
    let values = "<hunter2> <123456> <Hello@123> <Summer.2024> <correct-horse-battery> <abcdefghijklmnop> <aBcDeFgH> \
        <mysecret> <server-secret> <admin:hunter> <admin:1234> <me@corp.com:word> <-phunter> <dG9rZW4=> <me:pw@tcp(db)/app> \
        </k7MDENG/bPxRfiCYEXAMPLEKEY> <123e4567-e89b-12d3-a456-426614174000> --token=<word> DB_PW=<word> --org=<a-1> \
        postgres://<me:pw>@db/app redis://<:a/b@c>@db https://<key>@host/1 https://host/<a1b2c3>/mcp?key=<word>&v=2 \
        https://host/token/<word> https://<me:word> --url=https://host/#<a-1> /hooks/<T0a1B2c3D4e5F6>/x.y \
        jdbc:sqlserver://<db;password=word>";
    for value in values.split_whitespace().chain(["<./run --pass word>", "<two words>"]) {
        assert_eq!(marked(&value.replace(['<', '>'], "")), value);
    }
}

#[test]
fn a_wrapped_secret_is_masked_on_every_line() {
    for (value, text, masked) in [
        ("tok-123456", "bad t\nok-12345\n6.", "bad ***\n***\n***."),
        ("tok-123456", "│ tok-1 │\r\n│ 23456 │", "│ *** │\r\n│ *** │"),
        ("tok-123456", "[1] is tok-12   a.py:7\n[1] 3456 here", "[1] is ***   a.py:7\n[1] *** here"),
        ("my long pass phrase", "my long\n  pass phr\n  ase", "***\n  ***\n  ***"),
        ("tok-123456", "tok-1\nis something else", "tok-1\nis something else"),
    ] {
        assert_masks(value, text, masked);
    }
}

#[test]
fn json_keeps_the_text_of_all_that_is_not_masked() {
    let deep = format!("{}\"\\u00e9\\ud83d\"{}", "[".repeat(5000), "]".repeat(5000));
    let json = |secret: &str, number: &str| {
        format!(
            r#"{{"a": [1.10, 1e999, {}], "{secret}":["is {secret}", {number}], "d": {deep}}}"#,
            "9".repeat(30)
        )
    };
    for purpose in [Purpose::Showing, Purpose::Recording] {
        let masked = mask_of(&["aB3x9", "48151623"]).json(&json("aB3x9", "48151623"), purpose);
        assert_eq!(masked, json("***", r#""***""#));
    }
}

#[test]
fn pictures_and_the_shape_of_a_message_or_a_form_are_not_masked() {
    let mask = Mask::of(["aB3x9", "image", "data"].map(String::from));
    let picture = r#"{"type":"image","data":"iVBORw0KaB3x9"}"#;
    assert_eq!(mask.json(picture, Purpose::Showing), picture);
    assert_eq!(mask.json(r#"{"data":"aB3x9"}"#, Purpose::Showing), r#"{"data":"***"}"#);
    let tool = r#"{"name":"aB3x9","aB3x9":{"title":"TITLE"},"required":["aB3x9"]}"#;
    assert_eq!(mask.json(&tool.replace("TITLE", "aB3x9"), Purpose::Form), tool.replace("TITLE", "***"));
}

#[test]
fn a_recording_hides_any_text_under_the_name_of_a_secret() {
    for json in [
        r#"{"login":[{"password":"hush","apiKey":"hush"}],"issueKey":"X-1","key":"F5","maxToken":9}"#,
        r#"{"text":"It's 5\" long: {\n \"access_token\": \"hush\", \"n\": 1.10}"}"#,
        r#"{"text":"{\"body\":\"{\\\"token\\\":\\\"hush\\\"}\"}"}"#,
    ] {
        assert_eq!(Mask::default().json(json, Purpose::Recording), json.replace("hush", "***"));
        assert_eq!(Mask::default().json(json, Purpose::Showing), json);
    }
    for json in [r#""{'token': 'hush'}""#, r#""{\"token\": \"hush\", \"cut\": \"\ud83d""#] {
        assert!(!Mask::default().json(json, Purpose::Recording).contains("hush"), "{json}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 100,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_secret_is_hidden_and_can_be_put_back(
        secret in "Z9[a-c\"\\\\é:/@%={} \x1b]{2,12}",
        around in "[a-c\"\\\\é\x1b\\[\\]m ]{0,8}",
    ) {
        let secret = format!("{secret}Z9");
        let mask = Mask::of([secret.clone()]);
        let text = format!("{around}{secret}{around}");
        prop_assert!(!mask.apply(&text).contains("Z9"));
        let json = serde_json::Value::from(text).to_string();
        let concealed = mask.conceal(json.clone());
        prop_assert!(!concealed.contains("Z9"));
        prop_assert_eq!(mask.reveal(&concealed), json);
    }
}
