//! From a call to its first row in the log, which is its answer or an ask.

use std::sync::Arc;
use std::time::Instant;

use sayso_model::{Ask, DecideRequest, Outcome, Pipe, Ruling};
use sayso_policy::{Code, Decision, Effect};

use super::call::CheckedCall;
use super::card::card;
use super::judge::Judgement;
use super::presence::presence_of;
use super::waiting::Waiter;
use super::{Decided, Gate, away};
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::store::{Condition, Consequence, PendingAsk, Refusal, Row, Write};

/// The most times that a call is judged again because something changed before its row was written.
pub(super) const MOST_TRIES: usize = 20;

/// Where an ask is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AskIn {
    Dashboard,
    /// Unless the project takes only the dashboard's answers.
    Conversation,
}

/// A call's first row in the log.
pub(super) enum Logged<'a> {
    Answer(Outcome),
    /// An ask with no waiter is shown in the conversation.
    Ask(Box<Ask>, Option<Waiter<'a>>),
}

/// The state that is kept between attempts to log a call.
#[derive(Default)]
struct Tries {
    /// The person who has just approved this very call.
    approved_by: Option<String>,
    /// Why no more asks can be raised.
    no_room: Option<String>,
    has_had_phase_turn: bool,
}

impl Gate {
    /// Answers a call, waiting for a person if it must. Dropping the future withdraws the ask.
    pub async fn decide(&self, caller: &Caller, request: DecideRequest) -> Result<Decided> {
        self.decide_checked(CheckedCall::new(caller, request)?).await
    }

    /// The same for a call that Sayso's own executor will run.
    pub(crate) async fn decide_for_executor(&self, caller: &Caller, request: DecideRequest) -> Result<Decided> {
        self.decide_checked(CheckedCall::for_executor(caller, request)?).await
    }

    async fn decide_checked(&self, call: CheckedCall) -> Result<Decided> {
        let call = Arc::new(call);
        let (logged, judgement) = self.log_call(&call, AskIn::Dashboard).await?;
        if judgement.verdict.code == Code::Forbidden {
            return Err(Error::new(Fault::Forbidden, judgement.verdict.reason));
        }
        self.final_answer(call, logged, judgement).await
    }

    pub(super) async fn final_answer(
        &self,
        call: Arc<CheckedCall>,
        logged: Logged<'_>,
        mut judgement: Judgement,
    ) -> Result<Decided> {
        let outcome = match logged {
            Logged::Answer(outcome) => outcome,
            Logged::Ask(ask, waiter) => {
                let waiter = waiter.ok_or_else(|| Error::new(Fault::Unavailable, "nobody waits for this ask"))?;
                if ask.away_until.is_none() {
                    // A project's webhook is read by its team.
                    let webhook = judgement.project().settings.webhook.as_ref().filter(|_| !judgement.is_hidden());
                    self.notifier.announce(&ask, webhook);
                }
                let expires_at = ask.expires_at.clone();
                drop(ask);
                let mut outcome = Box::pin(waiter.wait_until(&expires_at)).await?;
                outcome.away = outcome.code == Code::Timeout && away::is_reason(&outcome.reason);
                // The policy may have changed while the call waited. The sandbox must follow the present policy, and an
                // executor must be shown the policy that allowed the call.
                if outcome.decision == Ruling::Allow && (call.facts.can_confine || outcome.code != Code::Approved) {
                    let snapshot = self.snapshot_for(&call.target).await?;
                    let mut present = Box::pin(self.judge(&snapshot, &call)).await?;
                    present.verdict.grants = judgement.verdict.grants;
                    present.verdict.confinement = present.verdict.confinement.or(judgement.verdict.confinement);
                    judgement = present;
                }
                outcome
            }
        };
        Ok(Decided::new(outcome, call, judgement, &self.store))
    }

    /// Judges the call and logs that, under the policy in force at the moment of writing.
    pub(super) async fn log_call(&self, call: &Arc<CheckedCall>, ask_in: AskIn) -> Result<(Logged<'_>, Judgement)> {
        let started = Instant::now();
        let logged = self.keep_trying(call, ask_in).await;
        let is_sent_back =
            |error: &Error| matches!(error.fault, Fault::PromptWanted | Fault::SandboxWanted | Fault::LossWanted);
        if !logged.as_ref().is_err_and(is_sent_back) {
            let decision = logged.as_ref().ok().map(|(_, judgement)| judgement.verdict.decision);
            self.notifier.metrics.note_call(started.elapsed(), decision);
        }
        logged
    }

    async fn keep_trying(&self, call: &Arc<CheckedCall>, ask_in: AskIn) -> Result<(Logged<'_>, Judgement)> {
        let mut tries = Tries::default();
        if call.prompting {
            tries.approved_by = self.store.take_fresh_approval(&call.fingerprint(self.signing_key())).await?;
        }
        let mut is_refreshed = false;
        for _ in 0..MOST_TRIES {
            match self.try_to_log(call, ask_in, &mut tries).await {
                Ok(Some(logged)) => return Ok(logged),
                Ok(None) => {}
                // The cache may be stale, so reload it once before failing.
                Err(error) if error.fault != Fault::Unavailable && !is_refreshed => {
                    self.refresh_snapshots().await?;
                    is_refreshed = true;
                }
                Err(error) => return Err(error),
            }
        }
        Err(too_busy())
    }

