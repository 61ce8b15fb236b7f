//! The `effects` key: what happens to each part of a call by what it does.

use std::collections::BTreeMap;

use super::tally::{Finding, Tally};
use crate::confine::Confinable;
use crate::effect::{Effect, Effects, Treatment};
use crate::lifting::{Lift, lift};
use crate::matching::Grants;
use crate::subject::Subject;
use crate::verdict::{Code, Decision, Layer};

/// The effects that the key allows, confines, asks about and denies.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Treatments {
    allowed: Effects,
    /// For a part that cannot be confined, these effects ask instead, or are allowed under a plan.
    confined: Effects,
    asked: Effects,
    denied: Effects,
}

/// What still has to decide a part after `effects` has judged it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rest {
    Nothing,
    /// The key leaves out an effect of it, so allow rules and the default mode decide as they do with no key.
    Rules,
    /// The key leaves out a harmful effect that no allow rule shows, so the default mode decides.
    DefaultMode,
}

impl Treatments {
    pub fn new(key: &BTreeMap<Effect, Treatment>) -> Self {
        let treated = |wanted: &[Treatment]| {
            key.iter().filter(|(_, own)| wanted.contains(own)).map(|(effect, _)| *effect).collect()
        };
        Self {
            allowed: treated(&[Treatment::Allow]),
            confined: treated(&[Treatment::Confine]),
            asked: treated(&[Treatment::Confine, Treatment::Ask]),
            denied: treated(&[Treatment::Deny]),
        }
    }

    fn named(self) -> Effects {
        self.allowed | self.asked | self.denied
    }

    pub fn is_empty(self) -> bool {
        self.named().is_empty()
    }

    pub fn restricts(self) -> bool {
        !(self.asked | self.denied).is_empty()
    }

    /// The key once a plan is approved, which lifts only ordinary work.
    pub fn under_a_plan(self, lifts_deny: bool) -> Self {
        let denied = if lifts_deny { self.denied - Effects::ORDINARY } else { self.denied };
        let allowed = self.allowed | (Effects::ORDINARY - denied);
        Self { allowed, asked: self.asked - Effects::ORDINARY, denied, ..self }
    }

    fn stopped(self) -> Effects {
        (self.asked - self.confined) | self.denied
    }

    /// Whether reads or edits need a person, or are denied.
    pub fn stops_file_work(self) -> bool {
        self.stopped().contains(Effect::Read) || self.stopped().contains(Effect::Edit)
    }

    fn confinable<'s>(self, subject: &'s Subject<'s>) -> Option<Confinable<'s>> {
        let script = subject.script.filter(|_| subject.may_confine && !self.confined.is_empty())?;
        Confinable::new(subject.command?, script, subject.impacts(), self.stopped())
    }

    /// Confines a step if its effects require that and it is possible. Returns the effects that remain undecided.
    fn confine(
        self,
        step: usize,
        effects: Effects,
        command: Option<&Confinable>,
        layer: Layer,
        tally: &mut Tally,
    ) -> Effects {
        let effect = (effects & self.confined).most_serious();
        let Some(places) = effect.and(command).and_then(|command| command.of_step(step)) else { return effects };
        tally.confinement.get_or_insert_default().add(places);
        tally.add(Finding { effect, ..Finding::new(Decision::Allow, Code::Confined, layer).about(step) });
        effects - self.confined
    }

    /// The strictest decision on any of these effects, and the most serious effect that gets it.
    fn objection(self, effects: Effects) -> Option<(Decision, Effect)> {
        let denied = (effects & self.denied).most_serious().map(|effect| (Decision::Deny, effect));
        denied.or_else(|| (effects & self.asked).most_serious().map(|effect| (Decision::Ask, effect)))
    }

    /// Judges a call by a local file's key, which only narrows, and which no rule lifts.
    pub fn narrow(self, layer: Layer, subject: &Subject, tally: &mut Tally) {
        let confinable = self.confinable(subject);
        for (index, impact) in subject.impacts().iter().enumerate() {
            let effects = self.confine(index, impact.effects, confinable.as_ref(), layer, tally);
            if let Some((decision, effect)) = self.objection(effects) {
                let part = subject.part(index);
                tally.add(Finding { part, effect: Some(effect), ..Finding::new(decision, Code::Effect, layer) });
                tally.ask_for(part, effects & self.asked);
            }
        }
    }

    /// Judges each part of a call by what the allow rules leave of its effects. `says` makes the half's findings.
    pub fn judge<'r>(
        self,
        grants: &'r Grants,
        subject: &Subject,
        says: impl Fn(Decision, Code) -> Finding<'r>,
        tally: &mut Tally<'r>,
    ) -> Vec<Rest> {
        let mut rests = vec![Rest::Nothing; subject.impacts().len()];
        let confinable = self.confinable(subject);
        for (index, impact) in subject.impacts().iter().enumerate().filter(|(_, impact)| !impact.effects.is_empty()) {
            let part = subject.part(index);
            // An ask rule comes before the key, which might have denied.
            if tally.has_ask_rule(Layer::Permissions, part) {
                continue;
            }
            let Lift { rule, remaining } = lift(grants, subject, index, self.allowed);
            let remaining = self.confine(index, remaining, confinable.as_ref(), Layer::Permissions, tally);
            let left_out = remaining - self.named();
            let finding = match (self.objection(remaining), rule) {
                (Some((decision, effect)), _) => Some(Finding { effect: Some(effect), ..says(decision, Code::Effect) }),
                (None, Some(rule)) if remaining.is_empty() => Some(says(Decision::Allow, Code::AllowRule).by(rule)),
                (None, _) if left_out.is_empty() => {
                    Some(Finding { effect: impact.effects.most_serious(), ..says(Decision::Allow, Code::Effect) })
                }
                (None, _) => None,
            };
            finding.into_iter().for_each(|finding| tally.add(Finding { part, ..finding }));
            tally.ask_for(part, (remaining & self.asked) | (left_out & Effects::HARMFUL));

            let rest = match left_out {
                _ if left_out.is_empty() => Rest::Nothing,
                _ if (left_out & Effects::HARMFUL).is_empty() => Rest::Rules,
                _ => Rest::DefaultMode,
            };
            let owner = subject.script.map_or(index, |script| script.owner(index));
            rests[owner] = rests[owner].max(rest);
        }
        rests
    }
}
