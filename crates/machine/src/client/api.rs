//! A blocking client for `/api/v1`.

use std::io::{BufReader, ErrorKind};
use std::time::Duration;

use sayso_model::{DecideRequest, Filter, Outcome, Page, Problem, ProjectId};
use sayso_policy::Policy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::{Response, StatusCode, header};
use ureq::typestate::WithBody;
use ureq::{Agent, Body, RequestBuilder};
use url::{Host, Url};

use super::events::Events;

/// The timeout of every request, except a call that waits for a person and an event stream.
const PATIENCE: Duration = Duration::from_secs(20);

/// The server sends keep-alives more often than this, so a longer silence means a dead connection.
const STREAM_SILENCE: Duration = Duration::from_secs(60);

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("cannot reach the Sayso server at {url} ({cause}). Start it with `sayso serve`")]
    Unreachable { url: String, cause: ureq::Error },
    #[error("the server at {url} has stopped answering. Restart `sayso serve`")]
    Hung { url: String },
    #[error("{}", problem.error)]
    Refused { status: u16, problem: Problem },
    #[error("{url} did not answer as a Sayso server does ({cause})")]
    Garbled { url: String, cause: String },
    /// A proxy answered in the server's place.
    #[error("{url} did not answer as a Sayso server does (HTTP {status})")]
    Foreign { url: String, status: StatusCode },
}

impl ApiError {
    /// The HTTP status, if the server itself refused.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            Self::Unreachable { .. } | Self::Hung { .. } | Self::Garbled { .. } | Self::Foreign { .. } => None,
        }
    }

    /// Whether the server refused with that code.
    pub fn is(&self, code: &str) -> bool {
        matches!(self, Self::Refused { problem, .. } if problem.code == code)
    }

    /// Whether a retry could succeed.
    pub fn may_pass(&self) -> bool {
        self.status().is_none_or(|status| status >= 500)
    }

    /// Whether the connection was made and then lost.
    pub(crate) fn is_cut_off(&self) -> bool {
        match self {
            Self::Unreachable { cause: ureq::Error::Io(cause), .. } => {
                matches!(
                    cause.kind(),
                    ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted
                )
            }
            Self::Foreign { status, .. } => *status == StatusCode::BAD_GATEWAY,
            _ => false,
        }
    }

    /// Whether this is what a restart of the server looks like, directly or through a proxy.
    pub(crate) fn may_be_restart(&self) -> bool {
        match self {
            Self::Unreachable { cause, .. } => matches!(cause, ureq::Error::Io(_) | ureq::Error::ConnectionFailed),
            Self::Refused { status, .. } => *status == StatusCode::SERVICE_UNAVAILABLE,
            Self::Foreign { status, .. } => {
                matches!(*status, StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE)
            }
            Self::Hung { .. } | Self::Garbled { .. } => false,
        }
    }

    /// Whether nothing listens at the server's address.
    pub(crate) fn is_refused_connection(&self) -> bool {
        matches!(self, Self::Unreachable { cause: ureq::Error::Io(cause), .. } if cause.kind() == ErrorKind::ConnectionRefused)
    }

    /// Whether the server could not be reached, directly or through a proxy. Whatever it says itself is no outage.
    pub(crate) fn is_an_outage(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::Hung { .. } => true,
            Self::Foreign { status, .. } => matches!(status.as_u16(), 502..=504),
            Self::Refused { .. } | Self::Garbled { .. } => false,
        }
    }
}

/// Validates a server's URL as a person typed it, and drops any trailing slash.
pub fn server_url(text: &str) -> anyhow::Result<String> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none() => {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ => anyhow::bail!("\"{text}\" is not a server's address. Write it as https://sayso.example.com"),
    }
}

/// A client for one server, with the token to send it.
#[derive(Clone)]
pub struct Api {
    url: String,
    token: String,
    http: Agent,
}

