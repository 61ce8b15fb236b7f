//! Compares a scope on the disk with its last known state, saves what is new, and records each difference.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::mem;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use super::entries::{Entry, Kind, State};
use super::listing::{self, FileKind, Listing, Seen, Stat, is_gone, stamp};
use super::node::{Content, GitPart, Item, Node, are_same};
use super::saving::{Cause, Gap, LARGE, Saver};
use super::scope::Scope;
use super::{Journal, builds, now};

/// A long scan commits after this many files or bytes, so that a kill loses little and the log stays small.
const COMMIT_AFTER_FILES: u64 = 20_000;
const COMMIT_AFTER_BYTES: u64 = 32 << 20;

/// How many directories' listings are in memory at once.
const LISTED_AT_ONCE: usize = 256;

/// How often a file is copied again because it changed during the copy.
const MOST_RETRIES: usize = 2;

/// Why a scan is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Files are about to change.
    Before,
    /// Calls have run. The id is of one that has just reported its end, to which no deadline applies.
    After(Option<i64>),
}

/// A path that the scan has come to.
struct Visit {
    item: Item,
    stat: Stat,
    old: Option<Node>,
    /// Nothing was known of its directory, so if it is not known itself, that does not make it new.
    is_unexplored: bool,
}

struct Scan<'a> {
    journal: &'a Journal,
    scope: &'a Scope,
    root: &'a Path,
    purpose: Purpose,
    saver: Saver<'a>,
    /// The calls that a change may belong to.
    calls: Vec<Entry>,
    /// The entry for all other changes, once there is one.
    between: Option<i64>,
    directories: Vec<Visit>,
    /// Directories that are named as a build's. Git is asked about many at once.
    doubtful: Vec<Visit>,
    large: Vec<Visit>,
    /// The files and bytes since the last commit.
    uncommitted: (u64, u64),
    started_at: i64,
}

impl Journal {
    /// Scans a scope of the project at `root`, and gives what could not be saved.
    pub(super) fn scan(&self, scope: &Scope, root: &Path, purpose: Purpose) -> anyhow::Result<Vec<Gap>> {
        let mut scan = Scan {
            journal: self,
            scope,
            root,
            purpose,
            saver: Saver::new(self, scope, purpose == Purpose::Before)?,
            calls: self.open_calls()?,
            between: None,
            directories: Vec::new(),
            doubtful: Vec::new(),
            large: Vec::new(),
            uncommitted: (0, 0),
            started_at: now(),
        };
        for path in scope.paths() {
            scan.start(path)?;
        }
        Ok(scan.saver.gaps)
    }
}

