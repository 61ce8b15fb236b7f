//! How islands learn that something has changed, on the server or in this tab.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::*;
use sayso_model::Event;

use super::inbox::Card;
use super::{Done, browser};

/// A busy server logs without pause, so nothing is fetched again more often than this.
const SHORTEST_GAP: Duration = Duration::from_millis(500);
/// An event is acted on this late, so that a new card does not wait behind the lists and counts around it.
const CARDS_FIRST: Duration = Duration::from_millis(100);

#[cfg_attr(feature = "ssr", expect(dead_code, reason = "only a browser hears from the stream"))]
pub(super) enum News {
    /// This tab has joined the stream, and anything may have happened before it did.
    Joined,
    Event(Event),
    /// The card of the ask that the last event told of.
    Card(Card),
    /// Something was done in this tab.
    Done(Done),
}

type Listener = Rc<dyn Fn(&News)>;

thread_local! {
    static LISTENERS: RefCell<Vec<Listener>> = RefCell::default();
}

/// Listens for as long as the page lives. On the server it does nothing.
pub(super) fn listen(listener: impl Fn(&News) + 'static) {
    if cfg!(feature = "hydrate") {
        LISTENERS.with_borrow_mut(|all| all.push(Rc::new(listener)));
    }
}

pub(super) fn tell(news: &News) {
    for listener in LISTENERS.with_borrow(Vec::clone) {
        listener(news);
    }
}

/// Shows a toast.
pub(super) fn say(text: impl Into<String>) {
    tell(&News::Done(Done::notice(text)));
}

/// A counter that is incremented when something may be out of date: after an event that `matters`, after a gap in the
/// stream,
/// and after an action in this tab. A resource that reads it is fetched again, though not while the tab is hidden.
pub(super) fn changes(matters: impl Fn(&Event) -> bool + 'static) -> RwSignal<u32> {
    let (count, stale, resting) = (RwSignal::new(0), RwSignal::new(false), RwSignal::new(false));
    let visibility = Trigger::new();
    browser::on_window(leptos::ev::visibilitychange, move |_| visibility.notify());
    listen(move |news| match news {
        News::Joined | News::Event(Event::Pending { .. }) | News::Done(_) => stale.set(true),
        News::Event(event) if matters(event) => set_timeout(move || stale.set(true), CARDS_FIRST),
        News::Event(_) | News::Card(_) => {}
    });
    Effect::new(move || {
        visibility.track();
        if stale.get() && !resting.get() && !document().hidden() {
            stale.set(false);
            resting.set(true);
            *count.write() += 1;
            set_timeout(move || resting.set(false), SHORTEST_GAP);
        }
    });
    count
}

/// A count that follows `source` a moment late.
pub(super) fn after_cards(source: impl Fn() -> usize + 'static) -> ReadSignal<usize> {
    let (count, set_count) = signal(untrack(&source));
    Effect::new(move |before: Option<usize>| {
        let now = source();
        if before != Some(now) {
            set_timeout(move || set_count.set(now), CARDS_FIRST);
        }
        now
    });
    count
}

/// Passes on what `public/app.js` hears from the stream.
#[cfg(feature = "hydrate")]
pub(super) fn start() {
    browser::on_window(leptos::ev::Custom::<web_sys::CustomEvent>::new("sayso:news"), |heard| {
        let text = heard.detail().as_string().unwrap_or_default();
        let card = |_| serde_json::from_str(&text).map(News::Card);
        // An event from a newer server may be of a kind that this build cannot read.
        tell(&serde_json::from_str(&text).map(News::Event).or_else(card).unwrap_or(News::Joined));
    });
    if browser::find("html[data-connection]").is_some() {
        tell(&News::Joined);
    }
    browser::mark_page("wasm", "running");
}
