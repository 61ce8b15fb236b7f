//! A project at a glance: what its policy does, how often it asks, and what would stop that.

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use sayso_server::insight::Digest;
use sayso_model::{CallCount, Project, ProjectId, Role, Time};
use sayso_policy::Policy;

use crate::ui::editor::sentence_under;
use crate::ui::history::Search;
use crate::ui::layout::{ProjectHeader, ProjectTab};
use crate::ui::live::{Listing, Live, Source};
use crate::ui::parts::{Badge, Code, Notice, Panel, Tone, capitalised, count, number, shown, weight};
use crate::ui::{Failure, Section, Visit, suggestions};

const WEEK_SECONDS: i64 = 7 * 24 * 3600;

/// Of one project, or of all that the reader sees.
pub(in crate::ui) async fn last_week(visit: &Visit, project: Option<&ProjectId>) -> Result<Digest, Failure> {
    Ok(visit.insight().digest(&visit.caller, project, &Time::in_seconds(-WEEK_SECONDS)).await?)
}

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let policy = visit.projects().policy(&visit.caller, &id).await?.policy;
    let (baseline, failing) = (super::baseline(&visit).await?, super::webhook_notices(&visit, std::slice::from_ref(&project)).await?);
    let week = last_week(&visit, Some(&id)).await?;
    let suggested = Listing::read(&visit, Source::Suggestions(id)).await?;
    let unclaimed = if project.catch_all { Some(Listing::read(&visit, Source::Unclaimed).await?) } else { None };
    let privacy = if project.catch_all { Some(privacy(&visit, &project).await?) } else { None };
    let (title, may_move) = (project.name.clone(), visit.owns_all());
    let body = move || {
        let about = "Each is under this project’s policy until it has one of its own.";
        let unclaimed = unclaimed.map(|listing| view! { <Panel title="Directories with no project" about><Live listing /></Panel> });
        let checkouts = (!project.origins.is_empty()).then(|| checkouts(&project, may_move));
        let (policy, figures, causes) = (policy_panel(&project, &policy, &baseline), figures(&project.id, &week), causes(&project.id, &policy, &baseline, &week));
        view! {
            <ProjectHeader project tab=ProjectTab::Overview />
            <div class="stack narrow">{failing}{policy}{privacy}{unclaimed}{figures}{causes}{suggestions::panel(suggested)}{checkouts}</div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Projects, &title, body).await)
}

fn policy_panel(project: &Project, policy: &Policy, baseline: &Policy) -> AnyView {
    let href = format!("/projects/{}/policy", project.id);
    if policy.allows_everything() && baseline.allows_everything() {
        return view! { <Notice tone=Tone::Ask>"This project allows everything. "<a href=href>"Choose what to ask about or deny"</a>"."</Notice> }.into_any();
    }
    view! { <div><p class="sentence">{sentence_under(baseline, policy)}</p>{super::baseline_note(baseline)}<p class="hint"><a href=href>"Edit the policy"</a></p></div> }.into_any()
}

/// Who reads the catch-all's calls and, for an owner on a team, how many each person's agents have made.
async fn privacy(visit: &Visit, project: &Project) -> Result<AnyView, Failure> {
    let about = visit.projects().status(&visit.caller).await?.privacy.in_words();
    let is_counted = project.role == Role::Owner && visit.caller.is_on_team();
    let counts = if is_counted { visit.insight().catch_all_counts(&visit.caller).await? } else { Vec::new() };
    let row = |CallCount { person, calls, asked, denied }| {
        let figures = format!("{} in the last week: {} asked, {} denied", count(calls, "call"), number(asked), number(denied));
        view! { <li class="row"><p class="font-medium">{shown(&person)}</p><p class="muted text-sm">{figures}</p></li> }
    };
    let note = "The rest of this page counts only the calls that you can read.";
    let rows = (!counts.is_empty()).then(|| view! { <ul>{counts.into_iter().map(row).collect_view()}</ul><footer class="muted text-sm">{note}</footer> });
    Ok(view! { <Panel title="Who reads these calls" about>{rows}</Panel> }.into_any())
}

fn checkouts(project: &Project, may_move: bool) -> AnyView {
    let row = |origin: &String| view! { <li class="row"><p><Code text=origin.clone() /></p>{may_move.then(|| super::checkouts::move_link(origin))}</li> };
    let rows = project.origins.iter().map(row).collect_view();
    view! { <Panel title="Checkouts"><ul>{rows}</ul></Panel> }.into_any()
}

fn in_last_week(project: &ProjectId) -> Search {
    Search::default().with("project", project).with("range", "week")
}

fn figures(project: &ProjectId, week: &Digest) -> AnyView {
    let share = |part: usize| match (100 * part + week.calls / 2).checked_div(week.calls) {
        Some(0) if part > 0 => " (under 1%)".to_owned(),
        Some(percent) => format!(" ({percent}%)"),
        None => String::new(),
    };
    let figure = |search: Search, value: usize, label: String| {
        view! { <a class="panel figure" href=search.url()><strong>{number(value)}</strong><span class="muted text-sm">{label}</span></a> }
    };
    view! {
        <div class="figure-row">
            {figure(in_last_week(project), week.calls, "calls in the last week".into())}
            {figure(in_last_week(project).with("decision", "ask"), week.asked, format!("asked{}", share(week.asked)))}
            {figure(in_last_week(project).with("decision", "deny"), week.denied, format!("denied{}", share(week.denied)))}
        </div>
    }
    .into_any()
}

/// The effects of the calls that were asked about, commonest first. An effect that both policies allow was no cause.
fn causes(project: &ProjectId, policy: &Policy, baseline: &Policy, week: &Digest) -> Option<AnyView> {
    let by_baseline = |effect| baseline.approve || baseline.effects.get(effect).is_some_and(|set| !set.always_allows());
    let is_cause = |effect| policy.approve || policy.effects.get(effect).is_none_or(|set| !set.always_allows()) || by_baseline(effect);
    let mut asked: Vec<_> = week.effects.iter().filter(|(effect, tally)| tally.asked > 0 && is_cause(*effect)).collect();
    asked.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.asked));
    let most = asked.first()?.1.asked;
    let rows = asked.into_iter().map(|(effect, tally)| {
        let (is_baselines, effect) = (by_baseline(effect), *effect);
        let href = in_last_week(project).with("decision", "ask").with("effect", effect.as_str()).url();
        view! {
            <li class="row usage">
                <p class="flex items-baseline gap-2"><Badge tone=weight(effect) text=effect.as_str() /><a class="plain-link" href=href>{capitalised(effect.summary())}</a>{is_baselines.then(|| view! { <span class="hint">"by the baseline"</span> })}</p>
                <meter max=most value=tally.asked aria-hidden="true"></meter>
                <span class="tally">{count(tally.asked, "ask")}</span>
            </li>
        }
    });
    let rows = rows.collect_view();
    let about = if !baseline.allows_everything() {
        "Nothing in this project stops the baseline’s asks. Only a change to the baseline does."
    } else if policy.approve {
        "This policy asks before every change, whatever its effect. Only a standing approval stops that."
    } else {
        "Allowing an effect in the policy stops the asks that it causes. A rule is narrower."
    };
    Some(view! { <Panel title="What was asked about" about><ul>{rows}</ul></Panel> }.into_any())
}
