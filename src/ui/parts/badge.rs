//! Tones, and the badge and the notice that use them.

use leptos::prelude::*;
use sayso_policy::Decision;
use serde::{Deserialize, Serialize};

/// The colour of a button, badge, notice or mark. The gravest of several is their `max`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Accent,
    Allow,
    Ask,
    Deny,
}

impl Tone {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Accent => "accent",
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl From<Decision> for Tone {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Ask => Self::Ask,
            Decision::Deny => Self::Deny,
        }
    }
}

#[cfg(feature = "ssr")]
#[component]
pub(crate) fn Badge(#[prop(optional, into)] tone: Tone, #[prop(into)] text: String) -> impl IntoView {
    view! { <span class="badge" data-tone=tone.as_str()>{text}</span> }.into_any()
}

/// A warning, an error or a tip, in the flow of the page.
#[component]
pub(crate) fn Notice(#[prop(optional, into)] tone: Tone, children: Children) -> impl IntoView {
    view! { <div class="notice text-sm" data-tone=tone.as_str()>{children()}</div> }.into_any()
}
