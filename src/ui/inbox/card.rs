//! One ask as a card. The server draws what there is to read, and the island adds the ways to answer.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sayso_model::AskId;
use serde::{Deserialize, Serialize};

use super::answers::AnswerForms;
use super::deck::{Deck, Ending, Slide, Slot};
use super::keys;
use crate::ui::parts::{Html, Tone};
use crate::ui::{Failure, browser, news};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub(super) id: AskId,
    /// The tone of the call's gravest effect.
    pub(super) weight: Tone,
    pub(super) body: Html,
    pub(super) answers: Answers,
    /// A message reaches the agent with an approval too, and not only with a denial.
    pub(super) hears_approval: bool,
}

/// What the reader may do with a card, beside denying it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Answers {
    /// The reader is a viewer, and cannot even deny.
    None,
    /// Open the rest of it, as only its start is shown.
    ReadFirst,
    /// Approve the plan, and perhaps lift the session's prompts.
    Plan { can_lift: bool },
    /// Approve the call, and perhaps stop asking about others by these controls.
    Call { stop_asking: Option<Html> },
}

/// The buttons come after the whole call, so that nobody reaches them without passing it.
#[component]
pub(super) fn CardView(id: AskId, deck: RwSignal<Deck>, now: RwSignal<std::time::Duration>) -> impl IntoView {
    let element_id = format!("ask-{id}");
    let id = StoredValue::new(id);
    let selected = Memo::new(move |_| deck.read().selected.as_ref() == Some(&id.read_value()));
    // A card that has ended no longer follows the clock.
    let is = move |test: fn(&Slot, &Deck, std::time::Duration) -> bool| {
        Memo::new(move |_| {
            let deck = deck.read();
            deck.slot(&id.read_value()).is_some_and(|slot| slot.is_waiting() && test(slot, &deck, now.get()))
        })
    };
    let arming = is(|slot, _, now| now < slot.armed_at);
    let keys_resting = is(|slot, deck, now| now < deck.keys_at || slot.has_just_come_into_sight(now));
    let ending = Memo::new(move |_| deck.read().slot(&id.read_value()).and_then(|slot| slot.ending.clone()));
    // A card that is being removed keeps its last content. Comparing two by address is quick whatever their size.
    let card = Memo::new_with_compare(
        move |last: Option<&Option<_>>| {
            deck.read().slot(&id.read_value()).map(|slot| slot.card.clone()).or_else(|| last?.clone())
        },
        |old, new| {
            old.map(|card| card.as_ref().map(std::sync::Arc::as_ptr))
                != new.map(|card| card.as_ref().map(std::sync::Arc::as_ptr))
        },
    );
    let forms = move || {
        card.get().map(|card| view! { <AnswerForms id=card.id.clone() answers=card.answers.clone() hears_approval=card.hears_approval deck arming /> })
    };
    let outcome = move || ending.get().map(|Ending(text, tone)| view! { <span data-tone=tone.as_str()>{text}</span> });
    view! {
        <article
            class="panel card"
            id=element_id
            tabindex="-1"
            data-weight=card.get_untracked().map(|card| card.weight.as_str())
            data-selected=selected
            data-arming=move || arming.get() || keys_resting.get()
            data-settled=move || ending.read().is_some()
            on:focusin=move |_| deck.write().selected = Some(id.get_value())
            on:click=move |click| refuse_if_unready(&click, deck, &id.read_value())
        >
            <div class="card-body" inner_html=move || card.get().map(|card| card.body.clone().into_string()).unwrap_or_default()></div>
            <footer>{forms}<p class="outcome" role="status">{outcome}</p></footer>
        </article>
    }
    .into_any()
}

/// Stops a press of a button on a card that has ended, has just arrived, or has slid under a resting pointer.
fn refuse_if_unready(click: &web_sys::MouseEvent, deck: RwSignal<Deck>, id: &AskId) {
    let mut deck = deck.write_untracked();
    let (Some(slot), Some(_)) = (deck.slot_mut(id), browser::within(click, "button")) else { return };
    if !slot.is_waiting() || browser::now() < slot.armed_at {
        click.prevent_default();
    } else {
        refuse_if_unaimed(click, &mut slot.slide);
    }
}

pub(super) fn refuse_if_unaimed(click: &web_sys::MouseEvent, slide: &mut Slide) {
    // A key's press of a button has no count of clicks.
    if click.detail() > 0 && slide.take_surprise(keys::point_of(click)) {
        click.prevent_default();
        news::say("This button has moved under the pointer since you last aimed. Click again to press it.");
    }
}

/// The cards of those asks that still wait. Without `whole`, a long one holds only the start of its input.
#[server(prefix = "/ui", endpoint = "cards", input = Json)]
pub(super) async fn cards_of(ids: Vec<AskId>, whole: bool) -> Result<Vec<Card>, Failure> {
    let visit = crate::ui::Visit::current()?;
    let most = if whole { 1 } else { super::list::MOST_CARDS };
    let mut cards = Vec::new();
    for id in ids.iter().take(most) {
        if let Some(ask) = visit.gate().pending_ask(&visit.caller, id).await? {
            cards.push(super::describe::card(&visit, ask, whole).await?);
        }
    }
    Ok(cards)
}
