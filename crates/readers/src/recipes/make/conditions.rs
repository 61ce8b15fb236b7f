//! Conditional directives. Each branch that may be taken is read from the same variables, and the results are merged.

use super::variables::Snapshot;
use super::{Make, syntax, words};
use crate::holes;

/// An `ifeq` or the like whose `endif` has not been read.
pub(super) struct Conditional {
    /// The current branch may be taken.
    pub is_active: bool,
    /// No later branch can be taken.
    is_settled: bool,
    /// What each finished branch assigned, if it cannot be told which is taken.
    branches: Option<Vec<Snapshot>>,
    /// The rules that a recipe line belonged to before the conditional, and at the end of its branches.
    rules_before: Vec<usize>,
    rules_after: Vec<usize>,
}

/// The conditionals that are open in one file, and the rules that a recipe line belongs to.
#[derive(Default)]
pub(super) struct Nesting {
    pub open: Vec<Conditional>,
    pub rules: Vec<usize>,
}

impl Nesting {
    pub fn is_active(&self) -> bool {
        self.open.last().is_none_or(|conditional| conditional.is_active)
    }
}

impl Make<'_, '_> {
    /// Follows a line if it is a conditional directive, and says whether it is.
    pub(super) fn conditional(&mut self, line: &str, nesting: &mut Nesting) -> bool {
        match syntax::first_word(line) {
            ("ifeq" | "ifneq" | "ifdef" | "ifndef", _) => {
                self.reading.spend(nesting.rules.len() * size_of::<usize>());
                let mut conditional = Conditional {
                    is_active: false,
                    is_settled: !nesting.is_active(),
                    branches: None,
                    rules_before: nesting.rules.clone(),
                    rules_after: Vec::new(),
                };
                self.start_branch(&mut conditional, line);
                nesting.open.push(conditional);
            }
            ("else", condition) => {
                if let Some(conditional) = nesting.open.last_mut() {
                    self.end_branch(conditional, &mut nesting.rules);
                    self.start_branch(conditional, condition);
                }
            }
            ("endif", _) => self.end_conditional(nesting),
            _ => return false,
        }
        true
    }

    fn start_branch(&mut self, conditional: &mut Conditional, condition: &str) {
        let holds = if conditional.is_settled { Some(false) } else { self.test(condition) };
        conditional.is_active = holds != Some(false);
        conditional.is_settled |= holds == Some(true);
        if holds.is_none() {
            conditional.branches.get_or_insert_default();
        }
        if conditional.is_active && conditional.branches.is_some() {
            self.variables.begin();
            self.rules.doubts += 1;
        }
    }

    fn end_branch(&mut self, conditional: &mut Conditional, rules: &mut Vec<usize>) {
        if let Some(branches) = conditional.branches.as_mut().filter(|_| conditional.is_active) {
            branches.push(self.variables.roll_back());
            self.rules.doubts -= 1;
            self.reading.spend((rules.len() + conditional.rules_before.len()) * size_of::<usize>());
            conditional.rules_after.append(rules);
            rules.clone_from(&conditional.rules_before);
        }
    }

    pub(super) fn end_conditional(&mut self, nesting: &mut Nesting) {
        let Some(mut conditional) = nesting.open.pop() else { return };
        self.end_branch(&mut conditional, &mut nesting.rules);
        let Some(mut branches) = conditional.branches else { return };
        if conditional.is_settled {
            nesting.rules.clear();
        } else {
            branches.push(Snapshot::new());
        }
        nesting.rules.append(&mut conditional.rules_after);
        nesting.rules.sort_unstable();
        nesting.rules.dedup();
        self.merge(&branches);
    }

    /// Whether a condition holds, if that can be told. A plain `else` has an empty one.
    fn test(&mut self, condition: &str) -> Option<bool> {
        let (directive, operands) = syntax::first_word(condition);
        let outcomes = match directive {
            "" => return Some(true),
            "ifdef" | "ifndef" => self.outcomes(|make| make.is_defined(operands)),
            _ => {
                let (left, right) = compared(operands.trim_end())?;
                self.outcomes(|make| are_equal(&make.expand(left), &make.expand(right)))
            }
        };
        match (&outcomes.0[..], outcomes.1) {
            ([Some(holds)], true) => Some(*holds != directive.starts_with("ifn")),
            _ => None,
        }
    }

    fn is_defined(&mut self, name: &str) -> Option<bool> {
        let name = Some(self.expand(name)).filter(|name| holes::is_certain(name))?;
        self.value(name.trim()).map_or(Some(false), |value| are_equal(&value.text, "").map(|is_empty| !is_empty))
    }
}

fn are_equal(left: &str, right: &str) -> Option<bool> {
    if holes::is_certain(left) && holes::is_certain(right) {
        return Some(left == right);
    }
    let differ = |full: &str, empty: &str| empty.is_empty() && words::truth(full) == Some(true);
    (differ(left, right) || differ(right, left)).then_some(false)
}

/// The two sides of `(a,b)` or of `"a" "b"`.
fn compared(operands: &str) -> Option<(&str, &str)> {
    fn quoted(text: &str) -> Option<(&str, &str)> {
        text.get(1..)?.split_once(text.chars().next().filter(|quote| ['"', '\''].contains(quote))?)
    }
    if !operands.starts_with('(') {
        let (left, rest) = quoted(operands)?;
        return Some((left, quoted(rest.trim_start())?.0));
    }
    match syntax::split_arguments(&operands[1..syntax::closing(operands.as_bytes())?], b'(', 2)[..] {
        [left, right] => Some((left.trim_end(), right.trim_start())),
        _ => None,
    }
}
