//! Finds the changes that `sayso undo` was asked to take back.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use rusqlite::named_params;
use sayso_model::FileChanges;

use super::changes::Change;
use super::entries::{Entry, Kind};
use super::plan::{Plan, Step};
use super::scan::Purpose;
use super::scope::Scope;
use super::{Journal, bounds_beneath, bytes, report};
use crate::project::worktree_of;

/// An entry that changed something, and was either made in the project or changed a file in it.
const OF_PROJECT: &str = "EXISTS (SELECT 1 FROM changes WHERE entry = entries.id AND matters AND (entries.root = :root \
    OR path = :root OR (path >= :from AND path < :to AND git_directory IS NULL)))";

/// What to take back.
pub enum Selection {
    /// The last call that changed something, and has not been taken back.
    Last,
    /// The entry whose id starts with this.
    Entry(String),
    /// What the last call that changed this real path did to it.
    Path(PathBuf),
    /// Every call of the session whose id starts with this, or of the last call's session.
    Session(Option<String>),
}

/// A line of `sayso undo --list`.
pub struct Listed {
    pub entry: Entry,
    pub changes: FileChanges,
    pub is_undone: bool,
}

impl Journal {
    /// Brings the journal up to date for the project that holds a real path, and gives the project's root.
    pub fn prepare(&self, directory: &Path, config: &Path) -> anyhow::Result<PathBuf> {
        directory.ancestors().try_for_each(|above| self.follow_rename(above))?;
        let known = self.projects()?.into_iter().map(|(root, _)| root).filter(|root| directory.starts_with(root));
        let root = known.chain(worktree_of(directory)).max().unwrap_or_else(|| directory.to_owned());
        self.close_calls_in(&root)?;
        self.expire()?;
        self.commit()?;
        self.migrate_snapshots(&root, config, None).context("cannot move the snapshots under refs/sayso/")?;
        Ok(root)
    }

    /// A project's entries, newest first.
    pub fn list(&self, root: &Path) -> anyhow::Result<Vec<Listed>> {
        let listed = |entry: Entry| {
            let changes = report::summary(&entry, &report::net(self.changes_of(entry.id)?));
            Ok(Listed { changes, is_undone: self.waiting(&entry)?.is_empty(), entry })
        };
        self.entries_of(root, "1")?.into_iter().map(listed).collect()
    }

    /// The newest changes between calls, if they deleted a file after the last call that changed something.
    pub fn deletions_between_calls(&self, root: &Path) -> anyhow::Result<Option<Listed>> {
        let newest = self.entries_of(root, "kind <> 'snapshot'")?.into_iter().next();
        let Some(entry) = newest.filter(|entry| entry.kind == Kind::Between) else { return Ok(None) };
        let deleted = self.changes_where("entry = ?1 AND after IS NULL AND git_directory IS NULL", [entry.id])?;
        let changes = report::summary(&entry, &report::net(deleted));
        Ok((changes.deleted.count > 0).then_some(Listed { entry, changes, is_undone: false }))
    }

