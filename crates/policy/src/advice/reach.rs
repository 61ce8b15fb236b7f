//! How much a rule allows when it ends in `*`. Suggestions and the linter go by this; verdicts do not.

use crate::catalogue::{Catalogue, Form, Inside, Reader, Reading, WordRole, WrapperRole};
use crate::effect::{Effect, Effects};
use crate::effects::Impact;
use crate::shell::{Action, Script};
use crate::word::Word;

/// Whether more words after these could make the program run any code. `arguments` are those that a rule fixes.
/// With `sees_inside`, the command of a wrapper such as `xargs` needs a rule of its own.
pub(super) fn runs_any_code(program: &str, arguments: &[String], sees_inside: bool, catalogue: &Catalogue) -> bool {
    let Some(record) = catalogue.program(program) else { return false };
    let interprets = |name: &str| catalogue.program(name).is_some_and(|record| record.interprets);
    let operands: Vec<&str> = arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    let wrapper = record.wraps.as_ref().filter(|wrapper| !sees_inside || wrapper.role == WrapperRole::Runner);
    let by_wrapping = wrapper.is_some_and(|wrapper| {
        let mut command = operands.iter().skip_while(|word| wrapper.subcommands.has(word)).skip(wrapper.operands);
        let is_open =
            wrapper.subcommands.is_empty() || operands.first().is_none_or(|word| wrapper.subcommands.has(word));
        is_open && command.next().is_none_or(|inner| interprets(inner) && command.next().is_none())
    });
    let words: Vec<Word> = arguments.iter().map(|word| Word::literal(&**word, 0..0)).collect();
    let reading = Reading::of(record, &words);
    let by_subcommand =
        !record.form.commands.is_empty() && reading.operands().next().is_none() && reading.form.runs_commands();
    let by_finding = record.reader == Some(Reader::Find) && !sees_inside;
    by_wrapping || by_subcommand || (operands.is_empty() && (record.interprets || by_finding))
}

/// How many of a step's words a rule must fix before its `*`. `None` if it must fix them all.
///
/// With `by_effects`, the policy asks about the harmful effects that a rule does not show, so the rule can be wider.
pub(super) fn fixed_words(script: &Script, step: usize, impacts: &[Impact], by_effects: bool) -> Option<usize> {
    let Action::Run(run) = &script.steps.get(step)?.action else { return None };
    let (reading, own) = (script.reading(run)?, run.own_end - run.words.start);
    let inner = || fixed_words(script, step + 1, impacts, by_effects);
    if own < run.words.len() {
        let wrapper = reading.program.wraps.as_ref()?;
        return match wrapper.role {
            WrapperRole::Runner if wrapper.fillers.has(&script.word(run.own_end).text) => None,
            WrapperRole::Runner => Some(own + inner()?),
            // What `xargs` runs needs a rule of its own.
            WrapperRole::Both | WrapperRole::Transparent => wrapper.fills.then_some(own + 1),
        };
    }
    let widened = match by_effects {
        true => Effects::ORDINARY | Effect::Publish,
        false => Effects::of(&[Effect::Read, Effect::Edit, Effect::Run]),
    };
    let in_files = script.with_delegates(step).filter(|at| script.steps[*at].citation.is_some());
    let effects = in_files.fold(impacts[step].effects, |all, at| all | impacts[at].effects);
    if !(effects - widened).is_empty() || reading.inside() != Inside::ThisMachine || reading.is_help {
        return None;
    }
    let started = reading
        .values
        .iter()
        .find(|value| value.role.is_command() || matches!(value.role, WordRole::Script | WordRole::Task));
    match started {
        Some(value) if value.role == WordRole::Command => Some(1 + value.at + inner()?),
        // More words after a target could be more targets.
        Some(value)
            if value.role == WordRole::Task && !by_effects && reading.form.operands.last() == Some(&WordRole::Task) =>
        {
            None
        }
        Some(value) if value.role == WordRole::ScriptOrProgram && is_known_program(script, step + 1) => {
            Some(1 + value.at + inner()?)
        }
        Some(value) if matches!(value.role, WordRole::Shell | WordRole::ShellWords) => None,
        Some(value) => Some(2 + value.at),
        None => is_settled(reading.form, by_effects).then_some(1 + reading.named_by),
    }
}

fn is_known_program(script: &Script, step: usize) -> bool {
    script
        .steps
        .get(step)
        .is_some_and(|step| matches!(&step.action, Action::Run(run) if step.delegated && step.citation.is_none() && run.program.is_some()))
}

/// Whether a form's name says what it does, whatever operands follow.
fn is_settled(form: &Form, by_effects: bool) -> bool {
    let is_plain = |role: WordRole| match role {
        _ if role.is_code() => false,
        WordRole::Task | WordRole::Script => false,
        WordRole::Word | WordRole::Text | WordRole::Shown | WordRole::Name | WordRole::List | WordRole::Read => true,
        // A formatter's operands are the project's files.
        WordRole::Write if form.effects.contains(Effect::Run) => true,
        _ => by_effects,
    };
    form.commands.is_empty() && form.input.is_none_or(is_plain) && form.operand_roles().all(is_plain)
}
