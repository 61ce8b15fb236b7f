//! The engine: every layer judges a call, and the strictest answer wins.

mod baseline;
mod permissions;
mod project;
mod protected;
mod reason;
mod tally;

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

pub(super) use permissions::not_understood;

use self::permissions::{Lifted, PermissionsHalf};
use self::project::ProjectHalf;
use self::tally::{Finding, Tally};
use super::call::{Call, Facts, Phase};
use super::config::{Policy, Shell};
use super::local::{LOCAL_FILES, LocalFiles};
use super::paths::Site;
use super::shell::{Action, Limit, MAX_COMMAND};
use super::subject::{self, Subject};
use super::text::visible;
use super::tools::{Kind, PLAN_TOOL, Tool};
use super::verdict::{Code, Decision, Layer, Part, Verdict};

/// How many sets of local files an engine keeps compiled, and the most text that it keeps for one.
const CACHED_CHECKOUTS: usize = 8;
const MAX_CACHED_TEXT: usize = 1 << 20;

/// The most text that a verdict's parts hold together, beyond which each is cut short.
const MAX_PART_TEXT: usize = 2 * MAX_COMMAND;

/// A policy, compiled once and shared between threads.
#[derive(Debug)]
pub struct Engine {
    policy: Policy,
    account: Layers,
    /// What its reasons call the policy.
    title: &'static str,
    baseline: Option<Box<Engine>>,
    /// The local files that were seen last, newest first.
    checkouts: Mutex<VecDeque<Arc<Checkout>>>,
}

/// The two halves of the account, or of a checkout.
#[derive(Debug)]
struct Layers {
    project: ProjectHalf,
    permissions: PermissionsHalf,
    warnings: Vec<String>,
}

#[derive(Debug)]
struct Checkout {
    texts: [Option<String>; LOCAL_FILES.len()],
    layers: Layers,
}

impl Engine {
    /// Compiles a policy. A tool rule that cannot be understood is left out, and every verdict warns of it.
    pub fn new(policy: &Policy) -> Self {
        let mut warnings = Vec::new();
        let report = |list: &str, rule: &str, why: &str| warnings.push(not_understood(list, rule, why));
        let permissions = PermissionsHalf::new(&policy.permissions, Layer::Permissions, report);
        let account = Layers {
            project: ProjectHalf::new(policy, Layer::Project),
            permissions,
            warnings: super::local::capped(warnings),
        };
        Self {
            policy: policy.clone(),
            account,
            title: "the project's policy",
            baseline: None,
            checkouts: Mutex::default(),
        }
    }

    /// Compiles a project's policy under a baseline. The stricter of the two decides each call.
    pub fn with_baseline(policy: &Policy, baseline: &Policy) -> Self {
        let compile = || Box::new(Self { title: "the baseline policy", ..Self::new(baseline) });
        Self { baseline: (!baseline.allows_everything()).then(compile), ..Self::new(policy) }
    }

    /// The policy that it was compiled from.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Decides a call.
    pub fn judge(&self, call: &Call, facts: &Facts) -> Verdict {
        let checkout = self.checkout(&facts.files);
        let local = checkout.as_ref().map(|checkout| &checkout.layers);
        let mut verdict = self.decide(call, facts, local).unwrap_or_else(|limit| invalid(reason::past(limit)));
        verdict.warnings =
            [Some(&self.account), local].into_iter().flatten().flat_map(|layers| &layers.warnings).cloned().collect();
        match &self.baseline {
            Some(baseline) => baseline::narrow(verdict, baseline, call, facts),
            None => verdict,
        }
    }

