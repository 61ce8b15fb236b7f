//! The verdict on a call in one snapshot: the session's state, then the policy, then the standing approvals.

use std::borrow::Cow;
use std::sync::Arc;

use sayso_model::StandingId;
use sayso_policy::{Code, Decision, Facts, Phase, Verdict};

use super::call::CheckedCall;
use super::snapshot::{Rules, Snapshot};
use super::{Gate, sessions};
use crate::accounts::Caller;
use crate::error::Result;
use crate::judge::{Asker, overrule};
use crate::store::{Allowance, StoredProject};

/// A command this long is judged without holding up other calls.
const LONG_COMMAND: usize = 8 * 1024;

/// A verdict, and the state that it depends on.
pub(super) struct Judgement {
    pub(super) verdict: Verdict,
    /// The project's epoch when the verdict was reached.
    pub(super) epoch: i64,
    pub(super) rules: Arc<Rules>,
    /// The caller as they are in that epoch.
    pub(super) caller: Caller,
    /// The call belongs to its person alone.
    is_private: bool,
    /// If the call is only watched: what the gate would have decided.
    pub(super) would: Option<Decision>,
    /// The session's phase when the verdict was reached.
    pub(super) phase: Phase,
    /// The phase that the call moves its session to.
    pub(super) moves_to: Option<Phase>,
    /// The person on whose behalf an ask was answered at once.
    pub(super) answered_by: Option<String>,
    /// The standing approval that answered it.
    pub(super) standing: Option<StandingId>,
    /// The allowance that answered it, and that its row must spend.
    pub(super) allowance: Option<Allowance>,
}

impl Judgement {
    pub(super) fn project(&self) -> &StoredProject {
        &self.rules.project
    }

    /// Whether the call is in the catch-all while that is open to the team.
    pub(super) fn is_shared(&self) -> bool {
        self.project().id.is_catch_all() && !self.is_private
    }

    /// Whether the call is private, and there is a team to keep it from.
    pub(super) fn is_hidden(&self) -> bool {
        self.is_private && self.caller.is_on_team()
    }

    fn only_watched(mut self) -> Self {
        let would = Some(self.verdict.only_watch());
        Self { would, answered_by: None, standing: None, ..self }
    }

    pub(super) fn overrule(&mut self, decision: Decision, code: Code, reason: impl Into<String>) {
        overrule(&mut self.verdict, decision, code, reason);
    }
}

impl CheckedCall {
    /// Runs `judge`. For a long command, it first moves this thread's other tasks elsewhere.
    fn without_stalling<T>(&self, judge: impl FnOnce() -> T) -> T {
        let is_long = self.call.command().is_some_and(|command| command.len() > LONG_COMMAND);
        if is_long { tokio::task::block_in_place(judge) } else { judge() }
    }
    pub(super) fn facts_in(&self, phase: Phase) -> Cow<'_, Facts> {
        if phase == self.facts.phase {
            Cow::Borrowed(&self.facts)
        } else {
            Cow::Owned(Facts { phase, ..self.facts.clone() })
        }
    }
}

impl Gate {
    /// Fails if the call's token is revoked, its project is archived, or it names a project where its person may not run
    /// agents. A call that only its checkout leads to such a project is denied, so that the project's owners see it in the log.
    pub(super) async fn judge(&self, snapshot: &Snapshot, call: &CheckedCall) -> Result<Judgement> {
        let caller = self.caller_in(snapshot, &call.caller).await?;
        let rules = self.rules_in(snapshot).await?;
        let access = caller.require_agent_in(&rules.project.id, &rules.project.name);
        if call.target.origin().is_none() {
            access.clone()?;
        }
        rules.project.require_active()?;
        let person = &caller.credential().person_id;
        let session = self.session_in(snapshot, call.session(), person).await?;
        // Before version 0.3.0, all calls with no session shared the one whose id is empty. Its pause still holds.
        let is_paused =
            session.paused || (call.session_id.is_none() && self.session_in(snapshot, "", person).await?.paused);
        let present = sessions::phase_for(&session, &caller);
        let made_before_opening = (call.offline.as_ref().zip(rules.project.opened_at.as_ref()))
            .is_some_and(|(offline, opened_at)| offline.judged_at < *opened_at);
        let is_private = rules.project.takes_private_calls() || made_before_opening;
        let judgement = |verdict, phase, moves_to| Judgement {
            is_private,
            verdict,
            epoch: snapshot.epoch,
            rules: rules.clone(),
            caller: caller.clone(),
            would: None,
            phase,
            moves_to,
            answered_by: None,
            standing: None,
            allowance: None,
        };
        // A refusal still says what the call would have done, so that the history can filter by it.
        let refused = |code, reason: &str| {
            let judged = call.without_stalling(|| rules.judge.engine.judge(&call.call, &call.facts));
            let mut verdict = Verdict::new(Decision::Deny, code, reason);
            (verdict.effects, verdict.stake) = (judged.effects, judged.stake);
            Ok(judgement(verdict, present, None))
        };

        if let Err(error) = access {
            return refused(Code::Forbidden, &error.message);
        }
        if is_paused {
            return refused(Code::Paused, "A person has paused this session. Stop, and wait for them.");
        }
        let by_the_rules = |phase, moves_to| {
            let digest = &|verdict: &Verdict| Some(call.digest(verdict.effects, self.signing_key()));
            let asker = Asker { person, session: call.session_id.as_deref(), digest };
            let (verdict, approval) = rules.judge.judge(&call.call, &call.facts_in(phase), asker);
            Judgement {
                answered_by: approval.map(|approval| approval.created_by.clone()),
                standing: approval.map(|approval| approval.id.clone()),
                ..judgement(verdict, phase, moves_to)
            }
        };
        // Nobody approves a watched session's plan here, so such a session has no phases.
        if rules.project.settings.watching && !call.is_for_executor {
            let objection = || rules.baseline_alone.as_ref()?.objection(&call.call, &call.facts);
            return Ok(call.without_stalling(|| match objection() {
                Some(verdict) => judgement(verdict, Phase::Idle, None),
                None => by_the_rules(Phase::Idle, None).only_watched(),
            }));
        }
        // A new plan ends what the last one allowed, from the next call on.
        let starts_plan = call.call.starts_plan();
        let wanted = call.wanted_phase.or((starts_plan && present.is_approved()).then_some(Phase::Explore));
        let moves_to = wanted.filter(|phase| *phase != present);
        if let Some(phase) = moves_to.filter(|phase| sessions::looseness(*phase) > sessions::looseness(present)) {
            return refused(
                Code::InvalidCall,
                &format!("Only a person can move a session from {present} to {phase}. Hand in a plan."),
            );
        }
        let phase = moves_to.filter(|_| !starts_plan).unwrap_or(present);
        Ok(call.without_stalling(|| by_the_rules(phase, moves_to)))
    }
}