    /// How to take back a selection, unless there is nothing to take back. An undo that was interrupted comes first.
    pub fn plan(&self, root: &Path, selection: &Selection, force: bool) -> anyhow::Result<Option<Plan>> {
        if let Some(undo) = self.entries_of(root, "kind = 'undo' AND state = 'open'")?.pop() {
            return self.resumed(undo).map(Some);
        }
        let calls = self.entries_of(root, "kind = 'call'")?;
        let mut scanned = Scope::default();
        let mut plan_for = |entries: Vec<Entry>, changes: Vec<Change>| {
            let scope = Scope::joined(entries.iter().map(|entry| &entry.scope));
            if !scope.paths().all(|path| scanned.covers(path)) {
                self.scan(&scope, root, Purpose::Before)?;
                self.commit()?;
                scanned = Scope::joined([&scanned, &scope].into_iter());
            }
            let plan = self.plan_for(entries, changes, root, force)?;
            anyhow::Ok((!plan.does_nothing() || !plan.exceptions().is_empty()).then_some(plan))
        };
        let (entries, within) = match selection {
            Selection::Last => (calls, None),
            Selection::Path(path) => (self.entries_of(path, "kind = 'call'")?, Some(path)),
            Selection::Entry(start) => {
                let entry = self
                    .entry_named(start)?
                    .with_context(|| format!("no entry has the id \"{start}\". `sayso undo --list` shows them"))?;
                let changes = self.changes_of(entry.id)?;
                return plan_for(vec![entry], changes);
            }
            Selection::Session(start) => {
                let entries = of_one_session(calls, start.as_deref())?;
                let mut changes =
                    entries.iter().map(|entry| self.waiting(entry)).collect::<anyhow::Result<Vec<_>>>()?.concat();
                changes.sort_by_key(|change| change.id);
                return plan_for(entries, changes);
            }
        };
        // A call whose changes have all been reversed by other means is passed over.
        for entry in entries {
            let mut changes = self.waiting(&entry)?;
            let is_on_the_way =
                |change: &Change, path: &Path| change.after.is_none() && path.starts_with(&change.item.path);
            changes.retain(|change| {
                within.is_none_or(|path| change.item.path.starts_with(path) || is_on_the_way(change, path))
            });
            let is_asked_for =
                |change: &Change| change.matters() && within.is_none_or(|path| change.item.path.starts_with(path));
            if changes.iter().any(is_asked_for)
                && let Some(plan) = plan_for(vec![entry], changes)?
            {
                return Ok(Some(plan));
            }
        }
        Ok(None)
    }

    /// The entry whose id starts with that text. It fails if there are several.
    pub fn entry_named(&self, start: &str) -> anyhow::Result<Option<Entry>> {
        let condition = "substr(name, 1, length(?1)) = ?1 AND EXISTS (SELECT 1 FROM changes WHERE entry = entries.id)";
        let mut found = self.entries_where(condition, [start.to_lowercase()])?;
        if found.len() > 1 {
            bail!("several ids start with \"{start}\". `sayso undo --list` shows them");
        }
        Ok(found.pop())
    }

    fn entries_of(&self, root: &Path, condition: &str) -> anyhow::Result<Vec<Entry>> {
        let [from, to] = bounds_beneath(root);
        self.entries_where(
            &format!("{condition} AND {OF_PROJECT}"),
            named_params! { ":root": bytes(root), ":from": from, ":to": to },
        )
    }

    /// An entry's changes that no undo has dealt with, if any of them matters.
    fn waiting(&self, entry: &Entry) -> anyhow::Result<Vec<Change>> {
        let changes = self.changes_where("entry = ?1 AND undone_by IS NULL", [entry.id])?;
        Ok(if changes.iter().any(Change::matters) { changes } else { Vec::new() })
    }

    fn resumed(&self, undo: Entry) -> anyhow::Result<Plan> {
        let step = |Change { item, before, after, .. }| (item.path.clone(), Step { item, from: before, to: after });
        let steps = self.changes_of(undo.id)?.into_iter().map(step).collect();
        Ok(Plan {
            root: undo.root.clone(),
            entries: vec![undo],
            is_resumed: true,
            changes: Vec::new(),
            steps,
            left: [].into(),
        })
    }
}

fn of_one_session(mut calls: Vec<Entry>, start: Option<&str>) -> anyhow::Result<Vec<Entry>> {
    let has_the_id =
        |call: &Entry| call.session.split_once(' ').is_some_and(|(_, id)| id.starts_with(start.unwrap_or_default()));
    calls.retain(has_the_id);
    let Some(session) = calls.first().map(|call| call.session.clone()) else {
        return start.map_or(Ok(calls), |start| {
            Err(anyhow::anyhow!("no session \"{start}\" has changed anything in this project"))
        });
    };
    if let Some(start) = start.filter(|_| calls.iter().any(|call| call.session != session)) {
        bail!("several sessions' ids start with \"{start}\"");
    }
    calls.retain(|call| call.session == session);
    Ok(calls)
}
