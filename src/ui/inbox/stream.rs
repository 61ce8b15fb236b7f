//! The dashboard's event stream. It is the API's, but an ask of the reader's own agent comes with its card.

use std::time::Duration;

use axum::response::Response;
use futures::{StreamExt, stream};
use sayso_model::{Ask, AskId, Event};
use sayso_server::web::{event, event_stream};

use super::card::Card;
use super::describe;
use super::list::MOST_CARDS;
use super::waiting::Whose;
use crate::ui::{Failure, Visit};

/// The stream waits no longer than this for a card. The inbox fetches those that do not come.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) async fn events(visit: Visit) -> Result<Response, Failure> {
    let events = visit.server.gate.events(&visit.caller, None).await?;
    let with_cards = events.then(move |next| {
        let visit = visit.clone();
        async move {
            let card = if let Event::Asked(ask) = &*next { own_card(&visit, &ask.id).await } else { None };
            stream::iter([event(next.name(), &next)].into_iter().chain(card.map(|card| event("card", &card))))
        }
    });
    Ok(event_stream(with_cards.flatten()))
}

/// A card is drawn for one reader, so drawing it for all who may see the ask would take as long as the team is large.
async fn own_card(visit: &Visit, id: &AskId) -> Option<Card> {
    let is_own = |ask: &Ask| Whose::Mine.includes(ask.person_id.as_ref(), &visit.person.id);
    let ask = visit.gate().among_oldest(&visit.caller, id, MOST_CARDS, is_own)?;
    tokio::time::timeout(PATIENCE, describe::card(visit, ask, false)).await.ok()?.ok()
}
