//! The `serverUrl` pattern of an allow or deny rule, compared with an address part by part.

use url::{Host, Position, Url};
use wildmatch::WildMatchPattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    Different,
    /// The pattern is not of the form `scheme://host[:port][/path]`, or the address is no URL.
    Unknown,
    /// They match once the address's query and any slashes at the end are dropped. That is enough for
    /// Claude Code's deny rules, and not for its allow rules.
    Similar,
    Same,
}

/// Only `*` is special, since `?` starts a query. No URL has a NUL.
fn glob(pattern: &str, text: &str) -> bool {
    WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

pub fn compare(pattern: &str, address: &str) -> Likeness {
    Url::parse(address).ok().and_then(|url| compare_parts(pattern.trim(), &url)).unwrap_or(Likeness::Unknown)
}

fn compare_parts(pattern: &str, url: &Url) -> Option<Likeness> {
    let (scheme, rest) = pattern.split_once("://")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if !glob(&scheme.to_lowercase(), url.scheme()) || !authority_matches(authority, url)? {
        return Some(Likeness::Different);
    }
    if rest.is_empty() {
        return Some(Likeness::Same);
    }
    // The parser resolves `..` and escapes characters, as it did for the address.
    let wanted = Url::parse(&format!("http://host{rest}")).ok()?;
    let has_query = wanted.query().is_some();
    let query_matches = glob(wanted.query().unwrap_or_default(), url.query().unwrap_or_default());
    let whole = |url: &Url| url[Position::BeforePath..Position::AfterQuery].to_owned();
    let trimmed = |url: &Url| url.path().trim_end_matches('/').to_owned();
    let takes_any_query = !has_query && wanted.path().ends_with('*');
    Some(if glob(wanted.path(), url.path()) && (query_matches || takes_any_query) {
        Likeness::Same
    } else if glob(&trimmed(&wanted), &trimmed(url)) && (query_matches || !has_query) {
        Likeness::Similar
    } else if glob(&whole(&wanted), &whole(url)) {
        // A `*` in the path would have to reach into the query.
        Likeness::Unknown
    } else {
        Likeness::Different
    })
}

/// Without a port, a host that is written out means the default port, and one with a `*` means every port.
fn authority_matches(authority: &str, url: &Url) -> Option<bool> {
    let authority = authority.rsplit('@').next()?;
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (authority, None),
    };
    let port_matches = match port {
        None => host.contains('*') || url.port().is_none(),
        Some("*") => true,
        Some(port) => url.port_or_known_default() == Some(port.parse().ok()?),
    };
    let host = if host.contains('*') {
        Some(host).filter(|host| host.is_ascii())?.to_lowercase()
    } else {
        Host::parse(host).ok()?.to_string()
    };
    Some(port_matches && glob(host.trim_end_matches('.'), url.host_str()?.trim_end_matches('.')))
}

#[cfg(test)]
mod tests {
    use super::Likeness::{Different, Same, Similar, Unknown};
    use super::compare;

    #[test]
    fn each_part_is_compared_by_its_own_rule() {
        for (pattern, address, expected) in [
            ("https://a.example/mcp", "https://u:p@A.example.:443/x/../mcp#f", Same),
            ("https://a.example", "https://a.example/any?x", Same),
            ("https://a.example/*", "https://a.example", Same),
            ("*://*.example/*/c", "http://x.y.example:8/a/b/c", Same),
            ("http://[::1]:*/*", "http://[0::1]:8/mcp?x=1", Same),
            ("http://127.1:8/*", "http://127.0.0.1:8/", Same),
            ("https://a.example/mcp", "https://a.example/mcp//?x=1", Similar),
            ("https://a.example/mcp/", "https://a.example/mcp", Similar),
            ("https://a.example/mcp", "https://a.example/MCP", Different),
            ("https://a.example/m?p", "https://a.example/mcp", Different),
            ("https://a.example/mcp?x=1", "https://a.example/mcp?x=2", Different),
            ("https://a.example/", "https://a.example/mcp", Different),
            ("https://a.example/*", "https://a.example:8443/", Different),
            ("https://*.example/*", "https://b.invalid/.example/", Different),
            ("https://a.example/*", "https://a.example@b.invalid/", Different),
            ("*a.example*", "https://a.example/", Unknown),
            ("https://a.example:84*", "https://a.example:8443/", Unknown),
            ("https://a.example/*/c", "https://a.example/b?x=/c", Unknown),
        ] {
            assert_eq!(compare(pattern, address), expected, "{pattern} against {address}");
        }
    }
}
