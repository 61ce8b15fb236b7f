//! The callers that this server holds until their asks are settled.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_model::{Ask, AskId, Outcome, ProjectId, Time};
use sayso_policy::Code;
use tokio::sync::oneshot;

use super::Gate;
use super::call::CheckedCall;
use super::settle::Ending;
use crate::error::{Error, Fault, Result};

/// How much memory the large calls that wait may take together. Small ones are limited by their number.
const BUDGET_MIB: usize = 48;

/// A call that waits, unmasked, so that it can be judged again.
#[derive(Clone)]
pub(super) struct Held {
    pub(super) ask: AskId,
    pub(super) project: ProjectId,
    pub(super) call: Arc<CheckedCall>,
    /// The project's epoch that it was last judged in.
    pub(super) judged_in: i64,
}

struct Place {
    held: Held,
    reply: oneshot::Sender<Outcome>,
    /// The reason of each answer that was given here, by the masked form that the log has.
    unmasked: HashMap<String, String>,
}

pub(super) struct Waiting {
    places: Mutex<HashMap<AskId, Place>>,
    most: usize,
}

impl Waiting {
    pub(super) fn new(most: usize) -> Self {
        Self { places: Mutex::default(), most }
    }

    pub(super) fn holds(&self, ask: &AskId) -> bool {
        self.places.lock().contains_key(ask)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.lock().is_empty()
    }

    pub(super) fn all(&self) -> Vec<Held> {
        self.places.lock().values().map(|place| place.held.clone()).collect()
    }

    pub(super) fn note_judged(&self, asks: &[AskId], epoch: i64) {
        let mut places = self.places.lock();
        for ask in asks {
            if let Some(place) = places.get_mut(ask) {
                place.held.judged_in = epoch;
            }
        }
    }

    /// Sends the caller `reason` if the logged reason is `masked`. Returns false if this server does not hold the
    /// caller.
    pub(super) fn keep_unmasked(&self, ask: &AskId, masked: &str, reason: &str) -> bool {
        self.places.lock().get_mut(ask).map(|place| place.unmasked.insert(masked.into(), reason.into())).is_some()
    }

    pub(super) fn release(&self, ask: &AskId, mut outcome: Outcome) {
        let Some(mut place) = self.places.lock().remove(ask) else { return };
        if let Some(reason) = place.unmasked.remove(&outcome.reason) {
            outcome.reason = reason;
        }
        // A caller that has gone needs no answer.
        let _ = place.reply.send(outcome);
    }

    /// If there is no room, the error is a message for the agent.
    fn add(&self, held: Held) -> std::result::Result<oneshot::Receiver<Outcome>, String> {
        let mut places = self.places.lock();
        if places.len() >= self.most {
            return Err(format!(
                "{} calls wait for an answer, which is all that the server's limit on open files allows.",
                self.most
            ));
        }
        let large = places.values().map(|place| &place.held.call).filter(|call| call.is_large());
        if held.call.is_large() && held.call.size + large.map(|call| call.size).sum::<usize>() > BUDGET_MIB << 20 {
            return Err(format!("The large calls that wait for an answer would pass the limit of {BUDGET_MIB} MiB."));
        }
        let (reply, outcome) = oneshot::channel();
        places.insert(held.ask.clone(), Place { held, reply, unmasked: HashMap::new() });
        Ok(outcome)
    }
}

/// A caller's place among those that wait. Once it is dropped, the upkeep withdraws the ask.
pub(super) struct Waiter<'a> {
    gate: &'a Gate,
    ask: AskId,
    outcome: oneshot::Receiver<Outcome>,
}

impl Gate {
    /// Call this before the ask is written, so that no answer can arrive first.
    pub(super) fn add_waiter(
        &self,
        ask: &Ask,
        call: &Arc<CheckedCall>,
        judged_in: i64,
    ) -> std::result::Result<Waiter<'_>, String> {
        let held = Held { ask: ask.id.clone(), project: ask.project_id.clone(), call: call.clone(), judged_in };
        Ok(Waiter { gate: self, ask: ask.id.clone(), outcome: self.waiting.add(held)? })
    }
}

impl Waiter<'_> {
    /// Waits until the ask is settled, and settles it itself at its expiry or when the server stops.
    pub(super) async fn wait_until(mut self, expires_at: &Time) -> Result<Outcome> {
        let left = expires_at.timestamp().duration_since(jiff::Timestamp::now());
        let mut outcome = tokio::select! {
            biased;
            Ok(outcome) = &mut self.outcome => outcome,
            () = tokio::time::sleep(Duration::try_from(left).unwrap_or_default()) => self.end(Ending::timeout()).await?,
            () = self.gate.stopping.cancelled() => {
                let outcome = self.end(Ending::withdrawn("Sayso was stopped before anyone answered.")).await?;
                Outcome { retry: outcome.code == Code::Withdrawn, ..outcome }
            }
        };
        // If this fails, the masked reason will do.
        if matches!(outcome.code, Code::Approved | Code::Rejected)
            && outcome.reason.contains('*')
            && let Ok(Some(reason)) = self.gate.store.take_relayed_reason(&self.ask).await
        {
            outcome.reason = reason;
        }
        Ok(outcome)
    }

    /// Someone else may settle the ask first. Either way, the answer is the one in the log.
    async fn end(&mut self, ending: Ending) -> Result<Outcome> {
        self.gate.settle(&self.ask, ending).await?;
        self.gate.catch_up().await?;
        self.outcome.try_recv().map_err(|_| Error::new(Fault::Unavailable, "the ask's answer is not in the log"))
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if self.gate.waiting.places.lock().remove(&self.ask).is_some() {
            self.gate.store.news().notify_one();
        }
    }
}
