//! One decision: the call, why it went that way, and who answered.

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use sayso_model::{Entry, Filter, Project};
use sayso_policy::{self, Call, Decision};

use super::search::Search;
use crate::ui::editor::Explanation;
use crate::ui::live::{Listing, Live, Row, Source};
use crate::ui::parts::{
    CallView, Code, FactList, LocalTime, Notice, PageHeader, Panel, Reason, Tone, capitalised, code_in_words, decision_in_words, marks, shown, why,
};
use crate::ui::{Failure, Section, Visit, sessions};

pub(super) async fn page(visit: Visit, Path(id): Path<String>) -> Result<Response, Failure> {
    let id = id.parse().map_err(|_| Failure::not_found("There is no such decision."))?;
    let listing = Listing::read(&visit, Source::Decision(id)).await?;
    let title = format!("Decision {id}");
    let heading = title.clone();
    let body = move || view! { <PageHeader title=heading><a class="button" href="/history">"All decisions"</a></PageHeader><Live listing /> }.into_any();
    Ok(visit.page(Section::History, &title, body).await)
}

pub(in crate::ui) async fn decision(visit: &Visit, id: i64) -> Result<Vec<Row>, Failure> {
    let entry = visit.insight().entry(&visit.caller, id).await?;
    let project = visit.projects().get(&visit.caller, &entry.project_id).await?;
    if entry.ask_id.is_none() {
        return Ok(Row::only(view(&project, entry, None)));
    }
    // An ask and its answer are two rows, and the page of either shows both.
    let filter = Filter { ask_id: entry.ask_id.clone(), ..Filter::default() };
    let mut rows = visit.insight().history_in_brief(&visit.caller, &filter).await?.items;
    let first = match rows.pop() {
        Some(first) if first.id != id => visit.insight().entry(&visit.caller, first.id).await?,
        _ => entry,
    };
    Ok(Row::only(view(&project, first, rows.pop())))
}

fn view(project: &Project, first: Entry, answer: Option<Entry>) -> AnyView {
    let facts = facts(project, &first, answer.as_ref());
    let Entry { tool, input, verdict, ask_id, .. } = first;
    let outcome = match (answer, ask_id.filter(|_| verdict.decision == Decision::Ask)) {
        (Some(Entry { verdict, .. }), _) => Some(view! { <Notice tone=verdict.decision>"The agent was told: "<Reason text=verdict.reason /></Notice> }.into_any()),
        (None, Some(id)) => {
            let href = format!("/#ask-{id}");
            Some(view! { <Notice tone=Tone::Ask>"Nobody has answered yet. "<a href=href>"Go to its card"</a></Notice> }.into_any())
        }
        (None, None) => None,
    };
    let warnings = verdict.warnings.iter().map(|warning| shown(warning)).map(|text| view! { <Notice tone=Tone::Ask>{text}</Notice> });
    let (warnings, marks, name, call) = (warnings.collect_view(), marks(&verdict), shown(&tool), Call::new(tool, input));
    let stake = verdict.stake.clone().map(|text| view! { <p><Reason text /></p> });
    let heading = if verdict.decision == Decision::Ask { "Why it was asked" } else { "Why" };
    view! {
        <div class="decision">
            <div class="stack">
                {outcome}
                <Panel title=name><div class="flex flex-col gap-2 p-4">{stake}<CallView call marks /></div></Panel>
                <Panel title=heading><div class="settings"><Explanation verdict />{warnings}</div></Panel>
            </div>
            <Panel title="Details"><div class="p-4"><FactList facts /></div></Panel>
        </div>
    }
    .into_any()
}

fn facts(project: &Project, first: &Entry, answer: Option<&Entry>) -> Vec<(&'static str, Option<AnyView>)> {
    let in_project = Search::default().with("project", &project.id);
    let link = |href: String, text: &str| view! { <a href=href>{shown(text)}</a> }.into_any();
    let like = |name: &str, value: &str| link(in_project.clone().with(name, value).url(), value);
    let code = |text: &Option<String>| text.clone().map(|text| view! { <Code text /> }.into_any());
    let (last, revision) = (answer.unwrap_or(first), first.policy_revision);
    let outcome = match last.verdict.code {
        sayso_policy::Code::Approved | sayso_policy::Code::Rejected => code_in_words(last.verdict.code).to_owned(),
        _ if last.context.would.is_some() => why(last),
        code => format!("{}: {}", decision_in_words(last.verdict.decision), code_in_words(code).to_lowercase()),
    };
    let revisions = format!("/projects/{}/policy/revisions?from={revision}", project.id);
    let source = match first.verdict.layer {
        _ if first.verdict.code == sayso_policy::Code::StandingApproval => link("/standing".into(), "A standing approval"),
        Some(sayso_policy::Layer::Baseline) => link("/projects/baseline/policy/revisions".into(), "The baseline"),
        Some(sayso_policy::Layer::Exeora | sayso_policy::Layer::Settings) => link(format!("/projects/{}/policy/local", project.id), "A local file"),
        _ => link(revisions, &format!("Revision {revision}")),
    };
    let phase = format!("{}{}", first.context.phase, if first.context.pipe { ", pipe mode" } else { "" });
    vec![
        ("Outcome", Some(capitalised(&outcome).into_any())),
        ("Answered by", last.answered_by.as_deref().map(|name| like("answered_by", name))),
        ("Waited", last.waited_ms.map(|ms| duration(ms).into_any())),
        ("Time", Some(view! { <LocalTime time=first.created_at.clone() /> }.into_any())),
        ("Judged offline", first.context.offline.clone().map(|time| view! { <LocalTime time /> }.into_any())),
        ("Project", Some(link(format!("/projects/{}", project.id), &project.name))),
        ("Policy", Some(source)),
        ("Agent", Some(like("agent", &first.agent))),
        ("Person", first.person.as_deref().map(|name| like("person", name))),
        ("Machine", first.machine.as_deref().map(|host| shown(host).into_any())),
        ("Read by", first.readership().is_private.then(|| "Only this person".into_any())),
        ("Session", first.session_id.as_deref().map(|session| link(sessions::url(&project.id, session), session))),
        ("Phase", Some(phase.into_any())),
        ("Directory", code(&first.context.cwd).or_else(|| code(&first.context.root))),
        ("Tool use", code(&first.tool_use_id)),
    ]
}

fn duration(ms: i64) -> String {
    match ms {
        ..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{}.{} s", ms / 1000, ms % 1000 / 100),
        _ => format!("{} min {} s", ms / 60_000, ms / 1000 % 60),
    }
}
