//! The agents' sessions: what each is doing, and the controls that pause it or end its phase.

mod changes;
mod page;

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(super) use self::page::{calls, state};
use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Code, Control, LocalTime, PageHeader, Tone, shown};
use super::{Done, Failure, Section, Visit};
use sayso_model::{Ask, Project, ProjectId, Role, Session, SessionChange, Time};
use sayso_policy::Phase;

/// A session that has made no call for this many seconds is no longer called working.
const QUIET_SECONDS: i64 = 120;

pub(super) fn routes() -> Router {
    Router::new().route("/sessions", get(list)).route("/projects/{id}/session", get(page::page))
}

pub(super) fn url(project: &ProjectId, session: &str) -> String {
    format!("/projects/{project}/session?id={}", utf8_percent_encode(session, NON_ALPHANUMERIC))
}

/// Enough of a session's id to tell it from the others.
pub(super) fn short_name(session: &str) -> String {
    if session.is_empty() { "no session".to_owned() } else { format!("session {}", shown(&session.chars().take(8).collect::<String>())) }
}

async fn list(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Sessions).await?;
    let about = "Pausing denies every call of a session, at once, until you resume it.";
    let body = move || view! { <PageHeader title="Sessions" about /><div class="panel"><Live listing /></div> }.into_any();
    Ok(visit.page(Section::Sessions, "Sessions", body).await)
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let projects = visit.projects().list(&visit.caller).await?;
    let asks = visit.gate().pending(&visit.caller, None).await?;
    let mut sessions = visit.gate().sessions(&visit.caller).await?;
    sessions.sort_by(|a, b| b.started_at.cmp(&a.started_at));
    let rows = sessions.into_iter().filter_map(|session| {
        let project = projects.iter().find(|project| project.id == session.project_id)?;
        Some(row(&session, project, &asks))
    });
    Ok(Row::or_empty(rows.collect(), "No agent is at work", "A session appears here with its first call."))
}

/// Each line stays one line, so that no change to a row moves the buttons of those below it.
fn row(session: &Session, project: &Project, asks: &[Ask]) -> Row {
    let href = url(&project.id, &session.session_id);
    let branch = session.branch.clone().map(|text| view! { " · on "<Code text /> });
    let task = session.prompt.as_deref().filter(|task| !task.is_empty()).map(|task| format!(" · {}", shown(task)));
    let content = view! {
        <p class="one-line">
            <a class="plain-link font-medium" href=href.clone()>{title(session, project)}</a>" "{badges(session, asks)}
        </p>
        <p class="muted text-sm one-line">
            {short_name(&session.session_id)}{branch}" · "<LocalTime time=session.last_seen_at.clone() relative=true />{task}
        </p>
    };
    Row::new(href, content).with(controls(session, project))
}

fn title(session: &Session, project: &Project) -> String {
    shown(&format!("{} in {}", session.agent, project.name))
}

fn is_of(ask: &Ask, session: &Session) -> bool {
    ask.project_id == session.project_id && ask.session_id.as_deref().unwrap_or_default() == session.session_id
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

fn controls(session: &Session, project: &Project) -> Vec<Control> {
    let control = |label, change: (&str, &str)| Control::new(label, ChangeSession::PATH, &[("project", &project.id), ("session", &session.session_id), change]);
    let all = [
        control("End the phase", ("phase", "idle")).enabled(session.phase != Phase::Idle),
        control("Resume", ("paused", "false")).enabled(session.paused),
        control("Pause", ("paused", "true")).toned(Tone::Deny).enabled(!session.paused),
    ];
    all.into_iter().filter(|_| project.role >= Role::Approver).collect()
}

#[server(prefix = "/ui", endpoint = "change_session")]
async fn change_session(project: ProjectId, session: String, phase: Option<Phase>, paused: Option<bool>) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().change_session(&visit.caller, &project, &SessionChange { session_id: session, phase, paused }).await?;
    Ok(Done::default())
}
