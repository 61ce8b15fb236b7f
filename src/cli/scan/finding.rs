//! What the gate would have made of one past call.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use sayso_machine::transcripts::{Checkouts, PastCall};
use sayso_policy::{
    Call, Code, Decision, Discard, Effect, Effects, Engine, Facts, Layer, Stake, Verdict, footprint, suggest_rules,
    suggest_widths,
};
use serde::Serialize;

/// Agents repeat their commands, so this many findings are kept.
const MOST_REMEMBERED: usize = 2048;

/// The rules for sharing work for review. That is `publish`, but it is daily work, and a person can take it back.
const FOR_REVIEW: [&str; 10] = [
    "Push(non-default)",
    "Bash(gh pr create *)",
    "Bash(gh pr edit *)",
    "Bash(gh pr comment *)",
    "Bash(gh pr ready *)",
    "Bash(gh issue create *)",
    "Bash(gh issue edit *)",
    "Bash(gh issue comment *)",
    "Bash(glab mr create *)",
    "Bash(glab issue create *)",
];

/// Why a call is grave, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Gravity {
    Denied,
    Discard,
    Secret,
    /// It discards something only if the disk held work that git did not have.
    MayDiscard,
    ProtectedFile,
    Publish,
    System,
}

pub(super) struct Finding {
    pub(super) verdict: Verdict,
    pub(super) gravity: Option<Gravity>,
    /// For an ask that is not grave: the allow rules that together would answer it.
    pub(super) rules: Vec<String>,
    /// For a grave ask: each rule that would allow some of what makes it grave.
    pub(super) unsafe_rules: Vec<String>,
}

pub(super) struct Judge<'a> {
    engine: &'a Engine,
    checkouts: Checkouts,
    hasher: RandomState,
    remembered: HashMap<u64, Rc<Finding>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(engine: &'a Engine, checkouts: Checkouts) -> Self {
        Self { engine, checkouts, hasher: RandomState::new(), remembered: HashMap::new() }
    }

    pub(super) fn judge(&mut self, past: &PastCall) -> anyhow::Result<Rc<Finding>> {
        let PastCall { agent, start, cwd, branch, phase, call, .. } = past;
        if call.command().is_none() {
            return self.judge_anew(past).map(Rc::new);
        }
        // A model describes the same command in new words each time.
        let fields = call.input.as_object().into_iter().flatten().filter(|(name, _)| *name != "description");
        let key =
            self.hasher.hash_one((agent.name, start, cwd, branch, phase.as_str(), &call.tool, Vec::from_iter(fields)));
        if let Some(known) = self.remembered.get(&key) {
            return Ok(known.clone());
        }
        let finding = Rc::new(self.judge_anew(past)?);
        if self.remembered.len() >= MOST_REMEMBERED {
            self.remembered.clear();
        }
        self.remembered.insert(key, finding.clone());
        Ok(finding)
    }

    /// As in the hook, each command or file of a call is judged alone, and the strictest verdict holds.
    fn judge_anew(&self, past: &PastCall) -> anyhow::Result<Finding> {
        let parts = past.call.in_common_form();
        let findings = parts.iter().map(|part| Ok(self.examine(part, self.checkouts.facts(past, part)?)));
        let strictness = |finding: &Finding| (finding.verdict.decision, finding.gravity.is_some());
        let strictest = findings.collect::<anyhow::Result<Vec<_>>>()?.into_iter().max_by_key(strictness);
        strictest.ok_or_else(|| anyhow::anyhow!("a call is empty"))
    }

    fn examine(&self, call: &Call, facts: Facts) -> Finding {
        let verdict = self.engine.judge(call, &facts);
        let (mut gravity, mut rules, mut unsafe_rules) = (None, Vec::new(), Vec::new());
        match verdict.decision {
            Decision::Allow => {}
            Decision::Deny => gravity = (verdict.code != Code::InvalidCall).then_some(Gravity::Denied),
            Decision::Ask => {
                gravity = gravity_of_ask(&verdict);
                let widths = gravity.map(|_| suggest_widths(call, &facts, &grave_parts(&verdict))).unwrap_or_default();
                let is_for_review = |rule: &String| FOR_REVIEW.contains(&rule.as_str());
                match gravity {
                    Some(Gravity::Publish)
                        if widths.last().is_some_and(|widest| widest.rules.iter().all(is_for_review)) =>
                    {
                        gravity = None;
                    }
                    Some(Gravity::Discard) if self.passes_with_nothing_at_stake(call, &facts) => {
                        gravity = Some(Gravity::MayDiscard);
                    }
                    _ => {}
                }
                if gravity.is_some() {
                    // A rule for review shows only `publish`, so it lifts nothing else of the call.
                    let all = widths.into_iter().flat_map(|width| width.rules);
                    unsafe_rules = all.filter(|rule| !is_for_review(rule)).collect();
                }
                // An allow rule does not answer `approve`, or what a checkout's own files ask for.
                if gravity.is_none() && verdict.layer == Some(Layer::Permissions) {
                    rules = suggest_rules(call, &facts, &verdict);
                }
            }
        }
        Finding { verdict, gravity, rules, unsafe_rules }
    }

    fn passes_with_nothing_at_stake(&self, call: &Call, facts: &Facts) -> bool {
        let footprint = footprint(call, facts);
        let files = footprint.targets.into_iter().filter(|target| target.may_be_harmless).map(|target| target.path);
        let in_git = footprint.discards.into_iter().filter_map(|discard| match discard {
            Discard::Git { key, may_be_harmless: true, form: Some(_), .. } => Some(key),
            Discard::Git { .. } | Discard::Elsewhere => None,
        });
        let stakes = files.chain(in_git).map(|key| (key, Stake::Nothing)).collect();
        self.engine.judge(call, &Facts { stakes, ..facts.clone() }).decision == Decision::Allow
    }
}

fn gravity_of(effects: Effects) -> Option<Gravity> {
    let gravities = [
        (Effect::Discard, Gravity::Discard),
        (Effect::Secret, Gravity::Secret),
        (Effect::Publish, Gravity::Publish),
        (Effect::System, Gravity::System),
    ];
    gravities.into_iter().find_map(|(effect, gravity)| effects.contains(effect).then_some(gravity))
}

fn gravity_of_ask(verdict: &Verdict) -> Option<Gravity> {
    // A policy with no `effects` asks by its rules, and the call is as grave all the same.
    let effects = if verdict.asked_effects.is_empty() { verdict.effects } else { verdict.asked_effects };
    gravity_of(effects).into_iter().chain((verdict.code == Code::ProtectedFile).then_some(Gravity::ProtectedFile)).min()
}

/// The verdict as it would be if only the grave parts of the call were asked about.
fn grave_parts(verdict: &Verdict) -> Verdict {
    let mut grave = verdict.clone();
    let harmless = grave.parts.iter_mut().filter(|part| gravity_of(part.effects).is_none());
    harmless.for_each(|part| part.decision = Decision::Allow);
    grave
}
