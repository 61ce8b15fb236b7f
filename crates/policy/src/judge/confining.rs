//! What the policy says of the sandbox: its limits on paths, its grants, and the hosts that confined code asks for.

use std::collections::BTreeSet;

use super::permissions::PermissionsHalf;
use super::tally::{Finding, Tally};
use super::{Engine, reason};
use crate::call::{Call, Facts};
use crate::config::Permissions;
use crate::confine::is_a_registry;
use crate::confinement::PathLimits;
use crate::effect::Effects;
use crate::grant::{ASK_FOR_GRANT, Grant};
use crate::local::ParsedFiles;
use crate::shell::{Action, Script};
use crate::subject::Subject;
use crate::verdict::{Code, Decision, Layer, Verdict};
use crate::word::Word;

impl Engine {
    /// What the policy, the baseline and the local files say about paths.
    #[doc(hidden)]
    pub fn path_limits(&self, facts: &Facts) -> PathLimits {
        let (directories, grants) = (self.policy.directories.clone(), self.grants().cloned().collect());
        let mut limits = PathLimits { directories, grants, ..PathLimits::default() };
        let local = ParsedFiles::read(&self.policy, &facts.files).settings;
        let baseline = self.baseline.iter().map(|baseline| &baseline.policy.permissions);
        for Permissions { deny, ask, .. } in [&self.policy.permissions, &local].into_iter().chain(baseline) {
            limits.add(deny.iter().chain(ask));
        }
        limits
    }

    /// The effects that the policy or the baseline confines.
    #[doc(hidden)]
    pub fn confined_effects(&self) -> Effects {
        let own = self.account.effects.confined();
        self.baseline.as_ref().map_or(own, |baseline| own | baseline.confined_effects())
    }

    /// Whether the policy or the baseline keeps secrets from the agent, so that the hook should mask them.
    #[doc(hidden)]
    pub fn guards_secrets(&self) -> bool {
        self.account.effects.guards_secrets()
            || self.baseline.as_ref().is_some_and(|baseline| baseline.guards_secrets())
    }

    /// Whether the project's own `grants` count. They do not if the baseline confines, as nothing in a project lifts that.
    #[doc(hidden)]
    pub fn may_grant(&self) -> bool {
        self.baseline.as_ref().is_none_or(|baseline| baseline.confined_effects().is_empty())
    }

    pub(super) fn grants(&self) -> impl Iterator<Item = &Grant> {
        let own = self.policy.grants.iter().filter(|_| self.may_grant());
        own.chain(self.baseline.iter().flat_map(|baseline| &baseline.policy.grants))
    }

    /// Makes an ask of a confined command that wants more than is granted.
    pub(super) fn ask_for_grants(&self, verdict: Verdict, call: &Call, facts: &Facts) -> Verdict {
        let may_want = call.command().is_some_and(|command| command.contains(ASK_FOR_GRANT));
        if verdict.confinement.is_none() || verdict.code == Code::Grant || !may_want {
            return verdict;
        }
        let mut grants =
            match Subject::inspect(call, facts, &self.catalogue, |subject| Some(wanted_grants(subject.script?))) {
                Some(Ok(grants)) => grants,
                Some(Err(cause)) => return super::invalid(&format!("{ASK_FOR_GRANT}: {cause}.")),
                None => return verdict,
            };
        grants.retain(|wanted| self.grants().all(|granted| granted != wanted));
        if grants.is_empty() {
            return verdict;
        }
        // An approval covers the whole call, so the reason for any other ask stays.
        let other = if verdict.decision == Decision::Ask { verdict.reason.clone() + " " } else { String::new() };
        Verdict {
            decision: Decision::Ask,
            code: Code::Grant,
            reason: other + &reason::wanted_grants(&grants),
            explicit: false,
            routine: false,
            grants,
            ..verdict
        }
    }

    /// Whether any layer stops all reads or all edits, which confined code would then get around.
    pub(super) fn guards_every_file(&self, local: Option<&super::Layers>) -> bool {
        let baseline = self.baseline.as_ref().map(|baseline| &baseline.account);
        let mut layers = [Some(&self.account), local, baseline].into_iter().flatten();
        layers.any(|layers| layers.permissions.guards_every_file() || layers.effects.stops_file_work())
    }
}

/// The grants that a command asks for by assigning the variable.
fn wanted_grants(script: &Script) -> Result<Vec<Grant>, String> {
    let assignments = script.steps.iter().filter(|step| step.citation.is_none()).flat_map(|step| match &step.action {
        Action::Run(run) => script.environment(run).filter_map(Word::assignment).collect(),
        Action::Read { .. } | Action::Write { .. } | Action::Opaque(_) => Vec::new(),
    });
    let texts = assignments.filter(|(name, _)| *name == ASK_FOR_GRANT).flat_map(|(_, value)| value.split(','));
    Ok(texts.map(str::parse).collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect())
}

/// Confined code reaches a host that an allow rule names, a public registry or the person's mirror. Any other needs a person, even where
/// the agent's own fetches do not: nobody has seen what this code sends.
pub(super) fn judge_host<'r>(permissions: &'r PermissionsHalf, subject: &Subject, tally: &mut Tally<'r>) {
    let hosts = subject.call.hosts();
    let serves_packages = |host: &str| subject.site.facts.is_mirror || is_a_registry(host);
    if !hosts.is_empty() && hosts.iter().all(|host| host.as_deref().is_some_and(serves_packages)) {
        let Finding { decision, layer, .. } = tally.strictest;
        if decision == Decision::Ask && tally.routine && layer == Some(Layer::Permissions) {
            tally.strictest = Finding::ALLOWED;
        }
    } else if !permissions.allows_whole(subject) {
        tally.add(permissions.says(Decision::Ask, Code::NewHost));
    }
}
