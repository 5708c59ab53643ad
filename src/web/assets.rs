//! The page's files, which are built into the binary.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, Uri};

/// A `match` needs no table of pointers, which the loader would have to fix up at every launch.
macro_rules! file_among {
    ($path:expr, $($file:literal),* $(,)?) => {
        match $path {
            $($file => Some(include_str!(concat!("../../web/", $file))),)*
            _ => None,
        }
    };
}

fn contents(path: &str) -> Option<&'static str> {
    file_among! {
        path,
        "index.html", "icon.svg", "styles/base.css", "styles/pages.css", "styles/tools.css",
        "styles/widgets.css",
        "api.js", "chart.js", "dom.js", "drafts.js", "fields.js", "format.js", "icons.js", "json.js", "main.js",
        "editor.js", "requests.js", "result.js", "router.js", "runner.js", "schema.js", "widgets.js",
        "pages/calls.js", "pages/endpoints.js", "pages/servers.js", "pages/tool-detail.js",
        "pages/tool-list.js", "pages/tools.js",
    }
}

/// They hold nothing of the user's, so they need no token.
pub async fn serve(uri: Uri) -> Response {
    let path = uri.path().strip_prefix('/').filter(|path| !path.is_empty()).unwrap_or("index.html");
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    match contents(path) {
        Some(text) => ([("content-type", media_type)], text).into_response(),
        None => (StatusCode::NOT_FOUND, "there is no such page\n").into_response(),
    }
}
