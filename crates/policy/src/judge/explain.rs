//! Builds the verdict from the layers' findings: its parts, its effects and its reason.

use std::borrow::Cow;

use super::reason::Piece;
use super::tally::{Finding, Tally};
use super::{Engine, reason};
use crate::effect::{Effect, Effects};
use crate::paths::beneath;
use crate::shell::{Action, MAX_COMMAND};
use crate::subject::Subject;
use crate::text::visible;
use crate::verdict::{Code, Decision, Part, PartSource, Verdict};

/// The most text that a verdict's parts hold together, beyond which each is cut short.
const MAX_PART_TEXT: usize = 2 * MAX_COMMAND;

impl Engine {
    /// `finding` is the one that decides.
    pub(super) fn explain(&self, finding: &Finding, subject: &Subject, tally: &Tally) -> Verdict {
        let tool = match (finding.part, subject.script) {
            (Some(part), Some(script)) if let Action::Write { tool, .. } = script.steps[part].action => tool,
            _ => subject.tool.name,
        };
        let index = finding.part.unwrap_or(0);
        let does = finding.effect.map(|effect| subject.impacts()[index].words_for(effect));
        // The reason names the confined program, since the agent did not make this request.
        let reached_by = subject.site.facts.reached_by.as_deref().filter(|_| finding.code == Code::NewHost);
        let wish = reached_by.map(|program| reason::wish(program, subject));
        let is_asked = finding.decision == Decision::Ask;
        let mut verdict =
            self.verdict(finding, tool, &piece(subject, finding.part), wish.as_deref().or(does.as_deref()));
        let no_sandbox = subject.site.facts.no_sandbox.as_deref();
        verdict.reason.extend(finding.obstacle.map(|obstacle| reason::unconfined(obstacle, no_sandbox)));
        Verdict {
            parts: parts(subject, tally),
            routine: is_asked && tally.routine,
            asked_effects: if is_asked { tally.asked_effects } else { Effects::NONE },
            confinement: tally.confinement.clone().filter(|_| finding.decision != Decision::Deny),
            stake: wish,
            ..verdict
        }
    }

    /// `piece` is what the finding is about, and `does` is its effect in words.
    pub(super) fn verdict(&self, finding: &Finding, tool: &str, piece: &Piece, does: Option<&str>) -> Verdict {
        let mut reason = reason::of(finding, self.title, tool, piece, does.unwrap_or_default());
        let notes = &self.policy.notes;
        if let Some(note) = finding.rule.and_then(|rule| notes.get(rule).or(notes.get(rule.trim()))) {
            reason.extend([" Note: ", &visible(note)]);
        }
        Verdict {
            rule: finding.rule.map(str::to_owned),
            layer: finding.layer,
            ..Verdict::new(finding.decision, finding.code, reason)
        }
    }
}

/// Adds the call's effects to a verdict, and a sentence on the most serious one.
pub(super) fn with_effects(verdict: Verdict, subject: &Subject) -> Verdict {
    let impacts = subject.impacts();
    let effects = impacts.iter().fold(Effects::NONE, |all, impact| all | impact.effects);
    let most_serious = effects.most_serious().unwrap_or(Effect::Read);
    let stake = match impacts.iter().position(|impact| impact.effects.contains(most_serious)) {
        Some(index) if most_serious != Effect::Read => {
            reason::stake(&piece(subject, subject.part(index)), &impacts[index].words_for(most_serious), subject)
        }
        Some(_) | None => reason::ONLY_READS.into(),
    };
    Verdict { effects: effects | most_serious, stake: verdict.stake.or(Some(stake)), ..verdict }
}

/// A part of a call as a person should see it, or else the whole.
fn text_of<'s>(subject: &'s Subject, part: Option<usize>) -> Cow<'s, str> {
    match (subject.script, subject.command, part) {
        (Some(script), Some(command), Some(part)) => script.text(&script.steps[part], command),
        _ => {
            let file = subject.files.get(part.unwrap_or(0)).map(|(path, _)| &**path);
            subject.command.or(file).or(subject.call.text("url")).unwrap_or(subject.tool.name).into()
        }
    }
}

/// A part of a call, with the command that runs it if it is in a file.
fn piece<'s>(subject: &'s Subject, part: Option<usize>) -> Piece<'s> {
    let runner = subject
        .script
        .zip(part)
        .and_then(|(script, step)| Some((text_of(subject, Some(script.owner(step))), source_of(subject, step)?)));
    Piece { text: text_of(subject, part), runner }
}

fn source_of(subject: &Subject, step: usize) -> Option<PartSource> {
    let citation = subject.script?.steps[step].citation.as_ref()?;
    let file = &citation.excerpt.file;
    let file = beneath(subject.site.root(), file).map_or(&**file, |rest| rest.trim_start_matches('/'));
    Some(PartSource { file: file.to_owned(), line: citation.line(), step })
}

/// One part for each step of a command, or for each file if there are several.
///
/// A script may have thousands of steps, so its ordinary ones only add their effects to the step that runs it.
fn parts(subject: &Subject, tally: &Tally) -> Vec<Part> {
    let count = match subject.script {
        Some(script) => script.steps.len(),
        None if subject.files.len() > 1 => subject.files.len(),
        None => 0,
    };
    let (mut parts, mut room, mut runner) = (Vec::<Part>::new(), MAX_PART_TEXT, 0);
    for index in 0..count {
        let effects = subject.impacts()[index].effects;
        let step = subject.script.map(|script| &script.steps[index]);
        let (Finding { decision, code, rule, layer, .. }, asked_effects) = tally.part(index);
        if step.is_none_or(|step| step.citation.is_none()) {
            runner = parts.len();
        } else if effects.are_ordinary() && !tally.objects_to(index) {
            if !effects.is_empty() {
                parts[runner].effects = (parts[runner].effects - Effect::Read) | effects;
            }
            continue;
        }
        let text = text_of(subject, Some(index));
        let left = room.checked_sub(text.len());
        room = left.unwrap_or(room);
        parts.push(Part {
            text: if left.is_some() { text.into_owned() } else { "…".into() },
            span: step.map(|step| step.span.clone()),
            source: source_of(subject, index),
            decision,
            code,
            rule: rule.map(str::to_owned),
            layer,
            effects,
            asked_effects,
        });
    }
    parts
}
