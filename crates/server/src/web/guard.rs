//! What every request passes first: its Host, its Origin and its size are checked, and its answer gets safe headers.

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use url::Url;

use super::extract::{LARGEST_BODY, too_large};
use super::{Server, upload};
use crate::error::{Error, Fault, Result};

/// A handler that sets one of these knows better.
static USUAL_HEADERS: [(HeaderName, HeaderValue); 4] = [
    (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'")),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
    // With `no-referrer`, a browser would post forms with a null Origin.
    (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
];

/// Puts every route behind the checks.
pub fn guarded(routes: Router, server: &Server) -> Router {
    routes.layer(DefaultBodyLimit::max(LARGEST_BODY)).layer(from_fn_with_state(server.clone(), guard))
}

async fn guard(State(server): State<Server>, request: Request, next: Next) -> Response {
    let mut response = match check(&server.public_url, request.headers()) {
        Ok(()) => match upload::receive(&server, request).await {
            Ok((request, _share)) => next.run(request).await,
            Err(refusal) => refusal.into_response(),
        },
        Err(refusal) => {
            upload::discard(request.into_body());
            refusal.into_response()
        }
    };
    for (name, value) in &USUAL_HEADERS {
        response.headers_mut().entry(name).or_insert_with(|| value.clone());
    }
    response
}

fn check(public_url: &Url, headers: &HeaderMap) -> Result<()> {
    let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    if !host.parse().is_ok_and(|host| is_ours(public_url, &host)) {
        let message = format!("the Host {host:?} is not this server's; to use that name, start it with --public-url");
        return Err(Error::new(Fault::Forbidden, message));
    }
    // A page on another port of this machine is the same site to a cookie, so the whole origin must match.
    if let Some(origin) = text(header::ORIGIN)
        && origin != public_url.origin().ascii_serialization()
        && (origin.strip_prefix("http://") != Some(host)
            || public_url.scheme() == "https" && public_url.authority() == host)
    {
        return Err(Error::new(Fault::Forbidden, format!("the Origin {origin:?} is not this server's")));
    }
    if text(header::CONTENT_LENGTH).and_then(|length| length.parse::<u64>().ok()) > Some(LARGEST_BODY as u64) {
        return Err(too_large());
    }
    Ok(())
}

/// A stranger can point a name of their own at this machine, but not an IP address or a name under `localhost`.
fn is_ours(public_url: &Url, host: &Authority) -> bool {
    let name = host.host();
    name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok()
        || name.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"))
        || public_url.host_str().is_some_and(|public| name.eq_ignore_ascii_case(public))
}
