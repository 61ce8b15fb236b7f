//! A project's webhook: its address, a test of it, and how its notices have succeeded or failed.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{ProjectId, Webhook, WebhookFormat};

use super::settings::change;
use crate::ui::live::{Listing, Live, Row};
use crate::ui::parts::{Button, Choice, Field, Form, Panel, Snippet, Tone};
use crate::ui::{Done, Failure, Visit};

const FORMATS: [(WebhookFormat, &str, &str, &str); 3] = [
    (WebhookFormat::Slack, "slack", "Slack", "The URL of an incoming webhook: https://hooks.slack.com/services/…"),
    (WebhookFormat::Ntfy, "ntfy", "ntfy", "The URL of a topic that nobody can guess: https://ntfy.sh/…"),
    (WebhookFormat::Json, "json", "JSON", "Any URL. It is sent the ask, with a signature."),
];

/// `is_unannounced` says that the project's asks are private, so that no webhook hears of them.
pub(super) fn panel(id: &ProjectId, saved: Option<Webhook>, is_unannounced: bool, listing: Listing) -> AnyView {
    let about = if is_unannounced {
        "The asks here are private, so no webhook hears of them. Each person can turn on push notifications under Account."
    } else {
        "Announces each ask with a link to its card. It never holds up a decision."
    };
    let with = [("project", id.to_string())];
    let chosen = saved.as_ref().map_or(WebhookFormat::Slack, |webhook| webhook.format);
    let formats = FORMATS.map(|(format, value, label, hint)| view! { <Choice name="format" value label hint checked={format == chosen} /> });
    let formats = Vec::from(formats);
    let url = saved.as_ref().map(|webhook| webhook.url.clone());
    let secret = saved.map(|webhook| {
        view! {
            <Live listing />
            <div class="flex flex-col gap-2 px-4 pb-4" id="secret"><p class="label">"Signing secret"</p><Snippet text=webhook.secret /></div>
        }
        .into_any()
    });
    view! {
        <Panel title="Webhook" about>
            <div class="p-4">
                <Form action=SaveWebhook::PATH with>
                    <fieldset class="flex flex-col gap-2">
                        <legend class="label mb-1">"Format"</legend>{formats}
                    </fieldset>
                    <Field label="URL" hint="Leave it empty for no webhook.">
                        <input type="url" name="url" value=url autocomplete="off" />
                    </Field>
                    <div class="flex flex-wrap gap-2">
                        <Button tone=Tone::Accent>"Save the webhook"</Button>
                        <button class="button" name="test" value="true">"Send a test"</button>
                    </div>
                </Form>
            </div>
            {secret}
        </Panel>
    }
    .into_any()
}

pub(in crate::ui) async fn deliveries(visit: &Visit, project: &ProjectId) -> Result<Vec<Row>, Failure> {
    Ok(Row::only(crate::ui::deliveries::view(visit.projects().deliveries(&visit.caller, project).await?)))
}

/// With `test`, it sends a test to what the form holds, and saves nothing.
#[server(prefix = "/ui", endpoint = "save_webhook")]
async fn save_webhook(project: ProjectId, url: String, format: WebhookFormat, test: Option<bool>) -> Result<Done, Failure> {
    let hook = Webhook { url: url.trim().to_owned(), format, secret: String::new() };
    if test == Some(true) {
        let visit = Visit::current()?;
        visit.server.notifier.try_webhook(&visit.caller, &project, hook).await?;
        return Ok(Done::notice("The test was delivered."));
    }
    let webhook = Some(hook).filter(|hook| !hook.url.is_empty());
    let notice = if webhook.is_none() { "This project has no webhook now." } else { "Saved." };
    change(&project, |settings| settings.webhook = webhook).await?;
    Ok(Done::notice(notice).then_go(format!("/projects/{project}/settings")))
}
