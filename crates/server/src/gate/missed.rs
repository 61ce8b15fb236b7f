//! Asks that nobody answered in time. A person may still allow one, for the agent's next try at the same call.
//!
//! An allowance is part of its project's snapshot, and the row that uses it begins a new epoch. So of all the calls that
//! were judged with it, on any replica, the log's writer takes only the first.

use sayso_model::{Ask, AskId, Entry, Filter, Missed, ProjectId, Role, Time};
use sayso_policy::{Code, Decision};

use super::Gate;
use super::call::CheckedCall;
use super::judge::Judgement;
use crate::accounts::Caller;
use crate::crypto::signature;
use crate::error::{Error, Fault, Result};
use crate::store::LongRows;

/// What the agent is told of an ask that has gone to the list.
pub(super) const REASON: &str = "Nobody answered in time, so the call was not run. The user can still allow it once, \
    under Missed in Sayso's inbox, and then you may make the very same call again. Tell them, or go on without it.";

impl CheckedCall {
    /// A key that is equal for this call and for a retry of it: the same token, input, place and effects, in any
    /// session.
    ///
    /// A plan has no key, since approving a plan does more than allow a call.
    pub(super) fn retry_key(&self, judgement: &Judgement, key: &[u8]) -> Option<String> {
        if judgement.verdict.code == Code::Plan {
            return None;
        }
        let (verdict, place) = (&judgement.verdict, (&self.details.host, &self.details.branch));
        let does = (self.digest(verdict.effects, key), verdict.effects, verdict.confinement.is_some());
        let call = serde_json::json!(["retry", self.caller.credential().id, place, does]);
        Some(signature(key, call.to_string().as_bytes()))
    }
}

impl Gate {
    /// Turns an ask into an allow if a person has allowed this very call. It leaves a deny alone.
    pub(super) fn use_allowance(&self, call: &CheckedCall, judgement: &mut Judgement) {
        let allowances = &judgement.rules.allowances;
        if judgement.verdict.decision != Decision::Ask || allowances.is_empty() {
            return;
        }
        let (key, now) = (call.retry_key(judgement, self.signing_key()), Time::now());
        let found = allowances.iter().find(|given| Some(&given.retry_key) == key.as_ref() && given.expires_at > now);
        let Some(allowance) = found.cloned() else { return };
        let reason = format!("{} has allowed this call once, after its ask was missed.", allowance.person);
        judgement.overrule(Decision::Allow, Code::Approved, reason);
        judgement.answered_by = Some(allowance.person.clone());
        judgement.allowance = Some(allowance);
    }

    /// The latest missed asks that the caller may read, newest first.
    pub async fn missed(&self, caller: &Caller, project: Option<&ProjectId>) -> Result<Vec<Missed>> {
        Ok(self.store.missed_asks(&caller.reader(project)?).await?)
    }

    /// A missed ask, if it is still listed and the caller may see it.
    pub async fn missed_ask(&self, caller: &Caller, id: &AskId) -> Result<Option<Missed>> {
        caller.person()?;
        Ok(self.store.missed_ask(id).await?.filter(|missed| caller.reads(&missed.ask.readership())))
    }

    /// The same with nothing clipped.
    pub async fn whole_missed(&self, caller: &Caller, missed: Missed) -> Result<Missed> {
        let filter = Filter { ask_id: Some(missed.ask.id.clone()), decision: Some(Decision::Ask), ..Filter::default() };
        let asked = self.store.page(&filter, &caller.reader(None)?, None, 1, LongRows::Whole).await?.items.pop();
        let Entry { input, verdict, .. } = asked.ok_or_else(not_listed)?;
        let input = self.store.held_input(&missed.ask.id).await?.unwrap_or(input);
        Ok(Missed { ask: Ask { input, verdict, clipped: false, ..missed.ask }, ..missed })
    }

    /// Allows the agent's next try at the call. Doing so twice still allows one.
    pub async fn allow_missed(&self, caller: &Caller, id: &AskId) -> Result<()> {
        let (project, person) = (self.project_to_answer_in(caller, id).await?, caller.person()?);
        if !self.store.allow_missed(&project, id, &person.id).await? {
            self.project_to_answer_in(caller, id).await?;
        }
        tracing::info!(by = person.name, ask = %id, "allowed once");
        Ok(())
    }

    /// Undoes [`Gate::allow_missed`], if the agent has not used the allowance.
    pub async fn withdraw_allowance(&self, caller: &Caller, id: &AskId) -> Result<()> {
        let project = self.project_to_answer_in(caller, id).await?;
        self.store.withdraw_allowance(&project, id).await?.then_some(()).ok_or_else(not_listed)
    }

    /// Removes a missed ask, with its allowance if that is unused.
    pub async fn dismiss_missed(&self, caller: &Caller, id: &AskId) -> Result<()> {
        let project = self.project_to_answer_in(caller, id).await?;
        self.store.remove_missed(&project, id).await?.then_some(()).ok_or_else(not_listed)
    }

    /// The project of a missed ask that the caller may answer.
    async fn project_to_answer_in(&self, caller: &Caller, id: &AskId) -> Result<ProjectId> {
        caller.person()?;
        let ask = self.store.missed_ask(id).await?.ok_or_else(not_listed)?.ask;
        caller.over(&ask.readership(), Role::Approver).map(|_| ask.project_id)
    }
}

fn not_listed() -> Error {
    Error::new(
        Fault::NotFound,
        "this ask is not among the missed ones; the agent may have made the call again, or its project be archived",
    )
}