    /// Returns `None` if the call must be judged again.
    async fn try_to_log(
        &self,
        call: &Arc<CheckedCall>,
        ask_in: AskIn,
        tries: &mut Tries,
    ) -> Result<Option<(Logged<'_>, Judgement)>> {
        let snapshot = self.snapshot_for(&call.target).await?;
        self.caller_in(&snapshot, &call.caller).await?.require_unexpired()?;
        let mut judgement = self.judge(&snapshot, call).await?;
        if call.prompting && judgement.would.is_none() {
            take_over_prompt(&mut judgement, tries.approved_by.clone());
        }
        self.use_allowance(call, &mut judgement);
        refuse_what_cannot_be_asked(&mut judgement, call, tries.no_room.as_deref());

        // A phase and an ask both need the session's row, which is created when a presence is recorded.
        let notes_presence = judgement.verdict.code != Code::Forbidden
            && (judgement.moves_to.is_some()
                || judgement.verdict.decision == Decision::Ask
                || call.details.prompt.is_some()
                || self.presences.is_due(&snapshot.project, call));
        // A fresh approval has been spent on this request, so it must not get a 428.
        if tries.approved_by.is_none() {
            require_what_is_offered(call, &judgement, notes_presence)?;
        }
        // A change of phase costs a transaction of its own, which other projects' calls wait for.
        if judgement.moves_to.is_some() && !std::mem::replace(&mut tries.has_had_phase_turn, true) {
            self.phase_moves.turn(&call.caller.credential().id).await;
            return Ok(None);
        }

        let _turn = self.turn_if(call.is_large()).await;
        match self.write_first_row(call, &judgement, ask_in, notes_presence).await? {
            Ok(logged) => return Ok(Some((logged, judgement))),
            Err(NotLogged::Stale(epoch)) => self.snapshots.enter(&snapshot.project, epoch),
            Err(NotLogged::NoRoom(why)) => tries.no_room = Some(why),
        }
        Ok(None)
    }

    /// Returns why the row was not written, if it was not.
    pub(super) async fn write_offline_row(
        &self,
        call: &Arc<CheckedCall>,
        judgement: &Judgement,
    ) -> Result<Option<NotLogged>> {
        let notes_presence = self.presences.is_due(&judgement.project().id, call);
        Ok(self.write_first_row(call, judgement, AskIn::Dashboard, notes_presence).await?.err())
    }

    async fn write_first_row(
        &self,
        call: &Arc<CheckedCall>,
        judgement: &Judgement,
        ask_in: AskIn,
        notes_presence: bool,
    ) -> Result<FirstRow<'_>> {
        let (mut entry, masker) = call.entry(judgement);
        let facts = self.written_facts.prepare(&call.facts, judgement.is_hidden());
        entry.context.facts_id = facts.as_ref().map(|facts| facts.id.clone());
        // Whoever has the database could test guesses at a masked secret against a digest.
        if !masker.has_found_secrets() && !call.is_large() {
            entry.context.digest = Some(call.digest(entry.verdict.effects, self.signing_key()));
        }
        let (mut ask, mut waiter, held_input) = (None, None, call.input_to_hold(judgement, &entry));
        if judgement.verdict.decision == Decision::Ask {
            let card = card(call, judgement, &entry, held_input.as_ref(), &masker, self.signing_key());
            entry.ask_id = Some(card.id.clone());
            if is_for_the_dashboard(judgement, ask_in) {
                match self.add_waiter(&card, call, judgement.epoch) {
                    Ok(added) => waiter = Some(added),
                    Err(why) => return Ok(Err(NotLogged::NoRoom(why))),
                }
            }
            ask = Some(card);
        }
        let pending = |card: &Ask| PendingAsk {
            card: card.clone(),
            instance_id: waiter.is_some().then(|| self.instance.clone()),
            credential_id: call.caller.credential().id.clone(),
            fingerprint: call.fingerprint(self.signing_key()),
            retry_key: waiter.as_ref().and_then(|_| call.retry_key(judgement, self.signing_key())),
            prompting: call.prompting,
        };
        let mut consequences = consequences(call, judgement, notes_presence, self.signing_key());
        consequences.extend(facts.as_ref().and_then(|facts| facts.consequence()));
        consequences
            .extend(entry.ask_id.clone().zip(held_input).map(|(ask, input)| Consequence::HeldInput { ask, input }));
        let write = Write {
            row: Row::new(&entry, judgement.allowance.as_ref().map(|allowance| allowance.person_id.clone())),
            condition: Condition::Epoch(judgement.epoch),
            settles: None,
            raises: ask.as_ref().map(pending).map(Box::new),
            consequences,
        };
        let id = match self.writer.write(write).await? {
            Ok(id) => id,
            Err(refusal) => return Ok(Err(refusal.into())),
        };
        facts.into_iter().for_each(|facts| self.written_facts.remember(facts));
        if notes_presence {
            self.presences.remember(&entry.project_id, call);
        }
        Ok(Ok(ask
            .map_or_else(|| Logged::Answer(Outcome::of(id, entry.verdict)), |ask| Logged::Ask(Box::new(ask), waiter))))
    }
}

