//! What the files that a command runs contain. The caller reads them, and the engine judges them as further steps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::destinations::Processes;

/// The longest script or SQL file that is read, in bytes.
pub const MAX_SCRIPT: usize = 256 * 1024;

/// What each script, recipe or file of code that a command runs comes to, by a key that the engine makes.
pub type Sources = BTreeMap<String, Source>;

/// What one script, recipe or file of code comes to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// What it runs. Each passage is given to a shell of its own.
    pub passages: Vec<Passage>,
    /// The passages stand for what Python or JavaScript does. The code itself stays on the caller's machine.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_code: bool,
    /// Git does not track the file, so the agent may have just written it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
    /// It is a commit that git signs, with a key that is out of a sandbox's reach.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_signed: bool,
    /// Why some of it was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<Unread>,
}

/// A piece of shell or SQL, and where it is from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Passage {
    /// The text.
    pub text: String,
    /// The absolute path of its file.
    pub file: String,
    /// The line on which it starts, from 1.
    pub line: u32,
    /// The directory that it runs in, if that is not the command's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
}

/// Why a file that will run was not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unread {
    /// It is past a limit.
    Limit,
    /// The same command writes it, and does not show the text.
    Written,
}

/// What is at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// A text file.
    Text(String),
    /// A file of credentials. Its values must not leave the machine.
    Private(String),
    /// A text file that is longer than the caller reads. This is its start.
    TooLong(String),
    /// No file, or one that is not text or may not be read.
    Nothing,
}

/// What `git commit` does in a repository, besides committing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Committing {
    /// The top of the worktree, where the hooks run.
    pub top: String,
    /// The words that start each hook.
    pub hooks: Vec<Vec<String>>,
    /// Git's settings have every commit signed.
    pub is_signed: bool,
}

/// The caller's disk. The engine does no I/O, so it asks for each file that a command will run. Paths are absolute.
pub trait Disk {
    /// The file at a path, if it is at most `limit` bytes long.
    fn read(&self, path: &str, limit: usize) -> Content;

    /// Where a path leads once its symlinks are followed.
    fn real_path(&self, path: &str) -> String;

    /// The paths that match a glob.
    fn glob(&self, pattern: &str) -> Vec<String>;

    /// The files at or beneath a path that git neither tracks nor ignores.
    fn untracked(&self, path: &str) -> Vec<String>;

    /// The variables of the agent's environment.
    fn environment(&self) -> Vec<(String, String)>;

    /// What a commit does in the repository that holds a directory.
    fn committing(&self, _directory: &str) -> Option<Committing> {
        None
    }

    /// Whether there are such processes, and all of them belong to a sandbox of the project at `root`.
    fn are_own(&self, _processes: &Processes, _root: &str) -> bool {
        false
    }
}
