//! The baseline: one more policy over every project, which nothing in a project lifts.

use super::Engine;
use crate::call::{Call, Facts, Phase};
use crate::local::LOCAL_FILES;
use crate::verdict::{Code, Decision, Layer, Verdict};

/// The stricter of a project's verdict and the baseline's.
pub(super) fn narrow(project: Verdict, baseline: &Engine, call: &Call, facts: &Facts) -> Verdict {
    // Plans and pipe mode never lift the baseline, and the local files were already applied to the project.
    let mut facts = Facts { phase: Phase::Idle, pipe: false, reached_by: None, ..facts.clone() };
    facts.files.retain(|name, _| !LOCAL_FILES.contains(&name.as_str()));
    let mut own = baseline.judge(call, &facts);
    own.layer = own.layer.map(|_| Layer::Baseline);

    let mut warnings = project.warnings.clone();
    warnings.extend(own.warnings.iter().map(|warning| format!("the baseline's {warning}")));
    // A part is confined if either policy confines it.
    let confinements = [own.confinement.take(), project.confinement.clone()].into_iter().flatten();
    let confinement = confinements.reduce(|mut all, more| {
        all.add(more);
        all
    });
    let confinement = confinement.filter(|_| own.decision.max(project.decision) != Decision::Deny);
    if own.code == Code::Confined && project.decision == Decision::Allow && project.code != Code::Confined {
        return Verdict { warnings, confinement, explicit: project.explicit, ..own };
    } else if own.decision == Decision::Allow || own.decision < project.decision {
        return Verdict { warnings, confinement, ..project };
    }
    for part in &mut own.parts {
        part.layer = part.layer.map(|_| Layer::Baseline);
    }
    if own.parts.len() == project.parts.len() {
        for (part, other) in own.parts.iter_mut().zip(project.parts) {
            if other.decision > part.decision && other.source == part.source {
                *part = other;
            }
        }
    }
    Verdict { warnings, confinement, routine: false, ..own }
}
