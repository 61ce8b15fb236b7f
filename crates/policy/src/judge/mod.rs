//! The engine: every layer judges a call, and the strictest answer wins.

mod baseline;
mod confining;
mod effects;
mod explain;
mod guarding;
mod permissions;
mod project;
mod protected;
mod reason;
mod tally;
mod watching;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

pub use self::reason::Audience;

use self::effects::Treatments;
use self::permissions::{Lifted, PermissionsHalf};
use self::project::ProjectHalf;
use self::reason::Piece;
use self::tally::{Finding, Tally};
use crate::call::{Call, Facts, Phase};
use crate::catalogue::Catalogue;
use crate::config::{Policy, Shell};
use crate::effect::Effect;
use crate::families::{Kind, ToolRole};
use crate::grant::Grant;
use crate::local::{LOCAL_FILES, ParsedFiles};
use crate::paths::Site;
use crate::rules::not_understood;
use crate::shell::{Limit, MAX_COMMAND};
use crate::subject::{self, Subject};
use crate::tools::Tool;
use crate::verdict::{Code, Decision, Layer, Verdict};

/// How many sets of local files an engine keeps compiled, and the most text that it keeps for one.
const CACHED_CHECKOUTS: usize = 8;
const MAX_CACHED_TEXT: usize = 1 << 20;

pub(crate) const RECORDS_IGNORED: &str = "`records` counts only in the baseline, so this policy's are ignored.";

/// A policy, compiled once and shared between threads.
#[derive(Debug)]
pub struct Engine {
    policy: Policy,
    account: Layers,
    catalogue: Catalogue,
    /// The policy's name in the reasons of verdicts.
    title: &'static str,
    baseline: Option<Box<Engine>>,
    /// The local files that were seen last, newest first.
    checkouts: Mutex<VecDeque<Arc<CompiledFiles>>>,
}

/// The compiled rules of a project's policy, or of a checkout's local files.
#[derive(Debug)]
struct Layers {
    project: ProjectHalf,
    permissions: PermissionsHalf,
    effects: Treatments,
    warnings: Vec<String>,
}

impl Layers {
    fn restricts(&self) -> bool {
        self.project.restricts() || self.permissions.restricts() || self.effects.restricts()
    }
}

#[derive(Debug)]
struct CompiledFiles {
    texts: [Option<String>; LOCAL_FILES.len()],
    layers: Layers,
}

impl Engine {
    /// Compiles a policy. A tool rule that cannot be understood is left out, and every verdict warns of it.
    pub fn new(policy: &Policy) -> Self {
        Self::with_baseline(policy, &Policy::default())
    }

    fn compile(policy: &Policy, catalogue: &Catalogue, mut warnings: Vec<String>) -> Self {
        let report = |list: &str, rule: &str, why: &str| warnings.push(not_understood(list, rule, why));
        let permissions = PermissionsHalf::new(&policy.permissions, Layer::Permissions, catalogue, report);
        let account = Layers {
            project: ProjectHalf::new(policy, Layer::Project, catalogue),
            permissions,
            effects: Treatments::new(&policy.effects),
            warnings: crate::local::capped(warnings),
        };
        Self {
            policy: policy.clone(),
            account,
            catalogue: catalogue.clone(),
            title: "the project's policy",
            baseline: None,
            checkouts: Mutex::default(),
        }
    }

    /// Compiles a project's policy under a baseline. The stricter of the two decides each call, and both go by the
    /// baseline's `records`.
    pub fn with_baseline(policy: &Policy, baseline: &Policy) -> Self {
        let mut warnings = Vec::from_iter((!policy.records.is_empty()).then(|| RECORDS_IGNORED.to_owned()));
        let catalogue = Catalogue::new(&baseline.records, |key, error| {
            warnings.push(format!("the baseline's {}. That record is ignored.", error.under(key)));
        });
        let compile =
            || Box::new(Self { title: "the baseline policy", ..Self::compile(baseline, &catalogue, Vec::new()) });
        let matters = !baseline.allows_everything() || !baseline.grants.is_empty();
        Self { baseline: matters.then(compile), ..Self::compile(policy, &catalogue, warnings) }
    }

    /// The policy that the engine was compiled from.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Decides a call.
    pub fn judge(&self, call: &Call, facts: &Facts) -> Verdict {
        match &*call.in_common_form() {
            [one] if !facts.can_confine || one.command() == call.text("command") => self.judge_one(one, facts),
            [one] => self.judge_one(one, &Facts { can_confine: false, ..facts.clone() }),
            calls => {
                // The hook can rewrite only one command, so a call with several cannot be confined.
                let facts = Facts { can_confine: false, ..facts.clone() };
                strictest(calls.iter().map(|call| self.judge_one(call, &facts)).collect())
            }
        }
    }

