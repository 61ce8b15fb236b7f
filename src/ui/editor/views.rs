//! The frame that the editor and its sister pages share.

use leptos::prelude::*;
use sayso_model::{Project, ProjectId};

use crate::ui::Section;
use crate::ui::layout::{ProjectHeader, ProjectTab};
use crate::ui::parts::PageHeader;

/// Each page's path after `/policy`, and its label.
const PROJECTS_VIEWS: &[(&str, &str)] = &[("", "Edit"), ("/usage", "Rule usage"), ("/local", "Local files"), ("/revisions", "Revisions")];
const BASELINES_VIEWS: &[(&str, &str)] = &[("", "Edit"), ("/records", "Records"), ("/revisions", "Revisions")];

pub(super) fn section_of(project: &ProjectId) -> Section {
    if project.is_baseline() { Section::Baseline } else { Section::Projects }
}

/// Children go at the other end of the line of links.
#[component]
pub(super) fn PolicyHeader(project: Project, at: &'static str, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let is_baseline = project.id.is_baseline();
    let link = |&(path, label): &(&'static str, &'static str)| {
        view! { <a href=format!("/projects/{}/policy{path}", project.id) aria-current=(path == at).then_some("page")>{label}</a> }
    };
    let links = if is_baseline { BASELINES_VIEWS } else { PROJECTS_VIEWS }.iter().map(link).collect_view();
    let heading = if is_baseline {
        let about = "One more layer over every project. No rule, plan or standing approval in a project lifts it.";
        view! { <PageHeader title="Baseline" about /> }.into_any()
    } else {
        view! { <ProjectHeader project tab=ProjectTab::Policy /> }.into_any()
    };
    view! {
        {heading}
        <div class="page-header">
            <nav class="segments" aria-label="Policy">{links}</nav>
            {children.map(|children| children())}
        </div>
    }
    .into_any()
}

/// A policy as indented JSON.
pub(super) fn pretty(policy: &impl serde::Serialize) -> String {
    format!("{:#}", serde_json::json!(policy))
}
