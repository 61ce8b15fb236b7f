//! Headings, snippets, facts, times and empty states.

use leptos::prelude::*;
use sayso_model::Time;

use super::Code;

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// A page's heading. Children go at the other end of its line.
#[component]
pub(crate) fn PageHeader(
    #[prop(into)] title: String,
    #[prop(optional, into)] about: Option<String>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="page-header">
            <div class="min-w-0">
                <h1>{title}</h1>
                {about.map(|about| view! { <p class="muted">{about}</p> })}
            </div>
            {children.map(|children| children())}
        </div>
    }
    .into_any()
}

/// Text to paste elsewhere, with a button that copies it.
#[component]
pub(crate) fn Snippet(#[prop(into)] text: String) -> impl IntoView {
    let copy = text.clone();
    view! {
        <div class="snippet">
            <Code text block=true />
            <button class="button needs-wasm" type="button" data-copy=copy>"Copy"</button>
        </div>
    }
    .into_any()
}

/// Stands in for a list with nothing in it. Its children say how to get something there.
#[component]
pub(crate) fn Empty(#[prop(into)] title: String, children: Children) -> impl IntoView {
    view! {
        <div class="empty">
            <p class="font-semibold">{title}</p>
            <div class="muted">{children()}</div>
        </div>
    }
    .into_any()
}

/// Named values, less those that are missing.
#[component]
pub(crate) fn FactList(facts: Vec<(&'static str, Option<AnyView>)>) -> impl IntoView {
    let rows = facts.into_iter().filter_map(|(name, value)| value.map(|value| view! { <dt>{name}</dt><dd>{value}</dd> }));
    view! { <dl class="facts">{rows.collect_view()}</dl> }.into_any()
}

/// An instant in UTC, which `public/time.js` rewrites in the reader's zone, or as "5 minutes ago".
#[component]
pub(crate) fn LocalTime(time: Time, #[prop(optional)] relative: bool) -> impl IntoView {
    let utc = time.timestamp().strftime("%F %T UTC").to_string();
    view! { <time datetime=time.to_string() data-as=relative.then_some("relative")>{utc}</time> }.into_any()
}
