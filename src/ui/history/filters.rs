//! The fields that narrow the history.

use leptos::prelude::*;
use sayso_server::insight::Choices;
use sayso_model::Project;
use sayso_policy::{Decision, Effect};

use super::search::{RANGES, Search};
use crate::ui::parts::shown;

pub(super) fn view(search: &Search, projects: &[Project], choices: Choices) -> AnyView {
    let select = |name, label, any, options: Vec<(String, String)>| select(search, name, label, any, options);
    let same = |values: Vec<String>| values.into_iter().map(|value| (value.clone(), value)).collect();
    let mut selects = vec![
        select("project", "Project", "All projects", projects.iter().map(|project| (project.id.to_string(), project.name.clone())).collect()),
        select("decision", "Decision", "Any decision", same(Decision::ALL.iter().map(Decision::to_string).collect())),
        select("effect", "Effect", "Any effect", same(Effect::ALL.iter().map(Effect::to_string).collect())),
        select("tool", "Tool", "Any tool", same(choices.tools)),
        select("agent", "Agent", "Any agent", same(choices.agents)),
        select("person", "Person", "Anyone’s agent", same(choices.people)),
        select("answered_by", "Answered by", "Any answerer", same(choices.answerers)),
    ];
    selects.extend(search.get("session_id").map(|_| select("session_id", "Session", "Any session", Vec::new())));
    let range = select("range", "Range", "Any time", RANGES.map(|(name, label, _)| (name.to_owned(), label.to_owned())).into());
    let date = |name: &'static str, label: &'static str| {
        let day = search.get(name).and_then(|text| text.get(.."2026-01-31".len())).map(str::to_owned);
        view! { <label class="date"><span class="hint">{label}</span><input type="date" name=name value=day /></label> }
    };
    let words = search.get("q").map(str::to_owned);
    view! {
        <div class="filter-line">
            <input type="search" name="q" value=words aria-label="Search" placeholder="Search for words, or \"a phrase\"" autocapitalize="off" />
            <div class="filter-strip">{range}{date("since", "Since")}{date("until", "Until")}</div>
            <button class="button without-wasm">"Search"</button>
        </div>
        <div class="filter-strip">{selects}</div>
    }
    .into_any()
}

/// A value that the address names is offered even if no row has it.
fn select(search: &Search, name: &'static str, label: &'static str, any: &'static str, mut options: Vec<(String, String)>) -> AnyView {
    let chosen = search.get(name).map(|wanted| {
        options.iter().position(|(value, _)| value.to_lowercase() == wanted.to_lowercase()).unwrap_or_else(|| {
            options.push((wanted.to_owned(), wanted.to_owned()));
            options.len() - 1
        })
    });
    let option = |(place, (value, text)): (usize, (String, String))| view! { <option value=value selected={chosen == Some(place)}>{shown(&text)}</option> };
    let options = options.into_iter().enumerate().map(option).collect_view();
    view! { <select name=name aria-label=label><option value="">{any}</option>{options}</select> }.into_any()
}
