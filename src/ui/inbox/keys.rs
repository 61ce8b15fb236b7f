//! The inbox's keys. A key answers only a card that has been on screen from its start.

use std::time::Duration;

use leptos::prelude::*;
use sayso_model::AskId;
use web_sys::{HtmlElement, KeyboardEvent, MouseEvent, ScrollLogicalPosition};

use super::deck::{Deck, Point};
use crate::ui::{browser, news};

/// How much of a card's top must show for its start to count as seen, in pixels.
const START_HEIGHT: f64 = 96.0;

pub(super) fn point_of(event: &MouseEvent) -> Point {
    (event.client_x(), event.client_y())
}

fn element(id: &AskId, inner: &str) -> Option<HtmlElement> {
    browser::find(&format!("#ask-{id} {inner}"))
}

/// How much of a card is on screen.
#[derive(Clone, Copy)]
struct Sight {
    start: bool,
    end: bool,
    any: bool,
    /// The whole of it could be.
    fits: bool,
}

impl Sight {
    fn of(id: &AskId) -> Option<Self> {
        let (place, screen) = (element(id, "")?.get_bounding_client_rect(), window().inner_height().ok()?.as_f64()?);
        // Scrolling can leave an edge a fraction of a pixel out.
        let shows = |height: f64| !document().hidden() && (-1.0..=screen + 1.0).contains(&height);
        let (start, end) = (shows(place.top()) && shows(place.top() + START_HEIGHT), shows(place.bottom()));
        let any = !document().hidden() && place.top() < screen && place.bottom() > 0.0;
        Some(Self { start, end, any, fits: place.height() <= screen })
    }
}

/// Notes which waiting cards have their start in sight, and forgets those that are out of sight altogether.
pub(super) fn note_sight(deck: &mut Deck, now: Duration) {
    for slot in deck.slots.iter_mut().filter(|slot| slot.is_waiting()) {
        match Sight::of(&slot.card.id) {
            Some(Sight { start: true, .. }) => slot.start_seen_at = slot.start_seen_at.or(Some(now)),
            Some(Sight { any: true, .. }) => {}
            _ => slot.start_seen_at = None,
        }
    }
}

fn scroll_to(id: &AskId, edge: ScrollLogicalPosition) {
    browser::scroll_to(&format!("#ask-{id}"), edge);
}

/// Brings a card's start on screen, and all of it if it fits.
pub(super) fn reveal(id: &AskId) {
    let fits = Sight::of(id).is_some_and(|sight| sight.fits);
    scroll_to(id, if fits { ScrollLogicalPosition::Nearest } else { ScrollLogicalPosition::Start });
}

/// Scrolls back to a card whose start is above the screen.
pub(super) fn reveal_start(id: &AskId) {
    if element(id, "").is_some_and(|card| card.get_bounding_client_rect().top() < 0.0) {
        scroll_to(id, ScrollLogicalPosition::Start);
    }
}

/// Moves the focus to a card, and leaves the scrolling to the caller.
fn focus(id: &AskId) {
    let (x, y) = (window().scroll_x().unwrap_or_default(), window().scroll_y().unwrap_or_default());
    element(id, "").inspect(|card| card.focus().unwrap_or_default());
    window().scroll_to_with_x_and_y(x, y);
}

/// Takes someone who answered by key to the next card. For a pointer it would put other buttons under the click.
pub(super) fn after_answer(answered: &AskId, deck: &Deck) {
    let Some(next) = deck.selected.clone() else { return };
    // With no next card, the focus still leaves this card's hidden field, where it would swallow every key.
    let by_keyboard = next != *answered && browser::find("html[data-input=keys]").is_some();
    // Focusing a card changes the deck, which the caller is reading.
    queue_microtask(move || {
        focus(&next);
        if by_keyboard {
            reveal(&next);
        }
    });
}

pub(super) fn on_key(event: &KeyboardEvent, deck: RwSignal<Deck>) {
    browser::mark_page("input", "keys");
    let (key, selected) = (event.key().to_lowercase(), deck.read_untracked().selected.clone());
    let open_panel = selected.as_ref().and_then(|id| element(id, "details[open]"));
    if let ("escape", Some(id)) = (key.as_str(), &selected) {
        open_panel.inspect(|panel| panel.remove_attribute("open").unwrap_or_default());
        return focus(id);
    }
    if browser::is_typing() || event.ctrl_key() || event.meta_key() || event.alt_key() {
        return;
    }
    match (key.as_str(), selected) {
        ("j" | "k", _) => {
            deck.write().select_next(key == "j");
            let Some(next) = deck.read_untracked().selected.clone() else { return };
            focus(&next);
            reveal(&next);
        }
        // While "stop asking" is open, letters are meant for its rules.
        ("y" | "n" | "m" | "s", Some(id)) if !event.repeat() && open_panel.is_none() => {
            event.prevent_default();
            press(&key, &id, deck);
        }
        _ => {}
    }
}

/// Presses the card's control for a key, or first brings on screen what must be seen.
fn press(key: &str, id: &AskId, deck: RwSignal<Deck>) -> Option<()> {
    let (now, sight) = (browser::now(), Sight::of(id)?);
    let control = element(id, &format!("[aria-keyshortcuts={key}]"))?;
    let (slot, keys_at) = deck.with_untracked(|deck| Some((deck.slot(id)?.clone(), deck.keys_at)))?;
    if !slot.is_waiting() || now < keys_at {
        return None;
    }
    if slot.start_seen_at.is_none() || sight.fits && !(sight.start && sight.end) {
        reveal(id);
        deck.write().rest_keys(now);
        news::say("Here is the selected ask, from its start. Press the key again to answer it.");
        return None;
    }
    match key {
        _ if slot.has_just_come_into_sight(now) => {}
        "y" | "s" if !sight.end => {
            scroll_to(id, ScrollLogicalPosition::End);
            deck.write().rest_keys(now);
            news::say("That is the end of this ask. Press the key again to go on.");
        }
        "m" => control.focus().ok()?,
        "s" => {
            control.click();
            element(id, ".width :checked")?.focus().ok()?;
        }
        _ => control.click(),
    }
    Some(())
}
