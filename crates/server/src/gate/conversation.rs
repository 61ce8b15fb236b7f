//! Asks that are shown to the person in the agent's own conversation, where no request stays open meanwhile.

use std::sync::Arc;

use sayso_model::{Ask, AskId, DecideRequest, IN_CONVERSATION, Outcome, Ruling, Time};
use sayso_policy::{Decision, Facts};

use super::call::CheckedCall;
use super::decide::{AskIn, Logged, MOST_TRIES, too_busy};
use super::settle::{Ending, Settling};
use super::{Decided, Gate};
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::store::Condition;

/// What became of a call whose client can ask its own user.
pub(crate) enum Conversation {
    Decided(Box<Decided>),
    /// Show this to the user, then call [`Gate::answer_in_conversation`].
    Ask(Box<Ask>),
}

impl Gate {
    /// As [`Gate::decide`], but an ask is returned for the client to show, unless the project forbids that.
    pub(crate) async fn decide_in_conversation(&self, caller: &Caller, request: DecideRequest) -> Result<Conversation> {
        let call = Arc::new(CheckedCall::for_executor(caller, request)?);
        match self.log_call(&call, AskIn::Conversation).await? {
            (Logged::Ask(ask, None), _) => Ok(Conversation::Ask(ask)),
            (logged, judgement) => {
                Ok(Conversation::Decided(Box::new(self.final_answer(call, logged, judgement).await?)))
            }
        }
    }

    /// Settles such an ask, once, for the token and the exact call that raised it. A yes counts only if the policy
    /// of this moment lets it.
    pub(crate) async fn answer_in_conversation(
        &self,
        caller: &Caller,
        id: &AskId,
        request: DecideRequest,
        yes: bool,
    ) -> Result<Decided> {
        let call = Arc::new(CheckedCall::for_executor(caller, request)?);
        let spent = || Error::new(Fault::Conflict, "this question has been answered already, or has expired");
        let ask = self.store.pending_ask(id).await?.filter(|ask| ask.instance_id.is_none()).ok_or_else(spent)?;
        if ask.fingerprint != call.fingerprint(self.signing_key()) {
            return Err(Error::new(Fault::Forbidden, "this answer is for another call"));
        }
        for _ in 0..MOST_TRIES {
            self.refresh_snapshots().await?;
            let judgement = self.judge(&self.snapshots.of(&ask.card.project_id), &call).await?;
            let mut ending = if judgement.verdict.decision == Decision::Deny {
                Ending::by_the_rules(&call, &judgement)
            } else if ask.card.expires_at <= Time::now() {
                Ending::timeout()
            } else if judgement.project().settings.dashboard_answers_only {
                Ending::withdrawn("This project now takes answers from the dashboard only. Make the call again.")
            } else {
                let credential = caller.credential();
                let name = format!("{}{IN_CONVERSATION}", credential.person);
                Ending::by_a_person(&name, &credential.person_id, if yes { Ruling::Allow } else { Ruling::Deny }, None)
            };
            ending.condition = Condition::Epoch(judgement.epoch);
            match self.settle(id, ending).await? {
                Settling::Done(entry) => {
                    return Ok(Decided::new(Outcome::of(entry.id, entry.verdict), call, judgement, &self.store));
                }
                Settling::Stale => {}
                Settling::TooLate => return Err(spent()),
            }
        }
        Err(too_busy())
    }

    /// Those of `tools` that exist under the present policy and the local files in `facts`.
    pub(crate) async fn offered_tools<'a>(
        &self,
        caller: &Caller,
        tools: &[&'a str],
        facts: &Facts,
    ) -> Result<Vec<&'a str>> {
        self.refresh_snapshots().await?;
        let rules = self.rules_in(&self.snapshots.of(caller.agent_project()?)).await?;
        rules.project.require_active()?;
        Ok(tools.iter().copied().filter(|tool| rules.judge.engine.offers(tool, facts)).collect())
    }
}
