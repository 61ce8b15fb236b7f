//! A project's settings: whether it is only watched, who reads and answers its asks and where,
//! what is kept of its sessions, its name, and archiving it.

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Project, ProjectId, Settings};

use super::webhook;
use crate::ui::layout::{ProjectHeader, ProjectTab};
use crate::ui::live::{Listing, Source};
use crate::ui::parts::{Button, Choice, Field, Form, Panel, Tone, shown};
use crate::ui::watch::SetWatching;
use crate::ui::{Done, Failure, Section, Visit};

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let settings = visit.projects().settings(&visit.caller, &id).await?;
    let deliveries = Listing::read(&visit, Source::Deliveries(id.clone())).await?;
    let title = format!("Settings of {}", project.name);
    let is_unannounced = project.catch_all && !settings.open_to_team && visit.caller.is_on_team();
    let body = move || {
        let sharing = project.catch_all.then(|| SHARING.panel(&id, settings.open_to_team));
        let (name, archiving) = (name(&id, project.name.clone()), (!project.catch_all).then(|| archiving(&project)));
        view! {
            <ProjectHeader project tab=ProjectTab::Settings />
            <div class="stack narrow">
                {WATCHING.panel(&id, settings.watching)}{sharing}
                {webhook::panel(&id, settings.webhook, is_unannounced, deliveries)}{ANSWERS.panel(&id, settings.dashboard_answers_only)}
                {REACH.panel(&id, settings.only_owners_approve_for_all)}
                {PROMPTS.panel(&id, settings.omit_prompts)}{name}{archiving}
            </div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Projects, &title, body).await)
}

/// A setting that is on or off, in a panel of its own.
struct Switch {
    title: &'static str,
    action: &'static str,
    field: &'static str,
    label: &'static str,
    hint: &'static str,
    button: &'static str,
}

const WATCHING: Switch = Switch {
    title: "The gate",
    action: SetWatching::PATH,
    field: "watching",
    label: "Only watch this project",
    hint: "Calls are judged, logged and saved for undo, but none is blocked, confined or approved. The baseline and a pause still hold, and so does the gate for MCP’s tools.",
    button: "Set the gate",
};

const SHARING: Switch = Switch {
    title: "Who reads these calls",
    action: SaveSharing::PATH,
    field: "open",
    label: "Open them to the team, from now on",
    hint: "Everyone with a role here then reads what people’s agents do in any directory, with the text that they write to files. Earlier calls stay private.",
    button: "Set who reads",
};

const ANSWERS: Switch = Switch {
    title: "Where asks are answered",
    action: SaveAnswering::PATH,
    field: "dashboard_only",
    label: "Never ask in an MCP client’s own conversation",
    hint: "There, Sayso cannot tell whether a person answered or the client did.",
    button: "Save",
};

const REACH: Switch = Switch {
    title: "Standing approvals",
    action: SaveReach::PATH,
    field: "only_owners",
    label: "Only owners may approve for everyone’s agents",
    hint: "An approver’s are then for their own agents. Those in force stay until they are revoked.",
    button: "Save who may",
};

const PROMPTS: Switch = Switch {
    title: "What people ask their agents to do",
    action: SavePrompts::PATH,
    field: "omit",
    label: "Keep prompts off the server",
    hint: "Hooks then send none, and cards and sessions show no task.",
    button: "Save this choice",
};

impl Switch {
    fn panel(self, id: &ProjectId, checked: bool) -> AnyView {
        let (Self { title, action, field, label, hint, button }, with) = (self, [("project", id.to_string())]);
        view! {
            <Panel title>
                <div class="p-4">
                    <Form action with>
                        <Choice kind="checkbox" name=field value="true" checked label hint />
                        <p><Button>{button}</Button></p>
                    </Form>
                </div>
            </Panel>
        }
        .into_any()
    }
}

fn name(id: &ProjectId, name: String) -> AnyView {
    let with = [("project", id.to_string())];
    view! {
        <div class="panel p-4">
            <Form action=RenameProject::PATH with inline=true>
                <Field label="Project name"><input name="name" value=name autocomplete="off" required /></Field>
                <Button>"Rename"</Button>
            </Form>
        </div>
    }
    .into_any()
}

fn archiving(project: &Project) -> AnyView {
    let form = if project.archived_at.is_some() {
        restore_form(&project.id)
    } else {
        let with = [("project", project.id.to_string()), ("archived", "true".to_owned())];
        let confirm = format!("Archive {}? Every call of its agents is denied until it is restored.", shown(&project.name));
        view! { <Form action=SetArchived::PATH with confirm inline=true><Button tone=Tone::Deny>"Archive this project"</Button></Form> }.into_any()
    };
    let about = "An archived project leaves the lists and takes no calls. It keeps its history, policy and tokens.";
    view! { <Panel title="Archiving" about><div class="p-4">{form}</div></Panel> }.into_any()
}

pub(super) fn restore_form(id: &ProjectId) -> AnyView {
    let with = [("project", id.to_string()), ("archived", "false".to_owned())];
    view! { <Form action=SetArchived::PATH with inline=true><Button>"Restore"</Button></Form> }.into_any()
}

#[server(prefix = "/ui", endpoint = "rename_project")]
async fn rename_project(project: ProjectId, name: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.projects().rename(&visit.caller, &project, &name).await?;
    Ok(Done::go(format!("/projects/{project}/settings")))
}

pub(in crate::ui) async fn change(project: &ProjectId, edit: impl FnOnce(&mut Settings)) -> Result<(), Failure> {
    let visit = Visit::current()?;
    let mut settings = visit.projects().settings(&visit.caller, project).await?;
    edit(&mut settings);
    visit.projects().save_settings(&visit.caller, project, settings).await?;
    Ok(())
}

#[server(prefix = "/ui", endpoint = "set_archived")]
async fn set_archived(project: ProjectId, archived: bool) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.projects().set_archived(&visit.caller, &project, archived).await?;
    Ok(Done::notice(if archived { "Archived." } else { "Restored. Its tokens work again." }).then_go("/projects"))
}

#[server(prefix = "/ui", endpoint = "save_sharing")]
async fn save_sharing(project: ProjectId, open: Option<bool>) -> Result<Done, Failure> {
    let open = open.unwrap_or(false);
    change(&project, |settings| settings.open_to_team = open).await?;
    let notice = if open { "The team reads these calls from now on." } else { "These calls are private from now on." };
    Ok(Done::notice(notice).then_go(format!("/projects/{project}/settings")))
}

#[server(prefix = "/ui", endpoint = "save_reach")]
async fn save_reach(project: ProjectId, only_owners: Option<bool>) -> Result<Done, Failure> {
    change(&project, |settings| settings.only_owners_approve_for_all = only_owners.unwrap_or(false)).await?;
    Ok(Done::notice("Saved."))
}

#[server(prefix = "/ui", endpoint = "save_answering")]
async fn save_answering(project: ProjectId, dashboard_only: Option<bool>) -> Result<Done, Failure> {
    change(&project, |settings| settings.dashboard_answers_only = dashboard_only.unwrap_or(false)).await?;
    Ok(Done::notice("Saved."))
}

#[server(prefix = "/ui", endpoint = "save_prompts")]
async fn save_prompts(project: ProjectId, omit: Option<bool>) -> Result<Done, Failure> {
    change(&project, |settings| settings.omit_prompts = omit.unwrap_or(false)).await?;
    Ok(Done::notice("Saved."))
}
