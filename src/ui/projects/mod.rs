//! The list of projects, and each one's overview, agents and settings.

mod agents;
mod checkouts;
mod overview;
mod settings;
mod webhook;

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

pub(super) use self::overview::last_week;
pub(super) use self::settings::change as change_settings;
pub(super) use self::webhook::deliveries;
pub(super) use self::checkouts::unclaimed;
use super::editor::sentence_under;
use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Button, Field, Form, LocalTime, Notice, PageHeader, Panel, Tone, shown};
use super::{Done, Failure, Section, Visit};
use sayso_model::{Project, ProjectId, ProjectSetup, Role};
use sayso_policy::{Policy, starters};

/// The starter that a new project gets unless someone chooses another.
const RECOMMENDED: &str = "recommended";

pub(super) fn routes() -> Router {
    Router::new()
        .route("/projects", get(page))
        .route("/checkout", get(checkouts::page))
        .route("/projects/{id}", get(overview::page))
        .route("/projects/{id}/agents", get(agents::page))
        .route("/projects/{id}/settings", get(settings::page))
}

pub(super) async fn allows_everything(visit: &Visit, project: &ProjectId) -> Result<bool, Failure> {
    Ok(visit.projects().policy(&visit.caller, project).await?.policy.allows_everything())
}

pub(super) async fn baseline(visit: &Visit) -> Result<Policy, Failure> {
    Ok(visit.projects().policy(&visit.caller, &ProjectId::baseline()).await?.policy)
}

/// Says that the baseline also applies, unless it allows everything.
pub(super) fn baseline_note(baseline: &Policy) -> Option<AnyView> {
    let note = || view! { <p class="hint"><a href="/projects/baseline/policy">"The baseline"</a>" also holds, and may be stricter."</p> }.into_any();
    (!baseline.allows_everything()).then(note)
}

/// Why the project's webhook is failing, if it is and the reader may know.
async fn webhook_failure(visit: &Visit, project: &Project) -> Result<Option<String>, Failure> {
    if project.role < Role::Owner {
        return Ok(None);
    }
    let deliveries = visit.projects().deliveries(&visit.caller, &project.id).await?;
    Ok(deliveries.failure.filter(|_| deliveries.failed_at > deliveries.delivered_at))
}

/// A notice for each of those projects whose webhook is failing.
pub(super) async fn webhook_notices(visit: &Visit, projects: &[Project]) -> Result<Vec<AnyView>, Failure> {
    let mut notices = Vec::new();
    for project in projects {
        if let Some(cause) = webhook_failure(visit, project).await? {
            let (text, href) = (shown(&format!("The webhook of {} is failing: {cause}. ", project.name)), format!("/projects/{}/settings", project.id));
            notices.push(view! { <Notice tone=Tone::Deny>{text}<a href=href>"Check its address"</a></Notice> }.into_any());
        }
    }
    Ok(notices)
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Projects).await?;
    let may_add = visit.owns_all();
    let archived = visit.projects().list(&visit.caller).await?.into_iter().filter(|project| project.archived_at.is_some());
    let archived = Vec::from_iter(archived);
    let body = move || {
        view! {
            <PageHeader title="Projects" about="Each project has one policy, which holds for all of its agents.">
                <div class="phone-only"><a class="button" href="/projects/baseline/policy">"Baseline"</a><a class="button" href="/machines">"Machines"</a></div>
            </PageHeader>
            <div class="panel"><Live listing /></div>
            {may_add.then(add)}
            {(!archived.is_empty()).then(|| archive(archived))}
        }
        .into_any()
    };
    Ok(visit.page(Section::Projects, "Projects", body).await)
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let (mut rows, baseline) = (Vec::new(), baseline(visit).await?);
    for project in visit.projects().active(&visit.caller).await? {
        rows.push(row(&project, &visit.projects().policy(&visit.caller, &project.id).await?.policy, &baseline));
    }
    let advice = if visit.owns_all() { "Run “sayso install”, or add one below." } else { "Ask an owner to give you a role in one." };
    Ok(Row::or_empty(rows, "No projects yet", advice))
}

fn row(Project { id, name, catch_all, watching, .. }: &Project, policy: &Policy, baseline: &Policy) -> Row {
    let content = view! {
        <p class="flex flex-wrap items-center gap-2">
            <a class="plain-link font-medium" href=format!("/projects/{id}")>{shown(name)}</a>
            {catch_all.then(|| view! { <Badge tone=Tone::Accent text="every other directory" /> })}
            {watching.then(|| view! { <Badge tone=Tone::Ask text="only watched" /> })}
            {(policy.allows_everything() && baseline.allows_everything()).then(|| view! { <Badge tone=Tone::Ask text="allows everything" /> })}
        </p>
        <a class="plain-link muted text-sm one-line block" href=format!("/projects/{id}/policy")>{sentence_under(baseline, policy)}</a>
    };
    Row::new(id, content)
}

fn archive(projects: Vec<Project>) -> AnyView {
    let rows = projects.into_iter().map(|Project { id, name, role, archived_at, .. }| {
        let restore = (role == Role::Owner).then(|| settings::restore_form(&id));
        view! {
            <li class="row">
                <div>
                    <a class="plain-link font-medium" href=format!("/history?project={id}")>{shown(&name)}</a>
                    <p class="muted text-sm">"Archived "{archived_at.map(|time| view! { <LocalTime time relative=true /> })}</p>
                </div>
                {restore}
            </li>
        }
    });
    let rows = rows.collect_view();
    view! { <Panel title="Archived" about="These take no calls. Their history is whole."><ul>{rows}</ul></Panel> }.into_any()
}

fn add() -> AnyView {
    let options = starters().into_iter().map(|starter| view! { <option value=starter.id selected={starter.id == RECOMMENDED}>{starter.name}</option> });
    let options = options.collect_view();
    view! {
        <Panel title="Add a project" about="Or run “sayso project add” in its directory.">
            <div class="p-4">
                <Form action=AddProject::PATH inline=true>
                    <Field label="Name"><input name="name" autocomplete="off" required /></Field>
                    <Field label="First policy"><select name="starter">{options}<option value="">"None: allow everything"</option></select></Field>
                    <Button tone=Tone::Accent>"Add the project"</Button>
                </Form>
            </div>
        </Panel>
    }
    .into_any()
}

#[server(prefix = "/ui", endpoint = "add_project")]
async fn add_project(name: String, starter: Option<String>) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let setup = ProjectSetup { name, starter: starter.filter(|id| !id.is_empty()), ..ProjectSetup::default() };
    Ok(Done::go(format!("/projects/{}", visit.projects().add(&visit.caller, &setup).await?.id)))
}
