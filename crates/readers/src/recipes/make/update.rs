//! Walks from the goals through their prerequisites, and expands each recipe on the way.

use super::rules::{Rule, target_name};
use super::variables::Origin;
use super::{Make, syntax, words};
use crate::holes::{self, ANY};
use crate::paths;
use crate::recipes::reading::{Setting, is_shell};

/// The most pattern rules that are chained to make one file.
const MAX_CHAIN: usize = 4;

/// What make's built-in rules run to compile and to link.
const COMPILE: &str = "$(COMPILE.c) -o $@ $*.c";
const LINK: &str = "$(LINK.o) $^ $(LDLIBS) -o $@";

impl Make<'_, '_> {
    pub(super) fn update_all(&mut self, mut goals: Vec<String>) {
        let first_file = self.reading.place.clone();
        // Make brings its makefiles up to date first, and does so even in a dry run.
        let is_dry = std::mem::take(&mut self.is_dry);
        for name in self.makefiles.clone() {
            self.update(&target_name(&name), &[]);
        }
        for name in self.rules.absent.clone() {
            if self.update(&target_name(&name), &[]) {
                self.reading.untold(&format!("what `{name}` holds once it is made"));
            }
        }
        self.is_dry = is_dry;
        if goals.is_empty() {
            goals = self.expansions("$(.DEFAULT_GOAL)").join(" ").split_whitespace().map(str::to_owned).collect();
        }
        for goal in goals.iter().map(|goal| target_name(goal)) {
            let is_known = self.updated.contains(&goal) || self.rules.phony.contains(&goal);
            if !self.update(&goal, &[]) && !is_known || holes::has_hole(&goal) {
                self.reading.place = first_file.clone();
                self.reading.no_target(&goal);
            }
        }
    }

    /// Says whether a rule was found. `chain` has the pattern rules that led to the target.
    fn update(&mut self, target: &str, chain: &[usize]) -> bool {
        if !self.reading.spend(target.len()) || !self.updated.insert(target.into()) || !self.reading.enter() {
            return false;
        }
        let has_scope = self.enter_scope(target);
        let explicit = self.explicit_rules(target);
        let mut made: Vec<(Rule, Vec<usize>)> = Vec::new();
        for rule in explicit.iter().filter(|rule| self.has_recipe(rule)) {
            if rule.replaces {
                made.clear();
            }
            made.push((rule.clone(), Vec::new()));
        }
        let is_phony = self.rules.phony.contains(target);
        if !is_phony && made.iter().all(|(rule, _)| !rule.replaces) {
            made.extend(self.implicit_rules(target, chain));
        }
        if made.is_empty() && explicit.is_empty() {
            made.extend(self.explicit_rules(".DEFAULT").into_iter().map(|rule| (rule, Vec::new())));
        }
        let listed: Vec<String> = explicit.iter().map(|rule| self.prerequisites(target, rule)).collect();
        let shared = listed.join(" ");
        for (rule, chain) in &made {
            let own = self.prerequisites(target, rule);
            self.update_each(&own, chain);
            self.update_each(&shared, &[]);
            self.set_automatic(target, &rule.stem, &[&[own], &listed[..]].concat());
            self.run_recipe(rule.recipe);
        }
        if made.is_empty() {
            self.update_each(&shared, &[]);
            if !is_phony {
                self.run_built_in(target, &listed);
            }
        }
        if has_scope {
            self.variables.roll_back();
        }
        self.reading.leave();
        !made.is_empty() || !explicit.is_empty()
    }

    fn has_recipe(&self, rule: &Rule) -> bool {
        !self.rules.recipes[rule.recipe].is_empty()
    }

    fn update_each(&mut self, prerequisites: &str, chain: &[usize]) {
        for name in prerequisites.split([' ', '\t', '\n', '|']).map(target_name).filter(|name| !name.is_empty()) {
            if paths::is_glob(&name)
                && !self.updated.contains(&name)
                && self.reading.spend(self.rules.explicit.len() * 8)
            {
                let matched = self.rules.explicit.keys().filter(|target| paths::may_match(&name, target));
                for target in matched.filter(|target| !self.rules.phony.contains(*target)).cloned().collect::<Vec<_>>()
                {
                    self.update(&target, &[]);
                }
            }
            let is_new = !self.updated.contains(&name);
            if !self.update(&name, chain) && is_new && holes::has_hole(&name) {
                self.reading.untold("which prerequisites a target has");
            }
        }
    }

    /// Assigns the target's own variables, and says whether it has any.
    fn enter_scope(&mut self, target: &str) -> bool {
        self.reading.spend(self.rules.pattern_specific.len() * 8);
        let matching = self.rules.pattern_specific.iter().filter(|(pattern, _)| words::stem(pattern, target).is_some());
        let own = self.rules.specific.get(target).into_iter().flatten();
        let assignments: Vec<_> = matching.map(|(_, assignment)| assignment).chain(own).cloned().collect();
        if !assignments.is_empty() {
            self.variables.begin();
        }
        for assignment in &assignments {
            self.reading.spend(assignment.value.len());
            self.assign(assignment, Origin::File);
        }
        !assignments.is_empty()
    }

    fn explicit_rules(&mut self, target: &str) -> Vec<Rule> {
        let rules = self.rules.explicit.get(target).cloned().unwrap_or_default();
        if self.reading.spend(rules.len() * size_of::<Rule>()) { rules } else { Vec::new() }
    }

