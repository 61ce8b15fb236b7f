//! What every reader of recipes keeps while it reads: its limits, its place and its result.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::{Cause, Files, Found, Gap, Line, Recipe, Variable};
use crate::holes::{self, ANY, Holes, MAYBE};
use crate::{MAX_FILE, paths};

const MAX_FILES: usize = 256;
const MAX_LINES: usize = 2_000;
const MAX_GAPS: usize = 32;

/// The deepest that variables, includes and prerequisites may nest, all counted together.
const MAX_DEPTH: usize = 100;

/// The most bytes that are read and expanded for one command.
const MAX_WORK: usize = 16 * 1024 * 1024;

/// What one step costs beside its bytes, so that many empty steps reach the limit too.
const STEP: usize = 32;

/// A line of a file.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Place {
    pub file: Rc<str>,
    pub line: u32,
}

impl Place {
    pub fn new(file: &str, line: u32) -> Self {
        Self { file: file.into(), line }
    }

    pub fn at(&self, line: u32) -> Self {
        Self { file: self.file.clone(), line }
    }
}

/// What a line runs under.
#[derive(Debug, Clone, Default)]
pub(super) struct Setting {
    pub target: String,
    pub directory: String,
    pub environment: Vec<(String, String)>,
}

impl Setting {
    pub fn new(target: &str, directory: &str) -> Self {
        Self { target: target.into(), directory: directory.into(), environment: Vec::new() }
    }
}

pub(super) struct Reading<'f> {
    files: &'f dyn Files,
    pub holes: Holes,
    /// The line that is being read.
    pub place: Place,
    recipe: Recipe,
    seen: HashSet<Line>,
    /// The file of secrets that each of these holes has its value from.
    private: HashMap<char, String>,
    files_read: usize,
    work: usize,
    depth: usize,
    is_stopped: bool,
}

impl<'f> Reading<'f> {
    pub fn new(files: &'f dyn Files, directory: &str) -> Self {
        Self {
            files,
            holes: Holes::default(),
            place: Place::new(directory, 0),
            recipe: Recipe::default(),
            seen: HashSet::new(),
            private: HashMap::new(),
            files_read: 0,
            work: 0,
            depth: 0,
            is_stopped: false,
        }
    }

    pub fn finish(self) -> Recipe {
        self.recipe
    }

    /// Whether anything was found to run, or could not be told. A file that is absent runs nothing.
    pub fn has_result(&self) -> bool {
        !self.recipe.lines.is_empty() || self.recipe.gaps.iter().any(|gap| gap.cause != Cause::NoFile)
    }

