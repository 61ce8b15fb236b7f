//! The rules of a makefile.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::syntax::{self, Assignment, Operator};
use super::variables::{Origin, Value};
use super::{Make, words};
use crate::holes::{self, MAYBE};
use crate::paths;
use crate::recipes::reading::Place;

/// One target of a rule, with the prerequisites that the rule gives it.
#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub prerequisites: Rc<str>,
    /// The index of the recipe, which the rule's targets share.
    pub recipe: usize,
    /// What `%` matched, in a pattern rule.
    pub stem: String,
    /// Its recipe replaces the earlier ones. That of a double-colon rule does not, nor one that may not be read.
    pub replaces: bool,
}

#[derive(Default)]
pub(super) struct Rules {
    pub explicit: BTreeMap<String, Vec<Rule>>,
    /// The rules whose target has a `%`, or is a glob that was not listed.
    pub patterns: Vec<(String, Rule)>,
    pub recipes: Vec<Vec<(Place, Rc<str>)>>,
    pub phony: HashSet<String>,
    /// The assignments that hold for one target and its prerequisites, and for the targets that match a pattern.
    pub specific: BTreeMap<String, Vec<Assignment>>,
    pub pattern_specific: Vec<(String, Assignment)>,
    /// The included makefiles that do not exist.
    pub absent: Vec<String>,
    /// How many of the conditions around the current line cannot be told.
    pub doubts: usize,
    pub prefix: Option<char>,
}

impl Rules {
    /// The character that starts a line of a recipe.
    pub fn prefix(&self) -> char {
        self.prefix.unwrap_or('\t')
    }

    pub fn has(&self, special_target: &str) -> bool {
        self.explicit.contains_key(special_target)
    }
}

/// The name under which make knows a target.
pub(super) fn target_name(word: &str) -> String {
    word.replace(MAYBE, "").trim_start_matches("./").into()
}

impl Make<'_, '_> {
    /// Reads a line that is no directive, and returns the recipes that the lines after it belong to.
    pub(super) fn rule(&mut self, line: &str, written: &str) -> Vec<usize> {
        if let Some(colon) = syntax::find(line, b":;").filter(|at| line.as_bytes()[*at] == b':')
            && let Some(assignment) = Assignment::parse(line[colon..].trim_start_matches(':'))
            && syntax::find(&assignment.name, b";").is_none()
        {
            self.add_specific(&line[..colon], &assignment);
            return Vec::new();
        }
        let recipe = self.rules.recipes.len();
        self.rules.recipes.push(Vec::new());
        let heads = self.expansions(&line[..syntax::find(line, b";").unwrap_or(line.len())]);
        for head in &heads {
            let (head, inline) = head.split_once(';').unwrap_or((head, ""));
            match head.split_once(':') {
                Some((targets, rest)) => self.add_rule(targets, rest, recipe, heads.len() == 1),
                None if head.replace(MAYBE, "").trim().is_empty() => {}
                None => self.reading.untold("what a line means that is neither a rule nor an assignment"),
            }
            if !inline.is_empty() {
                self.add_recipe_line(&[recipe], inline);
            }
        }
        if let Some(semicolon) = syntax::find(written, b";#").filter(|at| written.as_bytes()[*at] == b';') {
            self.add_recipe_line(&[recipe], &written[semicolon + 1..]);
        }
        vec![recipe]
    }

    pub(super) fn add_recipe_line(&mut self, recipes: &[usize], text: &str) {
        let text: Rc<str> = text.replace(&format!("\n{}", self.rules.prefix()), "\n").into();
        for recipe in recipes {
            self.reading.spend(0);
            self.rules.recipes[*recipe].push((self.reading.place.clone(), text.clone()));
        }
    }

