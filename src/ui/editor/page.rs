//! The editor's page, around the saved policy or a draft that a plain form has posted back.

use std::collections::BTreeSet;

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, Path};
use axum::response::{IntoResponse, Redirect, Response};
use leptos::prelude::*;
use sayso_model::{ProjectId, Role};
use sayso_policy::{Effect, Facts, LOCAL_FILES, Policy};

use super::action::{EditorAction, Sheet};
use super::assess::assess;
use super::draft::Fields;
use super::form::PolicyForm;
use super::history::History;
use super::state::EditorProps;
use super::trial::known_tools;
use super::views::{PolicyHeader, section_of};
use super::{local, shelf};
use crate::ui::parts::shown;
use crate::ui::{Failure, Visit, projects};

/// What a plain form sent beside its draft, and why its action failed.
#[derive(Default)]
struct Posted {
    trial: Fields,
    import: Fields,
    /// Each step is a revision's number, and a draft that began from it.
    history: History<(i64, Fields)>,
    problem: String,
}

pub(super) async fn open(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    respond(&visit, &id, Sheet::load(&visit, &id, None).await?, Posted::default()).await
}

pub(super) async fn redraw(
    visit: Visit,
    Path(id): Path<ProjectId>,
    form: Result<Form<Vec<(String, String)>>, FormRejection>,
) -> Result<Response, Failure> {
    let Form(form) = form.map_err(Failure::invalid)?;
    let field = |wanted: &str| form.iter().find(|(name, _)| name == wanted).map_or("", |(_, value)| value);
    let based_on = field("based_on").parse().map_err(|_| Failure::invalid("based_on is not a revision's number."))?;
    let action: EditorAction = serde_json::from_str(field("do")).unwrap_or_default();
    let [draft, trial, import] = ["draft", "try", "import"].map(|group| Fields::of_group(group, &form));

    let mut history: History<(i64, Fields)> = serde_json::from_str(field("history")).unwrap_or_default();
    let mut state = (based_on, draft);
    if matches!(action, EditorAction::Undo | EditorAction::Redo) {
        state = history.step(state, action == EditorAction::Redo);
    }
    let mut sheet = Sheet::load(&visit, &id, Some(state.clone())).await?;
    let saving = action == EditorAction::Save;
    match sheet.apply(&visit, &id, action, &import).await {
        Ok(()) if saving => Ok(Redirect::to(&format!("/projects/{id}/policy")).into_response()),
        Ok(()) => {
            if sheet.draft != state.1 {
                history.record(state);
            }
            respond(&visit, &id, sheet, Posted { trial, history, ..Posted::default() }).await
        }
        Err(failure) => {
            let page = respond(&visit, &id, sheet, Posted { trial, import, history, problem: shown(&failure.error) }).await?;
            Ok((failure.status(), page).into_response())
        }
    }
}

async fn respond(visit: &Visit, id: &ProjectId, sheet: Sheet, Posted { trial, import, history, problem }: Posted) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, id).await?;
    let latest = visit.insight().latest_facts(&visit.caller, id).await?;
    let fixed = props(visit, id, project.role, &latest).await?;
    let assessment = assess(visit, id, &sheet.draft, trial.clone()).await?;
    let title = format!("Policy of {}", project.name);
    let body = move || {
        let problems = local::problems(&sheet.current.policy, &latest.files);
        let command_line = fixed.may_save.then(|| shelf::command_line(&project.id));
        let shelf = shelf::view(&project.id, &import, sheet.draft.policy() == Ok(Policy::default()));
        view! {
            <PolicyHeader project at="">{command_line}</PolicyHeader>
            {problems}
            <PolicyForm fixed sheet assessment trial posted=history problem>{shelf}</PolicyForm>
        }
        .into_any()
    };
    Ok(visit.page(section_of(id), &title, body).await)
}

async fn props(visit: &Visit, id: &ProjectId, role: Role, latest: &Facts) -> Result<EditorProps, Failure> {
    let week = projects::last_week(visit, Some(id).filter(|id| !id.is_baseline())).await?;
    let effect_counts = Effect::ALL.iter().map(|effect| week.effects.get(effect).map_or(0, |count| count.calls)).collect();
    Ok(EditorProps {
        project: id.clone(),
        may_save: role == Role::Owner,
        tools: BTreeSet::from_iter(known_tools()).into_iter().map(String::from).collect(),
        root: latest.root.clone(),
        has_local_files: LOCAL_FILES.iter().any(|name| latest.files.contains_key(*name)),
        can_confine: latest.can_confine,
        effect_counts,
    })
}
