//! The inbox's island: the oldest asks as cards, and the rest a line each.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use sayso_model::{AskId, Event, PersonId};

use super::card::{Card, CardView, cards_of, refuse_if_unaimed};
use super::deck::{Deck, Ending, Point};
use super::keys;
use super::waiting::{Waiting, Whose, follow_waiting};
use crate::ui::browser;
use crate::ui::news::{self, News};
use crate::ui::parts::{Code, Tone, number, shown};

pub(super) const MOST_CARDS: usize = 50;
/// How often the cards' timers and places are looked at.
const TICK: Duration = Duration::from_millis(100);
/// Cards that have ended are removed only after this long with no key pressed, the pointer still and no other removal.
const QUIET: Duration = Duration::from_secs(2);
/// Cards that could not be fetched are asked for again after this long.
const RETRY: Duration = Duration::from_secs(1);

/// `linked` is the ask that the address names, which has a card wherever it stands in the line. Children are shown
/// while there is no card.
#[island]
pub fn Inbox(
    reader: PersonId,
    whose: Whose,
    linked: Option<AskId>,
    waiting: Vec<Waiting>,
    cards: Vec<Card>,
    children: Children,
) -> impl IntoView {
    let (waiting, deck, now) =
        (follow_waiting(waiting), RwSignal::new(Deck::new(cards)), RwSignal::new(Duration::ZERO));
    let reader = StoredValue::new(reader);
    let oldest = Memo::new(move |_| {
        whose.among(&waiting.read(), &reader.read_value()).take(MOST_CARDS).map(|ask| ask.id.clone()).collect()
    });
    let on_page = Memo::new(move |_| deck.read().slots.iter().map(|slot| slot.card.id.clone()).collect::<Vec<_>>());
    if cfg!(feature = "hydrate") {
        deal_cards(deck, oldest, on_page);
        end_cards(deck, waiting);
        watch_reader(deck, now);
        if linked.is_none() {
            whose.set_last_viewed();
        }
        browser::on_window(ev::hashchange, move |_| follow_link(deck));
        Effect::new(move || follow_link(deck));
    }
    let count_of = |whose: Whose| news::after_cards(move || whose.among(&waiting.read(), &reader.read_value()).count());
    let (mine, all) = (count_of(Whose::Mine), count_of(Whose::All));
    let count = move |whose| if whose == Whose::Mine { mine.get() } else { all.get() };
    let tab = move |tab: Whose, href: &'static str, label: &'static str| {
        let count = move || number(count(tab));
        view! { <a href=href aria-current=(tab == whose).then_some("page")>{label}" "<span class="muted figures">{count}</span></a> }
    };
    let queue = Memo::new(move |_| {
        let (waiting, reader, on_page) = (waiting.read(), reader.read_value(), on_page.read());
        let later = whose.among(&waiting, &reader).skip(MOST_CARDS);
        later.filter(|ask| !on_page.contains(&ask.id)).cloned().collect::<Vec<_>>()
    });
    view! {
        <nav class="tabs" aria-label="Whose agents">
            {tab(Whose::Mine, "/?agents=mine", "My agents")}{tab(Whose::All, "/?agents=all", "Everyone’s")}
        </nav>
        <div class="cards" data-list>
            <For each=move || on_page.get() key=Clone::clone children=move |id| view! { <CardView id deck now /> } />
        </div>
        <div class="when-empty">{children()}</div>
        <Queue asks=queue />
        <p class="visually-hidden" role="status">{move || format!("{} waiting", count(whose))}</p>
    }
    .into_any()
}

#[component]
fn Queue(asks: Memo<Vec<Waiting>>) -> impl IntoView {
    let line = |Waiting { id, call, origin, .. }| {
        let href = format!("/?ask={id}#ask-{id}");
        view! { <a class="queued" href=href><span class="one-line"><Code text=call /></span><span class="hint">{shown(&origin)}</span></a> }
    };
    view! {
        <section class="panel" hidden=move || asks.read().is_empty()>
            <header><h2>{move || format!("{} more waiting", number(asks.read().len()))}</h2></header>
            <For each=move || asks.get() key=|ask| ask.id.clone() children=line />
        </section>
    }
    .into_any()
}

