//! Calls, asks, sessions and the history.

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use sayso_model::{
    Ask, AskId, DecideRequest, Entry, Filter, Items, Missed, NewAnswer, Outcome, Page, ProjectId, Session,
    SessionChange, Settled,
};
use serde::Deserialize;
use serde_json::json;

use super::{Person, Reply, done, items};
use crate::error::Result;
use crate::web::extract::{Body, Id, Query};
use crate::web::{Server, event, event_stream, session};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Scope {
    /// Only this project's.
    pub(super) project: Option<ProjectId>,
}

/// Submits a call to the gate, with an agent token. The answer comes when it is final; hanging up withdraws an ask.
#[utoipa::path(post, path = "/decide", request_body = DecideRequest, responses((status = 200, body = Outcome)))]
pub(super) async fn decide(State(server): State<Server>, request: Request) -> Response {
    let decided = async {
        let caller =
            server.gate.authenticate_agent(session::bearer(request.headers()).ok_or_else(session::nobody)?).await?;
        let Body(call) = Body::from_request(request, &()).await?;
        server.gate.decide(&caller, call).await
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

/// The pending asks, oldest first. A long one is clipped.
#[utoipa::path(get, path = "/approvals", params(Scope), responses((status = 200, body = Items<Ask>)))]
pub(super) async fn pending(Person(server, caller): Person, Query(scope): Query<Scope>) -> Reply<Items<Ask>> {
    server.gate.pending(&caller, scope.project.as_ref()).await.map(items)
}

/// A pending ask with nothing clipped.
#[utoipa::path(get, path = "/approvals/{id}", params(("id" = String, Path)), responses((status = 200, body = Ask)))]
pub(super) async fn whole_ask(Person(server, caller): Person, Id(id): Id<AskId>) -> Reply<Ask> {
    server.gate.whole_ask(&caller, &id).await.map(Json)
}

/// Answers an ask. All but the first answer get 409, and so does an approval that a newer change overrules.
#[utoipa::path(post, path = "/approvals/{id}", params(("id" = String, Path)), request_body = NewAnswer, responses((status = 200, body = Settled)))]
pub(super) async fn answer(
    Person(server, caller): Person,
    Id(id): Id<AskId>,
    Body(answer): Body<NewAnswer>,
) -> Reply<Settled> {
    server.gate.answer(&caller, &id, answer).await.map(Json)
}

/// The latest 100 asks that timed out within a day, newest first.
#[utoipa::path(get, path = "/missed", params(Scope), responses((status = 200, body = Items<Missed>)))]
pub(super) async fn missed(Person(server, caller): Person, Query(scope): Query<Scope>) -> Reply<Items<Missed>> {
    server.gate.missed(&caller, scope.project.as_ref()).await.map(items)
}

/// Allows the agent's next try at a missed ask's call, once.
#[utoipa::path(post, path = "/missed/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn allow_missed(Person(server, caller): Person, Id(id): Id<AskId>) -> Result<StatusCode> {
    server.gate.allow_missed(&caller, &id).await.map(done)
}

/// Takes a missed ask off the list, with its allowance if that is unused.
#[utoipa::path(delete, path = "/missed/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn dismiss_missed(Person(server, caller): Person, Id(id): Id<AskId>) -> Result<StatusCode> {
    server.gate.dismiss_missed(&caller, &id).await.map(done)
}

/// Server-sent events: `pending` first, then `asked`, `settled`, `logged` and `changed`.
#[utoipa::path(get, path = "/events", params(Scope), responses((status = 200, content_type = "text/event-stream")))]
pub(super) async fn events(Person(server, caller): Person, Query(scope): Query<Scope>) -> Result<Response> {
    let events = server.gate.events(&caller, scope.project.as_ref()).await?;
    Ok(event_stream(events.map(|next| event(next.name(), &next))))
}

/// The log, newest first.
#[utoipa::path(get, path = "/decisions", params(Filter), responses((status = 200, body = Page)))]
pub(super) async fn history(Person(server, caller): Person, Query(filter): Query<Filter>) -> Reply<Page> {
    server.insight.history(&caller, &filter).await.map(Json)
}

/// One row of the log.
#[utoipa::path(get, path = "/decisions/{id}", params(("id" = i64, Path)), responses((status = 200, body = Entry)))]
pub(super) async fn entry(Person(server, caller): Person, Id(id): Id<i64>) -> Reply<Entry> {
    server.insight.entry(&caller, id).await.map(Json)
}

/// The sessions heard from in the last day, and any that is paused or in a phase.
#[utoipa::path(get, path = "/sessions", responses((status = 200, body = Items<Session>)))]
pub(super) async fn sessions(Person(server, caller): Person) -> Reply<Items<Session>> {
    server.gate.sessions(&caller).await.map(items)
}

/// Pauses or resumes a session, or moves its phase.
#[utoipa::path(post, path = "/projects/{id}/sessions", params(("id" = String, Path)), request_body = SessionChange, responses((status = 204)))]
pub(super) async fn change_session(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    Body(change): Body<SessionChange>,
) -> Result<StatusCode> {
    server.gate.change_session(&caller, &id, &change).await.map(done)
}