impl Api {
    pub fn new(url: impl Into<String>, token: impl Into<String>) -> Self {
        let url = url.into();
        let mut config = crate::outbound::config()
            .http_status_as_error(false)
            .input_buffer_size(16 * 1024)
            .output_buffer_size(16 * 1024);
        if is_loopback(&url) {
            config = config.proxy(None);
        }
        Self { url, token: token.into(), http: config.build().new_agent() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Whether the token would cross the network unencrypted.
    pub fn is_exposed(&self) -> bool {
        self.url.starts_with("http:") && !is_loopback(&self.url)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        self.read(self.prepare(self.http.get(self.route(path)), Some(PATIENCE)).call())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, ApiError> {
        self.read(self.prepare(self.http.post(self.route(path)), Some(PATIENCE)).send_json(body))
    }

    /// A POST whose answer has no body.
    pub fn submit(&self, path: &str, body: &impl Serialize) -> Result<(), ApiError> {
        self.submit_within(path, body, PATIENCE)
    }

    pub(crate) fn submit_within(&self, path: &str, body: &impl Serialize, patience: Duration) -> Result<(), ApiError> {
        self.accept(self.prepare(self.http.post(self.route(path)), Some(patience)).send_json(body)).map(drop)
    }

    /// A POST to any address of this server, with the token and no time limit.
    pub fn post_to(&self, url: &str) -> RequestBuilder<WithBody> {
        self.prepare(self.http.post(url), None)
    }

    pub fn put<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, ApiError> {
        self.read(self.prepare(self.http.put(self.route(path)), Some(PATIENCE)).send_json(body))
    }

    /// A DELETE whose answer has a body.
    pub fn take<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        self.read(self.prepare(self.http.delete(self.route(path)), Some(PATIENCE)).call())
    }

    pub fn delete(&self, path: &str) -> Result<(), ApiError> {
        self.accept(self.prepare(self.http.delete(self.route(path)), Some(PATIENCE)).call()).map(drop)
    }

    /// Sends a call to the gate, and waits with no timeout: a person may take up to an hour.
    pub fn decide(&self, call: &DecideRequest) -> Result<Outcome, ApiError> {
        // `send_json` indents, which would count against the server's limit on a request's size.
        let body = serde_json::to_vec(call).map_err(|cause| self.garbled(cause))?;
        let request = self.post_to(&self.route("/decide"));
        self.read(request.content_type("application/json").send(body))
    }

    /// Whether the server answers at all within `patience`.
    pub fn responds(&self, patience: Duration) -> bool {
        self.probe(patience).is_ok()
    }

    /// Whether the server neither answers nor refuses the connection within `patience`.
    pub(crate) fn hangs(&self, patience: Duration) -> bool {
        matches!(self.probe(patience), Err(ureq::Error::Timeout(_)))
    }

    fn probe(&self, patience: Duration) -> Result<Response<Body>, ureq::Error> {
        self.http.get(format!("{}/healthz", self.url)).config().timeout_global(Some(patience)).build().call()
    }

    /// A project's policy, and the `ETag` to save it with.
    pub fn policy(&self, project: &ProjectId) -> Result<(Policy, String), ApiError> {
        let request = self.http.get(self.policy_route(project));
        let response = self.accept(self.prepare(request, Some(PATIENCE)).call())?;
        let tag = response.headers().get(header::ETAG).and_then(|tag| tag.to_str().ok()).map(str::to_owned);
        let tag = tag.ok_or_else(|| self.garbled("no ETag"))?;
        Ok((self.read(Ok(response))?, tag))
    }

    /// The baseline, which applies to every project. A 0.1.0 server has none.
    pub fn baseline(&self) -> Result<Policy, ApiError> {
        match self.get("/baseline") {
            Err(error) if error.status() == Some(404) => Ok(Policy::default()),
            answer => answer,
        }
    }

    /// Saves a policy, unless someone has saved another since `tag` was read.
    pub fn save_policy(&self, project: &ProjectId, policy: &Policy, tag: &str) -> Result<(), ApiError> {
        let request = self.http.put(self.policy_route(project)).header(header::IF_MATCH, tag);
        self.accept(self.prepare(request, Some(PATIENCE)).send_json(policy)).map(drop)
    }

    pub fn decisions(&self, filter: &Filter) -> Result<Page, ApiError> {
        let mut request = self.prepare(self.http.get(self.route("/decisions")), Some(PATIENCE));
        let fields = serde_json::to_value(filter).map_err(|cause| self.garbled(cause))?;
        for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            request = request.query(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        self.read(request.call())
    }

    /// The server's events, until the connection ends. The first is always the pending asks.
    pub fn events(&self, project: Option<&ProjectId>) -> Result<Events, ApiError> {
        let request = self.http.get(self.route("/events")).query_pairs(project.map(|id| ("project", &**id)));
        let config = self.prepare(request, None).config();
        let request = config.timeout_connect(Some(PATIENCE)).timeout_per_read(Some(STREAM_SILENCE)).build();
        Ok(Events::new(BufReader::new(self.accept(request.call())?.into_body().into_reader())))
    }

    fn route(&self, path: &str) -> String {
        format!("{}/api/v1{path}", self.url)
    }

    fn policy_route(&self, project: &ProjectId) -> String {
        self.route(&if project.is_baseline() { "/baseline".to_owned() } else { format!("/projects/{project}/policy") })
    }

    fn prepare<B>(&self, mut request: RequestBuilder<B>, patience: Option<Duration>) -> RequestBuilder<B> {
        if !self.token.is_empty() {
            request = request.header(header::AUTHORIZATION, format!("Bearer {}", self.token));
        }
        request.config().timeout_global(patience).build()
    }

    fn accept(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<Response<Body>, ApiError> {
        let mut response = sent.map_err(|cause| ApiError::Unreachable { url: self.url.clone(), cause })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match response.body_mut().read_json() {
            Ok(problem) => ApiError::Refused { status: status.as_u16(), problem },
            Err(_) => ApiError::Foreign { url: self.url.clone(), status },
        })
    }

    fn read<T: DeserializeOwned>(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<T, ApiError> {
        let body = BufReader::new(self.accept(sent)?.into_body().into_reader());
        serde_json::from_reader(body).map_err(|cause| self.garbled(cause))
    }

    fn garbled(&self, cause: impl ToString) -> ApiError {
        ApiError::Garbled { url: self.url.clone(), cause: cause.to_string() }
    }
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    })
}
