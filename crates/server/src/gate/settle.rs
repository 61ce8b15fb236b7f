//! Settling an ask: by a person's answer, by the rules, or by a timeout. The first of these wins.

use futures::{StreamExt, TryStreamExt, stream};
use sayso_model::{AskId, Entry, PersonId, Ruling, Time};
use sayso_policy::{Code, Decision, Verdict};

use super::call::{CheckedCall, for_the_log};
use super::judge::Judgement;
use super::mask::Masker;
use super::{Gate, away, missed};
use crate::error::Result;
use crate::judge::overrule;
use crate::store::{Condition, Consequence, Refusal, Row, Write};

const SETTLED_AT_ONCE: usize = 16;

/// How an ask ends.
pub(super) struct Ending {
    verdict: Verdict,
    answered_by: Option<String>,
    answered_by_id: Option<PersonId>,
    /// The ask's person has gone away since it was raised, until then.
    away_until: Option<Time>,
    pub(super) condition: Condition,
    pub(super) consequences: Vec<Consequence>,
}

impl Ending {
    const fn new(verdict: Verdict) -> Self {
        Self {
            verdict,
            answered_by: None,
            answered_by_id: None,
            away_until: None,
            condition: Condition::Always,
            consequences: Vec::new(),
        }
    }

    pub(super) fn timeout() -> Self {
        let reason = "Nobody answered in time, so the call was not run. Tell the user, or go on without it.";
        Self::new(Verdict::new(Decision::Deny, Code::Timeout, reason))
    }

    pub(super) fn away(until: &Time) -> Self {
        Self { away_until: Some(until.clone()), ..Self::timeout() }
    }

    pub(super) fn withdrawn(reason: &str) -> Self {
        Self::new(Verdict::new(Decision::Deny, Code::Withdrawn, reason))
    }

    /// The call no longer needs a person.
    pub(super) fn by_the_rules(call: &CheckedCall, judgement: &Judgement) -> Self {
        let is_allowed = judgement.verdict.decision == Decision::Allow;
        Self {
            answered_by: judgement.answered_by.clone(),
            condition: if is_allowed { Condition::Epoch(judgement.epoch) } else { Condition::Always },
            consequences: judgement.standing.clone().map(Consequence::UseOfStanding).into_iter().collect(),
            ..Self::new(call.entry(judgement).0.verdict)
        }
    }

    /// A denial always counts. An approval counts only if the ask was judged in the project's present epoch.
    pub(super) fn by_a_person(name: &str, id: &PersonId, ruling: Ruling, message: Option<&str>) -> Self {
        let (decision, code, verb, condition) = match ruling {
            Ruling::Allow => (Decision::Allow, Code::Approved, "Approved", Condition::AskIsCurrent),
            Ruling::Deny => (Decision::Deny, Code::Rejected, "Denied", Condition::Always),
        };
        let reason = match (message.map(str::trim).filter(|message| !message.is_empty()), ruling) {
            (Some(message), _) => format!("{verb} by {name}: {message}"),
            (None, Ruling::Allow) => format!("{verb} by {name}."),
            (None, Ruling::Deny) => {
                format!("{verb} by {name}. Do not try it another way; ask them what to do instead.")
            }
        };
        let verdict = Verdict::new(decision, code, reason);
        Self { answered_by: Some(name.into()), answered_by_id: Some(id.clone()), condition, ..Self::new(verdict) }
    }
}

/// The result of an attempt to settle an ask.
pub(super) enum Settling {
    /// The answer's row.
    Done(Box<Entry>),
    /// The project has changed since the ask was judged.
    Stale,
    TooLate,
}

impl Gate {
    pub(super) async fn settle(&self, id: &AskId, ending: Ending) -> Result<Settling> {
        let _turn = self.turn_if(self.inbox.is_clipped(id)).await;
        let asked = self.store.latest_of_ask(id).await?;
        let Some(asked) = asked.filter(|entry| entry.verdict.decision == Decision::Ask) else {
            return Ok(Settling::TooLate);
        };
        let Ending { mut verdict, answered_by, answered_by_id, away_until, condition, mut consequences } = ending;
        if verdict.code == Code::Timeout
            && let Some(ask) = self.store.pending_ask(id).await?
        {
            let away_until = away_until.or_else(|| ask.card.away_until.clone());
            // A client's own prompt returns to the client when it times out, unless nobody is there to answer it.
            let is_listed = ask.retry_key.is_some() && (!ask.prompting || away_until.is_some());
            if away_until.is_some() {
                verdict.reason = away::reason(is_listed).into();
            } else if is_listed {
                verdict.reason = missed::REASON.into();
            }
            let kept_from = away_until.unwrap_or_else(Time::now);
            consequences.extend(is_listed.then(|| Consequence::Missed { ask: Box::new(ask), kept_from }));
        }
        let reason = verdict.reason.clone();
        let entry = answer_row(asked, Masker::default().verdict(verdict), answered_by);
        // The log keeps no secret, but the agent must get a person's message as it was written.
        if reason != entry.verdict.reason && !self.waiting.keep_unmasked(id, &entry.verdict.reason, &reason) {
            consequences.push(Consequence::RelayedReason { ask: id.clone(), reason });
        }

        let row = Row::new(&entry, answered_by_id);
        match self.writer.write(Write { row, condition, settles: Some(id.clone()), raises: None, consequences }).await?
        {
            Ok(row) => {
                self.notifier.metrics.note_answer(entry.verdict.code);
                tracing::info!(ask = %id, code = %entry.verdict.code, by = entry.answered_by, "settled");
                Ok(Settling::Done(Box::new(Entry { id: row, ..entry })))
            }
            Err(Refusal::Stale(epoch)) => {
                self.snapshots.enter(&entry.project_id, epoch);
                Ok(Settling::Stale)
            }
            Err(Refusal::AlreadySettled | Refusal::TooManyAsks) => Ok(Settling::TooLate),
        }
    }

    pub(super) async fn settle_all(&self, endings: Vec<(AskId, Ending)>) -> Result<()> {
        let settle = |(id, ending): (AskId, Ending)| async move { self.settle(&id, ending).await.map(|_| ()) };
        stream::iter(endings).map(settle).buffer_unordered(SETTLED_AT_ONCE).try_collect().await
    }
}

/// An answer's row repeats its ask's, with the ask's parts.
fn answer_row(mut entry: Entry, verdict: Verdict, answered_by: Option<String>) -> Entry {
    overrule(&mut entry.verdict, verdict.decision, verdict.code, verdict.reason);
    // An allow by the policy alone must not silence the client's own prompt.
    entry.verdict.explicit &= answered_by.is_some() || verdict.explicit;
    if verdict.rule.is_some() {
        (entry.verdict.rule, entry.verdict.layer) = (verdict.rule, verdict.layer);
    }
    let waited = jiff::Timestamp::now().duration_since(entry.created_at.timestamp());
    let waited_ms = waited.as_millis().max(0).try_into().ok();
    Entry { input: for_the_log(&entry.input), answered_by, waited_ms, ..entry }
}
