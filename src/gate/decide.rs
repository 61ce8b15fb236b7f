//! From a call to its logged answer.

use std::sync::Arc;
use std::time::Instant;

use super::case::{Case, Judged};
use super::hub::Waiter;
use super::mask::Masker;
use super::{Caller, Error, Fault, Gate, Result};
use crate::model::{Ask, AskId, DecideRequest, Entry, Outcome, Pipe, Ruling, Time};
use crate::policy::{Call, Code, Decision, Engine, Facts, Policy, Verdict, suggest_rules};
use crate::store::{Effect, PendingAsk, Row, Write, Written, new_id};

/// How often a call is judged again because something changed before its row was written.
pub(super) const MOST_TRIES: usize = 20;

/// A final answer, which is in the log.
#[must_use]
pub(crate) struct Decided {
    pub(crate) outcome: Outcome,
    permit: Permit,
}

impl Decided {
    pub(super) fn new(outcome: Outcome, case: Case, judged: &Judged) -> Self {
        Self { outcome, permit: Permit { call: case.call, facts: case.facts, engine: judged.rules.engine.clone() } }
    }

    /// Leave to run the call, or why there is none.
    pub(crate) fn permit(self) -> std::result::Result<Permit, Outcome> {
        match self.outcome.decision {
            Ruling::Allow => Ok(self.permit),
            Ruling::Deny => Err(self.outcome),
        }
    }
}

/// Leave to run one exact call. Only the gate makes one, so whatever takes it cannot have forgotten to ask.
pub(crate) struct Permit {
    call: Call,
    facts: Facts,
    engine: Arc<Engine>,
}

impl Permit {
    pub(crate) fn call(&self) -> &Call {
        &self.call
    }

    /// What it was judged with, the phase too.
    pub(crate) fn facts(&self) -> &Facts {
        &self.facts
    }

    /// What it was judged under.
    pub(crate) fn policy(&self) -> &Policy {
        self.engine.policy()
    }
}

/// Where an ask is put.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Venue {
    Dashboard,
    /// Unless the project takes only the dashboard's answers.
    Conversation,
}

/// A call whose first row is in the log.
pub(super) enum Opened {
    Final(Outcome),
    /// With no waiter, it is to be put in the conversation.
    Asked(Box<Ask>, Option<Waiter>),
}

impl Gate {
    /// Answers a call, waiting for a person if it must. Dropping the future withdraws the ask.
    pub(crate) async fn decide(&self, caller: &Caller, request: DecideRequest) -> Result<Decided> {
        let mut case = Case::new(caller, request)?;
        let (opened, judged) = self.open(caller, &mut case, Venue::Dashboard).await?;
        self.finish(caller, case, opened, &judged).await
    }

    pub(super) async fn finish(
        &self,
        caller: &Caller,
        mut case: Case,
        opened: Opened,
        judged: &Judged,
    ) -> Result<Decided> {
        let outcome = match opened {
            Opened::Final(outcome) => outcome,
            Opened::Asked(ask, waiter) => {
                let waiter = waiter.ok_or_else(|| Error::new(Fault::Unavailable, "nobody waits for this ask"))?;
                self.announce(&ask, &judged.rules.book.settings);
                let Ask { id, expires_at, .. } = *ask;
                Box::pin(self.hold(caller, &mut case, &id, &expires_at, judged.epoch, waiter)).await?
            }
        };
        Ok(Decided::new(outcome, case, judged))
    }

    /// Judges the call and logs that, under whatever holds at the moment of writing.
    pub(super) async fn open(&self, caller: &Caller, case: &mut Case, venue: Venue) -> Result<(Opened, Judged)> {
        let started = Instant::now();
        let opened = self.try_to_open(caller, case, venue).await;
        self.metrics.note_call(started.elapsed(), opened.as_ref().ok().map(|(_, judged)| judged.verdict.decision));
        opened
    }

    async fn try_to_open(&self, caller: &Caller, case: &mut Case, venue: Venue) -> Result<(Opened, Judged)> {
        let approved_by =
            if case.prompting { self.store.take_fresh_approval(&self.fingerprint(caller, case)).await? } else { None };
        let mut inbox_is_full = false;
        for _ in 0..MOST_TRIES {
            let view = self.views.current();
            let caller = &self.renewed_in(&view, caller).await?;
            let mut judged = self.judge(&view, caller, case).await?;
            if case.prompting {
                take_over_prompt(&mut judged, approved_by.clone());
            }
            refuse_what_cannot_be_asked(&mut judged, caller, inbox_is_full);

            let mut entry = case.entry(&judged);
            let (raises, waiter) = if judged.verdict.decision == Decision::Ask {
                let (ask, waiter) = self.raise(caller, case, &judged, &mut entry, venue);
                (Some(Box::new(ask)), waiter)
            } else {
                (None, None)
            };
            let card = raises.as_ref().map(|ask| Box::new(ask.card.clone()));
            let effects = self.effects(caller, case, &judged);
            let write =
                Write { row: Row::new(&entry, None), epoch: Some(judged.epoch), settles: None, raises, effects };
            match self.writer.write(write).await? {
                Written::As(id) => {
                    self.sightings.note(caller, case);
                    let final_answer = || Opened::Final(outcome(id, entry.verdict));
                    return Ok((card.map_or_else(final_answer, |card| Opened::Asked(card, waiter)), judged));
                }
                Written::Stale(epoch) => self.views.enter(epoch),
                Written::TooManyAsks | Written::AlreadySettled => inbox_is_full = true,
            }
        }
        Err(too_busy())
    }

