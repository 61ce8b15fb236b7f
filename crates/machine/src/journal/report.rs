//! What the agent, the server and `sayso undo --list` are told of an entry: paths and counts, and no contents.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use sayso_model::{FileChanges, Paths};

use super::Journal;
use super::changes::Change;
use super::entries::Entry;
use super::node::{GitPart, Node, are_same};
use super::pending::Session;

/// What one call changed.
#[derive(Debug, Clone)]
pub struct Report {
    /// The call's command, or its tool and files.
    pub title: String,
    /// What the call's hooks know it by.
    pub call: String,
    /// The row of the server's log that allowed the call.
    pub decision: Option<i64>,
    pub changes: FileChanges,
}

impl Report {
    /// What to tell the agent, if the call has lost something.
    pub fn loss(&self) -> Option<String> {
        let FileChanges { lost, undo_id, .. } = &self.changes;
        (lost.count > 0).then(|| {
            format!(
                "Sayso: `{}` deleted or replaced work that git does not have: {lost}. If that was not meant, tell the \
                 user. `sayso undo {undo_id}` puts it back.",
                self.title
            )
        })
    }
}

impl Journal {
    /// A report on each of the session's calls that has ended and has had none.
    pub(super) fn take_reports(&self, session: &Session) -> anyhow::Result<Vec<Report>> {
        let ended = self.entries_where("session = ?1 AND is_reported = 0 AND state <> 'open'", [&session.0])?;
        let report = |entry: Entry| {
            self.set_reported(entry.id, true)?;
            let net = net(self.changes_of(entry.id)?);
            let changes = FileChanges {
                lost: labelled(self.losses(&entry, &net)?, &entry.root),
                uncovered: self.gaps(&entry.root)?.iter().map(ToString::to_string).collect(),
                ..summary(&entry, &net)
            };
            Ok(Report { title: entry.title, call: entry.call, decision: entry.decision, changes })
        };
        ended.into_iter().rev().map(report).collect()
    }

    pub(super) fn set_reported(&self, entry: i64, is_reported: bool) -> anyhow::Result<()> {
        let update = "UPDATE entries SET is_reported = ?2 WHERE id = ?1 AND is_reported <> ?2";
        self.db.prepare_cached(update)?.execute((entry, is_reported))?;
        Ok(())
    }
}

/// One change for each path, from its first state to its last. Those that do not matter are left out.
pub(super) fn net(changes: Vec<Change>) -> Vec<Change> {
    let mut by_path: BTreeMap<_, Change> = BTreeMap::new();
    for change in changes {
        match by_path.get_mut(&change.item.path) {
            Some(first) => first.after = change.after,
            None => _ = by_path.insert(change.item.path.clone(), change),
        }
    }
    by_path
        .into_values()
        .filter(|change| change.matters() && !are_same(change.before.as_ref(), change.after.as_ref()))
        .collect()
}

/// The files that these net changes made, changed and deleted. A directory is named only if nothing in it is.
pub(super) fn summary(entry: &Entry, net: &[Change]) -> FileChanges {
    let parents: HashSet<&Path> = net.iter().filter_map(|change| change.item.path.parent()).collect();
    let is_told = |change: &&Change| match change.item.git_part() {
        None => {
            let is_directory =
                [&change.before, &change.after].iter().all(|node| node.as_ref().is_none_or(Node::is_directory));
            !is_directory || !parents.contains(change.item.path.as_path()) || change.item.path.ends_with(".git")
        }
        Some(GitPart::Reference) => true,
        Some(_) => ["HEAD", "index", "config", "logs/refs/stash"].iter().any(|name| change.item.is_git(name)),
    };
    let paths = |was: bool, is: bool| {
        let is_such = |change: &&Change| (change.before.is_some(), change.after.is_some()) == (was, is);
        labelled(net.iter().filter(is_told).filter(is_such), &entry.root)
    };
    let mut changed = paths(true, true);
    if !net.iter().any(|change| is_told(&change)) {
        changed = labelled(net, &entry.root);
    }
    FileChanges {
        made: paths(false, true),
        changed,
        deleted: paths(true, false),
        undo_id: entry.name.clone(),
        ..FileChanges::default()
    }
}

/// The work tree's files come before git's own.
fn labelled<'a>(changes: impl IntoIterator<Item = &'a Change>, root: &Path) -> Paths {
    let (files, in_git): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.item.git_length.is_none());
    let mut seen = HashSet::new();
    let in_git = in_git.into_iter().map(|change| change.item.label(root)).filter(|label| seen.insert(label.clone()));
    files.into_iter().map(|change| change.item.label(root)).chain(in_git).collect()
}
