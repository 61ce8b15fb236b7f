//! The forms at the foot of a card, and the server functions that they post to.

use std::collections::BTreeMap;

use leptos::prelude::*;
use leptos::task::spawn_local;
use sayso_model::{AskId, Reach, Span};
use serde::{Deserialize, Serialize};

use super::card::{Answers, cards_of};
use super::deck::Deck;
use super::keys;
use crate::ui::news::{self, News};
use crate::ui::parts::{Html, Problem, Tone, shown};
use crate::ui::{Done, Failure, browser};

/// The button that was pressed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reply {
    Deny,
    Allow,
    /// Approves a plan, and lifts the session's prompts.
    Lift,
}

#[component]
pub(super) fn AnswerForms(
    id: AskId,
    answers: Answers,
    hears_approval: bool,
    deck: RwSignal<Deck>,
    arming: Memo<bool>,
) -> impl IntoView {
    let (answer, remember) = (ServerAction::<AnswerAsk>::new(), ServerAction::<ApproveAndRemember>::new());
    let (message, problem) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    for result in [answer.value(), remember.value()] {
        let id = id.clone();
        Effect::new(move || {
            if let Some(result) = result.get() {
                untrack(|| follow(result, &id, deck, problem));
            }
        });
    }
    let button = move |reply, label, tone, key| reply_button(reply, label, tone, key, arming);
    let (approve, stop_asking) = match answers {
        Answers::None => {
            return view! { <p class="hint">"Only an approver of this project can answer."</p> }.into_any();
        }
        Answers::ReadFirst => (vec![read_first(id.clone(), deck, problem)], None),
        Answers::Plan { can_lift } => {
            let keep = button(Reply::Allow, "Approve and keep asking", Tone::Allow, Some("y"));
            let lift = can_lift.then(|| button(Reply::Lift, "Approve and lift the prompts", Tone::Plain, None));
            ([keep].into_iter().chain(lift).collect(), None)
        }
        Answers::Call { stop_asking } => (vec![button(Reply::Allow, "Approve", Tone::Allow, Some("y"))], stop_asking),
    };
    let stop_asking =
        stop_asking.map(|controls| view! { <StopAsking id=id.clone() controls action=remember message /> });
    let (placeholder, label) = match hears_approval {
        true => ("Message to the agent", "Deny with a message, or add one to your approval"),
        false => ("Message, which this agent hears only with Deny", "Deny with a message"),
    };
    let typed = move |event| message.set(event_target_value(&event));
    view! {
        <ActionForm action=answer>
            <div class="answers">
                <input type="hidden" name="id" value=id.to_string() />
                // Enter presses a form's first button, so in the message it can only deny.
                <button name="decision" value="deny" hidden></button>
                {approve}
                {button(Reply::Deny, "Deny", Tone::Deny, Some("n"))}
                <input name="message" placeholder=placeholder aria-label=label aria-keyshortcuts="m" autocomplete="off" on:input=typed />
            </div>
        </ActionForm>
        {stop_asking}
        <Problem text=problem />
    }
    .into_any()
}

fn reply_button(
    reply: Reply,
    label: &'static str,
    tone: Tone,
    key: Option<&'static str>,
    arming: Memo<bool>,
) -> AnyView {
    let (value, disabled): (&str, _) = (reply.into(), move || arming.get().then_some("true"));
    view! {
        <button class="button" name="decision" value=value data-tone=tone.as_str() aria-keyshortcuts=key aria-disabled=disabled>
            {label}{key.map(|key| view! { <kbd class="needs-wasm" aria-hidden="true">{key.to_uppercase()}</kbd> })}
        </button>
    }
    .into_any()
}