    fn judge_one(&self, call: &Call, facts: &Facts) -> Verdict {
        let checkout = self.checkout(&facts.files);
        let local = checkout.as_ref().map(|checkout| &checkout.layers);
        let mut verdict = self.decide(call, facts, local).unwrap_or_else(|limit| invalid(reason::past(limit)));
        verdict.warnings =
            [Some(&self.account), local].into_iter().flatten().flat_map(|layers| &layers.warnings).cloned().collect();
        verdict.catalogue = self.catalogue.clone();
        if let Some(baseline) = &self.baseline {
            verdict = baseline::narrow(verdict, baseline, call, facts);
        }
        self.ask_for_grants(verdict, call, facts)
    }

    /// Whether a tool exists for this project: `tools` names it, and neither the mode nor a rule denies all of its
    /// calls.
    pub fn offers(&self, tool: &str, facts: &Facts) -> bool {
        let (tool, checkout) = (Tool::named(tool), self.checkout(&facts.files));
        let offers = |layers: &Layers, liftable: bool| {
            layers.project.refusal(tool, None).is_none() && (liftable || !layers.permissions.forbids(tool))
        };
        offers(&self.account, self.policy.phase_lifts_deny)
            && checkout.is_none_or(|checkout| offers(&checkout.layers, false))
            && self.baseline.as_ref().is_none_or(|baseline| offers(&baseline.account, false))
    }

    fn decide(&self, call: &Call, facts: &Facts, local: Option<&Layers>) -> Result<Verdict, Limit> {
        let tool = Tool::named(&call.tool);
        let command = call.text("command").filter(|_| tool.kind == Kind::Command);
        if tool.kind == Kind::Command && command.is_none_or(|command| command.trim().is_empty()) {
            return Ok(invalid(reason::NO_COMMAND));
        } else if command.is_some_and(|command| command.len() > MAX_COMMAND) {
            return Err(Limit::Length);
        }
        let refusal = self.refusal(tool, command, facts);
        if let Some(refusal) = refusal.as_ref().filter(|refusal| refusal.code == Code::ShellSyntax) {
            // The policy says that such a command is not to be read.
            return Ok(Verdict { effects: Effect::Unknown.into(), ..refusal.clone() });
        }
        let layers = || [Some(&self.account), local].into_iter().flatten();
        let site = Site::new(call, facts, &self.policy.directories).knowing(&self.catalogue);
        let script = match command.map(|command| subject::read(tool, command, &site)).transpose() {
            Ok(script) => script,
            // The limits apply only when the policy has to parse the command.
            Err(_) if refusal.is_some() || !self.must_read_commands(local) => None,
            Err(limit) => return Err(limit),
        };
        let mut subject = Subject::new(call, tool, &site, script.as_ref());
        subject.is_judged_by_effects = layers().any(|layers| !layers.effects.is_empty());
        subject.may_confine =
            facts.can_confine && !tool.has_role(ToolRole::ForeignShell) && !self.guards_every_file(local);
        subject.may_use_containers = self.grants().any(Grant::reaches_containers);
        let verdict = refusal.unwrap_or_else(|| self.weigh(&subject, local));
        Ok(explain::with_effects(verdict, &subject))
    }

    /// The denials that need no reading of the call.
    fn refusal(&self, tool: Tool, command: Option<&str>, facts: &Facts) -> Option<Verdict> {
        if facts.phase == Phase::Planning && !tool.has_role(ToolRole::HandsInPlan) {
            return Some(Verdict::new(Decision::Deny, Code::PlanningPhase, reason::PLANNING));
        }
        let refusal = self.account.project.refusal(tool, command)?;
        Some(self.verdict(
            &refusal,
            tool.name,
            &Piece { text: command.unwrap_or(tool.name).into(), runner: None },
            None,
        ))
    }

    fn must_read_commands(&self, local: Option<&Layers>) -> bool {
        let has_opinion =
            |layers: &Layers| layers.restricts() || layers.permissions.has_opinion() || !layers.effects.is_empty();
        self.policy.shell == Shell::Parsed || has_opinion(&self.account) || local.is_some_and(has_opinion)
    }

