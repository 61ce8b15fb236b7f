//! The notices that wait to be sent. Each address has a queue and a task of its own, so none waits for another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use sayso_model::{Deliveries, DeviceId, PersonId, ProjectId, Subscription, Time, Webhook, WebhookFormat};
use ureq::http::StatusCode;

use super::delivery::{Failure, deliver};
use super::notice::Notice;
use super::{Notifier, webhook};

/// The wait before each further try, unless the receiver names one. New notices wait too, so none is long.
const RETRY_SECONDS: [u64; 6] = [1, 4, 10, 15, 30, 30];
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// Slack takes one message a second, and no person wants more.
const GAP_FOR_PEOPLE: Duration = Duration::from_secs(1);
/// How many threads one slow receiver can keep.
const SENT_AT_ONCE: usize = 8;
/// As many as a project can have asks pending. Past that, the oldest are dropped.
const LONGEST_QUEUE: usize = 1000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Address {
    Webhook(ProjectId, Webhook),
    Push(PersonId, DeviceId, Subscription),
}

impl Address {
    /// A program gets every notice, and a person one that counts those which came together.
    fn is_a_program(&self) -> bool {
        matches!(self, Self::Webhook(_, Webhook { format: WebhookFormat::Json, .. }))
    }
}

struct Queued {
    notice: Arc<Notice>,
    failures: usize,
}

/// An address is in the map for as long as its task runs.
#[derive(Default)]
pub(super) struct Outbox(Mutex<HashMap<Address, Vec<Queued>>>);

impl Outbox {
    /// `again` and then all that has queued since. If that is nothing, the address's task must end.
    fn take(&self, address: &Address, mut again: Vec<Queued>) -> Option<Vec<Queued>> {
        let mut queues = self.0.lock();
        again.append(queues.get_mut(address)?);
        if again.is_empty() {
            queues.remove(address);
            return None;
        }
        Some(again.split_off(again.len().saturating_sub(LONGEST_QUEUE)))
    }
}

impl Notifier {
    pub(super) fn enqueue(self: &Arc<Self>, address: Address, notice: Arc<Notice>) {
        let mut queues = self.outbox.0.lock();
        let queue = queues.entry(address.clone()).or_insert_with(|| {
            tokio::spawn(self.clone().empty_queue(address));
            Vec::new()
        });
        if queue.len() >= LONGEST_QUEUE {
            queue.remove(0);
        }
        queue.push(Queued { notice, failures: 0 });
    }

    async fn empty_queue(self: Arc<Self>, address: Address) {
        let mut again = Vec::new();
        while let Some(queue) = self.outbox.take(&address, std::mem::take(&mut again)) {
            if !self.is_in_use(&address).await {
                continue;
            }
            let (messages, mut wait) = if address.is_a_program() {
                (queue.into_iter().map(|queued| vec![queued]).collect(), Duration::ZERO)
            } else {
                (vec![queue], GAP_FOR_PEOPLE)
            };
            let mut sent =
                stream::iter(messages).map(|message| self.send_as_one(&address, message)).buffered(SENT_AT_ONCE);
            while let Some((message, result)) = sent.next().await {
                let Some(failure) = result.err().filter(Failure::may_pass) else { continue };
                // A new notice must not wait as long as an old one that is sent with it would.
                let fewest = message.iter().filter_map(|queued| RETRY_SECONDS.get(queued.failures)).min();
                wait =
                    wait.max(failure.retry_after.unwrap_or(Duration::from_secs(fewest.copied().unwrap_or_default())));
                let worth_trying = message.into_iter().filter(|queued| queued.failures < RETRY_SECONDS.len());
                again.extend(worth_trying.map(|queued| Queued { failures: queued.failures + 1, ..queued }));
            }
            tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
        }
    }

    /// Whether the webhook or browser is still set up. If the database cannot say, it is assumed to be.
    async fn is_in_use(&self, address: &Address) -> bool {
        match address {
            Address::Webhook(project, hook) => {
                self.projects.webhook(project).await.map(|saved| saved.is_some_and(|saved| saved.url == hook.url))
            }
            Address::Push(person, id, _) => {
                self.accounts.devices_of(person).await.map(|all| all.iter().any(|device| device.id == *id))
            }
        }
        .unwrap_or(true)
    }

    async fn send_as_one(&self, address: &Address, message: Vec<Queued>) -> (Vec<Queued>, Result<(), Failure>) {
        let notices = Vec::from_iter(message.iter().map(|queued| queued.notice.clone()));
        let result = match &notices[..] {
            [only] => self.send(address, only).await,
            several => self.send(address, &Notice::counting(several, &self.public_url)).await,
        };
        (message, result)
    }

    /// Makes one attempt, and records its result.
    pub(super) async fn send(&self, address: &Address, notice: &Notice) -> Result<(), Failure> {
        let request = match address {
            Address::Webhook(_, hook) => webhook::request(hook, notice),
            Address::Push(_, _, subscription) => self.push_sender.request(subscription, notice),
        };
        let result = async { deliver(request.map_err(Failure::unanswered)?).await }.await;
        let latest = match &result {
            Ok(()) => Deliveries { delivered_at: Some(Time::now()), ..Deliveries::default() },
            Err(Failure { cause, .. }) => {
                tracing::warn!(cause, "a notice was not delivered");
                Deliveries { delivered_at: None, failed_at: Some(Time::now()), failure: Some(cause.clone()) }
            }
        };
        let is_gone = matches!(result, Err(Failure { status: Some(StatusCode::NOT_FOUND | StatusCode::GONE), .. }));
        let noted = match address {
            Address::Webhook(project, hook) => self.projects.note_deliveries(project, &hook.url, &latest).await,
            Address::Push(person, device, _) if is_gone => self.accounts.forget_device(person, device).await,
            Address::Push(_, device, _) => self.accounts.note_pushes(device, &latest).await,
        };
        if let Err(error) = noted {
            tracing::warn!(%error, "cannot record the result of a delivery");
        }
        result
    }
}
