//! Markup that the server draws for an island, which keeps the code that draws it out of the wasm.

use serde::{Deserialize, Serialize};

/// Only a view can be made into one, so any text in it has been escaped.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Html(String);

impl Html {
    #[cfg(feature = "ssr")]
    pub(crate) fn of(view: impl leptos::IntoView) -> Self {
        Self(view.to_html())
    }

    pub(crate) fn into_string(self) -> String {
        self.0
    }
}

/// The content of a `<textarea>` that holds `text`. Leptos does not escape it, and a browser drops its first line break.
pub(crate) fn text_area(text: &str) -> String {
    format!("\n{}", text.replace('&', "&amp;").replace('<', "&lt;"))
}
