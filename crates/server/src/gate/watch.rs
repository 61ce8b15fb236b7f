//! A project that is only watched: its calls are judged and logged, and only the baseline stops any.

use sayso_policy::{Code, Decision, Facts, LOCAL_FILES, Phase, Verdict};

use super::call::CheckedCall;
use super::judge::Judgement;
use super::snapshot::Rules;

/// The baseline's own verdict, if it does not simply allow the call.
pub(super) fn baselines_objection(rules: &Rules, call: &CheckedCall) -> Option<Verdict> {
    let engine = rules.baseline_alone.as_ref()?;
    let mut facts = Facts { phase: Phase::Idle, ..call.facts.clone() };
    facts.files.retain(|name, _| !LOCAL_FILES.contains(&name.as_str()));
    let verdict = engine.judge(&call.call, &facts);
    // Every policy asks about a plan, so that is no objection of the baseline's.
    let objects = verdict.code != Code::Plan && (verdict.decision != Decision::Allow || verdict.confinement.is_some());
    objects.then_some(verdict)
}

impl Judgement {
    /// Turns the verdict into an allow that approves nothing, and keeps its cause.
    pub(super) fn only_watched(mut self) -> Self {
        let verdict = &mut self.verdict;
        let would = match verdict.decision {
            Decision::Allow if verdict.confinement.is_some() => "run this call in the sandbox",
            Decision::Allow => "allowed this call",
            Decision::Ask => "asked about this call",
            Decision::Deny => "denied this call",
        };
        self.would = Some(verdict.decision);
        verdict.reason = format!("Sayso only watches this project. The gate would have {would}. {}", verdict.reason);
        (verdict.decision, verdict.explicit, verdict.routine, verdict.confinement) =
            (Decision::Allow, false, false, None);
        Self { answered_by: None, standing: None, ..self }
    }
}
