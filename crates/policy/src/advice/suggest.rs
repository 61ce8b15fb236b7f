//! Rules that would answer an ask, and calls like it.

use super::reach::fixed_words;
use crate::call::{Call, Facts};
use crate::effect::Effect;
use crate::families::{Kind, ToolRole};
use crate::hints::{Width, WidthKind};
use crate::lifting::destination;
use crate::matching::{Claim, Cover, Grants};
use crate::paths::{Location, Site, beneath, is_real};
use crate::rules::{CommandForm, DATABASE};
use crate::shell::{Action, Input, Script};
use crate::standing::{Standings, asked};
use crate::subject::Subject;
use crate::verdict::Verdict;

/// Nobody reads more rules than this on a card, or a longer one.
const MAX_SUGGESTED: usize = 12;
const MAX_LENGTH: usize = 1000;

/// The ways to stop being asked about this call, narrowest first.
pub fn suggest_widths(call: &Call, facts: &Facts, verdict: &Verdict) -> Vec<Width> {
    let widths =
        [WidthKind::Command, WidthKind::Form].map(|kind| Width { kind, rules: rules_of(kind, call, facts, verdict) });
    let mut widths: Vec<Width> = widths.into_iter().filter(|width| !width.rules.is_empty()).collect();
    widths.dedup_by(|wider, narrower| wider.rules == narrower.rules);
    widths
}

/// The most useful tool rules that together would answer this ask, or none if no rules could.
///
/// A rule ends in `*` only where the words before it settle what the command does. For a program that runs any code
/// or destroys, and for one that Sayso does not know, it is the exact command.
pub fn suggest_rules(call: &Call, facts: &Facts, verdict: &Verdict) -> Vec<String> {
    suggest_widths(call, facts, verdict).pop().map(|width| width.rules).unwrap_or_default()
}

fn rules_of(kind: WidthKind, call: &Call, facts: &Facts, verdict: &Verdict) -> Vec<String> {
    if !verdict.routine {
        return Vec::new();
    }
    let answers = |rules: &Vec<String>| {
        let is_readable = rules.len() <= MAX_SUGGESTED && rules.iter().all(|rule| rule.len() <= MAX_LENGTH);
        is_readable && Standings::new(rules).is_ok_and(|standings| standings.answer(call, facts, verdict).is_some())
    };
    let widely = kind == WidthKind::Form;
    let by_parts = Subject::inspect(call, facts, &verdict.catalogue, |subject| {
        let mut rules = match subject.script {
            Some(script) => for_script(subject, script, verdict, widely),
            None => for_tool(subject, verdict, widely),
        }?;
        let mut seen = std::collections::HashSet::new();
        rules.retain(|rule| seen.insert(rule.clone()));
        Some(rules)
    });
    let as_text = || {
        // In a rule for one simple command, a `*` would be a wildcard.
        let is_only_text = |command: &&str| {
            !command.contains('*') || matches!(CommandForm::parse(command), Ok(CommandForm::Compound(_)))
        };
        call.command().filter(is_only_text).filter(|_| !widely).map(|command| vec![format!("Bash({})", command.trim())])
    };
    by_parts.filter(answers).or_else(|| as_text().filter(answers)).unwrap_or_default()
}

fn for_tool(subject: &Subject, verdict: &Verdict, widely: bool) -> Option<Vec<String>> {
    let (tool, hosts) = (subject.tool, subject.call.hosts());
    let rules = match tool.kind {
        Kind::Read | Kind::Edit if !subject.files.is_empty() => {
            let name = if tool.kind == Kind::Read { "Read" } else { "Edit" };
            let rules = asked(verdict, subject)
                .into_iter()
                .map(|(part, _)| for_path(name, &subject.files[part].1, subject.site, widely));
            return Some(rules.collect::<Option<Vec<_>>>()?.concat());
        }
        // Either would allow every edit, or any text to a running shell.
        Kind::Edit => return None,
        _ if tool.has_role(ToolRole::Types) => return None,
        _ if !hosts.is_empty() => {
            hosts.into_iter().map(|host| Some(format!("WebFetch(domain:{})", host?))).collect::<Option<_>>()?
        }
        _ => vec![match subject.name() {
            Some(name) => format!("{}({})", tool.name, name.split_whitespace().next()?),
            None => tool.name.to_owned(),
        }],
    };
    Some(rules).filter(|rules| !rules.iter().any(|rule| rule.contains('*')))
}

