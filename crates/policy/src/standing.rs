//! Standing approvals: tool rules that answer routine asks on a person's behalf.

use crate::call::{Call, Facts};
use crate::config::PolicyError;
use crate::effect::Effects;
use crate::lifting::{lift, outgrows_its_rules};
use crate::matching::{Claim, Cover, Grants};
use crate::relative::{follows_a_cd, starts_elsewhere};
use crate::shell::Script;
use crate::subject::Subject;
use crate::text::quoted;
use crate::verdict::{Decision, Part, Verdict};

/// Standing approvals, compiled.
#[derive(Debug, Default)]
pub struct Standings(Grants);

impl Standings {
    /// Compiles tool rules. The error names the first that cannot be understood.
    pub fn new(rules: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, PolicyError> {
        let rules: Vec<String> = rules.into_iter().map(|rule| rule.as_ref().to_owned()).collect();
        let mut error = None;
        let grants = Grants::new(&rules, |rule, why| {
            error.get_or_insert_with(|| PolicyError(format!("the rule {} is not understood: {why}", quoted(rule))));
        });
        error.map_or(Ok(Self(grants)), Err)
    }

    /// The first of the rules that together answer this ask.
    ///
    /// The ask must be [routine](Verdict::routine), each part of the call that was asked about must match a rule, and
    /// the rules must show each effect that was asked for.
    pub fn answer(&self, call: &Call, facts: &Facts, verdict: &Verdict) -> Option<&str> {
        if !verdict.routine || verdict.decision != Decision::Ask || self.0.is_empty() {
            return None;
        }
        Subject::inspect(call, facts, &verdict.catalogue, |subject| {
            let covers = asked(verdict, subject).into_iter().map(|(part, effects)| self.cover(subject, part, effects));
            let first = { covers }.try_fold(None, |first: Option<&str>, cover| match cover {
                Cover::No => None,
                Cover::Rule(rule) if subject.script.is_some_and(|script| follows_a_cd(rule, script, subject.site)) => {
                    None
                }
                Cover::Rule(rule) => Some(first.or(Some(rule))),
                Cover::Harmless | Cover::Exempt => Some(first),
            });
            let is_misplaced = |rule| subject.script.is_some_and(|script| starts_elsewhere(rule, script, subject.site));
            let by_text = || self.0.text(subject).filter(|rule| !is_misplaced(rule));
            first.and_then(|first| first.or_else(|| self.0.whole(subject))).or_else(by_text)
        })
    }

    fn cover(&self, subject: &Subject, part: usize, asked_effects: Effects) -> Cover<'_> {
        let by_rule = |rule| Option::map_or(rule, Cover::No, Cover::Rule);
        if !asked_effects.is_empty() {
            let lift = lift(&self.0, subject, part, Effects::NONE);
            return by_rule(lift.rule.filter(|_| (lift.remaining & asked_effects).is_empty()));
        }
        match (subject.script, subject.files.get(part)) {
            (Some(script), _) => self.cover_step(subject, script, part),
            (None, Some((_, location))) => by_rule(self.0.file(subject.tool, location, subject.site)),
            (None, None) => by_rule(self.0.whole(subject)),
        }
    }

    fn cover_step(&self, subject: &Subject, script: &Script, part: usize) -> Cover<'_> {
        match (self.0.step(subject, script, part), self.0.whole(subject)) {
            (Claim::Write(tool, location), _) => {
                self.0.file(tool, &location, subject.site).map_or(Cover::No, Cover::Rule)
            }
            (_, Some(rule)) => Cover::Rule(rule),
            (Claim::Command(Cover::Rule(_)), None) if outgrows_its_rules(&self.0, subject, script, part) => Cover::No,
            (Claim::Command(cover), None) => cover,
        }
    }
}

/// Each part of a call that the policy does not allow by itself, and the effects that it asks for there.
pub(crate) fn asked(verdict: &Verdict, subject: &Subject) -> Vec<(usize, Effects)> {
    let count = subject.impacts().len();
    let is_cited = |at: &usize| subject.script.is_some_and(|script| script.steps[*at].citation.is_some());
    let own: Vec<usize> = (0..count).filter(|at| !is_cited(at)).collect();
    // A verdict has a part for each step or file of the call itself, or else none. A step of a script has one only if
    // it matters.
    let (cited, parts): (Vec<&Part>, Vec<&Part>) = verdict.parts.iter().partition(|part| part.source.is_some());
    if parts.len() != own.len() {
        return (0..count).map(|at| (at, verdict.asked_effects)).collect();
    }
    let cited =
        cited.into_iter().filter_map(|part| Some((part.source.as_ref()?.step, part))).filter(|(at, _)| *at < count);
    let parts = own.into_iter().zip(parts).chain(cited);
    parts.filter(|(_, part)| part.decision != Decision::Allow).map(|(at, part)| (at, part.asked_effects)).collect()
}
