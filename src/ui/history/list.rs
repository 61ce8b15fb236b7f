//! The list of decisions, newest first.

use axum::response::Response;
use leptos::prelude::*;
use sayso_model::{Entry, Page, Project};
use sayso_policy::Call;

use super::browse::Browse;
use super::filters;
use super::search::Search;
use crate::ui::live::Row;
use crate::ui::parts::{Badge, CallLine, EffectBadges, LocalTime, shown, why};
use crate::ui::{Failure, Section, Visit};

const HEADS: [&str; 6] = ["Decision", "Call", "Effects", "Why", "Who", "When"];

pub(super) async fn page(visit: Visit, search: Search) -> Result<Response, Failure> {
    let query = search.query();
    let first = rows(&visit, &query).await?;
    let projects = visit.projects().list(&visit.caller).await?;
    let choices = visit.insight().choices(&visit.caller).await?;
    let body = move || view! { <Browse query first>{filters::view(&search, &projects, choices)}</Browse> }.into_any();
    Ok(visit.page(Section::History, "History", body).await)
}

pub(in crate::ui) async fn rows(visit: &Visit, query: &str) -> Result<Vec<Row>, Failure> {
    let search = Search::parse(query);
    let Page { items, next_cursor } = visit.insight().history_in_brief(&visit.caller, &search.filter()?).await?;
    if items.is_empty() && search.narrows() {
        let advice = view! { "A search finds words by their start. "<a href="/history">"Clear the filters"</a> };
        return Ok(Row::or_empty(Vec::new(), "No decisions match", advice));
    } else if items.is_empty() {
        let advice = view! { "Each call that an agent makes shows here. "<a href="/projects">"Connect an agent"</a> };
        return Ok(Row::or_empty(Vec::new(), "No decisions yet", advice));
    }
    let projects = visit.projects().list(&visit.caller).await?;
    let heads = HEADS.map(|head| view! { <span>{head}</span> }).to_vec();
    let heads = Row::new("heads", view! { <div class="log-heads">{heads}</div> });
    let rows = items.into_iter().map(|entry| row(entry, &projects));
    Ok([heads].into_iter().chain(rows).chain(pages(&search, next_cursor)).collect())
}

fn pages(search: &Search, next_cursor: Option<String>) -> Option<Row> {
    let newest = search.get("cursor").map(|_| (search.clone().first_page(), "Newest"));
    let older = next_cursor.map(|cursor| (search.clone().with("cursor", &cursor), "Older"));
    let links: Vec<_> = newest.into_iter().chain(older).map(|(to, label)| view! { <a class="button" href=to.url()>{label}</a> }).collect();
    (!links.is_empty()).then(|| Row::new("pages", view! { <nav class="flex justify-end gap-2 p-2" aria-label="Pages">{links}</nav> }))
}

fn row(entry: Entry, projects: &[Project]) -> Row {
    let why = why(&entry);
    let Entry { id, created_at, project_id, agent, person, machine, tool, input, verdict, .. } = entry;
    let project = projects.iter().find(|project| project.id == project_id).map_or("", |project| &project.name);
    let place = [person, machine].into_iter().flatten().collect::<Vec<_>>().join(" on ");
    let call = Call::new(tool, input);
    let content = view! {
        <a class="log-row" href=format!("/history/{id}")>
            <Badge tone=verdict.decision text=verdict.decision.as_str() />
            <span class="one-line"><CallLine call /></span>
            <EffectBadges effects=verdict.effects />
            <span class="hint one-line">{why}</span>
            <span class="hint"><span class="one-line block">{shown(&format!("{agent} in {project}"))}</span><span class="one-line block">{shown(&place)}</span></span>
            <span class="hint one-line"><LocalTime time=created_at relative=true /></span>
        </a>
    };
    Row::new(id, content)
}
