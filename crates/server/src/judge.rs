//! The one judge: a policy under the baseline, and then the standing approvals.
//!
//! The gate, replay, suggestions and "Try a call" all get their verdicts here.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_model::{ExactRule, PersonId, Standing, Time};
use sayso_policy::{Call, Code, Decision, Engine, Facts, Standings, Verdict};

/// All that decides a project's calls, apart from the state of their sessions.
pub struct Judge {
    pub engine: Arc<Engine>,
    approvals: Vec<Standing>,
    /// Each set of approvals that has applied to some call, compiled, by its members' indexes in `approvals`.
    compiled: Mutex<HashMap<Vec<usize>, Arc<Standings>>>,
}

/// Whose agent makes a call, and in which session. That selects the standing approvals that apply.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub person: &'a PersonId,
    pub session: Option<&'a str>,
    /// Returns the call's digest, given its verdict. It is called only if an approval of an exact call applies.
    pub digest: &'a (dyn Fn(&Verdict) -> Option<String> + Sync),
}

impl<'a> Asker<'a> {
    /// For a call that no agent has made, which is in no session and matches no approval of an exact call.
    pub fn imagined(person: &'a PersonId) -> Self {
        Self { person, session: None, digest: &|_| None }
    }
    pub(crate) fn is_covered_by(&self, approval: &Standing) -> bool {
        approval.reaches(self.person)
            && approval.expires_at.as_ref().is_none_or(|end| *end > Time::now())
            && approval.session_id.as_deref().is_none_or(|only| Some(only) == self.session)
    }
}

impl Judge {
    pub(crate) fn new(engine: Arc<Engine>, approvals: Vec<Standing>) -> Self {
        Self { engine, approvals, compiled: Mutex::default() }
    }

    /// The verdict, and the standing approval that turned it from an ask into an allow, if one did.
    pub fn judge(&self, call: &Call, facts: &Facts, asker: Asker) -> (Verdict, Option<&Standing>) {
        let mut verdict = self.engine.judge(call, facts);
        let approval = self.approval_for(call, facts, &verdict, asker);
        if let Some(Standing { created_by, rule, .. }) = approval {
            let reason = match ExactRule::parse(rule) {
                Some(_) => format!("{created_by} has approved this exact call."),
                None => format!("{created_by} has approved calls that match {rule}."),
            };
            overrule(&mut verdict, Decision::Allow, Code::StandingApproval, reason);
            (verdict.rule, verdict.layer) = (Some(rule.clone()), None);
        }
        (verdict, approval)
    }

    /// The first of the approvals that together cover the whole call.
    fn approval_for(&self, call: &Call, facts: &Facts, verdict: &Verdict, asker: Asker) -> Option<&Standing> {
        if !verdict.routine || self.approvals.is_empty() {
            return None;
        }
        let applying = (0..self.approvals.len()).filter(|&at| asker.is_covered_by(&self.approvals[at]));
        let (exact, indexes): (Vec<_>, Vec<_>) =
            applying.partition(|&at| ExactRule::parse(&self.approvals[at].rule).is_some());
        let digest = if exact.is_empty() { None } else { (asker.digest)(verdict) };
        let is_this_call =
            |approval: &&Standing| ExactRule::parse(&approval.rule).map(|rule| rule.digest) == digest.as_deref();
        if let Some(approval) = exact.into_iter().map(|at| &self.approvals[at]).find(is_this_call) {
            return Some(approval);
        }
        let members = || indexes.iter().map(|&at| &self.approvals[at]);
        let cached = self.compiled.lock().get(&indexes).cloned();
        let compiled = cached.or_else(|| {
            let compiled = Arc::new(Standings::new(members().map(|approval| &approval.rule)).ok()?);
            self.compiled.lock().insert(indexes.clone(), compiled.clone());
            Some(compiled)
        })?;
        let rule = compiled.answer(call, facts, verdict)?;
        members().find(|approval| approval.rule == rule)
    }
}

/// Replaces a verdict's answer, and keeps its explanation.
pub(crate) fn overrule(verdict: &mut Verdict, decision: Decision, code: Code, reason: impl Into<String>) {
    (verdict.decision, verdict.code, verdict.reason) = (decision, code, reason.into());
    verdict.explicit = decision == Decision::Allow;
    verdict.routine = false;
}
