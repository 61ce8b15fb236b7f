//! The gate's background work: following the log, reviewing asks, ending those that nobody waits for, its lease,
//! and the notices to people who are back.

use std::sync::Arc;
use std::time::Duration;

use sayso_model::Time;

use super::Gate;
use super::inbox::Card;
use super::settle::Ending;
use crate::error::Result;

/// How often to poll in case a notification was lost, and how soon failed work is retried.
const POLL: Duration = Duration::from_millis(500);
const RENEW_LEASE: Duration = Duration::from_secs(2);
const LOOK_FOR_RETURNS: Duration = Duration::from_secs(2);

impl Gate {
    /// `alone` says that no other server runs, so whatever is pending was left by one that died.
    pub(super) async fn start_upkeep(self: &Arc<Self>, alone: bool) -> Result<()> {
        self.end_abandoned(alone).await?;
        self.in_background(async |gate| gate.keep_following().await);
        self.in_background(async |gate| gate.keep_reviewing().await);
        self.in_background(async |gate| gate.keep_lease().await);
        self.in_background(async |gate| gate.keep_announcing_returns().await);
        Ok(())
    }

    fn in_background<F: Future<Output = ()> + Send + 'static>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(work(self.clone())));
    }

    async fn keep_following(&self) {
        let mut was_failing = false;
        loop {
            let _ = tokio::time::timeout(POLL, self.store.news().notified()).await;
            let followed = self.catch_up().await.and(self.end_abandoned(false).await);
            match (&followed, was_failing) {
                (Err(error), false) => tracing::error!(%error, "calls are denied until the database is back"),
                (Ok(()), true) => tracing::info!("the database is back"),
                _ => {}
            }
            was_failing = followed.is_err();
        }
    }

    async fn keep_reviewing(&self) {
        loop {
            let _ = tokio::time::timeout(POLL, self.snapshots.changed.notified()).await;
            if let Err(error) = self.review_waiting().await {
                tracing::debug!(%error, "cannot judge the waiting calls again");
            }
        }
    }

    async fn keep_lease(&self) {
        loop {
            tokio::time::sleep(RENEW_LEASE).await;
            if !self.waiting.is_empty()
                && let Err(error) = self.store.renew_lease(&self.instance).await
            {
                tracing::warn!(%error, "cannot renew the lease on this server's asks");
            }
        }
    }

    async fn keep_announcing_returns(&self) {
        loop {
            tokio::time::sleep(LOOK_FOR_RETURNS).await;
            if let Err(error) = self.announce_returns().await {
                tracing::debug!(%error, "cannot tell people who are back what their agents did");
            }
        }
    }

    /// Denies each ask that has expired, whose caller hung up, or whose server died.
    async fn end_abandoned(&self, alone: bool) -> Result<()> {
        let cards = self.inbox.cards();
        let is_foreign = |card: &Card| card.instance.as_ref().is_some_and(|instance| *instance != self.instance);
        let asks_others = !alone && cards.iter().any(|card| is_foreign(card));
        let live = if asks_others { self.store.live_instances().await? } else { Vec::new() };
        let now = Time::now();
        let ending = |card: &Card| match &card.instance {
            _ if self.waiting.holds(&card.ask.id) => None,
            Some(instance) if is_foreign(card) && !live.contains(instance) => {
                Some(Ending::withdrawn("The server that held this call stopped before anyone answered."))
            }
            _ if card.ask.expires_at <= now => Some(Ending::timeout()),
            Some(_) if !is_foreign(card) => Some(Ending::withdrawn("The agent hung up before anyone answered.")),
            _ => None,
        };
        let endings = cards.iter().filter_map(|card| Some((card.ask.id.clone(), ending(card)?))).collect();
        self.settle_all(endings).await
    }
}
