//! The pending asks of all replicas as this server has read them from the log, and the events that it sends of them.

use std::sync::Arc;

use parking_lot::Mutex;
use sayso_model::{Ask, AskId, Event, ProjectId, Readership, Settled};
use tokio::sync::broadcast;

use crate::accounts::Caller;
use crate::store::PendingAsk;

/// A stream that falls further behind than this starts again from the pending asks.
const BACKLOG: usize = 256;

/// A pending ask.
pub(super) struct Card {
    pub(super) ask: Ask,
    /// The server that holds the caller, or none if the ask was put in the agent's own conversation.
    pub(super) instance: Option<String>,
}

impl Card {
    fn new(PendingAsk { card, instance_id, .. }: PendingAsk) -> Arc<Self> {
        Arc::new(Self { ask: card, instance: instance_id })
    }

    /// Whether it belongs in that person's inbox, of one project or of all.
    pub(super) fn is_for(&self, caller: &Caller, only: Option<&ProjectId>) -> bool {
        self.waits_for_the_dashboard() && follows(caller, only, &self.ask.readership())
    }

    /// The ask of a person who is away is only on its way to Missed.
    const fn waits_for_the_dashboard(&self) -> bool {
        self.instance.is_some() && self.ask.away_until.is_none()
    }
}

pub(super) fn follows(caller: &Caller, only: Option<&ProjectId>, readership: &Readership) -> bool {
    caller.reads(readership) && only.is_none_or(|only| *only == readership.project)
}

/// An event for its readership, or for all if it has none.
#[derive(Clone)]
pub(super) struct Notice {
    pub(super) readership: Option<Readership>,
    pub(super) event: Arc<Event>,
}

pub(super) struct Inbox {
    /// Oldest first. Their events are sent under this lock, so that a new stream misses none.
    cards: Mutex<Vec<Arc<Card>>>,
    notices: broadcast::Sender<Notice>,
}

impl Inbox {
    pub(super) fn new(pending: Vec<PendingAsk>) -> Self {
        Self {
            cards: Mutex::new(pending.into_iter().map(Card::new).collect()),
            notices: broadcast::Sender::new(BACKLOG),
        }
    }

    pub(super) fn cards(&self) -> Vec<Arc<Card>> {
        self.cards.lock().clone()
    }

    /// The pending asks, and every notice since.
    pub(super) fn subscribe(&self) -> (Vec<Arc<Card>>, broadcast::Receiver<Notice>) {
        let cards = self.cards.lock();
        (cards.clone(), self.notices.subscribe())
    }

    pub(super) fn is_clipped(&self, ask: &AskId) -> bool {
        self.cards.lock().iter().any(|card| card.ask.clipped && card.ask.id == *ask)
    }

    pub(super) fn streams(&self) -> usize {
        self.notices.receiver_count()
    }

    pub(super) fn publish(&self, readership: Option<Readership>, event: Event) {
        // Sending fails only when no stream is open.
        let _ = self.notices.send(Notice { readership, event: Arc::new(event) });
    }

    pub(super) fn add(&self, ask: PendingAsk) {
        let card = Card::new(ask);
        let mut cards = self.cards.lock();
        if cards.iter().any(|known| known.ask.id == card.ask.id) {
            return;
        }
        if card.waits_for_the_dashboard() {
            self.publish(Some(card.ask.readership()), Event::Asked(Box::new(card.ask.clone())));
        }
        cards.push(card);
    }

    pub(super) fn remove(&self, readership: Readership, settled: Settled) {
        let mut cards = self.cards.lock();
        cards.retain(|card| card.ask.id != settled.id);
        self.publish(Some(readership), Event::Settled(settled));
    }
}
