//! A verdict, part by part.

use leptos::prelude::*;
use sayso_policy::{self, Layer, Part, Verdict};

use crate::ui::parts::{Badge, Code, Reason, code_in_words};

/// A generated script can have thousands of parts.
const MOST_PARTS: usize = 200;

#[component]
pub(in crate::ui) fn Explanation(verdict: Verdict) -> impl IntoView {
    let Verdict { decision, code, reason, rule, layer, mut parts, effects, .. } = verdict;
    let more = parts.len().saturating_sub(MOST_PARTS);
    if more > 0 {
        parts.sort_by_key(|part| std::cmp::Reverse(part.decision));
    }
    let rows = parts.into_iter().take(MOST_PARTS).map(part).collect_view();
    view! {
        <div class="verdict">
            <p class="verdict-head">
                <Badge tone=decision text=decision.as_str() />
                {cause(code, rule, layer)}
            </p>
            {(!effects.is_empty()).then(|| view! { <p class="hint">{format!("Effects: {effects}")}</p> })}
            <p class="text-sm"><span class="muted">"The agent is told: "</span><Reason text=reason /></p>
            <ul class="verdict-parts">{rows}</ul>
            {(more > 0).then(|| view! { <p class="hint">{format!("And {more} more parts, none of them stricter.")}</p> })}
        </div>
    }
    .into_any()
}

fn part(part: Part) -> AnyView {
    view! {
        <li>
            <Badge tone=part.decision text=part.decision.as_str() />
            <div>
                <p><Code text=part.text /></p>
                {cause(part.code, part.rule, part.layer)}
            </div>
        </li>
    }
    .into_any()
}

fn cause(code: sayso_policy::Code, rule: Option<String>, layer: Option<Layer>) -> AnyView {
    // A row from before version 0.3.0 names the layer that asked, although a standing approval decided.
    let place = layer.filter(|_| code != sayso_policy::Code::StandingApproval).map(|layer| format!(" in {}", layer.in_words()));
    let rule = rule.map(|text| view! { " "<span class="rule"><Code text /></span> });
    view! { <span class="hint">{code_in_words(code)}{rule}{place}</span> }.into_any()
}
