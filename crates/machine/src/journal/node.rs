//! What is at a path, and what the path is to git.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::{Deserialize, Serialize};

use super::bytes;

/// The state of one path. A path that does not exist has none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Node {
    Directory {
        mode: u32,
    },
    /// A directory that a build makes again. Nothing in it is saved.
    Build,
    File {
        mode: u32,
        size: u64,
        #[serde(flatten)]
        content: Content,
        /// For git's index: a hash of what is staged. `git status` rewrites the bytes and leaves this as it is.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        staged: Option<String>,
    },
    Link {
        target: Vec<u8>,
    },
    /// A git reference, loose or packed. The value is an object's id, or `ref: ` and another reference's name.
    Reference {
        value: String,
    },
}

/// Where a file's bytes can be had.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Content {
    /// In the journal, under this hash.
    Copy(String),
    /// In the project's repository, under this id.
    InGit(String),
    /// In a clone or hard link of this name, if one was kept: see `large.rs`.
    Uncopied(String),
}

impl Node {
    pub(super) const fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. } | Self::Build)
    }

    pub(super) const fn content(&self) -> Option<&Content> {
        if let Self::File { content, .. } = self { Some(content) } else { None }
    }

    pub(super) fn value(&self) -> Option<&str> {
        if let Self::Reference { value } = self { Some(value) } else { None }
    }
}

/// Whether going from one state to the other is no change.
pub(super) fn are_same(one: Option<&Node>, other: Option<&Node>) -> bool {
    match (one, other) {
        (Some(Node::File { staged: Some(ours), .. }), Some(Node::File { staged: Some(theirs), .. })) => ours == theirs,
        _ => one == other,
    }
}

impl ToSql for Node {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let json =
            serde_json::to_string(self).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        Ok(json.into())
    }
}

impl FromSql for Node {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)
    }
}

/// A path, and the git directory that it is in, if any.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item {
    pub path: PathBuf,
    /// The length of the git directory's path, which `path` starts with.
    pub git_length: Option<u32>,
}

/// What a file in a git directory is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GitPart {
    /// It never changes, and later commits may need it.
    Object,
    /// A branch, a tag, the stash or any other reference of the repository's own.
    Reference,
    Reflog,
    /// What one worktree has checked out and staged, and any merge or rebase in progress.
    Checkout,
    /// It mirrors a remote or records what git last did, so an older version would be wrong.
    Bookkeeping,
    /// The configuration, the hooks and everything else.
    Other,
}

impl Item {
    pub(super) const fn plain(path: PathBuf) -> Self {
        Self { path, git_length: None }
    }

    pub(super) fn in_git(directory: &Path, name: impl AsRef<Path>) -> Self {
        Self { path: directory.join(name), git_length: Some(bytes(directory).len() as u32) }
    }

    pub(super) fn git_directory(&self) -> Option<&Path> {
        Some(Path::new(OsStr::from_bytes(bytes(&self.path).get(..self.git_length? as usize)?)))
    }

    /// The path from its git directory, such as `refs/heads/main`.
    pub(super) fn git_name(&self) -> Option<&Path> {
        Some(Path::new(OsStr::from_bytes(bytes(&self.path).get(self.git_length? as usize + 1..)?)))
    }

    pub(super) fn is_git(&self, name: &str) -> bool {
        self.git_name().is_some_and(|own| own == Path::new(name))
    }

    /// Its directory and name in the table of known paths. All references count as entries of `refs`.
    pub(super) fn key(&self) -> (&[u8], &[u8]) {
        let path = bytes(&self.path);
        let slash = match (self.git_length, self.git_name()) {
            (Some(length), Some(name)) if bytes(name).starts_with(b"refs/") => length as usize + "/refs".len(),
            _ => path.iter().rposition(|byte| *byte == b'/').unwrap_or(0),
        };
        (&path[..slash], &path[slash + 1..])
    }

    /// The layout is that of gitrepository-layout(5).
    pub(super) fn git_part(&self) -> Option<GitPart> {
        const BOOKKEEPING: [&str; 12] = [
            "refs/remotes",
            "logs/refs/remotes",
            "refs/prefetch",
            "packed-refs",
            "info/refs",
            "objects/info",
            "FETCH_HEAD",
            "ORIG_HEAD",
            "COMMIT_EDITMSG",
            "gc.log",
            "gc.pid",
            "lfs/tmp",
        ];
        const CHECKOUT: [&str; 6] = ["index", "logs/HEAD", "rebase-merge", "rebase-apply", "sequencer", "reftable"];
        let name = self.git_name()?;
        let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let is_in_capitals = bytes(name).iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_');
        Some(if is_among(&BOOKKEEPING) || bytes(name).starts_with(b"sharedindex.") {
            GitPart::Bookkeeping
        } else if is_among(&["objects", "lfs/objects", "annex/objects"]) {
            GitPart::Object
        } else if is_among(&CHECKOUT) || is_in_capitals {
            GitPart::Checkout
        } else if is_among(&["logs"]) {
            GitPart::Reflog
        } else if is_among(&["refs"]) {
            GitPart::Reference
        } else {
            GitPart::Other
        })
    }

    /// What a person calls it. A path is given from `root`, if it is inside that.
    pub(super) fn label(&self, root: &Path) -> String {
        let shown = |path: &Path| {
            let inside = path.strip_prefix(root).ok().filter(|inside| !inside.as_os_str().is_empty());
            inside.unwrap_or(path).to_string_lossy().into_owned()
        };
        let (Some(directory), Some(name)) = (self.git_directory(), self.git_name()) else { return shown(&self.path) };
        let name = name.to_string_lossy();
        let words = match (&*name, name.strip_prefix("refs/heads/"), name.strip_prefix("refs/tags/")) {
            (_, Some(branch), _) => format!("the branch {branch}"),
            (_, _, Some(tag)) => format!("the tag {tag}"),
            ("refs/stash" | "logs/refs/stash", ..) => "the stash".to_owned(),
            ("index", ..) => "git's index".to_owned(),
            ("HEAD", ..) => "HEAD".to_owned(),
            ("config", ..) => return shown(&self.path),
            _ => return shown(directory),
        };
        if directory == root.join(".git") { words } else { format!("{words} in {}", shown(directory)) }
    }
}
