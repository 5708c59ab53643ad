//! Finding credentials that a definition has in plain text. It goes by names and by the shapes of
//! well-known tokens, so it can miss one, such as a password given by position.

use serde_json::Value;

use super::references::template::{Part, Template};
use super::server::{Field, Server, Transport};
use crate::base::mask::ordinary::{follows_flag_for_credential, marks_a_credential};
use crate::base::text::{names_a_secret, url_credentials};

/// How the tokens of well-known services start.
const TOKEN_STARTS: &str = "ghp_ gho_ ghu_ ghs_ github_pat_ glpat- sk- sk_live_ sk_test_ rk_live_ xoxb- xoxp- \
    xoxc- xoxd- xapp- AKIA AIza ntn_ secret_ lin_api_ figd_ sbp_ hf_ npm_ pypi- tvly- sntrys_ sntryu_ ATATT eyJ";
const SHORTEST_TOKEN: usize = 20;

/// A stretch of a URL's path that is this long and random is a key.
const SHORTEST_KEY_IN_PATH: usize = 24;

/// A value with more is data of some other kind, and comparing them all would take long.
const MOST_IN_A_VALUE: usize = 100;

pub struct Credential<'a> {
    pub field: Field<'a>,
    /// The value that has it.
    pub value: &'a Template,
    /// The credential alone, as a slice of the value's text. It must never be shown.
    pub secret: &'a str,
}

/// Every credential that is written out in the definition, and not behind a reference.
pub fn literals(server: &Server) -> Vec<Credential<'_>> {
    let values = server.values();
    let client_secret = server.remote().and_then(|remote| remote.oauth.client_secret.as_ref());
    let mut found = Vec::new();
    for (at, &(field, value)) in values.iter().enumerate() {
        let is_named_as_one = match field {
            Field::Env(name) | Field::Header(name) => names_a_secret(name),
            Field::Arg(_) => values[at - 1].1.as_text().is_some_and(is_flag_for_secret),
            Field::OAuth => client_secret.is_some_and(|secret| std::ptr::eq(secret, value)),
            _ => false,
        };
        let secrets = in_value(value, is_named_as_one).into_iter();
        found.extend(secrets.map(|secret| Credential { field, value, secret }));
    }
    found
}

/// Whether a value in this field is a secret however ordinary it looks. `args` are the entry's.
pub fn is_marked_as_secret(field: Field, args: &[Template]) -> bool {
    match field {
        Field::Header(_) | Field::OAuth => true,
        Field::Env(name) => marks_a_credential(name),
        Field::Arg(at @ 1..) if at < args.len() => {
            follows_flag_for_credential(&args[at - 1].outline(), &args[at].outline())
        }
        _ => false,
    }
}

/// The fields that have one, for a message: `` `env.TOKEN`, `url` ``. `None` if there is none.
pub fn fields_with_literals(server: &Server) -> Option<String> {
    let mut fields: Vec<_> = literals(server).iter().map(|found| format!("`{}`", found.field)).collect();
    fields.dedup();
    fields.extend(fixed_fields(server));
    (!fields.is_empty()).then(|| fields.join(", "))
}

/// The fields that have one and take no reference: scripts, and keys that mcpsel does not know.
pub fn fixed_fields(server: &Server) -> Vec<String> {
    let helper = server.remote().and_then(|remote| remote.headers_helper.as_deref());
    let mut fields = Vec::from_iter(helper.map(|script| ("headersHelper".to_owned(), Value::from(script))));
    if let Transport::Cli { tools, .. } = &server.transport {
        fields.extend(
            tools.iter().map(|(name, tool)| (format!("tools.{name}.command"), tool.words.clone().into())),
        );
    }
    fields.extend(server.options.foreign.iter().map(|(key, value)| (key.clone(), value.clone())));
    // In a script, what follows `Bearer` is more often code that fetches the token, such as `%s` or `$t`.
    let is_written_out = |secret: &String| {
        secret.len() >= 8
            && secret.contains(|c: char| c.is_ascii_digit())
            && secret.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/=".contains(c))
    };
    let has_one = |(field, value): &(String, Value)| {
        let mut found = Vec::new();
        in_json(value, names_a_secret(field), &mut found);
        found.iter().any(is_written_out)
    };
    fields.into_iter().filter(has_one).map(|(field, _)| format!("`{field}`")).collect()
}

