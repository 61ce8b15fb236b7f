//! Git's worktrees, read from its files: starting `git` would take longer than all the rest of a hook.

use std::fs;
use std::path::{Path, PathBuf};

use super::{home, real_path};

/// One worktree of a repository.
pub(super) struct Worktree {
    pub(super) top: PathBuf,
    /// Its own git directory, which holds its `HEAD`.
    own: PathBuf,
    /// The git directory that all the repository's worktrees share.
    pub(super) common: PathBuf,
}

impl Worktree {
    /// The worktrees that hold a real path, innermost first.
    pub(super) fn around(directory: &Path) -> impl Iterator<Item = Self> {
        directory.ancestors().filter_map(Self::at)
    }

    /// The innermost of those, unless it is a home that is kept in git, which is no project.
    pub(super) fn of_project(directory: &Path) -> Option<Self> {
        Self::around(directory).next().filter(|worktree| Some(&worktree.top) != home().as_ref())
    }

    pub(super) fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let own = if dot_git.metadata().ok()?.is_dir() { dot_git } else { pointer(top, ".git", "gitdir: ")? };
        // Git takes no notice of an empty `.git` either.
        if own.ends_with(".git") && !own.join("HEAD").exists() && fs::read_dir(&own).is_ok_and(|dir| dir.count() == 0) {
            return None;
        }
        let common = pointer(&own, "commondir", "").unwrap_or_else(|| real_path(&own));
        Some(Self { top: top.to_owned(), own, common })
    }

    /// The branch that is checked out. A repository that keeps its references in a reftable does not show it here.
    pub(super) fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.own.join("HEAD")).ok()?;
        Some(head.trim_end().strip_prefix("ref: refs/heads/")?.to_owned()).filter(|name| name != ".invalid")
    }

    /// The default branch of a remote, as it was when the repository was cloned.
    pub(super) fn default_branch(&self, remote: &str) -> Option<String> {
        let head = fs::read_to_string(self.common.join(format!("refs/remotes/{remote}/HEAD"))).ok()?;
        Some(head.trim_end().strip_prefix(&format!("ref: refs/remotes/{remote}/"))?.to_owned())
    }

    pub(super) fn has_tag(&self, name: &str) -> bool {
        let (reference, packed) = (format!("refs/tags/{name}"), fs::read_to_string(self.common.join("packed-refs")));
        self.common.join(&reference).is_file()
            || packed.is_ok_and(|packed| {
                packed.lines().any(|line| line.split_once(' ').is_some_and(|(_, own)| own == reference))
            })
    }

    /// The tops of the main worktree and of the linked ones, as the repository records them.
    pub(super) fn family(&self) -> Vec<PathBuf> {
        let main = self.common.ends_with(".git").then(|| self.common.clone());
        let records = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        let linked = records.filter_map(|record| pointer(&record.path(), "gitdir", ""));
        main.into_iter().chain(linked).filter_map(|dot_git| dot_git.parent().map(Path::to_owned)).collect()
    }
}

/// The top of the project's worktree that holds a real path.
pub(crate) fn worktree_of(directory: &Path) -> Option<PathBuf> {
    Worktree::of_project(directory).map(|worktree| worktree.top)
}

/// The git directory that all worktrees share, of the repository that holds a real path.
pub(crate) fn git_directory_of(directory: &Path) -> Option<PathBuf> {
    Worktree::of_project(directory).map(|worktree| worktree.common)
}

/// The path that one of git's one-line files holds. It may be relative to that file's directory.
fn pointer(directory: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(directory.join(file)).ok()?;
    Some(real_path(&directory.join(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))))
}
