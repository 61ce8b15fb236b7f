//! The local files that came with the latest call, and the policy that they leave.

use std::collections::BTreeMap;

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use sayso_model::{LocalFiles, ProjectId};
use sayso_policy::{Permissions, Policy, effective};

use super::difference::policy_diff;
use super::views::{PolicyHeader, pretty};
use crate::ui::live::{Listing, Live, Row, Source};
use crate::ui::parts::{Badge, Code, LocalTime, Notice, Panel, Reason, Tone};
use crate::ui::{Failure, Section, Visit};

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let listing = Listing::read(&visit, Source::LocalFiles(id)).await?;
    let body = move || view! { <PolicyHeader project at="/local" /><Live listing /> }.into_any();
    Ok(visit.page(Section::Projects, "Local files", body).await)
}

pub(in crate::ui) async fn local_files(visit: &Visit, project: &ProjectId) -> Result<Vec<Row>, Failure> {
    let policy = visit.projects().policy(&visit.caller, project).await?.policy;
    let seen = visit.projects().local_files(&visit.caller, project).await?.filter(|seen| !seen.files.is_empty());
    let advice = view! {
        "An "<Code text="exeora.toml" />", "<Code text=".claude/settings.json" />" or "<Code text=".ona/settings.json" />
        " in the checkout can narrow this policy, and shows here after the agent’s next call. "
        <Code text="sayso init" />" writes one."
    };
    Ok(Row::or_empty(seen.map(|seen| Row::only(layers(&policy, seen))).unwrap_or_default(), "No local files", advice))
}

/// What is wrong with the files, if anything is.
pub(super) fn problems(policy: &Policy, files: &BTreeMap<String, String>) -> Option<AnyView> {
    let warnings = effective(policy, files).warnings;
    let rows = warnings.iter().map(|warning| view! { <li><Reason text=warning.clone() /></li> }).collect_view();
    (!warnings.is_empty()).then(|| {
        view! { <Notice tone=Tone::Ask><p class="font-semibold">"Problems in the checkout’s files"</p><ul class="bullets">{rows}</ul></Notice> }.into_any()
    })
}

fn layers(policy: &Policy, LocalFiles { root, files, seen_at }: LocalFiles) -> AnyView {
    let (merged, problems) = (effective(policy, &files), problems(policy, &files));
    let files = files.into_iter().map(|(name, text)| {
        let (tone, state) =
            if merged.ignored.contains(&name) { (Tone::Deny, "ignored") } else { (Tone::Allow, "in force") };
        let lines = text.lines().map(|text| view! { <li><Code text /></li> }).collect_view();
        view! {
            <section class="panel">
                <header class="page-header"><h2><Code text=name /></h2><Badge tone text=state /></header>
                <ol class="listing">{lines}</ol>
            </section>
        }
    });
    let files = files.collect_view();
    let narrowed = (merged.policy != *policy).then(|| {
        view! { <h3>"What exeora.toml changes"</h3>{policy_diff(policy, &merged.policy)}<h3>"The whole of it"</h3> }
    });
    let settings = (merged.settings != Permissions::default()).then(|| {
        view! { <h3>"The settings files, judged as one more layer"</h3><Code text=pretty(&merged.settings) block=true /> }
    });
    let text = pretty(&merged.policy);
    view! {
        <div class="stack">
            <p class="muted">"Last seen "<LocalTime time=seen_at relative=true />{root.map(|text| view! { " in "<Code text /> })}"."</p>
            {problems}
            <div class="halves">
                <div class="stack">{files}</div>
                <Panel title="Effective policy" about="Local files only narrow the saved policy.">
                    <div class="settings">{narrowed}<Code text block=true />{settings}</div>
                </Panel>
            </div>
        </div>
    }
    .into_any()
}
