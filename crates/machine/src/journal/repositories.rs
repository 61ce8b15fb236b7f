//! Keeps each repository consistent through an undo. Git's files depend on each other, so they cannot go back one by one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::node::{GitPart, Item, Node};
use super::plan::{Plan, Reason, Step};
use super::{Journal, bounds_beneath};

/// Drops the steps that would harm a repository. It says whether a branch or `HEAD` that the plan's changes moved must
/// stay where it is. With `force`, a call whose end was not reported is trusted to have made its commits.
pub(super) fn keep_consistent(journal: &Journal, plan: &mut Plan, force: bool) -> anyhow::Result<bool> {
    let directories: BTreeSet<PathBuf> =
        plan.changes.iter().filter_map(|change| Some(change.item.git_directory()?.into())).collect();
    let mut removed = Vec::new();
    for directory in
        directories.iter().filter(|directory| plan.steps.get(*directory).is_some_and(|step| step.to.is_none()))
    {
        removed.push((directory, is_used_since(journal, plan, directory)?));
    }
    let is_doubtful = !force && plan.entries.iter().any(|entry| entry.is_unconfirmed());
    for (directory, is_used) in &removed {
        let has_commits =
            |step: &Step| step.item.path.starts_with(directory) && step.item.git_part() == Some(GitPart::Reference);
        if *is_used || (is_doubtful && plan.steps.values().any(has_commits)) {
            plan.leave(Reason::ChangedSince, |step| step.item.path.starts_with(directory));
        } else {
            journal.each_beneath(directory, |item, node| {
                plan.left.remove(&item.path);
                plan.steps.insert(item.path.clone(), Step { item, from: Some(node), to: None });
                Ok(())
            })?;
        }
    }
    let is_removed = |item: &Item| removed.iter().any(|(directory, _)| item.path.starts_with(directory));

    // Later commits may need any object, and the bookkeeping is only ever right as git last wrote it.
    let only_comes_back = |item: &Item| matches!(item.git_part(), Some(GitPart::Object | GitPart::Bookkeeping));
    plan.steps.retain(|_, step| {
        is_removed(&step.item)
            || !only_comes_back(&step.item)
            || step.to.is_some() && (step.from.is_none() || step.item.git_part() == Some(GitPart::Object))
    });

    let commons: BTreeSet<&Path> = directories.iter().map(|directory| common_of(directory)).collect();
    for common in commons {
        let is_its =
            |item: &Item| item.git_directory().is_some_and(|own| common_of(own) == common) && !is_removed(item);
        if is_doubtful && plan.steps.values().any(|step| is_its(&step.item) && drops_commits(step, common)) {
            plan.leave(Reason::MayBeOthersCommits, |step| is_its(&step.item) && is_about_commits(&step.item));
        }
        for worktree in worktrees_of(common).into_iter().filter(|worktree| !is_removed(&Item::plain(worktree.clone())))
        {
            leave_a_checkout_that_moved(journal, plan, common, &worktree)?;
        }
    }

    let stuck: BTreeSet<_> = plan.left.values().filter_map(|(step, _)| partner_of(&step.item)).collect();
    plan.leave(Reason::ChangedSince, |step| stuck.contains(&step.item.path));
    let is_a_move = |item: &Item| item.is_git("HEAD") || is_checked_out(journal, item);
    Ok(plan.left.values().any(|(step, _)| step.from.is_some() && step.to.is_some() && is_a_move(&step.item)))
}

/// Whether anyone has worked in a repository that the plan's changes made.
fn is_used_since(journal: &Journal, plan: &Plan, directory: &Path) -> anyhow::Result<bool> {
    let ([from, to], last) = (bounds_beneath(directory), plan.changes.last().map_or(0, |change| change.id));
    for change in journal.changes_where("path >= ?1 AND path < ?2 AND id > ?3 AND matters", (from, to, last))? {
        if journal.has_changed_since(plan, &change.item)? {
            return Ok(true);
        }
    }
    Ok(plan
        .left
        .values()
        .any(|(step, _)| step.item.path.starts_with(directory) && step.item.git_part() == Some(GitPart::Reference)))
}

