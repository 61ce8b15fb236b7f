//! What came of allowed calls.

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use sayso_model::{CallResult, Items, Loss, OfflineCall};

use super::calls::Scope;
use super::{Person, Reply, done, items};
use crate::error::{Error, Result};
use crate::web::extract::{Body, Id, Query};
use crate::web::{Server, session};

/// Reports how an allowed call ended and what it changed, with an agent token.
#[utoipa::path(post, path = "/results", request_body = CallResult, responses((status = 204)))]
pub(super) async fn report(State(server): State<Server>, request: Request) -> Result<StatusCode> {
    session::bearer(request.headers()).ok_or_else(session::nobody)?;
    let caller = server.caller(request.headers()).await?;
    caller.agent_scope()?;
    let Body(result) = Body::from_request(request, &()).await?;
    server.gate.report(&caller, result).await.map(done)
}

/// Logs a call that a hook judged while the server was out of reach, with an agent token. Sending it again changes nothing.
#[utoipa::path(post, path = "/offline-calls", request_body = OfflineCall, responses((status = 204)))]
pub(super) async fn log_offline(State(server): State<Server>, request: Request) -> Result<StatusCode> {
    let caller =
        server.gate.authenticate_agent(session::bearer(request.headers()).ok_or_else(session::nobody)?).await?;
    let Body(call) = Body::from_request(request, &()).await?;
    server.gate.log_offline(&caller, call).await.map(done)
}

/// What was reported of the call that a row of the log allowed.
#[utoipa::path(get, path = "/decisions/{id}/result", params(("id" = i64, Path)), responses((status = 200, body = CallResult)))]
pub(super) async fn one(Person(server, caller): Person, Id(id): Id<i64>) -> Reply<CallResult> {
    server.insight.entry(&caller, id).await?;
    server.gate.results(&caller, &[id]).await?.remove(&id).map(Json).ok_or_else(|| Error::no_such("result"))
}

/// The latest 20 calls that deleted or replaced work that git does not have, newest first.
#[utoipa::path(get, path = "/losses", params(Scope), responses((status = 200, body = Items<Loss>)))]
pub(super) async fn losses(Person(server, caller): Person, Query(scope): Query<Scope>) -> Reply<Items<Loss>> {
    server.gate.losses(&caller, scope.project.as_ref()).await.map(items)
}

/// Takes a loss off the list. The id is that of its call's row in the log.
#[utoipa::path(delete, path = "/losses/{id}", params(("id" = i64, Path)), responses((status = 204)))]
pub(super) async fn dismiss(Person(server, caller): Person, Id(id): Id<i64>) -> Result<StatusCode> {
    server.gate.dismiss_loss(&caller, id).await.map(done)
}
