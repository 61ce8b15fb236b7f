//! Forms that work with no script, and better with the wasm.

use leptos::prelude::*;

use super::{Post, PostedForm, Tone};

/// Posts to a server function that returns `Done`, and shows its error in place.
#[component]
pub(crate) fn Form(
    /// The function's `PATH`.
    action: &'static str,
    /// Hidden fields.
    #[prop(optional, into)]
    with: Vec<(&'static str, String)>,
    /// A confirmation to ask for before sending.
    #[prop(optional, into)]
    confirm: Option<String>,
    /// Lays the fields out in a row.
    #[prop(optional)]
    inline: bool,
    /// Empties the fields after a success.
    #[prop(optional)]
    clear: bool,
    children: Children,
) -> impl IntoView {
    let hidden = with.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let post = Post { action: action.to_owned(), hidden, confirm, inline, clear };
    view! { <PostedForm post>{children()}</PostedForm> }.into_any()
}

/// Submits its form.
#[component]
pub(crate) fn Button(#[prop(optional)] tone: Tone, children: Children) -> impl IntoView {
    view! { <button class="button" data-tone=tone.as_str()>{children()}</button> }.into_any()
}

/// A label around its control.
#[component]
pub(crate) fn Field(
    #[prop(into)] label: String,
    #[prop(optional, into)] hint: Option<String>,
    children: Children,
) -> impl IntoView {
    view! {
        <div class="field">
            <label><span class="label">{label}</span>{children()}</label>
            {hint.map(|hint| view! { <p class="hint">{hint}</p> })}
        </div>
    }
    .into_any()
}

/// A checkbox or radio button, and what it means.
#[component]
pub(crate) fn Choice(
    #[prop(default = "radio")] kind: &'static str,
    name: &'static str,
    value: &'static str,
    #[prop(optional)] checked: bool,
    label: &'static str,
    #[prop(optional)] hint: Option<&'static str>,
) -> impl IntoView {
    view! {
        <label class="choice">
            <input type=kind name=name value=value checked=checked autocomplete="off" />
            <span>{label}{hint.map(|hint| view! { <span class="hint block">{hint}</span> })}</span>
        </label>
    }
    .into_any()
}

/// A `<select>` of values and their labels. It shows what is saved, and never what a browser remembers after Back.
#[component]
pub(crate) fn Select(
    #[prop(into)] name: String,
    options: &'static [(&'static str, &'static str)],
    #[prop(optional)] chosen: &'static str,
) -> impl IntoView {
    let options =
        options.iter().map(|&(value, label)| view! { <option value=value selected={value == chosen}>{label}</option> });
    view! { <select name=name autocomplete="off">{options.collect_view()}</select> }.into_any()
}
