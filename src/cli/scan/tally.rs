//! The counts of a scan. The order in which calls are added does not change them.

use std::collections::{BTreeMap, HashMap};

use sayso_machine::transcripts::PastCall;
use sayso_policy::{Code, Decision, Effect};
use serde::Serialize;

use super::finding::{Finding, Gravity};
use super::gravest::Gravest;
use super::rules::Candidates;

#[derive(Default, Serialize)]
pub(super) struct Counts {
    pub(super) calls: u64,
    pub(super) allowed: u64,
    pub(super) asked: u64,
    pub(super) denied: u64,
    /// Those of the allowed calls that run in the sandbox.
    pub(super) confined: u64,
    /// Those of the asks that the gate leaves out when it finds that nothing would be lost.
    pub(super) asked_if_work_is_at_stake: u64,
    /// The asks, by their most serious effect, or else by their code.
    pub(super) asked_for: BTreeMap<&'static str, u64>,
    /// The calls of each agent.
    pub(super) agents: BTreeMap<&'static str, u64>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub(super) counts: Counts,
    pub(super) asks_by_session: HashMap<u64, u64>,
    pub(super) gravest: Gravest,
    pub(super) candidates: Candidates,
    /// How many calls could not be judged, for each cause.
    pub(super) unjudged: BTreeMap<String, u64>,
}

impl Tally {
    pub(super) fn add(&mut self, past: &PastCall, finding: Result<&Finding, &anyhow::Error>) {
        let finding = match finding {
            Ok(finding) => finding,
            Err(error) => return *self.unjudged.entry(format!("{error:#}")).or_default() += 1,
        };
        let (counts, verdict) = (&mut self.counts, &finding.verdict);
        let asks = self.asks_by_session.entry(past.session).or_default();
        counts.calls += 1;
        *counts.agents.entry(past.agent.name).or_default() += 1;
        match verdict.decision {
            Decision::Allow => {
                counts.allowed += 1;
                counts.confined += u64::from(verdict.confinement.is_some());
            }
            Decision::Deny => counts.denied += 1,
            Decision::Ask => {
                *asks += 1;
                counts.asked += 1;
                counts.asked_if_work_is_at_stake += u64::from(finding.gravity == Some(Gravity::MayDiscard));
                let effect = verdict.asked_effects.most_serious().filter(|_| verdict.code == Code::Effect);
                *counts.asked_for.entry(effect.map_or(verdict.code.as_str(), Effect::as_str)).or_default() += 1;
            }
        }
        self.gravest.add(past, finding);
        self.candidates.add(finding);
    }
}
