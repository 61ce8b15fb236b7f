//! Standing approvals that the history suggests.

use axum::Router;
use axum::extract::Path;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_server::insight::{FEWEST_APPROVALS, Suggestion};
use sayso_model::{Readership, NewStanding, PersonId, ProjectId, Reach, Role, Span};

use super::editor::{read_lines, write_lines};
use super::layout::{ProjectHeader, ProjectTab};
use super::live::{Listing, Live, Row, Source};
use super::parts::{Code, Control, Panel, Tone, count, listed, number, shown, summary};
use super::{Done, Failure, Section, Visit};

pub(super) fn routes() -> Router {
    Router::new().route("/projects/{id}/suggestions", get(page))
}

async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let listing = Listing::read(&visit, Source::Suggestions(id)).await?;
    let body = move || view! { <ProjectHeader project tab=ProjectTab::Suggestions /><div class="narrow">{panel(listing)}</div> }.into_any();
    Ok(visit.page(Section::Projects, "Suggestions", body).await)
}

pub(super) fn panel(listing: Listing) -> AnyView {
    view! {
        <Panel title="Prompts that could go away" about="Accepting makes a standing approval for the agents that were asking. It never outranks a deny or ask rule.">
            <Live listing />
            <footer class="text-sm"><a href="/standing">"Review or revoke standing approvals"</a></footer>
        </Panel>
    }
    .into_any()
}

pub(super) async fn rows(visit: &Visit, id: &ProjectId) -> Result<Vec<Row>, Failure> {
    let for_others = visit.projects().may_approve_for_all(&visit.caller, id).await?;
    let may_approve_for = |person: &PersonId| for_others || (*person == visit.person.id && visit.caller.over(&Readership::new(id, Some(person), true), Role::Approver).is_ok());
    let rows = visit.insight().suggestions(&visit.caller, id).await?.into_iter().map(|suggestion| row(id, suggestion, may_approve_for));
    let advice = format!(
        "A rule shows here once calls like it have been approved {FEWEST_APPROVALS} times and never refused. Programs that run any code are never suggested."
    );
    Ok(Row::or_empty(rows.collect(), "Nothing to suggest yet", advice))
}

fn row(project: &ProjectId, Suggestion { rule, approvals, saves, examples, people, .. }: Suggestion, may_approve_for: impl Fn(&PersonId) -> bool) -> Row {
    let whose = listed(&Vec::from_iter(people.values().map(|name| shown(name))));
    let ids = Vec::from_iter(people.keys().filter(|id| may_approve_for(id)).map(|id| &**id)).join(" ");
    let saving = match (saves, approvals - saves) {
        (0, _) => "Each of those calls needs another rule too.".to_owned(),
        (_, 0) => format!("It would have saved {}.", count(saves, "prompt")),
        (_, others) => format!("It would have saved {}, and up to {} more with other rules.", count(saves, "prompt"), number(others)),
    };
    let examples = examples.into_iter().map(|example| {
        view! { <li><a class="plain-link one-line block" href=format!("/history/{}", example.id)><Code text=summary(&example.call) /></a></li> }
    });
    let line = write_lines(std::slice::from_ref(&rule));
    let accept = Control::new("Always allow", AcceptSuggestion::PATH, &[("project", project), ("rule", line.trim_end()), ("people", &ids)]).toned(Tone::Accent);
    let content = view! {
        <div class="suggestion">
            <h3>"Allow "<span class="rule"><Code text=rule.clone() /></span>"?"</h3>
            <p class="text-sm">{format!("Approved {} for the agents of {whose}. {saving}", count(approvals, "time"))}</p>
            <ul class="examples">{examples.collect_view()}</ul>
        </div>
    };
    Row::new(rule, content).with((!ids.is_empty()).then_some(accept))
}

/// `rule` is written as a line of the editor, since a form would change a line break in it. `people` holds ids with spaces
/// between them, and defaults to the caller's.
#[server(prefix = "/ui", endpoint = "accept_suggestion")]
async fn accept_suggestion(project: ProjectId, rule: String, people: Option<String>) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let (rules, mut names) = (read_lines(&rule), Vec::new());
    for id in people.as_deref().unwrap_or(&visit.person.id).split(' ') {
        let new = NewStanding { rules: rules.clone(), span: Span::Always, reach: Reach::Person, person_id: Some(id.to_owned().into()) };
        let added = visit.gate().add_standing(&visit.caller, &project, &new).await?.pop();
        names.extend(added.map(|approval| approval.person.unwrap_or(approval.created_by)));
    }
    let (rule, whose) = (rules.concat(), listed(&names));
    Ok(Done::notice(format!("`{rule}` is approved from now on, for the agents of {whose}. A call with other parts still asks about those.")))
}
