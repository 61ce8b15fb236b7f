//! The asks that timed out, each with the button that allows the agent's next try.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Ask, AskId, Missed, Role};
use sayso_policy::Call;

use super::waiting::Whose;
use crate::ui::live::Row;
use crate::ui::parts::{Badge, Button, CallView, Code, Control, Form, LocalTime, Reason, Tone, marks, shown, summary};
use crate::ui::{Done, Failure, Visit};

pub(in crate::ui) async fn missed_rows(visit: &Visit, whose: Whose) -> Result<Vec<Row>, Failure> {
    let all = visit.gate().missed(&visit.caller, None).await?.into_iter();
    let row = |missed: Missed| {
        let controls = controls(visit, &missed);
        Row::new(missed.ask.id.clone(), describe(visit, missed)).with(controls)
    };
    Ok(all.filter(|missed| whose.includes(missed.ask.person_id.as_ref(), &visit.person.id)).map(row).collect())
}

/// A missed ask that is too long for the list, with all of its call.
pub(super) async fn in_full(visit: &Visit, id: &AskId) -> Result<Option<impl FnOnce() -> AnyView + use<>>, Failure> {
    let missed = visit.gate().missed_ask(&visit.caller, id).await?;
    let Some(missed) = missed.filter(|missed| missed.ask.clipped) else { return Ok(None) };
    let missed = visit.gate().whole_missed(&visit.caller, missed).await?;
    let with = (may_answer(visit, &missed.ask) && missed.allowed_by.is_none()).then(|| [("id", id.to_string())]);
    let described = describe(visit, missed);
    // A form is an island, which can be made only while the page renders.
    Ok(Some(move || {
        let allow = with.map(|with| view! { <Form action=AllowMissed::PATH with inline=true><Button tone=Tone::Allow>"Allow once"</Button></Form> });
        view! { <section class="panel stack p-4">{described}{allow}</section> }.into_any()
    }))
}

fn may_answer(visit: &Visit, ask: &Ask) -> bool {
    visit.caller.role_over(&ask.readership()) >= Some(Role::Approver)
}

/// A clipped call cannot be allowed from the list.
fn controls(visit: &Visit, Missed { ask, allowed_by, .. }: &Missed) -> Vec<Control> {
    if !may_answer(visit, ask) {
        return Vec::new();
    }
    let allow = Control::new("Allow once", AllowMissed::PATH, &[("id", &ask.id)]).toned(Tone::Allow);
    vec![allow.enabled(allowed_by.is_none() && !ask.clipped), Control::new("Dismiss", DismissMissed::PATH, &[("id", &ask.id)])]
}

fn describe(visit: &Visit, Missed { ask, allowed_by, .. }: Missed) -> AnyView {
    let owner = if ask.person_id.as_ref() == Some(&visit.person.id) { String::new() } else { format!("{}’s ", ask.person) };
    let who = shown(&format!("{owner}{} in {}", ask.agent, ask.project));
    let places = [("on", ask.branch), ("in", ask.cwd.or(ask.root)), ("pushes to", ask.push_target)].into_iter();
    let places = places.filter_map(|(label, text)| text.map(|text| view! { " · "{label}" "<Code text /> })).collect_view();
    let (call, marks) = (Call::new(ask.tool, ask.input), marks(&ask.verdict));
    let text = ask.verdict.stake.unwrap_or(ask.verdict.reason);
    let rest = ask.clipped.then(|| view! { <p class="text-sm"><a href=format!("/?ask={}", ask.id)>"Read all of it to allow it"</a></p> });
    let allowed = allowed_by.map(|name| {
        view! { <p class="text-sm"><Badge tone=Tone::Allow text=shown(&format!("Allowed once by {name}")) />" Tell the agent to try again."</p> }
    });
    view! {
        <div class="flex flex-col gap-2">
            <p class="font-medium"><Reason text /></p>
            <CallView call marks />
            {ask.loss.map(|loss| view! { <p class="text-sm">{shown(&format!("Would lose: {loss}"))}</p> })}
            <p class="muted text-sm">{who}{places}" · asked "<LocalTime time=ask.created_at relative=true /></p>
            {rest}{allowed}
        </div>
    }
    .into_any()
}

#[server(prefix = "/ui", endpoint = "allow_missed")]
async fn allow_missed(id: AskId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let missed = visit.gate().missed_ask(&visit.caller, &id).await?;
    visit.gate().allow_missed(&visit.caller, &id).await?;
    // A new card moves the list down, so the notice names what was allowed, and offers to take it back.
    let call = missed.map(|Missed { ask, .. }| summary(&Call::new(ask.tool, ask.input))).unwrap_or_default();
    let undo = Control::new("Undo", WithdrawAllowance::PATH, &[("id", &id)]);
    Ok(Done::notice(format!("`{call}` will run once when the agent tries again.")).undone_by(undo))
}

#[server(prefix = "/ui", endpoint = "withdraw_allowance")]
async fn withdraw_allowance(id: AskId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().withdraw_allowance(&visit.caller, &id).await?;
    Ok(Done::notice("It is no longer allowed, and is still listed."))
}

#[server(prefix = "/ui", endpoint = "dismiss_missed")]
async fn dismiss_missed(id: AskId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().dismiss_missed(&visit.caller, &id).await?;
    Ok(Done::notice("Dismissed. The call would be asked about again."))
}