/// Adds the credentials in an agent's dialect, or in a snapshot.
pub fn in_json(json: &Value, is_named_as_one: bool, found: &mut Vec<String>) {
    // A snapshot has each value as a list of parts, and an agent's config has it as a string.
    let template = |json: &Value| {
        json.as_str().map(Template::text).or_else(|| serde_json::from_value(json.clone()).ok())
    };
    if let Some(value) = template(json) {
        return found.extend(in_value(&value, is_named_as_one).into_iter().map(str::to_owned));
    }
    // A snapshot's own `key` is a digest.
    let is_snapshot = json.get("server").is_some();
    for (name, value) in
        json.as_object().into_iter().flatten().filter(|(name, _)| !is_snapshot || *name != "key")
    {
        in_json(value, names_a_secret(name), found);
    }
    let mut follows_flag = false;
    for item in json.as_array().into_iter().flatten() {
        in_json(item, follows_flag, found);
        follows_flag = template(item).is_some_and(|word| word.as_text().is_some_and(is_flag_for_secret));
    }
}

fn is_flag_for_secret(word: &str) -> bool {
    word.starts_with('-') && !word.contains('=') && !word.starts_with("--no-") && names_a_secret(word)
}

fn in_value(value: &Template, is_named_as_one: bool) -> Vec<&str> {
    let whole = value.as_text().filter(|_| is_named_as_one).map(without_scheme);
    if let Some(secret) = whole.filter(|text| could_be_secret(text)) {
        return vec![secret];
    }
    let in_parts = value.parts().iter().flat_map(|part| match part {
        Part::Text(text) => in_text(text),
        Part::Var { default: Some(default), .. } => in_value(default, is_named_as_one),
        _ => Vec::new(),
    });
    in_parts.collect()
}

/// The credentials inside a longer text, of which no two overlap.
fn in_text(text: &str) -> Vec<&str> {
    let passwords =
        url_credentials(text).map(|(_, password)| password).filter(|password| !password.contains('/'));
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let tokens = words.filter(|word| is_token(word, text));
    let all = passwords.chain(token_as_user(text)).chain(named_values(text)).chain(tokens);
    let mut found: Vec<_> = all.take(MOST_IN_A_VALUE).collect();
    found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let mut distinct: Vec<&str> = Vec::new();
    for secret in found {
        if !distinct.iter().any(|longer| overlap(longer, secret)) {
            distinct.push(secret);
        }
    }
    distinct
}

/// The key in `https://KEY@host`, which is too long to be somebody's name.
fn token_as_user(text: &str) -> Option<&str> {
    let (user, _) = text.split_once("://")?.1.split_once('@')?;
    let is_key = user.len() >= 16
        && user.contains(|c: char| c.is_ascii_digit())
        && user.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_key.then_some(user)
}

fn overlap(a: &str, b: &str) -> bool {
    let a = a.as_bytes().as_ptr_range();
    let b = b.as_bytes().as_ptr_range();
    a.start < b.end && b.start < a.end
}

fn is_token(word: &str, text: &str) -> bool {
    let has = |kind: fn(&char) -> bool| word.chars().any(|c| kind(&c));
    let is_random =
        || has(char::is_ascii_digit) && has(char::is_ascii_uppercase) && has(char::is_ascii_lowercase);
    let has_known_start = || TOKEN_STARTS.split_whitespace().any(|start| word.starts_with(start));
    (word.len() >= SHORTEST_TOKEN
        && has_known_start()
        && (has(char::is_ascii_digit) || has(char::is_ascii_uppercase)))
        || (word.len() >= SHORTEST_KEY_IN_PATH
            && text.starts_with("http")
            && !word.contains('.')
            && is_random())
}