/// Gives each of the oldest asks a card: the one that came with it, or else one that is fetched.
fn deal_cards(deck: RwSignal<Deck>, oldest: Memo<Vec<AskId>>, on_page: Memo<Vec<AskId>>) {
    let missing = Memo::new(move |_| {
        let (oldest, on_page) = (oldest.read(), on_page.read());
        oldest.iter().filter(|id| !on_page.contains(id)).cloned().collect::<Vec<_>>()
    });
    let retry = Trigger::new();
    let fetched = LocalResource::new(move || {
        retry.track();
        let ids = missing.get();
        async move {
            let cards = if ids.is_empty() { Ok(Vec::new()) } else { cards_of(ids, false).await };
            cards.inspect_err(|_| set_timeout(move || retry.notify(), RETRY)).unwrap_or_default()
        }
    });
    let deal = move |cards: Vec<Card>| {
        let selected = deck.read_untracked().selected.clone();
        for card in cards {
            if missing.read_untracked().contains(&card.id) {
                deck.write().add(card, browser::now(), browser::is_typing());
            }
        }
        // The page may still be scrolled to where the last card ended.
        if let Some(id) = deck.read_untracked().selected.clone().filter(|id| Some(id) != selected.as_ref()) {
            request_animation_frame(move || keys::reveal_start(&id));
        }
    };
    Effect::new(move || deal(fetched.get().unwrap_or_default()));
    news::listen(move |news| match news {
        // It must not pass an older card that is still being fetched.
        News::Card(card) if missing.with_untracked(|ids| ids.first() == Some(&card.id)) => deal(vec![card.clone()]),
        _ => {}
    });
}

/// Shows on each card how its ask ended.
fn end_cards(deck: RwSignal<Deck>, waiting: RwSignal<Vec<Waiting>>) {
    news::listen(move |news| {
        if let News::Event(Event::Settled(settled)) = news {
            deck.write().end(&settled.id, settled.into(), browser::now());
        }
    });
    // An ask can also end while the stream is broken.
    Effect::new(move || {
        let (waiting, slots) = (waiting.read(), deck.read_untracked().slots.clone());
        for slot in slots.iter().filter(|slot| slot.is_waiting() && waiting.iter().all(|ask| ask.id != slot.card.id)) {
            deck.write().end(&slot.card.id, Ending("No longer waiting".into(), Tone::Plain), browser::now());
        }
    });
}

/// Follows the keys, the pointer and the clock.
fn watch_reader(deck: RwSignal<Deck>, now: RwSignal<Duration>) {
    let (pointer, active_at) = (StoredValue::new(None::<Point>), StoredValue::new(Duration::ZERO));
    let pointed = move |event: web_sys::PointerEvent| {
        pointer.set_value(Some(keys::point_of(&event)));
        active_at.set_value(browser::now());
    };
    browser::on_window(ev::pointermove, pointed);
    browser::on_window(ev::pointerdown, move |event| {
        browser::mark_page("input", "pointer");
        pointed(event);
    });
    browser::on_window(ev::click, move |click| {
        if browser::within(&click, ".live-row button").is_some() {
            refuse_if_unaimed(&click, &mut deck.write_untracked().slide);
        }
    });
    browser::on_window(ev::keydown, move |event| {
        active_at.set_value(browser::now());
        keys::on_key(&event, deck);
    });
    // A key that was meant for the last page or window must not answer here.
    let rest_keys = move || deck.write().rest_keys(browser::now());
    Effect::new(rest_keys);
    browser::on_window(ev::focus, move |_| rest_keys());
    browser::on_window(ev::pageshow, move |_| rest_keys());
    let tick = move || {
        let time = browser::now();
        now.set(time);
        keys::note_sight(&mut deck.write_untracked(), time);
        // Removing a field that has the focus would turn the rest of a sentence into shortcuts.
        let writing = browser::find("[data-settled] :is(input, textarea):focus").is_some()
            && time < active_at.get_value() + 5 * QUIET;
        if deck.read_untracked().has_stale(time) && time >= active_at.get_value() + QUIET && !writing {
            deck.write().sweep(time, pointer.get_value());
            active_at.set_value(time);
        }
    };
    set_interval(tick, TICK);
}

/// Selects the card that the address names. The server finds one that this view leaves out, or says how it ended.
fn follow_link(deck: RwSignal<Deck>) {
    let is_id = |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let fragment = location().hash().unwrap_or_default();
    let Some(id) = fragment.strip_prefix("#ask-").filter(is_id).map(|id| AskId::from(id.to_owned())) else {
        return deck.write().select_next(true);
    };
    if deck.read_untracked().slot(&id).is_some() {
        keys::reveal(&id);
        deck.write().selected = Some(id);
    } else if location().search() != Ok(format!("?ask={id}")) {
        let _ = location().replace(&format!("/?ask={id}#ask-{id}"));
    }
}
