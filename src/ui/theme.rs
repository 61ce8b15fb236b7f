//! The choice of theme, which `public/theme.js` applies to each page before it is painted.

use leptos::prelude::*;

use super::browser;

const THEMES: [(&str, &str); 3] = [("system", "As the system"), ("light", "Light"), ("dark", "Dark")];

#[island]
pub fn ThemeChoice() -> impl IntoView {
    let chosen = RwSignal::new(None);
    Effect::new(move || chosen.set(browser::preference("theme")));
    let choice = move |(theme, label): (&'static str, &'static str)| {
        let checked = move || chosen.read().as_deref().unwrap_or("system") == theme;
        let choose = move |_| {
            browser::set_preference("theme", theme);
            browser::mark_page("theme", theme);
        };
        view! { <label class="choice"><input type="radio" name="theme" prop:checked=checked on:change=choose />{label}</label> }
    };
    let choices = THEMES.into_iter().map(choice).collect_view();
    view! { <fieldset class="flex flex-wrap gap-6 p-4" aria-label="Theme">{choices}</fieldset> }.into_any()
}