    fn add_specific(&mut self, targets: &str, assignment: &Assignment) {
        let mut assignment = assignment.clone();
        if assignment.operator == Operator::Simple {
            // The value is expanded where it is written, and assigned when the target is made.
            let values = self.expansions(&assignment.value);
            assignment.value = if let [value] = &values[..] { value.replace('$', "$$") } else { holes::ANY.into() };
        }
        if self.rules.doubts > 0 {
            self.reading.untold(&format!("whether `{}` is set for a target", assignment.name));
        }
        for target in self.expansions(targets).join(" ").split_whitespace().map(target_name) {
            if !self.reading.spend(assignment.name.len() + assignment.value.len()) {
                return;
            } else if target.contains('%') {
                self.rules.pattern_specific.push((target, assignment.clone()));
            } else {
                self.rules.specific.entry(target).or_default().push(assignment.clone());
            }
        }
    }

    fn add_rule(&mut self, targets: &str, rest: &str, recipe: usize, is_sure: bool) {
        let replaces = is_sure && self.rules.doubts == 0 && !rest.starts_with(':') && holes::is_certain(targets);
        let rest = rest.trim_start_matches(':');
        let (pattern, prerequisites) =
            rest.split_once(':').map_or((None, rest), |(one, rest)| (Some(one.trim()), rest));
        let rule = Rule { prerequisites: prerequisites.into(), recipe, stem: String::new(), replaces };
        for target in targets.trim_end_matches('&').split_whitespace().map(target_name) {
            let mut rule = rule.clone();
            if !self.reading.spend(if pattern.is_some() { prerequisites.len() * target.len() } else { 0 }) {
                return;
            }
            if let Some(pattern) = pattern {
                rule.stem = words::stem(&target_name(pattern), &target).map_or(holes::ANY.into(), str::to_owned);
                rule.prerequisites = words::map(prerequisites, |word| word.replacen('%', &rule.stem, 1)).into();
            }
            if !target.is_empty() {
                self.add_target(target, rule, is_sure);
            }
        }
    }

    fn add_target(&mut self, target: String, rule: Rule, is_sure: bool) {
        if target.contains('%') {
            return self.rules.patterns.push((target, rule));
        }
        match target.as_str() {
            ".PHONY" if is_sure && self.rules.doubts == 0 && self.reading.spend(rule.prerequisites.len()) => {
                self.rules.phony.extend(rule.prerequisites.split_whitespace().map(target_name));
            }
            ".EXPORT_ALL_VARIABLES" => self.variables.exports_all = true,
            _ if target.chars().all(holes::is_hole) => self.reading.untold("which target a rule is for"),
            _ if paths::is_glob(&target) => self.rules.patterns.push((target.clone(), rule.clone())),
            _ => {}
        }
        if let Some(suffixes) = target.strip_prefix('.').filter(|_| !target.contains('/')) {
            // An old-fashioned suffix rule, such as `.c.o`, is a pattern rule.
            let (source, made) = suffixes.split_at(suffixes.find('.').unwrap_or(suffixes.len()));
            let is_suffix_rule = !made.is_empty() || ["c", "cc", "cpp", "o", "sh"].contains(&source);
            if is_suffix_rule && rule.prerequisites.trim().is_empty() {
                let rule = Rule { prerequisites: format!("%.{source}").into(), ..rule.clone() };
                self.rules.patterns.push((format!("%{made}"), rule));
            }
        } else {
            self.offer_as_default(&target, is_sure);
        }
        self.rules.explicit.entry(target).or_default().push(rule);
    }

    /// The first target is the default goal.
    fn offer_as_default(&mut self, target: &str, is_sure: bool) {
        const GOAL: &str = ".DEFAULT_GOAL";
        let old = self.values(GOAL);
        let mut goals: Vec<_> = old.iter().flatten().filter(|goal| !goal.text.is_empty()).cloned().map(Some).collect();
        if goals.len() < old.len() {
            goals.push(Some(Value { text: target.into(), is_recursive: false, origin: Origin::File }));
            goals.extend((!is_sure).then_some(None));
            self.set_any_of(GOAL, goals);
        }
    }
}