/// The values in `--token=X`, `?key=X`, `Authorization: Bearer X` and `{"password": "X"}`.
fn named_values(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(['=', ':']).filter_map(|(at, sign)| {
        let before = text[..at].trim_end_matches('"');
        let after = &text[at + 1..];
        let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
        // Otherwise it is a host with its port, or an image with its tag.
        let is_pair = sign == "=" || after.starts_with([' ', '"']) || name.starts_with(char::is_uppercase);
        let after = (is_pair && names_a_secret(name)).then(|| after.trim_start())?;
        let value = match after.chars().next()? {
            quote @ ('"' | '\'') => without_scheme(after[1..].split(quote).next()?),
            _ => without_scheme(after).split(|c: char| c.is_whitespace() || "&;\"'".contains(c)).next()?,
        };
        could_be_secret(value).then_some(value)
    })
}

fn without_scheme(text: &str) -> &str {
    let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&word.to_ascii_lowercase().as_str());
    text.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map_or(text, |(_, rest)| rest.trim_start())
}

/// Under a name such as `AUTH` or `SSH_KEY`, a value may also be a switch, a path or a variable.
fn could_be_secret(value: &str) -> bool {
    let switches =
        ["true", "false", "yes", "no", "on", "off", "none", "null", "oauth", "oauth2", "basic", "bearer"];
    let is_small_number = value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_digit());
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    let is_elsewhere = ["/", "~/", "./", "../", "--", "http://", "https://", "op://"]
        .iter()
        .any(|start| value.starts_with(start));
    // One key in 64 starts with a slash. No path has so many capitals.
    let is_base64 = value.len() >= SHORTEST_TOKEN
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        && value.bytes().filter(u8::is_ascii_uppercase).count() > value.len() / 5;
    !(is_small_number
        || is_variable
        || (is_elsewhere && !is_base64)
        || switches.contains(&value.to_ascii_lowercase().as_str()))
}

#[cfg(test)]
mod tests {
    use crate::config::references::syntax::Syntax;

    fn found(value: &str, is_named_as_one: bool) -> String {
        super::in_value(&Syntax::MASTER.parse(value, false).unwrap(), is_named_as_one).join(" ")
    }

    #[test]
    fn a_credential_is_found_without_what_surrounds_it() {
        for value in ["hush", "Bearer hush", "${TOKEN:-hush}"] {
            assert_eq!(found(value, true), "hush", "{value}");
        }
        for value in [
            "postgres://me:hush@${HOST}/app",
            "https://host/mcp?a=1&api_key=hush&b=2",
            "--access-token=hush",
            "Authorization:Bearer hush",
            "X-Api-Key: hush",
            "Server=db;Password=hush;",
            r#"{"Authorization": "Bearer hush", "Version": "1"}"#,
            "API_TOKEN='hush' exec server",
        ] {
            assert_eq!(found(value, false), "hush", "{value}");
        }
        let token = format!("ghp_{}", "a1".repeat(18));
        let key = "aB3d".repeat(8);
        assert_eq!(found(&token, false), token);
        assert_eq!(found(&format!("/{key}/x"), true), format!("/{key}/x"));
        assert_eq!(found("https://0123456789abcdef@host/1", false), "0123456789abcdef");
        assert_eq!(found(&format!("https://host/{key}/mcp"), false), key);
    }

    #[test]
    fn references_switches_and_ordinary_values_are_not_credentials() {
        for value in [
            "",
            "${TOKEN}",
            "Bearer ${cmd:echo token=x}",
            "${file:key}",
            "true",
            "4096",
            "~/.ssh/id",
            "/Users/Me/Documents/Keys/github",
            "$TOKEN",
        ] {
            assert_eq!(found(value, true), "", "{value}");
        }
        for value in [
            "postgres://me:${PASSWORD}@db/app",
            "https://auth:8443/mcp?tenant=acme",
            "--max-tokens=100000",
            "--token-file=token.txt",
            "Authorization:${AUTH}",
            "ghcr.io/acme/mcp-auth:latest",
            "mcp/server:1.2@sha256:abc",
            "npm:server@1.2.3",
            "git+ssh://git@host/repo@v1",
        ] {
            assert_eq!(found(value, false), "", "{value}");
        }
    }
}
