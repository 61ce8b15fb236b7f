//! Reports what the gate does: webhooks, push notifications and metrics. It never delays a decision.

mod delivery;
mod metrics;
mod notice;
mod outbox;
mod push;
mod webhook;

use std::collections::HashSet;
use std::sync::Arc;

use url::Url;

pub(crate) use self::metrics::{Load, Metrics};
use self::notice::Notice;
use self::outbox::{Address, Outbox};
use self::push::Sender;
use crate::accounts::{Accounts, Projects};
use sayso_model::{Ask, AwaySummary, PersonId, ProjectId, Webhook};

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

    /// Tells that webhook of an ask, and the browsers of the person whose agent waits.
    pub(crate) fn announce(self: &Arc<Self>, ask: &Ask, webhook: Option<&Webhook>) {
        tracing::info!(ask = %ask.id, project = ask.project, agent = ask.agent, tool = ask.tool, "asked");
        let notice = Arc::new(Notice::of(ask, &self.public_url));
        if let Some(hook) = webhook {
            self.enqueue(Address::Webhook(ask.project_id.clone(), hook.clone()), notice.clone());
        }
        if let Some(person) = &ask.person_id {
            self.push_to(person.clone(), notice);
        }
    }

    /// Tells a person's browsers, and each of those addresses once, that their absence is over.
    pub(crate) fn announce_return(
        self: &Arc<Self>,
        person: &PersonId,
        summary: &AwaySummary,
        webhooks: Vec<(ProjectId, Webhook)>,
    ) {
        let (notice, mut told) = (Arc::new(Notice::of_return(summary, &self.public_url)), HashSet::new());
        for (project, hook) in webhooks.into_iter().filter(|(_, hook)| told.insert(hook.url.clone())) {
            self.enqueue(Address::Webhook(project, hook), notice.clone());
        }
        self.push_to(person.clone(), notice);
    }

    fn push_to(self: &Arc<Self>, person: PersonId, notice: Arc<Notice>) {
        let notifier = self.clone();
        tokio::spawn(async move {
            let devices = notifier.accounts.devices_of(&person).await;
            for device in
                devices.inspect_err(|error| tracing::warn!(%error, "cannot push a notice")).unwrap_or_default()
            {
                notifier.enqueue(Address::Push(person.clone(), device.id, device.subscription), notice.clone());
            }
        });
    }
}
