//! The standing approvals in force, and revoking them.

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use super::live::{Listing, Live, Row, Source};
use super::parts::{Code, Control, LocalTime, PageHeader, Tone, shown};
use super::{Done, Failure, Section, Visit, sessions};
use crate::model::{Project, ProjectId, Role, Standing, StandingId};

pub(super) fn routes() -> Router {
    Router::new().route("/standing", get(page))
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Standing).await?;
    let about = "Rules that answer routine asks for you. They never outrank a deny or ask rule.";
    let body = move || view! { <PageHeader title="Standing approvals" about /><div class="panel"><Live listing /></div> }.into_any();
    Ok(visit.page(Section::Standing, "Standing approvals", body).await)
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let mut rows = Vec::new();
    for project in visit.projects().list(&visit.caller).await? {
        rows.extend(visit.gate().standing(&visit.caller, &project.id).await?.into_iter().map(|approval| row(approval, &project)));
    }
    let advice = "Choose “Approve, and stop asking” in the inbox, or accept a project’s suggestion.";
    Ok(Row::or_empty(rows, "No standing approvals", advice))
}

fn row(Standing { id, rule, session_id, expires_at, created_by, created_at, .. }: Standing, project: &Project) -> Row {
    let span = match (session_id, expires_at) {
        (Some(session), _) => view! { "For "<a href=sessions::url(&project.id, &session)>{sessions::short_name(&session)}</a> }.into_any(),
        (None, Some(time)) => view! { "Ends "<LocalTime time relative=true /> }.into_any(),
        (None, None) => "Always".into_any(),
    };
    let origin = shown(&format!(" · in {} · made by {created_by} ", project.name));
    let content = view! { <p><Code text=rule /></p><p class="muted text-sm one-line">{span}{origin}<LocalTime time=created_at relative=true /></p> };
    let revoke = Control::new("Revoke", RevokeStanding::PATH, &[("project", &project.id), ("id", &id)]).toned(Tone::Deny);
    Row::new(&id, content).with((project.role >= Role::Approver).then_some(revoke))
}

#[server(prefix = "/ui", endpoint = "revoke_standing")]
async fn revoke_standing(project: ProjectId, id: StandingId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let mut others = visit.gate().standing(&visit.caller, &project).await?;
    let revoked = others.extract_if(.., |approval| approval.id == id).last();
    visit.gate().revoke_standing(&visit.caller, &id).await?;
    let Some(revoked) = revoked else { return Ok(Done::notice("That approval had ended already.")) };
    let remains = match others.iter().any(|other| other.rule == revoked.rule) {
        true => "Another standing approval has the same rule, and still holds.",
        false if others.is_empty() => "It answers no more asks.",
        false => "Such calls ask again, unless another approval covers them.",
    };
    let undo = Control::new("Undo", RestoreStanding::PATH, &[("approval", &serde_json::json!(revoked).to_string())]);
    Ok(Done::notice(format!("Revoked `{}`. {remains}", revoked.rule)).undone_by(undo))
}

/// `approval` is the JSON of one that was revoked.
#[server(prefix = "/ui", endpoint = "restore_standing")]
async fn restore_standing(approval: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let approval: Standing = serde_json::from_str(&approval).map_err(Failure::invalid)?;
    visit.gate().restore_standing(&visit.caller, &approval).await?;
    Ok(Done::notice(format!("`{}` is in force again.", approval.rule)))
}
