//! The link to single sign-on.

use leptos::prelude::*;

use super::browser;

/// `next` is the page to come back to. A fragment names a card there, and only the browser knows it.
#[island]
pub fn ProviderLink(next: String) -> impl IntoView {
    let fragment = RwSignal::new(String::new());
    Effect::new(move || fragment.set(location().hash().unwrap_or_default()));
    let href = move || {
        format!("/auth/oidc/start?{}", browser::encoded(&[("next".into(), format!("{next}{}", fragment.get()))]))
    };
    view! { <a class="button" href=href>"Continue with single sign-on"</a> }.into_any()
}
