//! The cards on the page, and the rules that keep an answer meant for one from landing on another.
//!
//! It is plain state. Each change is told the time, so that the rules can be tested without a browser.

use std::sync::Arc;
use std::time::Duration;

use sayso_model::{AskId, Ruling, Settled};
use sayso_policy::Code;

use super::card::Card;
use crate::ui::parts::{Tone, code_in_words, shown};

/// A card takes no answer until it has been where it is for this long.
pub(super) const ARMING: Duration = Duration::from_millis(600);
/// Keys wait this long after the selected card has ended elsewhere, as its reader may still be reaching for one.
const SURPRISE: Duration = Duration::from_millis(2500);
/// How long the start of a card must have been in sight before a key answers it.
const GLANCE: Duration = Duration::from_millis(400);
/// How long the outcome of a card stays in view, at least.
const LINGER: Duration = Duration::from_secs(4);
/// A pointer that is within this many pixels of where it was has not moved.
const TREMOR: i32 = 4;

pub(super) type Point = (i32, i32);

/// Where the pointer was when a layout change moved a button under it.
#[derive(Clone, Copy, Default)]
pub(super) struct Slide(Option<Point>);

impl Slide {
    /// Whether the pointer has not moved since the layout change. Only the first check can be true.
    pub(super) fn take_surprise(&mut self, (x, y): Point) -> bool {
        self.0.take().is_some_and(|(was_x, was_y)| (x - was_x).abs().max((y - was_y).abs()) <= TREMOR)
    }
}

/// How an ask ended, in words.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Ending(pub(super) String, pub(super) Tone);

impl From<&Settled> for Ending {
    fn from(settled: &Settled) -> Self {
        let (verb, tone) = match settled.decision {
            Ruling::Allow => ("Approved", Tone::Allow),
            Ruling::Deny => ("Denied", Tone::Deny),
        };
        match (settled.code, &settled.answered_by) {
            (Code::Withdrawn, _) => Self(format!("Withdrawn. {}", shown(&settled.reason)), Tone::Plain),
            (Code::Timeout, _) => Self("Denied: nobody answered in time".into(), tone),
            (Code::Approved | Code::Rejected, Some(name)) => Self(format!("{verb} by {}", shown(name)), tone),
            (code, _) => Self(format!("{verb}: {}", code_in_words(code).to_lowercase()), tone),
        }
    }
}

/// A card and its state.
#[derive(Clone)]
pub(super) struct Slot {
    pub(super) card: Arc<Card>,
    pub(super) ending: Option<Ending>,
    ended_at: Duration,
    answered_here: bool,
    /// It takes answers from this time on.
    pub(super) armed_at: Duration,
    /// When its top came on screen, if it has stayed in sight since.
    pub(super) start_seen_at: Option<Duration>,
    pub(super) slide: Slide,
}

impl Slot {
    fn new(card: Card, armed_at: Duration) -> Self {
        let card = Arc::new(card);
        Self {
            card,
            ending: None,
            ended_at: Duration::ZERO,
            answered_here: false,
            armed_at,
            start_seen_at: None,
            slide: Slide::default(),
        }
    }

    pub(super) const fn is_waiting(&self) -> bool {
        self.ending.is_none()
    }

    pub(super) fn has_just_come_into_sight(&self, now: Duration) -> bool {
        self.start_seen_at.is_some_and(|seen_at| now < seen_at + GLANCE)
    }
}

#[derive(Clone, Default)]
pub(super) struct Deck {
    pub(super) slots: Vec<Slot>,
    /// The card that the keys act on.
    pub(super) selected: Option<AskId>,
    /// Keys answer nothing before this time.
    pub(super) keys_at: Duration,
    /// The pointer's position when the lists under the cards last moved.
    pub(super) slide: Slide,
}

impl Deck {
    pub(super) fn new(cards: Vec<Card>) -> Self {
        Self { slots: cards.into_iter().map(|card| Slot::new(card, Duration::ZERO)).collect(), ..Self::default() }
    }

