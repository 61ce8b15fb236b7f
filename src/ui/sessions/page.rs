//! One session: its task, what it has done, and each of its calls.

use std::collections::HashSet;

use axum::extract::{Path, Query};
use axum::response::Response;
use leptos::prelude::*;
use serde::Deserialize;
use sayso_model::{CHANGING_EFFECTS, Entry, Filter, Page, ProjectId};
use sayso_policy::{Call, Decision, Effect};

use super::changes::{self, Results};
use super::{badges, controls, short_name, title};
use crate::ui::history::Search;
use crate::ui::live::{Listing, Live, Row, Source};
use crate::ui::parts::{Badge, CallLine, Code, EffectBadges, FactList, LocalTime, Panel, Tone, capitalised, number, shown, summary, why};
use crate::ui::{Failure, Section, Visit};

/// The timeline, and each part of the summary, reads this many rows of the log. The history has the rest.
const MOST_ROWS: u32 = 100;
/// How many calls each part of the summary names.
const MOST_NAMED: usize = 5;

#[derive(Deserialize)]
pub(super) struct Params {
    #[serde(default)]
    id: String,
}

pub(super) async fn page(visit: Visit, Path(project): Path<ProjectId>, Query(Params { id }): Query<Params>) -> Result<Response, Failure> {
    let state = Listing::read(&visit, Source::Session(project.clone(), id.clone())).await?;
    let calls = Listing::read(&visit, Source::SessionCalls(project, id.clone())).await?;
    let body = move || view! { <Live listing=state /><Panel title="Timeline" about="Newest first."><Live listing=calls /></Panel> }.into_any();
    Ok(visit.page(Section::Sessions, &capitalised(&short_name(&id)), body).await)
}

fn rows_of(project: &ProjectId, id: &str) -> Filter {
    Filter { project: Some(project.clone()), session_id: Some(id.to_owned()), limit: Some(MOST_ROWS), ..Filter::default() }
}

pub(in crate::ui) async fn state(visit: &Visit, project: &ProjectId, id: &str) -> Result<Vec<Row>, Failure> {
    let session = visit.gate().session(&visit.caller, project, id).await?;
    let asks = visit.gate().pending(&visit.caller, Some(project)).await?;
    let summary = work_done(visit, &rows_of(project, id)).await?;
    let project = visit.projects().get(&visit.caller, project).await?;
    let heading = view! { <h1 class="one-line">{title(&session, &project)}</h1><p class="one-line">{badges(&session, &asks)}</p> };
    let heading = Row::new("heading", heading).with(controls(visit, &session));
    let code = |text: String| view! { <Code text /> }.into_any();
    let place = [session.person, session.machine].into_iter().flatten().collect::<Vec<_>>().join(" on ");
    let facts = vec![
        ("Task", session.prompt.filter(|task| !task.is_empty()).map(|task| view! { <span class="spoken">{shown(&task)}</span> }.into_any())),
        ("Run by", (!place.is_empty()).then(|| shown(&place).into_any())),
        ("Directory", session.directory.map(code)),
        ("Branch", session.branch.map(code)),
        ("Session", (!id.is_empty()).then(|| code(id.to_owned()))),
        ("Started", Some(view! { <LocalTime time=session.started_at /> }.into_any())),
    ];
    Ok(vec![heading, Row::new("facts", view! { <div class="panel p-4"><FactList facts /></div> }), Row::new("summary", summary)])
}

