//! The policy engine through its public API.

mod advice;
mod destinations;
mod effects;
mod explanations;
mod limits;
mod local_files;
mod masking;
mod policies;
mod real_inputs;
#[path = "../../../../tests/support/shared.rs"]
mod shared;
mod sources;
mod standing;
mod teaching;

use sayso_policy::{Call, Engine, Facts, Phase, Policy, Verdict};
use serde_json::Value;

fn policy(json: Value) -> Policy {
    Policy::from_value(json).unwrap()
}

fn facts() -> Facts {
    let mut facts = Facts::at("/home/dev/shop");
    facts.home = Some("/home/dev".into());
    facts
}

fn in_phase(phase: Phase, pipe: bool, mut facts: Facts) -> Facts {
    (facts.phase, facts.pipe) = (phase, pipe);
    facts
}

fn with_file(name: &str, text: &str) -> Facts {
    let mut facts = facts();
    facts.files.insert(name.into(), text.into());
    facts
}

fn run(json: Value, command: &str) -> Verdict {
    Engine::new(&policy(json)).judge(&Call::bash(command), &facts())
}

/// A verdict's decision and code, as `deny deny_rule`.
fn said(verdict: &Verdict) -> String {
    format!("{} {}", verdict.decision, verdict.code)
}
