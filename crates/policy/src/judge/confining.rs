//! The sandbox's limits on paths, and the verdict on a host that confined code asks for.

use super::Engine;
use super::permissions::PermissionsHalf;
use super::tally::{Finding, Tally};
use crate::call::Facts;
use crate::config::Permissions;
use crate::confine::is_a_registry;
use crate::confinement::PathLimits;
use crate::local::ParsedFiles;
use crate::subject::Subject;
use crate::verdict::{Code, Decision, Layer};

impl Engine {
    /// What the policy, the baseline and the local files say about paths.
    #[doc(hidden)]
    pub fn path_limits(&self, facts: &Facts) -> PathLimits {
        let mut limits = PathLimits { directories: self.policy.directories.clone(), ..PathLimits::default() };
        let local = ParsedFiles::read(&self.policy, &facts.files).settings;
        let baseline = self.baseline.iter().map(|baseline| &baseline.policy.permissions);
        for Permissions { deny, ask, .. } in [&self.policy.permissions, &local].into_iter().chain(baseline) {
            limits.add(deny.iter().chain(ask));
        }
        limits
    }

    /// Whether any layer stops all reads or all edits, which confined code would then get around.
    pub(super) fn guards_every_file(&self, local: Option<&super::Layers>) -> bool {
        let baseline = self.baseline.as_ref().map(|baseline| &baseline.account);
        let mut layers = [Some(&self.account), local, baseline].into_iter().flatten();
        layers.any(|layers| layers.permissions.guards_every_file() || layers.effects.stops_file_work())
    }
}

/// Confined code reaches a host that an allow rule names, or a public registry. Any other needs a person, even where
/// the agent's own fetches do not: nobody has seen what this code sends.
pub(super) fn judge_host<'r>(permissions: &'r PermissionsHalf, subject: &Subject, tally: &mut Tally<'r>) {
    let hosts = subject.call.hosts();
    if !hosts.is_empty() && hosts.iter().all(|host| host.as_deref().is_some_and(is_a_registry)) {
        let Finding { decision, layer, .. } = tally.strictest;
        if decision == Decision::Ask && tally.routine && layer == Some(Layer::Permissions) {
            tally.strictest = Finding::ALLOWED;
        }
    } else if !permissions.allows_whole(subject) {
        tally.add(permissions.says(Decision::Ask, Code::NewHost));
    }
}
