//! What the API, MCP and the dashboard share: the services, connections, the checks in front of every route, cookies
//! and tokens, reading a request, and errors and events as responses.

pub mod connections;
pub mod extract;
pub mod guard;
pub mod resource;
pub mod session;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::Stream;
use openidconnect::IssuerUrl;
use rmcp::model::RequestStateCodec;
use url::Url;

use crate::accounts::{Accounts, Projects};
use crate::error::{Error, Fault};
use crate::gate::Gate;
use crate::insight::Insight;
use crate::notify::Notifier;

/// What every handler can reach.
#[derive(Clone)]
pub struct Server(Arc<Services>);

pub struct Services {
    pub gate: Arc<Gate>,
    pub accounts: Arc<Accounts>,
    pub projects: Projects,
    pub insight: Insight,
    pub notifier: Arc<Notifier>,
    /// Where people reach the dashboard. It has no path.
    pub public_url: Url,
    pub oidc: Option<Arc<Provider>>,
}

/// An identity provider, and this server's account with it.
pub struct Provider {
    pub issuer: IssuerUrl,
    pub client_id: String,
    pub client_secret: Option<String>,
}

impl Server {
    pub fn new(services: Services) -> Self {
        Self(Arc::new(services))
    }

    /// Signs what a client keeps for the server. Each use gives it associated data of its own.
    pub fn codec(&self) -> RequestStateCodec {
        RequestStateCodec::try_new(self.gate.signing_key()).expect("the signing key is long enough")
    }
}

impl std::ops::Deref for Server {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}

impl Error {
    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.fault.code_and_status().1).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let challenge = (self.fault == Fault::Unauthenticated).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status(), challenge, Json(self.problem())).into_response()
    }
}

/// A server-sent event with `data` as its JSON.
pub fn event(name: &str, data: &impl serde::Serialize) -> Result<sse::Event, axum::Error> {
    sse::Event::default().event(name).json_data(data)
}

pub fn event_stream(events: impl Stream<Item = Result<sse::Event, axum::Error>> + Send + 'static) -> Response {
    const KEEP_ALIVE: Duration = Duration::from_secs(5);
    // `x-accel-buffering` tells nginx not to hold events back.
    let headers = [("cache-control", "no-store"), ("x-accel-buffering", "no")];
    (headers, Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE))).into_response()
}
