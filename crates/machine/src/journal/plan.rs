//! Works out how to take changes back, and what to leave alone because it has changed since.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::changes::{Change, matters};
use super::entries::{Entry, Kind};
use super::listing;
use super::node::{Content, GitPart, Item, Node, are_same};
use super::scope::{DATABASE_LOGS, with_ending};
use super::{Journal, bytes, repositories};

/// What one undo will do.
pub struct Plan {
    /// The entries that it takes back, newest first. For an undo that was interrupted, that undo's own.
    pub entries: Vec<Entry>,
    pub is_resumed: bool,
    /// Paths are shown from here.
    pub(super) root: PathBuf,
    /// The changes that it takes back or leaves alone.
    pub(super) changes: Vec<Change>,
    pub(super) steps: BTreeMap<PathBuf, Step>,
    pub(super) left: BTreeMap<PathBuf, (Step, Reason)>,
}

/// What one path is, and what it must become.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub item: Item,
    pub from: Option<Node>,
    pub to: Option<Node>,
}

/// Why a path is left alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    ChangedSince,
    /// A branch or `HEAD` has moved since.
    CheckoutMoved,
    /// The call's end was not reported, so its commits may be a person's.
    MayBeOthersCommits,
    NotSaved,
    Obstructed,
}

impl Plan {
    /// A line for each thing that it will do.
    pub fn actions(&self) -> Vec<String> {
        let parents: HashSet<_> = self.steps.keys().filter_map(|path| path.parent()).collect();
        let shown = self
            .steps
            .values()
            .filter(|step| step.is_shown() && !(step.is_directory() && parents.contains(&*step.item.path)));
        let line = |step: &Step| {
            let verb = if step.to.is_none() && step.item.git_part().is_none_or(|part| part == GitPart::Reference) {
                "delete "
            } else {
                "restore"
            };
            format!("{verb}  {}", step.item.label(&self.root))
        };
        distinct(shown.map(line))
    }

    /// A line for each thing that it leaves alone.
    pub fn exceptions(&self) -> Vec<String> {
        let line = |(step, reason): &(Step, Reason)| {
            let why = match reason {
                Reason::ChangedSince => "it has changed since",
                Reason::CheckoutMoved => "the branch has moved since",
                Reason::MayBeOthersCommits => "it has commits that the call may not have made",
                Reason::NotSaved => "it was too large to save, or unreadable",
                Reason::Obstructed => "something newer is in its way",
            };
            let commit = step
                .to
                .as_ref()
                .and_then(Node::value)
                .and_then(|value| value.get(..12))
                .filter(|id| !id.starts_with("ref"));
            let was = commit.map(|commit| format!(" (it was at {commit})")).unwrap_or_default();
            format!("{}: {why}{was}", step.item.label(&self.root))
        };
        let shown = self
            .left
            .values()
            .filter(|(step, reason)| step.is_shown() && (!step.is_directory() || *reason == Reason::Obstructed));
        distinct(shown.map(line))
    }

    pub fn does_nothing(&self) -> bool {
        !self.steps.values().any(Step::is_shown)
    }

    /// Moves each step that `which` picks to those that are left alone.
    pub(super) fn leave(&mut self, reason: Reason, mut which: impl FnMut(&Step) -> bool) {
        let left = self.steps.extract_if(.., |_, step| which(step));
        self.left.extend(left.map(|(path, step)| (path, (step, reason))));
    }
}

impl Step {
    fn is_shown(&self) -> bool {
        matters(&self.item, self.to.as_ref(), self.from.as_ref())
    }

    fn is_directory(&self) -> bool {
        [&self.from, &self.to].iter().all(|node| node.as_ref().is_none_or(Node::is_directory))
    }
}

fn distinct(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    lines.filter(|line| seen.insert(line.clone())).collect()
}

impl Journal {
    /// The known state must be up to date. With `force`, a file is put back even if it has changed since.
    pub(super) fn plan_for(
        &self,
        entries: Vec<Entry>,
        changes: Vec<Change>,
        root: &Path,
        force: bool,
    ) -> anyhow::Result<Plan> {
        let mut by_item: BTreeMap<&Item, Vec<&Change>> = BTreeMap::new();
        changes.iter().for_each(|change| by_item.entry(&change.item).or_default().push(change));
        let (mut steps, mut left) = (BTreeMap::new(), BTreeMap::new());
        for (item, history) in by_item {
            let (from, first) = (self.known(item)?, history[0].before.clone());
            let mut to = from.clone();
            let is_forced = force && item.git_length.is_none();
            for change in history.iter().rev() {
                if !is_forced && !are_same(change.after.as_ref(), to.as_ref()) {
                    break;
                }
                to.clone_from(&change.before);
            }
            let step = |to| Step { item: item.clone(), from: from.clone(), to };
            if [&from, &first].iter().any(|node| **node == Some(Node::Build)) && step(first.clone()).is_directory() {
                continue;
            }
            if !are_same(to.as_ref(), first.as_ref()) {
                left.insert(item.path.clone(), (step(first), Reason::ChangedSince));
            }
            if !are_same(to.as_ref(), from.as_ref()) {
                steps.insert(item.path.clone(), step(to.filter(|node| *node != Node::Build)));
            }
        }
        let mut plan = Plan { entries, is_resumed: false, root: root.to_owned(), changes, steps, left };
        plan.leave(Reason::NotSaved, |step| !self.can_take(step));
        if !force {
            self.keep_databases_whole(&mut plan)?;
        }
        if repositories::keep_consistent(self, &mut plan, force)? {
            self.keep_only_lost_files(&mut plan)?;
        }
        leave_what_is_obstructed(&mut plan);
        Ok(plan)
    }

