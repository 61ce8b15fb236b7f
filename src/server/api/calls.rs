//! Calls, asks, sessions and the history.

use std::convert::Infallible;

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::json;

use super::{Person, Reply, done, items};
use crate::gate::Result;
use crate::model::{
    Ask, AskId, DecideRequest, Entry, Filter, Items, NewAnswer, Outcome, Page, ProjectId, Session, SessionChange,
    Settled,
};
use crate::server::body::{Body, Id, Query};
use crate::server::{Server, session};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Scope {
    /// Only this project's.
    project: Option<ProjectId>,
}

/// Puts a call to the gate, with an agent token. The answer comes when it is final; hanging up withdraws an ask.
#[utoipa::path(post, path = "/decide", request_body = DecideRequest, responses((status = 200, body = Outcome)))]
pub(super) async fn decide(State(Server { gate, .. }): State<Server>, request: Request) -> Response {
    let decided = async {
        let caller = gate.authenticate_agent(session::bearer(request.headers()).ok_or_else(session::nobody)?).await?;
        let Body(call) = Body::from_request(request, &()).await?;
        gate.decide(&caller, call).await
    };
    match decided.await {
        Ok(decided) => Json(decided.outcome).into_response(),
        // An error reads as a deny too, for a caller that looks only at the body.
        Err(error) => {
            let problem = error.problem();
            let body =
                json!({ "decision": "deny", "code": problem.code, "reason": problem.error, "error": problem.error });
            Response::from_parts(error.into_response().into_parts().0, body.to_string().into())
        }
    }
}

/// The pending asks, oldest first.
#[utoipa::path(get, path = "/approvals", params(Scope), responses((status = 200, body = Items<Ask>)))]
pub(super) async fn pending(Person(gate, caller): Person, Query(scope): Query<Scope>) -> Reply<Items<Ask>> {
    gate.pending(&caller, scope.project.as_ref()).await.map(items)
}

/// Answers an ask. All but the first answer get 409.
#[utoipa::path(post, path = "/approvals/{id}", params(("id" = String, Path)), request_body = NewAnswer, responses((status = 200, body = Settled)))]
pub(super) async fn answer(
    Person(gate, caller): Person,
    Id(id): Id<AskId>,
    Body(answer): Body<NewAnswer>,
) -> Reply<Settled> {
    gate.answer(&caller, &id, answer).await.map(Json)
}

/// Server-sent events: `pending` first, then `asked`, `settled`, `logged` and `changed`.
#[utoipa::path(get, path = "/events", params(Scope), responses((status = 200, content_type = "text/event-stream")))]
pub(super) async fn events(Person(gate, caller): Person, Query(scope): Query<Scope>) -> Result<Response> {
    let events = gate.events(&caller, scope.project.as_ref()).await?.map(Ok::<_, Infallible>);
    // The second tells nginx not to hold events back.
    let headers = [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    Ok((headers, axum::body::Body::from_stream(events)).into_response())
}

/// The log, newest first.
#[utoipa::path(get, path = "/decisions", params(Filter), responses((status = 200, body = Page)))]
pub(super) async fn history(Person(gate, caller): Person, Query(filter): Query<Filter>) -> Reply<Page> {
    gate.history(&caller, &filter).await.map(Json)
}

/// One row of the log.
#[utoipa::path(get, path = "/decisions/{id}", params(("id" = i64, Path)), responses((status = 200, body = Entry)))]
pub(super) async fn entry(Person(gate, caller): Person, Id(id): Id<i64>) -> Reply<Entry> {
    gate.entry(&caller, id).await.map(Json)
}

/// The sessions heard from in the last day, and any that is paused or in a phase.
#[utoipa::path(get, path = "/sessions", responses((status = 200, body = Items<Session>)))]
pub(super) async fn sessions(Person(gate, caller): Person) -> Reply<Items<Session>> {
    gate.sessions(&caller).await.map(items)
}

/// Pauses or resumes a session, or moves its phase.
#[utoipa::path(post, path = "/projects/{id}/sessions", params(("id" = String, Path)), request_body = SessionChange, responses((status = 204)))]
pub(super) async fn change_session(
    Person(gate, caller): Person,
    Id(id): Id<ProjectId>,
    Body(change): Body<SessionChange>,
) -> Result<StatusCode> {
    gate.change_session(&caller, &id, &change).await.map(done)
}
