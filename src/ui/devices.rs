//! The browsers that get a person's asks as push notifications.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Device, DeviceId};

use super::live::{Listing, Live, Row};
use super::parts::{Control, Panel, Tone, shown};
use super::push::PushSwitch;
use super::{Done, Failure, Visit, deliveries};

pub(super) fn panel(listing: Listing, server_key: String) -> AnyView {
    view! {
        <Panel title="Push notifications" about="Your own agents’ asks reach these browsers, even with no Sayso tab open.">
            <Live listing />
            <footer class="needs-wasm"><PushSwitch server_key /></footer>
        </Panel>
    }
    .into_any()
}

pub(super) async fn rows(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let row = |Device { id, name, deliveries: fared, .. }| {
        let test = Control::new("Send a test", TestPush::PATH, &[("id", &id)]);
        let turn_off = Control::new("Turn off", TurnOffPush::PATH, &[("id", &id)]).toned(Tone::Deny);
        Row::new(id, view! { <p class="font-medium">{shown(&name)}</p>{deliveries::view(fared)} }).with([test, turn_off])
    };
    Ok(visit.accounts().devices(&visit.caller).await?.into_iter().map(row).collect())
}

#[server(prefix = "/ui", endpoint = "test_push")]
async fn test_push(id: DeviceId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.server.notifier.try_push(&visit.caller, &id).await?;
    Ok(Done::notice("The push service took the test."))
}

#[server(prefix = "/ui", endpoint = "turn_off_push")]
async fn turn_off_push(id: DeviceId) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.accounts().remove_device(&visit.caller, &id).await?;
    Ok(Done::default())
}
