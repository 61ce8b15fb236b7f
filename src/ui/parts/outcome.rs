//! What became of a call in the log, and what it does.

use leptos::prelude::*;
use sayso_model::Entry;
use sayso_policy::{Code, Decision, Effect, Effects, Layer};

use super::{Badge, Tone, code_in_words, shown};

/// Why a row of the log was decided as it was, with the name of a person who answered.
pub(crate) fn why(entry: &Entry) -> String {
    let words = code_in_words(entry.verdict.code);
    match (entry.verdict.code, &entry.answered_by) {
        (Code::Approved | Code::Rejected, Some(name)) => format!("{words} by {}", shown(name)),
        (code, _) if let Some(would) = entry.context.would => match would {
            Decision::Allow if code == Code::Confined => "Would confine".to_owned(),
            Decision::Allow => "Only watched".to_owned(),
            Decision::Ask | Decision::Deny => format!("Would {would}: {}", words.to_lowercase()),
        },
        (code, _) if entry.context.offline.is_some() && code != Code::Offline => format!("{words}, offline"),
        _ if entry.verdict.layer == Some(Layer::Baseline) && entry.waited_ms.is_none() => format!("{words} in the baseline"),
        _ => words.to_owned(),
    }
}

/// What happens to a call, to follow "is" or "would be".
pub(crate) const fn decision_in_words(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => "allowed",
        Decision::Ask => "asked about",
        Decision::Deny => "denied",
    }
}

/// Red for what cannot be taken back, amber for what reaches beyond the project or cannot be told.
pub(crate) const fn weight(effect: Effect) -> Tone {
    match effect {
        Effect::Read | Effect::Edit | Effect::Run | Effect::Install | Effect::Fetch => Tone::Plain,
        Effect::System | Effect::Publish | Effect::Unknown => Tone::Ask,
        Effect::Discard | Effect::Secret => Tone::Deny,
    }
}

/// A badge for each effect, gravest first, as a narrow place drops the last. Reading is left out beside any other.
#[component]
pub(crate) fn EffectBadges(effects: Effects) -> impl IntoView {
    let telling = effects.iter().filter(|effect| *effect != Effect::Read || effects.iter().count() == 1);
    let mut telling: Vec<_> = telling.collect();
    telling.sort_by_key(|effect| std::cmp::Reverse(weight(*effect)));
    let badges = telling.into_iter().map(|effect| view! { <Badge tone=weight(effect) text=effect.as_str() /> }).collect_view();
    view! { <span class="effects">{badges}</span> }.into_any()
}
