//! Judges a call by the last policy that the server gave. Only what needs no person is allowed.

use anyhow::Context;
use sayso_model::{DecideRequest, OfflineCall, OfflineTerms, Outcome, Ruling, Time};
use sayso_policy::{Call, Code, Decision, Engine, Policy, Verdict};

use super::memory::Halt;
use super::queue::{Item, random_name};
use super::{Gateway, Offer};

impl Gateway<'_> {
    /// The call's row is on the disk before this returns. `was_sent` says that the server may have got the request.
    pub(super) fn decide_offline(
        &self,
        terms: &OfflineTerms,
        request: &mut DecideRequest,
        mut supply: impl FnMut(Offer, &mut DecideRequest) -> bool,
        was_sent: bool,
    ) -> anyhow::Result<Outcome> {
        self.queue.note_server_down()?;
        // The agent's own prompt stays on the screen, as after a timeout.
        if request.prompting {
            return Ok(Outcome::of(0, Verdict::new(Decision::Deny, Code::Timeout, "The server is out of reach.")));
        }
        let (mut outcome, mut would) = self.judge(terms, request);
        if outcome.confinement.is_some() && supply(Offer::Sandbox, request) {
            (outcome, would) = self.judge(terms, request);
        }
        let row = OfflineCall {
            id: random_name()?,
            judged_at: Time::now(),
            request: DecideRequest { prompt: None, has_prompt: false, terms_tag: None, ..request.clone() },
            decision: outcome.decision,
            code: outcome.code,
            reason: outcome.reason.clone(),
            policy_revision: terms.policy_revision,
            would,
            was_sent,
        };
        self.queue
            .add(self.api, Item::Call(row.into()))
            .context("the server is out of reach, and the call cannot be kept for its log")?;
        self.queue.send_in_background();
        Ok(outcome)
    }

    pub(super) fn would_allow_offline(&self, request: &DecideRequest) -> bool {
        self.memory.offline_terms().is_some_and(|terms| self.judge(&terms, request).0.decision == Ruling::Allow)
    }

    /// The answer and, if the project is only watched, what the gate would have decided.
    fn judge(&self, terms: &OfflineTerms, request: &DecideRequest) -> (Outcome, Option<Decision>) {
        if let Some(Halt { code, reason }) = self.memory.halt(request) {
            return (Outcome::of(0, Verdict::new(Decision::Deny, code, reason)), None);
        }
        let (call, facts) = (Call::new(&request.tool, request.input.clone()), request.clone().take_facts());
        let engine = Engine::with_baseline(&terms.policy, &terms.baseline);
        let (mut verdict, mut would) = (engine.judge(&call, &facts), None);
        if terms.watching {
            match Engine::with_baseline(&Policy::default(), &terms.baseline).objection(&call, &facts) {
                Some(objection) => verdict = objection,
                None => would = Some(verdict.only_watch()),
            }
        }
        if verdict.decision == Decision::Ask {
            (verdict.decision, verdict.code, verdict.confinement) = (Decision::Deny, Code::Offline, None);
            verdict.reason += &format!(
                " Nobody can be asked, because Sayso is offline: it cannot reach its server at {}. Go on with other \
                 work, and try this again later.",
                self.api.url()
            );
        }
        let confinement = verdict.confinement.take().map(Box::new);
        let limits = confinement.is_some().then(|| engine.path_limits(&facts).into());
        let (mask, watching) = (engine.guards_secrets(), would.is_some());
        (Outcome { confinement, limits, mask, watching, ..Outcome::of(0, verdict) }, would)
    }
}
