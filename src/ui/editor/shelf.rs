//! Ways into and out of a policy: starters, import, export and `/config set`.

use axum::extract::Path;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::ProjectId;
use sayso_policy::{starters, to_toml};

use super::action::{EditorAction, ActionButton};
use super::draft::Fields;
use super::views::pretty;
use super::config_set::ConfigSet;
use crate::ui::parts::{Button, Field, Form, Select, text_area};
use crate::ui::{Failure, Visit};

const FORMATS: &[(&str, &str)] = &[
    ("", "Tell from the text"),
    ("settings", "Claude Code settings: add its rules"),
    ("toml", "exeora.toml: add its keys"),
    ("json", "Sayso policy (JSON): replace the draft"),
];

/// An empty policy opens on the starters.
pub(super) fn view(project: &ProjectId, import: &Fields, is_empty: bool) -> AnyView {
    let starters = starters().into_iter().map(|starter| {
        let action = EditorAction::Starter(starter.id.to_owned());
        view! {
            <li class="row">
                <div><p class="label">{starter.name}</p><p class="hint">{starter.summary}</p></div>
                <ActionButton action>"Use"<span class="visually-hidden">{starter.name}</span></ActionButton>
            </li>
        }
    });
    view! {
        <div class="shelf">
            <details class="starters" open=is_empty>
                <summary class="button">"Starter policies"</summary>
                <ul class="panel">{starters.collect_view()}</ul>
            </details>
            <div class="drawers">
                <button class="button" type="button" popovertarget="import">"Import"</button>
                <button class="button" type="button" popovertarget="export">"Export"</button>
            </div>
            {import_drawer(import)}{export_drawer(project)}
        </div>
    }
    .into_any()
}

fn import_drawer(import: &Fields) -> AnyView {
    let chosen = FORMATS.iter().map(|(format, _)| *format).find(|format| *format == import.text("format")).unwrap_or_default();
    let text = text_area(import.text("text"));
    view! {
        <div class="panel drawer" id="import" popover="auto">
            <div class="settings">
                <Field label="File"><input type="file" data-into="import-text" /></Field>
                <div class="setting">
                    <label class="label" for="import-text">"Or paste its text"</label>
                    <textarea class="typed" id="import-text" name="import[text]" rows="6" spellcheck="false" inner_html=text></textarea>
                </div>
                <Field label="Format"><Select name="import[format]" options=FORMATS chosen /></Field>
                <p><ActionButton action=EditorAction::Import>"Import into the draft"</ActionButton></p>
            </div>
        </div>
    }
    .into_any()
}

fn export_drawer(project: &ProjectId) -> AnyView {
    let files = [
        ("policy.json", "The whole of the saved policy."),
        ("exeora.toml", "Its mode, command rules, effects, shell, approve and tools. The file cannot hold the other keys."),
    ];
    let row = |(file, about): (&'static str, &'static str)| {
        let href = format!("/projects/{project}/policy/export/{file}");
        view! { <li class="row"><p class="hint">{about}</p><a class="button" href=href download="">{file}</a></li> }
    };
    view! { <ul class="panel drawer" id="export" popover="auto">{files.into_iter().map(row).collect_view()}</ul> }.into_any()
}

pub(super) fn command_line(project: &ProjectId) -> AnyView {
    view! {
        <div class="command-line">
            <Form action=ConfigSet::PATH with=[("project", project.to_string())] inline=true clear=true>
                <input
                    class="typed"
                    name="command"
                    required
                    aria-label="Config command"
                    placeholder="/config set permissions.defaultMode acceptEdits"
                    autocapitalize="off"
                    spellcheck="false"
                />
                <Button>"Set"</Button>
            </Form>
        </div>
    }
    .into_any()
}

pub(super) async fn export(visit: Visit, Path((id, file)): Path<(ProjectId, String)>) -> Result<Response, Failure> {
    let policy = visit.projects().policy(&visit.caller, &id).await?.policy;
    let (kind, text) = match file.as_str() {
        "policy.json" => ("application/json", pretty(&policy) + "\n"),
        "exeora.toml" => ("application/toml", to_toml(&policy)),
        _ => return Err(Failure::not_found("A policy is exported as policy.json or exeora.toml.")),
    };
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &format!("attachment; filename=\"{file}\""))], text)
        .into_response())
}