    /// Runs every layer, and returns the strictest verdict.
    fn weigh(&self, subject: &Subject, local: Option<&Layers>) -> Verdict {
        let facts = subject.site.facts;
        let lifted = match (facts.phase.is_approved(), self.policy.phase_lifts_deny) {
            (false, _) => Lifted::Nothing,
            (true, false) => Lifted::AllButDeny,
            (true, true) => Lifted::All,
        };
        let mut tally = Tally::new(subject.impacts().len());
        let is_chosen = self.judge_by_account(subject, lifted, &mut tally);
        if let Some(local) = local {
            judge_by_checkout(local, subject, lifted, &mut tally);
        }
        if self.account.restricts() || local.is_some_and(Layers::restricts) {
            protected::judge(subject, &mut tally);
        }
        if subject.tool.has_role(ToolRole::HandsInPlan) {
            tally.add(Finding { decision: Decision::Ask, code: Code::Plan, ..Finding::ALLOWED });
        }
        if facts.reached_by.is_some() && subject.tool.has_role(ToolRole::Fetches) {
            confining::judge_host(&self.account.permissions, subject, &mut tally);
        }

        let mut finding = tally.strictest;
        let explicit = finding.decision == Decision::Allow && (is_chosen || lifted != Lifted::Nothing);
        if finding.decision == Decision::Ask && facts.pipe && self.policy.approve_in_pipe_mode && tally.pipeable {
            finding = Finding { decision: Decision::Allow, code: Code::PipeMode, ..finding };
        }
        Verdict { explicit, ..self.explain(&finding, subject, &tally) }
    }

    /// Returns whether the policy's allow rules, or its `effects`, cover the whole call.
    fn judge_by_account<'r>(&'r self, subject: &Subject, lifted: Lifted, tally: &mut Tally<'r>) -> bool {
        let Layers { project, permissions, effects, .. } = &self.account;
        let listed = project.judge(subject, tally);
        let granted = permissions.judge(subject, *effects, lifted, tally);
        // Under `shell = true` a rule sees only the leading words, and an effect is still of the whole command.
        let rules_prove_it = !(subject.command.is_some() && self.policy.shell == Shell::On);
        match tally.strictest.code {
            Code::Effect | Code::Confined if granted => true,
            code => rules_prove_it && (listed || (granted && code == Code::AllowRule)),
        }
    }

    fn checkout(&self, files: &BTreeMap<String, String>) -> Option<Arc<CompiledFiles>> {
        let texts = LOCAL_FILES.map(|name| files.get(name));
        if texts.iter().all(Option::is_none) {
            return None;
        }
        let cache = || self.checkouts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().iter().find(|known| known.texts.iter().map(Option::as_ref).eq(texts)) {
            return Some(Arc::clone(known));
        }
        let local = ParsedFiles::read(&self.policy, files);
        let exeora = local.layer(&self.policy);
        let layers = Layers {
            project: ProjectHalf::new(&exeora, Layer::Exeora, &self.catalogue),
            effects: Treatments::new(&exeora.effects),
            // Reading the files has already reported their rules, each with its file's name.
            permissions: PermissionsHalf::new(&local.settings, Layer::Settings, &self.catalogue, |_, _, _| {}),
            warnings: local.warnings,
        };
        let checkout = Arc::new(CompiledFiles { texts: texts.map(|text| text.cloned()), layers });
        if texts.iter().flatten().map(|text| text.len()).sum::<usize>() <= MAX_CACHED_TEXT {
            let mut cache = cache();
            cache.truncate(CACHED_CHECKOUTS - 1);
            cache.push_front(Arc::clone(&checkout));
        }
        Some(checkout)
    }
}

fn invalid(reason: &str) -> Verdict {
    Verdict::new(Decision::Deny, Code::InvalidCall, reason)
}

fn judge_by_checkout<'r>(local: &'r Layers, subject: &Subject, lifted: Lifted, tally: &mut Tally<'r>) {
    match local.project.refusal(subject.tool, subject.command) {
        Some(refusal) => tally.add(refusal),
        None => _ = local.project.judge(subject, tally),
    }
    local.effects.narrow(Layer::Exeora, subject, tally);
    // `phase_lifts_deny` is the account's own switch, and does not reach a checkout's rules.
    local.permissions.judge(subject, Treatments::default(), lifted.min(Lifted::AllButDeny), tally);
}

/// The verdict on a call that holds several, as one of Cline's may. No standing approval can answer for them all.
fn strictest(verdicts: Vec<Verdict>) -> Verdict {
    let explicit = verdicts.iter().all(|verdict| verdict.explicit);
    let effects = verdicts.iter().flat_map(|verdict| verdict.effects.iter()).collect();
    let rank =
        |verdict: &Verdict| (verdict.decision, !verdict.routine, verdict.effects.most_serious().map(Effect::weight));
    match verdicts.into_iter().rev().max_by_key(rank) {
        Some(verdict) => Verdict { explicit, effects, routine: false, parts: Vec::new(), ..verdict },
        None => invalid(reason::NO_COMMAND),
    }
}
