//! The past calls that a draft would decide differently.

use std::collections::BTreeMap;

use leptos::prelude::*;
use sayso_server::insight::{Change, Replay};
use sayso_policy::Treatment;

use super::action::{EditorAction, ActionButton};
use crate::ui::parts::{Badge, CallLine, Code, Panel, Tone, code_in_words, count, number};

/// How many are listed at first, for each pair of old and new decision.
const FIRST_FEW: usize = 25;

pub(super) fn view(Replay { calls, totals, mut examples, .. }: Replay, all: bool) -> AnyView {
    let changed: usize = totals.values().sum();
    let headline = match (calls, changed) {
        (0, _) => "There are no calls to replay yet.".to_owned(),
        (_, 0) => format!("Of the last {}, none would be decided differently.", count(calls, "call")),
        _ => format!("Of the last {}, {} would be decided differently.", count(calls, "call"), number(changed)),
    };
    let (distinct, mut listed) = (examples.len(), BTreeMap::<_, usize>::new());
    examples.retain(|change| all || *listed.entry((change.from, change.to)).and_modify(|seen| *seen += 1).or_default() < FIRST_FEW);
    let rest = (examples.len() < distinct).then(|| {
        view! { <footer><ActionButton action=EditorAction::Replay(true)>{format!("Show all {}", number(distinct))}</ActionButton></footer> }
    });
    let totals = totals.into_iter().map(|((from, to), times)| view! { <li>{shift(from, to)}<strong>{number(times)}</strong></li> });
    let (totals, rows) = (totals.collect_view(), examples.into_iter().map(change).collect_view());
    view! { <Panel title="Replay" about=headline><ul class="shifts">{totals}</ul><ul class="changes">{rows}</ul>{rest}</Panel> }.into_any()
}

fn shift(from: Treatment, to: Treatment) -> AnyView {
    let badge = |treatment: Treatment| {
        let tone = match treatment {
            Treatment::Allow => Tone::Allow,
            Treatment::Confine => Tone::Accent,
            Treatment::Ask => Tone::Ask,
            _ => Tone::Deny,
        };
        view! { <Badge tone text=treatment.as_str() /> }
    };
    view! { <span class="shift">{badge(from)}" → "{badge(to)}</span> }.into_any()
}

fn change(Change { id, call, from, to, verdict, times, .. }: Change) -> AnyView {
    let rule = verdict.rule.map(|text| view! { " "<span class="rule"><Code text /></span> });
    view! {
        <li>
            <a class="plain-link one-line block" href=format!("/history/{id}") target="_blank"><CallLine call /></a>
            <p class="hint">{shift(from, to)}" "{code_in_words(verdict.code)}{rule}{(times > 1).then(|| format!(" · {} times", number(times)))}</p>
        </li>
    }
    .into_any()
}
