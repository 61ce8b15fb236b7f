//! Which past calls a draft would decide differently from the policy in force.

use std::collections::{BTreeMap, HashMap};

use sayso_model::{ProjectId, Replayed, ReplayedCall, clip_verdict, clipped_input};
use sayso_policy::{Call, Decision, Policy, Treatment, Verdict};

use super::Insight;
use super::past::PastCall;
use crate::accounts::Caller;
use crate::crypto::hash_of;
use crate::error::Result;
use crate::judge::Judge;
use crate::store::insight::Rows;

/// How much of each text of a changed call is kept. Its row of the log has the rest.
const SHOWN_BYTES: usize = 200;

#[derive(Default)]
pub struct Replay {
    /// How many were replayed.
    pub calls: usize,
    /// How many went from one treatment to another.
    pub totals: BTreeMap<(Treatment, Treatment), usize>,
    /// Each distinct call that did, with those that the draft loosens first.
    pub examples: Vec<Change>,
}

pub struct Change {
    /// The latest row of the log with this call.
    pub id: i64,
    pub call: Call,
    pub from: Treatment,
    pub to: Treatment,
    /// The verdict under the draft.
    pub verdict: Verdict,
    pub times: usize,
}

/// A verdict's decision, with an allow in the sandbox told from a plain one.
fn treatment_of(verdict: &Verdict) -> Treatment {
    match verdict.decision {
        Decision::Allow if verdict.confinement.is_some() => Treatment::Confine,
        Decision::Allow => Treatment::Allow,
        Decision::Ask => Treatment::Ask,
        Decision::Deny => Treatment::Deny,
    }
}

impl Change {
    /// The decision under the policy in force.
    pub const fn decision_before(&self) -> Decision {
        match self.from {
            Treatment::Allow | Treatment::ConfineOrAllow | Treatment::Confine => Decision::Allow,
            Treatment::Ask => Decision::Ask,
            _ => Decision::Deny,
        }
    }
}

impl From<Replay> for Replayed {
    fn from(Replay { calls, examples, .. }: Replay) -> Self {
        let plain = |change: Change| ReplayedCall {
            id: change.id,
            from: change.decision_before(),
            to: change.verdict.decision,
            from_confined: change.from == Treatment::Confine,
            to_confined: change.to == Treatment::Confine,
            tool: change.call.tool,
            input: change.call.input,
            reason: change.verdict.reason,
            times: change.times,
        };
        Self { calls, changes: examples.into_iter().map(plain).collect() }
    }
}

struct Study {
    in_force: Judge,
    draft: Judge,
    replay: Replay,
    /// The place of each change in `replay.examples`, by its treatments and the hash of its call.
    places: HashMap<(Treatment, Treatment, String), usize>,
}

impl Study {
    fn see(&mut self, past: PastCall) {
        let Replay { calls, totals, examples } = &mut self.replay;
        *calls += 1;
        let mut verdict = past.verdict(&self.draft);
        let (from, to) = (treatment_of(&past.verdict(&self.in_force)), treatment_of(&verdict));
        if from == to {
            return;
        }
        *totals.entry((from, to)).or_default() += 1;
        let Call { tool, input, .. } = past.logged;
        let place = *self.places.entry((from, to, hash_of(&format!("{tool} {input}")))).or_insert(examples.len());
        if let Some(same) = examples.get_mut(place) {
            same.times += 1;
        } else {
            clip_verdict(&mut verdict);
            examples.push(Change {
                id: past.id,
                call: Call::new(tool, clipped_input(&input, SHOWN_BYTES)),
                from,
                to,
                verdict,
                times: 1,
            });
        }
    }
}

impl Insight {
    /// Judges each past call under both policies, so that only the draft's own effect shows. A draft of the baseline is
    /// tried on every project that the caller may read.
    pub async fn replay(&self, caller: &Caller, drafted: &ProjectId, draft: Policy) -> Result<Replay> {
        let projects = if drafted.is_baseline() {
            self.projects.list(caller).await?.into_iter().map(|project| project.id).collect()
        } else {
            vec![drafted.clone()]
        };
        let mut replay = Replay::default();
        for project in &projects {
            let (in_force, draft) =
                (self.judge(caller, project, None).await?, self.judge(caller, project, Some((drafted, &draft))).await?);
            let study = Study { in_force, draft, replay, places: HashMap::new() };
            replay = self.study(caller, project, Rows::Calls, study, Study::see).await?.replay;
        }
        replay.examples.sort_by_key(|change| (change.to > change.from, change.to, change.from));
        Ok(replay)
    }
}
