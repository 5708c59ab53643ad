//! One JSON-RPC message: its bytes, and as little of its meaning as routing takes.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use serde_json::{Value, json};

use super::json::{self, Member, Scanner};

pub const CANCELLED: &str = "notifications/cancelled";
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A request's id or a progress token, as JSON text. Two spellings of one string are equal.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Id(Bytes);

impl Id {
    pub const NULL: Self = Self(Bytes::from_static(b"null"));

    pub fn read(json: &[u8]) -> Self {
        let respelt = json.contains(&b'\\').then(|| json::text(json)).flatten();
        Self(respelt.map_or_else(|| json.to_vec(), |text| json::of(&text)).into())
    }

    pub fn as_json(&self) -> &[u8] {
        &self.0
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Request,
    Notification,
    Result,
    Error,
}

/// Cloning a frame or changing its id copies no bytes, since a result may have many megabytes.
#[derive(Clone)]
pub struct Frame {
    /// One line, with its newline.
    line: Bytes,
    /// It takes the place of the id in `line`. A notification's is null.
    id: Id,
    head: Arc<Head>,
}

struct Head {
    kind: Kind,
    method: String,
    id: Option<Range<usize>>,
    /// The `params`, `result` or `error`, and its members.
    body: Option<Range<usize>>,
    fields: Vec<Member>,
    /// Whether it came with a `NaN` or an `Infinity`.
    had_non_finite: bool,
}

impl Frame {
    /// Reads a line in one pass. It is `None` for anything but a message, such as a server's banner.
    /// `NaN` and `Infinity` become null, as a client in JavaScript could not read the message otherwise.
    pub fn read(mut line: Bytes) -> Option<Self> {
        // .NET starts a stream with a byte order mark, unless its program says otherwise.
        if line.starts_with(BYTE_ORDER_MARK) {
            line.advance(BYTE_ORDER_MARK.len());
        }
        let mut scanner = Scanner::new(&line);
        let mut fields = Vec::new();
        let members = scanner.object(|scanner| match scanner.peek() {
            Some(b'{') => scanner.members().map(|members| fields.extend(members)),
            _ => scanner.skip_value(),
        })?;
        if scanner.peek().is_some() {
            return None;
        }
        if !scanner.non_finite.is_empty() {
            let mut frame = Self::read(with_nulls(&line, &scanner.non_finite).into())?;
            Arc::get_mut(&mut frame.head)?.had_non_finite = true;
            return Some(frame);
        }
        let span = |name| json::find(&line, &members, name).map(|member| member.value.clone());
        let given = |name| span(name).filter(|span| &line[span.clone()] != b"null");
        span("jsonrpc")?;
        // The receiver would act on params that no check of ours has seen.
        if json::repeats(&line, &members, "params") {
            return None;
        }
        let (kind, method, body) = match (given("method"), given("id"), given("error")) {
            (Some(method), Some(_), _) => (Kind::Request, json::text(&line[method])?, span("params")),
            (Some(method), None, _) => (Kind::Notification, json::text(&line[method])?, span("params")),
            (None, _, Some(error)) => (Kind::Error, String::new(), Some(error)),
            (None, Some(_), None) => (Kind::Result, String::new(), Some(span("result")?)),
            (None, None, None) => return None,
        };
        fields.retain(|field| body.as_ref().is_some_and(|body| body.contains(&field.key.start)));
        let head = Head { kind, method, id: span("id"), body, fields, had_non_finite: false };
        let id = head.id.clone().map_or(Id::NULL, |span| Id::read(&line[span]));
        Some(Self { line, id, head: Arc::new(head) })
    }

    /// Reads JSON that may be spread over several lines, as an HTTP body may be.
    pub fn read_json(json: &[u8]) -> Option<Self> {
        let json = json.trim_ascii();
        let has_breaks = memchr::memchr2(b'\r', b'\n', json).is_some();
        let line =
            if has_breaks { [&json::on_one_line(json)?[..], b"\n"].concat() } else { [json, b"\n"].concat() };
        Self::read(line.into())
    }

