//! What a call has deleted or replaced that git does not have, and that its session did not make.

use std::collections::HashSet;

use sayso_policy::{Appraiser, Facts, Worth};

use super::Journal;
use super::authorship::Authorship;
use super::changes::Change;
use super::entries::Entry;
use super::git::Git;
use super::node::{GitPart, Node};
use crate::project::home;

impl Journal {
    /// The losses among an entry's net changes.
    pub(super) fn losses<'c>(&self, entry: &Entry, changes: &'c [Change]) -> anyhow::Result<Vec<&'c Change>> {
        let mut facts = Facts::at(entry.root.to_string_lossy());
        facts.home = home().map(|home| home.to_string_lossy().into_owned());
        let (appraiser, mut authorship) = (Appraiser::new(&facts), Authorship::of(self, &entry.session)?);
        let written: HashSet<_> = changes.iter().filter_map(|change| change.after.as_ref()?.content()).collect();

        // Each comes with whether it is a loss even if git does not have the new version.
        let mut suspects = Vec::new();
        for change in changes.iter().filter(|change| change.item.git_length.is_none()) {
            let (path, Some(before @ Node::File { size: 1.., content, .. })) = (&change.item.path, &change.before)
            else {
                continue;
            };
            let worth = appraiser.worth(&path.to_string_lossy());
            if worth < Worth::Ordinary || written.contains(content) {
                continue;
            }
            match change.after.as_ref().filter(|after| after.content().is_some()) {
                None if authorship.has_made(path, change.id)? => {}
                None => suspects.push((change, before, true)),
                Some(_) if authorship.has_written(path, change.id)? => {}
                Some(after) if self.is_replaced(entry, change, worth, [before, after])? => {
                    suspects.push((change, before, true))
                }
                // The call may have reverted the file to a commit.
                Some(_) if !entry.scope.trees.is_empty() => suspects.push((change, before, false)),
                Some(_) => {}
            }
        }
        let versions = suspects.iter().flat_map(|(change, before, is_sure)| {
            let after = change.after.as_ref().filter(|_| !is_sure);
            [Some(*before), after].into_iter().flatten().map(|node| (change.item.path.as_path(), node))
        });
        let has_staged = changes.iter().any(|change| change.item.is_git("index"));
        let in_git = self.in_git(versions, has_staged)?;
        let is_in_git =
            |node: Option<&Node>| node.and_then(Node::content).is_some_and(|content| in_git.contains(content));
        suspects.retain(|(change, before, is_sure)| {
            !is_in_git(Some(before)) && (*is_sure || is_in_git(change.after.as_ref()))
        });

        let mut lost: Vec<_> = suspects.into_iter().map(|(change, ..)| change).collect();
        let has_changed_files = changes.iter().any(|change| change.item.git_length.is_none() && change.after.is_some());
        for change in changes {
            if is_lost_history(change, has_changed_files) && !authorship.has_made(&change.item.path, change.id)? {
                lost.push(change);
            }
        }
        Ok(lost)
    }

    /// Whether a file was written anew, and not merely edited.
    fn is_replaced(&self, entry: &Entry, change: &Change, worth: Worth, versions: [&Node; 2]) -> anyhow::Result<bool> {
        let [old_size, new_size] = versions.map(|node| if let Node::File { size, .. } = node { *size } else { 0 });
        let is_overwritten = entry.scope.replaced.contains(&change.item.path);
        if !is_overwritten && entry.scope.trees.is_empty() {
            return Ok(new_size == 0);
        }
        let is_text = |data: &Vec<u8>| !data.contains(&0);
        let (Some(old), Some(new)) = (self.read(versions[0])?.filter(is_text), self.read(versions[1])?) else {
            return Ok(is_overwritten || new_size < old_size / 2);
        };
        let (old, new) = (lines(&old), lines(&new));
        let gone = old.difference(&new).count();
        Ok(if is_overwritten || worth == Worth::Data { gone > 0 } else { gone * 2 > old.len() })
    }
}

/// Without their indentation, which a formatter may change.
fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}

/// Whether the change drops a stash, or leaves commits that no reference leads to. A stash that goes while files change
/// was popped. A branch that has moved is in its reflog, unless the repository has lost the commit.
fn is_lost_history(Change { item, before, after, .. }: &Change, has_changed_files: bool) -> bool {
    let (Some(git_directory), Some(before)) = (item.git_directory(), before) else { return false };
    if let (true, Node::File { size, .. }) = (item.is_git("logs/refs/stash"), before) {
        return !has_changed_files && !matches!(after, Some(Node::File { size: new_size, .. }) if new_size >= size);
    }
    let is_commit = |value: &&str| value.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_own = item.git_part() == Some(GitPart::Reference) && !item.is_git("refs/stash");
    before.value().filter(is_commit).filter(|_| is_own).is_some_and(|tip| {
        let unreachable = Git::of(git_directory).args(["rev-list", "-1", tip, "--not", "--all", "--"]).text();
        unreachable.map_or(true, |commit| after.is_none() && !commit.is_empty())
    })
}
