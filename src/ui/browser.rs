//! The few things that islands ask of the browser. None of them may be called while rendering on the server.

use std::time::Duration;

use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;
use web_sys::js_sys::Array;
use web_sys::{Element, FormData, HtmlElement, ScrollIntoViewOptions, ScrollLogicalPosition};

/// The time since the page was opened.
pub(super) fn now() -> Duration {
    Duration::from_secs_f64(window().performance().map_or(0.0, |clock| clock.now()) / 1000.0)
}

/// The first element that matches a selector.
pub(super) fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

/// The element that an event happened in, if it matches a selector.
pub(super) fn within(event: &web_sys::Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

/// Whether a keystroke would go into a field.
pub(super) fn is_typing() -> bool {
    find(":is(input, textarea, select):focus").is_some()
}

/// The names and values of a form's text fields.
pub(super) fn fields_of(form: &FormData) -> Vec<(String, String)> {
    let pairs = Array::from(form).to_vec();
    pairs.iter().map(Array::from).filter_map(|pair| pair.get(0).as_string().zip(pair.get(1).as_string())).collect()
}

/// What the form that matches a selector holds now.
pub(super) fn read_form(selector: &str) -> Vec<(String, String)> {
    let form = find(selector).and_then(|form| FormData::new_with_form(form.dyn_ref()?).ok());
    form.as_ref().map(fields_of).unwrap_or_default()
}

/// Pairs as a query string, or the body of a form.
pub(super) fn encoded(pairs: &[(String, String)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// A choice that this browser keeps from one visit to the next.
pub(super) fn preference(name: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(name).ok()?
}

pub(super) fn set_preference(name: &str, value: &str) {
    if let Ok(Some(storage)) = window().local_storage() {
        let _ = storage.set_item(name, value);
    }
}

/// Sets a `data-` attribute of the page's root, which the style sheet and the scripts read.
pub(super) fn mark_page(name: &str, value: &str) {
    if let Some(root) = find("html") {
        let _ = root.dataset().set(name, value);
    }
}

/// Listens on the window for as long as the page lives. On the server it does nothing.
pub(super) fn on_window<E: leptos::ev::EventDescriptor + 'static>(event: E, listener: impl Fn(E::EventType) + 'static)
where
    E::EventType: JsCast,
{
    if cfg!(feature = "hydrate") {
        window_event_listener(event, listener);
    }
}

/// Scrolls as little as brings the first element that matches a selector on screen.
pub(super) fn reveal(selector: &str) {
    scroll_to(selector, ScrollLogicalPosition::Nearest);
}

pub(super) fn scroll_to(selector: &str, edge: ScrollLogicalPosition) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(edge);
    find(selector).inspect(|element| element.scroll_into_view_with_scroll_into_view_options(&options));
}