/// With `widely`, a file in one of the project's ordinary directories stands for that directory.
fn for_path(tool: &str, location: &Location, site: &Site, widely: bool) -> Option<Vec<String>> {
    let escaped = |path: &str| {
        path.chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c])).collect::<String>()
    };
    let rule = |path: &String| {
        let inside = site.roots().iter().filter_map(|root| beneath(root, path)).min_by_key(|rest| rest.len());
        let pattern = match inside.map(|rest| (rest, rest.rsplit_once('/').unwrap_or_default().0)) {
            Some(("", _)) => "/**".to_owned(),
            Some((_, directory)) if widely && !directory.is_empty() && !directory.contains("/.") => {
                escaped(directory) + "/**"
            }
            Some((rest, _)) => escaped(rest),
            None if is_real(path) && path.matches('/').count() > 1 => format!("/{}", escaped(path)),
            None => return None,
        };
        (pattern != "/**" || tool == "Read").then(|| format!("{tool}({pattern})"))
    };
    location.forms.iter().map(rule).collect::<Option<_>>().filter(|_| !location.uncertain)
}

fn for_script(subject: &Subject, script: &Script, verdict: &Verdict, widely: bool) -> Option<Vec<String>> {
    let (mut rules, mut harmless) = (Vec::new(), None);
    let no_rules = Grants::default();
    let for_step = |index: usize| {
        let by_effects = !verdict.asked_effects.is_empty();
        for_run(script, index, widely.then(|| fixed_words(script, index, subject.impacts(), by_effects)).flatten())
    };
    for (index, asked_effects) in asked(verdict, subject) {
        let step = &script.steps[index];
        // A host is the narrowest thing to allow of a database. Other branches are wider than one push.
        if let Some((kind, name)) = destination(subject, script, index).filter(|(kind, _)| widely || *kind == DATABASE)
            && asked_effects.contains(Effect::Publish)
        {
            rules.push(format!("{kind}({name})"));
            continue;
        }
        match (&step.action, no_rules.step(subject, script, index)) {
            _ if step.delegated && !asked_effects.is_empty() => rules.push(for_step(script.owner(index))?),
            (_, Claim::Write(tool, location)) => {
                let is_patch = tool.has_role(ToolRole::Patches);
                rules.extend(for_path(
                    if is_patch { "Edit" } else { "Write" },
                    &location,
                    subject.site,
                    is_patch && widely,
                )?);
            }
            (Action::Run(_), Claim::Command(cover)) if cover == Cover::No || !asked_effects.is_empty() => {
                rules.push(for_step(index)?)
            }
            (Action::Run(_), Claim::Command(Cover::Harmless)) => harmless = harmless.or(Some(index)),
            (Action::Opaque(_), Claim::Command(Cover::No)) => return None,
            (Action::Run(_) | Action::Read { .. } | Action::Write { .. } | Action::Opaque(_), _) => {}
        }
    }
    if rules.is_empty() { Some(vec![for_step(harmless?)?]) } else { Some(rules) }
}

/// The rule that fixes so many of a step's words, or else all of them.
fn for_run(script: &Script, step: usize, fixed: Option<usize>) -> Option<String> {
    let Action::Run(run) = &script.steps[step].action else { return None };
    // A program that Sayso does not know may take its input for code too.
    let may_obey = run.program.is_none() && run.input != Input::Nothing;
    if may_obey || script.is_fed_code(step) {
        return None;
    }
    let argv = script.argv(run);
    let words = script.risky_environment(run).chain(argv.get(..fixed.unwrap_or(argv.len()))?);
    let words: Vec<String> = words.map(|word| word.known().map(quote)).collect::<Option<_>>()?;
    Some(format!("Bash({}{})", words.join(" "), if fixed.is_some() { " *" } else { "" }))
}

/// A word as a rule spells it. A `*` is escaped, since even in quotes it would be a wildcard.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=@%+,:~[]".contains(c);
    let mut quoted = String::new();
    for piece in word.split_inclusive(['*', '\\', '\'']) {
        let text = piece.trim_end_matches(['*', '\\', '\'']);
        let mark = if text.chars().all(is_plain) { "" } else { "'" };
        quoted.extend([mark, text, mark, if text.len() < piece.len() { "\\" } else { "" }, &piece[text.len()..]]);
    }
    if word.is_empty() { "''".into() } else { quoted }
}
