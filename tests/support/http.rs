//! A blocking client for the API.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

/// Calls one server with one token.
#[derive(Clone)]
pub struct Client {
    /// The server.
    pub url: String,
    /// Empty for none.
    pub token: String,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

/// What the server said.
#[derive(Debug)]
pub struct Reply {
    /// The status.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The JSON, or the text as a JSON string.
    pub body: Value,
}

impl Client {
    /// With no token if it is empty.
    pub fn new(url: &str, token: &str) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(120))).build().new_agent();
        Self { url: url.into(), token: token.into(), headers: Vec::new(), agent }
    }

    /// The same, sending one more header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    /// `path` is under `/api/v1`, as for all but [`Client::fetch`].
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    /// Posts JSON.
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &body.to_string())
    }

    /// Puts JSON.
    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, &body.to_string())
    }

    /// Sends any text.
    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        self.try_send(method, path, body).expect("the server answers")
    }

    /// None if the connection fails.
    pub fn try_send(&self, method: &str, path: &str, body: &str) -> Option<Reply> {
        self.fetch(method, &format!("/api/v1{path}"), body)
    }

    /// Any path of the server. None if the connection fails.
    pub fn fetch(&self, method: &str, path: &str, body: &str) -> Option<Reply> {
        let (head, mut body) = self.open(method, path, body)?.into_parts();
        let text = body.with_config().limit(u64::MAX).lossy_utf8(true).read_to_string().ok()?;
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Some(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }

    /// Opens the event stream.
    pub fn events(&self) -> Events {
        self.events_at("/api/v1/events")
    }

    /// The event stream at that path.
    pub fn events_at(&self, path: &str) -> Events {
        let response = self.open("GET", path, "").expect("the server answers");
        assert_eq!(response.status(), 200);
        Events(BufReader::new(response.into_body().into_reader()).lines())
    }

    /// Sends a request to any path, and reads nothing. Dropping the connection hangs up.
    pub fn begin(&self, method: &str, path: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let head = format!("Host: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: {}", self.token, body.len());
        socket.write_all(format!("{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
        socket
    }

    /// The response, with its body unread. None if the connection fails.
    pub fn open(&self, method: &str, path: &str, body: &str) -> Option<ureq::http::Response<ureq::Body>> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        match body {
            "" if method != "POST" && method != "PUT" => self.agent.run(request.body(()).unwrap()).ok(),
            _ => self.agent.run(request.body(body).unwrap()).ok(),
        }
    }
}

impl Reply {
    /// Panics on any other status.
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    /// Panics unless it is an error with that status whose cause holds `words`.
    #[track_caller]
    pub fn refused(self, status: u16, words: &str) {
        let cause = self.expect(status).text("error");
        assert!(cause.contains(words), "{cause:?} does not say {words:?}");
    }

    /// A text field.
    #[track_caller]
    pub fn text(&self, field: &str) -> String {
        self.body[field].as_str().unwrap_or_else(|| panic!("no {field} in {}", self.body)).into()
    }

    /// The list's items.
    #[track_caller]
    pub fn items(self) -> Vec<Value> {
        self.expect(200).body["items"].as_array().unwrap().clone()
    }

    /// A header.
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

/// The data of each server-sent event, until the stream ends.
pub struct Events(Lines<BufReader<ureq::BodyReader<'static>>>);

impl Iterator for Events {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.0
            .by_ref()
            .map_while(Result::ok)
            .find_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }
}

impl Events {
    /// The next event of that type.
    pub fn next_of(&mut self, kind: &str) -> Value {
        self.find(|event| event["type"] == kind).unwrap_or_else(|| panic!("the stream ended with no {kind} event"))
    }
}
