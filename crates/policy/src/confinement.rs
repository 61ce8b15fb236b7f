//! What a verdict tells the caller about the sandbox: where the command enters it, and the limits on paths.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::call::{Call, Facts};
use crate::grant::Grant;
use crate::rules::{Form, ToolRule};

/// What the gate says about paths, for one call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathLimits {
    /// The deny and ask rules about paths. The sandbox cannot ask during a read, so it enforces both as denials.
    pub rules: Vec<String>,
    /// The policy's `directories`, which count as the project.
    pub directories: Vec<String>,
    /// The file of the server's database, which the server adds. A caller on the same machine may not know where it is.
    pub database: Option<String>,
    /// What confined code may reach besides, by the policy or by a person's yes to this call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
}

impl PathLimits {
    /// Adds those of the rules that are about paths.
    pub(crate) fn add<'r>(&mut self, rules: impl IntoIterator<Item = &'r String>) {
        let is_about_a_path = |rule: &&String| {
            ToolRule::parse(rule, true).is_ok_and(|rule| rule.forms.iter().any(|form| matches!(form, Form::Path(_))))
        };
        self.rules.extend(rules.into_iter().filter(is_about_a_path).cloned());
    }
}

/// The variable with which an agent asks to run a command outside the sandbox.
pub const RUN_OUTSIDE: &str = "SAYSO_UNCONFINED";

/// Goes before the name of each variable that is assigned for a confined program, until it is inside the sandbox. So
/// `LD_PRELOAD=..` reaches that program, and not the one that starts the sandbox.
pub const ASSIGNED_PREFIX: &str = "SAYSO_SET_";

/// The places in a command where it enters the sandbox, as offsets in bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    /// Where each confined program starts.
    pub(crate) programs: BTreeSet<usize>,
    /// Where each assignment in front of one starts.
    pub(crate) assignments: BTreeSet<usize>,
    /// If the shell itself would run confined code, as with `source`: where the text starts that goes into the sandbox
    /// whole, with a shell of its own.
    pub(crate) rest: Option<usize>,
}

impl Confinement {
    pub(crate) fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.assignments.extend(other.assignments);
        self.rest = self.rest.or(other.rest);
    }

    /// The command that must run instead. `sandbox` are the words that run the words after them in the sandbox.
    ///
    /// There is none if these are not places in that command.
    pub fn wrap(&self, command: &str, sandbox: &[&str]) -> Option<String> {
        let sandbox = Self::prefix(sandbox);
        if let Some(start) = self.rest {
            let (before, rest) = command.split_at_checked(start)?;
            return Some(format!("{before}{sandbox}bash -c -- {}", quoted(rest)));
        }
        let (mut wrapped, mut done) = (String::new(), 0);
        for &place in self.programs.union(&self.assignments) {
            wrapped += command.get(done..place)?;
            wrapped += if self.programs.contains(&place) { &sandbox } else { ASSIGNED_PREFIX };
            done = place;
        }
        (!self.programs.is_empty()).then(|| wrapped + &command[done..])
    }

    /// The input that must run in place of the call's, for a caller that has `sayso` on its PATH.
    pub fn input_for(&self, call: &Call, facts: &Facts, limits: &PathLimits) -> Option<Value> {
        let Facts { root, home, worktrees, protected, .. } = facts;
        let facts = json!({ "root": root, "home": home, "worktrees": worktrees, "protected": protected });
        let terms = json!({ "facts": facts, "limits": limits }).to_string();
        let mut input = call.input.clone();
        input["command"] = self.wrap(call.text("command")?, &["sayso", "confine", &terms, "--"])?.into();
        Some(input)
    }

    /// The command that [`wrap`](Self::wrap) made this one from, to show to a person.
    pub fn unwrap(wrapped: &str, sandbox: &[&str]) -> Option<String> {
        let sandbox = Self::prefix(sandbox);
        let (before, after) = wrapped.split_once(&sandbox)?;
        let script = after.strip_prefix("bash -c -- ");
        let rest = script.and_then(|script| Some(script.strip_prefix('\'')?.strip_suffix('\'')?.replace(r"'\''", "'")));
        Some(match rest.filter(|rest| script == Some(&quoted(rest))) {
            Some(rest) => format!("{before}{rest}"),
            None => wrapped.replace(&sandbox, "").replace(ASSIGNED_PREFIX, ""),
        })
    }

    fn prefix(sandbox: &[&str]) -> String {
        sandbox.iter().map(|word| quoted(word) + " ").collect()
    }
}

/// Text as one word of a shell.
fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"/._-".contains(&b));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
