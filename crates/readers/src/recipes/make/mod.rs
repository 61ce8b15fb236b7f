//! Makefiles, as GNU Make reads them.
//!
//! No file's age is known, so every target is taken to be out of date, and every pattern rule that matches to apply.

mod conditions;
mod expand;
mod functions;
mod parse;
mod rules;
mod syntax;
mod update;
mod variables;
mod words;

use std::collections::HashSet;

use self::expand::Choices;
use self::rules::Rules;
use self::syntax::Assignment;
use self::variables::{Origin, Variables};
use super::options::Arguments;
use super::reading::{Reading, as_arguments};
use crate::holes::{self, ANY};
use crate::paths;

const VALUED: &str = "-C --directory -f --file --makefile -I --include-dir -o --old-file --assume-old -W --what-if \
                      --new-file --assume-new -E --eval";

/// The names that make looks for, in its order.
const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// One run of make.
struct Make<'r, 'f> {
    reading: &'r mut Reading<'f>,
    directory: String,
    include_directories: Vec<String>,
    /// With `-n`, `-q` or `-t`, only the lines that start make again are run.
    is_dry: bool,
    variables: Variables,
    choices: Choices,
    rules: Rules,
    /// The makefiles that were read or asked for, which make brings up to date first.
    makefiles: Vec<String>,
    /// The target whose recipe is being expanded.
    target: String,
    updated: HashSet<String>,
}

pub(super) fn read(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    let split = Arguments::split(&without_job_counts(words), VALUED);
    if split.has("-v --version -h --help") {
        return None;
    }
    let directory = split.values("-C --directory").fold(directory.to_owned(), |from, to| paths::join(&from, to));
    let mut make = Make {
        reading,
        directory,
        include_directories: split.values("-I --include-dir").map(str::to_owned).collect(),
        is_dry: split.has("-n --just-print --dry-run --recon -q --question -t --touch"),
        variables: Variables::new(split.has("-e --environment-overrides")),
        choices: Choices::default(),
        rules: Rules::default(),
        makefiles: Vec::new(),
        target: String::new(),
        updated: HashSet::new(),
    };
    let operands = split.operands.iter().chain(&split.rest).cloned();
    let (assignments, goals): (Vec<_>, Vec<_>) = operands.partition(|word| Assignment::parse(word).is_some());
    make.start(&assignments, &goals);
    split.values("-E --eval").for_each(|text| make.parse(text, false));
    if make.read_makefiles(&split.values("-f --file --makefile").collect::<Vec<_>>()) {
        make.update_all(goals);
    }
    Some(())
}

/// The value of `-j` and `-l` is optional, and is the next word only if that is a number.
fn without_job_counts(words: &[String]) -> Vec<String> {
    let is_count = |at: usize| {
        let follows_option = at > 0 && ["-j", "--jobs", "-l", "--load-average"].contains(&&*words[at - 1]);
        follows_option && words[at].chars().all(|digit| digit.is_ascii_digit() || digit == '.' || digit == ANY)
    };
    // The letters of `-Otarget` are its value, and no options.
    (0..words.len()).filter(|at| !is_count(*at) && !words[*at].starts_with("-O")).map(|at| words[at].clone()).collect()
}

impl Make<'_, '_> {
    /// Sets the variables that come from the command line.
    fn start(&mut self, assignments: &[String], goals: &[String]) {
        // A make that a recipe starts inherits these through MAKEFLAGS.
        let again = format!("make{}{}", if self.is_dry { " -n" } else { "" }, as_arguments(assignments));
        let directory = self.directory.clone();
        for (name, value) in [("MAKE", &again), ("CURDIR", &directory), ("MAKECMDGOALS", &goals.join(" "))] {
            self.variables.define(name, value, Origin::Default);
        }
        self.variables.define("PWD", &directory, Origin::Environment);
        for assignment in assignments.iter().filter_map(|word| Assignment::parse(word)) {
            self.assign(&assignment, Origin::CommandLine);
        }
    }

    /// Says whether there was a makefile to read.
    fn read_makefiles(&mut self, named: &[&str]) -> bool {
        for name in self.reading.variable("MAKEFILES").unwrap_or_default().split_whitespace() {
            self.include(name, true);
        }
        if !named.is_empty() {
            named.iter().for_each(|name| self.include(name, false));
            return true;
        }
        if !holes::is_certain(&self.directory) {
            self.reading.untold("which directory make runs in");
            return false;
        }
        match self.reading.first_of(NAMES.map(|name| paths::join(&self.directory, name))) {
            Ok((path, text)) => self.parse_file(paths::name(&path), &path, &text),
            Err(true) => self.reading.gap_in(&paths::join(&self.directory, "Makefile"), super::Cause::NoFile),
            Err(false) => {}
        }
        !self.makefiles.is_empty()
    }
}
