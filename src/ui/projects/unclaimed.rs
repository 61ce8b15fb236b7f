//! The checkouts that have fallen to the catch-all project, and making one a project of its own.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{ProjectId, ProjectSetup, UnclaimedOrigin};

use crate::ui::live::Row;
use crate::ui::parts::{Code, Control, LocalTime, shown};
use crate::ui::{Done, Failure, Visit};

pub(in crate::ui) async fn unclaimed(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let row = |UnclaimedOrigin { origin, root, machine, last_seen_at, .. }| {
        let claim = Control::new("Make it a project", ClaimOrigin::PATH, &[("origin", &origin)]);
        let place = shown(&[root, machine].into_iter().flatten().collect::<Vec<_>>().join(" on "));
        let content = view! {
            <p class="one-line"><Code text=origin.clone() /></p>
            <p class="muted text-sm one-line">{place}" · last call "<LocalTime time=last_seen_at relative=true /></p>
        };
        Row::new(origin, content).with(visit.owns_all().then_some(claim))
    };
    let rows = visit.projects().unclaimed_origins(&visit.caller).await?.into_iter().map(row).collect();
    Ok(Row::or_empty(rows, "No such directory yet", "One is listed here once an agent has worked in it."))
}

/// The new project starts with the catch-all's policy, so that the click itself loosens nothing.
#[server(prefix = "/ui", endpoint = "claim_origin")]
async fn claim_origin(origin: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let (projects, caller) = (visit.projects(), &visit.caller);
    let taken: Vec<_> = projects.list(caller).await?.into_iter().map(|project| project.name.to_lowercase()).collect();
    let last_part = origin.rsplit(['/', ':']).find(|part| !part.is_empty()).unwrap_or(&origin);
    let name = if taken.contains(&last_part.to_lowercase()) { &origin } else { last_part }.to_owned();
    let project = projects.add(caller, &ProjectSetup { name, starter: Some(super::RECOMMENDED.to_owned()), origin: Some(origin) }).await?;
    let inherited = projects.policy(caller, &ProjectId::catch_all()).await?.policy;
    if inherited != projects.policy(caller, &project.id).await?.policy {
        projects.save_policy(caller, &project.id, &inherited, Some(project.revision)).await?;
    }
    Ok(Done::notice("It is a project now, with the policy that it had.").then_go(format!("/projects/{}", project.id)))
}
