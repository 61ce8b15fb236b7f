//! Reports what the gate does: webhooks, push notifications and metrics. It never delays a decision.

mod delivery;
mod metrics;
mod notice;
mod outbox;
mod push;
mod webhook;

use std::sync::Arc;

use url::Url;

pub(crate) use self::metrics::{Load, Metrics};
use self::notice::Notice;
use self::outbox::{Address, Outbox};
use self::push::Sender;
use crate::accounts::{Accounts, Projects};
use sayso_model::{Ask, Settings};

pub struct Notifier {
    pub metrics: Metrics,
    accounts: Arc<Accounts>,
    projects: Projects,
    outbox: Outbox,
    push_sender: Sender,
    /// Where people reach the dashboard, for links.
    public_url: Url,
}

impl Notifier {
    /// `secret` is the same on every replica and after a restart.
    pub fn new(accounts: Arc<Accounts>, projects: Projects, public_url: Url, secret: &[u8]) -> Self {
        let (metrics, outbox, push_sender) = (Metrics::new(), Outbox::default(), Sender::new(secret, &public_url));
        Self { metrics, accounts, projects, outbox, push_sender, public_url }
    }

    /// Tells the project's webhook of an ask, and the browsers of the person whose agent waits.
    pub(crate) fn announce(self: &Arc<Self>, ask: &Ask, settings: &Settings) {
        tracing::info!(ask = %ask.id, project = ask.project, agent = ask.agent, tool = ask.tool, "asked");
        let notice = Arc::new(Notice::of(ask, &self.public_url));
        if let Some(hook) = settings.webhook.clone() {
            self.enqueue(Address::Webhook(ask.project_id.clone(), hook), notice.clone());
        }
        let (notifier, Some(person)) = (self.clone(), ask.person_id.clone()) else { return };
        tokio::spawn(async move {
            let devices = notifier.accounts.devices_of(&person).await;
            for device in devices.inspect_err(|error| tracing::warn!(%error, "cannot push an ask")).unwrap_or_default()
            {
                notifier.enqueue(Address::Push(person.clone(), device.id, device.subscription), notice.clone());
            }
        });
    }
}