    pub(super) fn slot(&self, id: &AskId) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.card.id == *id)
    }

    pub(super) fn slot_mut(&mut self, id: &AskId) -> Option<&mut Slot> {
        self.slots.iter_mut().find(|slot| slot.card.id == *id)
    }

    pub(super) fn rest_keys(&mut self, now: Duration) {
        self.keys_at = self.keys_at.max(now + ARMING);
    }

    /// Adds a card at the end. If no other waits, it is selected, and the cards that the reader answered make room.
    pub(super) fn add(&mut self, card: Card, now: Duration, typing: bool) {
        if !typing && !self.slots.iter().any(Slot::is_waiting) {
            self.slots.retain(|slot| !slot.answered_here && now < slot.ended_at + LINGER);
            self.selected = Some(card.id.clone());
        }
        self.slots.push(Slot::new(card, now + ARMING));
    }

    /// Puts the whole of a card in place of its start.
    pub(super) fn open(&mut self, card: Card, now: Duration) {
        if let Some(slot) = self.slot_mut(&card.id).filter(|slot| slot.is_waiting()) {
            *slot = Slot::new(card, now + ARMING);
        }
    }

    /// The card keeps its place and the selection, and shows how it ended.
    pub(super) fn end(&mut self, id: &AskId, ending: Ending, now: Duration) {
        let is_selected = self.selected.as_ref() == Some(id);
        let Some(slot) = self.slot_mut(id) else { return };
        if slot.ending.replace(ending).is_none() {
            slot.ended_at = now;
            if is_selected {
                self.keys_at = now + SURPRISE;
            }
        }
    }

    /// The reader's own answer has counted, so the selection moves on.
    pub(super) fn answered(&mut self, id: &AskId, now: Duration) {
        let Some(slot) = self.slot_mut(id) else { return };
        slot.ending.get_or_insert_with(|| Ending("Answered".into(), Tone::Plain));
        (slot.answered_here, slot.ended_at) = (true, now);
        if self.selected.as_ref() == Some(id) {
            self.select_next(true);
            self.keys_at = now + ARMING;
        }
    }

    /// Selects the next waiting card, or the one before. From a card that has ended, any waiting one will do.
    pub(super) fn select_next(&mut self, forward: bool) {
        let at = self.slots.iter().position(|slot| Some(&slot.card.id) == self.selected.as_ref());
        let waiting = |slot: &&Slot| slot.is_waiting();
        let beside = at.and_then(|at| {
            if forward { self.slots[at + 1..].iter().find(waiting) } else { self.slots[..at].iter().rfind(waiting) }
        });
        let any = || self.slots.iter().find(waiting).filter(|_| at.is_none_or(|at| !self.slots[at].is_waiting()));
        if let Some(next) = beside.or_else(any) {
            self.selected = Some(next.card.id.clone());
        }
    }

    /// Whether a card has shown its outcome for long enough.
    pub(super) fn has_stale(&self, now: Duration) -> bool {
        self.slots.iter().any(|slot| is_stale(slot, now))
    }

    /// Removes those cards. Each card that moves up is then treated as one that has just arrived.
    pub(super) fn sweep(&mut self, now: Duration, pointer: Option<Point>) {
        for slot in self.slots.iter_mut().skip_while(|slot| !is_stale(slot, now)) {
            (slot.armed_at, slot.start_seen_at, slot.slide) = (now + ARMING, None, Slide(pointer));
        }
        self.slide = Slide(pointer);
        self.slots.retain(|slot| !is_stale(slot, now));
        if self.selected.as_ref().is_some_and(|id| self.slot(id).is_none()) {
            self.selected = None;
            self.select_next(true);
        }
    }
}

fn is_stale(slot: &Slot, now: Duration) -> bool {
    !slot.is_waiting() && now >= slot.ended_at + LINGER
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::inbox::card::Answers;
    use crate::ui::parts::Html;

    const SECOND: Duration = Duration::from_secs(1);

    fn id(name: &str) -> AskId {
        name.to_owned().into()
    }

    fn card(name: &str) -> Card {
        Card { id: id(name), weight: Tone::Plain, body: Html::default(), answers: Answers::None, hears_approval: true }
    }

    fn ended_elsewhere(deck: &mut Deck, name: &str) {
        deck.end(&id(name), Ending(String::new(), Tone::Plain), SECOND);
    }

    #[test]
    fn a_card_that_moves_up_waits_to_be_armed_and_for_the_pointer_to_move() {
        let mut deck = Deck::new(vec![card("above"), card("dead"), card("below")]);
        ended_elsewhere(&mut deck, "dead");
        assert!(!deck.has_stale(2 * SECOND));
        deck.sweep(9 * SECOND, Some((10, 10)));
        let [above, below] = &mut deck.slots[..] else { panic!("the dead card is still there") };
        assert_eq!((above.armed_at, below.armed_at), (Duration::ZERO, 9 * SECOND + ARMING));
        assert_eq!(
            [
                above.slide.take_surprise((10, 10)),
                below.slide.take_surprise((11, 9)),
                below.slide.take_surprise((11, 9))
            ],
            [false, true, false]
        );
    }

    #[test]
    fn a_new_card_does_not_take_the_place_of_one_that_has_just_ended_elsewhere() {
        let mut deck = Deck { selected: Some(id("first")), ..Deck::new(vec![card("first")]) };
        ended_elsewhere(&mut deck, "first");
        deck.add(card("second"), 2 * SECOND, false);
        assert_eq!((deck.slots.len(), deck.keys_at), (2, SECOND + SURPRISE));
    }
}
