//! Being away: the switch, and the summary of what the reader's agents did meanwhile.

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Absence, AwaySummary, CallSummary, LostWork, NewAbsence, SessionSummary};
use sayso_server::error::Fault;

use super::inbox::Whose;
use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Button, Code, Control, FactList, Field, Form, LocalTime, PageHeader, Panel, Reason, Select, Snippet, Tone, count, number, shown};
use super::{Done, Failure, Section, Visit, sessions};

/// Each in hours.
const LENGTHS: [(&str, &str); 7] =
    [("1", "1 hour"), ("4", "4 hours"), ("8", "8 hours"), ("12", "12 hours"), ("24", "A day"), ("72", "3 days"), ("168", "A week")];
/// How many calls each list of a session names. Its own page has the rest.
const MOST_NAMED: usize = 10;

pub(super) fn routes() -> Router {
    Router::new().route("/away", get(page))
}

pub(super) async fn banner(visit: &Visit) -> Result<Option<Row>, Failure> {
    let Some(absence) = visit.gate().open_absence(&visit.caller).await? else { return Ok(None) };
    let (content, button) = if absence.is_over() {
        let content = view! { <p><strong>"Welcome back."</strong>" "<a href="/away">"See what your agents did while you were away"</a></p> };
        (content.into_any(), Control::new("Dismiss", DismissAbsence::PATH, &[]))
    } else {
        let content = view! { <p><strong>"You are away until "<LocalTime time=absence.until />"."</strong>" Your agents’ asks go to Missed at once."</p> };
        (content.into_any(), Control::new("I am back", ComeBack::PATH, &[]).toned(Tone::Accent))
    };
    Ok(Some(Row::new("away", content).with([button])))
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let summary = match visit.gate().away_summary(&visit.caller).await {
        Err(error) if error.fault == Fault::NotFound => None,
        summary => Some(summary?),
    };
    let is_away = summary.as_ref().is_some_and(|summary| !summary.absence.is_over());
    // Someone who is just back reads first, and anyone else has come for the switch.
    let is_just_back = !is_away && visit.gate().open_absence(&visit.caller).await?.is_some();
    let missed = Listing::read(&visit, Source::Missed(Whose::Mine)).await?;
    let title = if is_just_back { "While you were away" } else { "Away" };
    let body = move || {
        let (above, below) = if is_just_back { (None, Some(switch(false))) } else { (Some(switch(is_away)), None) };
        let report = summary.map(|summary| report(summary, missed));
        view! { <PageHeader title /><div class="stack narrow">{above}{report}{below}</div> }.into_any()
    };
    Ok(visit.page(Section::Inbox, title, body).await)
}

fn switch(is_away: bool) -> AnyView {
    let about = "While you are away, your agents’ asks do not wait. Each goes to Missed, and the agent goes on with other work. Nothing more is allowed than usual.";
    view! {
        <Panel title=if is_away { "When you will be back" } else { "Go away" } about>
            <div class="p-4">
                <Form action=GoAway::PATH inline=true>
                    <Field label="From now, for"><Select name="hours" options=&LENGTHS chosen="8" /></Field>
                    <Button tone=if is_away { Tone::Plain } else { Tone::Accent }>{if is_away { "Move the end" } else { "I am away" }}</Button>
                </Form>
            </div>
        </Panel>
    }
    .into_any()
}

fn report(summary: AwaySummary, missed: Listing) -> AnyView {
    let (headline, AwaySummary { absence, sessions, .. }) = (summary.headline(), summary);
    let (end, Absence { since, until }) = (if absence.is_over() { " to " } else { " until " }, absence);
    view! {
        <div>
            <p class="sentence">{headline}</p>
            <p class="hint">"From "<LocalTime time=since />{end}<LocalTime time=until /></p>
        </div>
        <div class="missed">
            <Panel title="Waiting for you" about="These were not run. Allow one, and tell its agent to try again."><Live listing=missed /></Panel>
        </div>
        {sessions.into_iter().map(session).collect_view()}
    }
    .into_any()
}

