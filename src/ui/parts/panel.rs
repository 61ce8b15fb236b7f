//! The box that pages are made of.

use leptos::prelude::*;

/// A box with a heading. Its children are `.row`s or a padded block, and then perhaps a `<footer>`.
#[component]
pub(crate) fn Panel(
    #[prop(into)] title: String,
    #[prop(optional, into)] about: Option<String>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel">
            <header>
                <h2>{title}</h2>
                {about.map(|about| view! { <p class="muted text-sm">{about}</p> })}
            </header>
            {children()}
        </section>
    }
    .into_any()
}
