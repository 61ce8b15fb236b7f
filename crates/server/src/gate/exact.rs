//! What makes two calls the same, for an approval of one exact call and for the retry of a missed ask.

use sayso_model::{Entry, ExactRule, clip_text};
use sayso_policy::{Call, Effects, Kind, LOCAL_FILES, Width, WidthKind};
use serde_json::json;

use super::call::CheckedCall;
use crate::crypto::signature;

/// The facts that bear on a call's verdict and not on what the call does. Any other fact is part of its identity.
const INCIDENTAL_FACTS: [&str; 5] = ["no_sandbox", "phase", "pipe", "protected", "worktrees"];
const LONGEST_IN_A_LABEL: usize = 200;

impl CheckedCall {
    /// A keyed hash of the call's input, directory and target, and of the text of the scripts that it runs.
    pub(super) fn digest(&self, effects: Effects, key: &[u8]) -> String {
        let mut input = self.call.input.clone();
        // A model rewords its description of a command each time, and nothing runs that text.
        if let Some(fields) = input.as_object_mut().filter(|_| self.call.kind() == Kind::Command) {
            fields.shift_remove("description");
        }
        let mut facts = json!(self.facts);
        facts["cwd"] = json!(self.facts.cwd.as_ref().or(self.facts.root.as_ref()));
        facts["files"]
            .as_object_mut()
            .into_iter()
            .for_each(|files| files.retain(|name, _| !LOCAL_FILES.contains(&&**name)));
        INCIDENTAL_FACTS.into_iter().for_each(|name| drop(facts[name].take()));
        let origin = self.target.origin();
        // A test run is the same on any branch. A reset or a release is not.
        let branch = self.details.branch.as_ref().filter(|_| effects.iter().any(|effect| !effect.is_ordinary()));
        let mut identity = json!(["exact", self.call.tool, input, facts, origin, branch, self.details.push_target]);
        identity.sort_all_objects();
        signature(key, identity.to_string().as_bytes())[..ExactRule::DIGEST_LENGTH].into()
    }

    /// The width that approves only this call. `entry` is the call's row, whose secrets are masked.
    pub(super) fn exact_width(&self, entry: &Entry, key: &[u8]) -> Width {
        let call = Call::new(&entry.tool, entry.input.clone());
        let what = match (call.command(), call.paths()) {
            (Some(command), _) => command.to_owned(),
            (None, paths) if paths.is_empty() => format!("{} {}", call.tool, call.input),
            (None, paths) => format!("{} {}", call.tool, paths.join(", ")),
        };
        let directory = self.facts.cwd.as_ref().or(self.facts.root.as_ref()).map(|path| format!("in {path}"));
        let target = self.details.push_target.as_ref().map(|target| format!("to {target}"));
        let program = self.facts.reached_by.as_ref().map(|program| format!("by {program}"));
        let mut parts = Vec::from_iter([Some(what), program, directory, target].into_iter().flatten());
        parts.iter_mut().for_each(|part| clip_text(part, LONGEST_IN_A_LABEL));
        let rule = ExactRule { label: &parts.join(", "), digest: &self.digest(entry.verdict.effects, key) };
        Width { kind: WidthKind::Exact, rules: vec![rule.to_string()] }
    }
}
