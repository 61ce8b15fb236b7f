//! A project that is only watched: its calls are judged, and only the baseline stops any.

use super::Engine;
use crate::call::{Call, Facts, Phase};
use crate::local::LOCAL_FILES;
use crate::verdict::{Code, Decision, Verdict};

impl Engine {
    /// For an engine that has only the baseline: its verdict, if it does not simply allow the call.
    #[doc(hidden)]
    pub fn objection(&self, call: &Call, facts: &Facts) -> Option<Verdict> {
        let mut facts = Facts { phase: Phase::Idle, ..facts.clone() };
        facts.files.retain(|name, _| !LOCAL_FILES.contains(&name.as_str()));
        let verdict = self.judge(call, &facts);
        // Every policy asks about a plan, so that is no objection of the baseline's.
        let objects =
            verdict.code != Code::Plan && (verdict.decision != Decision::Allow || verdict.confinement.is_some());
        objects.then_some(verdict)
    }
}

impl Verdict {
    /// Turns the verdict into an allow that approves nothing, and keeps its cause. Returns the decision that it had.
    #[doc(hidden)]
    pub fn only_watch(&mut self) -> Decision {
        let would = match self.decision {
            Decision::Allow if self.confinement.is_some() => "run this call in the sandbox",
            Decision::Allow => "allowed this call",
            Decision::Ask => "asked about this call",
            Decision::Deny => "denied this call",
        };
        self.reason = format!("Sayso only watches this project. The gate would have {would}. {}", self.reason);
        (self.explicit, self.routine, self.confinement) = (false, false, None);
        std::mem::replace(&mut self.decision, Decision::Allow)
    }
}
