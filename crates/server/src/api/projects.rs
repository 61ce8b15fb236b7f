//! Projects, with their checkouts, settings and standing approvals.

use axum::Json;
use axum::http::StatusCode;
use sayso_model::{
    CallCount, Deliveries, Items, NewOrigin, NewStanding, Project, ProjectId, ProjectSetup, Settings, Standing,
    StandingId, StandingIds, UnclaimedOrigin,
};
use serde::Deserialize;

use super::{Created, Person, Reply, created, done, items};
use crate::error::Result;
use crate::insight::Suggestion;
use crate::web::extract::{Body, Id, Query};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Which {
    /// Lists the archived ones too.
    #[serde(default)]
    archived: bool,
}

/// The projects that the caller has a role in.
#[utoipa::path(get, path = "/projects", params(Which), responses((status = 200, body = Items<Project>)))]
pub(super) async fn list(Person(server, caller): Person, Query(which): Query<Which>) -> Reply<Items<Project>> {
    let projects = &server.projects;
    if which.archived { projects.list(&caller).await } else { projects.active(&caller).await }.map(items)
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

/// Archives a project: it keeps its history, and refuses every call.
#[utoipa::path(delete, path = "/projects/{id}", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn archive(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Result<StatusCode> {
    server.projects.set_archived(&caller, &id, true).await.map(done)
}

/// Restores an archived project, whose tokens then work again.
#[utoipa::path(post, path = "/projects/{id}/restore", params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn unarchive(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Result<StatusCode> {
    server.projects.set_archived(&caller, &id, false).await.map(done)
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

/// How many calls each person's agents made in the catch-all in the last week, private ones too.
#[utoipa::path(get, path = "/catch-all-counts", responses((status = 200, body = Items<CallCount>)))]
pub(super) async fn catch_all_counts(Person(server, caller): Person) -> Reply<Items<CallCount>> {
    server.insight.catch_all_counts(&caller).await.map(items)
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

/// The last delivery to the project's webhook, and the last failure.
#[utoipa::path(get, path = "/projects/{id}/deliveries", params(("id" = String, Path)), responses((status = 200, body = Deliveries)))]
pub(super) async fn deliveries(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Reply<Deliveries> {
    server.projects.deliveries(&caller, &id).await.map(Json)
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
    server.gate.revoke_standing(&caller, &[id]).await.map(drop).map(done)
}

/// Revokes several standing approvals, or none of them if the caller may not revoke one.
#[utoipa::path(post, path = "/standing/revoke", request_body = StandingIds, responses((status = 204)))]
pub(super) async fn revoke_many(Person(server, caller): Person, Body(named): Body<StandingIds>) -> Result<StatusCode> {
    server.gate.revoke_standing(&caller, &named.ids).await.map(drop).map(done)
}

/// Standing approvals that the history suggests, with the one that would have saved most prompts first.
#[utoipa::path(get, path = "/projects/{id}/suggestions", params(("id" = String, Path)), responses((status = 200, body = Items<Suggestion>)))]
pub(super) async fn suggestions(Person(server, caller): Person, Id(id): Id<ProjectId>) -> Reply<Items<Suggestion>> {
    server.insight.suggestions(&caller, &id).await.map(items)
}