    /// Whether a tool exists for this project: `tools` names it, and neither the mode nor a rule denies all of its calls.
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
        } else if facts.phase == Phase::Planning && tool.name != PLAN_TOOL {
            return Ok(Verdict::new(Decision::Deny, Code::PlanningPhase, reason::PLANNING));
        } else if let Some(refusal) = self.account.project.refusal(tool, command) {
            return Ok(self.verdict(&refusal, tool.name, command.unwrap_or(tool.name)));
        }
        let all = || [Some(&self.account), local].into_iter().flatten();
        let restricted = all().any(|layers| layers.project.restricts() || layers.permissions.restricts());
        let reads =
            restricted || self.policy.shell == Shell::Parsed || all().any(|layers| layers.permissions.has_opinion());
        let site = Site::new(call, facts, &self.policy.directories);
        let script = command.filter(|_| reads).map(|command| subject::read(tool, command, &site)).transpose()?;
        let subject = Subject::new(call, tool, &site, script.as_ref());
        let mut tally = Tally::new(script.as_ref().map_or(subject.files.len(), |script| script.steps.len()));

        let lifted = match (facts.phase.is_approved(), self.policy.phase_lifts_deny) {
            (false, _) => Lifted::Nothing,
            (true, false) => Lifted::AllButDeny,
            (true, true) => Lifted::All,
        };
        let listed = self.account.project.judge(&subject, &mut tally);
        let granted = self.account.permissions.judge(&subject, lifted, &mut tally);
        let granted = granted && tally.strictest.code == Code::AllowRule;
        if let Some(Layers { project, permissions, .. }) = local {
            match project.refusal(tool, command) {
                Some(refusal) => tally.add(refusal),
                None => drop(project.judge(&subject, &mut tally)),
            }
            // `phase_lifts_deny` is the account's own switch, and does not reach a checkout's rules.
            permissions.judge(&subject, lifted.min(Lifted::AllButDeny), &mut tally);
        }
        if restricted {
            protected::judge(&subject, &mut tally);
        }
        if tool.name == PLAN_TOOL {
            tally.add(Finding { decision: Decision::Ask, code: Code::Plan, ..Finding::ALLOWED });
        }

        let mut finding = tally.strictest;
        let by_rule = (listed || granted) && !(command.is_some() && self.policy.shell == Shell::On);
        let explicit = finding.decision == Decision::Allow && (by_rule || lifted != Lifted::Nothing);
        if finding.decision == Decision::Ask && facts.pipe && self.policy.approve_in_pipe_mode && tally.pipeable {
            finding = Finding { decision: Decision::Allow, code: Code::PipeMode, ..finding };
        }
        let parts = parts(&subject, &tally);
        let about = finding
            .part
            .and_then(|part| Some((parts.get(part)?, subject.script.map(|script| &script.steps[part].action))));
        let tool = match about {
            Some((_, Some(Action::Write { tool, .. }))) => tool,
            _ => tool.name,
        };
        let whole =
            command.or(subject.files.get(finding.part.unwrap_or(0)).map(|(path, _)| &**path)).or(call.text("url"));
        let verdict = self.verdict(&finding, tool, about.map(|(part, _)| &*part.text).or(whole).unwrap_or(tool));
        Ok(Verdict { parts, explicit, routine: finding.decision == Decision::Ask && tally.routine, ..verdict })
    }

    fn verdict(&self, finding: &Finding, tool: &str, piece: &str) -> Verdict {
        let mut reason = reason::of(finding, self.title, tool, piece);
        if let Some(note) =
            finding.rule.and_then(|rule| self.policy.notes.get(rule).or(self.policy.notes.get(rule.trim())))
        {
            reason.extend([" Note: ", &visible(note)]);
        }
        Verdict {
            rule: finding.rule.map(str::to_owned),
            layer: finding.layer,
            ..Verdict::new(finding.decision, finding.code, reason)
        }
    }

    fn checkout(&self, files: &BTreeMap<String, String>) -> Option<Arc<Checkout>> {
        if files.is_empty() {
            return None;
        }
        let texts = LOCAL_FILES.map(|name| files.get(name));
        let cache = || self.checkouts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().iter().find(|known| known.texts.iter().map(Option::as_ref).eq(texts)) {
            return Some(Arc::clone(known));
        }
        let local = LocalFiles::read(&self.policy, files);
        let layers = Layers {
            project: ProjectHalf::new(&local.layer(&self.policy), Layer::Exeora),
            // Reading the files has already reported their rules, each with its file's name.
            permissions: PermissionsHalf::new(&local.settings, Layer::Settings, |_, _, _| {}),
            warnings: local.warnings,
        };
        let checkout = Arc::new(Checkout { texts: texts.map(|text| text.cloned()), layers });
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

/// One part for each step of a command, or for each file if there are several.
fn parts(subject: &Subject, tally: &Tally) -> Vec<Part> {
    let mut room = MAX_PART_TEXT;
    let mut part = |index: usize, text: Cow<str>, span| {
        let Finding { decision, code, rule, layer, .. } = tally.part(index);
        let text = match room.checked_sub(text.len()) {
            Some(left) => {
                room = left;
                text.into_owned()
            }
            None => "…".into(),
        };
        Part {
            text,
            span,
            decision,
            code,
            rule: rule.map(str::to_owned),
            layer,
            effects: Default::default(),
            asked_effects: Default::default(),
        }
    };
    match (subject.script, subject.command) {
        (Some(script), Some(command)) => script
            .steps
            .iter()
            .enumerate()
            .map(|(index, step)| part(index, script.text(step, command), Some(step.span.clone())))
            .collect(),
        _ if subject.files.len() > 1 => {
            subject.files.iter().enumerate().map(|(index, (path, _))| part(index, path.into(), None)).collect()
        }
        _ => Vec::new(),
    }
}
