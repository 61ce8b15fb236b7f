//! The snapshots that a worktree has, and what each one's message records.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::git::Repository;

/// How long a snapshot is kept.
const KEPT: Duration = Duration::from_hours(7 * 24);

/// A saved state of a worktree.
pub struct Snapshot {
    /// The last part of its reference: when it was taken, in microseconds since 1970.
    pub(super) name: u64,
    pub commit: String,
    pub(super) tree: String,
    pub record: Record,
}

/// What a snapshot's tree cannot hold. It is the body of the commit's message, as JSON.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The command that it was taken before.
    pub before: String,
    pub branch: Option<String>,
    pub(super) head: Option<String>,
    pub(super) fingerprint: String,
    pub(super) modes: Modes,
    /// The files that are in Sayso's own directory and not in the tree, since confined code can read the repository.
    pub(super) private: BTreeSet<PathBuf>,
    /// If there are such files: the policy's rules about paths.
    pub hidden_by: Vec<String>,
}

/// The permissions of every file and directory, as the usual ones and the exceptions.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Modes {
    /// Of a plain file, an executable one and a directory.
    usual: [u32; 3],
    others: BTreeMap<String, u32>,
}

impl Modes {
    pub(super) fn of<'a>(entries: impl Iterator<Item = (&'a OsString, &'a Metadata)> + Clone) -> Self {
        let mut counts = [const { BTreeMap::<u32, usize>::new() }; 3];
        for (_, found) in entries.clone() {
            *counts[kind_of(found)].entry(permissions(found)).or_default() += 1;
        }
        let usual = counts.map(|count| count.into_iter().max_by_key(|(_, times)| *times).unwrap_or_default().0);
        let others = entries.filter(|(_, found)| permissions(found) != usual[kind_of(found)]);
        Self {
            usual,
            others: others.map(|(path, found)| (path.to_string_lossy().into(), permissions(found))).collect(),
        }
    }

    /// The mode that a path had, if it is not the one that it has.
    pub(super) fn wanted(&self, path: &Path, found: &Metadata) -> Option<u32> {
        let mode = self.others.get(&*path.to_string_lossy()).copied().unwrap_or(self.usual[kind_of(found)]);
        (mode != permissions(found) && mode != 0 && !found.is_symlink()).then_some(mode)
    }
}

fn kind_of(found: &Metadata) -> usize {
    if found.is_dir() { 2 } else { usize::from(found.mode() & 0o100 != 0) }
}

fn permissions(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

impl Snapshot {
    /// The short name that a person uses.
    pub fn id(&self) -> &str {
        &self.commit[..8]
    }

    pub fn taken_at(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_micros(self.name)
    }

    fn has_expired(&self) -> bool {
        self.taken_at().elapsed().is_ok_and(|age| age > KEPT)
    }
}

impl Repository {
    /// The snapshots of the last week, newest first. It deletes the older ones.
    pub fn snapshots(&self) -> anyhow::Result<Vec<Snapshot>> {
        let format = "--format=%(refname:lstrip=-1) %(objectname) %(tree) %(contents:body)";
        let listed = self.line(&["for-each-ref", "--sort=-refname", format, &self.refs])?;
        let all = listed.lines().filter_map(|line| {
            let [name, commit, tree, body] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
            let record = serde_json::from_str(body).ok()?;
            Some(Snapshot { name: name.parse().ok()?, commit: commit.into(), tree: tree.into(), record })
        });
        let (expired, kept): (Vec<_>, _) = all.partition(Snapshot::has_expired);
        if !expired.is_empty() {
            let orders: String = expired.iter().map(|old| format!("delete {}{}\n", self.refs, old.name)).collect();
            // Another hook may be doing the same.
            _ = self.git_with_input(["update-ref", "--stdin"], |input| input.write_all(orders.as_bytes()));
            expired.iter().for_each(|old| _ = fs::remove_dir_all(self.private_files(old.name)));
        }
        Ok(kept)
    }

    pub(super) fn private_files(&self, snapshot: u64) -> PathBuf {
        self.private.join(snapshot.to_string())
    }

    /// Whether going from one snapshot to the other would change nothing.
    pub(super) fn are_alike(&self, one: &Snapshot, other: &Snapshot) -> bool {
        let (ours, theirs) = (&one.record, &other.record);
        let content = |snapshot: &Snapshot, path: &PathBuf| fs::read(self.private_files(snapshot.name).join(path)).ok();
        (&one.tree, &ours.head, &ours.branch, &ours.modes) == (&other.tree, &theirs.head, &theirs.branch, &theirs.modes)
            && ours.private == theirs.private
            && ours.private.iter().all(|path| content(one, path) == content(other, path))
    }
}
