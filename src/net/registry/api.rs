//! The registry's HTTP API, version 0.1.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{Client, StatusCode, Url};

use super::listing::Listing;
use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::base::text::shell_word;
use crate::config::server::origin;
use crate::net::client;
use crate::wire::json;

const OFFICIAL: &str = "https://registry.modelcontextprotocol.io";
const VARIABLE: &str = "MCPSEL_REGISTRY";
const TIMEOUT: Duration = Duration::from_secs(30);
const BODY_LIMIT: usize = 16 << 20;
/// The most that the API gives.
const PAGE_SIZE: &str = "100";

pub struct Registry {
    client: Client,
    base: Url,
}

pub struct Page {
    pub listings: Vec<Listing>,
    pub next_cursor: Option<String>,
}

impl Registry {
    pub fn open(context: &Context) -> Result<Self> {
        let named = context.var(VARIABLE).filter(|named| !named.is_empty());
        let base = Url::parse(&named.unwrap_or(OFFICIAL.into()).to_string_lossy()).ok();
        let base = base.filter(|base| ["http", "https"].contains(&base.scheme())).ok_or_else(|| {
            Problem::new(format!("{VARIABLE} is not an http or https URL"))
                .help("give it the registry's address up to /v0.1, or unset it")
        })?;
        let client = client::builder(context).timeout(TIMEOUT).build();
        Ok(Self { client: client.map_err(|error| Problem::new(client::root_cause(&error)))?, base })
    }

    /// One page of the latest versions of the servers whose names have `word` in them.
    pub async fn page(&self, word: &str, cursor: Option<&str>) -> Result<Page> {
        let mut url = self.url(&[]);
        let query = [("search", word), ("version", "latest"), ("limit", PAGE_SIZE)];
        url.query_pairs_mut().extend_pairs(query).extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
        let page = self.get(url).await?.ok_or_else(|| self.bad_answer("HTTP 404 Not Found"))?;
        let items = match json::get(&page, &["servers"]) {
            Some(b"null") => Some(Vec::new()),
            servers => servers.and_then(json::items),
        };
        let items = items.ok_or_else(|| self.bad_answer("no list of servers"))?;
        if !items.is_empty() && items.iter().all(|item| json::get(item, &["server"]).is_none()) {
            return Err(self.bad_answer("a list with no readable server"));
        }
        // Each is parsed by itself, so that one publisher's malformed entry does not hide the others.
        let listings = items.into_iter().map(json::tree).filter_map(Listing::read).collect();
        let next_cursor = json::get(&page, &["metadata", "nextCursor"]).and_then(json::text);
        Ok(Page { listings, next_cursor: next_cursor.filter(|next| !next.is_empty()) })
    }

    /// The listing for `NAME` or `NAME@VERSION`.
    pub async fn listing(&self, wanted: &str) -> Result<Listing> {
        let (name, version) = wanted.split_once('@').unwrap_or((wanted, "latest"));
        let missing = || {
            let last = name.rsplit('/').next().unwrap_or(name);
            Problem::new(format!("the registry has no `{wanted}`"))
                .help(format!("find its whole name with `mcpsel search {}`", shell_word(last)))
        };
        if !name.contains('/') {
            return Err(missing());
        }
        let item = self.get(self.url(&[name, "versions", version])).await?.ok_or_else(missing)?;
        let listing = Listing::read(json::tree(&item))
            .ok_or_else(|| self.bad_answer("an entry that cannot be read"))?;
        if !listing.name.eq_ignore_ascii_case(name) || !["latest", &listing.version].contains(&version) {
            return Err(self.bad_answer("another server or version than the one asked for"));
        }
        Ok(listing)
    }

    /// A slash in a segment becomes `%2F`.
    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["v0.1", "servers"]).extend(segments);
        }
        url
    }

    /// The JSON at that address, or `None` for a 404.
    async fn get(&self, url: Url) -> Result<Option<Vec<u8>>> {
        let unreachable = |error: reqwest::Error| {
            Problem::new(format!("cannot reach {}: {}", self.name(), client::root_cause(&error)))
                .help(format!("check the network, or name another registry in {VARIABLE}"))
        };
        let response = self.client.get(url).send().await.map_err(unreachable)?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::TOO_MANY_REQUESTS => {
                let pause = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
                let when = pause.map_or("a minute".to_owned(), |seconds: u32| format!("{seconds} s"));
                Err(Problem::new(format!("{} has had too many requests (HTTP 429)", self.name()))
                    .help(format!("try again in {when}")))
            }
            status if !status.is_success() => Err(self.bad_answer(&format!("HTTP {status}"))),
            _ => {
                let body = client::read_body(response, BODY_LIMIT).await.map_err(unreachable)?;
                let body = body.ok_or_else(|| self.bad_answer("more than 16 MiB"))?;
                if json::is_valid(&body) {
                    Ok(Some(body))
                } else {
                    Err(self.bad_answer("something that is not JSON"))
                }
            }
        }
    }

    fn name(&self) -> String {
        format!("the registry at {}", origin(self.base.as_str()))
    }

    pub fn bad_answer(&self, what: &str) -> Problem {
        Problem::new(format!("{} answered with {what}", self.name()))
            .help(format!("try again later; if {VARIABLE} is set, check that it names an MCP registry"))
    }
}
