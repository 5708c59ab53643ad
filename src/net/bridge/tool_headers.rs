//! Which arguments each tool of a stateless server wants repeated in headers, as its lists have shown.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::base::sync::lock;
use crate::net::headers::{HeaderArgument, header_arguments};
use crate::wire::frame::Frame;
use crate::wire::json;
use crate::wire::list::{List, name_of};

#[derive(Default)]
pub struct ToolHeaders(Mutex<HashMap<String, Vec<HeaderArgument>>>);

impl ToolHeaders {
    /// Learns from a page of `tools/list`. The protocol has a client hide a tool that asks for a header
    /// which cannot be sent, so the page is returned without those.
    pub fn learn(&self, page: Frame) -> Frame {
        let mut known = lock(&self.0);
        let kept = List::Tools.filtered(&page, |tool| {
            let arguments = header_arguments(json::get(tool, &["inputSchema"]).unwrap_or_default());
            let name = name_of(tool).unwrap_or_default();
            match arguments.clone().filter(|arguments| !arguments.is_empty()) {
                Some(arguments) => known.insert(name, arguments),
                None => known.remove(&name),
            };
            arguments.is_some()
        });
        kept.unwrap_or(page)
    }

    pub fn for_request(&self, request: &Frame) -> Vec<HeaderArgument> {
        let name = request.text(&["name"]).filter(|_| request.method() == "tools/call");
        name.and_then(|name| lock(&self.0).get(&name).cloned()).unwrap_or_default()
    }
}