    /// The message in a line, or each one if it is a batch.
    pub fn read_all(line: Bytes) -> Vec<Self> {
        match json::items(&line) {
            Some(batch) => batch.into_iter().filter_map(Self::read_json).collect(),
            None => Self::read(line).into_iter().collect(),
        }
    }

    /// A message of ours. Each part is a key with its JSON.
    fn build(parts: &[(&str, &[u8])]) -> Self {
        let mut line = br#"{"jsonrpc":"2.0""#.to_vec();
        for (key, value) in parts {
            line.extend([b",\"", key.as_bytes(), b"\":", value].concat());
        }
        line.extend(b"}\n");
        Self::read(line.into()).unwrap_or_else(|| Self::error(INTERNAL_ERROR, "the message is malformed"))
    }

    /// Its id is null until [`Self::with_id`] gives it one.
    pub fn request(method: &str, params: &Value) -> Self {
        Self::build(&[("id", b"0"), ("method", &json::of(method)), ("params", &json::of(params))])
            .with_id(&Id::NULL)
    }

    pub fn notification(method: &str, params: &Value) -> Self {
        let parts = [("method", &json::of(method)[..]), ("params", &json::of(params))];
        Self::build(&parts[..if params.is_null() { 1 } else { 2 }])
    }

    pub fn cancellation(id: &Id) -> Self {
        Self::notification(CANCELLED, &json!({})).with(&["requestId"], id.as_json())
    }

    /// An answer, whose id is null until [`Self::with_id`] gives it one.
    pub fn raw_result(result: &[u8]) -> Self {
        Self::build(&[("id", b"0"), ("result", result)]).with_id(&Id::NULL)
    }

    pub fn result(result: &Value) -> Self {
        Self::raw_result(&json::of(result))
    }

    /// A tool's result that is just text.
    pub fn text_result(text: &str, is_error: bool) -> Self {
        Self::result(&json!({ "content": [{ "type": "text", "text": text }], "isError": is_error }))
    }

    pub fn error(code: i32, message: &str) -> Self {
        Self::build(&[("id", b"null"), ("error", &json::of(&json!({ "code": code, "message": message })))])
    }

    pub fn method_not_found() -> Self {
        Self::error(METHOD_NOT_FOUND, "Method not found")
    }

    pub fn unknown_tool(name: &str) -> Self {
        Self::error(INVALID_PARAMS, &format!("Unknown tool: {name}"))
    }

    /// The code, if it is an error.
    pub fn error_code(&self) -> Option<i32> {
        serde_json::from_slice(self.get(&["code"]).filter(|_| self.is_error())?).ok()
    }

    pub fn kind(&self) -> Kind {
        self.head.kind
    }

    pub fn is_error(&self) -> bool {
        self.kind() == Kind::Error
    }

    pub fn is_answer(&self) -> bool {
        matches!(self.kind(), Kind::Result | Kind::Error)
    }

    /// The request that it cancels, if it is such a notice.
    pub fn cancelled_id(&self) -> Option<Id> {
        (self.method() == CANCELLED).then(|| self.get(&["requestId"]))?.map(Id::read)
    }

    /// It is empty in an answer.
    pub fn method(&self) -> &str {
        &self.head.method
    }

    pub fn id(&self) -> &Id {
        &self.id
    }

    /// Whether it kept to JSON's grammar as it came. This takes a pass over all its bytes.
    pub fn was_valid_json(&self) -> bool {
        !self.head.had_non_finite && json::is_valid(&self.line)
    }

    pub fn size(&self) -> usize {
        self.line.len()
    }

    /// The JSON at a path in the `params`, the `result` or the `error`.
    pub fn get(&self, path: &[&str]) -> Option<&[u8]> {
        let [key, rest @ ..] = path else { return Some(&self.line[self.head.body.clone()?]) };
        json::get(&self.line[json::find(&self.line, &self.head.fields, key)?.value.clone()], rest)
    }

    /// Whether the body has this key twice, in which case [`Self::get`] does not find it.
    pub fn repeats(&self, key: &str) -> bool {
        json::repeats(&self.line, &self.head.fields, key)
    }

    pub fn text(&self, path: &[&str]) -> Option<String> {
        json::text(self.get(path)?)
    }

