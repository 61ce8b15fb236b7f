//! Make's variables. After a condition that cannot be told, a variable has each value that a branch gave it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::Make;
use super::syntax::{Assignment, Operator};
use crate::holes::{ANY, MAYBE};

/// The most values that one variable may have.
const MAX_VALUES: usize = 8;

/// The built-in variables that recipes use, with their values in GNU Make.
#[rustfmt::skip]
const DEFAULTS: &[(&str, &str)] = &[
    ("AR", "ar"), ("ARFLAGS", "rv"), ("AS", "as"), ("CC", "cc"), ("CXX", "g++"), ("CPP", "$(CC) -E"), ("FC", "f77"),
    ("LD", "ld"), ("LEX", "lex"), ("YACC", "yacc"), ("MAKEINFO", "makeinfo"), ("TEX", "tex"), ("RM", "rm -f"),
    ("SHELL", "/bin/sh"), (".SHELLFLAGS", "-c"), ("MAKE_COMMAND", "make"), ("OUTPUT_OPTION", "-o $@"),
    ("COMPILE.c", "$(CC) $(CFLAGS) $(CPPFLAGS) -c"), ("COMPILE.cc", "$(CXX) $(CXXFLAGS) $(CPPFLAGS) -c"),
    ("COMPILE.cpp", "$(COMPILE.cc)"), ("LINK.o", "$(CC) $(LDFLAGS)"), ("LINK.cpp", "$(LINK.cc)"),
    ("LINK.c", "$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS)"), ("LINK.cc", "$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS)"),
];

/// The built-in variables that depend on which make runs, and on what started it.
const UNTOLD: [&str; 5] = ["MAKE_VERSION", "MAKE_HOST", "MAKELEVEL", ".FEATURES", ".VARIABLES"];

/// Where a value came from. A later origin wins over an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Default,
    Environment,
    File,
    EnvironmentOverride,
    CommandLine,
    Override,
    Automatic,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Value {
    pub text: Rc<str>,
    /// The text is expanded at each use.
    pub is_recursive: bool,
    pub origin: Origin,
}

/// Each value that a variable may have. `None` is undefined.
pub(super) type Values = Rc<[Option<Value>]>;

/// Variables with the values that they had, or `None` for those that were not in the table.
pub(super) type Snapshot = BTreeMap<String, Option<Values>>;

#[derive(Default)]
pub(super) struct Variables {
    table: HashMap<String, Values>,
    /// For each open branch or scope, what its assignments replaced.
    journals: Vec<Snapshot>,
    /// The variables of `foreach`, `call` and the current recipe, innermost last.
    pub locals: Vec<(String, Rc<str>)>,
    pub exported: BTreeSet<String>,
    pub exports_all: bool,
    /// The names on the command line, which are exported unless a makefile overrides them.
    given: BTreeSet<String>,
    environment_overrides: bool,
}

impl Variables {
    pub fn new(environment_overrides: bool) -> Self {
        Self { environment_overrides, ..Self::default() }
    }

    pub fn define(&mut self, name: &str, text: &str, origin: Origin) {
        self.set(name, [Some(Value { text: text.into(), is_recursive: false, origin })].into());
    }

    pub fn set(&mut self, name: &str, values: Values) {
        let old = self.table.insert(name.into(), values);
        if let Some(journal) = self.journals.last_mut() {
            journal.entry(name.into()).or_insert(old);
        }
    }

    /// Starts a branch or a scope, whose assignments [`Self::roll_back`] undoes.
    pub fn begin(&mut self) {
        self.journals.push(Snapshot::new());
    }

    /// Undoes the assignments since [`Self::begin`], and returns the values that they gave.
    pub fn roll_back(&mut self) -> Snapshot {
        let mut journal = self.journals.pop().unwrap_or_default();
        for (name, values) in &mut journal {
            *values = match values.take() {
                Some(old) => self.table.insert(name.clone(), old),
                None => self.table.remove(name),
            };
        }
        journal
    }

    /// The names that a recipe's environment gets.
    pub fn exported_names(&self) -> Vec<String> {
        let is_written = |values: &Values| values.iter().flatten().any(|value| value.origin >= Origin::File);
        let all = self.exports_all.then(|| self.table.iter().filter(|(_, values)| is_written(values)));
        let is_given = |values: &Values| values.iter().flatten().any(|value| value.origin == Origin::CommandLine);
        let given = self.given.iter().filter(|name| self.table.get(*name).is_some_and(is_given));
        let names: BTreeSet<&String> =
            all.into_iter().flatten().map(|(name, _)| name).chain(given).chain(&self.exported).collect();
        let is_for_make = |name: &str| ["SHELL", "MAKEFLAGS", "MAKEFILE_LIST"].contains(&name);
        names.into_iter().filter(|name| crate::holes::is_name(name) && !is_for_make(name)).cloned().collect()
    }
}

