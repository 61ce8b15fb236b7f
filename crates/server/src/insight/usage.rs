//! How often each rule of the policy in force fires on past calls.
//!
//! The log names only the rule that won, so under `approve` every allow rule would look dead. Instead, each half of the
//! policy judges the calls again, alone.

use std::collections::{BTreeSet, HashMap};

use sayso_model::{ProjectId, Time};
use sayso_policy::{Decision, Engine, Facts, List, Permissions, Phase, Policy};

use super::Insight;
use super::past::{PastCall, off_the_runtime, taught_by};
use crate::accounts::Caller;
use crate::error::Result;
use crate::store::insight::Rows;

/// Each half's lists, in the order that it tries them.
const HALVES: [[(Decision, List); 3]; 2] = [
    [(Decision::Deny, List::Deny), (Decision::Ask, List::Ask), (Decision::Allow, List::Allow)],
    [
        (Decision::Deny, List::PermissionsDeny),
        (Decision::Ask, List::PermissionsAsk),
        (Decision::Allow, List::PermissionsAllow),
    ],
];

pub struct Usage {
    /// How many were looked at.
    pub calls: usize,
    /// Each list that has rules, busiest rule first.
    pub lists: Vec<(List, Vec<RuleUse>)>,
}

#[derive(Default)]
pub struct RuleUse {
    pub rule: String,
    pub calls: usize,
    /// The row and time of the latest of them.
    pub latest: Option<(i64, Time)>,
}

struct Study {
    halves: [Engine; 2],
    calls: usize,
    fired: HashMap<(List, String), RuleUse>,
}

impl Study {
    fn new(policy: Policy, baseline: &Policy) -> Self {
        let permissions = Permissions { default_mode: None, ..policy.permissions.clone() };
        let tools = Policy { permissions, directories: policy.directories.clone(), ..Policy::default() };
        let commands = Policy { approve: false, permissions: Permissions::default(), ..policy };
        Self { halves: [commands, tools].map(|half| taught_by(baseline, &half)), calls: 0, fired: HashMap::new() }
    }

    fn see(&mut self, past: PastCall) {
        self.calls += 1;
        let facts = Facts { files: Default::default(), phase: Phase::Idle, pipe: false, ..past.facts };
        for (engine, lists) in self.halves.iter().zip(HALVES) {
            let verdict = engine.judge(&past.call, &facts);
            let causes = verdict
                .parts
                .into_iter()
                .map(|part| (part.decision, part.rule))
                .chain([(verdict.decision, verdict.rule)]);
            let fired = causes.filter_map(|(decision, rule)| {
                Some((lists.iter().find(|(of, _)| *of == decision)?.1, rule?.trim().to_owned()))
            });
            for key in fired.collect::<BTreeSet<_>>() {
                let tally = self.fired.entry(key).or_default();
                tally.calls += 1;
                tally.latest.get_or_insert_with(|| (past.id, past.created_at.clone()));
            }
        }
    }
}

impl Insight {
    pub async fn usage(&self, caller: &Caller, project: &ProjectId) -> Result<Usage> {
        let (policy, baseline) = self.policies(caller, project).await?;
        let judged = policy.clone();
        let study = off_the_runtime(move || Study::new(judged, &baseline)).await?;
        let Study { calls, mut fired, .. } = self.study(caller, project, Rows::Calls, study, Study::see).await?;
        let lists = HALVES.into_iter().flatten().map(|(_, list)| {
            let tally = |rule: &String| RuleUse {
                rule: rule.clone(),
                ..fired.remove(&(list, rule.trim().to_owned())).unwrap_or_default()
            };
            let mut rules: Vec<_> = policy.list(list).iter().map(tally).collect();
            rules.sort_by_key(|rule| std::cmp::Reverse(rule.calls));
            (list, rules)
        });
        Ok(Usage { calls, lists: lists.filter(|(_, rules)| !rules.is_empty()).collect() })
    }
}
