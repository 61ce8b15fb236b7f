//! Chooses how each file is saved, within the journal's limit, and notes what cannot be.

use std::fmt;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::Journal;
use super::blobs::short;
use super::git::{CleanFiles, Git};
use super::large::{self, Kept};
use super::listing::Stat;
use super::node::{Content, GitPart, Item, Node};
use super::scope::Scope;
use crate::project::worktree_of;

/// Files from this size on wait until the smaller ones are saved, in case there is no room for all.
pub(super) const LARGE: u64 = 1 << 20;

/// Once a scan has copied this much, it leaves to git the files that git has unchanged.
const MOST_COPIED_FROM_GIT: u64 = 128 << 20;

/// About what a file's rows take in the database.
const OVERHEAD: u64 = 300;

const MOST_GAPS: usize = 50;

/// Something that undo does not wholly cover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub(super) path: String,
    pub(super) cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cause {
    /// It has a hard link, and no copy.
    OnlyLinked,
    TooLarge,
    Unreadable,
    /// The project is the home, or holds it.
    TooWide,
}

impl Gap {
    pub(super) fn new(path: &Path, cause: Cause) -> Self {
        Self { path: path.to_string_lossy().into_owned(), cause }
    }

    /// What a person can do about it.
    pub const fn remedy(&self) -> &'static str {
        match self.cause {
            Cause::OnlyLinked | Cause::TooLarge => {
                "Back it up, or raise the limit with `sayso undo --limit MIB`: a file is copied up to an eighth of that."
            }
            Cause::Unreadable => "Back it up, or make it readable.",
            Cause::TooWide => "Start the agent in a project's own directory.",
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self.cause {
            Cause::OnlyLinked => "is too large to copy: undo covers its deletion, but not a change to its contents",
            Cause::TooLarge => "is too large for the journal, so undo does not cover it",
            Cause::Unreadable => "cannot be read, so undo does not cover it",
            Cause::TooWide => "holds your whole home, so undo covers only the files that a call names",
        };
        write!(f, "{} {cause}", self.path)
    }
}

/// Saves the files of one scan.
pub(super) struct Saver<'a> {
    journal: &'a Journal,
    scope: &'a Scope,
    /// Whether a call is about to run, so that uncopied files must be kept.
    keeps: bool,
    /// How many more bytes fit before old entries must go.
    room: u64,
    has_made_room: bool,
    copied: u64,
    /// The size of the scope's copied files, once a large file has needed it.
    held: Option<u64>,
    clean: Option<CleanFiles>,
    pub gaps: Vec<Gap>,
}

impl<'a> Saver<'a> {
    pub(super) fn new(journal: &'a Journal, scope: &'a Scope, keeps: bool) -> anyhow::Result<Self> {
        let room = journal.room()?;
        Ok(Self {
            journal,
            scope,
            keeps,
            room,
            has_made_room: false,
            copied: 0,
            held: None,
            clean: None,
            gaps: Vec::new(),
        })
    }

    pub(super) fn note(&mut self, path: &Path, cause: Cause) {
        if self.gaps.len() < MOST_GAPS {
            self.gaps.push(Gap::new(path, cause));
        }
    }

    /// Saves a file whose state was `old`. With `is_first_sight`, no change of it is being recorded.
    pub(super) fn save(
        &mut self,
        item: &Item,
        stat: &Stat,
        old: Option<&Node>,
        is_first_sight: bool,
    ) -> anyhow::Result<Node> {
        let node = |size, content| Node::File { mode: stat.mode, size, content, staged: staged(item) };
        let is_named = self.scope.named.contains(&item.path);
        if is_first_sight
            && !is_named
            && let Some(object) = self.object_in_git(&item.path)
        {
            return Ok(node(stat.size, Content::InGit(object)));
        }
        let uncopied = Content::Uncopied(large::version(stat));
        // Git never changes an object, so a hard link is as good as a copy.
        let is_object = item.git_part() == Some(GitPart::Object);
        let was_left_out = old.and_then(Node::content) == Some(&uncopied) && stat.size >= LARGE && !is_named;
        let is_linked =
            is_object && stat.size >= LARGE && (was_left_out || self.journal.keep(&item.path, stat) != Kept::Not);
        let mut cause = Cause::TooLarge;
        if !is_linked && !was_left_out && self.has_room(stat.size, is_named || old.is_some())? {
            match open(&item.path).map_err(anyhow::Error::from).and_then(|file| self.journal.store(file)) {
                Ok(stored) => {
                    self.room = self.room.saturating_sub(stored.added + OVERHEAD);
                    self.copied += stored.size;
                    return Ok(node(stored.size, Content::Copy(stored.hash)));
                }
                Err(error) if error.is::<io::Error>() => cause = Cause::Unreadable,
                Err(error) => return Err(error),
            }
        }
        if self.keeps {
            let is_worth_a_link = stat.size >= LARGE || cause == Cause::Unreadable || is_named;
            match if is_worth_a_link { self.journal.keep(&item.path, stat) } else { Kept::Not } {
                Kept::Clone => {}
                Kept::HardLink if is_object => {}
                Kept::HardLink if cause == Cause::TooLarge => self.note(&item.path, Cause::OnlyLinked),
                Kept::HardLink | Kept::Not => self.note(&item.path, cause),
            }
        }
        Ok(node(stat.size, uncopied))
    }

    /// A large file that is new gets a copy only while the project takes less than half of the limit. That leaves the
    /// other half for its changes.
    fn has_room(&mut self, size: u64, is_wanted: bool) -> anyhow::Result<bool> {
        if size > largest_copy(self.journal.limit) {
            return Ok(false);
        }
        if size >= LARGE && !is_wanted {
            let held = match self.held {
                Some(held) => held,
                None => self.scope.paths().map(|path| self.journal.copied_beneath(path)).sum::<anyhow::Result<_>>()?,
            };
            let fits = held + size <= self.journal.limit / 2;
            self.held = Some(held + if fits { size } else { 0 });
            if !fits {
                return Ok(false);
            }
        }
        if size > self.room && !self.has_made_room {
            self.journal.make_room(size, self.scope)?;
            self.room = self.journal.room()?;
            self.has_made_room = size > self.room;
        }
        Ok(size <= self.room)
    }

    fn object_in_git(&mut self, path: &Path) -> Option<String> {
        if self.copied < MOST_COPIED_FROM_GIT.min(self.journal.limit / 4) {
            return None;
        }
        let clean = self.clean.get_or_insert_with(|| {
            let mut clean = CleanFiles::default();
            let tops: Vec<(PathBuf, &PathBuf)> =
                self.scope.trees.iter().filter_map(|tree| Some((worktree_of(tree)?, tree))).collect();
            // If git cannot say, the files are copied.
            tops.iter().for_each(|(top, tree)| _ = clean.add(top, &[tree]));
            clean
        });
        clean.object(path).map(str::to_owned)
    }
}

/// The size of the largest file that is copied, under that limit.
pub(super) const fn largest_copy(limit: u64) -> u64 {
    limit / 8
}

/// Opens a file that was just seen. If a link or a pipe has taken its place, this neither follows nor waits.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).open(path)
}

/// If the file is git's index: a hash of what it stages.
fn staged(item: &Item) -> Option<String> {
    let git = Git::of(item.git_directory().filter(|_| item.is_git("index"))?);
    Some(short(blake3::hash(&git.args(["ls-files", "-z", "-v", "--stage"]).output().ok()?)))
}