    /// The pattern rules that match, each with the chain that its prerequisites are made under.
    fn implicit_rules(&mut self, target: &str, chain: &[usize]) -> Vec<(Rule, Vec<usize>)> {
        let mut found = Vec::new();
        if chain.len() >= MAX_CHAIN || !self.reading.spend(self.rules.patterns.len() * 8) {
            return found;
        }
        for (index, (pattern, rule)) in self.rules.patterns.iter().enumerate() {
            // A rule that matches anything makes no file that only another pattern rule asks for.
            if chain.contains(&index) || !self.has_recipe(rule) || (pattern == "%" && !chain.is_empty()) {
                continue;
            }
            // A pattern with no slash is matched against the file's name, and the directory is put back afterwards.
            let name = if pattern.contains('/') { target } else { paths::name(target) };
            let directory = &target[..target.len() - name.len()];
            let stem = match pattern.contains('%') {
                true => words::stem(pattern, name).filter(|stem| !stem.is_empty()),
                false => (pattern != target && paths::may_match(pattern, target)).then_some(""),
            };
            let Some(stem) = stem else { continue };
            if !self.reading.spend(rule.prerequisites.len() * target.len()) {
                break;
            }
            let fill = |word: &str| match word.contains('%') {
                true => [directory, &word.replacen('%', stem, 1)].concat(),
                false => word.into(),
            };
            let prerequisites = words::map(&rule.prerequisites, fill).into();
            let rule = Rule { prerequisites, stem: [directory, stem].concat(), ..rule.clone() };
            found.push((rule, [chain, &[index]].concat()));
        }
        found
    }

    fn prerequisites(&mut self, target: &str, rule: &Rule) -> String {
        if !self.reading.spend(rule.prerequisites.len()) {
            return String::new();
        }
        if !self.rules.has(".SECONDEXPANSION") {
            return rule.prerequisites.to_string();
        }
        self.set_automatic(target, &rule.stem, &[]);
        self.expansions(&rule.prerequisites).join(" ")
    }

    /// Sets `$@` and its kin, from the prerequisites of each of the target's rules.
    fn set_automatic(&mut self, target: &str, stem: &str, lists: &[String]) {
        self.reading.spend(lists.iter().map(|list| 4 * list.len() + 8).sum());
        let halves = || lists.iter().map(|list| list.split_once('|').unwrap_or((list, "")));
        let mut seen = std::collections::HashSet::new();
        let normal = halves().flat_map(|(normal, _)| normal.split_whitespace());
        let normal: Vec<&str> = normal.filter(|name| seen.insert(*name)).collect();
        let order_only: Vec<&str> = halves().flat_map(|(_, order_only)| order_only.split_whitespace()).collect();
        let stem = if stem.is_empty() { words::without_suffix(target) } else { stem.into() };
        let (first, all) = (normal.first().copied().unwrap_or_default(), normal.join(" "));
        let values = [
            ("@", target),
            ("*", &stem),
            ("<", first),
            ("^", &all),
            ("+", &all),
            ("?", &all),
            ("|", &order_only.join(" ")),
        ];
        self.variables.locals = values.map(|(name, value)| (name.to_owned(), value.into())).into();
        self.target = target.into();
    }

    fn run_built_in(&mut self, target: &str, lists: &[String]) {
        let object = format!("{target}.o");
        let is_linked = lists.iter().flat_map(|list| list.split_whitespace()).any(|name| name == object);
        if target.ends_with(".o") || is_linked {
            self.set_automatic(target, "", lists);
            let setting = self.setting();
            for command in self.expansions(if is_linked { LINK } else { COMPILE }) {
                self.run_command(&command, false, &setting);
            }
        }
    }

    fn setting(&mut self) -> Setting {
        let mut setting = Setting::new(&self.target, &self.directory);
        for name in self.variables.exported_names() {
            let (values, _) = self.outcomes(|make| make.variable(&name));
            let value = if let [value] = &values[..] { value.clone() } else { ANY.into() };
            self.reading.spend(value.len());
            setting.environment.push((name, value));
        }
        setting
    }

    fn run_recipe(&mut self, recipe: usize) {
        let mut lines = self.rules.recipes[recipe].clone();
        let Some(first) = lines.first().map(|(place, _)| place.clone()).filter(|_| self.reading.spend(lines.len()))
        else {
            return;
        };
        let is_one_shell = self.rules.has(".ONESHELL");
        if is_one_shell {
            let whole = lines.iter().map(|(_, text)| &**text).collect::<Vec<_>>().join("\n");
            lines = vec![(first.clone(), whole.into())];
        }
        self.reading.place = first;
        let setting = self.setting();
        for (place, text) in lines {
            self.reading.place = place;
            let starts_make = text.contains("$(MAKE)") || text.contains("${MAKE}");
            for expanded in self.expansions(&text) {
                let commands = syntax::logical_lines(&expanded).map(|(_, command)| command);
                if is_one_shell {
                    let script = commands.map(without_prefixes).collect::<Vec<_>>().join("\n");
                    self.run_command(&script, starts_make || expanded.contains('+'), &setting);
                } else {
                    let is_forced = starts_make || has_plus(&expanded);
                    commands.for_each(|command| self.run_command(command, is_forced, &setting));
                }
            }
        }
    }

    fn run_command(&mut self, command: &str, is_forced: bool, setting: &Setting) {
        if self.is_dry && !is_forced && !has_plus(command) {
            return;
        }
        let command = without_prefixes(command);
        for shell in self.expansions("$(SHELL) $(.SHELLFLAGS)") {
            if is_shell(&shell) {
                self.reading.run(command, setting);
            } else if !command.is_empty() {
                self.reading.run(&format!("{shell} {}", holes::quote(command)), setting);
            }
        }
    }
}

fn without_prefixes(command: &str) -> &str {
    command.trim_start_matches(['@', '-', '+', ' ', '\t'])
}

/// A `+` makes a command run even in a dry run.
fn has_plus(command: &str) -> bool {
    command[..command.len() - without_prefixes(command).len()].contains('+')
}
