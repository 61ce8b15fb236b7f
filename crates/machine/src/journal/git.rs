//! Runs git.
//!
//! The hook is not confined, and confined code can write the configuration of a repository that it makes. So a command
//! that could start a filter (`status`, `ls-files --modified`) runs only in the project's own worktrees.

use std::collections::HashMap;
use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, ensure};

use super::listing::stamp;
use super::path_of;

/// These keep git from starting a hook or a monitor, and from quoting a path that is not ASCII.
const SETTINGS: [&str; 3] = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false"];

/// One run of git.
pub(super) struct Git {
    command: Command,
    input: Vec<u8>,
    /// The exit status that means "none found".
    none_found: Option<i32>,
}

impl Git {
    pub(super) fn at(directory: &Path) -> Self {
        let mut command = Command::new("git");
        // These would point git at another repository, index or store of objects.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"GIT_")) {
            if !name.as_bytes().starts_with(b"GIT_CONFIG") && name != "GIT_EXEC_PATH" {
                command.env_remove(name);
            }
        }
        command.current_dir(directory).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1").env("LC_ALL", "C");
        // An older git ignores `GIT_NO_LAZY_FETCH`, and with this it can start no transport.
        command.env("GIT_ALLOW_PROTOCOL", "");
        Self { command, input: Vec::new(), none_found: None }
    }

    /// For a command that needs no work tree.
    pub(super) fn of(git_directory: &Path) -> Self {
        Self::at(git_directory).args(["--git-dir=.", "--work-tree=."])
    }

    pub(super) fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    pub(super) fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    /// For a command that exits with 1 when it has nothing to print.
    pub(super) fn may_find_none(self) -> Self {
        Self { none_found: Some(1), ..self }
    }

    pub(super) fn output(mut self) -> anyhow::Result<Vec<u8>> {
        let input = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let pipes = self.command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = pipes.spawn().context("cannot run git")?;
        let output = thread::scope(|scope| {
            if let Some(mut pipe) = child.stdin.take() {
                // If git stops reading, its exit status says why.
                scope.spawn(move || pipe.write_all(&self.input));
            }
            child.wait_with_output()
        })?;
        let has_worked =
            output.status.success() || (self.none_found.is_some() && output.status.code() == self.none_found);
        ensure!(has_worked, "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(output.stdout)
    }

    pub(super) fn text(self) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.output()?).trim_end().to_owned())
    }

    /// For a command that ends each path with a NUL.
    pub(super) fn paths(self) -> anyhow::Result<Vec<PathBuf>> {
        Ok(records(&self.output()?).map(path_of).collect())
    }
}

/// The pieces of an output in which a NUL ends each.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// A record that is words, a tab and a path.
pub(super) fn words_and_path(record: &[u8]) -> Option<(Vec<&str>, PathBuf)> {
    let tab = record.iter().position(|byte| *byte == b'\t')?;
    Some((str::from_utf8(&record[..tab]).ok()?.split_whitespace().collect(), path_of(&record[tab + 1..])))
}

/// The files of a project's own worktrees that are just as git has them.
#[derive(Default)]
pub(super) struct CleanFiles {
    /// Each object's id, by a hash of the path. Whole paths would take too much memory in the largest projects.
    objects: HashMap<i64, Box<str>>,
}

impl CleanFiles {
    /// Adds those beneath these paths, which are in that worktree.
    pub(super) fn add(&mut self, top: &Path, paths: &[&Path]) -> anyhow::Result<()> {
        let list = ["--literal-pathspecs", "ls-files", "-z", "-v", "--stage", "--cached", "--modified", "--"];
        let output = Git::at(top).args(list).args(paths).output()?;
        // A file that differs from the index is listed a second time, tagged `C`. A lower-case tag means that git does
        // not look at the file.
        for (words, path) in records(&output).filter_map(words_and_path) {
            match words[..] {
                ["H", _, object, "0"] => self.objects.insert(stamp(top.join(path)), object.into()),
                _ => self.objects.remove(&stamp(top.join(path))),
            };
        }
        Ok(())
    }

    pub(super) fn object(&self, path: &Path) -> Option<&str> {
        self.objects.get(&stamp(path)).map(AsRef::as_ref)
    }
}