/// What the session changed, published and was refused.
async fn work_done(visit: &Visit, rows: &Filter) -> Result<AnyView, Failure> {
    let allowed = |effect| Filter { decision: Some(Decision::Allow), effect: Some(effect), ..rows.clone() };
    let page = async |filter: Filter| visit.insight().history_in_brief(&visit.caller, &filter).await;
    let mut changing = Vec::new();
    for effect in CHANGING_EFFECTS {
        changing.push(page(allowed(effect)).await?);
    }
    let results = results_of(visit, changing.iter().flat_map(|page| &page.items).map(|entry| entry.id).collect()).await?;
    let published = distinct_calls("Published", page(allowed(Effect::Publish)).await?);
    let refused = distinct_calls("Refused", page(Filter { decision: Some(Decision::Deny), ..rows.clone() }).await?);
    let (uncovered, changed) = (changes::uncovered(&results), changes::changed(changing, &results));
    Ok(view! { <div class="stack">{uncovered}<div class="thirds">{changed}{published}{refused}</div></div> }.into_any())
}

async fn results_of(visit: &Visit, ids: Vec<i64>) -> Result<Results, Failure> {
    Ok(visit.gate().results(&visit.caller, &ids).await?)
}

fn distinct_calls(title: &'static str, page: Page) -> AnyView {
    let at_least = if page.next_cursor.is_some() { "at least " } else { "" };
    let mut seen = HashSet::new();
    let calls = page.items.into_iter().map(|entry| (entry.id, summary(&Call::new(entry.tool, entry.input))));
    let calls: Vec<_> = calls.filter(|(_, call)| seen.insert(call.clone())).collect();
    let rest = match calls.len() {
        0 => Some("Nothing".to_owned()),
        all => (all > MOST_NAMED).then(|| format!("And {at_least}{} more", number(all - MOST_NAMED))),
    };
    let line = |(id, text): (i64, String)| view! { <li><a class="plain-link one-line block" href=format!("/history/{id}")><Code text /></a></li> };
    let lines = calls.into_iter().take(MOST_NAMED).map(line).collect_view();
    view! { <Panel title><ul class="earlier p-4">{lines}{rest.map(|text| view! { <li class="hint">{text}</li> })}</ul></Panel> }.into_any()
}

/// An ask and its answer are one row.
pub(in crate::ui) async fn calls(visit: &Visit, project: &ProjectId, id: &str) -> Result<Vec<Row>, Failure> {
    let Page { mut items, next_cursor } = visit.insight().history_in_brief(&visit.caller, &rows_of(project, id)).await?;
    // The log is newest first, so an answer comes before its ask.
    let mut told = HashSet::new();
    items.retain(|entry| entry.ask_id.clone().is_none_or(|ask| told.insert(ask)));
    let results = results_of(visit, items.iter().map(|entry| entry.id).collect()).await?;
    let older = next_cursor.map(|cursor| {
        let href = Search::default().with("project", project).with("session_id", id).with("cursor", &cursor).url();
        Row::new("older", view! { <p class="p-4 text-sm"><a href=href>"Older calls are in the history"</a></p> })
    });
    Ok(Row::or_empty(items.into_iter().map(|entry| call_row(entry, &results)).chain(older).collect(), "No calls", "The history no longer holds this session’s calls."))
}

fn call_row(entry: Entry, results: &Results) -> Row {
    let outcome = changes::outcome(&entry, results.get(&entry.id));
    let (href, tone, state, why) = match &entry.ask_id {
        Some(ask) if entry.verdict.decision == Decision::Ask => (format!("/#ask-{ask}"), Tone::Ask, "ask", "Waiting for an answer".to_owned()),
        ask => {
            let why = format!("{}{}", if ask.is_some() { "Asked · " } else { "" }, why(&entry));
            (format!("/history/{}", entry.id), entry.verdict.decision.into(), entry.verdict.decision.as_str(), why)
        }
    };
    let key = entry.ask_id.map_or_else(|| entry.id.to_string(), |ask| ask.to_string());
    let content = view! {
        <a class="log-row" href=href>
            <Badge tone text=state />
            <span class="one-line"><CallLine call=Call::new(entry.tool, entry.input) /></span>
            <EffectBadges effects=entry.verdict.effects />
            <span class="hint one-line">{why}</span>
            <span class="hint one-line"><LocalTime time=entry.created_at relative=true /></span>
        </a>
        {outcome}
    };
    Row::new(key, content)
}