/// Once a worktree's `HEAD` or branch has moved on, its older index and `HEAD` no longer fit, and its branch is in use.
fn leave_a_checkout_that_moved(
    journal: &Journal,
    plan: &mut Plan,
    common: &Path,
    worktree: &Path,
) -> anyhow::Result<()> {
    let branch = branch_of(journal, worktree).map(|name| Item::in_git(common, name));
    let signs = ["HEAD", "MERGE_HEAD", "reftable/tables.list"].map(|name| Item::in_git(worktree, name));
    // The branch that it was on may be in the middle of a rebase.
    let last = plan.changes.last().map_or(0, |change| change.id);
    let switches = journal.history_of(&signs[0].path)?.into_iter().filter(|change| change.id > last);
    let earlier =
        switches.filter_map(|change| Some(Item::in_git(common, change.before?.value()?.strip_prefix("ref: ")?)));
    let in_use: Vec<_> = earlier.chain(branch.clone()).collect();

    // A worktree that is newer than the plan's changes has no history of its own.
    let directories =
        worktree.ancestors().take_while(|above| *above != common).map(|above| Item::plain(above.to_owned()));
    for sign in signs.into_iter().chain(branch).chain(directories) {
        if journal.has_changed_since(plan, &sign)? {
            let is_its =
                |item: &Item| item.git_directory() == Some(worktree) && item.git_part() == Some(GitPart::Checkout);
            plan.leave(Reason::CheckoutMoved, |step| is_its(&step.item) || in_use.contains(&step.item));
        }
    }
    Ok(())
}

/// The full name of the branch that a worktree has checked out.
fn branch_of(journal: &Journal, worktree: &Path) -> Option<String> {
    let head = journal.known(&Item::in_git(worktree, "HEAD")).ok()??;
    Some(head.value()?.strip_prefix("ref: ")?.to_owned())
}

fn is_checked_out(journal: &Journal, item: &Item) -> bool {
    let Some(common) = item.git_directory().filter(|_| item.git_part() == Some(GitPart::Reference)) else {
        return false;
    };
    worktrees_of(common).iter().any(|worktree| branch_of(journal, worktree).is_some_and(|branch| item.is_git(&branch)))
}

fn is_about_commits(item: &Item) -> bool {
    item.git_part() == Some(GitPart::Checkout) || item.git_name().is_some_and(|name| name.starts_with("refs/heads"))
}

/// Whether the step would take a branch or a detached `HEAD` back past a commit, or delete it.
fn drops_commits(Step { item, from, to }: &Step, common: &Path) -> bool {
    let commit =
        |node: &Option<Node>| node.as_ref()?.value().filter(|value| !value.starts_with("ref: ")).map(str::to_owned);
    let is_reftable = item.is_git("reftable/tables.list") && from.is_some();
    is_reftable
        || commit(from).filter(|_| is_about_commits(item)).is_some_and(|tip| {
            let check = |target: String| Git::of(common).args(["merge-base", "--is-ancestor", &tip, &target]).output();
            commit(to).is_none_or(|target| check(target).is_err())
        })
}

/// A reference's reflog, which follows it. The stash's entries are in its reflog, so there each follows the other.
fn partner_of(item: &Item) -> Option<PathBuf> {
    let (directory, name) = (item.git_directory()?, item.git_name()?);
    match item.git_part()? {
        GitPart::Reference => Some(directory.join("logs").join(name)),
        _ if item.is_git("logs/refs/stash") => Some(directory.join("refs/stash")),
        _ => None,
    }
}

/// The git directory that holds the references, given that of any worktree.
fn common_of(git_directory: &Path) -> &Path {
    git_directory
        .parent()
        .filter(|parent| parent.ends_with("worktrees"))
        .and_then(Path::parent)
        .unwrap_or(git_directory)
}

/// The git directory of each of a repository's worktrees.
fn worktrees_of(common: &Path) -> Vec<PathBuf> {
    let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    linked.chain([common.to_owned()]).collect()
}
