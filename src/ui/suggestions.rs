//! Standing approvals that the history suggests.

use axum::Router;
use axum::extract::Path;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_server::insight::{FEWEST_APPROVALS, Suggestion};
use sayso_model::{NewStanding, Project, ProjectId, Reach, Role, Span};

use super::editor::{read_lines, write_lines};
use super::layout::{ProjectHeader, ProjectTab};
use super::live::{Listing, Live, Row, Source};
use super::parts::{Code, Control, Panel, Tone, count, number, summary};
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
        <Panel title="Prompts that could go away" about="Accepting makes a standing approval for your own agents. It never outranks a deny or ask rule.">
            <Live listing />
            <footer class="text-sm"><a href="/standing">"Review or revoke standing approvals"</a></footer>
        </Panel>
    }
    .into_any()
}

pub(super) async fn rows(visit: &Visit, id: &ProjectId) -> Result<Vec<Row>, Failure> {
    let project = visit.projects().get(&visit.caller, id).await?;
    let rows = visit.insight().suggestions(&visit.caller, id).await?.into_iter().map(|suggestion| row(&project, suggestion));
    let advice = format!(
        "A rule shows here once calls like it have been approved {FEWEST_APPROVALS} times and never refused. Programs that run any code are never suggested."
    );
    Ok(Row::or_empty(rows.collect(), "Nothing to suggest yet", advice))
}

fn row(project: &Project, Suggestion { rule, approvals, saves, examples, .. }: Suggestion) -> Row {
    let saving = match (saves, approvals - saves) {
        (0, _) => "Each of those calls needs another rule too.".to_owned(),
        (_, 0) => format!("It would have saved {}.", count(saves, "prompt")),
        (_, others) => format!("It would have saved {}, and up to {} more with other rules.", count(saves, "prompt"), number(others)),
    };
    let examples = examples.into_iter().map(|example| {
        view! { <li><a class="plain-link one-line block" href=format!("/history/{}", example.id)><Code text=summary(&example.call) /></a></li> }
    });
    let line = write_lines(std::slice::from_ref(&rule));
    let accept = Control::new("Always allow", AcceptSuggestion::PATH, &[("project", &project.id), ("rule", line.trim_end())]).toned(Tone::Accent);
    let content = view! {
        <div class="suggestion">
            <h3>"Allow "<span class="rule"><Code text=rule.clone() /></span>"?"</h3>
            <p class="text-sm">{format!("Approved {}. {saving}", count(approvals, "time"))}</p>
            <ul class="examples">{examples.collect_view()}</ul>
        </div>
    };
    Row::new(rule, content).with((project.role >= Role::Approver).then_some(accept))
}

/// `rule` is written as a line of the editor, since a form would change a line break in it.
#[server(prefix = "/ui", endpoint = "accept_suggestion")]
async fn accept_suggestion(project: ProjectId, rule: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let rules = read_lines(&rule);
    let notice = format!("`{}` is approved from now on, for your own agents. A call with other parts still asks about those.", rules.concat());
    visit.gate().add_standing(&visit.caller, &project, &NewStanding { rules, span: Span::Always, reach: Reach::Own }).await?;
    Ok(Done::notice(notice))
}