impl Scan<'_> {
    fn start(&mut self, path: &Path) -> anyhow::Result<()> {
        let item = Item::plain(path.to_owned());
        let parent = path.parent().map(|parent| self.journal.known(&Item::plain(parent.to_owned()))).transpose()?;
        let is_unexplored = self.purpose == Purpose::Before && !matches!(parent, Some(Some(Node::Directory { .. })));
        match Seen::at(path) {
            Ok(Some(seen)) => self.visit(&item, &seen, self.trusted_stamp(&item)?, is_unexplored)?,
            Ok(None) => self.remove(&item)?,
            Err(_) => self.saver.note(path, Cause::Unreadable),
        }
        while !self.directories.is_empty() || !self.doubtful.is_empty() {
            if self.directories.is_empty() {
                self.settle_doubts()?;
            }
            let batch = self.directories.split_off(self.directories.len().saturating_sub(LISTED_AT_ONCE));
            let listings = listing::list_all(&Vec::from_iter(batch.iter().map(|visit| &visit.item)));
            batch.into_iter().zip(listings).try_for_each(|(visit, listing)| self.compare_directory(visit, listing))?;
        }
        let mut large = mem::take(&mut self.large);
        large.sort_by_key(|visit| visit.stat.size);
        large.into_iter().try_for_each(|visit| self.save_file(visit))
    }

    /// A file that the call names gets a copy of its own, even if git has it.
    fn trusted_stamp(&self, item: &Item) -> anyhow::Result<Option<i64>> {
        let is_in_git = matches!(self.journal.known(item)?.as_ref().and_then(Node::content), Some(Content::InGit(_)));
        Ok(self.journal.stamp(item)?.filter(|_| !is_in_git))
    }

    fn visit(&mut self, item: &Item, seen: &Seen, known: Option<i64>, is_unexplored: bool) -> anyhow::Result<()> {
        if known == Some(stamp(seen)) || item.path == self.journal.directory {
            return Ok(());
        }
        let old = self.journal.known(item)?;
        let stat = match seen {
            Seen::Disk(stat) => *stat,
            Seen::Reference(value) => {
                let new = Node::Reference { value: value.clone() };
                self.record(item, old.as_ref(), Some(&new), None, is_unexplored)?;
                return self.journal.remember(item, Some(&new), Some(stamp(seen)));
            }
        };
        if stat.kind != FileKind::Directory && old.as_ref().is_some_and(Node::is_directory) {
            self.remove_beneath(&item.path)?;
        }
        let visit = Visit { item: item.clone(), stat, old, is_unexplored };
        match stat.kind {
            FileKind::Directory => self.come_to_directory(visit),
            FileKind::File if stat.size >= LARGE => self.large.push(visit),
            FileKind::File => self.save_file(visit)?,
            FileKind::Link => self.save_link(&visit)?,
            FileKind::Special => {}
        }
        Ok(())
    }

    /// After a call, a directory stays what it was before the call. Otherwise a call that edits `.gitignore` would seem
    /// to have made or deleted all that is in it.
    fn come_to_directory(&mut self, visit: Visit) {
        let may_be_a_build = visit.item.git_length.is_none() && builds::may_be_a_build(&visit.item.path);
        match (&visit.old, self.purpose) {
            _ if !may_be_a_build || self.scope.trees.contains(&visit.item.path) => self.directories.push(visit),
            (Some(Node::Build), Purpose::After(_)) => {}
            (Some(Node::Directory { .. }), Purpose::After(_)) => self.directories.push(visit),
            _ => self.doubtful.push(visit),
        }
    }

    fn settle_doubts(&mut self) -> anyhow::Result<()> {
        let doubtful = mem::take(&mut self.doubtful);
        let builds = builds::ignored(doubtful.iter().map(|visit| visit.item.path.as_path()));
        for visit in doubtful {
            match &visit.old {
                _ if !builds.contains(&visit.item.path) => self.directories.push(visit),
                Some(Node::Build) => {}
                old => {
                    if !old.as_ref().is_some_and(Node::is_directory) {
                        self.record(&visit.item, old.as_ref(), Some(&Node::Build), None, visit.is_unexplored)?;
                    }
                    self.journal.forget_beneath(&visit.item.path)?;
                    self.journal.remember(&visit.item, Some(&Node::Build), None)?;
                }
            }
        }
        Ok(())
    }

    fn compare_directory(&mut self, visit: Visit, listing: io::Result<Listing>) -> anyhow::Result<()> {
        let Visit { item, stat, old, .. } = &visit;
        let new = Node::Directory { mode: stat.mode };
        let is_made_by_a_call = || !visit.is_unexplored && self.owner(item, None, false).is_some();
        let is_unexplored = match old {
            Some(Node::Directory { .. }) => false,
            Some(Node::Build) => true,
            // Any rows beneath it are left from before it was last deleted.
            _ if is_made_by_a_call() => self.journal.forget_beneath(&item.path).map(|()| false)?,
            _ => true,
        };
        if old.as_ref() != Some(&new) {
            if *old != Some(Node::Build) {
                self.record(item, old.as_ref(), Some(&new), None, visit.is_unexplored)?;
            }
            self.journal.remember(item, Some(&new), None)?;
        }
        let Listing { entries, git_length } = match listing {
            Ok(listing) => listing,
            Err(error) if is_gone(&error) => return self.remove(item),
            Err(_) => {
                self.saver.note(&item.path, Cause::Unreadable);
                return Ok(());
            }
        };
        let waiting = self.directories.len() + self.large.len();
        let mut known = self.journal.stamps_in(&item.path)?;
        let child = |name: &OsStr| Item { path: item.path.join(name), git_length };
        for (name, seen) in &entries {
            let known = known.remove(name).flatten();
            // This is the path of nearly every file, so it makes no `Item`.
            if known != Some(stamp(seen)) {
                self.visit(&child(name), seen, known, is_unexplored)?;
            }
        }
        known.keys().try_for_each(|name| self.remove(&child(name)))?;
        // Git never changes an object, so while a directory of small ones has this stamp, none of them need be read.
        let is_settled = self.directories.len() + self.large.len() == waiting && !stat.is_racy(self.started_at);
        if is_settled && item.git_part() == Some(GitPart::Object) {
            self.journal.remember(item, Some(&new), Some(stamp(Seen::Disk(*stat))))?;
        }
        Ok(())
    }

    fn save_file(&mut self, Visit { item, mut stat, old, is_unexplored }: Visit) -> anyhow::Result<()> {
        let mut retries = 0..MOST_RETRIES;
        let new = loop {
            let new = self.saver.save(&item, &stat, old.as_ref(), is_unexplored && old.is_none())?;
            match Stat::of(&item.path) {
                Err(error) if is_gone(&error) => return self.remove(&item),
                Ok(now) if (now.size, now.modified) != (stat.size, stat.modified) && retries.next().is_some() => {
                    stat = now
                }
                Ok(_) | Err(_) => break new,
            }
        };
        // An uncopied file has no stamp, as it must be kept again before each call.
        let is_uncopied = matches!(new.content(), Some(Content::Uncopied(_)));
        let stamp = (!is_uncopied && !stat.is_racy(self.started_at)).then(|| stamp(Seen::Disk(stat)));
        if is_uncopied && old.as_ref() == Some(&new) {
            return Ok(());
        }
        if !self.is_only_saved_anew(&item, &stat, old.as_ref())? {
            self.record(&item, old.as_ref(), Some(&new), Some(&stat), is_unexplored)?;
        }
        self.journal.remember(&item, Some(&new), stamp)?;
        self.uncommitted = (self.uncommitted.0 + 1, self.uncommitted.1 + if is_uncopied { 0 } else { stat.size });
        if self.uncommitted.0 > COMMIT_AFTER_FILES || self.uncommitted.1 > COMMIT_AFTER_BYTES {
            self.uncommitted = (0, 0);
            self.journal.commit()?;
        }
        Ok(())
    }

    /// Whether a file that had no copy is as it was.
    fn is_only_saved_anew(&self, item: &Item, stat: &Stat, old: Option<&Node>) -> anyhow::Result<bool> {
        Ok(match old {
            Some(Node::File { content: Content::InGit(_), .. }) => {
                self.journal.stamp(item)? == Some(stamp(Seen::Disk(*stat)))
            }
            Some(Node::File { content: Content::Uncopied(version), mode, .. }) => {
                *version == super::large::version(stat) && *mode == stat.mode
            }
            _ => false,
        })
    }

    fn save_link(&mut self, Visit { item, stat, old, is_unexplored }: &Visit) -> anyhow::Result<()> {
        let Ok(target) = fs::read_link(&item.path) else { return self.remove(item) };
        let new = Node::Link { target: target.into_os_string().into_vec() };
        self.record(item, old.as_ref(), Some(&new), Some(stat), *is_unexplored)?;
        self.journal.remember(item, Some(&new), (!stat.is_racy(self.started_at)).then(|| stamp(Seen::Disk(*stat))))
    }

    fn remove(&mut self, item: &Item) -> anyhow::Result<()> {
        let Some(old) = self.journal.known(item)? else { return Ok(()) };
        if old.is_directory() {
            self.remove_beneath(&item.path)?;
        }
        self.record(item, Some(&old), None, None, false)?;
        self.journal.remember(item, None, None)
    }

    fn remove_beneath(&mut self, directory: &Path) -> anyhow::Result<()> {
        let journal = self.journal;
        journal.each_beneath(directory, |item, old| self.record(&item, Some(&old), None, None, false))?;
        journal.forget_beneath(directory)
    }

    fn record(
        &mut self,
        item: &Item,
        old: Option<&Node>,
        new: Option<&Node>,
        stat: Option<&Stat>,
        is_unexplored: bool,
    ) -> anyhow::Result<()> {
        if are_same(old, new) || (old.is_none() && is_unexplored) {
            return Ok(());
        }
        let entry = match self.owner(item, stat, new.is_none()).or(self.between) {
            Some(entry) => entry,
            None => {
                let entry = Entry::new(Kind::Between, self.root, "changes between calls", self.scope.clone())?;
                *self.between.insert(self.journal.add_entry(entry)?.id)
            }
        };
        if self.calls.iter().any(|call| call.id == entry && call.state == State::Background) {
            self.journal.set_reported(entry, false)?;
        }
        self.journal.add_change(entry, item, old, new)
    }

    /// The call that a change belongs to. If several are running, that is one which names the path, else one in the
    /// path's own worktree.
    ///
    /// A process in the background is only taken to have deleted files. It may run for hours while a person edits, and
    /// to undo a deletion that was theirs loses nothing.
    fn owner(&self, item: &Item, stat: Option<&Stat>, is_deleted: bool) -> Option<i64> {
        let is_ending = |call: &Entry| self.purpose == Purpose::After(Some(call.id));
        let could_be = |call: &&Entry| match call.state {
            State::Open => is_ending(call) || stat.is_none_or(|stat| stat.changed / 1000 <= call.deadline()),
            State::Background => is_deleted && item.git_length.is_none() && self.started_at <= call.deadline(),
            State::Closed => false,
        };
        let rank = |call: &&Entry| {
            let nearness = item.path.starts_with(&call.root).then_some(call.root.as_os_str().len());
            (call.state == State::Open, call.scope.names(&item.path), nearness, is_ending(call), call.id)
        };
        self.calls
            .iter()
            .filter(|call| call.scope.covers(&item.path))
            .filter(could_be)
            .max_by_key(rank)
            .map(|call| call.id)
    }
}
