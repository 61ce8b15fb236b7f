//! The rows of a live list, and where each goes when the list changes.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ui::parts::{Control, Html};

/// A row as the server gives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// A stable key for the row's subject.
    key: String,
    pub(super) content: Html,
    pub(super) controls: Vec<Control>,
}

#[cfg(feature = "ssr")]
impl Row {
    pub(in crate::ui) fn new(key: impl ToString, content: impl IntoView) -> Self {
        Self { key: key.to_string(), content: Html::of(content), controls: Vec::new() }
    }

    pub(in crate::ui) fn with(self, controls: impl IntoIterator<Item = Control>) -> Self {
        Self { controls: controls.into_iter().collect(), ..self }
    }

    /// A list that is one piece of a page.
    pub(in crate::ui) fn only(content: impl IntoView) -> Vec<Self> {
        vec![Self::new("only", content)]
    }

    /// The rows or, if there are none, a row that says so.
    pub(in crate::ui) fn or_empty(rows: Vec<Self>, title: &'static str, advice: impl IntoView + 'static) -> Vec<Self> {
        use crate::ui::parts::Empty;

        if rows.is_empty() { Self::only(view! { <Empty title>{advice}</Empty> }) } else { rows }
    }
}

/// A row on the page.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) row: ArcRwSignal<Row>,
    /// The server no longer lists it.
    pub(super) gone: ArcRwSignal<bool>,
}

impl Place {
    pub(super) fn new(row: Row) -> Self {
        Self { row: ArcRwSignal::new(row), gone: ArcRwSignal::new(false) }
    }

    pub(super) fn key(&self) -> String {
        self.row.read_untracked().key.clone()
    }
}

/// Where rows go.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// As the server lists them.
    Served,
    /// Where they were first put: a new row joins at the end, and one with buttons stays when it is gone.
    Arrived,
    /// None is added or removed, for now.
    Frozen,
}

/// Brings each place up to date, and returns the places that the list has now.
pub(super) fn rearranged(places: &[Place], fresh: Vec<Row>, order: Order) -> Vec<Place> {
    for place in places {
        let key = place.key();
        let row = fresh.iter().find(|row| row.key == key);
        if place.gone.get_untracked() != row.is_none() {
            place.gone.set(row.is_none());
        }
        if let Some(row) = row {
            place.row.set(row.clone());
        }
    }
    let place_of = |row: &Row| places.iter().find(|place| place.row.read_untracked().key == row.key).cloned();
    match order {
        Order::Frozen => places.to_vec(),
        Order::Served => fresh.into_iter().map(|row| place_of(&row).unwrap_or_else(|| Place::new(row))).collect(),
        Order::Arrived => {
            let stays = |place: &&Place| !place.gone.get_untracked() || !place.row.read_untracked().controls.is_empty();
            let arrivals = fresh.into_iter().filter(|row| place_of(row).is_none()).map(Place::new);
            places.iter().filter(stays).cloned().chain(arrivals).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_with_a_button_never_moves_and_a_frozen_list_only_marks_what_is_gone() {
        let rows = |keys: &str| {
            keys.chars().map(|key| Row::new(key, ()).with([Control::new("", "", &[])])).collect::<Vec<_>>()
        };
        let after = |order| {
            let places: Vec<_> = rows("ab").into_iter().map(Place::new).collect();
            let spelled = |place: &Place| if place.gone.get_untracked() { "-".to_owned() } else { place.key() };
            rearranged(&places, rows("cb"), order).iter().map(spelled).collect::<String>()
        };
        assert_eq!([Order::Served, Order::Arrived, Order::Frozen].map(after), ["cb", "-bc", "-b"]);
    }
}