    /// Counts a step over so many bytes, and says whether the reading may go on.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.work = self.work.saturating_add(bytes).saturating_add(STEP);
        if self.work > MAX_WORK {
            self.stop("16 MiB of expanded text for one command");
        }
        !self.is_stopped
    }

    /// Goes one level deeper, if the limits allow it. The caller then calls [`Self::leave`].
    pub fn enter(&mut self) -> bool {
        if self.depth >= MAX_DEPTH {
            self.stop("100 levels of variables, includes and prerequisites");
        }
        let may_enter = self.spend(0);
        self.depth += usize::from(may_enter);
        may_enter
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    fn stop(&mut self, limit: &str) {
        if !std::mem::replace(&mut self.is_stopped, true) {
            let (file, line) = (self.holes.fill(&self.place.file), self.place.line);
            self.recipe.gaps.push(Gap { file, line, cause: Cause::Limit(limit.into()) });
        }
    }

    /// The file at a path, with no BOM and with Unix line ends. One that was not read is reported.
    pub fn open(&mut self, path: &str) -> Found {
        if !holes::is_certain(path) {
            self.untold("which file is read");
            return Found::Unread;
        }
        if !self.spend(path.len()) {
            return Found::Unread;
        }
        match self.files.read(path) {
            Found::Text(text) => self.admit(path, &text).map_or(Found::Unread, Found::Text),
            Found::Private(text) => self.admit(path, &text).map_or(Found::Unread, Found::Private),
            Found::Missing => Found::Missing,
            Found::Unread => {
                self.gap_in(path, Cause::Unread);
                Found::Unread
            }
        }
    }

    fn admit(&mut self, path: &str, text: &str) -> Option<String> {
        self.files_read += 1;
        if text.len() > MAX_FILE {
            self.place = Place::new(path, 0);
            self.stop("1 MiB of one file");
        } else if self.files_read > MAX_FILES {
            self.stop("256 files for one command");
        }
        self.spend(text.len()).then(|| holes::literal(text.trim_start_matches('\u{feff}')).replace("\r\n", "\n"))
    }

    /// The text of a file that may be absent.
    pub fn text(&mut self, path: &str) -> Option<String> {
        self.first_of([path.to_owned()]).ok().map(|(_, text)| text)
    }

    /// The path and the text of the first of these files that exists. The error says whether all are surely absent.
    pub fn first_of(&mut self, paths: impl IntoIterator<Item = String>) -> Result<(String, String), bool> {
        let mut are_absent = true;
        for path in paths {
            match self.open(&path) {
                Found::Text(text) => return Ok((path, text)),
                Found::Missing => continue,
                Found::Private(_) => self.gap_in(&path, Cause::Unread),
                Found::Unread => {}
            }
            are_absent = false;
        }
        Err(are_absent)
    }

    /// The first of these names that exists in the first of these directories. It is reported if there is none.
    pub fn find<'d>(
        &mut self,
        directories: impl IntoIterator<Item = &'d str>,
        names: &[&str],
    ) -> Option<(String, String)> {
        let inside = |directory: &'d str| names.iter().map(move |name| paths::join(directory, name));
        let mut candidates = directories.into_iter().flat_map(inside).peekable();
        let first = candidates.peek()?.clone();
        let found = self.first_of(candidates);
        match &found {
            Ok((path, _)) => self.place = Place::new(path, 0),
            Err(true) => self.gap_in(&first, Cause::NoFile),
            Err(false) => {}
        }
        found.ok()
    }

    pub fn glob(&mut self, pattern: &str) -> Option<Vec<String>> {
        // A listing is the caller's work on a disk, which costs far more than text does.
        let may_list = holes::is_certain(pattern) && self.spend(4096);
        let mut found: Vec<String> =
            may_list.then(|| self.files.glob(pattern))??.iter().map(|path| holes::literal(path)).collect();
        found.sort();
        self.spend(found.iter().map(String::len).sum()).then_some(found)
    }

    /// The files that a path or a glob names. It is reported if they cannot be listed.
    pub fn matches(&mut self, pattern: &str) -> Vec<String> {
        if !paths::is_glob(pattern) {
            return vec![pattern.into()];
        }
        self.glob(pattern).unwrap_or_else(|| {
            self.untold(&format!("which files match `{pattern}`"));
            Vec::new()
        })
    }

    /// A variable of the environment, if it is set.
    pub fn variable(&mut self, name: &str) -> Option<String> {
        match self.files.variable(name) {
            Variable::Unset => None,
            Variable::Value(value) => Some(holes::literal(&value)),
            Variable::Hidden => Some(self.holes.variable(name).into()),
        }
    }

    /// The names that a file of secrets assigns, each with the hole that stands for its value.
    pub fn secrets(&mut self, path: &str, text: &str) -> Vec<(String, String)> {
        let assigned = text.lines().filter_map(|line| line.split_once('='));
        let names = assigned.map(|(name, _)| name.trim().trim_start_matches("export ").trim_matches([' ', ':', '?']));
        let hide = |name: &str| {
            let hole = self.holes.variable(name);
            self.private.insert(hole, path.into());
            (name.to_owned(), hole.to_string())
        };
        names.filter(|name| holes::is_name(name)).map(hide).collect()
    }

    /// The same for a file of variables that may be absent.
    pub fn dotenv(&mut self, path: &str) -> Vec<(String, String)> {
        match self.open(path) {
            Found::Text(text) | Found::Private(text) => self.secrets(path, &text),
            Found::Missing | Found::Unread => Vec::new(),
        }
    }

    /// Adds shell text at the current place.
    pub fn run(&mut self, text: &str, setting: &Setting) {
        let exported: usize = setting.environment.iter().map(|(name, value)| name.len() + value.len()).sum();
        if text.trim().is_empty() || !self.spend(text.len() + exported + setting.target.len()) {
            return;
        }
        let mut private: Vec<&String> =
            text.matches(holes::is_hole).filter_map(|hole| self.private.get(&hole.chars().next()?)).collect();
        private.sort();
        private.dedup();
        let named = setting.environment.iter().filter(|(name, _)| holes::is_name(name));
        let line = Line {
            text: self.holes.fill(text.trim()),
            file: self.place.file.to_string(),
            line: self.place.line,
            directory: holes::is_certain(&setting.directory).then(|| setting.directory.clone()),
            target: shown(&setting.target),
            environment: named.map(|(name, value)| (name.clone(), self.holes.word(value))).collect(),
            private: private.into_iter().cloned().collect(),
        };
        if self.seen.len() >= MAX_LINES {
            self.stop("2,000 lines of recipes for one command");
        } else if self.seen.insert(line.clone()) {
            self.recipe.lines.push(line);
        }
    }

    /// Adds a script, which `interpreter` or else its first line may name another program for.
    pub fn run_script(&mut self, script: &str, interpreter: Option<&str>, setting: &Setting) {
        const END: &str = "SAYSO_END";
        let shebang = script.trim_start().lines().next().and_then(|first| first.strip_prefix("#!"));
        let Some(interpreter) = interpreter.or(shebang).filter(|interpreter| !is_shell(interpreter)) else {
            return self.run(script, setting);
        };
        let words = interpreter.split_whitespace().skip_while(|word| paths::name(word) == "env" || *word == "-S");
        let program = words.map(holes::quote).collect::<Vec<_>>().join(" ");
        if !holes::is_certain(script) || script.contains(END) {
            self.untold(&format!("what `{program}` is given to run"));
            return self.run(&format!("{program} {}", holes::quote(&ANY.to_string())), setting);
        }
        self.run(&format!("{program} <<'{END}'\n{script}\n{END}"), setting);
    }

    /// Adds a command whose output the runner uses, and returns what stands for that output.
    pub fn output(&mut self, command: &str, setting: &Setting) -> String {
        if matches!(command.trim(), "pwd" | "pwd -P" | "pwd -L") {
            return setting.directory.clone();
        }
        self.run(command, setting);
        self.holes.output(command).into()
    }

    pub fn untold(&mut self, what: &str) {
        self.gap(Cause::Untold(shown(what)));
    }

    pub fn no_target(&mut self, name: &str) {
        if holes::has_hole(name) { self.untold("which target is run") } else { self.gap(Cause::NoTarget(shown(name))) }
    }

    fn gap(&mut self, cause: Cause) {
        self.add_gap(Gap { file: shown(&self.place.file), line: self.place.line, cause });
    }

    pub fn gap_in(&mut self, file: &str, cause: Cause) {
        self.add_gap(Gap { file: shown(file), line: 0, cause });
    }

    fn add_gap(&mut self, gap: Gap) {
        if !self.is_stopped && self.recipe.gaps.len() < MAX_GAPS && !self.recipe.gaps.contains(&gap) {
            self.recipe.gaps.push(gap);
        }
    }
}

/// Text for a person to read, with an ellipsis for each hole.
fn shown(text: &str) -> String {
    holes::blur(text).replace(MAYBE, "").replace(ANY, "…")
}

/// Whether a command starts a POSIX shell. A program that is found at run time, as by `which bash`, is taken for one.
pub(super) fn is_shell(command: &str) -> bool {
    const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "ash"];
    command.split_whitespace().any(|word| SHELLS.contains(&paths::name(word)) || holes::has_hole(word))
}

/// The words as arguments to add to shell text, each after a space.
pub(super) fn as_arguments(words: &[String]) -> String {
    words.iter().map(|word| format!(" {}", holes::quote(word))).collect()
}

/// Finds the line of any offset in a text.
pub(super) struct LineStarts(Vec<usize>);

impl LineStarts {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at + 1).collect())
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset) as u32 + 1
    }
}