    /// Makes `entry` an ask's row.
    fn raise(
        &self,
        caller: &Caller,
        case: &Case,
        judged: &Judged,
        entry: &mut Entry,
        venue: Venue,
    ) -> (PendingAsk, Option<Waiter>) {
        let id: AskId = new_id();
        entry.ask_id = Some(id.clone());
        let mut suggested_rules = suggest_rules(&case.call, &case.facts, &judged.verdict);
        // A masked rule would be a wildcard.
        if !judged.verdict.routine || Masker::of(&case.call.input).holds_secret(&suggested_rules.join("\n")) {
            suggested_rules.clear();
        }
        let card = Ask {
            id: id.clone(),
            project_id: case.project.clone(),
            project: judged.rules.book.name.clone(),
            agent: case.agent.clone(),
            person_id: Some(caller.credential().person_id.clone()),
            person: caller.credential().person.clone(),
            session_id: case.session_id.clone(),
            tool: entry.tool.clone(),
            input: entry.input.clone(),
            root: case.facts.root.clone(),
            cwd: case.facts.cwd.clone(),
            verdict: entry.verdict.clone(),
            suggested_rules,
            clipped: false,
            machine: None,
            branch: None,
            push_target: None,
            prompt: None,
            created_at: entry.created_at.clone(),
            expires_at: Time::in_seconds(judged.rules.engine.policy().approval_timeout.into()),
        };
        // Only the dashboard can approve a plan, as that loosens more than one call.
        let held = venue == Venue::Dashboard
            || judged.rules.book.settings.dashboard_answers_only
            || card.verdict.code == Code::Plan;
        let ask = PendingAsk {
            card,
            instance_id: held.then(|| self.instance.clone()),
            credential_id: caller.credential().id.clone(),
            fingerprint: self.fingerprint(caller, case),
            prompting: case.prompting,
        };
        (ask, held.then(|| self.wait_for(id)))
    }

    fn effects(&self, caller: &Caller, case: &Case, judged: &Judged) -> Vec<Effect> {
        // A phase is kept in the session's row, which a sighting makes.
        let needs_session = judged.moves_to.is_some() || judged.verdict.decision == Decision::Ask;
        let seen = self.sightings.due(caller, case, needs_session).map(Effect::Seen);
        let moved = judged.moves_to.map(|phase| Effect::Phase {
            project: case.project.clone(),
            session: case.session().into(),
            phase,
            holder: caller.credential().id.clone(),
        });
        seen.into_iter().chain(moved).collect()
    }
}

/// The client would prompt for the call, so it needs a person's yes, which they may have just given.
fn take_over_prompt(judged: &mut Judged, approved_by: Option<String>) {
    match (judged.verdict.decision, approved_by) {
        (Decision::Deny, _) | (Decision::Ask, None) => {}
        (Decision::Allow | Decision::Ask, Some(person)) => {
            judged.overrule(Decision::Allow, Code::Approved, format!("{person} has just approved this call."));
            judged.answered_by = Some(person);
        }
        (Decision::Allow, None) if judged.verdict.code == Code::StandingApproval => {}
        (Decision::Allow, None) => {
            judged.overrule(
                Decision::Ask,
                Code::ClientPrompt,
                "The agent's own settings ask for approval of this call.",
            );
        }
    }
}

fn refuse_what_cannot_be_asked(judged: &mut Judged, caller: &Caller, inbox_is_full: bool) {
    if judged.verdict.decision != Decision::Ask {
        return;
    }
    if caller.credential().pipe == Pipe::Deny {
        let reason = format!("{} Nobody can be asked, as this token is for unattended runs.", judged.verdict.reason);
        judged.overrule(Decision::Deny, Code::PipeMode, reason);
    } else if inbox_is_full {
        let most = PendingAsk::MOST_IN_A_PROJECT;
        let reason =
            format!("The project has {most} pending asks, which is the limit. Try again when some are answered.");
        judged.overrule(Decision::Deny, Code::TooMany, reason);
    }
}

pub(super) fn too_busy() -> Error {
    Error::new(Fault::Unavailable, "the policy kept changing while the call was judged; try again")
}

/// What the caller hears of the row `id`. Anything but an allow is a deny.
pub(super) fn outcome(id: i64, verdict: Verdict) -> Outcome {
    let Verdict { decision, code, reason, explicit, warnings, .. } = verdict;
    let decision = if decision == Decision::Allow { Ruling::Allow } else { Ruling::Deny };
    Outcome { decision, code, reason, explicit: explicit && decision == Ruling::Allow, warnings, id, retry: false }
}
