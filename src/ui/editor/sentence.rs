//! What a policy does, in one sentence.

use sayso_policy::{Decision, DefaultMode, Effect, Mode, Policy, Shell, Treatment};

use super::lines::lists_of;
use crate::ui::parts::{capitalised, count, listed};

/// What a project's policy does. It does not allow everything while the baseline holds anything back.
pub(in crate::ui) fn sentence_under(baseline: &Policy, policy: &Policy) -> String {
    if policy.allows_everything() && !baseline.allows_everything() {
        format!("Adds nothing to the baseline. The baseline: {}", sentence(baseline))
    } else {
        sentence(policy)
    }
}

fn sentence(policy: &Policy) -> String {
    if policy.allows_everything() {
        return "Allows everything, and only keeps the history.".to_owned();
    }
    let mut clauses = gates(policy);
    if policy.mode != Mode::ReadOnly {
        clauses.extend(effects(policy));
        clauses.extend(rest(policy, clauses.is_empty()));
    }
    format!("{}{}.", capitalised(&clauses.join("; ")), exceptions(policy))
}

/// The settings that speak before any effect or rule does.
fn gates(policy: &Policy) -> Vec<String> {
    let runs = policy.mode != Mode::ReadOnly;
    let clauses = [
        policy.tools.as_ref().map(|tools| format!("offers only {}", count(tools.len(), "tool"))),
        (!runs).then(|| "denies every command and edit".to_owned()),
        (policy.mode == Mode::AllowList).then(|| "denies commands that are not on its allow list".to_owned()),
        (runs && policy.has_list_in_force() && policy.shell == Shell::Off)
            .then(|| "denies commands with quotes or pipes".to_owned()),
        (runs && policy.approve).then(|| "asks before anything that edits, writes or runs".to_owned()),
    ];
    clauses.into_iter().flatten().collect()
}

/// A clause for each treatment that some effect has.
fn effects(policy: &Policy) -> Vec<String> {
    let never_asks = policy.permissions.default_mode == Some(DefaultMode::DontAsk);
    let (asks, without_sandbox) = if never_asks {
        (Treatment::Deny, " (with no sandbox, it denies)")
    } else {
        (Treatment::Ask, " (with no sandbox, it asks)")
    };
    let clause = |(treatment, verb, aside): (Treatment, &str, &str)| {
        let has_it = |set: Treatment| treatment == if set == Treatment::Ask { asks } else { set };
        let chosen = policy.effects.iter().filter(|(_, set)| has_it(**set));
        let doings: Vec<_> = chosen.map(|(effect, _)| doing(*effect).to_owned()).collect();
        // `approve` asks about every change already, so only a denial says more.
        let tells = !policy.approve || treatment == Treatment::Deny;
        (tells && !doings.is_empty()).then(|| format!("{verb} {}{aside}", listed(&doings)))
    };
    let clauses = [
        (Treatment::Allow, "allows", ""),
        (Treatment::ConfineOrAllow, "confines", " where there is a sandbox"),
        (Treatment::Confine, "confines", without_sandbox),
        (Treatment::Ask, "asks before", ""),
        (Treatment::Deny, "denies", ""),
    ];
    clauses.into_iter().filter_map(clause).collect()
}

const fn doing(effect: Effect) -> &'static str {
    match effect {
        Effect::Read => "reading",
        Effect::Edit => "editing",
        Effect::Run => "running the project",
        Effect::Install => "installing",
        Effect::Fetch => "fetching",
        Effect::Discard => "discarding work",
        Effect::System => "changing the machine",
        Effect::Publish => "publishing",
        Effect::Secret => "exposing secrets",
        Effect::Unknown => "anything unknown",
    }
}

/// What the default mode does with the effects that are not set.
fn rest(policy: &Policy, is_all: bool) -> Option<String> {
    let words = match policy.permissions.default_mode {
        _ if policy.effects.len() == Effect::ALL.len() => return None,
        Some(DefaultMode::DontAsk) => "denies all but reads",
        Some(DefaultMode::Plan) => "denies edits and commands, and asks about the rest",
        _ if policy.approve => return None,
        Some(DefaultMode::Default) => "asks about all but reads",
        Some(DefaultMode::AcceptEdits) => "asks about all but reads and edits",
        None | Some(DefaultMode::BypassPermissions) => "allows everything",
    };
    Some(if is_all { words.to_owned() } else { format!("otherwise {words}") })
}

fn exceptions(policy: &Policy) -> String {
    let rules = Decision::ALL.iter().filter_map(|&decision| {
        let [commands, tools] = lists_of(decision).map(|list| policy.list(list).len());
        // The allow list is no exception: it is the mode's own, or has no effect.
        let rules = tools + if decision == Decision::Allow { 0 } else { commands };
        (rules > 0).then(|| count(rules, &format!("{decision} rule")))
    });
    match rules.collect::<Vec<_>>() {
        rules if rules.is_empty() => String::new(),
        rules => format!(", subject to {}", listed(&rules)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sentence_names_whatever_asks_or_denies() {
        for (policy, expected) in [
            (r#"{"permissions": {"allow": ["Read"]}}"#, "Allows everything, and only keeps the history."),
            (r#"{"shell": "parsed", "deny": ["sudo"]}"#, "Allows everything, subject to 1 deny rule."),
            (
                r#"{"deny": ["sudo"]}"#,
                "Denies commands with quotes or pipes; otherwise allows everything, subject to 1 deny rule.",
            ),
            (r#"{"permissions": {"defaultMode": "acceptEdits"}}"#, "Asks about all but reads and edits."),
            (r#"{"approve": true, "effects": {"run": "allow"}}"#, "Asks before anything that edits, writes or runs."),
            (
                r#"{"effects": {"read": "allow", "publish": "ask", "unknown": "confine"}}"#,
                "Allows reading; confines anything unknown (with no sandbox, it asks); asks before publishing; otherwise \
                 allows everything.",
            ),
            (
                r#"{"effects": {"publish": "ask"}, "permissions": {"defaultMode": "dontAsk"}}"#,
                "Denies publishing; otherwise denies all but reads.",
            ),
        ] {
            assert_eq!(sentence(&Policy::from_json(policy).unwrap()), expected);
        }
    }
}
