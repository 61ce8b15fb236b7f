//! How an MCP endpoint is named as an OAuth resource, which both the endpoint and the authorization server must know.

use axum::http::{HeaderMap, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sayso_model::ProjectId;
use url::{Host, Url};

use super::Server;

pub const METADATA: &str = "/.well-known/oauth-protected-resource";

pub fn issuer(server: &Server) -> String {
    server.public_url.origin().ascii_serialization()
}

/// A client checks that a resource is named as it reached it, and a server on loopback has several names.
pub fn origin_as_reached(server: &Server, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let reached = host.and_then(|host| Url::parse(&format!("http://{host}")).ok()).filter(|url| is_alias(server, url));
    reached.map_or_else(|| issuer(server), |url| url.origin().ascii_serialization())
}

fn is_alias(server: &Server, url: &Url) -> bool {
    is_loopback(&server.public_url) && is_loopback(url)
}

/// The project whose endpoint a `resource` parameter names.
pub fn project_of(server: &Server, resource: &str) -> Option<ProjectId> {
    let url =
        Url::parse(resource).ok().filter(|url| url.origin() == server.public_url.origin() || is_alias(server, url));
    let id = url.as_ref().and_then(|url| url.path().strip_prefix("/p/")?.trim_end_matches('/').strip_suffix("/mcp"));
    id.map(|id| id.to_owned().into())
}

/// The `WWW-Authenticate` that leads a client to sign in.
pub fn challenge(server: &Server, project: &ProjectId, headers: &HeaderMap) -> String {
    let metadata = format!("{}{METADATA}", origin_as_reached(server, headers));
    let metadata = ProjectId::from(utf8_percent_encode(project, NON_ALPHANUMERIC).to_string()).mcp_endpoint(&metadata);
    let error = if headers.contains_key(header::AUTHORIZATION) { "error=\"invalid_token\", " } else { "" };
    format!("Bearer {error}resource_metadata=\"{metadata}\"")
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host().filter(|_| url.scheme() == "http") {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
