//! What the doors share: the services, cookies and tokens, reading a request, and errors and events as responses.

pub mod extract;
pub mod resource;
pub mod session;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use openidconnect::IssuerUrl;
use rmcp::model::RequestStateCodec;
use url::Url;

use crate::accounts::{Accounts, Projects};
use crate::error::{Error, Fault};
use crate::gate::{Gate, Message};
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

pub fn event_stream(messages: impl Stream<Item = Message> + Send + 'static) -> Response {
    let pieces = messages.flat_map(|message| stream::iter(message.pieces)).map(Ok::<_, Infallible>);
    // The second tells nginx not to hold events back.
    let headers = [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(pieces)).into_response()
}