impl Make<'_, '_> {
    /// Each value that a variable may have here.
    pub(super) fn values(&mut self, name: &str) -> Values {
        self.reading.spend(self.variables.locals.len());
        if let Some((_, text)) = self.variables.locals.iter().rfind(|(local, _)| local == name) {
            return [Some(Value { text: text.clone(), is_recursive: false, origin: Origin::Automatic })].into();
        }
        self.variables.table.get(name).cloned().unwrap_or_else(|| [self.inherited(name)].into())
    }

    /// The value of a variable that no makefile has assigned.
    fn inherited(&mut self, name: &str) -> Option<Value> {
        // Make never takes its shell from the environment.
        if let Some(text) = self.reading.variable(name).filter(|_| name != "SHELL") {
            let overrides = self.variables.environment_overrides;
            let origin = if overrides { Origin::EnvironmentOverride } else { Origin::Environment };
            return Some(Value { text: text.into(), is_recursive: true, origin });
        }
        let default = DEFAULTS.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).into());
        let text = default.or_else(|| UNTOLD.contains(&name).then(|| ANY.to_string().into()))?;
        Some(Value { text, is_recursive: true, origin: Origin::Default })
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, origin: Origin) {
        let origin = if assignment.overrides { Origin::Override } else { origin };
        let names = self.expansions(&assignment.name);
        for name in names.iter().map(|name| name.trim()) {
            if !crate::holes::is_certain(name) {
                self.reading.untold("which variable is assigned");
            }
            let old = self.values(name);
            let mut new = if names.len() > 1 { old.to_vec() } else { Vec::new() };
            for old in old.iter() {
                new.extend(self.assigned(old.as_ref(), assignment, origin).into_iter().map(Some));
            }
            let is_inherited = old.iter().flatten().any(|value| value.origin == Origin::Environment);
            if origin == Origin::CommandLine {
                self.variables.given.insert(name.into());
            }
            if assignment.is_exported || is_inherited {
                self.variables.exported.insert(name.into());
            }
            self.set_any_of(name, new);
        }
    }

    /// The values that an assignment leaves in place of one old value.
    fn assigned(&mut self, old: Option<&Value>, assignment: &Assignment, origin: Origin) -> Vec<Value> {
        let text = &assignment.value;
        let (texts, is_recursive) = match (assignment.operator, old) {
            (Operator::IfUnset, Some(old)) => return vec![old.clone()],
            (Operator::Append, Some(old)) => {
                let added = if old.is_recursive { vec![text.clone()] } else { self.expansions(text) };
                let space = if old.text.is_empty() { "" } else { " " };
                self.reading.spend(old.text.len() / 8 * added.len());
                (added.iter().map(|added| [&old.text, space, added].concat()).collect(), old.is_recursive)
            }
            (Operator::Recursive | Operator::IfUnset | Operator::Append, _) => (vec![text.clone()], true),
            (Operator::Simple, _) => (self.expansions(text), false),
            (Operator::Shell, _) => (self.expansions(text).iter().map(|command| self.shell(command)).collect(), false),
        };
        // Make expands the value even of an assignment that loses, so this comes last.
        match old.filter(|old| old.origin > origin) {
            Some(old) => vec![old.clone()],
            None => texts.into_iter().map(|text| Value { text: text.into(), is_recursive, origin }).collect(),
        }
    }

    /// Gives each variable that a branch assigned the values that it has at the end of every branch.
    pub(super) fn merge(&mut self, branches: &[Snapshot]) {
        for name in branches.iter().flat_map(Snapshot::keys).collect::<BTreeSet<_>>() {
            if !self.reading.spend(branches.len() * name.len()) {
                return;
            }
            let before = self.values(name);
            let at_end = |branch: &Snapshot| branch.get(name).cloned().flatten().unwrap_or_else(|| before.clone());
            let values = branches.iter().flat_map(|branch| at_end(branch).to_vec()).collect();
            self.set_any_of(name, values);
        }
    }

    pub(super) fn set_any_of(&mut self, name: &str, values: Vec<Option<Value>>) {
        let mut distinct: Vec<Option<Value>> = Vec::new();
        for value in values {
            let compared = value.as_ref().map_or(0, |value| value.text.len() / 8) * distinct.len();
            if self.reading.spend(compared + distinct.len()) && !distinct.contains(&value) {
                distinct.push(value);
            }
        }
        if distinct.len() > MAX_VALUES {
            // So many values come of appending under conditions, and then the longest has the words of all.
            self.reading.untold(&format!("each value that `{name}` may have"));
            distinct.sort_by_key(|value| value.as_ref().map(|value| value.text.len()));
            distinct.drain(MAX_VALUES / 2..distinct.len() - 1);
            if let Some(Some(longest)) = distinct.last_mut() {
                longest.text = format!("{} {MAYBE}", longest.text).into();
            }
        }
        if !distinct.is_empty() {
            self.variables.set(name, distinct.into());
        }
    }
}
