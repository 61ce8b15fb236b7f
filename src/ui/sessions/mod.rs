//! The agents' sessions: what each is doing, and the controls that pause it or end its phase.

mod changes;
mod page;

use axum::Router;
use axum::extract::Query;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) use self::page::{calls, state};
use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Code, Control, LocalTime, PageHeader, Tone, shown};
use super::{Done, Failure, Section, Visit};
use sayso_model::{Ask, Project, ProjectId, Role, Session, SessionChange, Time, UNNAMED_SESSION};
use sayso_policy::Phase;

/// A session that has made no call for this many seconds is no longer called working.
const QUIET_SECONDS: i64 = 120;

pub(super) fn routes() -> Router {
    Router::new().route("/sessions", get(list)).route("/projects/{id}/session", get(page::page))
}

pub(super) fn url(project: &ProjectId, session: &str) -> String {
    format!("/projects/{project}/session?id={}", utf8_percent_encode(session, NON_ALPHANUMERIC))
}

/// Enough of a session's id to tell it from the others. That is its end, since some ids start with the time.
pub(super) fn short_name(session: &str) -> String {
    if session.is_empty() || session.starts_with(UNNAMED_SESSION) {
        return "no session id".to_owned();
    }
    format!("session {}", shown(&session[session.floor_char_boundary(session.len().saturating_sub(8))..]))
}

#[derive(serde::Deserialize)]
struct Params {
    #[serde(default)]
    q: String,
}

async fn list(visit: Visit, Query(Params { q }): Query<Params>) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Sessions(q.clone())).await?;
    let about = "Pausing denies every call of a session, at once, until you resume it.";
    let body = move || {
        view! {
            <PageHeader title="Sessions" about />
            <form class="flex gap-2" role="search">
                <input type="search" name="q" value=q aria-label="Filter" placeholder="Task, branch, directory, agent or person" autocapitalize="off" />
                <button class="button">"Filter"</button>
            </form>
            <div class="panel"><Live listing /></div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Sessions, "Sessions", body).await)
}

/// The sessions that have every word of `filter`.
pub(super) async fn rows(visit: &Visit, filter: &str) -> Result<Vec<Row>, Failure> {
    let projects = visit.projects().list(&visit.caller).await?;
    let asks = visit.gate().pending(&visit.caller, None).await?;
    let mut sessions = visit.gate().sessions(&visit.caller).await?;
    sessions.sort_by(|a, b| b.started_at.cmp(&a.started_at));
    let rows = sessions.into_iter().filter_map(|session| {
        let project = projects.iter().find(|project| project.id == session.project_id)?;
        let Session { session_id, agent, person, machine, directory, branch, prompt, .. } = &session;
        let texts = [person, machine, directory, branch, prompt].into_iter().flatten().chain([session_id, agent, &project.name]);
        let text = Vec::from_iter(texts.map(|text| text.to_lowercase())).join(" ");
        filter.to_lowercase().split_whitespace().all(|word| text.contains(word)).then(|| row(visit, &session, project, &asks))
    });
    if !filter.trim().is_empty() {
        return Ok(Row::or_empty(rows.collect(), "No session matches", view! { <a href="/sessions">"Show all of them"</a> }));
    }
    Ok(Row::or_empty(rows.collect(), "No agent is at work", "A session appears here with its first call."))
}

/// Each line stays one line, so that no change to a row moves the buttons of those below it.
fn row(visit: &Visit, session: &Session, project: &Project, asks: &[Ask]) -> Row {
    let href = url(&project.id, &session.session_id);
    let branch = session.branch.clone().map(|text| view! { " · on "<Code text /> });
    let directory = session.directory.clone().map(|text| view! { " · "<Code text /> });
    let (name, who) = match session.prompt.as_deref().filter(|task| !task.is_empty()) {
        Some(task) => (shown(task), format!("{} · ", title(session, project))),
        None => (title(session, project), String::new()),
    };
    let content = view! {
        <p class="flex items-center gap-2">
            <a class="plain-link font-medium one-line" href=href.clone()>{name}</a><span class="flex-none">{badges(session, asks)}</span>
        </p>
        <p class="muted text-sm one-line">
            {who}{short_name(&session.session_id)}{branch}{directory}" · "<LocalTime time=session.last_seen_at.clone() relative=true />
        </p>
    };
    Row::new(href, content).with(controls(visit, session))
}

fn title(session: &Session, project: &Project) -> String {
    shown(&format!("{} in {}", session.agent, project.name))
}

fn is_of(ask: &Ask, session: &Session) -> bool {
    ask.project_id == session.project_id && ask.session() == session.session_id
}

/// Whether it is working or waiting, and its phase if that changes what it may do.
fn badges(session: &Session, asks: &[Ask]) -> AnyView {
    let (tone, text) = if session.paused {
        (Tone::Deny, "paused")
    } else if asks.iter().any(|ask| is_of(ask, session)) {
        (Tone::Ask, "waiting for an answer")
    } else if session.last_seen_at > Time::in_seconds(-QUIET_SECONDS) {
        (Tone::Allow, "working")
    } else {
        (Tone::Plain, "quiet")
    };
    let phase = match session.phase {
        Phase::Idle | Phase::Explore => None,
        Phase::Planning => Some("planning: may only hand in its plan".to_owned()),
        Phase::Implement | Phase::Test => Some(format!("{}: prompts lifted", session.phase)),
    };
    view! { <Badge tone text />" "{phase.map(|text| view! { <Badge tone=Tone::Accent text /> })} }.into_any()
}

fn controls(visit: &Visit, session: &Session) -> Vec<Control> {
    let control = |label, change: (&str, &str)| Control::new(label, ChangeSession::PATH, &[("project", &session.project_id), ("session", &session.session_id), change]);
    let all = [
        control("End the phase", ("phase", "idle")).enabled(session.phase != Phase::Idle),
        control("Resume", ("paused", "false")).enabled(session.paused),
        control("Pause", ("paused", "true")).toned(Tone::Deny).enabled(!session.paused),
    ];
    all.into_iter().filter(|_| visit.caller.role_over(&session.readership()) >= Some(Role::Approver)).collect()
}

#[server(prefix = "/ui", endpoint = "change_session")]
async fn change_session(project: ProjectId, session: String, phase: Option<Phase>, paused: Option<bool>) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().change_session(&visit.caller, &project, &SessionChange { session_id: session, phase, paused }).await?;
    Ok(Done::default())
}
