//! The asks that wait, a line for each, kept up to date by the server's events.

use leptos::prelude::*;
use leptos::task::spawn_local;
use sayso_model::{Ask, AskId, Event, PersonId};
use sayso_policy::Call;
use serde::{Deserialize, Serialize};

use crate::ui::news::{self, News};
use crate::ui::parts::summary;
use crate::ui::{Failure, browser};

/// An ask in one line, whatever the size of its input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub(super) id: AskId,
    person_id: Option<PersonId>,
    pub(super) call: String,
    pub(super) origin: String,
}

impl From<&Ask> for Waiting {
    fn from(ask: &Ask) -> Self {
        Self {
            id: ask.id.clone(),
            person_id: ask.person_id.clone(),
            call: summary(&Call::new(&ask.tool, ask.input.clone())),
            origin: format!("{} in {}", ask.agent, ask.project),
        }
    }
}

/// Whose agents' asks a person is looking at.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whose {
    Mine,
    All,
}

impl Whose {
    const PREFERENCE: &str = "agents";

    /// An ask whose agent has no person is everyone's own.
    pub(in crate::ui) fn includes(self, owner: Option<&PersonId>, reader: &PersonId) -> bool {
        self == Self::All || owner.is_none_or(|owner| owner == reader)
    }

    pub(in crate::ui) fn among<'a>(self, asks: &'a [Waiting], reader: &PersonId) -> impl Iterator<Item = &'a Waiting> {
        asks.iter().filter(move |ask| self.includes(ask.person_id.as_ref(), reader))
    }

    pub(in crate::ui) fn last_viewed() -> Self {
        if browser::preference(Self::PREFERENCE).as_deref() == Some("mine") { Self::Mine } else { Self::All }
    }

    pub(super) fn set_last_viewed(self) {
        browser::set_preference(Self::PREFERENCE, if self == Self::Mine { "mine" } else { "all" });
    }
}

/// Every ask that the reader may see, oldest first.
pub(in crate::ui) fn follow_waiting(first: Vec<Waiting>) -> RwSignal<Vec<Waiting>> {
    let waiting = RwSignal::new(first);
    // The events heard while the list is being fetched, which the answer may or may not include.
    let meanwhile = StoredValue::new(None::<Vec<Event>>);
    let fetch = move || async move {
        let fetched = waiting_asks().await;
        let events = meanwhile.write_value().take().unwrap_or_default();
        if let Ok(mut list) = fetched {
            events.iter().for_each(|event| apply(&mut list, event));
            waiting.set(list);
        }
    };
    news::listen(move |news| match news {
        News::Joined if meanwhile.read_value().is_none() => {
            meanwhile.set_value(Some(Vec::new()));
            spawn_local(fetch());
        }
        News::Event(event @ (Event::Pending { .. } | Event::Asked(_) | Event::Settled(_))) => {
            meanwhile.write_value().iter_mut().for_each(|events| events.push(event.clone()));
            apply(&mut waiting.write(), event);
        }
        News::Joined | News::Event(_) | News::Card(_) | News::Done(_) => {}
    });
    waiting
}

fn apply(list: &mut Vec<Waiting>, event: &Event) {
    match event {
        Event::Pending { items } => *list = items.iter().map(Waiting::from).collect(),
        Event::Asked(ask) if list.iter().all(|known| known.id != ask.id) => list.push(Waiting::from(&**ask)),
        Event::Settled(settled) => list.retain(|ask| ask.id != settled.id),
        _ => {}
    }
}

#[server(prefix = "/ui", endpoint = "waiting")]
pub(super) async fn waiting_asks() -> Result<Vec<Waiting>, Failure> {
    let visit = crate::ui::Visit::current()?;
    Ok(visit.gate().pending(&visit.caller, None).await?.iter().map(Waiting::from).collect())
}
