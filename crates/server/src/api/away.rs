//! The caller's absence.

use axum::Json;
use sayso_model::{Absence, AwaySummary, NewAbsence};

use super::{Person, Reply};
use crate::web::extract::Body;

/// From now on, the asks of the caller's agents go to Missed at once. If they are away already, this moves the end.
#[utoipa::path(put, path = "/away", request_body = NewAbsence, responses((status = 200, body = Absence)))]
pub(super) async fn start(Person(server, caller): Person, Body(new): Body<NewAbsence>) -> Reply<Absence> {
    server.gate.go_away(&caller, &new).await.map(Json)
}

/// What the caller's agents did in their present or latest absence. 404 if they have never been away.
#[utoipa::path(get, path = "/away", responses((status = 200, body = AwaySummary)))]
pub(super) async fn summary(Person(server, caller): Person) -> Reply<AwaySummary> {
    server.gate.away_summary(&caller).await.map(Json)
}

/// Ends the caller's absence, unless it has run out, and gives its summary.
#[utoipa::path(delete, path = "/away", responses((status = 200, body = AwaySummary)))]
pub(super) async fn end(Person(server, caller): Person) -> Reply<AwaySummary> {
    server.gate.come_back(&caller).await?;
    server.gate.away_summary(&caller).await.map(Json)
}
