//! The answer of every server function that a form posts to.

use serde::{Deserialize, Serialize};

use super::parts::{Control, Html};

/// What follows a form's success. By default the page's lists are brought up to date, and that is all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Done {
    pub(super) notice: Option<String>,
    /// The button that undoes the action.
    pub(super) undo: Option<Control>,
    pub(super) location: Option<String>,
    pub(super) panel: Option<Html>,
}

impl Done {
    /// Shows a toast.
    pub(super) fn notice(text: impl Into<String>) -> Self {
        Self { notice: Some(text.into()), ..Self::default() }
    }
}

#[cfg(feature = "ssr")]
impl Done {
    /// Goes to another page.
    pub(super) fn go(path: impl Into<String>) -> Self {
        Self::default().then_go(path)
    }

    /// Shows something that cannot be fetched again, such as a new token.
    pub(super) fn show(title: String, body: leptos::prelude::AnyView) -> Self {
        use leptos::prelude::*;

        let panel = view! { <div class="flex flex-col gap-3"><h2 id="dialog-title">{title}</h2>{body}</div> };
        Self { panel: Some(Html::of(panel)), ..Self::default() }
    }

    /// Also navigates to a page, and shows the toast there.
    pub(super) fn then_go(self, path: impl Into<String>) -> Self {
        Self { location: Some(path.into()), ..self }
    }

    /// Adds an Undo button.
    pub(super) fn undone_by(self, control: Control) -> Self {
        Self { undo: Some(control), ..self }
    }
}
