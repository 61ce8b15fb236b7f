//! The `effects` key: what happens to each part of a call by what it does.

use std::collections::BTreeMap;

use super::tally::{Finding, Tally};
use crate::confine::{Confinable, Obstacle};
use crate::effect::{Effect, Effects, Treatment};
use crate::lifting::{Lift, lift};
use crate::matching::Grants;
use crate::subject::Subject;
use crate::verdict::{Code, Decision, Layer};

/// The effects that the key allows, confines, asks about and denies.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Treatments {
    allowed: Effects,
    /// Each of these is also among the allowed or the asked, which decide a part that cannot be confined.
    confined: Effects,
    /// Those of the confined that are `confine_or_allow`.
    lenient: Effects,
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
            allowed: treated(&[Treatment::Allow, Treatment::ConfineOrAllow]),
            confined: treated(&[Treatment::ConfineOrAllow, Treatment::Confine]),
            lenient: treated(&[Treatment::ConfineOrAllow]),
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

    /// Whether showing a secret needs a person, or is denied.
    pub fn guards_secrets(self) -> bool {
        (self.asked | self.denied).contains(Effect::Secret)
    }

    pub fn confined(self) -> Effects {
        self.confined
    }

    /// The command as the sandbox would take it, and the key for that command: leaving the sandbox always asks.
    fn for_command<'s>(self, subject: &'s Subject<'s>) -> (Self, Result<Confinable<'s>, Obstacle>) {
        let has_any = || subject.impacts().iter().any(|impact| !(impact.effects & self.confined).is_empty());
        match if has_any() { Confinable::new(subject, self.stopped()) } else { Err(Obstacle::NoSandbox) } {
            Err(Obstacle::RunOutside) => {
                let key = Self { allowed: self.allowed - self.lenient, asked: self.asked | self.lenient, ..self };
                (key, Err(Obstacle::RunOutside))
            }
            command => (self, command),
        }
    }

    /// Confines a step if its effects require that and it is possible. Returns the effects that remain undecided, and
    /// what kept the step out of the sandbox.
    fn confine(
        self,
        step: usize,
        effects: Effects,
        command: &Result<Confinable, Obstacle>,
        layer: Layer,
        tally: &mut Tally,
    ) -> (Effects, Option<Obstacle>) {
        let Some(effect) = (effects & self.confined).most_serious() else { return (effects, None) };
        let places = match command {
            Ok(command) if command.runs_no_code(step) => return (effects - self.confined, None),
            Ok(command) if self.lenient.contains(effect) && command.activates_an_environment(step) => {
                return (effects, None);
            }
            Ok(command) => command.of_step(step),
            Err(obstacle) => Err(*obstacle),
        };
        match places {
            Ok(places) => tally.confinement.get_or_insert_default().add(places),
            Err(obstacle) => return (effects, Some(obstacle)),
        }
        tally.add(Finding { effect: Some(effect), ..Finding::new(Decision::Allow, Code::Confined, layer).about(step) });
        (effects - self.confined, None)
    }

    /// The strictest decision on any of these effects, and the most serious effect that gets it.
    fn objection(self, effects: Effects) -> Option<(Decision, Effect)> {
        let denied = (effects & self.denied).most_serious().map(|effect| (Decision::Deny, effect));
        denied.or_else(|| (effects & self.asked).most_serious().map(|effect| (Decision::Ask, effect)))
    }

    /// Judges a call by a local file's key, which only narrows, and which no rule lifts.
    pub fn narrow(self, layer: Layer, subject: &Subject, tally: &mut Tally) {
        let (key, command) = self.for_command(subject);
        for (index, impact) in subject.impacts().iter().enumerate() {
            let (effects, _) = key.confine(index, impact.effects, &command, layer, tally);
            if let Some((decision, effect)) = key.objection(effects) {
                let part = subject.part(index);
                tally.add(Finding { part, effect: Some(effect), ..Finding::new(decision, Code::Effect, layer) });
                tally.ask_for(part, effects & key.asked);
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
        let (key, command) = self.for_command(subject);
        for (index, impact) in subject.impacts().iter().enumerate().filter(|(_, impact)| !impact.effects.is_empty()) {
            let part = subject.part(index);
            // An ask rule comes before the key, which might have denied.
            if tally.has_ask_rule(Layer::Permissions, part) {
                continue;
            }
            let Lift { rule, remaining } = lift(grants, subject, index, key.allowed);
            let (remaining, obstacle) = key.confine(index, remaining, &command, Layer::Permissions, tally);
            let left_out = remaining - key.named();
            let finding = match (key.objection(remaining), rule) {
                (Some((decision, effect)), _) => Some(Finding { effect: Some(effect), ..says(decision, Code::Effect) }),
                (None, Some(rule)) if remaining.is_empty() => Some(says(Decision::Allow, Code::AllowRule).by(rule)),
                (None, _) if left_out.is_empty() => {
                    Some(Finding { effect: impact.effects.most_serious(), ..says(Decision::Allow, Code::Effect) })
                }
                (None, _) => None,
            };
            // Under `confine`, the ask is what tells of the obstacle.
            let obstacle =
                obstacle.filter(|_| remaining.most_serious().is_some_and(|effect| key.lenient.contains(effect)));
            finding.into_iter().for_each(|finding| tally.add(Finding { part, obstacle, ..finding }));
            tally.ask_for(part, (remaining & key.asked) | (left_out & Effects::HARMFUL));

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
