//! The history's island. One query string, which the filters write, selects the rows, the chart and the exports.

use std::time::Duration;

use leptos::prelude::*;
use web_sys::js_sys::Date;
use web_sys::wasm_bindgen::JsValue;

use crate::ui::browser;
use crate::ui::live::{LiveRows, Row, Source};

/// The rows are fetched once typing has paused for this long.
const TYPING: Duration = Duration::from_millis(200);

/// Children are the filters' fields.
#[island]
pub fn Browse(query: String, first: Vec<Row>, children: Children) -> impl IntoView {
    let (typed, settled) = (RwSignal::new(query.clone()), RwSignal::new(query));
    let apply = move || {
        let query = query_of_filters();
        let _ = window()
            .history()
            .map(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&url("/history", &query))));
        typed.set(query.clone());
        let settle = move || {
            if typed.read_untracked() == query {
                settled.set(query);
            }
        };
        set_timeout(settle, TYPING);
    };
    // Someone may have typed before the wasm arrived.
    Effect::new(move || {
        if browser::find("#filters :focus").is_some() {
            apply();
        }
    });
    let export = move |file: &'static str, label: &'static str| {
        view! { <a class="button" href=move || url(file, &typed.read()) download="">{label}</a> }
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        apply();
    };
    view! {
        <div class="page-header">
            <h1>"History"</h1>
            <div class="flex gap-2">{export("/history/export.csv", "Export CSV")}{export("/history/export.jsonl", "Export JSONL")}</div>
        </div>
        <form class="filters" id="filters" role="search" action="/history" autocomplete="off" on:input=move |_| apply() on:submit=submit>
            {children()}
        </form>
        <div class="panel chart-place needs-wasm">
            <LiveRows source=Signal::derive(move || Source::Chart(settled.get())) first=Vec::new() />
        </div>
        <LiveRows source=Signal::derive(move || Source::History(settled.get())) first />
    }
    .into_any()
}

pub(super) fn url(path: &str, query: &str) -> String {
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// The fields that are not blank. A date is a day in the reader's zone, so the offset of the midnight that it
/// stands for goes with it. The two offsets differ across a clock change.
fn query_of_filters() -> String {
    let mut fields = browser::read_form("#filters");
    fields.retain(|(_, value)| !value.trim().is_empty());
    for (bound, midnight) in [("since", "00:00"), ("until", "24:00")] {
        let instant = fields.iter().find(|(name, _)| name == bound).map(|(_, date)| format!("{date}T{midnight}"));
        let offset =
            instant.map(|text| -Date::new(&text.into()).get_timezone_offset() as i32).filter(|minutes| *minutes != 0);
        fields.extend(offset.map(|minutes| (format!("{bound}_offset"), minutes.to_string())));
    }
    browser::encoded(&fields)
}
