//! The inbox's page.

use axum::extract::Query;
use axum::response::Response;
use leptos::prelude::*;
use serde::Deserialize;
use tokio::sync::Semaphore;
use sayso_model::{AskId, CredentialKind};

use super::list::{Inbox, MOST_CARDS};
use super::waiting::{Waiting, Whose};
use super::{describe, missed, side};
use crate::ui::attention::NotificationSwitch;
use crate::ui::live::{Listing, Live, Row, Source};
use crate::ui::parts::{PageHeader, Panel};
use crate::ui::{Failure, Section, Visit, projects};

const KEYS: [(&str, &str); 6] =
    [("Y", "approve"), ("N", "deny"), ("M", "message"), ("S", "stop asking"), ("J", "next"), ("K", "previous")];

/// Drawing a full inbox takes megabytes, and after a restart every open tab asks for it at once.
static DRAWING: Semaphore = Semaphore::const_new(4);

#[derive(Deserialize)]
pub(super) struct Params {
    agents: Option<Whose>,
    /// An ask that a link names. Its card is whole, however long.
    ask: Option<AskId>,
}

pub(super) async fn page(visit: Visit, Query(Params { agents, ask: linked }): Query<Params>) -> Result<Response, Failure> {
    let _turn = DRAWING.acquire().await;
    let reader = visit.person.id.clone();
    let tokens = visit.accounts().credentials(&visit.caller).await?;
    let has_agents = tokens.iter().any(|token| token.kind == CredentialKind::Agent && token.person_id == reader);
    let whose = agents.unwrap_or(if has_agents && linked.is_none() { Whose::Mine } else { Whose::All });

    let asks = visit.gate().pending(&visit.caller, None).await?;
    let waiting: Vec<_> = asks.iter().map(Waiting::from).collect();
    let mut cards = Vec::new();
    for (place, ask) in asks.into_iter().filter(|ask| whose.includes(ask.person_id.as_ref(), &reader)).enumerate() {
        let is_linked = linked.as_ref() == Some(&ask.id);
        if place < MOST_CARDS || is_linked {
            cards.push(describe::card(&visit, ask, is_linked).await?);
        }
    }
    let ended = match &linked {
        Some(id) if waiting.iter().all(|ask| ask.id != *id) => Some((side::how_it_ended(&visit, id).await?, missed::in_full(&visit, id).await?)),
        _ => None,
    };
    // Once its steps are done, the guide need not be fetched again at every call.
    let guide = side::steps_left(&visit).await?.map(|steps| Listing::of(Source::Guide, Row::only(steps)));
    let (latest, missed) = (Listing::read(&visit, Source::LatestDecisions).await?, Listing::read(&visit, Source::Missed(whose)).await?);
    let losses = Listing::read(&visit, Source::Losses(whose)).await?;
    let failing = projects::webhook_notices(&visit, &visit.projects().active(&visit.caller).await?).await?;
    let body = move || {
        let keys = KEYS.map(|(key, meaning)| view! { <li><kbd>{key}</kbd>" "{meaning}</li> }).to_vec();
        view! {
            <PageHeader title="Inbox"><div class="flex flex-wrap items-center gap-2"><NotificationSwitch /><a class="button" href="/away">"Away"</a></div></PageHeader>
            <div class="inbox">
                <div class="stack">
                    {failing}
                    {ended.map(|(notice, whole)| (notice, whole.map(|view| view())))}
                    <Inbox reader whose linked waiting cards>
                        {guide.map_or_else(side::nothing_waits, |listing| view! { <Live listing /> }.into_any())}
                    </Inbox>
                    <div class="losses">
                        <Panel title="Lost work" about="These calls deleted or replaced files that git does not have. Run the command on the agent’s machine to put them back.">
                            <Live listing=losses />
                        </Panel>
                    </div>
                    <div class="missed">
                        <Panel title="Missed" about="Nobody answered these in time. You can still allow one, for the agent’s next try.">
                            <Live listing=missed />
                        </Panel>
                    </div>
                </div>
                <aside class="flex flex-col gap-2 min-w-0">
                    <h2 class="py-2">"Latest decisions"</h2>
                    <Live listing=latest />
                    <ul class="keys hint needs-wasm mt-4" aria-label="Keys">{keys}</ul>
                </aside>
            </div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Inbox, "Inbox", body).await)
}
