//! Tells a project's webhook of each pending ask.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Semaphore;
use url::Url;

use super::Notifier;
use crate::accounts::Caller;
use crate::crypto::signature;
use crate::error::{Error, Fault, Result};
use crate::model::{Ask, ProjectId, Settings, Webhook, WebhookFormat};
use crate::policy::{Call, visible};

const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_SUMMARY: usize = 300;

/// Notices past this many at once are dropped, so that a slow receiver costs few threads.
static SENDING: Semaphore = Semaphore::const_new(16);

/// What a notice says.
struct Notice {
    title: String,
    summary: String,
    link: String,
    /// The fields of the `json` format.
    details: Value,
}

impl Notifier {
    pub(crate) fn announce(&self, ask: &Ask, settings: &Settings) {
        tracing::info!(ask = %ask.id, project = ask.project, agent = ask.agent, tool = ask.tool, "asked");
        let Some(hook) = settings.webhook.clone() else { return };
        let Ok(turn) = SENDING.try_acquire() else {
            return tracing::warn!(ask = %ask.id, "the webhook is too slow, so a notice was dropped");
        };
        let Ask { id, project_id, project, agent, tool, expires_at, .. } = ask;
        let notice = Notice {
            title: format!("{agent} asks in {project}"),
            summary: summary(&Call::new(tool, ask.input.clone())),
            link: format!("{}#ask-{id}", self.public_url),
            details: json!({
                "type": "asked", "id": id, "project_id": project_id, "project": project, "agent": agent, "tool": tool,
                "expires_at": expires_at,
            }),
        };
        tokio::task::spawn_blocking(move || {
            if let Err(error) = send(&hook, notice) {
                tracing::warn!(%error, "the webhook failed");
            }
            drop(turn);
        });
    }

    /// Sends a trial notice, and waits for the receiver's answer.
    pub(crate) async fn try_webhook(&self, caller: &Caller, project: &ProjectId) -> Result<()> {
        let hook = self.projects.settings(caller, project).await?.webhook.ok_or_else(|| Error::no_such("webhook"))?;
        let notice = Notice {
            title: "Sayso".into(),
            summary: "Pending asks will arrive here.".into(),
            link: self.public_url.to_string(),
            details: json!({ "type": "test", "project_id": project }),
        };
        let failed = |cause: String| Error::new(Fault::Invalid, format!("the webhook failed: {cause}"));
        let sent = tokio::task::spawn_blocking(move || send(&hook, notice)).await;
        sent.map_err(|error| failed(error.to_string()))?.map_err(|error| failed(error.to_string()))
    }
}

fn summary(call: &Call) -> String {
    let whole = call.command().map_or_else(|| format!("{} {}", call.tool, call.paths().join(", ")), String::from);
    let kept = &whole[..whole.floor_char_boundary(LONGEST_SUMMARY)];
    format!("{}{}", visible(kept.trim_end()), if kept.len() < whole.len() { "…" } else { "" })
}

fn send(hook: &Webhook, Notice { title, summary, link, mut details }: Notice) -> std::result::Result<(), ureq::Error> {
    let mut url = Url::parse(&hook.url).map_err(|error| ureq::Error::BadUri(error.to_string()))?;
    let (kind, body) = match hook.format {
        WebhookFormat::Json => {
            (details["summary"], details["url"]) = (summary.into(), link.into());
            ("application/json", details.to_string())
        }
        WebhookFormat::Slack => {
            // An agent's text goes only where Slack reads no markup, so it cannot ping or link.
            let plain = |text: &str| json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
            let open =
                json!({ "type": "section", "text": { "type": "mrkdwn", "text": format!("<{link}|Answer in Sayso>") } });
            let message = json!({ "text": "An agent is waiting for an answer", "blocks": [plain(&title), plain(&summary), open] });
            ("application/json", message.to_string())
        }
        WebhookFormat::Ntfy => {
            url.query_pairs_mut().append_pair("title", &title).append_pair("click", &link);
            ("text/plain; charset=utf-8", summary)
        }
    };
    let now = jiff::Timestamp::now().as_second();
    let signed = signature(hook.secret.as_bytes(), format!("{now}.{body}").as_bytes());
    let request = crate::outbound::config().timeout_global(Some(PATIENCE)).build().new_agent().post(url.as_str());
    request.content_type(kind).header("Sayso-Signature", format!("t={now},v1={signed}")).send(body).map(drop)
}