fn session(session: SessionSummary) -> AnyView {
    let SessionSummary { project_id, project, session_id, agent, machine, directory, prompt, calls, made, changed, deleted, unreported, lost, published, refused } =
        session;
    let files = [("deleted", deleted), ("changed", changed), ("made", made)].into_iter().filter(|(_, paths)| paths.count > 0);
    let mut files = Vec::from_iter(files.map(|(verb, paths)| view! { <li><span class="muted text-xs">{verb}" "</span><Code text=paths.to_string() /></li> }.into_any()));
    if unreported > 0 {
        files.push(view! { <li class="hint">{format!("Sayso has no report of what {} changed.", count(unreported, "call"))}</li> }.into_any());
    }
    let facts = vec![
        ("Task", prompt.filter(|task| !task.is_empty()).map(|task| view! { <span class="spoken">{shown(&task)}</span> }.into_any())),
        ("Changed", Some(list(files))),
        ("Lost", Some(list(lost.into_iter().map(lost_work).collect()))),
        ("Published", Some(list(published.into_iter().map(|call| view! { <li>{line(&call)}</li> }.into_any()).collect()))),
        ("Refused", Some(list(refused.into_iter().map(refusal).collect()))),
    ];
    let place = view! { {directory.map(|text| view! { " · "<Code text /> })}{machine.map(|host| shown(&format!(" on {host}")))} };
    view! {
        <section class="panel away-session">
            <header>
                <h2><a class="plain-link" href=sessions::url(&project_id, &session_id)>{shown(&format!("{agent} in {project}"))}</a></h2>
                <p class="muted text-sm">{format!("{} · {}", count(calls, "call"), sessions::short_name(&session_id))}{place}</p>
            </header>
            <div class="p-4"><FactList facts /></div>
        </section>
    }
    .into_any()
}

fn list(items: Vec<AnyView>) -> AnyView {
    let rest = match items.len() {
        0 => Some("Nothing".to_owned()),
        all => (all > MOST_NAMED).then(|| format!("And {} more, on the session’s page", number(all - MOST_NAMED))),
    };
    let rest = rest.map(|text| view! { <li class="muted">{text}</li> });
    view! { <ul class="flex flex-col gap-1">{items.into_iter().take(MOST_NAMED).collect_view()}{rest}</ul> }.into_any()
}

fn line(CallSummary { id, text, times, failed, .. }: &CallSummary) -> AnyView {
    let failed = failed.then(|| view! { " "<Badge tone=Tone::Deny text="failed" /> });
    let times = (*times > 1).then(|| view! { <span class="hint">{format!(" {}", count(*times, "time"))}</span> });
    view! { <a class="plain-link" href=format!("/history/{id}")><Code text=text.clone() /></a>{failed}{times} }.into_any()
}

fn refusal(call: CallSummary) -> AnyView {
    view! { <li>{line(&call)}<p class="hint"><Reason text=call.reason.clone() /></p></li> }.into_any()
}

fn lost_work(LostWork { call, paths, undo_id }: LostWork) -> AnyView {
    let undo = (!undo_id.is_empty()).then(|| view! { <Snippet text=format!("sayso undo {undo_id}") /> });
    view! { <li class="flex flex-col gap-2"><p><Code text=paths.to_string() /><span class="muted">", by "</span>{line(&call)}</p>{undo}</li> }.into_any()
}

#[server(prefix = "/ui", endpoint = "go_away")]
async fn go_away(hours: u32) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().go_away(&visit.caller, &NewAbsence { seconds: hours.saturating_mul(3600) }).await?;
    Ok(Done::go("/away"))
}

#[server(prefix = "/ui", endpoint = "come_back")]
async fn come_back() -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().come_back(&visit.caller).await?;
    Ok(Done::go("/away"))
}

#[server(prefix = "/ui", endpoint = "dismiss_absence")]
async fn dismiss_absence() -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().dismiss_absence(&visit.caller).await?;
    Ok(Done::default())
}
