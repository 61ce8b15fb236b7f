//! Reads a makefile line by line, as make does before it runs any recipe.

use super::Make;
use super::conditions::Nesting;
use super::syntax::{self, Assignment};
use super::variables::{Origin, Snapshot};
use crate::holes::{self, MAYBE};
use crate::paths;
use crate::recipes::reading::Place;
use crate::recipes::{Cause, Found};

impl Make<'_, '_> {
    pub(super) fn parse_file(&mut self, name: &str, path: &str, text: &str) {
        self.makefiles.push(name.into());
        let listed = self.expansions("$(MAKEFILE_LIST)").pop().unwrap_or_default();
        self.variables.define("MAKEFILE_LIST", format!("{listed} {name}").trim_start(), Origin::File);
        let outer = std::mem::replace(&mut self.reading.place, Place::new(path, 0));
        self.parse(text, true);
        // What is reported of the goals is about the first makefile.
        if outer.line != 0 {
            self.reading.place = outer;
        } else {
            self.reading.place.line = 0;
        }
    }

    /// Reads the text of an `$(eval)`.
    pub(super) fn evaluate(&mut self, text: &str) {
        if self.choices.count() == 0 {
            return self.parse(text, false);
        }
        // The text depends on a choice, so it is only one of the things that may be evaluated.
        self.variables.begin();
        self.rules.doubts += 1;
        self.parse(text, false);
        self.rules.doubts -= 1;
        let assigned = self.variables.roll_back();
        self.merge(&[Snapshot::new(), assigned]);
    }

    /// Reads a text. If it is no file's, all of it is at the current place.
    pub(super) fn parse(&mut self, text: &str, is_file: bool) {
        if !self.reading.enter() {
            return;
        }
        let mut nesting = Nesting::default();
        let mut lines = syntax::logical_lines(text);
        while let Some((number, written)) = lines.next().filter(|(_, line)| self.reading.spend(line.len())) {
            if is_file {
                self.reading.place.line = number;
            }
            if let Some(recipe) = written.strip_prefix(self.rules.prefix()).filter(|_| !nesting.rules.is_empty()) {
                if nesting.is_active() {
                    self.add_recipe_line(&nesting.rules, recipe);
                }
                continue;
            }
            let line = syntax::without_comment(&syntax::joined(written));
            let mut assignment = Assignment::parse(&line);
            if assignment.is_none() {
                if line.trim().is_empty() || self.conditional(&line, &mut nesting) {
                    continue;
                }
                assignment = Assignment::parse_define(&line).map(|head| Assignment { value: body(&mut lines), ..head });
            }
            if nesting.is_active() {
                nesting.rules = self.statement(assignment, &line, written);
            }
        }
        while !nesting.open.is_empty() {
            self.end_conditional(&mut nesting);
        }
        self.reading.leave();
    }

    /// Follows a line, and returns the rules that it starts.
    fn statement(&mut self, assignment: Option<Assignment>, line: &str, written: &str) -> Vec<usize> {
        match (assignment, syntax::first_word(line)) {
            (Some(assignment), _) => {
                self.assign(&assignment, Origin::File);
                if assignment.name == ".RECIPEPREFIX" {
                    self.rules.prefix = self.expansions("$(.RECIPEPREFIX)").concat().chars().next();
                }
            }
            (_, (directive @ ("include" | "-include" | "sinclude"), names)) => {
                self.include_all(names, directive != "include")
            }
            (_, ("export", "")) => self.variables.exports_all = true,
            (_, ("export", names)) => {
                let names = self.expansions(names).join(" ");
                if holes::has_hole(&names) {
                    self.variables.exports_all = true;
                }
                self.variables.exported.extend(names.split_whitespace().map(str::to_owned));
            }
            (_, ("undefine", name)) => {
                for name in self.expansions(name) {
                    if self.values(name.trim()).iter().flatten().all(|value| value.origin <= Origin::File) {
                        self.variables.set(name.trim(), [None].into());
                    }
                }
            }
            (_, ("unexport" | "vpath", names)) => drop(self.expansions(names)),
            (_, ("load" | "-load", _)) => self.reading.untold("what a loaded object does"),
            _ => return self.rule(line, written),
        }
        Vec::new()
    }

    fn include_all(&mut self, names: &str, is_optional: bool) {
        let lists = self.expansions(names);
        if let [list] = &lists[..] {
            return self.include_list(list, is_optional);
        }
        let mut branches = Vec::new();
        self.rules.doubts += 1;
        for list in &lists {
            self.variables.begin();
            self.include_list(list, true);
            branches.push(self.variables.roll_back());
        }
        self.rules.doubts -= 1;
        self.merge(&branches);
    }

    fn include_list(&mut self, list: &str, is_optional: bool) {
        for name in list.split_whitespace() {
            self.include(&name.replace(MAYBE, ""), is_optional || name.contains(MAYBE));
        }
    }

    pub(super) fn include(&mut self, name: &str, is_optional: bool) {
        if name.starts_with('~') || name == "-" || holes::has_hole(name) {
            return self.reading.untold("which makefile is read");
        }
        let path = paths::join(&self.directory, name);
        if paths::is_glob(name) {
            for path in self.reading.matches(&path) {
                self.include_file(&path, &path);
            }
            return;
        }
        let elsewhere = self.include_directories.iter().map(|directory| format!("{directory}/{name}"));
        let names: Vec<String> = [name.to_owned()].into_iter().chain(elsewhere).collect();
        if name.is_empty() || names.iter().any(|name| self.include_file(name, &paths::join(&self.directory, name))) {
            return;
        }
        self.rules.absent.push(name.into());
        if !is_optional {
            self.reading.gap_in(&path, Cause::NoFile);
        }
    }

    /// Says whether the file may exist.
    fn include_file(&mut self, name: &str, path: &str) -> bool {
        match self.reading.open(path) {
            Found::Text(text) => self.parse_file(name, path, &text),
            Found::Private(text) => {
                for (name, hole) in self.reading.secrets(path, &text) {
                    if let Some(secret) = Assignment::parse(&format!("{name} := {hole}")) {
                        self.assign(&secret, Origin::File);
                    }
                }
            }
            Found::Missing => return false,
            Found::Unread => {}
        }
        true
    }
}

/// The lines up to the `endef` of a `define`.
fn body<'t>(lines: &mut impl Iterator<Item = (u32, &'t str)>) -> String {
    let mut depth = 1;
    let inside = lines.map(|(_, line)| syntax::joined(line)).take_while(|line| {
        match syntax::first_word(line).0 {
            _ if line.starts_with('\t') => {}
            "define" => depth += 1,
            "endef" => depth -= 1,
            _ => {}
        }
        depth > 0
    });
    inside.collect::<Vec<_>>().join("\n")
}
