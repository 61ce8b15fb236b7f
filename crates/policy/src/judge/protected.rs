//! Asks about the calls by which an agent could change its own limits.

use std::cell::LazyCell;

use super::tally::{Finding, Tally};
use crate::effect::Effect;
use crate::families::Kind;
use crate::paths::Location;
use crate::protected::{is_marked, is_protected, mentions_one, shares_a_name};
use crate::shell::{Action, Doubt, Need, Run, Script};
use crate::subject::Subject;
use crate::verdict::{Code, Decision};
use crate::word::Word;

/// Subcommands of `sayso` that change nothing.
const SAYSO_READERS: [&str; 4] = ["check", "log", "help", "completions"];

/// Where Sayso keeps its data unless it is told otherwise.
const OWN_DIRECTORIES: [&str; 4] =
    ["~/.sayso", "~/.config/sayso", "~/.local/share/sayso", "~/Library/Application Support/sayso"];

pub(super) fn judge(subject: &Subject, tally: &mut Tally) {
    let asks = Finding { decision: Decision::Ask, code: Code::ProtectedFile, ..Finding::ALLOWED };
    let site = subject.site;
    let own = LazyCell::new(|| site.all(site.facts.protected.iter().map(String::as_str).chain(OWN_DIRECTORIES)));
    let protects =
        |location: &Location| location.forms.iter().any(|path| is_protected(path, location.glob, &own, site));
    for (part, (_, location)) in subject.files.iter().enumerate() {
        if subject.tool.kind == Kind::Edit && protects(location) {
            tally.add(asks.about(part));
        }
    }
    if subject.paths_in_fields.iter().any(protects) {
        tally.add(asks);
    }
    let (Some(script), Some(command)) = (subject.script, subject.command) else { return };
    // Most commands mention no protected name, and a text search for one is cheaper than resolving every word.
    let named = &site.facts.protected;
    let is_near = |path: &str| is_marked(path) || shares_a_name(path, named);
    let mut searched = None;
    let feeds_one =
        LazyCell::new(|| command.split_once("<<").is_some_and(|(_, document)| mentions_one(document, named)));
    let is_linked = !site.facts.real_paths.is_empty();
    for (part, step) in script.steps.iter().enumerate() {
        let names_one = || {
            let (mut found, near) = (false, is_linked || script.directories(step, site).flatten().any(is_near));
            subject.each_mention(script, step, |word, text, _| {
                let suspect = near || word.known().is_none() || is_marked(text) || shares_a_name(text, named);
                found = found || (suspect && protects(&site.locate_word(word, text, script.directories(step, site))));
            });
            found
        };
        let touches = match &step.action {
            Action::Write { .. } | Action::Read { held: true, .. } => names_one(),
            Action::Run(run) => {
                changes_files(subject, script, run, part)
                    && (names_one() || is_own_business(script, run, named, &feeds_one))
            }
            Action::Opaque(_) if step.citation.is_some() => false,
            Action::Opaque(Doubt::Syntax | Doubt::NotBash | Doubt::Script) => {
                // The steps of one quoted script share its span, which is searched once.
                searched.replace(&step.span) != Some(&step.span) && mentions_one(&command[step.span.clone()], named)
            }
            Action::Opaque(_) | Action::Read { held: false, .. } => false,
        };
        if touches {
            tally.add(asks.about(part));
        }
    }
}

fn changes_files(subject: &Subject, script: &Script, run: &Run, part: usize) -> bool {
    // An option may still write a file or start a program, as `git diff --output` and `rg --pre` do.
    let is_plain = || {
        let impact = &subject.impacts()[part];
        impact.changed.is_empty() && !impact.runs_code && (impact.hidden - Effect::Secret).is_empty()
    };
    let spares = script
        .argv(run)
        .first()
        .is_some_and(|word| word.known().is_some() && word.program().as_deref() == word.known())
        && script.reading(run).is_some_and(|reading| reading.form.spares_operands)
        && is_plain();
    !spares || script.risky_environment(run).next().is_some()
}

/// Whether a command administers Sayso, or gives an interpreter code that names a protected file.
/// `feeds_one` is true if a here-document names a protected file.
fn is_own_business(
    script: &Script,
    run: &Run,
    named: &[String],
    feeds_one: &LazyCell<bool, impl FnOnce() -> bool>,
) -> bool {
    let Some(program) = script.argv(run).first().and_then(Word::program) else { return false };
    let arguments = script.arguments(run);
    if program == "sayso" {
        let only_reads = |word: &Word| {
            word.known().is_some_and(|text| {
                SAYSO_READERS.contains(&text) || matches!(text, "-h" | "--help" | "-V" | "--version")
            })
        };
        return !arguments.first().is_none_or(only_reads);
    }
    let is_fed_one = || arguments.iter().all(|word| word.is("-")) && **feeds_one;
    let names_one = |word: &Word| word.text.contains(['(', ' ']) && mentions_one(&word.text, named);
    let interprets = run.need == Need::Rule && run.record().is_some_and(|record| record.interprets);
    interprets && (is_fed_one() || arguments.iter().any(names_one))
}
