//! What is said under a control: the linter's findings, and the setting that stops a rule from working.

use std::collections::BTreeMap;

use leptos::prelude::*;
use sayso_policy::{Call, Code, Decision, Engine, Facts, Kind, Layer, Lint, Policy, Verdict, lint_under};

use super::action::{EditorAction, ActionButton};
use super::lines::{lists_of, looks_like_tool_rule};
use super::trial;
use crate::ui::parts::{self, Html, Reason, count, decision_in_words};

/// Each keystroke tries this many rules of a list. New ones are typed at its end.
const MOST_TRIED: usize = 200;
/// More advice than this on one key would bury the form.
const MOST_SHOWN: usize = 8;

pub(super) struct Advice {
    /// The key of the control that it goes under.
    key: String,
    message: String,
    /// A rule to use instead, and the action that puts it there.
    fix: Option<(String, EditorAction)>,
}

impl From<Lint> for Advice {
    fn from(Lint { key, rule, message, fix, .. }: Lint) -> Self {
        let fix =
            key.parse().ok().zip(rule).zip(fix).map(|((list, old), new)| (new.clone(), EditorAction::Fix(list, old, new)));
        let in_box = Decision::ALL.iter().find(|decision| lists_of(**decision).iter().any(|list| list.as_str() == key));
        Self { key: in_box.map_or(key, Decision::to_string), message, fix }
    }
}

/// The list items to show under each control.
pub(super) fn by_key(all: Vec<Advice>) -> BTreeMap<String, Html> {
    let mut groups = BTreeMap::<String, Vec<Advice>>::new();
    all.into_iter().for_each(|advice| groups.entry(advice.key.clone()).or_default().push(advice));
    let item = |Advice { message, fix, .. }| {
        let fix = fix.map(|(text, action)| view! { <ActionButton action>"Use "<parts::Code text /></ActionButton> });
        view! { <li><Reason text=message />{fix}</li> }
    };
    let items = |group: Vec<Advice>| {
        let more = (group.len() > MOST_SHOWN).then(|| format!("And {} more. “sayso check --lint” lists the linter’s.", group.len() - MOST_SHOWN));
        Html::of((group.into_iter().take(MOST_SHOWN).map(item).collect_view(), more.map(|text| view! { <li>{text}</li> })))
    };
    groups.into_iter().map(|(key, group)| (key, items(group))).collect()
}

/// `engine` is that of `policy` under the baseline.
pub(super) fn advise(policy: &Policy, baseline: &Policy, engine: &Engine, facts: &Facts) -> Vec<Advice> {
    let lints = lint_under(policy, baseline);
    let mut advice = Vec::new();
    for &decision in Decision::ALL {
        let rules =
            lists_of(decision).into_iter().flat_map(|list| policy.list(list).iter().rev().take(MOST_TRIED).rev());
        let unflawed: Vec<_> = rules.filter(|rule| lints.iter().all(|lint| lint.rule.as_ref() != Some(rule))).collect();
        let messages = stopped(&unflawed, decision, engine, facts)
            .into_iter()
            .chain(unflawed.iter().filter_map(|rule| unknown_tool(rule)));
        advice.extend(messages.map(|message| Advice { key: decision.to_string(), message, fix: None }));
    }
    lints.into_iter().map(Advice::from).chain(advice).collect()
}

/// Tries the plainest call that each rule is about. Rules that one setting overrules are told together.
fn stopped(rules: &[&String], wanted: Decision, engine: &Engine, facts: &Facts) -> Vec<String> {
    let mut causes: Vec<(String, Vec<&str>)> = Vec::new();
    for rule in rules {
        let Some(verdict) = plainest_call(rule).map(|call| engine.judge(&call, facts)) else { continue };
        let Some(cause) = setting(&verdict).filter(|_| verdict.decision > wanted) else { continue };
        let cause = format!("{}: {cause}", decision_in_words(verdict.decision));
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, rules)) => rules.push(rule),
            None => causes.push((cause, vec![rule])),
        }
    }
    let message = |(cause, rules): (String, Vec<&str>)| {
        let others =
            if rules.len() > 1 { format!(" and {}", count(rules.len() - 1, "more rule")) } else { String::new() };
        format!("Calls that match `{}`{others} would still be {cause}.", rules[0])
    };
    causes.into_iter().map(message).collect()
}

/// For a rule about commands, the command with nothing for its last `*`. For any other, its tool with no input.
fn plainest_call(rule: &str) -> Option<Call> {
    let (tool, pattern) = match rule.split_once('(') {
        _ if !looks_like_tool_rule(rule) => ("Bash", rule),
        Some((tool, rest)) => (tool, rest.strip_suffix(')')?),
        None => (rule, ""),
    };
    let command = pattern.strip_suffix(" *").or_else(|| pattern.strip_suffix(":*")).unwrap_or(pattern);
    match Kind::of(tool) {
        Kind::Command if command.is_empty() || command.contains('*') => None,
        Kind::Command => trial::call(tool, command).ok(),
        _ => trial::call(tool, "").ok().filter(|_| pattern.is_empty() || !tool.contains('*')),
    }
}

/// The setting behind a verdict, if it is one that holds for every call of the rule.
fn setting(verdict: &Verdict) -> Option<String> {
    let place = verdict.layer?.in_words();
    let is_command = !verdict.parts.is_empty();
    Some(match (verdict.code, &verdict.rule) {
        (Code::Approve, _) => format!("`approve` is on in {place}"),
        (Code::ReadOnly, _) => format!("`mode` is `read_only` in {place}"),
        (Code::ToolNotListed, _) => format!("`tools` leaves the tool out in {place}"),
        (Code::ShellSyntax, _) => format!("`shell` is false in {place}"),
        (Code::NotAllowed, _) => format!("`mode` is `allow_list` in {place}, and no command rule lists them"),
        (Code::DenyRule | Code::AskRule, Some(rule)) => format!("the rule `{rule}` in {place} comes first"),
        (Code::Effect, _) if is_command && verdict.layer == Some(Layer::Baseline) => {
            "the baseline decides their effect".to_owned()
        }
        (Code::Effect, _) if is_command => {
            format!("`effects` decides them in {place}. A rule written `Bash(..)` lifts what its words show")
        }
        (Code::DefaultMode, _) if is_command => {
            format!("`permissions.defaultMode` decides them in {place}. A rule written `Bash(..)` comes before it")
        }
        _ => return None,
    })
}

/// A capitalised word is taken for a tool, though it may be a program such as `Rscript`.
fn unknown_tool(rule: &str) -> Option<String> {
    let is_word = rule.starts_with(char::is_uppercase) && rule.chars().all(char::is_alphanumeric);
    (is_word && Kind::of(rule) == Kind::Unknown && trial::known_tools().all(|tool| tool != rule))
        .then(|| format!("`{rule}` is read as a tool’s name. For a program, write `{rule} *`."))
}
