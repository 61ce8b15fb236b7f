//! The token and revocation endpoints.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::rejection::FormRejection;
use axum::{Form, Json};
use sayso_server::accounts::{ACCESS_SECONDS, Proof, Tokens};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::{Authority, Refusal, project_of};

#[derive(Deserialize)]
pub(super) struct TokenRequest {
    grant_type: String,
    client_id: String,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
    resource: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Revocation {
    token: String,
}

impl From<FormRejection> for Refusal {
    fn from(rejection: FormRejection) -> Self {
        Self::new("invalid_request", rejection.body_text())
    }
}

pub(super) async fn issue(
    State(authority): State<Arc<Authority>>,
    form: Result<Form<TokenRequest>, FormRejection>,
) -> Result<Json<Value>, Refusal> {
    let Form(request) = form?;
    Client::from_id(&request.client_id, &authority.codec)?;
    let missing = |name: &str| Refusal::new("invalid_request", format!("{name} is missing."));
    let proof = match request.grant_type.as_str() {
        "authorization_code" => Proof::Code {
            code: request.code.as_deref().ok_or_else(|| missing("code"))?,
            verifier: request.code_verifier.as_deref().ok_or_else(|| missing("code_verifier"))?,
            redirect_uri: request.redirect_uri.as_deref(),
        },
        "refresh_token" => Proof::Refresh(request.refresh_token.as_deref().ok_or_else(|| missing("refresh_token"))?),
        _ => return Err(Refusal::new("unsupported_grant_type", "Use authorization_code or refresh_token.")),
    };
    let project = request.resource.as_deref().map(|resource| project_of(&authority.server, resource)).transpose()?;
    let Tokens { access, refresh } =
        authority.server.accounts.redeem(&request.client_id, proof, project.as_ref()).await?;
    Ok(Json(json!({
        "token_type": "Bearer",
        "access_token": access,
        "expires_in": ACCESS_SECONDS,
        "refresh_token": refresh,
    })))
}

pub(super) async fn revoke(
    State(authority): State<Arc<Authority>>,
    form: Result<Form<Revocation>, FormRejection>,
) -> Result<(), Refusal> {
    Ok(authority.server.accounts.give_up(&form?.token).await?)
}
