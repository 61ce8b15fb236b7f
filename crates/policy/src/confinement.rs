//! What a verdict tells the caller about the sandbox: where the command enters it, and the limits on paths.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::call::{Call, Facts};
use crate::grant::Grant;
use crate::rewrite::{ASSIGNED_PREFIX, insert, prefix, wrap_rest};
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

/// The kinds of code that go into a sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confined {
    /// The project's scripts, tests, tools and packages.
    OwnCode,
    /// Inline code, and programs that Sayso does not know.
    Unknown,
}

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
    /// Those of the places above that start code which is not the project's own. It is kept from the project's secrets.
    #[serde(default)]
    pub(crate) unknown: BTreeSet<usize>,
}

impl Confinement {
    pub(crate) fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.assignments.extend(other.assignments);
        self.rest = self.rest.or(other.rest);
        self.unknown.extend(other.unknown);
    }

    /// Each kind of code that the command puts in a sandbox.
    pub fn kinds(&self) -> BTreeSet<Confined> {
        match self.rest {
            Some(_) => [self.kind_of_rest()].into(),
            None => self.programs.iter().map(|place| self.kind_at(*place)).collect(),
        }
    }

    fn kind_at(&self, place: usize) -> Confined {
        if self.unknown.contains(&place) { Confined::Unknown } else { Confined::OwnCode }
    }

    fn kind_of_rest(&self) -> Confined {
        if self.unknown.is_empty() { Confined::OwnCode } else { Confined::Unknown }
    }

    /// The command that must run instead. `sandbox` gives the words that run the words after them in a sandbox.
    ///
    /// There is none if these are not places in that command.
    pub fn wrap(&self, command: &str, sandbox: impl Fn(Confined) -> Vec<String>) -> Option<String> {
        if let Some(start) = self.rest {
            return wrap_rest(command, start, &sandbox(self.kind_of_rest()));
        }
        let insertion = |&place: &usize| match self.programs.contains(&place) {
            true => (place, prefix(&sandbox(self.kind_at(place)))),
            false => (place, ASSIGNED_PREFIX.to_owned()),
        };
        insert(command, self.programs.union(&self.assignments).map(insertion)).filter(|_| !self.programs.is_empty())
    }

    /// The input that must run in place of the call's, for a caller that has `sayso` on its PATH.
    pub fn input_for(&self, call: &Call, facts: &Facts, limits: &PathLimits) -> Option<Value> {
        let Facts { root, home, worktrees, protected, .. } = facts;
        let facts = json!({ "root": root, "home": home, "worktrees": worktrees, "protected": protected });
        let sandbox = |kind| {
            let terms = json!({ "facts": facts, "limits": limits, "own_code": kind == Confined::OwnCode });
            vec!["sayso".into(), "confine".into(), terms.to_string(), "--".into()]
        };
        let mut input = call.input.clone();
        input["command"] = self.wrap(call.text("command")?, sandbox)?.into();
        Some(input)
    }
}