    /// Whether both states' bytes are at hand, since the undo must be one that can be taken back.
    fn can_take(&self, Step { from, to, .. }: &Step) -> bool {
        let contents = [from, to].map(|node| node.as_ref().and_then(Node::content));
        let is_at_hand =
            |content: &&Content| !matches!(content, Content::Uncopied(version) if self.kept(version).is_none());
        contents[0] == contents[1] || contents.iter().flatten().all(is_at_hand)
    }

    /// Whether a path is no longer as the plan's changes left it.
    pub(super) fn has_changed_since(&self, plan: &Plan, item: &Item) -> anyhow::Result<bool> {
        if plan.left.contains_key(&item.path) || plan.steps.contains_key(&item.path) {
            return Ok(plan.left.contains_key(&item.path));
        }
        let first = plan.changes.first().map_or(i64::MAX, |change| change.id);
        let later = "id = (SELECT min(id) FROM changes WHERE path = ?1 AND id > ?2)";
        let Some(change) = self.changes_where(later, (bytes(&item.path), first))?.pop() else { return Ok(false) };
        Ok(!are_same(change.before.as_ref(), self.known(item)?.as_ref()))
    }

    /// An SQLite database and its log go back together or not at all. An old database with a newer log is corrupt.
    fn keep_databases_whole(&self, plan: &mut Plan) -> anyhow::Result<()> {
        let mut split = BTreeSet::new();
        for path in plan.steps.keys() {
            let stem = DATABASE_LOGS.iter().find_map(|ending| bytes(path).strip_suffix(ending.as_bytes()));
            let database = stem.map_or(path.as_path(), |stem| Path::new(OsStr::from_bytes(stem)));
            for part in [""].iter().chain(&DATABASE_LOGS).map(|ending| with_ending(database, ending)) {
                if part != *path && self.has_changed_since(plan, &Item::plain(part))? {
                    split.insert(path.clone());
                }
            }
        }
        plan.leave(Reason::ChangedSince, |step| split.contains(&step.item.path));
        Ok(())
    }

    /// With the branch left where it is, a file of the old commit would only show as an uncommitted change. So a file
    /// is put back only if git lacks the old version, and has the present one.
    fn keep_only_lost_files(&self, plan: &mut Plan) -> anyhow::Result<()> {
        let files = plan.steps.values().filter(|step| step.item.git_length.is_none());
        let versions =
            files.flat_map(|step| step.from.iter().chain(&step.to).map(|node| (step.item.path.as_path(), node)));
        let in_git = self.in_git(versions, true)?;
        let is_in_git = |node: &Node| node.content().is_some_and(|content| in_git.contains(content));
        // A snapshot is asked for by its id, and as a whole.
        let is_snapshot = plan.entries.iter().any(|entry| entry.kind == Kind::Snapshot);
        let is_lost = |node: &Node| is_snapshot || node.is_directory() || !is_in_git(node);
        let is_wanted = |step: &Step| step.to.as_ref().is_some_and(is_lost) && step.from.as_ref().is_none_or(is_in_git);
        plan.leave(Reason::CheckoutMoved, |step| step.item.git_length.is_none() && !is_wanted(step));
        Ok(())
    }
}

/// Leaves a directory that holds something newer, and a path beneath what is no longer a directory.
fn leave_what_is_obstructed(plan: &mut Plan) {
    let mut obstructed = BTreeSet::new();
    for (path, step) in plan.steps.iter().rev() {
        let goes = |name: &OsStr| {
            let inside = path.join(name);
            plan.steps.get(&inside).is_some_and(|step| step.to.is_none()) && !obstructed.contains(&inside)
        };
        let stops_being_a_directory =
            step.from.as_ref().is_some_and(Node::is_directory) && !step.to.as_ref().is_some_and(Node::is_directory);
        if stops_being_a_directory
            && !listing::list(&step.item).is_ok_and(|all| all.entries.iter().all(|(name, _)| goes(name)))
        {
            obstructed.insert(path.clone());
        }
    }
    // A new directory that now holds other files is no news.
    plan.steps.retain(|path, step| step.to.is_some() || !obstructed.contains(path));

    let parents: BTreeSet<_> =
        plan.steps.values().filter(|step| step.to.is_some()).filter_map(|step| step.item.path.parent()).collect();
    let is_in_the_way = |above: &Path| match plan.steps.get(above) {
        Some(step) => !step.to.as_ref().is_some_and(Node::is_directory),
        None => fs::symlink_metadata(above).is_ok_and(|found| !found.is_dir()),
    };
    let becomes_a_directory = |above: &&Path| {
        plan.steps.get(*above).is_some_and(|step| step.from.as_ref().is_none_or(|node| !node.is_directory()))
    };
    let is_blocked = |parent: &&Path| {
        // Beneath a link that will be replaced, the disk says nothing of what will be there.
        let outermost_new = parent.ancestors().filter(becomes_a_directory).last();
        outermost_new.unwrap_or(parent).ancestors().any(is_in_the_way)
    };
    let blocked: BTreeSet<PathBuf> = parents.into_iter().filter(is_blocked).map(Path::to_owned).collect();
    plan.leave(Reason::Obstructed, |step| {
        obstructed.contains(&step.item.path)
            || (step.to.is_some() && step.item.path.parent().is_some_and(|parent| blocked.contains(parent)))
    });
}
