//! A notice as a request to a project's webhook.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use sayso_model::{ProjectId, Webhook, WebhookFormat};
use serde_json::json;
use ureq::http::{Request, header};
use url::{Position, Url};

use super::Notifier;
use super::notice::Notice;
use super::outbox::Address;
use crate::accounts::Caller;
use crate::crypto::signature;
use crate::error::{Error, Result};

impl Notifier {
    /// Sends a test to a webhook that need not be saved, and waits for the receiver's answer.
    pub async fn try_webhook(&self, caller: &Caller, project: &ProjectId, hook: Webhook) -> Result<()> {
        let address = Address::Webhook(project.clone(), self.projects.draft_webhook(caller, project, hook).await?);
        let sent = self.send(&address, &Notice::test(Some(project), &self.public_url)).await;
        sent.map_err(|failure| Error::invalid(format!("the webhook failed: {}", failure.cause)))
    }
}

pub(super) fn request(hook: &Webhook, notice: &Notice) -> anyhow::Result<Request<Vec<u8>>> {
    let (mut url, Notice { title, summary, link, .. }) = (Url::parse(&hook.url)?, notice);
    let (kind, body) = match hook.format {
        WebhookFormat::Json => {
            let mut details = notice.details.clone();
            (details["summary"], details["url"]) = (json!(summary), json!(link));
            ("application/json", details.to_string())
        }
        WebhookFormat::Slack => {
            // An agent's text goes only where Slack reads no markup, so it cannot ping or link.
            let plain = |text: &str| json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
            let (text, action) = if notice.is_of_return() {
                (title.as_str(), "Read it in Sayso")
            } else {
                ("An agent is waiting for an answer", "Answer in Sayso")
            };
            let open = json!({ "type": "section", "text": { "type": "mrkdwn", "text": format!("<{link}|{action}>") } });
            let message = json!({ "text": text, "blocks": [plain(title), plain(summary), open] });
            ("application/json", message.to_string())
        }
        WebhookFormat::Ntfy => {
            url.query_pairs_mut().append_pair("title", title).append_pair("click", link);
            ("text/plain; charset=utf-8", summary.clone())
        }
    };
    let now = jiff::Timestamp::now().as_second();
    let signed = signature(hook.secret.as_bytes(), format!("{now}.{body}").as_bytes());
    let mut request = Request::post(format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]))
        .header(header::CONTENT_TYPE, kind)
        .header("Sayso-Signature", format!("t={now},v1={signed}"));
    // Left in the URL, a password would be sent still percent-encoded.
    if !url.username().is_empty() || url.password().is_some() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let pair = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
        request = request.header(header::AUTHORIZATION, format!("Basic {pair}"));
    }
    Ok(request.body(body.into_bytes())?)
}