type FirstRow<'a> = std::result::Result<Logged<'a>, NotLogged>;

pub(super) enum NotLogged {
    /// The project is now in this epoch.
    Stale(i64),
    /// No more asks can be raised, for this reason.
    NoRoom(String),
}

impl From<Refusal> for NotLogged {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Stale(epoch) => Self::Stale(epoch),
            Refusal::TooManyAsks | Refusal::AlreadySettled => Self::NoRoom(format!(
                "The project has {} pending asks, which is the limit.",
                PendingAsk::MOST_IN_A_PROJECT
            )),
        }
    }
}

/// A caller only offers the facts that are slow to gather. If one of those matters, the request gets a 428.
fn require_what_is_offered(call: &CheckedCall, judgement: &Judgement, notes_presence: bool) -> Result<()> {
    let verdict = &judgement.verdict;
    if call.sandbox_is_untried && verdict.confinement.is_some() {
        Err(Error::new(Fault::SandboxWanted, "resend this request with `can_confine` set, or without `may_confine`"))
    } else if call.details.offers_loss && verdict.decision == Decision::Ask && verdict.effects.contains(Effect::Discard)
    {
        Err(Error::new(Fault::LossWanted, "resend this request with `loss` set"))
    } else if call.details.offers_prompt && notes_presence && !judgement.project().settings.omit_prompts {
        Err(Error::new(Fault::PromptWanted, "resend this request with `prompt` set"))
    } else {
        Ok(())
    }
}

/// Only the dashboard can approve a plan, as that loosens more than one call. Only the dashboard lists missed asks.
fn is_for_the_dashboard(judgement: &Judgement, ask_in: AskIn) -> bool {
    ask_in == AskIn::Dashboard
        || judgement.project().settings.dashboard_answers_only
        || judgement.verdict.code == Code::Plan
        || judgement.caller.away_until().is_some()
}

fn consequences(call: &CheckedCall, judgement: &Judgement, notes_presence: bool, key: &[u8]) -> Vec<Consequence> {
    let presence = notes_presence.then(|| Consequence::Presence(Box::new(presence_of(call, judgement))));
    let moved = judgement.moves_to.map(|phase| Consequence::Phase {
        session: call.session().into(),
        phase,
        holder: call.caller.credential().id.clone(),
    });
    // A client's own prompt follows the call that was counted.
    let used = judgement.standing.clone().filter(|_| !call.prompting).map(Consequence::UseOfStanding);
    let spent = judgement.allowance.iter().flat_map(|allowance| {
        let fresh =
            Consequence::FreshApproval { fingerprint: call.fingerprint(key), answered_by: allowance.person.clone() };
        [Consequence::SpentAllowance(allowance.ask.clone()), fresh]
    });
    let offline = call.offline.as_ref().map(|offline| Consequence::OfflineCall {
        id: format!("{} {}", call.caller.credential().id, offline.id),
        was_sent: offline.was_sent,
    });
    presence.into_iter().chain(offline).chain(moved).chain(used).chain(spent).collect()
}

/// The client would prompt for the call, so it needs a person's yes, which they may have just given.
fn take_over_prompt(judgement: &mut Judgement, approved_by: Option<String>) {
    match (judgement.verdict.decision, approved_by) {
        (Decision::Deny, _) | (Decision::Ask, None) => {}
        (Decision::Allow | Decision::Ask, Some(person)) => {
            judgement.overrule(Decision::Allow, Code::Approved, format!("{person} has just approved this call."));
            judgement.answered_by = Some(person);
        }
        (Decision::Allow, None) if judgement.verdict.code == Code::StandingApproval => {}
        (Decision::Allow, None) => {
            judgement.overrule(
                Decision::Ask,
                Code::ClientPrompt,
                "The agent's own settings ask for approval of this call.",
            );
        }
    }
}

fn refuse_what_cannot_be_asked(judgement: &mut Judgement, call: &CheckedCall, no_room: Option<&str>) {
    if judgement.verdict.decision != Decision::Ask {
        return;
    }
    if call.caller.credential().pipe == Pipe::Deny {
        let reason = format!("{} Nobody can be asked, as this token is for unattended runs.", judgement.verdict.reason);
        judgement.overrule(Decision::Deny, Code::PipeMode, reason);
    } else if let Some(why) = no_room {
        judgement.overrule(Decision::Deny, Code::TooMany, format!("{why} Try again when some are answered."));
    }
}

pub(super) fn too_busy() -> Error {
    Error::new(Fault::Unavailable, "the policy kept changing while the call was judged; try again")
}
