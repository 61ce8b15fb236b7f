//! Settling an ask: by a person's answer, or for want of one. The first to settle it wins.

use super::case::{Case, Judged, overrule};
use super::mask::Masker;
use super::{Caller, Error, Fault, Gate, Result, standing};
use crate::model::{AskId, Entry, NewAnswer, Person, PersonId, Role, Ruling, Settled, Time};
use crate::policy::{Code, Decision, Phase, Verdict};
use crate::store::{Effect, PendingAsk, Row, Write, Written};

const LONGEST_MESSAGE: usize = 8 * 1024;

/// How an ask ends.
pub(super) struct Ending {
    verdict: Verdict,
    answered_by: Option<String>,
    answered_by_id: Option<PersonId>,
    /// The epoch that an allow was judged in, if it rests on more than a person's answer.
    pub(super) epoch: Option<i64>,
    effects: Vec<Effect>,
}

impl Ending {
    fn new(verdict: Verdict) -> Self {
        Self { verdict, answered_by: None, answered_by_id: None, epoch: None, effects: Vec::new() }
    }

    pub(super) fn timeout() -> Self {
        let reason = "Nobody answered in time, so the call was not run. Tell the user, or go on without it.";
        Self::new(Verdict::new(Decision::Deny, Code::Timeout, reason))
    }

    pub(super) fn withdrawn(reason: &str) -> Self {
        Self::new(Verdict::new(Decision::Deny, Code::Withdrawn, reason))
    }

    /// The call no longer needs a person.
    pub(super) fn judged(case: &Case, judged: &Judged) -> Self {
        Self {
            answered_by: judged.answered_by.clone(),
            epoch: (judged.verdict.decision == Decision::Allow).then_some(judged.epoch),
            ..Self::new(case.entry(judged).verdict)
        }
    }

    pub(super) fn answered(name: &str, id: &PersonId, ruling: Ruling, message: Option<&str>) -> Self {
        let (decision, code, verb) = match ruling {
            Ruling::Allow => (Decision::Allow, Code::Approved, "Approved"),
            Ruling::Deny => (Decision::Deny, Code::Rejected, "Denied"),
        };
        let reason = match (message.map(str::trim).filter(|message| !message.is_empty()), ruling) {
            (Some(message), _) => format!("{verb} by {name}: {message}"),
            (None, Ruling::Allow) => format!("{verb} by {name}."),
            (None, Ruling::Deny) => {
                format!("{verb} by {name}. Do not try it another way; ask them what to do instead.")
            }
        };
        let verdict = Masker::default().verdict(Verdict::new(decision, code, reason));
        Self { answered_by: Some(name.into()), answered_by_id: Some(id.clone()), ..Self::new(verdict) }
    }
}

impl Gate {
    /// A person's answer. If the ask is settled already, the error says how.
    pub(crate) async fn answer(&self, caller: &Caller, id: &AskId, answer: impl Into<NewAnswer>) -> Result<Settled> {
        let answer = answer.into();
        caller.person()?;
        let Some(ask) = self.store.pending_ask(id).await? else { return Err(self.already_settled(caller, id).await) };
        let person = caller.in_project(&ask.card.project_id, Role::Approver)?;
        if ask.instance_id.is_none() {
            return Err(Error::new(Fault::Conflict, "this ask was put in the agent's own conversation"));
        }
        let ending =
            if ask.card.expires_at > Time::now() { ending_of(person, &ask, &answer)? } else { Ending::timeout() };
        match self.settle(id, ending).await? {
            Ok(entry) if entry.answered_by.is_some() => Ok(settled(id, &entry)),
            _ => Err(self.already_settled(caller, id).await),
        }
    }

    /// Writes the answer's row, or says why it was not written.
    pub(super) async fn settle(&self, id: &AskId, ending: Ending) -> Result<std::result::Result<Entry, Written>> {
        let Ok([mut entry]) = <[Entry; 1]>::try_from(self.store.entries_of_ask(id).await?) else {
            return Ok(Err(Written::AlreadySettled));
        };
        let Ending { verdict, answered_by, answered_by_id, epoch, effects } = ending;
        overrule(&mut entry.verdict, verdict.decision, verdict.code, verdict.reason);
        if verdict.rule.is_some() {
            (entry.verdict.rule, entry.verdict.layer) = (verdict.rule, verdict.layer);
        }
        entry.answered_by = answered_by;
        let waited = jiff::Timestamp::now().duration_since(entry.created_at.timestamp());
        entry.waited_ms = waited.as_millis().max(0).try_into().ok();

        let row = Row::new(&entry, answered_by_id);
        match self.writer.write(Write { row, epoch, settles: Some(id.clone()), raises: None, effects }).await? {
            Written::As(row) => {
                self.metrics.note_answer(entry.verdict.code);
                tracing::info!(ask = %id, code = %entry.verdict.code, by = entry.answered_by, "settled");
                Ok(Ok(Entry { id: row, ..entry }))
            }
            Written::Stale(epoch) => {
                self.views.enter(epoch);
                Ok(Err(Written::Stale(epoch)))
            }
            other => Ok(Err(other)),
        }
    }

    async fn already_settled(&self, caller: &Caller, id: &AskId) -> Error {
        let explain = async {
            let last = self.store.entries_of_ask(id).await?.pop().ok_or_else(|| Error::no_such("ask"))?;
            caller.in_project(&last.project_id, Role::Approver)?;
            let by = last.answered_by.map(|name| format!(" by {name}")).unwrap_or_default();
            Ok(Error::new(Fault::Conflict, format!("this ask is already settled: {}{by}", last.verdict.code)))
        };
        explain.await.unwrap_or_else(|error: Error| error)
    }
}

fn ending_of(person: &Person, ask: &PendingAsk, answer: &NewAnswer) -> Result<Ending> {
    if answer.message.as_ref().is_some_and(|message| message.len() > LONGEST_MESSAGE) {
        return Err(Error::invalid(format!("the message is longer than {LONGEST_MESSAGE} bytes")));
    }
    let card = &ask.card;
    let mut ending = Ending::answered(&person.name, &person.id, answer.decision, answer.message.as_deref());
    if answer.decision == Ruling::Deny {
        return if answer.standing.is_none() {
            Ok(ending)
        } else {
            Err(Error::invalid("a standing approval goes with an allow"))
        };
    }
    if let Some(new) = &answer.standing {
        let all = standing::make(person, &card.project_id, card.session_id.as_deref(), new)?;
        ending.effects.extend(all.into_iter().map(Effect::Stand));
    }
    if let (Code::Plan, Some(session)) = (card.verdict.code, card.session_id.clone()) {
        let (project, holder) = (card.project_id.clone(), ask.credential_id.clone());
        ending.effects.push(Effect::Phase { project, session, phase: Phase::Implement, holder });
    }
    if !ask.prompting {
        ending
            .effects
            .push(Effect::FreshApproval { fingerprint: ask.fingerprint.clone(), answered_by: person.name.clone() });
    }
    Ok(ending)
}

/// What others are told of an answer's row.
pub(super) fn settled(id: &AskId, answer: &Entry) -> Settled {
    Settled {
        id: id.clone(),
        project_id: answer.project_id.clone(),
        decision: if answer.verdict.decision == Decision::Allow { Ruling::Allow } else { Ruling::Deny },
        code: answer.verdict.code,
        reason: answer.verdict.reason.clone(),
        answered_by: answer.answered_by.clone(),
    }
}
