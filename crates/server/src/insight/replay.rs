//! Which past calls a draft would decide differently from the policy in force.

use std::collections::{BTreeMap, HashMap};

use sayso_model::{ProjectId, Replayed, ReplayedCall, clip_verdict, clipped_input};
use sayso_policy::{Call, Decision, Engine, Policy, Verdict};

use super::Insight;
use super::past::{PastCall, off_the_runtime};
use crate::accounts::Caller;
use crate::crypto::hash_of;
use crate::error::Result;
use crate::store::insight::Rows;

/// How much of each text of a changed call is kept. Its row of the log has the rest.
const SHOWN_BYTES: usize = 200;

#[derive(Default)]
pub struct Replay {
    /// How many were replayed.
    pub calls: usize,
    /// How many went from one decision to another.
    pub totals: BTreeMap<(Decision, Decision), usize>,
    /// Each distinct call that did, with those that the draft loosens first.
    pub examples: Vec<Change>,
}

pub struct Change {
    /// The latest row of the log with this call.
    pub id: i64,
    pub call: Call,
    pub from: Decision,
    pub to: Verdict,
    pub times: usize,
}

impl From<Replay> for Replayed {
    fn from(Replay { calls, examples, .. }: Replay) -> Self {
        let plain = |Change { id, call, from, to, times }| ReplayedCall {
            id,
            tool: call.tool,
            input: call.input,
            from,
            to: to.decision,
            reason: to.reason,
            times,
        };
        Self { calls, changes: examples.into_iter().map(plain).collect() }
    }
}

struct Study {
    in_force: Engine,
    draft: Engine,
    replay: Replay,
    /// The place of each change in `replay.examples`, by its decisions and the hash of its call.
    places: HashMap<(Decision, Decision, String), usize>,
}

impl Study {
    fn see(&mut self, past: PastCall) {
        let Replay { calls, totals, examples } = &mut self.replay;
        *calls += 1;
        let from = self.in_force.judge(&past.call, &past.facts).decision;
        let mut to = self.draft.judge(&past.call, &past.facts);
        if from == to.decision {
            return;
        }
        *totals.entry((from, to.decision)).or_default() += 1;
        let Call { tool, input, .. } = past.logged;
        let place =
            *self.places.entry((from, to.decision, hash_of(&format!("{tool} {input}")))).or_insert(examples.len());
        if let Some(same) = examples.get_mut(place) {
            same.times += 1;
        } else {
            clip_verdict(&mut to);
            examples.push(Change {
                id: past.id,
                call: Call::new(tool, clipped_input(&input, SHOWN_BYTES)),
                from,
                to,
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
            let (policy, baseline) = self.policies(caller, project).await?;
            let (draft, is_baseline) = (draft.clone(), drafted.is_baseline());
            let study = off_the_runtime(move || Study {
                in_force: Engine::with_baseline(&policy, &baseline),
                draft: if is_baseline {
                    Engine::with_baseline(&policy, &draft)
                } else {
                    Engine::with_baseline(&draft, &baseline)
                },
                replay,
                places: HashMap::new(),
            });
            replay = self.study(caller, project, Rows::Calls, study.await?, Study::see).await?.replay;
        }
        replay.examples.sort_by_key(|change| (change.to.decision > change.from, change.to.decision, change.from));
        Ok(replay)
    }
}
