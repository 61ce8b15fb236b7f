//! What the inbox shows beside its cards: the first steps, the latest decisions, and how a linked ask ended.

use leptos::prelude::*;
use sayso_model::{AskId, CredentialKind, Entry, Filter, Project};
use sayso_policy::{Call, Decision};

use crate::ui::live::Row;
use crate::ui::parts::{Badge, CallLine, Empty, LocalTime, Notice, Panel, Snippet, capitalised, decision_in_words, shown, why};
use crate::ui::{Failure, Visit, projects};

const LATEST: u32 = 8;
/// The guide stays until the first ask or, under a policy that never asks, until this many calls.
const CALLS_OF_A_NEWCOMER: u32 = 20;

/// What stands in for the cards when none waits.
pub(in crate::ui) async fn guide(visit: &Visit) -> Result<Vec<Row>, Failure> {
    Ok(Row::only(steps_left(visit).await?.unwrap_or_else(nothing_waits)))
}

pub(super) fn nothing_waits() -> AnyView {
    let about = "When a policy says to ask, the call appears here and the agent waits for your answer.";
    view! { <Empty title="Nothing is waiting for you">{about}</Empty> }.into_any()
}

/// Leads an owner from an empty server to a first decision.
pub(super) async fn steps_left(visit: &Visit) -> Result<Option<AnyView>, Failure> {
    if !visit.owns_all() {
        return Ok(None);
    }
    let mut all = visit.projects().active(&visit.caller).await?;
    all.sort_by_key(|project| project.created_at.clone());
    let mut has_policy = false;
    for project in &all {
        has_policy = has_policy || !projects::allows_everything(visit, &project.id).await?;
    }
    let rows = async |filter| visit.insight().history_in_brief(&visit.caller, &filter).await.map(|page| page.items.len());
    let has_calls = rows(Filter { decision: Some(Decision::Ask), limit: Some(1), ..Filter::default() }).await? > 0
        || rows(Filter { limit: Some(CALLS_OF_A_NEWCOMER), ..Filter::default() }).await? == CALLS_OF_A_NEWCOMER as usize;
    if has_calls && has_policy {
        return Ok(None);
    }
    let tokens = visit.accounts().credentials(&visit.caller).await?;
    let has_agent = tokens.iter().any(|token| token.kind == CredentialKind::Agent);
    Ok(Some(first_steps([has_agent, has_policy, has_calls], all.pop())))
}

fn first_steps([has_agent, has_policy, has_calls]: [bool; 3], newest: Option<Project>) -> AnyView {
    let editor = newest.map(|project| {
        view! { <a href=format!("/projects/{}/policy", project.id)>{format!("Edit the policy of {}", shown(&project.name))}</a> }
    });
    view! {
        <Panel title="Three steps to your first decision" about="To look around first, run “sayso demo”: its agent is a script, and runs nothing.">
            <ol class="steps p-4">
                <li data-done=has_agent>
                    <strong>"Put your agents behind Sayso"</strong>
                    <p class="muted">"This finds the agents on a machine, and gates them in every directory."</p>
                    <Snippet text="sayso install" />
                    <p class="muted">"For an agent of your own, "<a href="/projects">"add a project here"</a>" and make a token."</p>
                </li>
                <li data-done=has_policy>
                    <strong>"Say when to ask"</strong>
                    <p class="muted">"The recommended policy lets an agent work, and asks before what cannot be taken back. "{editor}</p>
                </li>
                <li data-done=has_calls>
                    <strong>"Give an agent some work"</strong>
                    <p class="muted">"A call that needs you appears on this page, and waits for your answer."</p>
                </li>
            </ol>
        </Panel>
    }
    .into_any()
}

/// The latest allows and denies. They are read apart from the asks, of which any number may have come since.
pub(in crate::ui) async fn latest_decisions(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let mut entries = Vec::new();
    for decision in [Decision::Allow, Decision::Deny] {
        let filter = Filter { decision: Some(decision), limit: Some(LATEST), ..Filter::default() };
        entries.extend(visit.insight().history_in_brief(&visit.caller, &filter).await?.items);
    }
    if entries.is_empty() {
        return Ok(Row::only(view! { <p class="muted text-sm">"None yet."</p> }));
    }
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.id));
    Ok(entries.into_iter().take(LATEST as usize).map(decision_row).collect())
}

fn decision_row(entry: Entry) -> Row {
    let (decision, text) = (entry.verdict.decision, outcome(&entry));
    let call = Call::new(entry.tool, entry.input);
    let content = view! {
        <a class="plain-link one-line block" href=format!("/history/{}", entry.id)><CallLine call /></a>
        <p class="hint mt-1"><Badge tone=decision text />" "<LocalTime time=entry.created_at relative=true /></p>
    };
    Row::new(entry.id, content)
}

fn outcome(entry: &Entry) -> String {
    use sayso_policy::Code::{Approved, Rejected, StandingApproval, Timeout, Withdrawn};

    match entry.verdict.code {
        Approved | Rejected | StandingApproval | Timeout | Withdrawn => why(entry),
        _ => capitalised(decision_in_words(entry.verdict.decision)),
    }
}

/// For a link to an ask that no longer waits: its last row in the log, if the reader may see one.
pub(super) async fn how_it_ended(visit: &Visit, id: &AskId) -> Result<AnyView, Failure> {
    let filter = Filter { ask_id: Some(id.clone()), limit: Some(1), ..Filter::default() };
    let Some(entry) = visit.insight().history_in_brief(&visit.caller, &filter).await?.items.pop() else {
        return Ok(view! { <Notice>"That link names no ask in your projects."</Notice> }.into_any());
    };
    let missed = if visit.gate().missed_ask(&visit.caller, id).await?.is_some() { "It is under Missed, below. " } else { "" };
    let (decision, text) = (entry.verdict.decision, format!("That ask is no longer waiting. {}. {missed}", outcome(&entry)));
    let href = format!("/history/{}", entry.id);
    Ok(view! { <Notice tone=decision>{text}<a href=href>"See it in the history"</a></Notice> }.into_any())
}
