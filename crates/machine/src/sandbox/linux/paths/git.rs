//! The parts of a repository that confined code may not change.
//!
//! Git runs its hooks, and the programs that its configuration names, outside the sandbox. And each worktree that it
//! lists becomes a part of the project.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::project::{git_directory_of, named_by_git_settings, worktree_of};

/// A repository in one of these directories was made by a build or a test, which may delete it again.
const THROWAWAY: &[&str] = &["tmp", ".tmp", "temp", ".cache", "build", "_build", "dist", "out", "deps", "_deps"];

/// In these parts of a git directory, a name such as `config` is that of a branch.
const DATA: [&str; 3] = ["refs", "logs", "objects"];

#[derive(Default)]
pub(super) struct Repositories {
    /// The top of the project's worktree, and its git directory.
    own: Option<(PathBuf, PathBuf)>,
    /// The git directories of the project, its submodules and the repositories in it.
    directories: Vec<PathBuf>,
    /// Each `.git` in the project, and the root's even if it does not exist.
    entries: Vec<PathBuf>,
    /// The root's `.git`, if the project is in no repository, so that its own code may begin one.
    unborn: Option<PathBuf>,
}

impl Repositories {
    /// `entries` are the files and directories called `.git` in the project.
    pub(super) fn new(root: &Path, mut entries: Vec<PathBuf>) -> Self {
        let own = worktree_of(root).zip(git_directory_of(root)).filter(|(_, git)| git.join("objects").is_dir());
        let inner = entries.iter().filter_map(|entry| git_directory_of(entry.parent()?));
        let directories = inner.chain(own.iter().map(|(_, git)| git.clone())).collect();
        entries.push(root.join(".git"));
        let unborn = Some(root.join(".git")).filter(|entry| own.is_none() && !entry.exists());
        Self { own, directories, entries, unborn }
    }

    pub(super) fn own(&self) -> Option<&Path> {
        self.own.as_ref().map(|(_, git)| git.as_path())
    }

    /// Whether a file lies above the root in the project's own worktree, as the `.env` of a monorepo does.
    pub(super) fn is_beside(&self, file: &Path, root: &Path) -> bool {
        let is_above = file.parent().is_some_and(|directory| root.starts_with(directory));
        is_above && self.own.as_ref().is_some_and(|(top, _)| file.starts_with(top))
    }

    pub(super) fn is_unborn(&self, path: &Path) -> bool {
        self.unborn.as_deref() == Some(path)
    }

    /// What is guarded from code that may not commit.
    pub(super) fn whole(&self) -> Vec<PathBuf> {
        [&self.entries[..], &self.directories].concat()
    }

    /// What is guarded from code that may.
    pub(super) fn settings(&self) -> Vec<PathBuf> {
        let pointers = self.entries.iter().filter(|entry| !entry.is_dir());
        let inside = self.directories.iter().flat_map(|git| [git.join("config"), git.join("hooks")]);
        pointers.filter(|entry| !self.is_unborn(entry)).cloned().chain(inside).collect()
    }

    /// The directory of hooks and the further files of settings that git uses for the project.
    pub(super) fn named_by_the_configuration(&self) -> Vec<PathBuf> {
        let Some((top, _)) = &self.own else { return Vec::new() };
        let mut named = named_by_git_settings(top);
        // Husky writes its directory anew at each install.
        named.retain(|path| {
            !path.iter().any(|name| name == ".husky") && !top.starts_with(path) && !path.starts_with("/dev")
        });
        named
    }

    /// Whether a path is a hook, a configuration, or a file that leads git to another directory.
    pub(super) fn is_a_setting(&self, path: &Path) -> bool {
        let is_one = |git: &PathBuf, is_new: bool| {
            let Ok(rest) = path.strip_prefix(git) else { return false };
            if rest.iter().any(|name| DATA.iter().any(|data| name == *data)) {
                return false;
            }
            let is_named = |names: &[&str]| names.iter().any(|name| rest.ends_with(name));
            let is_a_pointer = is_named(&["commondir", "gitdir", "worktrees"])
                || rest.parent().is_some_and(|parent| parent.ends_with("worktrees"));
            is_a_pointer
                || (!is_new && (is_named(&["config", "config.worktree"]) || rest.iter().any(|name| name == "hooks")))
        };
        self.directories.iter().any(|git| is_one(git, false)) || self.unborn.iter().any(|git| is_one(git, true))
    }
}

/// Whether a `.git` at this path, from the top of the project, belongs to a build or a test.
pub(super) fn is_throwaway(entry: &Path) -> bool {
    entry.iter().any(|name| THROWAWAY.iter().any(|throwaway| name == *throwaway))
}

/// Whether git's index lists a file. An index of version 4 abbreviates its paths, and so seems to list none.
pub(super) fn tracks(file: &Path) -> bool {
    let look = || {
        let top = worktree_of(file.parent().filter(|_| file.is_file())?)?;
        let pointer = fs::read_to_string(top.join(".git")).ok();
        let own = pointer.as_deref().and_then(|text| text.strip_prefix("gitdir: ")).map_or(".git", str::trim_end);
        let (index, name) = (fs::read(top.join(own).join("index")).ok()?, file.strip_prefix(&top).ok()?.as_os_str());
        // An entry's flags, which hold the length of its path, come just before that path.
        let entry = [&u16::try_from(name.len()).ok()?.to_be_bytes(), name.as_bytes(), b"\0"].concat();
        Some(index.windows(entry.len()).any(|bytes| bytes == entry))
    };
    look().unwrap_or(false)
}
