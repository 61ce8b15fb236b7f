//! A project's settings: its webhook, where its asks may be answered, and what is kept of its sessions.

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use crate::model::{ProjectId, Settings, Webhook, WebhookFormat};
use crate::ui::layout::{ProjectHeader, ProjectTab};
use crate::ui::parts::{Button, Choice, Field, Form, Panel, Snippet, Tone};
use crate::ui::{Done, Failure, Section, Visit};

const FORMATS: [(WebhookFormat, &str, &str, &str); 3] = [
    (WebhookFormat::Slack, "slack", "Slack", "The URL of an incoming webhook: https://hooks.slack.com/services/…"),
    (WebhookFormat::Ntfy, "ntfy", "ntfy", "The URL of a topic that nobody can guess: https://ntfy.sh/…"),
    (WebhookFormat::Json, "json", "JSON", "Any URL. It is sent the ask, with a signature."),
];

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let settings = visit.projects().settings(&visit.caller, &id).await?;
    let title = format!("Settings of {}", project.name);
    let body = move || {
        let name = name(&id, project.name.clone());
        view! {
            <ProjectHeader project tab=ProjectTab::Settings />
            <div class="stack narrow">
                {webhook(&id, settings.webhook)}{answers(&id, settings.dashboard_answers_only)}{prompts(&id, settings.omit_prompts)}{name}
            </div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Projects, &title, body).await)
}

fn webhook(id: &ProjectId, saved: Option<Webhook>) -> AnyView {
    let with = [("project", id.to_string())];
    let chosen = saved.as_ref().map_or(WebhookFormat::Slack, |webhook| webhook.format);
    let formats = FORMATS.map(
        |(format, value, label, hint)| view! { <Choice name="format" value label hint checked={format == chosen} /> },
    );
    let formats = Vec::from(formats);
    let url = saved.as_ref().map(|webhook| webhook.url.clone());
    let secret = saved.map(|webhook| {
        let with = with.clone();
        view! {
            <div class="flex flex-col gap-2 px-4 pb-4" id="secret">
                <p class="label">"Signing secret"</p>
                <Snippet text=webhook.secret />
                <Form action=TestWebhook::PATH with inline=true><Button>"Send a test"</Button></Form>
            </div>
        }
        .into_any()
    });
    view! {
        <Panel title="Webhook" about="Announces each ask with a link to its card. It never holds up a decision.">
            <div class="p-4">
                <Form action=SaveWebhook::PATH with>
                    <fieldset class="flex flex-col gap-2">
                        <legend class="label mb-1">"Format"</legend>{formats}
                    </fieldset>
                    <Field label="URL" hint="Leave it empty for no webhook.">
                        <input type="url" name="url" value=url autocomplete="off" />
                    </Field>
                    <p><Button tone=Tone::Accent>"Save the webhook"</Button></p>
                </Form>
            </div>
            {secret}
        </Panel>
    }
    .into_any()
}

fn answers(id: &ProjectId, checked: bool) -> AnyView {
    let with = [("project", id.to_string())];
    view! {
        <Panel title="Where asks are answered">
            <div class="p-4">
                <Form action=SaveAnswering::PATH with>
                    <Choice
                        kind="checkbox"
                        name="dashboard_only"
                        value="true"
                        checked
                        label="Never ask in an MCP client’s own conversation"
                        hint="There, Sayso cannot tell whether a person answered or the client did."
                    />
                    <p><Button>"Save"</Button></p>
                </Form>
            </div>
        </Panel>
    }
    .into_any()
}

fn prompts(id: &ProjectId, checked: bool) -> AnyView {
    let with = [("project", id.to_string())];
    view! {
        <Panel title="What people ask their agents to do">
            <div class="p-4">
                <Form action=SavePrompts::PATH with>
                    <Choice
                        kind="checkbox"
                        name="omit"
                        value="true"
                        checked
                        label="Keep prompts off the server"
                        hint="Hooks then send none, and cards and sessions show no task."
                    />
                    <p><Button>"Save this choice"</Button></p>
                </Form>
            </div>
        </Panel>
    }
    .into_any()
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

#[server(prefix = "/ui", endpoint = "rename_project")]
async fn rename_project(project: ProjectId, name: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.projects().rename(&visit.caller, &project, &name).await?;
    Ok(Done::go(format!("/projects/{project}/settings")))
}

async fn change(project: &ProjectId, edit: impl FnOnce(&mut Settings)) -> Result<(), Failure> {
    let visit = Visit::current()?;
    let mut settings = visit.projects().settings(&visit.caller, project).await?;
    edit(&mut settings);
    visit.projects().save_settings(&visit.caller, project, settings).await?;
    Ok(())
}

#[server(prefix = "/ui", endpoint = "save_webhook")]
async fn save_webhook(project: ProjectId, url: String, format: WebhookFormat) -> Result<Done, Failure> {
    let url = url.trim().to_owned();
    let notice = if url.is_empty() { "This project has no webhook now." } else { "Saved." };
    let webhook = (!url.is_empty()).then_some(Webhook { url, format, secret: String::new() });
    change(&project, |settings| settings.webhook = webhook).await?;
    Ok(Done::notice(notice).then_go(format!("/projects/{project}/settings")))
}

#[server(prefix = "/ui", endpoint = "test_webhook")]
async fn test_webhook(project: ProjectId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.server.notifier.try_webhook(&visit.caller, &project).await?;
    Ok(Done::notice("The test was delivered."))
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
