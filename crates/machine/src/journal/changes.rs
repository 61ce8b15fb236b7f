//! The table of changes: one path's state before and after, in one entry.

use std::path::Path;

use rusqlite::{Params, params};

use super::node::{GitPart, Item, Node};
use super::{Journal, bytes, path_of};

#[derive(Debug, Clone)]
pub(super) struct Change {
    /// A later change has a higher id.
    pub id: i64,
    pub entry: i64,
    pub item: Item,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Change {
    pub(super) fn matters(&self) -> bool {
        matters(&self.item, self.before.as_ref(), self.after.as_ref())
    }
}

/// Whether a change is one that a person would want taken back, and so makes its call one that changed something.
pub(super) fn matters(item: &Item, before: Option<&Node>, after: Option<&Node>) -> bool {
    let is_only_a_build = [before, after].iter().all(|node| matches!(node, None | Some(Node::Build)));
    let is_directory = [before, after].iter().all(|node| node.is_none_or(Node::is_directory));
    match item.git_part() {
        None => !is_only_a_build,
        Some(_) if is_directory => false,
        Some(GitPart::Bookkeeping) => false,
        Some(_) if item.is_git("logs/refs/stash") => true,
        Some(GitPart::Object | GitPart::Reflog) => after.is_none(),
        Some(GitPart::Checkout) => !item.is_git("logs/HEAD"),
        Some(GitPart::Reference | GitPart::Other) => true,
    }
}

impl Journal {
    pub(super) fn add_change(
        &self,
        entry: i64,
        item: &Item,
        before: Option<&Node>,
        after: Option<&Node>,
    ) -> anyhow::Result<()> {
        let values = params![entry, bytes(&item.path), item.git_length, before, after, matters(item, before, after)];
        self.db.prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)")?.execute(values)?;
        Ok(())
    }

    /// The changes that an SQL condition selects, oldest first.
    pub(super) fn changes_where(&self, condition: &str, values: impl Params) -> anyhow::Result<Vec<Change>> {
        let select =
            format!("SELECT id, entry, path, git_directory, before, after FROM changes WHERE {condition} ORDER BY id");
        let mut select = self.db.prepare_cached(&select)?;
        let changes = select.query_map(values, |row| {
            let item = Item { path: path_of(row.get_ref(2)?.as_blob()?), git_length: row.get(3)? };
            Ok(Change { id: row.get(0)?, entry: row.get(1)?, item, before: row.get(4)?, after: row.get(5)? })
        })?;
        Ok(changes.collect::<Result<_, _>>()?)
    }

    pub(super) fn changes_of(&self, entry: i64) -> anyhow::Result<Vec<Change>> {
        self.changes_where("entry = ?1", [entry])
    }

    pub(super) fn history_of(&self, path: &Path) -> anyhow::Result<Vec<Change>> {
        self.changes_where("path = ?1", [bytes(path)])
    }
}
