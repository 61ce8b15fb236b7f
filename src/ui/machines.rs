//! The machines whose agents call this server.

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Machine, PersonId};

use super::live::{Listing, Live, Row, Source};
use super::parts::{Badge, Code, Control, LocalTime, PageHeader, Tone, count, shown};
use super::{Done, Failure, Section, Visit};

const HEADS: [&str; 5] = ["Machine", "Person", "Agents", "Version", "Last heard from"];

pub(super) fn routes() -> Router {
    Router::new().route("/machines", get(page))
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let listing = Listing::read(&visit, Source::Machines).await?;
    let about = "Where agents are gated, and when each machine last made a call.";
    let body = move || view! { <PageHeader title="Machines" about /><div class="panel"><Live listing /></div> }.into_any();
    Ok(visit.page(Section::Machines, "Machines", body).await)
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let mut rows: Vec<_> = visit.accounts().machines(&visit.caller).await?.into_iter().map(|machine| row(visit, machine)).collect();
    if !rows.is_empty() {
        let heads = HEADS.map(|head| view! { <span>{head}</span> }).to_vec();
        rows.insert(0, Row::new("heads", view! { <div class="machine log-heads">{heads}</div> }));
    }
    Ok(Row::or_empty(rows, "No machines yet", view! { "Run "<Code text="sayso install" />" on one, and it is listed here." }))
}

fn row(visit: &Visit, Machine { person_id, person, host, agents, version, last_seen_at, has_tokens, .. }: Machine) -> Row {
    let revoke = Control::new("Revoke", RevokeMachine::PATH, &[("person", &person_id), ("host", &host)]).toned(Tone::Deny).enabled(has_tokens);
    let revoke = revoke.confirmed_by(shown(&format!("Revoke the tokens of {person}’s agents on {host}? Their calls are denied until “sayso install” is run there again.")));
    let agents = match has_tokens {
        true => agents.iter().map(|agent| view! { <Badge text=shown(agent) /> }).collect_view().into_any(),
        false => view! { <Badge tone=Tone::Ask text="uninstalled or revoked" /> }.into_any(),
    };
    let content = view! {
        <div class="machine">
            <strong class="one-line">{shown(&host)}</strong>
            <span class="one-line">{shown(&person)}</span>
            <span class="flex flex-wrap gap-1">{agents}</span>
            <span class="muted one-line">{version.as_deref().map(shown)}</span>
            <span class="muted one-line"><LocalTime time=last_seen_at relative=true /></span>
        </div>
    };
    Row::new(format!("{person}\n{host}"), content).with((visit.owns_all() || person_id == visit.person.id).then_some(revoke))
}

#[server(prefix = "/ui", endpoint = "revoke_machine")]
async fn revoke_machine(person: PersonId, host: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let mut tokens = visit.accounts().credentials(&visit.caller).await?;
    tokens.retain(|token| token.person_id == person && token.machine.as_ref() == Some(&host));
    for token in &tokens {
        visit.accounts().revoke(&visit.caller, &token.id).await?;
    }
    Ok(Done::notice(format!("Revoked {}.", count(tokens.len(), "token"))))
}
