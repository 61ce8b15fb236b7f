//! `/p/{id}/mcp`: checks the token, and hands the request to `rmcp`.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use rmcp::model::RequestId;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sayso_model::ProjectId;
use serde::Deserialize;

use super::McpState;
use super::handler::Handler;
use crate::accounts::Caller;
use crate::crypto::random_hex;
use crate::error::{Error, Fault, Result};
use crate::web::resource;
use crate::web::session::bearer;

/// The little that is read of a message before `rmcp` has it.
#[derive(Default, Deserialize)]
struct Envelope {
    method: String,
    params: Option<Cancellation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cancellation {
    request_id: Option<RequestId>,
}

pub(super) async fn serve(
    State(mcp): State<Arc<McpState>>,
    Path(project): Path<ProjectId>,
    request: Request,
) -> Response {
    let (parts, body) = request.into_parts();
    let caller = match admit(&mcp, &project, &parts.headers).await {
        Ok(caller) => caller,
        Err(error) if error.fault == Fault::Unauthenticated => {
            let challenge = resource::challenge(&mcp.server, &project, &parts.headers);
            return ([(header::WWW_AUTHENTICATE, challenge)], error).into_response();
        }
        Err(error) => return error.into_response(),
    };
    let body = match Bytes::from_request(Request::from_parts(parts.clone(), body), &()).await {
        Ok(body) => body,
        Err(rejection) => return rejection.into_response(),
    };

    let named = parts.headers.get(HEADER_SESSION_ID).and_then(|value| value.to_str().ok());
    let session = format!("mcp-{}", named.unwrap_or(&caller.credential().id));
    let handler = Handler { mcp: mcp.clone(), caller, project, session };
    let envelope: Envelope = serde_json::from_slice(&body).unwrap_or_default();
    if envelope.method == "notifications/cancelled"
        && let Some(request) = envelope.params.and_then(|params| params.request_id)
    {
        mcp.calls.cancel(&handler.key(request));
    }

    // The server has checked the Host, the Origin and the size.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .disable_allowed_hosts()
        .with_max_request_body_bytes(usize::MAX);
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::new(NeverSessionManager::default()), config);
    let mut response = service.handle(Request::from_parts(parts, Body::from(body))).await.into_response();
    // Nothing is kept under this id. It only tells one conversation from another, in the log and for a person's pause.
    if envelope.method == "initialize"
        && let Ok(id) = HeaderValue::try_from(random_hex(8))
    {
        response.headers_mut().insert(HEADER_SESSION_ID, id);
    }
    response
}

async fn admit(mcp: &McpState, project: &ProjectId, headers: &HeaderMap) -> Result<Caller> {
    let missing = || Error::new(Fault::Unauthenticated, "sign in with OAuth, or send an agent token as a bearer token");
    let caller = mcp.server.accounts.authenticate_remote(bearer(headers).ok_or_else(missing)?).await?;
    if caller.agent_project()? != project {
        // The protocol asks for 401 when a token is meant for another resource, so that the client gets a new one.
        return Err(Error::new(Fault::Unauthenticated, "this token is for another project"));
    }
    Ok(caller)
}
