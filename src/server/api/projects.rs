//! Projects, with their policies, settings and standing approvals.

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::{Created, Person, Reply, created, done, items};
use crate::gate::Result;
use crate::gate::insight::Suggestion;
use crate::model::{Items, NewStanding, Project, ProjectId, ProjectSetup, Role, Settings, Standing, StandingId};
use crate::policy::Policy;
use crate::server::body::{Body, Id, Text};

/// The projects that the caller has a role in.
#[utoipa::path(get, path = "/projects", responses((status = 200, body = Items<Project>)))]
pub(super) async fn list(Person(gate, caller): Person) -> Reply<Items<Project>> {
    gate.projects(&caller).await.map(items)
}

/// Adds a project, whose policy is `{}`.
#[utoipa::path(post, path = "/projects", request_body = ProjectSetup, responses((status = 201, body = Project)))]
pub(super) async fn add(Person(gate, caller): Person, Body(new): Body<ProjectSetup>) -> Created<Project> {
    gate.add_project(&caller, &new.name).await.map(created)
}

/// One project.
#[utoipa::path(get, path = "/projects/{id}", params(("id" = String, Path)), responses((status = 200, body = Project)))]
pub(super) async fn one(Person(gate, caller): Person, Id(id): Id<ProjectId>) -> Reply<Project> {
    gate.project(&caller, &id).await.map(Json)
}

/// The policy in force. The ETag is its revision.
#[utoipa::path(get, path = "/projects/{id}/policy", params(("id" = String, Path)), responses((status = 200, body = Object)))]
pub(super) async fn policy(Person(gate, caller): Person, Id(id): Id<ProjectId>) -> Result<Response> {
    gate.policy(&caller, &id).await.map(|revision| tagged(revision.number, &revision.policy))
}

/// Saves a policy, which decides the next call. A stale If-Match gets 412.
#[utoipa::path(
    put, path = "/projects/{id}/policy", params(("id" = String, Path), ("If-Match" = Option<String>, Header)),
    request_body = Object, responses((status = 200, body = Object))
)]
pub(super) async fn save_policy(
    Person(gate, caller): Person,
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
    gate.save_policy(&caller, &id, &policy, based_on).await.map(|revision| tagged(revision, &policy))
}

fn tagged(revision: i64, policy: &Policy) -> Response {
    ([(header::ETAG, format!("\"{revision}\""))], Json(policy)).into_response()
}

/// The project's webhook, and whether it takes only the dashboard's answers.
#[utoipa::path(get, path = "/projects/{id}/settings", params(("id" = String, Path)), responses((status = 200, body = Settings)))]
pub(super) async fn settings(Person(gate, caller): Person, Id(id): Id<ProjectId>) -> Reply<Settings> {
    gate.settings(&caller, &id).await.map(Json)
}

/// Replaces the project's settings.
#[utoipa::path(put, path = "/projects/{id}/settings", params(("id" = String, Path)), request_body = Settings, responses((status = 200, body = Settings)))]
pub(super) async fn save_settings(
    Person(gate, caller): Person,
    Id(id): Id<ProjectId>,
    Body(settings): Body<Settings>,
) -> Reply<Settings> {
    gate.save_settings(&caller, &id, settings).await.map(Json)
}

/// The standing approvals in force.
#[utoipa::path(get, path = "/projects/{id}/standing", params(("id" = String, Path)), responses((status = 200, body = Items<Standing>)))]
pub(super) async fn standing(Person(gate, caller): Person, Id(id): Id<ProjectId>) -> Reply<Items<Standing>> {
    gate.standing(&caller, &id).await.map(items)
}

/// Adds a standing approval for each rule.
#[utoipa::path(post, path = "/projects/{id}/standing", params(("id" = String, Path)), request_body = NewStanding, responses((status = 201, body = Items<Standing>)))]
pub(super) async fn add_standing(
    Person(gate, caller): Person,
    Id(id): Id<ProjectId>,
    Body(new): Body<NewStanding>,
) -> Created<Items<Standing>> {
    gate.add_standing(&caller, &id, &new).await.map(|items| created(Items { items }))
}

/// Revokes a standing approval.
#[utoipa::path(delete, path = "/standing/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn revoke_standing(Person(gate, caller): Person, Id(id): Id<StandingId>) -> Result<StatusCode> {
    gate.revoke_standing(&caller, &id).await.map(done)
}

/// Standing approvals that the history suggests, with the one that would have saved most prompts first.
#[utoipa::path(get, path = "/projects/{id}/suggestions", params(("id" = String, Path)), responses((status = 200, body = Items<Suggestion>)))]
pub(super) async fn suggestions(Person(gate, caller): Person, Id(id): Id<ProjectId>) -> Reply<Items<Suggestion>> {
    gate.suggestions(&caller, &id).await.map(items)
}
