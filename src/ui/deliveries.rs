//! How notices to one address have succeeded or failed, in words.

use leptos::prelude::*;
use sayso_model::Deliveries;

use super::parts::{Badge, LocalTime, Tone, shown};

pub(super) fn view(Deliveries { delivered_at, failed_at, failure }: Deliveries) -> AnyView {
    let failing = (failed_at > delivered_at).then(|| view! { <Badge tone=Tone::Deny text="failing" />" " });
    let failed = failed_at.zip(failure).map(|(time, cause)| {
        view! { <p class="muted text-sm">{failing}"Last failure "<LocalTime time relative=true />{format!(": {}.", shown(&cause))}</p> }
    });
    let delivered = match delivered_at {
        Some(time) => view! { "Last delivery "<LocalTime time relative=true />"." }.into_any(),
        None => "Nothing has been delivered yet.".into_any(),
    };
    view! { <p class="muted text-sm">{delivered}</p>{failed} }.into_any()
}
