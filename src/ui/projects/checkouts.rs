//! Checkouts: listing those of the catch-all, making one a project, and moving one between projects.

use axum::extract::Query;
use axum::response::Response;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sayso_model::{NewOrigin, Project, ProjectId, Settings, UnclaimedOrigin};

use crate::ui::editor::sentence_under;
use crate::ui::live::Row;
use crate::ui::parts::{Button, Code, Control, Form, LocalTime, Notice, PageHeader, Panel, Tone, listed, shown};
use crate::ui::{Done, Failure, Section, Visit};

/// The link to the page that moves a checkout.
pub(super) fn move_link(origin: &str) -> AnyView {
    let href = format!("/checkout?origin={}", utf8_percent_encode(origin, NON_ALPHANUMERIC));
    view! { <a href=href>"Move"<span class="visually-hidden">{format!(" {}", shown(origin))}</span></a> }.into_any()
}

/// Names those who could no longer run agents in a checkout that moved. With no `to`, it moves to a new project.
async fn access_warning(visit: &Visit, from: &ProjectId, to: Option<&ProjectId>) -> Result<Option<String>, Failure> {
    let people = visit.accounts().people(&visit.caller).await?;
    let losing = people.iter().filter(|person| person.roles.may_run_agents(Some(from)) && !person.roles.may_run_agents(to));
    let names = Vec::from_iter(losing.map(|person| shown(&person.name)));
    Ok((!names.is_empty()).then(|| format!("Calls of the agents of {} will be denied there, until you give them the role approver in that project.", listed(&names))))
}

pub(in crate::ui) async fn unclaimed(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let warning = if visit.owns_all() { access_warning(visit, &ProjectId::catch_all(), None).await? } else { None };
    let row = |UnclaimedOrigin { origin, root, machine, last_seen_at, .. }| {
        let mut claim = Control::new("Make it a project", ClaimOrigin::PATH, &[("origin", &origin)]);
        if let Some(warning) = &warning {
            claim = claim.confirmed_by(format!("Make {} a project? {warning}", shown(&origin)));
        }
        let place = shown(&[root, machine].into_iter().flatten().collect::<Vec<_>>().join(" on "));
        let place = if place.is_empty() { "a private checkout".to_owned() } else { place };
        let link = visit.owns_all().then(|| view! { {move_link(&origin)}" · " });
        let content = view! {
            <p class="one-line"><Code text=origin.clone() /></p>
            <p class="muted text-sm one-line">{link}{place}" · last call "<LocalTime time=last_seen_at relative=true /></p>
        };
        Row::new(origin, content).with(visit.owns_all().then_some(claim))
    };
    let rows = visit.projects().unclaimed_origins(&visit.caller).await?.into_iter().map(row).collect();
    Ok(Row::or_empty(rows, "No such directory yet", "One is listed here once an agent has worked in it."))
}

/// Lists the projects that a checkout could move to, each with what would change.
pub(super) async fn page(visit: Visit, Query(NewOrigin { origin }): Query<NewOrigin>) -> Result<Response, Failure> {
    visit.caller.everywhere(sayso_model::Role::Owner)?;
    let (projects, caller) = (visit.projects(), &visit.caller);
    let all = projects.list(caller).await?;
    let owner = all.iter().find(|project| project.origins.contains(&origin)).or_else(|| all.iter().find(|project| project.catch_all));
    let owner = owner.ok_or_else(|| Failure::not_found("There is no such checkout."))?;
    let settings = projects.settings(caller, &owner.id).await?;
    let (mut targets, baseline) = (Vec::new(), super::baseline(&visit).await?);
    for project in all.iter().filter(|project| project.id != owner.id && project.archived_at.is_none()) {
        let mut warnings = Vec::from_iter(access_warning(&visit, &owner.id, Some(&project.id)).await?);
        warnings.extend(settings_warning(&settings, &projects.settings(caller, &project.id).await?));
        targets.push((project.clone(), sentence_under(&baseline, &projects.policy(caller, &project.id).await?.policy), warnings));
    }
    let about = format!("It is in {} now. Paused sessions stay paused. The other project’s policy, settings and standing approvals apply from the next call.", shown(&owner.name));
    let body = move || {
        let none = targets.is_empty().then(|| view! { <li class="row muted">"There is no other project."</li> });
        let rows = targets.into_iter().map(|(project, policy, warnings)| target(&origin, project, policy, warnings)).collect_view();
        view! {
            <PageHeader title="Move a checkout" />
            <div class="narrow"><Panel title=shown(&origin) about><ul>{rows}{none}</ul></Panel></div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Projects, "Move a checkout", body).await)
}

/// Names the protections that `from` has and `to` lacks.
fn settings_warning(from: &Settings, to: &Settings) -> Option<String> {
    let protections = |settings: &Settings| {
        [
            (settings.omit_prompts, "keep prompts off the server"),
            (settings.dashboard_answers_only, "take answers only from the dashboard"),
            (settings.only_owners_approve_for_all, "keep wide approvals to owners"),
            (!settings.watching, "have the gate on"),
            (settings.webhook.is_some(), "announce asks by a webhook"),
        ]
    };
    let lost = protections(from).into_iter().zip(protections(to)).filter(|((had, _), (has, _))| *had && !has);
    let lost = Vec::from_iter(lost.map(|((_, what), _)| what));
    (!lost.is_empty()).then(|| format!("That project does not {}.", lost.join(", or ")))
}

fn target(origin: &str, project: Project, policy: String, warnings: Vec<String>) -> AnyView {
    let with = [("origin", origin.to_owned()), ("project", project.id.to_string())];
    let label = format!("{} {}", if project.catch_all { "Take it back to" } else { "Give it to" }, shown(&project.name));
    let warnings = warnings.into_iter().map(|text| view! { <Notice tone=Tone::Ask>{text}</Notice> }).collect_view();
    view! {
        <li class="row">
            <div class="flex flex-col gap-2">
                <p class="font-medium">{shown(&project.name)}</p>
                <p class="muted text-sm">{policy}</p>
                {warnings}
                <Form action=MoveOrigin::PATH with inline=true><Button>{label}</Button></Form>
            </div>
        </li>
    }
    .into_any()
}

#[server(prefix = "/ui", endpoint = "claim_origin")]
async fn claim_origin(origin: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let project = visit.projects().add_for_checkout(&visit.caller, &origin).await?;
    let warning = access_warning(&visit, &ProjectId::catch_all(), Some(&project.id)).await?.unwrap_or_default();
    let notice = format!("It is a project now, with the policy, settings and standing approvals that it had. {warning}");
    Ok(Done::notice(notice.trim_end()).then_go(format!("/projects/{}", project.id)))
}

#[server(prefix = "/ui", endpoint = "move_origin")]
async fn move_origin(origin: String, project: ProjectId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.projects().move_origin(&visit.caller, &origin, &project).await?;
    Ok(Done::notice(format!("`{origin}` is in this project now.")).then_go(format!("/projects/{project}")))
}
