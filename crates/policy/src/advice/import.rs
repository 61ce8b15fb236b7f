//! Moves the rules of an existing file into a policy.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{DefaultMode, List, Policy, PolicyError, Shell};
use crate::local::exeora::{Exeora, rules, united};
use crate::local::settings::Settings;

/// A policy with a file's rules in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// The new policy.
    pub policy: Policy,
    /// The rules that it did not have before.
    pub added: Vec<(List, String)>,
    /// What could not be carried over.
    pub skipped: Vec<Skipped>,
}

/// A rule or setting that was left behind.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    /// The rule or key.
    pub item: String,
    /// Why, in words.
    pub why: String,
}

impl Import {
    fn of(policy: &Policy) -> Self {
        Self { policy: policy.clone(), added: Vec::new(), skipped: Vec::new() }
    }

    fn add(&mut self, list: List, rules: &[String]) {
        let mut known: HashSet<String> = self.policy.list(list).iter().cloned().collect();
        for rule in rules.iter().filter(|rule| known.insert((*rule).clone())) {
            self.policy.list_mut(list).push(rule.clone());
            self.added.push((list, rule.clone()));
        }
    }

    fn skip(&mut self, item: impl Into<String>, why: impl Into<String>) {
        self.skipped.push(Skipped { item: item.into(), why: why.into() });
    }
}

/// Adds the rules and directories of a Claude Code or ona settings file to a policy, and its mode if the policy has
/// none.
pub fn import_settings(policy: &Policy, text: &str) -> Result<Import, PolicyError> {
    let Settings { permissions, refused, problems, others, other_keys } = Settings::parse(text).map_err(PolicyError)?;
    let mut import = Import::of(policy);
    import.add(List::PermissionsDeny, &permissions.deny);
    import.add(List::PermissionsAsk, &permissions.ask);
    import.add(List::PermissionsAllow, &permissions.allow);
    match (policy.permissions.default_mode, permissions.default_mode) {
        (ours, Some(DefaultMode::Plan)) if ours != Some(DefaultMode::Plan) => import.skip(
            "defaultMode: plan",
            "there it is only the mode that a session starts in, and here it would deny every edit and command",
        ),
        (Some(ours), Some(theirs)) if ours != theirs => {
            import.skip(format!("defaultMode: {theirs}"), format!("the policy keeps its own, {ours}"))
        }
        (ours, theirs) => import.policy.permissions.default_mode = ours.or(theirs),
    }
    refused.into_iter().for_each(|(rule, why)| import.skip(rule, why));
    problems.into_iter().for_each(|(key, why)| import.skip(key, why));
    for (key, value) in others {
        match (key.as_str(), Vec::<String>::deserialize(&value)) {
            ("additionalDirectories", Ok(more)) => import.policy.directories = united(&policy.directories, &more),
            ("defaultMode", _) => {
                import.skip(format!("defaultMode: {}", Value::as_str(&value).unwrap_or("")), "Sayso has no such mode")
            }
            _ => import.skip(key, "Sayso has no such setting"),
        }
    }
    other_keys.into_iter().for_each(|key| import.skip(key, "only `permissions` is carried over"));
    import.policy.validate().map(|()| import)
}

/// Adds the rules of an `exeora.toml` to a policy, and sets each other key that the file has.
pub fn import_toml(policy: &Policy, text: &str) -> Result<Import, PolicyError> {
    let mut import = Import::of(policy);
    let file = Exeora::parse(text, |key, why| import.skip(key, why)).map_err(PolicyError)?;
    import.add(List::Deny, rules(&file.deny));
    import.add(List::Ask, rules(&file.ask));
    import.add(List::Allow, rules(&file.allow));
    import.policy.mode = file.mode.unwrap_or(policy.mode);
    // Under a first rule, `shell` false would start to deny every command that holds a quote.
    let starts_a_list = policy.shell == Shell::Off && !policy.has_list_in_force() && import.policy.has_list_in_force();
    import.policy.shell = file.shell.unwrap_or(if starts_a_list { Shell::Parsed } else { policy.shell });
    import.policy.approve = file.approve.unwrap_or(policy.approve);
    import.policy.effects.extend(file.effects);
    import.policy.tools = file.tools.or_else(|| policy.tools.clone());
    import.policy.validate().map(|()| import)
}
