//! The lines of shell that a task runner's command would run.
//!
//! Where a condition cannot be told, both of its branches are given. A runner that a line starts in turn is left as
//! that line, for the caller to read in the same way.

mod composer;
mod json;
mod just;
mod make;
mod mise;
mod options;
mod package;
mod reading;
mod task;
mod template;
mod tree;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::reading::Reading;
use crate::holes::{self, ANY};
use crate::paths;

/// The files and the environment around a command. Paths are absolute.
pub trait Files {
    /// The file at a path. Some runners look in each directory above the command's.
    fn read(&self, path: &str) -> Found;

    /// The files and directories that match a glob, or `None` if they were not listed.
    fn glob(&self, pattern: &str) -> Option<Vec<String>>;

    /// A variable of the command's environment.
    fn variable(&self, name: &str) -> Variable {
        Variable::usual(name)
    }
}

/// What is at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    /// A file, with its text.
    Text(String),
    /// A file of secrets, such as `.env`. Only the names that it assigns are used.
    Private(String),
    /// No file.
    Missing,
    /// The caller has not looked, or could not read the file.
    Unread,
}

/// A variable of the environment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Variable {
    /// It is not set.
    Unset,
    /// It has this value.
    Value(String),
    /// It is set, and is written as `${NAME}`.
    Hidden,
}

impl Variable {
    /// The variable in an environment that has only what every login has.
    pub fn usual(name: &str) -> Self {
        let is_set = ["HOME", "USER", "LOGNAME", "PATH", "TMPDIR", "TERM", "LANG"].contains(&name);
        if is_set { Self::Hidden } else { Self::Unset }
    }
}

/// What a command of a task runner would run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    /// The lines, in the order in which they would run.
    pub lines: Vec<Line>,
    /// What could not be told. With no gap, nothing runs but the lines.
    pub gaps: Vec<Gap>,
}

/// Shell text that a runner hands to one shell.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    /// The text, in which the variable [`UNKNOWN`](crate::UNKNOWN) stands for what cannot be told.
    pub text: String,
    /// The file that holds it.
    pub file: String,
    /// Its line in that file, from 1.
    pub line: u32,
    /// Where it runs, if that is known before it does.
    pub directory: Option<String>,
    /// Its target, task or script. It is empty for a command that runs while the file is loaded.
    pub target: String,
    /// The variables that the runner exports, each with its value as one shell word.
    pub environment: Vec<(String, String)>,
    /// The files of secrets whose values the text holds, as `${NAME}`.
    pub private: Vec<String>,
}

/// Something that could not be told.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gap {
    /// The file that it is about.
    pub file: String,
    /// The line in that file, from 1, or 0 for the whole file.
    pub line: u32,
    /// Why it could not be told.
    pub cause: Cause,
}

/// Why something could not be told.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cause {
    /// The file is needed, and the caller did not read it.
    Unread,
    /// The file is needed, and does not exist.
    NoFile,
    /// The file has no such target, task or script.
    NoTarget(String),
    /// This is only known at run time, or is not understood.
    Untold(String),
    /// The recipe is past this limit, so the reading stopped.
    Limit(String),
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let file = paths::name(&self.file);
        let place = if self.line == 0 { file.to_owned() } else { format!("{file}, line {}", self.line) };
        match &self.cause {
            Cause::Unread => write!(out, "{file} was not read"),
            Cause::NoFile => write!(out, "{file} does not exist"),
            Cause::NoTarget(name) => write!(out, "{file} does not define `{name}`"),
            Cause::Untold(what) => write!(out, "Sayso cannot tell {what} ({place})"),
            Cause::Limit(limit) => write!(out, "Sayso reads at most {limit} ({place})"),
        }
    }
}

/// Reads a runner's command, from its arguments and its directory. `None` means that the command runs no recipe.
type Reader = fn(&mut Reading, &[String], &str) -> Option<()>;

fn reader(program: &str) -> Option<Reader> {
    Some(match program {
        "make" | "gmake" | "gnumake" => make::read,
        "just" => just::read,
        "task" | "go-task" => task::read,
        "mise" => mise::read,
        "npm" => package::npm,
        "pnpm" => package::pnpm,
        "yarn" | "yarnpkg" => package::yarn,
        "bun" => package::bun,
        "npm-run-all" | "npm-run-all2" | "run-s" | "run-p" => package::run_all,
        "composer" | "composer.phar" => composer::read,
        _ => return None,
    })
}

/// Whether [`read`] knows the program.
pub fn is_runner(program: &str) -> bool {
    reader(program).is_some()
}

/// What a runner would run, or `None` if the command runs no recipe. An argument of `None` is only known at run time.
pub fn read(program: &str, arguments: &[Option<&str>], directory: &str, files: &dyn Files) -> Option<Recipe> {
    let reader = reader(program)?;
    let arguments: Vec<String> = arguments.iter().map(|word| word.map_or_else(|| ANY.into(), holes::literal)).collect();
    let directory = paths::join("/", &holes::literal(directory));
    let mut reading = Reading::new(files, &directory);
    reader(&mut reading, &arguments, &directory)?;
    Some(reading.finish())
}
