//! An allow rule lifts only the effects that its own words show, so a broad rule stays safe.

use crate::catalogue::WordRole;
use crate::effect::{Effect, Effects};
use crate::effects::{self, Impact, Place};
use crate::families::Kind;
use crate::matching::Grants;
use crate::paths::{Location, Site};
use crate::rules::{CommandForm, DATABASE, Form, OTHER_BRANCHES, PUSH, Phrase, ToolRule};
use crate::shell::{Action, Script};
use crate::subject::Subject;
use crate::tools::Tool;
use crate::word::Word;

/// What allow rules make of one part of a call.
pub(crate) struct Lift<'r> {
    /// A rule that matches the part.
    pub rule: Option<&'r str>,
    /// The effects that no such rule shows.
    pub remaining: Effects,
}

/// `allowed` are the effects that need no rule.
pub(crate) fn lift<'r>(grants: &'r Grants, subject: &Subject, part: usize, allowed: Effects) -> Lift<'r> {
    let impact = &subject.impacts()[part];
    if grants.is_empty() {
        return Lift { rule: None, remaining: impact.effects };
    } else if let Some(rule) = grants.text(subject) {
        return Lift { rule: Some(rule), remaining: Effects::NONE };
    }
    let Some(script) = subject.script else {
        return match subject.files.get(part) {
            Some((_, location)) => of_file(grants, subject.tool, location, impact, subject.site),
            None => of_tool(grants, subject, impact),
        };
    };
    let step = &script.steps[part];
    let mut lift = match &step.action {
        Action::Write { target, tool } if !step.delegated => {
            return of_file(grants, Tool::named(tool), &subject.locate(script, step, *target), impact, subject.site);
        }
        Action::Read { source, .. } if !step.delegated => {
            return of_file(grants, Tool::READ_FILE, &subject.locate(script, step, *source), impact, subject.site);
        }
        _ => of_command(grants, subject, script, part, allowed),
    };
    let is_granted = |file: &Location| {
        Place::of(file, subject.site) <= Place::Project
            || shows_place(grants.path(Tool::WRITE_FILE, file, subject.site), file, subject.site)
    };
    if lift.remaining.contains(Effect::System) && !impact.is_system_anyway && impact.locations().all(is_granted) {
        lift.remaining = lift.remaining - Effect::System;
        lift.rule =
            lift.rule.or_else(|| impact.locations().find_map(|file| grants.path(Tool::WRITE_FILE, file, subject.site)));
    }
    if let Some((kind, name)) = destination(subject, script, part)
        && let Some(rule) = grants.destination(kind, name)
    {
        // Confined code could not reach the database, so the rule lifts `run` too.
        return Lift { rule: Some(rule), remaining: lift.remaining - Effect::Publish - Effect::Run };
    }
    if lift.remaining == Effect::Secret.into()
        && let Some(rule) = rule_for_credentials(grants, subject, script, part)
    {
        return Lift { rule: Some(rule), remaining: Effects::NONE };
    }
    lift
}

/// The kind and the name of the destination that makes a step `publish`, if a rule can allow that destination.
pub(crate) fn destination<'s>(subject: &'s Subject, script: &Script, part: usize) -> Option<(&'static str, &'s str)> {
    if let Some(host) = &subject.impacts()[part].database {
        return Some((DATABASE, host));
    }
    let step = &script.steps[part];
    let is_the_push =
        !step.delegated && matches!(script.words_of(step), [git, push, ..] if git.is("git") && push.is("push"));
    (is_the_push && subject.site.facts.destinations.spares_default_branch).then_some((PUSH, OTHER_BRANCHES))
}

/// The `Read(..)` rule that names the credentials which a step reads, if reading them is all that makes it `secret`.
fn rule_for_credentials<'r>(grants: &'r Grants, subject: &Subject, script: &Script, part: usize) -> Option<&'r str> {
    let (step, site) = (&script.steps[part], subject.site);
    let Action::Run(run) = &step.action else { return None };
    let reading =
        script.reading(run).filter(|_| step.is_here() && subject.impacts()[part].effects == Effect::Secret.into())?;
    let is_plain = |role: WordRole| role == WordRole::Read || role == WordRole::Sed || !role.can_harm();
    let only_reads = !reading.form.effects.contains(Effect::Secret)
        && reading.outcomes.iter().all(|outcome| !outcome.adds.contains(Effect::Secret) && outcome.becomes.is_none())
        && reading.values.iter().all(|value| is_plain(value.role) && value.word.known().is_some());
    let files = reading.with_role(WordRole::Read).filter(|_| only_reads);
    let files = files.map(|file| site.locate_word(&file.word, &file.word.text, script.directories(step, site)));
    let credentials = files.filter(|file| file.forms.iter().any(|path| effects::is_credential(path, site)));
    credentials.map(|file| naming_rule(grants, Tool::READ_FILE, &file, site)).reduce(|all, rule| rule.and(all))?
}

/// The rule that allows a file of credentials by naming it. `Read(.env)` does, and `Read(~/**)` does not.
fn naming_rule<'r>(grants: &'r Grants, tool: Tool, file: &Location, site: &Site) -> Option<&'r str> {
    let names_one = |rule: &str| pattern_of(rule).is_some_and(|pattern| effects::names_a_credential(&pattern, site));
    grants.path_among(tool, file, site, names_one)
}

