//! The projects that are only watched: what the gate would have stopped there, and turning it on.

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Entry, Filter, Page, Project, ProjectId, Role, Time};
use sayso_policy::{Call, Decision};

use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, CallLine, Control, LocalTime, PageHeader, Reason, Tone, code_in_words, count, listed, number, shown, summary};
use super::{Done, Failure, Section, Visit, projects};

const WEEK_SECONDS: i64 = 7 * 24 * 3600;
/// How many of a project's latest rows are read for each decision.
const MOST_ROWS: u32 = 500;
/// How many distinct calls are listed for a project.
const MOST_LISTED: usize = 50;

pub(super) fn routes() -> Router {
    Router::new().route("/watch", get(page))
}

async fn watched(visit: &Visit) -> Result<Vec<Project>, Failure> {
    Ok(visit.projects().active(&visit.caller).await?.into_iter().filter(|project| project.watching).collect())
}

fn switch(label: &str, project: &ProjectId, watching: bool) -> Control {
    Control::new(label, SetWatching::PATH, &[("project", project), ("watching", &watching.to_string())])
}

fn turn_on(project: &Project) -> Option<Control> {
    (project.role == Role::Owner).then(|| switch("Turn the gate on", &project.id, false).toned(Tone::Accent))
}

/// With several projects, the buttons are on the page that it links to.
pub(super) async fn banner(visit: &Visit) -> Result<Option<Row>, Failure> {
    const MOST_NAMED: usize = 3;
    let all = watched(visit).await?;
    let names = match all.len() {
        0 => return Ok(None),
        1..=MOST_NAMED => listed(&Vec::from_iter(all.iter().map(|project| shown(&project.name)))),
        many => count(many, "project"),
    };
    let content = view! {
        <p>
            <strong>{format!("Sayso is only watching {names}.")}</strong>" Nothing is blocked there, unless the baseline says so. "
            <a href="/watch">"See what it would have stopped"</a>
        </p>
    };
    let button = if let [only] = &all[..] { turn_on(only) } else { None };
    Ok(Some(Row::new("watch", content).with(button)))
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Watched).await?;
    let about = "What the gate would have asked about or denied in the last week. All of these calls were left to the agent’s own prompts.";
    let body = move || view! { <PageHeader title="Watching" about /><div class="panel"><Live listing /></div> }.into_any();
    Ok(visit.page(Section::Projects, "Watching", body).await)
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let (all, mut rows) = (watched(visit).await?, Vec::new());
    for project in &all {
        let (asked, denied) = (would_have(visit, project, Decision::Ask).await?, would_have(visit, project, Decision::Deny).await?);
        let calls = projects::last_week(visit, Some(&project.id)).await?.calls;
        let total = |page: &Page| format!("{}{}", if page.next_cursor.is_some() { "over " } else { "" }, number(page.items.len()));
        let figures = format!("Of {}, the gate would have asked about {} and denied {}. ", count(calls, "call"), total(&asked), total(&denied));
        let policy = format!("/projects/{}/policy", project.id);
        let heading = view! { <h2>{shown(&project.name)}</h2><p class="muted text-sm">{figures}<a href=policy>"Edit the policy"</a></p> };
        rows.push(Row::new(&project.id, heading).with(turn_on(project).filter(|_| all.len() > 1)));
        rows.extend(distinct(denied.items.into_iter().chain(asked.items)).into_iter().take(MOST_LISTED).map(call_row));
    }
    Ok(Row::or_empty(rows, "The gate is on in every project", "An owner can switch a project to watching in its settings."))
}

async fn would_have(visit: &Visit, project: &Project, decision: Decision) -> Result<Page, Failure> {
    let (project, since) = (Some(project.id.clone()), Some(Time::in_seconds(-WEEK_SECONDS)));
    let filter = Filter { project, since, would: Some(decision), limit: Some(MOST_ROWS), ..Filter::default() };
    Ok(visit.insight().history_in_brief(&visit.caller, &filter).await?)
}

/// The latest row of each distinct call, and how often it was made: denies first, and then the commonest.
fn distinct(entries: impl Iterator<Item = Entry>) -> Vec<(Entry, usize)> {
    let mut calls: Vec<(String, Entry, usize)> = Vec::new();
    for entry in entries {
        let text = format!("{:?} {} {}", entry.context.would, entry.tool, summary(&Call::new(&entry.tool, entry.input.clone())));
        match calls.iter_mut().find(|(known, ..)| *known == text) {
            Some((.., times)) => *times += 1,
            None => calls.push((text, entry, 1)),
        }
    }
    calls.sort_by_key(|(_, entry, times)| std::cmp::Reverse((entry.context.would, *times)));
    calls.into_iter().map(|(_, entry, times)| (entry, times)).collect()
}

fn call_row((entry, times): (Entry, usize)) -> Row {
    let Entry { id, created_at, tool, input, context, verdict, .. } = entry;
    let would = context.would.unwrap_or(Decision::Allow);
    let text = verdict.stake.unwrap_or_else(|| format!("{}.", code_in_words(verdict.code)));
    let content = view! {
        <p class="flex items-center gap-2">
            <span class="flex-none"><Badge tone=would text=format!("would {would}") /></span>
            <a class="plain-link one-line" href=format!("/history/{id}")><CallLine call=Call::new(tool, input) /></a>
        </p>
        <p class="muted text-sm mt-1"><Reason text />{if times == 1 { " Once, ".to_owned() } else { format!(" {}, last ", count(times, "time")) }}<LocalTime time=created_at relative=true /></p>
    };
    Row::new(id, content)
}

#[server(prefix = "/ui", endpoint = "set_watching")]
pub(super) async fn set_watching(project: ProjectId, watching: Option<bool>) -> Result<Done, Failure> {
    let watching = watching.unwrap_or(false);
    projects::change_settings(&project, |settings| settings.watching = watching).await?;
    Ok(if watching {
        Done::notice("Sayso now only watches this project.")
    } else {
        Done::notice("The gate is on, from the next call.").undone_by(switch("Undo", &project, true))
    })
}