    /// The same as a tree, which is null if there is nothing.
    pub fn value(&self, path: &[&str]) -> Value {
        self.get(path).map(json::tree).unwrap_or_default()
    }

    pub fn with_id(mut self, id: &Id) -> Self {
        if self.head.id.is_none() {
            // An error that answers an unreadable request may have no id at all.
            return self.edited(&["id"], Some(id.as_json()));
        }
        self.id = id.clone();
        self
    }

    /// The message with JSON put at a path in its body. All other bytes stay.
    pub fn with(self, path: &[&str], value: &[u8]) -> Self {
        self.edited_body(path, Some(value))
    }

    pub fn without(self, path: &[&str]) -> Self {
        self.edited_body(path, None)
    }

    fn edited_body(self, path: &[&str], value: Option<&[u8]>) -> Self {
        if self.get(path) == value {
            return self;
        }
        let body = match self.kind() {
            Kind::Request | Kind::Notification => "params",
            Kind::Result => "result",
            Kind::Error => "error",
        };
        let id = self.id.clone();
        Self { id, ..self.edited(&[&[body], path].concat(), value) }
    }

    fn edited(self, path: &[&str], value: Option<&[u8]>) -> Self {
        Self::read(json::with(&self.line, path, value).into()).unwrap_or(self)
    }

    /// The line with its newline, for writing without a copy.
    pub fn into_buf(self) -> impl Buf + Send {
        let (before, id, after) = match self.head.id.clone() {
            Some(span) if Id::read(&self.line[span.clone()]) != self.id => {
                (self.line.slice(..span.start), self.id.0, self.line.slice(span.end..))
            }
            _ => (self.line, Bytes::new(), Bytes::new()),
        };
        before.chain(id).chain(after)
    }

    /// The line with its newline, in one piece.
    pub fn into_line(self) -> Bytes {
        let mut buf = self.into_buf();
        buf.copy_to_bytes(buf.remaining())
    }
}

fn with_nulls(line: &[u8], spans: &[Range<usize>]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut from = 0;
    for span in spans {
        out.extend([&line[from..span.start], b"null"].concat());
        from = span.end;
    }
    out.extend(&line[from..]);
    out
}

#[cfg(test)]
mod tests {
    use super::{Frame, Id, Kind};

    fn read(line: &str) -> Option<Frame> {
        Frame::read_json(line.as_bytes())
    }

    #[test]
    fn a_new_id_changes_no_other_byte() {
        let frame = read(r#"{"result": {"id": 1, "n": 1e999}, "id" : "a", "jsonrpc":"2.0"}"#).unwrap();
        let line = frame.with_id(&Id::from(7)).into_line();
        assert_eq!(line, "{\"result\": {\"id\": 1, \"n\": 1e999}, \"id\" : 7, \"jsonrpc\":\"2.0\"}\n");
    }

    #[test]
    fn numbers_that_are_not_json_become_null() {
        let frame = read(r#"{"jsonrpc":"2.0","id":1,"result":{"a":[NaN,-Infinity],"b":"NaN"}}"#).unwrap();
        assert_eq!(frame.get(&[]).unwrap(), br#"{"a":[null,null],"b":"NaN"}"#);
    }

    #[test]
    fn an_escape_in_the_key_does_not_hide_the_params() {
        let frame =
            read(r#"{"jsonrpc":"2.0","id":1,"method":"prompts/get","par\u0061ms":{"name":"a"}}"#).unwrap();
        assert_eq!(frame.text(&["name"]).as_deref(), Some("a"));
    }

    #[test]
    fn only_a_whole_message_is_a_frame() {
        assert_eq!(
            read(r#"{"jsonrpc":"2.0","id":1,"result":{},"error":null}"#).unwrap().kind(),
            Kind::Result
        );
        for line in [
            "Server ready!",
            r#"{"level":"info"}"#,
            r#"{"jsonrpc":"2.0","id":1,"result":{"a":"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"result":{}} and more"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{},"params":{"name":"a"}}"#,
        ] {
            assert!(read(line).is_none(), "{line}");
        }
    }
}