/// Takes the place of Approve, and fetches the rest of the call. Without the wasm it is a link to the whole card.
fn read_first(id: AskId, deck: RwSignal<Deck>, problem: RwSignal<String>) -> AnyView {
    let href = format!("/?ask={id}#ask-{id}");
    let open = move |click: web_sys::MouseEvent| {
        click.prevent_default();
        let ids = vec![id.clone()];
        spawn_local(async move {
            match cards_of(ids, true).await {
                Ok(cards) => cards.into_iter().for_each(|card| deck.write().open(card, browser::now())),
                Err(failure) => drop(problem.try_set(shown(&failure.error))),
            }
        });
    };
    view! { <a class="button" data-tone="accent" href=href aria-keyshortcuts="y" on:click=open>"Read all of it to approve"</a> }.into_any()
}

#[component]
fn StopAsking(
    id: AskId,
    controls: Html,
    action: ServerAction<ApproveAndRemember>,
    message: RwSignal<String>,
) -> impl IntoView {
    view! {
        <details class="remember">
            <summary aria-keyshortcuts="s">"Approve, and stop asking about calls like this"</summary>
            <ActionForm action>
                <input type="hidden" name="id" value=id.to_string() />
                <input type="hidden" name="message" value=message />
                // Enter presses a form's first enabled button. This one does nothing, so a span must be chosen.
                <button hidden formmethod="dialog" on:click=|event| event.prevent_default()></button>
                <div class="widths" inner_html=controls.into_string()></div>
            </ActionForm>
        </details>
    }
    .into_any()
}

/// Moves on after an answer that counted, and says why one did not.
fn follow(result: Result<Done, Failure>, id: &AskId, deck: RwSignal<Deck>, problem: RwSignal<String>) {
    match result {
        Ok(done) => {
            problem.set(String::new());
            deck.write().answered(id, browser::now());
            keys::after_answer(id, &deck.read());
            news::tell(&News::Done(done));
        }
        // The card is about to be removed, so the message goes in a toast.
        Err(failure) if failure.code == "conflict" => {
            news::say(format!("Your answer did not count. {}", failure.error))
        }
        Err(failure) => problem.set(shown(&failure.error)),
    }
}

#[server(prefix = "/ui", endpoint = "answer")]
async fn answer_ask(id: AskId, decision: Reply, message: Option<String>) -> Result<Done, Failure> {
    use sayso_model::{NewAnswer, Ruling};

    let visit = crate::ui::Visit::current()?;
    let ruling = if decision == Reply::Deny { Ruling::Deny } else { Ruling::Allow };
    let ask = visit.gate().pending_ask(&visit.caller, &id).await?;
    let is_plan = ask.as_ref().is_some_and(super::plan::is_plan);
    let is_unheard = ruling == Ruling::Allow
        && message.as_ref().is_some_and(|text| !text.trim().is_empty())
        && ask.is_some_and(|ask| !super::describe::hears_approval(&ask));
    let lift_prompts = (is_plan && ruling == Ruling::Allow).then_some(decision == Reply::Lift);
    visit.gate().answer(&visit.caller, &id, NewAnswer { message, lift_prompts, ..NewAnswer::of(ruling) }).await?;
    Ok(if is_unheard {
        Done::notice("Approved. This agent hears no message with an approval, so yours is only in the history.")
    } else {
        Done::default()
    })
}

/// `rules` has the lines of each width, by its name. With no `span`, the call's effects are allowed in the policy.
#[server(prefix = "/ui", endpoint = "approve_and_remember")]
async fn approve_and_remember(
    id: AskId,
    message: Option<String>,
    width: String,
    #[server(default)] rules: BTreeMap<String, String>,
    span: Option<Span>,
    reach: Option<Reach>,
) -> Result<Done, Failure> {
    use super::remember;

    let visit = crate::ui::Visit::current()?;
    match (rules.get(&width), span) {
        (Some(lines), Some(span)) => {
            remember::by_rules(&visit, &id, message, lines, span, reach.unwrap_or(Reach::Own)).await
        }
        (None, None) if width == remember::GRANT => remember::by_grant(&visit, &id, message).await,
        (None, None) => remember::by_effect(&visit, &id, message).await,
        _ => Err(Failure::invalid("Choose a width, and then one of the buttons under it.")),
    }
}