/// A rule that names a tool lifts every effect of its calls except `secret`.
fn of_tool<'r>(grants: &'r Grants, subject: &Subject, impact: &Impact) -> Lift<'r> {
    let rule = grants.whole(subject);
    let is_named = rule.is_some_and(|rule| rule.trim() != "*");
    Lift { rule, remaining: if is_named { impact.effects & Effect::Secret } else { impact.effects } }
}

fn of_file<'r>(grants: &'r Grants, tool: Tool, file: &Location, impact: &Impact, site: &Site) -> Lift<'r> {
    let by_path = grants.path(tool, file, site);
    let rule = by_path.or_else(|| grants.name(tool));
    let mut shown = if tool.kind == Kind::Edit { Effects::from(Effect::Edit) } else { Effect::Read.into() };
    if shows_place(by_path, file, site) {
        shown |= Effect::System;
    }
    if impact.effects.contains(Effect::Secret) && naming_rule(grants, tool, file, site).is_some() {
        shown |= Effect::Secret;
    }
    Lift { rule, remaining: if rule.is_some() { impact.effects - shown } else { impact.effects } }
}

/// `Edit(/**)` is about the project's files, and not about git's own.
fn shows_place(rule: Option<&str>, file: &Location, site: &Site) -> bool {
    rule.is_some_and(|rule| Place::of(file, site) != Place::Repository || rule.contains(".git"))
}

fn pattern_of(rule: &str) -> Option<String> {
    ToolRule::parse(rule, false).ok().map(|rule| rule.inside)
}

fn of_command<'r>(grants: &'r Grants, subject: &Subject, script: &Script, part: usize, allowed: Effects) -> Lift<'r> {
    let impact = &subject.impacts()[part];
    // A rule for a runner also covers the command that the runner starts.
    let owner = script.owner(part);
    let rules = grants.rules_for(subject, script, owner);
    let Some(first) = rules.first() else { return Lift { rule: grants.whole(subject), remaining: impact.effects } };
    let is_in_project = || {
        script
            .directories(&script.steps[owner], subject.site)
            .all(|path| path.is_some_and(|path| subject.site.in_project(path)))
    };
    let mut shown = Effects::NONE;
    for phrase in rules.iter().filter_map(|rule| phrase_of(rule)) {
        if phrase.is_exact() && is_in_project() {
            return Lift { rule: Some(first), remaining: Effects::NONE };
        }
        shown |= shown_by(&phrase, subject.site);
    }
    // Naming a program lifts gaps in its record, but not the effects that a run-time word could add.
    if !(impact.hidden - shown - allowed).is_empty() {
        shown = shown - Effect::Unknown;
    } else if !impact.runs_code {
        shown |= Effect::Unknown;
    }
    Lift { rule: Some(first), remaining: impact.effects - shown }
}

/// Whether a step's options make it do much more than each rule that matches it seems to allow.
///
/// `git diff --output=FILE` does so under `Bash(git diff *)`. A rule whose own words are not harmless hides nothing.
pub(crate) fn outgrows_its_rules(grants: &Grants, subject: &Subject, script: &Script, step: usize) -> bool {
    let impacts = &subject.impacts()[script.with_delegates(step)];
    let added = impacts[1..].iter().fold(impacts[0].added, |added, impact| added | impact.effects);
    let outgrows = |phrase: Phrase| {
        let shown = shown_by(&phrase, subject.site);
        let starts_to_write = shown == Effect::Read.into() && added.contains(Effect::Edit);
        !phrase.is_exact() && shown.are_ordinary() && (!added.are_ordinary() || starts_to_write)
    };
    let could = !added.are_ordinary() || added.contains(Effect::Edit);
    could && grants.rules_for(subject, script, step).iter().all(|rule| phrase_of(rule).is_some_and(outgrows))
}

fn phrase_of(rule: &str) -> Option<Phrase> {
    ToolRule::parse(rule, false).ok()?.forms.into_iter().find_map(|form| match form {
        Form::Command(CommandForm::Simple(phrase)) => Some(phrase),
        _ => None,
    })
}

/// The effects of a rule's words as a command in the project's root, alone and with one plain operand more.
fn shown_by(phrase: &Phrase, site: &Site) -> Effects {
    const OPERAND: &str = "some-operand";
    let fixed = phrase.words.iter().map(|word| if phrase.is_wild(word) { word.replace('*', "") } else { word.clone() });
    let fixed: Vec<String> = fixed.filter(|word| !word.is_empty()).collect();
    // `make down *` stands for what that recipe does, but `make *` does not stand for the default target.
    let names_a_script = fixed.len() > 1 || fixed.iter().any(|word| word.contains('/'));
    let site = site.at_root();
    let effects_of = |more: Option<&str>| {
        let words = fixed.iter().map(String::as_str).chain(more);
        let words = words.map(|text| Word { home: text == "~" || text.starts_with("~/"), ..Word::literal(text, 0..0) });
        let script = Script::of_words(words.collect(), &site).unwrap_or_default();
        let impacts = effects::of_script(&script, &site).into_iter().zip(&script.steps);
        let shown = impacts.filter(|(_, step)| names_a_script || step.citation.is_none());
        shown.fold(Effects::NONE, |all, (impact, _)| all | impact.effects)
    };
    // A rule whose program is a pattern names none.
    match phrase.split().1.first() {
        Some(program) if program == "*" => Effects::NONE,
        _ => effects_of(None) | effects_of((!phrase.is_exact()).then_some(OPERAND)),
    }
}
