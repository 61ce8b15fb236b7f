//! A project's policy, and the baseline over all of them. The ETag of either is its revision.

use axum::Json;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use sayso_model::{ProjectId, Replayed, Role};
use sayso_policy::Policy;

use super::{Person, Reply};
use crate::error::Result;
use crate::web::extract::{Id, Text};

/// The policy in force.
#[utoipa::path(get, path = "/projects/{id}/policy", params(("id" = String, Path)), responses((status = 200, body = Object)))]
pub(super) async fn of_project(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Result<Response> {
    server.projects.policy(&caller, &id).await.map(|revision| tagged(revision.number, &revision.policy))
}

/// Saves a policy, which decides the next call. A stale If-Match gets 412. A deny or ask rule that cannot be parsed
/// gets 400.
#[utoipa::path(
    put, path = "/projects/{id}/policy", params(("id" = String, Path), ("If-Match" = Option<String>, Header)),
    request_body = Object, responses((status = 200, body = Object))
)]
pub(super) async fn save_for_project(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    headers: HeaderMap,
    Text(text): Text,
) -> Result<Response> {
    caller.in_project(&id, Role::Owner)?;
    let policy = Policy::from_json(&text)?;
    // A proxy that compresses makes a tag weak. One that is not ours matches no revision.
    let revision_of = |tag: &str| tag.trim_start_matches("W/").trim_matches('"').parse().unwrap_or(0);
    let based_on =
        headers.get(header::IF_MATCH).filter(|tag| *tag != "*").map(|tag| tag.to_str().map_or(0, revision_of));
    let revision = server.projects.save_policy(&caller, &id, &policy, based_on).await?;
    Ok(tagged(revision, &policy))
}

/// The policy over every project.
#[utoipa::path(get, path = "/baseline", responses((status = 200, body = Object)))]
pub(super) async fn baseline(person: Person) -> Result<Response> {
    of_project(person, Id(ProjectId::baseline())).await
}

/// Saves the baseline, just as a project's policy is saved. Nothing in a project lifts it.
#[utoipa::path(put, path = "/baseline", params(("If-Match" = Option<String>, Header)), request_body = Object, responses((status = 200, body = Object)))]
pub(super) async fn save_baseline(person: Person, headers: HeaderMap, text: Text) -> Result<Response> {
    save_for_project(person, Id(ProjectId::baseline()), headers, text).await
}

/// Judges the project's latest 10,000 calls under a draft, and saves nothing. The id `baseline` tries a baseline.
#[utoipa::path(post, path = "/projects/{id}/replay", params(("id" = String, Path)), request_body = Object, responses((status = 200, body = Replayed)))]
pub(super) async fn replay(Person(server, caller): Person, Id(id): Id<ProjectId>, Text(text): Text) -> Reply<Replayed> {
    caller.in_project(&id, Role::Viewer)?;
    Ok(Json(server.insight.replay(&caller, &id, Policy::from_json(&text)?).await?.into()))
}

fn tagged(revision: i64, policy: &Policy) -> Response {
    ([(header::ETAG, format!("\"{revision}\""))], Json(policy)).into_response()
}
