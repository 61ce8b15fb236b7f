//! Every saved policy, with its author, what it changed, and a way back to it.

use axum::extract::{Path, Query};
use axum::response::Response;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use serde::Deserialize;
use sayso_model::{ProjectId, Revision, Role};
use sayso_policy::Policy;

use super::difference::policy_diff;
use super::views::{PolicyHeader, section_of};
use crate::ui::live::{Listing, Live, Row, Source};
use crate::ui::parts::{Badge, Control, LocalTime, Tone, shown};
use crate::ui::{Done, Failure, Visit};

const PAGE: usize = 20;

#[derive(Deserialize)]
pub(super) struct Start {
    /// The newest revision to show.
    from: Option<i64>,
}

pub(super) async fn numbered(visit: &Visit, project: &ProjectId, number: i64) -> Result<Revision, Failure> {
    let found = visit.projects().revisions(&visit.caller, project, number, 1).await?.pop();
    found.filter(|found| found.number == number).ok_or_else(|| Failure::not_found(format!("There is no revision {number}.")))
}

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>, Query(start): Query<Start>) -> Result<Response, Failure> {
    let (project, section) = (visit.projects().get(&visit.caller, &id).await?, section_of(&id));
    let listing = Listing::read(&visit, Source::Revisions(id, start.from)).await?;
    let body = move || view! { <PolicyHeader project at="/revisions" /><div class="narrow"><Live listing /></div> }.into_any();
    Ok(visit.page(section, "Revisions", body).await)
}

pub(in crate::ui) async fn revisions(visit: &Visit, id: &ProjectId, newest: Option<i64>) -> Result<Vec<Row>, Failure> {
    let may_restore = visit.projects().get(&visit.caller, id).await?.role == Role::Owner;
    let current = visit.projects().policy(&visit.caller, id).await?;
    // One more than a page, to tell what the last changed.
    let all = visit.projects().revisions(&visit.caller, id, newest.unwrap_or(current.number), PAGE as u32 + 1).await?;
    let row = |(place, revision): (usize, &Revision)| {
        let restore = restore_control("Restore", id, revision.number, current.number).enabled(revision.policy != current.policy);
        Row::new(revision.number, card(revision, all.get(place + 1), &current)).with(may_restore.then_some(restore))
    };
    let older = all.get(PAGE).map(|next| Row::new("older", view! { <a class="button" href=format!("?from={}", next.number)>"Older"</a> }));
    Ok(all.iter().take(PAGE).enumerate().map(row).chain(older).collect())
}

fn card(revision: &Revision, before: Option<&Revision>, current: &Revision) -> AnyView {
    let state = if revision.number == current.number { "in force" } else { "same as in force" };
    let badge = (revision.policy == current.policy).then(|| view! { <Badge tone=Tone::Allow text=state /> });
    let note = |text: &'static str| view! { <p class="hint p-4">{text}</p> }.into_any();
    let changes = match before {
        None if revision.policy == Policy::default() => note("The empty policy, which allows everything."),
        None => policy_diff(&Policy::default(), &revision.policy),
        Some(before) if before.policy == revision.policy => note("Saved with no change."),
        Some(before) => policy_diff(&before.policy, &revision.policy),
    };
    view! {
        <section class="panel">
            <header>
                <div class="flex items-center gap-2"><h2>{format!("Revision {}", revision.number)}</h2>{badge}</div>
                <p class="muted text-sm">{format!("{} · ", shown(&revision.author))}<LocalTime time=revision.created_at.clone() /></p>
            </header>
            <div class="flush">{changes}</div>
        </section>
    }
    .into_any()
}

/// Saves the revision `number` again, provided that `based_on` is still in force.
pub(in crate::ui) fn restore_control(label: &str, project: &ProjectId, number: i64, based_on: i64) -> Control {
    Control::new(label, RestorePolicy::PATH, &[("project", project), ("number", &number.to_string()), ("based_on", &based_on.to_string())])
}

#[server(prefix = "/ui", endpoint = "restore_policy")]
async fn restore_policy(project: ProjectId, based_on: i64, number: i64) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let old = numbered(&visit, &project, number).await?;
    let new = visit.projects().save_policy(&visit.caller, &project, &old.policy, Some(based_on)).await?;
    Ok(Done::notice(format!("Restored revision {number} as revision {new}.")).undone_by(restore_control("Undo", &project, based_on, new)))
}
