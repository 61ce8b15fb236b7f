//! OAuth 2.1 for MCP clients. Sayso is both the resource and the authorization server.

mod client;
mod consent;
mod token;

use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use rmcp::model::RequestStateCodec;
use sayso_model::ProjectId;
use sayso_server::error::{Error, Fault};
use sayso_server::web::Server;
use sayso_server::web::resource::{self, issuer, origin_as_reached};
use serde::Deserialize;
use serde_json::{Value, json};

use self::client::Client;

const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

/// What this module's handlers share.
struct Authority {
    server: Server,
    /// Signs the ids of clients.
    codec: RequestStateCodec,
}

pub(super) fn routes(server: &Server) -> Router {
    Router::new()
        .route(&format!("{}/p/{{id}}/mcp", resource::METADATA), get(resource_metadata))
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        .route("/oauth/register", post(register))
        .route("/oauth/authorize", get(consent::page).post(consent::answer))
        .route("/oauth/token", post(token::issue))
        .route("/oauth/revoke", post(token::revoke))
        .with_state(Arc::new(Authority { server: server.clone(), codec: server.codec() }))
}

/// An error in OAuth's form.
struct Refusal {
    status: StatusCode,
    error: &'static str,
    description: String,
}

impl Refusal {
    fn new(error: &'static str, description: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, error, description: description.into() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error.fault {
            // A client throws its tokens away on `invalid_grant`, which an outage must not cause.
            Fault::Unavailable => {
                Self { status: error.status(), ..Self::new("temporarily_unavailable", error.message) }
            }
            _ => Self::new("invalid_grant", error.message),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.error, "error_description": self.description }))).into_response()
    }
}

fn project_of(server: &Server, resource: &str) -> Result<ProjectId, Refusal> {
    resource::project_of(server, resource)
        .ok_or_else(|| Refusal::new("invalid_target", "resource is not an MCP endpoint of this server."))
}

/// The same for any id, so that it tells a stranger nothing of which projects exist.
async fn resource_metadata(
    State(authority): State<Arc<Authority>>,
    Path(project): Path<ProjectId>,
    headers: HeaderMap,
) -> Json<Value> {
    Json(json!({
        "resource": project.mcp_endpoint(&origin_as_reached(&authority.server, &headers)),
        "resource_name": "Sayso",
        "authorization_servers": [issuer(&authority.server)],
        "bearer_methods_supported": ["header"],
    }))
}

async fn server_metadata(State(authority): State<Arc<Authority>>) -> Json<Value> {
    let issuer = issuer(&authority.server);
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/oauth/authorize"),
        "token_endpoint": format!("{issuer}/oauth/token"),
        "registration_endpoint": format!("{issuer}/oauth/register"),
        "revocation_endpoint": format!("{issuer}/oauth/revoke"),
        "response_types_supported": ["code"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
    }))
}

#[derive(Deserialize)]
struct Registration {
    client_name: Option<String>,
    redirect_uris: Vec<String>,
}

/// Every client is a public one, whatever it asked for: a secret that anyone can get would prove nothing.
async fn register(
    State(authority): State<Arc<Authority>>,
    body: Result<Json<Registration>, JsonRejection>,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    let Json(wanted) = body.map_err(|rejection| Refusal::new("invalid_client_metadata", rejection.body_text()))?;
    let client = Client::new(wanted.client_name.as_deref(), wanted.redirect_uris)?;
    let registered = json!({
        "client_id": client.id(&authority.codec),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": "none",
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    });
    Ok((StatusCode::CREATED, Json(registered)))
}
