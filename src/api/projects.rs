//! Projects, with their checkouts, settings and standing approvals.

use axum::Json;
use axum::http::StatusCode;

use super::{Created, Person, Reply, created, done, items};
use crate::error::Result;
use crate::insight::Suggestion;
use crate::model::{
    Items, NewOrigin, NewStanding, Project, ProjectId, ProjectSetup, Settings, Standing, StandingId, UnclaimedOrigin,
};
use crate::web::extract::{Body, Id, Query};

/// The projects that the caller has a role in.
#[utoipa::path(get, path = "/projects", responses((status = 200, body = Items<Project>)))]
pub(super) async fn list(Person(server, caller): Person) -> Reply<Items<Project>> {
    server.projects.list(&caller).await.map(items)
}

/// Adds a project, whose policy is a starter's or `{}`.
#[utoipa::path(post, path = "/projects", request_body = ProjectSetup, responses((status = 201, body = Project)))]
pub(super) async fn add(Person(server, caller): Person, Body(new): Body<ProjectSetup>) -> Created<Project> {
    server.projects.add_by_any_name(&caller, &new).await.map(created)
}

/// One project.
#[utoipa::path(get, path = "/projects/{id}", params(("id" = String, Path)), responses((status = 200, body = Project)))]
pub(super) async fn one(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Reply<Project> {
    server.projects.get(&caller, &id).await.map(Json)
}

/// Gives the project a checkout, by its git remote. 409 if another project owns it.
#[utoipa::path(post, path = "/projects/{id}/origins", params(("id" = String, Path)), request_body = NewOrigin, responses((status = 204)))]
pub(super) async fn add_origin(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    Body(new): Body<NewOrigin>,
) -> Result<StatusCode> {
    server.projects.add_origin(&caller, &id, &new.origin).await.map(done)
}

/// Lets a checkout fall to the catch-all project again.
#[utoipa::path(delete, path = "/projects/{id}/origins", params(("id" = String, Path), ("origin" = String, Query)), responses((status = 204)))]
pub(super) async fn remove_origin(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    Query(named): Query<NewOrigin>,
) -> Result<StatusCode> {
    server.projects.remove_origin(&caller, &id, &named.origin).await.map(done)
}

/// The checkouts whose calls have gone to the catch-all project, the latest first.
#[utoipa::path(get, path = "/unclaimed-origins", responses((status = 200, body = Items<UnclaimedOrigin>)))]
pub(super) async fn unclaimed_origins(Person(server, caller): Person) -> Reply<Items<UnclaimedOrigin>> {
    server.projects.unclaimed_origins(&caller).await.map(items)
}

/// What the project sets beside its policy.
#[utoipa::path(get, path = "/projects/{id}/settings", params(("id" = String, Path)), responses((status = 200, body = Settings)))]
pub(super) async fn settings(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Reply<Settings> {
    server.projects.settings(&caller, &id).await.map(Json)
}

/// Replaces the project's settings.
#[utoipa::path(put, path = "/projects/{id}/settings", params(("id" = String, Path)), request_body = Settings, responses((status = 200, body = Settings)))]
pub(super) async fn save_settings(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    Body(settings): Body<Settings>,
) -> Reply<Settings> {
    server.projects.save_settings(&caller, &id, settings).await.map(Json)
}

/// The standing approvals in force.
#[utoipa::path(get, path = "/projects/{id}/standing", params(("id" = String, Path)), responses((status = 200, body = Items<Standing>)))]
pub(super) async fn standing(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Reply<Items<Standing>> {
    server.gate.standing(&caller, &id).await.map(items)
}

/// Adds a standing approval for each rule.
#[utoipa::path(post, path = "/projects/{id}/standing", params(("id" = String, Path)), request_body = NewStanding, responses((status = 201, body = Items<Standing>)))]
pub(super) async fn add_standing(
    Person(server, caller): Person,
    Id(id): Id<ProjectId>,
    Body(new): Body<NewStanding>,
) -> Created<Items<Standing>> {
    server.gate.add_standing(&caller, &id, &new).await.map(|items| created(Items { items }))
}

/// Revokes a standing approval.
#[utoipa::path(delete, path = "/standing/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn revoke_standing(Person(server, caller): Person, Id(id): Id<StandingId>) -> Result<StatusCode> {
    server.gate.revoke_standing(&caller, &id).await.map(done)
}

/// Standing approvals that the history suggests, with the one that would have saved most prompts first.
#[utoipa::path(get, path = "/projects/{id}/suggestions", params(("id" = String, Path)), responses((status = 200, body = Items<Suggestion>)))]
pub(super) async fn suggestions(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Reply<Items<Suggestion>> {
    server.insight.suggestions(&caller, &id).await.map(items)
}
