//! What Python and JavaScript would do to files and programs.
//!
//! Any code gives findings, which are the calls whose paths or programs can be told. Inline code may also be proven to
//! do nothing else, by being made only of constructs, functions and methods that are known to do nothing else.

mod parsed;

use serde::{Deserialize, Serialize};

use crate::holes;

/// A language that is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// Python 3.
    Python,
    /// JavaScript. TypeScript gives the findings of those parts that are JavaScript too.
    JavaScript,
}

impl Language {
    /// The language that a file's name says that it is in.
    pub fn of_file(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Some(Self::JavaScript),
            _ => None,
        }
    }
}

/// What a piece of code would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Code {
    /// What it plainly does, in the order of its text.
    pub findings: Vec<Finding>,
    /// The findings are all that it does beside computing and printing. Only inline code is ever proven.
    pub is_proven: bool,
    /// The files beside it that its imports may name. Most of them will not exist.
    pub imports: Vec<String>,
    /// The limit that it is past, so that not all of it was read.
    pub limit: Option<String>,
}

/// One thing that code does.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    /// The line of the call, from 1.
    pub line: u32,
    /// What the call does.
    pub act: Act,
}

/// What a call does. Each path is one shell word, in which [`UNKNOWN`](crate::UNKNOWN) stands for what cannot be told.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Act {
    /// Reads a file.
    Read(String),
    /// Lists a directory.
    List(String),
    /// Replaces what a file holds.
    Write(String),
    /// Adds to a file, or rewrites one that the code also reads.
    Append(String),
    /// Makes a directory.
    MakeDirectory(String),
    /// Deletes a file or an empty directory.
    Delete(String),
    /// Deletes a directory with all that is in it.
    DeleteTree(String),
    /// Moves the first path to the second.
    Move(String, String),
    /// Copies the first path to the second.
    Copy(String, String),
    /// Runs a shell command, whose program is literal.
    Run(String),
    /// Runs SQL that drops, truncates or deletes.
    Sql {
        /// The statements, as one shell word.
        text: String,
        /// The SQLite file, if the database is one.
        database: Option<String>,
    },
    /// Prints the whole environment.
    PrintEnvironment,
}

impl Act {
    /// A shell command that has the same effects.
    pub fn shell(&self) -> String {
        match self {
            Self::Read(path) => format!("cat -- {path}"),
            Self::List(path) => format!("ls -- {path}"),
            Self::Write(path) => format!(": > {path}"),
            Self::Append(path) => format!(": >> {path}"),
            Self::MakeDirectory(path) => format!("mkdir -p -- {path}"),
            Self::Delete(path) => format!("rm -- {path}"),
            Self::DeleteTree(path) => format!("rm -r -- {path}"),
            Self::Move(from, to) => format!("mv -- {from} {to}"),
            Self::Copy(from, to) => format!("cp -- {from} {to}"),
            Self::Run(command) => command.clone(),
            Self::Sql { text, database: Some(file) } => format!("sqlite3 {file} {text}"),
            Self::Sql { text, database: None } => format!("psql -c {text}"),
            Self::PrintEnvironment => "env".into(),
        }
    }
}

/// Reads code. `path` is the absolute path of its file, and `None` for inline code.
pub fn read(language: Language, text: &str, path: Option<&str>) -> Code {
    if text.len() > crate::MAX_FILE {
        return Code { limit: Some("1 MiB of one file".into()), ..Code::default() };
    }
    let text = holes::literal(text.trim_start_matches('\u{feff}')).replace("\r\n", "\n");
    parsed::read(language, &text, path)
}
