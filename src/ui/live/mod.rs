//! Lists that follow the server while their page is open.
//!
//! A page names a `Source`. The server draws each row's text, and this island keeps the rows in their places and
//! runs their buttons. So one island serves every list, and a new list adds nothing to the wasm.

mod row;
mod source;

use std::time::Duration;

use leptos::prelude::*;

pub(super) use self::row::Row;
use self::row::{Order, Place, rearranged};
pub(super) use self::source::Source;
use super::parts::ControlButton;
use super::{browser, news};

/// Rows are neither added nor removed until the pointer has been still over them for this long.
const POINTER_REST: Duration = Duration::from_millis(2500);
/// Some rows change with time alone, as an approval that ends or a session that falls quiet.
const LONGEST_GAP: Duration = Duration::from_secs(15);

/// A source, and its rows when the page was made.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Listing {
    source: Source,
    rows: Vec<Row>,
}

#[cfg(feature = "ssr")]
impl Listing {
    /// For a page that has the source's rows already.
    pub(super) const fn of(source: Source, rows: Vec<Row>) -> Self {
        Self { source, rows }
    }

    pub(super) async fn read(visit: &super::Visit, source: Source) -> Result<Self, super::Failure> {
        Ok(Self { rows: source.rows(visit).await?, source })
    }
}

#[island]
pub fn Live(listing: Listing) -> impl IntoView {
    view! { <LiveRows source=Signal::stored(listing.source) first=listing.rows /> }
}

/// For an island whose source changes.
#[component]
pub(super) fn LiveRows(source: Signal<Source>, first: Vec<Row>) -> impl IntoView {
    let order = source.read_untracked().order();
    let places = RwSignal::new(first.into_iter().map(Place::new).collect::<Vec<_>>());
    let (in_use, use_it) = pointer_use();
    if cfg!(feature = "hydrate") {
        let fresh = fetched(source, places);
        let shown = StoredValue::new(source.get_untracked());
        Effect::new(move || {
            let Some((from, rows)) = fresh.get().flatten() else { return };
            // Rows hold still under the pointer, but not those of a search that the reader has replaced.
            let is_frozen = in_use.get() && order == Order::Served && *shown.read_value() == from;
            shown.set_value(from);
            places.update(|places| *places = rearranged(places, rows, if is_frozen { Order::Frozen } else { order }));
        });
    }
    let (name, gone) = (source.read_untracked().to_string(), source.read_untracked().when_gone());
    view! {
        <div class="live" data-source=name on:pointermove=move |_| use_it() on:pointerdown=move |_| use_it()>
            <For each=move || places.get() key=Place::key children=move |place| row(place, gone) />
        </div>
    }
    .into_any()
}

/// The source's latest rows. If a fetch fails, the page keeps those that it has.
fn fetched(source: Signal<Source>, places: RwSignal<Vec<Place>>) -> LocalResource<Option<(Source, Vec<Row>)>> {
    let changes =
        news::changes(move |event| source.read_untracked().follows(event, places.read_untracked().is_empty()));
    let tick = move || {
        if !document().hidden() {
            *changes.write() += 1;
        }
    };
    set_interval(tick, LONGEST_GAP);
    let served = source.get_untracked();
    LocalResource::new(move || {
        let (source, changes) = (source.get(), changes.get());
        let is_stale = changes > 0 || source != served || source.is_deferred();
        async move { if is_stale { source::rows_of(source.clone()).await.ok().map(|rows| (source, rows)) } else { None } }
    })
}

/// Whether the pointer has moved or pressed lately, and the function to call when it does.
fn pointer_use() -> (Memo<bool>, impl Fn() + Copy) {
    let last_use = RwSignal::new(None::<Duration>);
    let use_it = move || {
        let now = Some(browser::now());
        last_use.set(now);
        let rest = move || {
            if last_use.get_untracked() == now {
                last_use.set(None);
            }
        };
        set_timeout(rest, POINTER_REST);
    };
    (Memo::new(move |_| last_use.get().is_some()), use_it)
}

fn row(Place { row, gone }: Place, when_gone: &'static str) -> AnyView {
    let (content, is_gone) = (row.clone(), gone.clone());
    let controls = ArcMemo::new(move |_| row.read().controls.clone());
    let controls = move || {
        let buttons = controls.get().into_iter().map(|control| view! { <ControlButton control /> }).collect_view();
        (!controls.read().is_empty())
            .then(|| view! { <div class="controls" data-when-gone=when_gone inert=gone.get()>{buttons}</div> })
    };
    let html = ArcMemo::new(move |_| content.read().content.clone());
    view! {
        <div class="live-row" data-gone=is_gone><div inner_html=move || html.get().into_string()></div>{controls}</div>
    }
    .into_any()
}
