//! The parts of a call that discard something, for whoever can look at the disk and say what that is.

use super::call::{Call, Facts};
use super::effect::Effect;
use super::shell::Action;
use super::subject::Subject;

/// One part of a command that has the effect `discard`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Discard {
    /// Its program and arguments.
    pub words: Vec<String>,
    /// The absolute paths that it changes or deletes, as far as its words show them. They may be globs.
    pub paths: Vec<String>,
    /// Where it runs, if that is one known directory of this machine and its paths are all known.
    pub directory: Option<String>,
}

/// Each part of a call that discards something.
pub fn discards(call: &Call, facts: &Facts) -> Vec<Discard> {
    let found = Subject::inspect(call, facts, &[], |subject| {
        let script = subject.script?;
        let steps = script.steps.iter().zip(subject.impacts());
        let discard = steps.filter(|(_, impact)| impact.effects.contains(Effect::Discard)).map(|(step, impact)| {
            let words = if let Action::Run(run) = &step.action { script.argv(run) } else { &[] };
            let directories: Vec<_> = script.directories(step, subject.site).collect();
            let is_known = step.is_here() && impact.changed.iter().all(|location| !location.uncertain);
            Discard {
                words: words.iter().map(|word| word.text.to_string()).collect(),
                paths: impact.changed.iter().flat_map(|location| location.forms.clone()).collect(),
                directory: if let ([Some(only)], true) = (&directories[..], is_known) {
                    Some((*only).into())
                } else {
                    None
                },
            }
        });
        Some(discard.collect())
    });
    found.unwrap_or_default()
}
