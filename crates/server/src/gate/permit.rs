//! A final answer, and the `Permit` that an executor's connection requires.

use std::borrow::Cow;
use std::sync::Arc;

use sayso_model::{Outcome, Ruling};
use sayso_policy::{Call, Code, Facts, Phase, Policy};

use super::call::CheckedCall;
use super::judge::Judgement;
use super::offline::terms_unless;
use super::snapshot::Rules;
use crate::store::Store;

/// A final answer, which is in the log.
#[must_use]
pub struct Decided {
    pub outcome: Outcome,
    /// The permit is separate from `outcome`, which is public and could be changed.
    permit: Option<Permit>,
}

impl Decided {
    pub(super) fn new(mut outcome: Outcome, call: Arc<CheckedCall>, judgement: Judgement, store: &Store) -> Self {
        outcome.mask = outcome.decision == Ruling::Allow && judgement.rules.judge.engine.guards_secrets();
        if let Some(tag) = &call.terms_tag {
            outcome.terms = terms_unless(tag, &call.caller, &judgement).map(Box::new);
            outcome.held_ms = u64::try_from(call.arrived_at.elapsed().as_millis()).ok();
        }
        let confinement = judgement.verdict.confinement;
        if outcome.decision == Ruling::Allow && confinement.is_some() {
            let mut limits = judgement.rules.judge.engine.path_limits(&call.facts);
            limits.grants.extend(judgement.verdict.grants);
            limits.database = store.file().map(|file| file.to_string_lossy().into_owned());
            outcome.input = confinement.as_ref().and_then(|places| places.input_for(&call.call, &call.facts, &limits));
            (outcome.confinement, outcome.limits) = (confinement.map(Box::new), Some(limits.into()));
        }
        // A person may have approved the call just before its project came to be watched.
        if outcome.decision == Ruling::Allow && judgement.would.is_some() && !outcome.explicit {
            (outcome.watching, outcome.code) = (true, Code::Allowed);
        }
        let permit = Permit { call, phase: judgement.phase, rules: judgement.rules, code: outcome.code };
        Self { permit: (outcome.decision == Ruling::Allow).then_some(permit), outcome }
    }

    /// Permission to run the call, or the denial.
    pub(crate) fn permit(self) -> Result<Permit, Box<Outcome>> {
        self.permit.ok_or_else(|| self.outcome.into())
    }
}

/// Permission to run one exact call, once. Only the gate makes a permit, so code that needs one cannot skip the gate.
pub(crate) struct Permit {
    call: Arc<CheckedCall>,
    phase: Phase,
    rules: Arc<Rules>,
    code: Code,
}

impl Permit {
    pub fn call(&self) -> &Call {
        &self.call.call
    }

    /// The facts that the call was judged with, including the phase.
    pub fn facts(&self) -> Cow<'_, Facts> {
        self.call.facts_in(self.phase)
    }

    /// The project's policy that it was judged under.
    pub fn policy(&self) -> &Policy {
        self.rules.judge.engine.policy()
    }

    pub fn baseline(&self) -> &Policy {
        &self.rules.baseline
    }

    /// Why it is allowed.
    pub const fn code(&self) -> Code {
        self.code
    }
}
